// Package locate finds the faults that best explain which probes were lost, and when. A fault is a part, a
// direction, a rate, a start and an end. The package knows numbers only: time is a row of bins, and a part
// is the groups of flows that cross it. docs/model.md states the likelihood.
package locate

import (
	"math/bits"
	"slices"
)

// MostBins is the limit on a problem's.
const MostBins = 128

// A Problem is the evidence on some parts.
type Problem struct {
	// Bins is how many steps the time has, oldest first. Those from Exact on are short enough to date a change.
	Bins, Exact int
	// Recent is the bin before which a part's only outage is history, and is not tried against its rivals.
	Recent int
	Parts  []Part
	// Holds, if set, reports whether a part is one of those that another is made of, as a port is of its leaf.
	Holds func(whole, part int) bool
	// Samples are large groups, the widest first. The one that loses least gives the background loss.
	Samples []*Group
	// Background, if set, is the least that a sound path is taken to lose.
	Background float64
	// LeastRate, if set, is the lowest that counts as a fault.
	LeastRate float64
	// Known are faults that other evidence has shown, on the same parts and bins.
	Known []Fault
}

// A Part is something that can be at fault.
type Part struct {
	// Modes holds each way in which it can fail, such as in one direction. Of two that do as well, the first is taken.
	Modes []Mode
	// Unusual is how many of the last modes need the map to be wrong, and have a prior of their own against them.
	Unusual int
}

// IsUnusual reports whether a mode is one of those.
func (p Part) IsUnusual(mode int) bool { return mode >= len(p.Modes)-p.Unusual }

// A Mode holds the flows that a part would lose.
type Mode []Term

func (m Mode) open() (losses int) {
	for _, term := range m {
		losses += term.Group.open
	}
	return losses
}

func (m Mode) surprise() (sum float64) {
	for _, term := range m {
		sum += term.Group.surprise
	}
	return sum
}

// certain reports whether it is known of each flow whether it crosses the part.
func (m Mode) certain() bool {
	return !slices.ContainsFunc(m, func(t Term) bool { return t.Share < 1 })
}

// Lost counts the probes that its flows have lost from one bin to another.
func (m Mode) Lost(first, last int) (lost int) {
	for _, term := range m {
		for _, f := range term.Group.Lossy {
			lost += f.LostIn(first, last)
		}
	}
	return lost
}

// sentIn reports whether any of its flows has a probe in a bin.
func (m Mode) sentIn(bin int) bool {
	return m.passed(bin, bin) > 0 || slices.ContainsFunc(m, func(t Term) bool {
		return slices.ContainsFunc(t.Group.Lossy, func(f *Flow) bool { return len(f.within(bin, bin)) > 0 })
	})
}

// passed returns how many probes of its clean flows are expected to have crossed it, from one bin to another.
func (m Mode) passed(first, last int) (passed float64) {
	for _, term := range m {
		passed += term.Share * term.Group.passed(first, last)
	}
	return passed
}

// surelyPassed counts the probes of its clean flows that are known to have crossed it, from one bin to another.
func (m Mode) surelyPassed(first, last int) (passed float64) {
	for _, term := range m {
		if term.Share == 1 {
			passed += term.Group.passed(first, last)
		}
	}
	return passed
}

// A Term says that each flow of a group crosses a part by some chance: a flow with no trace may have taken any ECMP member.
type Term struct {
	Group *Group
	Share float64
}

// A Flow is one that has lost a probe.
type Flow struct {
	// ID is the caller's.
	ID int
	// Samples are in the order of their bins.
	Samples []Sample

	// sampled has a bit for each bin with a sample, which finds those of any time without a search.
	sampled [MostBins / 64]uint64
	// losing lists the samples that have a loss.
	losing []uint8
	// listed and stale say which of the solver's lists it is on.
	listed, stale bool
	groups        []*Group
	causes        []cause
	// odds are the posterior ones that it crosses the faults which it only may, as a logarithm. They are set if mayCross is.
	odds     float64
	mayCross bool
	// belief is how far the scan takes it to cross them, if the odds say that it does.
	belief float32
	// open counts its losses that no fault is likely to have caused for sure.
	open int
	// surprise is how unlikely those are, as a negative logarithm. No further fault can score more on this flow.
	surprise float64
}

// A Sample is the probes of one flow in one bin.
type Sample struct {
	Bin, Passed, Lost int32
	// sure is the chance of a loss by the faults that the flow is known to cross, and perhaps that by those it may cross too.
	sure, perhaps float32
}

// Add counts more probes, of the last bin so far or a later one.
func (f *Flow) Add(bin, passed, lost int) {
	if len(f.Samples) == 0 || int(f.Samples[len(f.Samples)-1].Bin) != bin {
		f.Samples = append(f.Samples, Sample{Bin: int32(bin)})
		f.sampled[bin/64] |= 1 << (bin % 64)
	}
	s := &f.Samples[len(f.Samples)-1]
	if s.Lost == 0 && lost > 0 {
		f.losing = append(f.losing, uint8(len(f.Samples)-1))
	}
	s.Passed += int32(passed)
	s.Lost += int32(lost)
}

