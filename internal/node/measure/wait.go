package measure

import (
	"context"
	"time"

	"github.com/railscope/railscope/internal/node/probe"
)

// await waits until every cell of the batches is answered, or for the time-out. It
// wakes often, and returns its longest oversleep: a stall of this process.
func await(ctx context.Context, batches []*probe.Batch, timeout time.Duration) (overslept time.Duration) {
	const naps = 4
	timer := time.NewTimer(timeout / naps)
	defer timer.Stop()
	for left, due := naps, time.Now().Add(timeout/naps); left > 0 && len(batches) > 0; {
		select {
		case <-batches[0].Done():
			batches = batches[1:]
		case <-timer.C:
			overslept = max(overslept, time.Since(due))
			left, due = left-1, time.Now().Add(timeout/naps)
			timer.Reset(timeout / naps)
		case <-ctx.Done():
			return overslept
		}
	}
	return overslept
}

// Sleep returns after d, or when ctx ends.
func Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// A backOff says when something costly may be tried again.
type backOff struct {
	next time.Time
	wait time.Duration
}

func (b *backOff) due() bool { return !time.Now().Before(b.next) }

func (b *backOff) tried(first time.Duration) {
	b.wait = min(max(2*b.wait, first), time.Hour)
	b.next = time.Now().Add(b.wait)
}
