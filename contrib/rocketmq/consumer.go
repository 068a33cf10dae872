// Package lcrocketmq has a consumer and a producer for RocketMQ, on rocketmq-client-go/v2.
package lcrocketmq

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	rmq "github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"example.com/lastcall"
	"example.com/lastcall/consumer"
)

// A Config may be left zero.
type Config = consumer.Config[*primitive.MessageExt]

// Consumer returns a [consumer] part for the topic's messages with one of the tags,
// as in "a || b" or "*". The options must name the group and the name servers. It makes
// a pull consumer itself, in clustering mode, that shares the queues evenly.
func Consumer(name, topic, tags string, handle func(context.Context, *primitive.MessageExt) error, c Config, options ...rmq.Option) lastcall.Part {
	s := &source{topic: topic, tags: tags, options: options, rebalanced: make(chan struct{}, 1), queues: map[primitive.MessageQueue]*queue{}}
	return consumer.New(name, s, handle, c)
}

type source struct {
	topic, tags string
	options     []rmq.Option

	work   context.Context
	client client
	inbox  *consumer.Inbox[*primitive.MessageExt]

	started    time.Time
	rebalanced chan struct{}
	starting   sync.Mutex
	shut       bool

	mu      sync.Mutex
	queues  map[primitive.MessageQueue]*queue
	closing bool
	err     error // commits that were not kept, since closing
}

type client interface {
	rocketmq.PullConsumer
	Rebalance()
}

// A queue is allotted to this member.
type queue struct {
	takeAt  time.Time
	batches []*rmq.ConsumeRequest // polled and not handled to their end
	next    int64                 // the offset to commit; negative before the first message
	leaving bool
	dropped bool // the client no longer has it, and its commit is yet to be confirmed
	commits int
}

func (s *source) Open(ctx context.Context, inbox *consumer.Inbox[*primitive.MessageExt]) (err error) {
	s.work, s.inbox = lastcall.Work(ctx), inbox
	// A new group that began at the end would skip what comes while it restarts before its first commit.
	defaults := []rmq.Option{rmq.WithConsumeFromWhere(rmq.ConsumeFromFirstOffset)}
	// Only the end of its connection takes a member out of the group, so it shares that with no other client.
	own := []rmq.Option{rmq.WithInstance(rand.Text()), rmq.WithConsumerModel(rmq.Clustering), rmq.WithStrategy(s.allocate)}
	if s.client, err = rmq.NewPullConsumer(slices.Concat(defaults, s.options, own)...); err != nil {
		return err
	}
	if err := s.client.Subscribe(s.topic, rmq.MessageSelector{Type: rmq.TAG, Expression: s.tags}); err != nil {
		return err
	}
	s.started = time.Now()
	return s.client.Start()
}

func (s *source) Receive(ctx context.Context) error {
	for s.inbox.Room(ctx) {
		if batch, err := s.client.Poll(ctx, time.Minute); err == nil { // its only error means none
			s.accept(batch)
		}
	}
	return nil
}

func (s *source) accept(batch *rmq.ConsumeRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, messages := *batch.GetMQ(), batch.GetMsgList()
	if q := s.queues[id]; q != nil && !q.leaving && !batch.GetPQ().IsDroppd() {
		if q.batches = append(q.batches, batch); q.next < 0 {
			q.next = messages[0].QueueOffset
		}
		s.inbox.PutLog(id, slices.Clone(messages)...)
	}
}

func (s *source) Ack(ctx context.Context, messages []*primitive.MessageExt) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range messages {
		if q := s.queues[*m.Queue]; q != nil {
			q.next = m.QueueOffset + 1
			for len(q.batches) > 0 && end(q.batches[0]) <= q.next {
				s.client.ACK(ctx, q.batches[0], rmq.ConsumeSuccess)
				q.batches = slices.Delete(q.batches, 0, 1)
			}
		}
	}
	return nil
}

func end(batch *rmq.ConsumeRequest) int64 {
	messages := batch.GetMsgList()
	return messages[len(messages)-1].QueueOffset + 1
}
