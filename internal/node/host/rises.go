package host

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

// riseInterval is far below the ten minutes over which alerts look at a rise.
const riseInterval = 30 * time.Second

// Follow adds up the rises of the rails' counters until ctx ends. It runs on a timer of
// its own, so that the totals are the same however many scrape them, or if none does.
func (c *Counters) Follow(ctx context.Context, rails func() []snapshot.Rail) {
	for wait := time.Duration(0); ; {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
		current := rails()
		// Until the first scan has found rails, it looks again soon.
		c.AddRises(ctx, current)
		if len(current) > 0 {
			wait = riseInterval
		} else {
			wait = min(riseInterval, 2*wait+10*time.Millisecond)
		}
	}
}

// AddRises takes one reading into the totals that Read returns.
func (c *Counters) AddRises(ctx context.Context, rails []snapshot.Rail) {
	c.read(ctx, rails, func(port *portCounters, reading snapshot.Counters) { port.rises.add(reading.Vendor) })
}

// rises adds up a port's counters by class, so that a rule reads one series a rail
// and not dozens. A plain sum would fall when one counter is cleared or fails to
// read, which Prometheus takes for a reset and a large rise.
type rises struct {
	mu    sync.Mutex
	last  map[string]uint64
	total map[snapshot.CounterClass]uint64
}

func (r *rises) add(reading []snapshot.Counter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last == nil {
		r.last, r.total = map[string]uint64{}, map[snapshot.CounterClass]uint64{}
	}
	for _, c := range reading {
		if !slices.Contains(snapshot.SummedClasses(), c.Class) {
			continue
		}
		var rise uint64
		if last, known := r.last[c.Name]; known && c.Value > last {
			rise = c.Value - last
		}
		r.last[c.Name], r.total[c.Class] = c.Value, r.total[c.Class]+rise
	}
}

// totals returns those of the classes that the port has.
func (r *rises) totals() map[snapshot.CounterClass]uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.total)
}
