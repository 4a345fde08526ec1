package diagnose

import (
	"cmp"
	"math"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/fabric/topology"
)

// A trace through a dead part stops there. It may stop sooner, as routers ration their answers, and hardly ever later.
const (
	stopsThere  = 0.7
	stopsSooner = 0.29
	stopsLater  = 0.01
)

// narrowByTraces weighs a dead fault's candidates by how far traces have got since it began. Two links
// and the switch between them may carry the very same flows, but stop them at different hops.
// A leaf is not weighed so: it is the last hop, and a trace that gets through would speak for it.
func (f *fault) narrowByTraces() {
	if !f.dead() || f.model.symptom != classify.SmallLost {
		return
	}
	if len(f.candidates) < 2 || slices.ContainsFunc(f.candidates, func(p part) bool { return p.unmapped || !p.aboveTheLeaves() }) {
		return
	}
	traced := f.tracedWays()
	score, lately := map[part]float64{}, map[part]float64{}
	for _, p := range f.candidates {
		score[p], lately[p] = p.stopsScore(traced), p.stopsScore(traced[len(traced)/2:])
	}
	slices.SortStableFunc(f.candidates, func(a, b part) int { return int(score[b]) - int(score[a]) })
	best := f.part()
	// One part may have taken over from another with no gap, so the later traces must not say otherwise.
	f.candidates = slices.DeleteFunc(f.candidates, func(p part) bool {
		return score[p] < score[best]-locate.NamingOdds && lately[p] <= lately[best]
	})
}

// tracedWays returns those of a fault that have been traced while it held, and cross all of its candidates. The oldest trace is first.
func (f *fault) tracedWays() (traced []*way) {
	bins := f.model.clock.bins
	for w := range f.ways {
		if w.path == nil || slices.ContainsFunc(f.candidates, func(p part) bool { return w.routersBefore(p) < 0 }) {
			continue
		}
		after := f.main.End < len(bins)-1 && w.traced() >= bins[min(f.main.End, f.LastLoss)].From
		if w.traced() > bins[f.main.Start].To && !after {
			traced = append(traced, w)
		}
	}
	slices.SortStableFunc(traced, func(a, b *way) int { return cmp.Compare(a.traced(), b.traced()) })
	return traced
}

// stopsScore is the likelihood of where some traces have stopped, if a part is dead.
func (p part) stopsScore(traced []*way) float64 {
	var silent, answering float64
	for _, w := range traced {
		silent += stopScore(w.path.Reached, w.routersBefore(p))
		answering += stopScore(w.path.Reached, w.routersBefore(p)+1)
	}
	if p.upper == nil { // a dead switch may still answer, and then does so in every trace
		return max(silent, answering)
	}
	return silent
}

func stopScore(reached, expected int) float64 {
	switch {
	case reached < expected:
		return math.Log(stopsSooner)
	case reached > expected:
		return math.Log(stopsLater)
	default:
		return math.Log(stopsThere)
	}
}

// nameByTraces names the part of a fault whose probes traces do not follow, if they stop at one themselves.
func (d *Diagnosis) nameByTraces(f *fault) {
	if !f.misled || f.accounted || d.partial || f.model.symptom != classify.SmallLost {
		return
	}
	during := flows.Span{From: d.clock.bins[f.Start()].To.Add(d.design.interval), To: f.during.To}
	var out []topology.Element
	for _, w := range d.withdrawn {
		out = append(out, w.Candidates...)
	}
	for _, other := range d.faults {
		if other.byTraces && other.during.Overlaps(during) {
			out = append(out, other.part().elements()...)
		}
	}
	stops := d.Map.WhereTracesStop(during, out, func(e topology.Element) bool {
		return f.mayBe(partOf(e)) && f.isBelow(partOf(e)) &&
			!slices.ContainsFunc(d.faults, func(other *fault) bool { return other.stopsTracesAt(e, during) })
	})
	if len(stops) == 1 {
		f.candidates, f.byTraces = []part{partOf(stops[0])}, true
	}
}

// isBelow reports whether nearly all of a fault's flows start or end below a part, as they must whatever their paths.
func (f *fault) isBelow(p part) bool {
	const oneIn = 5
	below, elsewhere := map[*topology.Switch]bool{}, 0
	for _, leaf := range p.lower.Leaves() {
		below[leaf] = true
	}
	for w := range f.ways {
		if !below[w.src.Leaf] && !below[w.dst.Leaf] {
			elsewhere++
		}
	}
	return oneIn*elsewhere < len(f.Flows)
}

// stopsTracesAt reports whether a fault below the spines would make a part look dead to traces, as a dead leaf does its uplinks.
func (f *fault) stopsTracesAt(e topology.Element, during flows.Span) bool {
	leaf := f.part().lower
	if f.part().port != nil {
		leaf = f.part().port.Leaf
	}
	return !f.part().aboveTheLeaves() && f.main.Rate >= outageRate && f.during.Overlaps(during) && leaf == partOf(e).lower
}

func (f *fault) mayBe(p part) bool {
	return slices.ContainsFunc(f.candidates, func(candidate part) bool { return candidate.includes(p) })
}
