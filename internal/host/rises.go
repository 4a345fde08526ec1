package host

import "github.com/railscope/railscope/internal/snapshot"

// rises adds up a port's counters by class, so that a rule reads one series a rail
// and not dozens. A plain sum would fall when one counter is cleared or fails to
// read, which Prometheus takes for a reset and a large rise.
type rises struct {
	last  map[string]uint64
	total map[snapshot.CounterClass]uint64
}

// add takes a reading, and returns the totals of the classes that are in it.
func (r *rises) add(reading []snapshot.Counter) map[snapshot.CounterClass]uint64 {
	if r.last == nil {
		r.last, r.total = map[string]uint64{}, map[snapshot.CounterClass]uint64{}
	}
	totals := map[snapshot.CounterClass]uint64{}
	for _, c := range reading {
		if c.Class != snapshot.ErrorCounter && c.Class != snapshot.RetryCounter {
			continue
		}
		if last, known := r.last[c.Name]; known && c.Value > last {
			r.total[c.Class] += c.Value - last
		}
		r.last[c.Name], totals[c.Class] = c.Value, r.total[c.Class]
	}
	return totals
}
