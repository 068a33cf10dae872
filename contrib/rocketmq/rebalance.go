package lcrocketmq

import (
	"slices"
	"time"

	rmq "github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
)

// handOver is how long a queue's last owner gets to commit. The protocol has no
// way to wait for that: each member works out its own share when the group changes.
const handOver = time.Second

// allocate is the only moment at which the client tells of a rebalance before it acts.
// The client runs one rebalance at a time, so it has acted on the last answer by now.
func (s *source) allocate(group, member string, all []*primitive.MessageQueue, members []string) []*primitive.MessageQueue {
	if len(all) == 0 {
		return nil
	}
	topic := all[0].Topic
	again := s.confirm(topic)
	take, lost := s.allot(topic, rmq.AllocateByAveragely(group, member, all, members), len(members) > 1, again)
	if len(lost) > 0 {
		s.release(lost)
	}
	if len(lost)+len(again) > 0 {
		go s.rebalance()
	}
	select {
	case s.rebalanced <- struct{}{}:
	default:
	}
	return append(take, again...)
}

// allot notes the member's share of a topic. It holds back the queues that are
// still being handed over. Those to take again are not lost until the client has them.
func (s *source) allot(topic string, share []*primitive.MessageQueue, shared bool, again []*primitive.MessageQueue) (take []*primitive.MessageQueue, lost []any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		share = nil
	}
	for id, q := range s.queues {
		if id.Topic != topic {
			continue
		}
		shared = true // what it gains now, another has had
		if q.leaving = q.leaving || !has(share, id); q.leaving && !has(again, id) {
			lost = append(lost, id)
		}
	}
	now, held := time.Now(), false
	for _, id := range share {
		if s.queues[*id] == nil {
			s.queues[*id] = &queue{next: -1}
			if shared {
				s.queues[*id].takeAt, held = now.Add(handOver), true
			}
		}
		if q := s.queues[*id]; !q.leaving && q.takeAt.Before(now) {
			take = append(take, id)
		}
	}
	if held {
		time.AfterFunc(handOver, s.rebalance)
	}
	return take, lost
}

func has(queues []*primitive.MessageQueue, id primitive.MessageQueue) bool {
	return slices.ContainsFunc(queues, func(m *primitive.MessageQueue) bool { return *m == id })
}

// rebalance starts the running client again, since only that rebalances under the client's own lock.
func (s *source) rebalance() {
	s.starting.Lock()
	defer s.starting.Unlock()
	if !s.shut {
		_ = s.client.Start()
	}
}
