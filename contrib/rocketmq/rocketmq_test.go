// The client's Shutdown sets a flag, with no lock, that its own goroutines read. So
// `make test` runs these tests by themselves, without the race detector.

//go:build unix && !race

package lcrocketmq_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/admin"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"

	"example.com/lastcall"
	lcrocketmq "example.com/lastcall/contrib/rocketmq"
	"example.com/lastcall/internal/apptest"
	"example.com/lastcall/internal/brokertest"
	"example.com/lastcall/internal/testserver"
)

func Example() {
	var app lastcall.App
	names := primitive.NamesrvAddr{"127.0.0.1:9876"}
	client, _ := rocketmq.NewProducer(producer.WithNameServer(names))
	bill := func(_ context.Context, order *primitive.MessageExt) error {
		_, err := fmt.Printf("%s\n", order.Body)
		return err
	}

	invoices := lcrocketmq.Track("invoices", client)
	app.Add(invoices.Part())
	app.Add(lcrocketmq.Consumer("orders", "orders", "*", bill, lcrocketmq.Config{}, consumer.WithNameServer(names), consumer.WithGroupName("billing")))
	app.Main()
}

func TestRocketMQ(t *testing.T) {
	log := new(testLog)
	rlog.SetLogger(log)
	server, nameServer := testserver.RocketMQ(t)
	names := primitive.NamesrvAddr{nameServer}
	manager, err := admin.NewAdmin(admin.WithResolver(primitive.NewPassthroughResolver(names)))
	apptest.Must(t, err)
	defer manager.Close()
	broker := brokertest.Broker{
		Server: server,
		Create: func(t *testing.T, topic string) {
			apptest.Must(t, manager.CreateTopic(t.Context(), admin.WithTopicCreate(topic), admin.WithBrokerAddrCreate(server.Addr)))
			apptest.Eventually(t, "the topic is known", func() bool {
				_, err := manager.FetchPublishMessageQueues(t.Context(), topic)
				return err == nil
			})
		},
		Producer: func(t *testing.T, topic string) (lastcall.Part, func([]byte)) {
			client, err := rocketmq.NewProducer(producer.WithNameServer(names), producer.WithInstanceName(rand.Text()),
				producer.WithQueueSelector(producer.NewHashQueueSelector()), producer.WithSendMsgTimeout(time.Minute))
			apptest.Must(t, err)
			p := lcrocketmq.Track("producer", client)
			return p.Part(), func(body []byte) {
				apptest.Must(t, p.SendAsync(context.Background(), nil, primitive.NewMessage(topic, body).WithShardingKey(brokertest.Key(body))))
			}
		},
		Consumer: func(_ *testing.T, topic string, handle brokertest.Handler) lastcall.Part {
			return lcrocketmq.Consumer("consumer", topic, "*", func(ctx context.Context, m *primitive.MessageExt) error { return handle(ctx, m.Body) },
				lcrocketmq.Config{}, consumer.WithNameServer(names), consumer.WithGroupName(topic))
		},
	}
	broker.Test(t)

	member := func(t *testing.T, topic, group string, handle func()) (stop func() error) {
		return apptest.New(t, time.Minute, lcrocketmq.Consumer("consumer", topic, "*",
			func(context.Context, *primitive.MessageExt) error { handle(); return nil },
			lcrocketmq.Config{}, consumer.WithNameServer(names), consumer.WithGroupName(group))).Start()
	}

	// The broker applies commits side by side, and of a group's first ones it can keep only some.
	t.Run("a new group's first commit is kept whole", func(t *testing.T) {
		const n = 64
		topic := broker.Topic(t, n)
		for i := range 100 {
			t.Run(strconv.Itoa(i), func(t *testing.T) {
				t.Parallel()
				group := "g" + rand.Text()
				var handled atomic.Int64
				count := func() { handled.Add(1) }
				stop := member(t, topic, group, count)
				apptest.Eventually(t, "all are handled", func() bool { return handled.Load() >= n })
				apptest.Must(t, stop())
				stop = member(t, topic, group, count)
				time.Sleep(100 * time.Millisecond) // for repeats to show
				apptest.Must(t, stop())
				apptest.Want(t, "messages handled", handled.Load(), n)
			})
		}
	})

	// The client's timer sends its first heartbeat 1 s after the start. A member that
	// stays listed keeps its share of the queues from the others.
	t.Run("a member that ends at a heartbeat is not left in its group", func(t *testing.T) {
		const groups, rounds = 20, 3
		topic := broker.Topic(t, 0)
		// Making many groups at once takes the broker over the 3 s that the client waits for a heartbeat's answer.
		for i := range groups {
			stop := member(t, topic, topic+strconv.Itoa(i), func() {})
			apptest.Eventually(t, "it is listed", func() bool { return hasMembers(t, server.Addr, topic+strconv.Itoa(i)) })
			apptest.Must(t, stop())
		}
		log.slow.Store(true)
		var all sync.WaitGroup
		for i := range groups {
			all.Go(func() {
				t.Run(strconv.Itoa(i), func(t *testing.T) {
					group := topic + strconv.Itoa(i)
					for round := range rounds {
						due := time.Now().Add(time.Second - time.Duration(round*groups+i)*15*time.Millisecond)
						stop := member(t, topic, group, func() {})
						time.Sleep(time.Until(due))
						apptest.Must(t, stop())
					}
					apptest.Eventually(t, "it is not listed", func() bool { return !hasMembers(t, server.Addr, group) })
				})
			})
		}
		all.Wait()
		time.Sleep(2 * heartbeatPause)
		apptest.Want(t, "heartbeats cut short", log.failedHeartbeats.Load(), 0)
	})

	log.slow.Store(true)
	for _, way := range []string{"sync", "async", "one-way"} {
		t.Run("a new producer's first sends all arrive: "+way, func(t *testing.T) {
			const n, namespace = 100, "shop"
			topic := "t" + rand.Text()
			broker.Create(t, namespace+"%"+topic)
			client, err := rocketmq.NewProducer(producer.WithNameServer(names), producer.WithInstanceName(rand.Text()),
				producer.WithNamespace(namespace), producer.WithSendMsgTimeout(time.Minute))
			apptest.Must(t, err)
			p := lcrocketmq.Track("producer", client)
			stop := apptest.New(t, time.Minute, p.Part()).Start()
			results := make(chan error, n)
			for range n {
				go func(m *primitive.Message) {
					var err error
					switch way {
					case "sync":
						_, err = p.SendSync(t.Context(), m)
					case "async":
						err = p.SendAsync(t.Context(), nil, m)
					default:
						err = p.SendOneWay(t.Context(), m)
					}
					results <- err
				}(primitive.NewMessage(topic, []byte("1")))
				time.Sleep(time.Millisecond)
			}
			for range n {
				apptest.Must(t, <-results)
			}
			var handled atomic.Int64
			apptest.New(t, time.Minute, broker.Consumer(t, namespace+"%"+topic, func(context.Context, []byte) error { handled.Add(1); return nil })).Start()
			apptest.Eventually(t, "all are handled", func() bool { return handled.Load() == n })
			apptest.Must(t, stop())
		})
	}
}

