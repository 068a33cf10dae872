package main

import (
	"context"
	"crypto/rand"
	"strconv"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	rmqconsumer "github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	rmqproducer "github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/lastcall"
	lckafka "example.com/lastcall/contrib/kafka"
	lcnats "example.com/lastcall/contrib/nats"
	lcrabbitmq "example.com/lastcall/contrib/rabbitmq"
	lcrocketmq "example.com/lastcall/contrib/rocketmq"
	"example.com/lastcall/internal/testserver"
)

const topic = "backlog"

// A broker's fill starts it and publishes the backlog. Its sample is how many messages
// a fast run takes. The shorter that run, the more rounds a steady median needs.
var brokers = []struct {
	name   string
	fill   func(testserver.T) subscriber
	sample int64
	rounds int
}{{"Kafka", fillKafka, backlog, 61}, {"NATS", fillNATS, 100_000, 31}, {"RabbitMQ", fillRabbitMQ, 50_000, 7}, {"RocketMQ", fillRocketMQ, 100_000, 7}}

func handler[M any](handle func()) func(context.Context, M) error {
	return func(context.Context, M) error { handle(); return nil }
}

func fillKafka(t testserver.T) subscriber {
	seeds := kgo.SeedBrokers(testserver.Kafka(t).Addr)
	producer := must(kgo.NewClient(seeds, kgo.AllowAutoTopicCreation(), kgo.UnknownTopicRetries(-1), kgo.ProducerBatchCompression(kgo.NoCompression())))
	defer producer.Close()
	for i := range backlog {
		producer.Produce(context.Background(), &kgo.Record{Topic: topic, Key: []byte(strconv.Itoa(i)), Value: payload}, nil)
	}
	check(producer.Flush(context.Background()))
	return subscriber{
		plain: func(ctx context.Context, handle func()) {
			client := must(kgo.NewClient(seeds, kgo.ConsumerGroup(rand.Text()), kgo.ConsumeTopics(topic), kgo.AutoCommitMarks(), kgo.BlockRebalanceOnPoll()))
			defer client.CloseAllowingRebalance()
			for ctx.Err() == nil {
				client.PollFetches(ctx).EachPartition(func(p kgo.FetchTopicPartition) {
					handled := 0
					for ; handled < len(p.Records) && ctx.Err() == nil; handled++ {
						handle()
					}
					if handled > 0 {
						client.MarkCommitRecords(p.Records[handled-1])
					}
				})
				client.AllowRebalance()
			}
		},
		part: func(handle func()) lastcall.Part {
			return lckafka.Consumer("c", handler[*kgo.Record](handle), lckafka.Config{}, seeds, kgo.ConsumerGroup(rand.Text()), kgo.ConsumeTopics(topic))
		},
	}
}

func fillNATS(t testserver.T) subscriber {
	conn := must(nats.Connect(testserver.NATS(t).Addr))
	t.Cleanup(conn.Close)
	js := must(jetstream.New(conn))
	stream := must(js.CreateStream(context.Background(), jetstream.StreamConfig{Name: topic}))
	for range backlog {
		must(js.PublishAsync(topic, payload, jetstream.WithStallWait(time.Minute)))
	}
	<-js.PublishAsyncComplete()
	durable := func() jetstream.Consumer {
		return must(stream.CreateConsumer(context.Background(), jetstream.ConsumerConfig{Durable: rand.Text()}))
	}
	return subscriber{
		plain: func(ctx context.Context, handle func()) {
			messages := must(durable().Messages())
			defer messages.Stop()
			for ctx.Err() == nil {
				m := must(messages.Next())
				handle()
				check(m.Ack())
			}
		},
		part: func(handle func()) lastcall.Part {
			return lcnats.Consumer("c", js, topic, durable().CachedInfo().Name, handler[jetstream.Msg](handle), lcnats.Config{})
		},
	}
}

func fillRabbitMQ(t testserver.T) subscriber {
	_, url := testserver.RabbitMQ(t)
	conn := must(amqp.Dial(url))
	t.Cleanup(func() { _ = conn.Close() })
	publisher := must(conn.Channel())
	must(publisher.QueueDeclare(topic, true, false, false, false, nil))
	for range backlog {
		check(publisher.Publish("", topic, false, false, amqp.Publishing{Body: payload}))
	}
	check(publisher.Close())
	return subscriber{
		plain: func(ctx context.Context, handle func()) {
			channel := must(conn.Channel())
			defer channel.Close()
			check(channel.Qos(512, 0, false))
			for deliveries := must(channel.Consume(topic, "", false, false, false, false, nil)); ctx.Err() == nil; {
				d := <-deliveries
				handle()
				check(d.Ack(false))
			}
		},
		part: func(handle func()) lastcall.Part {
			return lcrabbitmq.Consumer("c", conn, topic, handler[*amqp.Delivery](handle), lcrabbitmq.Config{})
		},
	}
}

func fillRocketMQ(t testserver.T) subscriber {
	rlog.SetLogLevel("fatal")
	_, address := testserver.RocketMQ(t)
	names := primitive.NamesrvAddr{address}
	producer := must(rocketmq.NewProducer(rmqproducer.WithNameServer(names), rmqproducer.WithSendMsgTimeout(time.Minute)))
	check(producer.Start())
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if _, err := producer.SendSync(context.Background(), primitive.NewMessage(topic, payload)); err == nil {
			break // the name server has heard of the broker
		}
	}
	for range backlog / 500 {
		batch := make([]*primitive.Message, 500)
		for i := range batch {
			batch[i] = primitive.NewMessage(topic, payload)
		}
		must(producer.SendSync(context.Background(), batch...))
	}
	check(producer.Shutdown())
	return subscriber{
		plain: func(ctx context.Context, handle func()) {
			client := must(rmqconsumer.NewPullConsumer(rmqconsumer.WithNameServer(names), rmqconsumer.WithGroupName(rand.Text()),
				rmqconsumer.WithInstance(rand.Text()), rmqconsumer.WithConsumeFromWhere(rmqconsumer.ConsumeFromFirstOffset)))
			check(client.Subscribe(topic, rmqconsumer.MessageSelector{}))
			check(client.Start())
			for ctx.Err() == nil {
				if batch, err := client.Poll(ctx, time.Minute); err == nil {
					for range batch.GetMsgList() {
						handle()
					}
					client.ACK(ctx, batch, rmqconsumer.ConsumeSuccess)
				}
			}
			check(client.Unsubscribe(topic))
			client.Rebalance() // see the adapter's Close
			check(client.Shutdown())
		},
		part: func(handle func()) lastcall.Part {
			return lcrocketmq.Consumer("c", topic, "*", handler[*primitive.MessageExt](handle), lcrocketmq.Config{},
				rmqconsumer.WithNameServer(names), rmqconsumer.WithGroupName(rand.Text()))
		},
	}
}
