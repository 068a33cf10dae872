package consumer

import (
	"slices"
	"time"
)

// A lane queues the messages of one partition. In that of the nil partition,
// many may run at once. The inbox's mutex guards it.
type lane[M any] struct {
	partition any
	queue     []M
	running   int
	listed    bool // in the inbox's ready list
	revoked   bool
	ended     chan struct{} // made when a retry first needs it; closed when no more may begin

	isLog       bool
	slot, until int // its place in the inbox's handled, until that many flushes have begun
}

func (l *lane[M]) end() {
	if l.ended != nil {
		close(l.ended)
		l.ended = nil
	}
}

// A turn is a worker's message.
type turn[M any] struct {
	lane    *lane[M] // nil before the first
	message M
	handled bool

	flooded  bool      // its lane had more than Prefetch left, as after a large fetch
	collided time.Time // when the worker last had to wait for the mutex
}

// lock takes the mutex for a worker. Handlers so quick that they keep colliding here gain nothing from
// running side by side, and in a flood they take the cores that fetching needs. So the loser stands aside.
func (in *Inbox[M]) lock(t *turn[M]) {
	const quick, aside = time.Microsecond, 100 * time.Microsecond
	if !t.flooded {
		in.mu.Lock()
		return
	}
	if in.mu.TryLock() {
		return
	}
	if since := time.Since(t.collided); 0 < since && since < quick { // under testing/synctest it is 0
		time.Sleep(aside)
	}
	in.mu.Lock()
	t.collided = time.Now()
}

// next settles the worker's turn and waits for another. It reports false from Withdraw on.
func (in *Inbox[M]) next(t *turn[M]) bool {
	in.lock(t)
	defer in.mu.Unlock()
	l := t.lane
	if l != nil {
		in.settle(t)
		// With no other lane waiting, the worker keeps its own and wakes nobody.
		if len(in.ready) > 0 {
			in.offer(l)
			l = nil
		}
	}
	for ; !in.closed && (l == nil || len(l.queue) == 0); l = in.takeReady() {
		if len(in.ready) == 0 {
			in.wake.Wait()
		}
	}
	if in.withdrawn() {
		return false
	}
	t.lane, t.message, t.handled, t.flooded = l, l.queue[0], false, len(l.queue) > in.prefetch
	clear(l.queue[:1])
	l.queue = l.queue[1:]
	l.running++
	in.running++
	in.offer(l)
	return true
}

// offer lists the lane for a worker, if one of its messages may begin.
func (in *Inbox[M]) offer(l *lane[M]) {
	if !l.listed && len(l.queue) > 0 && (l.running == 0 || l.partition == nil) {
		l.listed = true
		in.ready = append(in.ready, l)
		in.wake.Signal()
	}
}

func (in *Inbox[M]) takeReady() *lane[M] {
	if len(in.ready) == 0 {
		return nil
	}
	l := in.ready[0]
	in.ready, l.listed = in.ready[1:], false
	return l
}

func (in *Inbox[M]) settle(t *turn[M]) {
	l := t.lane
	l.running--
	in.running--
	switch {
	case t.handled:
		in.record(l, t.message)
	case l.revoked:
		in.held--
	default:
		l.queue = slices.Insert(l.queue, 0, t.message)
	}
	if l.revoked {
		in.changed.Broadcast()
	} else if len(l.queue) == 0 && l.running == 0 {
		delete(in.lanes, l.partition)
	}
	if in.closed && in.running == 0 {
		close(in.idle)
	}
}

func (in *Inbox[M]) record(l *lane[M], handled M) {
	in.covered++
	if l.isLog && in.flushes < l.until {
		in.handled[l.slot] = handled
		return
	}
	l.slot, l.until = len(in.handled), in.flushes+1
	if in.handled = append(in.handled, handled); l.slot == 0 {
		select {
		case in.flushDue <- struct{}{}:
		default:
		}
	}
}

// ended closes when the lane's messages are no longer to be tried.
func (in *Inbox[M]) ended(l *lane[M]) <-chan struct{} {
	in.mu.Lock()
	defer in.mu.Unlock()
	if l.ended == nil {
		l.ended = make(chan struct{})
	}
	ended := l.ended
	if in.closed || l.revoked {
		l.end()
	}
	return ended
}