// LostIn counts the losses from one bin to another.
func (f *Flow) LostIn(first, last int) (lost int) {
	for _, s := range f.within(first, last) {
		lost += int(s.Lost)
	}
	return lost
}

// Explained reports whether a fault of the solution may have caused any of its losses.
func (f *Flow) Explained() bool { return len(f.causes) > 0 }

// within returns the samples from one bin to another.
func (f *Flow) within(first, last int) []Sample {
	return f.Samples[f.before(first):f.before(max(first, last+1))]
}

// before counts the samples of the bins before one.
func (f *Flow) before(bin int) (count int) {
	for _, word := range f.sampled {
		if bin < 64 {
			return count + bits.OnesCount64(word&(1<<max(bin, 0)-1))
		}
		count += bits.OnesCount64(word)
		bin -= 64
	}
	return count
}

// A Group is the flows that have a stretch in common. Those that lose nothing, which are nearly all, are only counted.
type Group struct {
	// Clean is by bin. It is nil while the group has no such flows.
	Clean []Clean
	Lossy []*Flow

	// open and surprise are the sums of its flows', and changes counts how often any of those has been explained anew.
	open, changes int
	surprise      float64
	histogram     *histogram
}

// passed counts the probes of its clean flows, from one bin to another.
func (g *Group) passed(first, last int) (passed float64) {
	for bin := first; bin <= last && g.Clean != nil; bin++ {
		passed += float64(g.Clean[bin].Passed)
	}
	return passed
}

// Clean counts the probes of the flows that lose nothing, in one bin.
type Clean struct {
	// Samples is how many times a flow has sent some of them.
	Passed, Samples uint32
	// Last is how many of the flows had their latest probe in it.
	Last uint32
}

// Add counts more flows.
func (c *Clean) Add(more Clean) {
	c.Passed += more.Passed
	c.Samples += more.Samples
	c.Last += more.Last
}

// AddLossy puts a flow into the group.
func (g *Group) AddLossy(f *Flow) {
	g.Lossy = append(g.Lossy, f)
	f.groups = append(f.groups, g)
}

// Union returns one group with the flows of several, which must be whole.
func Union(terms []Term) *Group {
	union := &Group{}
	for _, term := range terms {
		if union.Clean == nil && term.Group.Clean != nil {
			union.Clean = make([]Clean, len(term.Group.Clean))
		}
		for bin, c := range term.Group.Clean {
			union.Clean[bin].Add(c)
		}
		for _, f := range term.Group.Lossy {
			union.AddLossy(f)
		}
	}
	return union
}

// A Fault is a part that lost probes at one rate, from the bin Start to the bin End.
type Fault struct {
	Part, Mode int
	Start, End int
	Rate       float64
}

// An Outage is the faults of one part that follow each other with no gap, so that only the rate changes.
type Outage struct {
	Faults []Fault
	// Over is set once it has ended. LastLoss is a bin.
	Over     bool
	LastLoss int
	// Fading is set if it has probably ended, and that is not yet sure.
	Fading bool
	// Sure is set if it has been tried, and is far likelier than no fault at all.
	Sure bool
	// PassesFlows is set if its part is taken for dead, and many flows that are known to cross it have passed.
	PassesFlows bool
	// Rivals are the other parts that could have caused it, the likeliest first. With none, its own part is named.
	Rivals []int
	// Carriers are the parts that may carry nearly all of its flows. They are set where a part's further outage is over, and not sure.
	// Too brief to be tried, it may have met the probes of only some nodes, so no arrival clears them.
	Carriers []int
	// Flows are those whose losses it explains.
	Flows []*Flow

	// shares holds how many of those each part is expected to carry, once it has been tried.
	shares map[int]float64
	// firstRate is that of its first fault, without a first bin that was partly sound.
	firstRate float64
}

// Part returns the likeliest.
func (o *Outage) Part() int { return o.Faults[0].Part }

// Start returns the bin of its first loss.
func (o *Outage) Start() int { return o.Faults[0].Start }

// End returns its last bin.
func (o *Outage) End() int {
	return slices.MaxFunc(o.Faults, func(a, b Fault) int { return a.End - b.End }).End
}

// Main returns the fault that says what the outage is like now. The bins at its ends are partly sound, and do not count.
// Nor does a short tail.
func (o *Outage) Main() Fault {
	const ends = 2 // bins
	worst := o.Faults[0]
	for _, f := range o.Faults {
		if f.Rate > worst.Rate {
			worst = f
		}
	}
	for _, f := range slices.Backward(o.Faults) {
		if f.End-f.Start >= ends && (f.End > worst.End+tailBins || f == worst) {
			return f
		}
	}
	return worst
}

// A Solution is the likeliest faults.
type Solution struct {
	// Faults holds all, however old. Outages holds those that reach into the exact or the recent bins.
	Faults  []Fault
	Outages []Outage
}
