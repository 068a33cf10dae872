package budget_test

import (
	"testing"
	"time"

	"example.com/lastcall/internal/budget"
)

func TestLayersLoseTheirOrderOnlyWhenTheirWindowsCannotBeKept(t *testing.T) {
	const grace = 5 * time.Second
	for name, c := range map[string]struct {
		layers  int
		takes   func(layer int, window time.Duration) time.Duration
		inOrder bool
	}{
		"all hang, and timers are late": {1000, func(_ int, w time.Duration) time.Duration { return w + time.Millisecond }, false},
		"the first ones are slow":       {10_000, firstOnes(20, func(time.Duration) time.Duration { return 100 * time.Millisecond }), true},
		"the first ones hang":           {10_000, firstOnes(8, func(w time.Duration) time.Duration { return w + time.Millisecond }), true},
	} {
		t.Run(name, func(t *testing.T) {
			var began time.Time
			b, now, inTime := budget.New(began, grace, c.layers), began, true
			for layer := 0; layer < c.layers && inTime; layer++ {
				var w budget.Window
				w, inTime = b.Layer(now, c.layers-1-layer)
				now = now.Add(c.takes(layer, w.End.Sub(now)))
			}
			if took := now.Sub(began); inTime != c.inOrder || took > grace-budget.Margin(grace) {
				t.Errorf("in order: %v; took %v", inTime, took)
			}
		})
	}
}

func firstOnes(n int, takes func(window time.Duration) time.Duration) func(int, time.Duration) time.Duration {
	return func(layer int, window time.Duration) time.Duration {
		if layer < n {
			return takes(window)
		}
		return 20 * time.Microsecond
	}
}
