package lcrocketmq

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"

	"example.com/lastcall"
)

// The broker does not answer a commit, and applies several side by side, so that one can undo
// another. Each is therefore read back. The client reads from the broker only for a queue that it
// has dropped, and commits only for one that it has: a queue leaves over two rebalances or more.

const (
	maxCommits = 5
	// silenceLimit tells a broker that has gone from a slow one, whose group a member must leave in good order.
	silenceLimit = 5 * time.Second
)

// release commits for queues that the client is about to drop.
func (s *source) release(lost []any) {
	s.inbox.Revoke(s.work, lost...)
	s.commit()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range lost {
		s.queues[id.(primitive.MessageQueue)].dropped = true
	}
}

// commit includes half-handled batches.
func (s *source) commit() {
	s.mu.Lock()
	for id, q := range s.queues {
		if q.next >= 0 && !q.dropped {
			_ = s.client.UpdateOffset(&id, q.next) // it only sets a field
		}
	}
	s.mu.Unlock()
	_ = s.client.PersistOffset(s.work, s.topic) // it hides the errors of sending
}

// confirm forgets the dropped queues whose offsets the broker has, and returns those to commit again.
func (s *source) confirm(topic string) (again []*primitive.MessageQueue) {
	for id, next := range s.dropped(topic) {
		stored := next
		if next >= 0 {
			stored, _ = s.client.CurrentOffset(&id) // negative after an error
		}
		s.mu.Lock()
		q := s.queues[id]
		q.commits++
		switch {
		case stored >= next:
			delete(s.queues, id)
		case q.commits < maxCommits:
			q.dropped, again = false, append(again, &id)
		case s.closing:
			s.err = errors.Join(s.err, unconfirmed(id, next))
			delete(s.queues, id)
		default:
			lastcall.Warn(s.work, unconfirmed(id, next))
			delete(s.queues, id)
		}
		s.mu.Unlock()
	}
	return again
}

func unconfirmed(id primitive.MessageQueue, offset int64) error {
	return fmt.Errorf("handled messages may be delivered again: broker %s did not keep offset %d of queue %d of %s", id.BrokerName, offset, id.QueueId, id.Topic)
}

func (s *source) dropped(topic string) map[primitive.MessageQueue]int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	offsets := map[primitive.MessageQueue]int64{}
	for id, q := range s.queues {
		if q.dropped && id.Topic == topic {
			offsets[id] = q.next
		}
	}
	return offsets
}

// leave gives up every queue, and waits until their commits are confirmed.
// With nothing to commit, it does not wait long for a broker that is silent.
func (s *source) leave(ctx context.Context) error {
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	heard := time.Now()
	s.commit() // in case there is time for no more
	s.rebalance()
	for {
		if left, uncommitted := s.remaining(); left == 0 || uncommitted == 0 && time.Since(heard) > silenceLimit {
			break
		}
		select {
		case <-s.rebalanced:
			heard = time.Now()
		case <-time.After(time.Second):
			go s.rebalance()
		case <-ctx.Done():
			return errors.New("handled messages may be delivered again: the broker has not confirmed the commit")
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *source) remaining() (queues, uncommitted int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, q := range s.queues {
		if q.next >= 0 {
			uncommitted++
		}
	}
	return len(s.queues), uncommitted
}
