package lcrocketmq

import (
	"context"
	"errors"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"
)

// A heartbeat that the broker reads as the connection ends leaves a dead member in the group for two
// minutes. The client's timer, which cannot be stopped first, sends them at these times, give or take the slack.
const (
	firstHeartbeat = time.Second
	heartbeatEvery = 30 * time.Second
	heartbeatSlack = 300 * time.Millisecond
)

func (s *source) Close(ctx context.Context, _ []*primitive.MessageExt) error {
	err := s.leave(ctx)
	s.missHeartbeat(ctx)
	s.starting.Lock()
	defer s.starting.Unlock()
	s.shut = true
	if topics := s.topics(); len(topics) > 0 {
		// Shutdown closes each queue's channel under the goroutine that sends on it, which can
		// crash the process. So the client drops any that a silent broker has left it with.
		for _, topic := range topics {
			_ = s.client.Unsubscribe(topic)
		}
		s.client.Rebalance()
	} else {
		_ = s.client.Start() // it waits for the answer to a heartbeat, after that to any that is late
	}
	return errors.Join(err, s.client.Shutdown())
}

// missHeartbeat waits while one is due.
func (s *source) missHeartbeat(ctx context.Context) {
	phase := (time.Since(s.started) - firstHeartbeat + heartbeatSlack + heartbeatEvery) % heartbeatEvery
	select {
	case <-time.After(2*heartbeatSlack - phase):
	case <-ctx.Done():
	}
}

func (s *source) topics() (topics []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.queues {
		topics = append(topics, id.Topic)
	}
	return topics
}
