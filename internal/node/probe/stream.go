package probe

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/verbs"
)

const (
	// streamFlows connections load a rail. One takes one path, and may not fill a link.
	streamFlows = 4
	// streamDepth messages on each keep a 400 Gb/s link busy for a third of a millisecond.
	streamDepth = 16
	// streamLife covers the longest stream, and its last messages.
	streamLife = 30 * time.Second
)

// Streamer measures bandwidth.
type Streamer interface {
	// Stream fills the connections of the batch's probes at once, for about as long as given, and returns
	// the bits a second that they carry together. A rail on which no stream can be kept up adds nothing.
	Stream(ctx context.Context, b *Batch, length time.Duration) float64
	// StreamTraced does so for one probe, whose way has so many routers, and returns those after the first.
	// It traces the connection itself, as switches may hash its queue pair.
	StreamTraced(ctx context.Context, b *Batch, length time.Duration, routers int) (float64, []netip.Addr)
}

// StreamFlows returns how many connections each of so many rails gets when they are loaded together.
func StreamFlows(rails int) int { return max(1, min(streamFlows, MaxEnds/max(1, rails))) }

// Stream implements Streamer.
func (c *RC) Stream(ctx context.Context, b *Batch, length time.Duration) float64 {
	return c.stream(ctx, b, length, func(call) {})
}

// StreamTraced implements Streamer.
func (c *RC) StreamTraced(ctx context.Context, b *Batch, length time.Duration, routers int) (bitsPerSecond float64, path []netip.Addr) {
	p, path := b.Probes[0], make([]netip.Addr, routers-1)
	src, dst := b.Ends(0)
	bitsPerSecond = c.stream(ctx, b, length, func(call call) {
		const tries = 3 // a router answers about once a second
		target := FlowTarget{Src: src, Dst: dst, Class: p.Class, Routers: routers}
		for try := 0; try < tries && knowsSourcePort(src) && slices.Contains(path, netip.Addr{}); try++ {
			time.Sleep(time.Duration(try) * time.Second)
			answers := target.walkRoCE(ctx, &call.rail.rdmaRail, classify.RC, int(p.Flow), call.end.QPN, rcHeader(call.remote))
			for hop := 1; hop < len(answers.Routers); hop++ {
				path[hop-1] = cmp.Or(path[hop-1], answers.Routers[hop])
			}
		}
	})
	return bitsPerSecond, path
}

// stream calls before for each connection, while none is loaded.
func (c *RC) stream(ctx context.Context, b *Batch, length time.Duration, before func(call)) (bitsPerSecond float64) {
	var mu sync.Mutex
	connected := map[*rcRail][]call{}
	c.withCalls(ctx, b, c.prepare(b, 0, min(len(b.Probes), MaxEnds), true), func(call call) {
		before(call)
		mu.Lock()
		defer mu.Unlock()
		connected[call.rail] = append(connected[call.rail], call)
	}, func() {
		var pumping sync.WaitGroup
		for rail, calls := range connected {
			pumping.Go(func() {
				rate, err := pump(ctx, rail.port, calls, length)
				b.logError(calls[0].index, "streaming", err)
				mu.Lock()
				defer mu.Unlock()
				bitsPerSecond += rate
			})
		}
		pumping.Wait()
	})
	return bitsPerSecond
}

// A stream is the progress of one connection, in messages.
type stream struct{ sent, done int }

// advance takes the completions, and sends one more message if that is wanted and there is room.
// The window grows from one message, so that a slow link does not take long to drain.
func (s *stream) advance(port Port, qpn uint32, more bool) (err error) {
	var ok bool
	s.done, ok = port.Completed(qpn)
	if !ok {
		return verbs.ErrBroken
	}
	if more && s.sent-s.done < min(streamDepth, 1+s.done/4) {
		if err = port.Send(qpn, verbs.Destination{}, [verbs.HeadSize]byte{}, verbs.BulkSize); err == nil {
			s.sent++
		} else if !errors.Is(err, verbs.ErrBusy) {
			return err
		}
	}
	return nil
}

// pump keeps the connections of one rail sending.
func pump(ctx context.Context, port Port, calls []call, length time.Duration) (bitsPerSecond float64, err error) {
	began := time.Now()
	streams, before, last := make([]stream, len(calls)), stream{}, began
	for ctx.Err() == nil && time.Since(began) < streamLife/2 {
		over, now := time.Since(began) > length, stream{}
		for i := range streams {
			if err := streams[i].advance(port, calls[i].end.QPN, !over); err != nil {
				return 0, err
			}
			now.sent, now.done = now.sent+streams[i].sent, now.done+streams[i].done
		}
		if now.done > before.done {
			last = time.Now()
		}
		switch {
		case over && now.done == now.sent && now.done > 0:
			return float64(now.done) * verbs.BulkSize * 8 / last.Sub(began).Seconds(), nil
		case now != before:
			before = now
		case time.Since(last) > time.Millisecond:
			time.Sleep(time.Millisecond) // a software device needs the processor more than we do
		default:
			runtime.Gosched()
		}
	}
	return 0, context.DeadlineExceeded
}
