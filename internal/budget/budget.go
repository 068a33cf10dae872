// Package budget divides a grace period among the steps of a stop. A step may
// use all that is left except a reserve for the layers after it.
package budget

import "time"

const (
	maxMargin    = time.Second
	maxDefault   = 10 * time.Second // of the delay
	maxWithdraw  = 5 * time.Second
	layerReserve = time.Second            // for each later layer, if there is plenty
	maxFloor     = 250 * time.Millisecond // for each later layer, even if there is not
	maxMoment    = 100 * time.Millisecond
	hurried      = time.Second

	// Windows shorter than a timer's step cannot be kept by layers that hang. After
	// so many overruns of them in a row, the rest would only be pushed into the margin.
	timerStep = time.Millisecond
	maxBehind = 10
)

// Margin is the end of the grace that is kept for reporting and exiting.
func Margin(grace time.Duration) time.Duration { return min(grace/10, maxMargin) }

// DefaultDelay is the delay of a process that something routes to, when nothing sets it.
func DefaultDelay(grace time.Duration) time.Duration { return min(maxDefault, grace/3) }

// MaxDelay is the longest delay that leaves time to drain.
func MaxDelay(grace time.Duration) time.Duration { return mostDelay(grace - Margin(grace)) }

func mostDelay(left time.Duration) time.Duration { return left - left/10 }

// Ahead is the moment before a deadline that leaves a quarter of the time, and at most lead, for what follows.
func Ahead(deadline time.Time, lead time.Duration) time.Time {
	return deadline.Add(-min(time.Until(deadline)/4, lead))
}

// A Budget is the time of one stop.
type Budget struct {
	grace time.Duration
	end   time.Time
	floor time.Duration

	share  time.Duration // what was left for each layer at the last one
	behind int           // the overruns of too short windows in a row
}

// New returns the budget of a stop of so many layers that was triggered at the given time.
func New(trigger time.Time, grace time.Duration, layers int) Budget {
	return Budget{
		grace: grace,
		end:   trigger.Add(grace - Margin(grace)),
		floor: min(maxFloor, grace/10/time.Duration(max(layers, 1))),
	}
}

// Withdraw is the window that all Withdraw hooks share.
func (b *Budget) Withdraw(now time.Time) Window { return window(now, min(maxWithdraw, b.grace/6)) }

// Delay is the wanted delay, shortened if Withdraw took the time that the layers need.
func (b *Budget) Delay(now time.Time, want time.Duration) time.Duration {
	return min(want, mostDelay(b.end.Sub(now)))
}

// Layer is the window of a layer that has so many later ones. If the budget is
// spent, as after a pause of the whole process, or cannot be kept, inTime is false
// and the window is a last one, which may reach into the margin, for all that remain.
func (b *Budget) Layer(now time.Time, later int) (w Window, inTime bool) {
	left, n := b.end.Sub(now), time.Duration(later)
	share := left / (n + 1)
	if share < min(b.share, b.floor, timerStep) {
		b.behind++
	} else {
		b.behind = 0
	}
	b.share = share
	if left <= 0 || b.behind == maxBehind {
		return window(now, Margin(b.grace)/4), false
	}
	reserve := min(max(min(n*layerReserve, left/3), n*b.floor), left-share)
	return window(now, left-reserve), true
}

// Left is the time that no step has used.
func (b *Budget) Left(now time.Time) time.Duration { return max(0, b.end.Sub(now)) }

// Extend moves the end later.
func (b *Budget) Extend(by time.Duration) { b.end = b.end.Add(by) }

// Hurry leaves the remaining layers only a short time in all.
func (b *Budget) Hurry(now time.Time) {
	if end := now.Add(hurried); end.Before(b.end) {
		b.end = end
	}
}

// A Window is the time of one step. It is cut at Cut, and has until End to unwind.
type Window struct{ Cut, End time.Time }

func window(now time.Time, slice time.Duration) Window {
	return Window{Cut: now.Add(slice - min(maxMoment, slice/4)), End: now.Add(slice)}
}

// Cap moves the cut forward to a timeout from now.
func (w Window) Cap(now time.Time, timeout time.Duration) Window {
	if timeout >= w.Cut.Sub(now) {
		return w
	}
	cut := now.Add(timeout)
	return Window{Cut: cut, End: cut.Add(w.End.Sub(w.Cut))}
}

// Share is a window over the first fraction of the time until the cut.
func (w Window) Share(now time.Time, fraction float64) Window {
	return window(now, time.Duration(float64(w.Cut.Sub(now))*fraction))
}
