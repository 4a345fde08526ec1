package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

// A clock turns times into the locator's bins, which are the periods that the nodes count in.
type clock struct {
	flows.Scale
	// bins is oldest first. Those from exact on are single ticks.
	bins  []flows.Span
	exact int
}

// newClock takes the periods of nodes with some skew, as they cut them by their own clocks.
func newClock(scale flows.Scale, skew time.Duration) *clock {
	c, theirs := &clock{Scale: scale}, flows.Scale{Now: scale.Now.Add(-skew), Interval: scale.Interval}
	for at := theirs.Oldest(); at <= theirs.Now; {
		period, exact := theirs.Period(at)
		c.bins = append(c.bins, period.Shift(skew))
		if !exact {
			c.exact = len(c.bins)
		}
		at = period.To + 1
	}
	return c
}

// at returns the bin that holds a time, or the nearest.
func (c *clock) at(t flows.Time) int {
	bin, _ := slices.BinarySearchFunc(c.bins, t, func(bin flows.Span, t flows.Time) int { return int(bin.To - t) })
	return min(bin, len(c.bins)-1)
}

// binOf returns that of a span's middle. A node with another clock or interval merges its counts over other periods.
// They fit unless they reach past the middle of a neighbouring bin, as a fault explains losses only one bin beyond its own.
func (c *clock) binOf(s flows.Span) (bin int, fits bool) {
	bin = c.at(s.Middle())
	tooEarly := bin > 0 && s.From < c.bins[bin-1].Middle()
	tooLate := bin+1 < len(c.bins) && s.To > c.bins[bin+1].Middle()
	return bin, s.To >= c.bins[0].From && !tooEarly && !tooLate
}

// span returns the time from one bin to another.
func (c *clock) span(first, last int) flows.Span {
	return flows.Span{From: c.bins[first].From, To: min(c.bins[last].To, c.Now)}
}

// ago returns the bin of so many intervals ago.
func (c *clock) ago(intervals int) int {
	return c.at(c.Now.Add(-time.Duration(intervals) * c.Interval))
}

// defaultInterval stands in where no node gives one.
const defaultInterval = 5 * time.Second

// interval returns that of most nodes.
func (c *Case) interval() time.Duration {
	return cmp.Or(c.median(func(n *snapshot.Evidence) (time.Duration, bool) { return n.Interval, n.Interval > 0 }), defaultInterval)
}

// skew returns that of most nodes. It is not 0 where the reader's own clock is wrong.
func (c *Case) skew() time.Duration {
	return c.median(func(n *snapshot.Evidence) (time.Duration, bool) {
		if n.Flows == nil {
			return 0, false
		}
		return n.Flows.Skew, true
	})
}

// median is over the nodes that give a value, so that no one sets the clock for all. A node that judges for itself takes its own.
func (c *Case) median(of func(*snapshot.Evidence) (time.Duration, bool)) time.Duration {
	var values []time.Duration
	for _, n := range c.nodes {
		if value, given := of(n); given && (c.Self == "" || n.Node == c.Self) {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