const heartbeatPause = 100 * time.Millisecond

// A testLog prints nothing. When slow, it widens the gaps between the client's steps, as a busy machine does.
type testLog struct {
	slow             atomic.Bool
	failedHeartbeats atomic.Int64 // while slow
}

func (l *testLog) Debug(text string, _ map[string]any) {
	if text == "try to send heart beat to broker" && l.slow.Load() {
		time.Sleep(heartbeatPause)
	}
}

func (l *testLog) Info(text string, _ map[string]any) {
	if text == "change the route for clients" && l.slow.Load() {
		time.Sleep(10 * time.Millisecond)
	}
}

func (l *testLog) Warning(text string, _ map[string]any) {
	if text == "send heart beat to broker error" && l.slow.Load() {
		l.failedHeartbeats.Add(1)
	}
}

func (*testLog) Error(string, map[string]any) {}
func (*testLog) Fatal(string, map[string]any) {}
func (*testLog) Level(string)                 {}
func (*testLog) OutputPath(string) error      { return nil }

// hasMembers speaks the protocol itself, since the client has no call for a group's list.
func hasMembers(t *testing.T, broker, group string) bool {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", broker)
	apptest.Must(t, err)
	defer conn.Close()
	header := fmt.Sprintf(`{"code":38,"language":"GO","extFields":{"consumerGroup":%q}}`, group)
	apptest.Must(t, binary.Write(conn, binary.BigEndian, []int32{int32(4 + len(header)), int32(len(header))}))
	_, err = io.WriteString(conn, header)
	apptest.Must(t, err)
	var length int32
	apptest.Must(t, binary.Read(conn, binary.BigEndian, &length))
	answer, err := io.ReadAll(io.LimitReader(conn, int64(length)))
	apptest.Must(t, err)
	return bytes.Contains(answer, []byte(`"consumerIdList":["`))
}
