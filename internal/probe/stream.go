package probe

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/railscope/railscope/internal/verbs"
)

const (
	// streamDepth messages keep a 400 Gb/s link busy for a third of a millisecond.
	streamDepth = 64
	// streamLife covers the longest stream, and its last messages.
	streamLife = 30 * time.Second
)

// Streamer measures bandwidth.
type Streamer interface {
	// Stream fills the cells of the batch's probes at once, for about as long as given,
	// and returns the bits a second of each. That is 0 where no stream could be kept up.
	Stream(ctx context.Context, b *Batch, length time.Duration) []float64
}

// Stream implements Streamer.
func (c *RC) Stream(ctx context.Context, b *Batch, length time.Duration) []float64 {
	rates := make([]float64, len(b.Probes))
	c.withCalls(ctx, b, c.prepare(b, 0, min(len(b.Probes), MaxEnds), true), func(call call) {
		if rate, err := pump(ctx, call.rail.port, call.end.QPN, length); !b.logError(call.index, "streaming", err) {
			rates[call.index] = rate
		}
	}, func() {})
	return rates
}

// pump keeps a queue pair sending. Its window grows from one message, so that a slow
// link does not take long to drain.
func pump(ctx context.Context, port Port, qpn uint32, length time.Duration) (bitsPerSecond float64, err error) {
	began := time.Now()
	sent, done, last := 0, 0, began
	for ctx.Err() == nil && time.Since(began) < streamLife/2 {
		completed, ok := port.Completed(qpn)
		if !ok {
			return 0, verbs.ErrBroken
		}
		if completed > done {
			done, last = completed, time.Now()
		}
		over := time.Since(began) > length
		switch {
		case over && done == sent && done > 0:
			return float64(done) * verbs.BulkSize * 8 / last.Sub(began).Seconds(), nil
		case !over && sent-done < min(streamDepth, 1+done/4):
			if err := port.Send(qpn, verbs.Destination{}, [verbs.HeadSize]byte{}, verbs.BulkSize); err == nil {
				sent++
			} else if !errors.Is(err, verbs.ErrBusy) {
				return 0, err
			}
		case time.Since(last) > time.Millisecond:
			time.Sleep(time.Millisecond) // a software device needs the processor more than we do
		default:
			runtime.Gosched()
		}
	}
	return 0, context.DeadlineExceeded
}
