package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"example.com/lastcall"
	"example.com/lastcall/internal/testserver"
)

func init() {
	for _, b := range brokers {
		benchmarks = append(benchmarks, benchmark{
			strings.ToLower(b.name), "Messages a second from a backlog of 1,000,000, beside a sequential loop that acknowledges after each handler",
			func() { benchConsumer(b.fill, b.sample, b.rounds) },
		})
	}
}

const backlog = 1_000_000

var payload = make([]byte, 100)

// A subscriber reads the backlog in either way, with default settings. Each call begins a new group where the broker has them.
type subscriber struct {
	plain func(ctx context.Context, handle func())
	part  func(handle func()) lastcall.Part
}

func (s subscriber) ours(ctx context.Context, handle func()) {
	app := quietApp()
	app.Add(s.part(handle))
	if err := app.Run(ctx); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}

// rate is timed from the first message, so that joining a group is left out. At the last, it calls end.
func rate(consume func(context.Context, func()), n int64, work time.Duration, end func()) int {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	var count, began, took atomic.Int64
	epoch := time.Now()
	consume(ctx, func() {
		if work > 0 {
			time.Sleep(work)
		}
		switch count.Add(1) {
		case 1:
			began.Store(int64(time.Since(epoch)))
		case n:
			took.Store(int64(time.Since(epoch)) - began.Load())
			end()
			cancel()
		}
	})
	if took.Load() == 0 {
		panic(fmt.Sprintf("only %d of %d messages came", count.Load(), n))
	}
	return int(float64(n) / time.Duration(took.Load()).Seconds())
}

func heapMiB() float64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / (1 << 20)
}

func benchConsumer(fill func(testserver.T) subscriber, sample int64, rounds int) {
	var servers testserver.Scope
	defer servers.Close()
	s := fill(&servers)

	var early, late float64
	before := heapMiB()
	rate(s.ours, 2_000, time.Millisecond, func() { early = heapMiB() - before })
	rate(s.ours, 20_000, time.Millisecond, func() { late = heapMiB() - before })
	row("MiB after 2,000 and 20,000", fmt.Sprintf("%.1f", early), fmt.Sprintf("%.1f", late), "", target("bounded", late < 32))

	row("", "plain loop", ours)
	for _, c := range []struct {
		name   string
		n      int64
		work   time.Duration
		least  float64
		rounds int
	}{{"empty handlers", sample, 0, 0.95, rounds}, {"1 ms handlers", 2_000, time.Millisecond, 2, 7}} {
		m := interleave(c.rounds, func() int { return rate(s.plain, c.n, c.work, func() {}) }, func() int { return rate(s.ours, c.n, c.work, func() {}) })
		ratio := float64(m[1]) / float64(m[0])
		row(c.name, m[0], m[1], times(ratio), target(times(c.least), ratio >= c.least))
	}
}
