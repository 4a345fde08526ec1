package measure

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// A Watchdog notices when this process does not get to run. Probes and echoes then wait
// in its queues, and their silence says nothing of the fabric. It is safe for concurrent use.
type Watchdog struct {
	timeout time.Duration
	// report is told each stall, with the time until which silence is in doubt.
	report func(from, to time.Time)

	mu sync.Mutex
	// due is when Run should next wake.
	due time.Time
	// lastWoke is the end of the last stall, and doubted that of the doubt which it casts.
	lastWoke, doubted time.Time
}

// Run wakes about once in each time-out until ctx ends. It waits with sleep.
func (w *Watchdog) Run(ctx context.Context, sleep func(context.Context, time.Duration)) {
	for ctx.Err() == nil {
		nap := w.timeout/2 + rand.N(w.timeout) // a fixed one could keep step with a periodic stall
		w.wake(time.Now().Add(nap))
		sleep(ctx, nap)
	}
	w.wake(time.Time{})
}

func (w *Watchdog) wake(next time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checkDue()
	w.due = next
}

// checkDue lets any goroutine notice a stall that Run has not yet woken from.
func (w *Watchdog) checkDue() {
	if !w.due.IsZero() && w.note(time.Since(w.due)) {
		w.due = time.Time{}
	}
}

// Overslept takes by how much any timer of the process was late.
func (w *Watchdog) Overslept(late time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.note(late)
}

func (w *Watchdog) note(late time.Duration) (stalled bool) {
	// A process that stalls again and again is caught at it only now and then, so it is doubted for the time between.
	const repeatsWithin = 10 // time-outs
	if late <= w.timeout/2 {
		return false
	}
	now := time.Now()
	began, catchUp := now.Add(-late), w.timeout
	if w.doubted.After(began.Add(-repeatsWithin*w.timeout)) && w.lastWoke.Before(began) {
		catchUp = repeatsWithin * w.timeout
	}
	if end := now.Add(catchUp); end.After(w.doubted) {
		w.doubted = end
	}
	w.lastWoke = now
	w.report(began.Add(-w.timeout), w.doubted)
	return true
}

// Doubted returns the time until which the last stall casts doubt. It may lie ahead, and is zero if there was none.
func (w *Watchdog) Doubted() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checkDue()
	return w.doubted
}

// Stalling reports whether the process stalls again and again.
func (w *Watchdog) Stalling() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checkDue()
	return w.doubted.Sub(w.lastWoke) > w.timeout && time.Now().Before(w.doubted)
}

// StalledSince reports whether anything since a time is in doubt.
func (w *Watchdog) StalledSince(t time.Time) bool { return w.Doubted().After(t) }
