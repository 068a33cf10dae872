package lcrocketmq

import (
	"context"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"example.com/lastcall"
	"example.com/lastcall/producer"
)

// A Producer counts its asynchronous sends, which the client's Shutdown does not wait for.
type Producer struct {
	rocketmq.Producer
	name            string
	pending, failed atomic.Int64
}

// Track wraps a producer that has not been started. Send through the result.
func Track(name string, p rocketmq.Producer) *Producer { return &Producer{Producer: p, name: name} }

// SendAsync is that of the client. The callback may be nil.
func (p *Producer) SendAsync(ctx context.Context, callback func(context.Context, *primitive.SendResult, error), messages ...*primitive.Message) error {
	n := int64(len(messages))
	p.pending.Add(n)
	settle := sync.OnceFunc(func() { p.pending.Add(-n) })
	answered := func(ctx context.Context, result *primitive.SendResult, err error) {
		defer settle()
		if err != nil || result.Status != primitive.SendOK {
			p.failed.Add(n)
		}
		if callback != nil {
			callback(ctx, result, err)
		}
	}
	err := addressed(ctx, messages, func() error { return p.Producer.SendAsync(ctx, answered, messages...) })
	if err != nil {
		settle()
	}
	return err
}

// SendSync is that of the client.
func (p *Producer) SendSync(ctx context.Context, messages ...*primitive.Message) (result *primitive.SendResult, err error) {
	err = addressed(ctx, messages, func() (err error) {
		result, err = p.Producer.SendSync(ctx, messages...)
		return err
	})
	return result, err
}

// SendOneWay is that of the client.
func (p *Producer) SendOneWay(ctx context.Context, messages ...*primitive.Message) error {
	return addressed(ctx, messages, func() error { return p.Producer.SendOneWay(ctx, messages...) })
}

// addressed tries for a second while the broker's address is unknown. The client learns a topic's
// queues just before their addresses, and fails a send in between, as among a new instance's first.
func addressed(ctx context.Context, messages []*primitive.Message, send func() error) error {
	if len(messages) == 0 {
		return send()
	}
	topic := messages[0].Topic // they all have it, or the client refuses them
	for pause := time.Millisecond; ; pause *= 2 {
		err := send()
		if err == nil || !noAddress.MatchString(err.Error()) || pause > time.Second || ctx.Err() != nil {
			return err
		}
		for _, m := range messages {
			m.Topic = topic // each send puts the namespace before it
		}
		time.Sleep(pause)
	}
}

// For a topic that does not exist, the text begins with "the".
var noAddress = regexp.MustCompile(`^topic=\S+ route info not found$`)

// Part returns its [producer.Part], which starts it and shuts it down.
func (p *Producer) Part() lastcall.Part {
	part := producer.Part(p.name, producer.Outbox{
		Pending: func() int { return int(p.pending.Load()) },
		Failed:  func() int { return int(p.failed.Load()) },
		Close:   p.Shutdown,
	})
	part.Start = func(context.Context) error { return p.Start() }
	part.Discard = nil // it accepts nothing before its start
	return part
}
