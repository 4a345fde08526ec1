package flows

import "time"

// Time is in milliseconds since 1970. A fleet holds millions, and a time.Time has three times the size.
type Time int64

// At converts a time.
func At(t time.Time) Time { return Time(t.UnixMilli()) }

// Add returns the time a while later.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// Sub returns the time since an earlier one.
func (t Time) Sub(earlier Time) time.Duration { return time.Duration(t-earlier) * time.Millisecond }

// UTC is the reverse of At.
func (t Time) UTC() time.Time { return time.UnixMilli(int64(t)).UTC() }

// A Span is a stretch of time. It includes both of its ends.
type Span struct {
	From Time `json:"from"`
	To   Time `json:"to"`
}

// Overlaps reports whether two spans have a moment in common.
func (s Span) Overlaps(o Span) bool { return s.From <= o.To && o.From <= s.To }

// Middle returns the time halfway through.
func (s Span) Middle() Time { return (s.From + s.To) / 2 }

// Shift returns the span a while later.
func (s Span) Shift(d time.Duration) Span { return Span{s.From.Add(d), s.To.Add(d)} }

const (
	// MemoryIntervals is for how many probe intervals counts are kept. It takes that long to find a loss of 0.1%.
	MemoryIntervals = 360
	// ExactIntervals is for how many they keep their own times, which is enough to see a part flap.
	ExactIntervals = 20
	// ticksPerInterval cuts a round's interval finely enough to date a fault, and coarsely enough for clocks that differ.
	ticksPerInterval = 4
)

// A Scale divides the past into periods that grow with their age. Their ends are round multiples of a tick,
// so that all nodes with one interval merge their counts over the same periods.
type Scale struct {
	Now      Time
	Interval time.Duration
}

// Oldest returns the time before which counts are forgotten.
func (s Scale) Oldest() Time { return s.Now.Add(-MemoryIntervals * s.Interval) }

// Period returns the one that holds a time. It is exact if it is a single tick, whose counts are not merged.
func (s Scale) Period(at Time) (period Span, exact bool) {
	tick := max(1, Time(s.Interval.Milliseconds())/ticksPerInterval)
	// Each width divides the one before, so a period is always made of whole earlier ones.
	for _, level := range [...]struct{ width, fromAge Time }{{256, 256}, {64, 128}, {8, ExactIntervals * ticksPerInterval}} {
		period = around(at, level.width*tick)
		if period.To < s.Now-level.fromAge*tick {
			return period, false
		}
	}
	return around(at, tick), true
}

func around(at, width Time) Span {
	from := at - (at%width+width)%width
	return Span{from, from + width - 1}
}
