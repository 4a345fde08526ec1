package diagnose

import (
	"slices"
	"time"

	"github.com/railscope/railscope/internal/fabric/flows"
)

// A clock turns times into the locator's bins, which are the periods that the nodes count in.
type clock struct {
	flows.Scale
	// bins is oldest first. Those from exact on are single ticks.
	bins  []flows.Span
	exact int
}

func newClock(scale flows.Scale) *clock {
	c := &clock{Scale: scale}
	for at := scale.Oldest(); at <= scale.Now; {
		period, exact := scale.Period(at)
		c.bins = append(c.bins, period)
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

// binOf returns that of a span's middle. A span that is far longer than its bin, as from a node with another interval, has none.
func (c *clock) binOf(s flows.Span) (bin int, fits bool) {
	bin = c.at((s.From + s.To) / 2)
	return bin, s.To >= c.bins[0].From && s.To-s.From <= 2*(c.bins[bin].To-c.bins[bin].From)
}

// span returns the time from one bin to another.
func (c *clock) span(first, last int) flows.Span {
	return flows.Span{From: c.bins[first].From, To: min(c.bins[last].To, c.Now)}
}

// ago returns the bin of so many intervals ago.
func (c *clock) ago(intervals int) int {
	return c.at(c.Now.Add(-time.Duration(intervals) * c.Interval))
}
