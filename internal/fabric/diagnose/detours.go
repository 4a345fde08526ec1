package diagnose

import (
	"cmp"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/topology"
)

// This file holds the faults against the withdrawals. The fit knows nothing of those, and gives
// a flow with no trace to each ECMP member alike, even one that routing has taken out.

// holdAgainstWithdrawals gives a fault candidates if its times do not agree with the routes.
func (d *Diagnosis) holdAgainstWithdrawals(f *fault) {
	p := f.part()
	if p.unmapped || !p.aboveTheLeaves() {
		return
	}
	// A part that is out loses nothing, so the flows cross one that has taken over its share.
	if d.isOut(p, func(w topology.Withdrawal) bool { return d.leaving(w).To < f.during.To }) {
		f.addAllAboveTheLeaves()
	}
	if !f.Over || f.dead() { // traces stop at a dead part
		return
	}
	// Loss that ends as a sibling is taken out may be the reason for that.
	lastLoss := flows.Span{From: f.during.To, To: f.during.To}
	for _, sibling := range p.siblings() {
		if d.isOut(sibling, func(w topology.Withdrawal) bool { return d.leaving(w).Overlaps(lastLoss) }) {
			f.addCandidate(sibling)
		}
	}
}

// addInSeries is for a core that withdrawals have left with two links, so that all three carry the same flows.
// Only flows whose paths are out of date would tell them apart in the fit.
func (d *Diagnosis) addInSeries(f *fault) {
	p := f.part()
	if !f.named() || f.byCounters || !p.needsACore() {
		return
	}
	core := cmp.Or(p.upper, p.lower)
	before := func(w topology.Withdrawal) bool { return w.Since < f.during.From }
	var links []part
	for _, spine := range core.Below {
		if link := (part{tier: classify.TierLink, lower: spine, upper: core}); !d.isOut(link, before) {
			links = append(links, link)
		}
	}
	if len(links) != 2 || len(core.Below) == 2 {
		return
	}
	series := []part{{tier: classify.TierCore, lower: core}, links[0], links[1]}
	own := slices.IndexFunc(series, func(one part) bool { return one.includes(p) })
	if own < 0 { // it is what has been withdrawn
		return
	}
	f.candidates = append(f.candidates, slices.Delete(series, own, own+1)...)
	f.narrowByTraces()
}

// leaving returns the time in which routes have turned away from a part. Flows still came to it for as long as it was dead.
func (d *Diagnosis) leaving(w topology.Withdrawal) flows.Span {
	last := w.Since
	if w.Candidates[0].Captured() {
		last = w.Found
	}
	for _, f := range d.faults {
		isIt := func(e topology.Element) bool { return f.part().includes(partOf(e)) }
		if f.dead() && !f.part().unmapped && slices.ContainsFunc(w.Candidates, isIt) {
			last = max(last, f.during.To)
		}
	}
	return flows.Span{From: w.Since.Add(-topology.ConvergenceTime), To: last.Add(topology.ConvergenceTime)}
}

// isOut reports whether the withdrawals that count have taken a switch, or else either end of a link or each of its cables.
func (d *Diagnosis) isOut(p part, counts func(topology.Withdrawal) bool) bool {
	out := func(e topology.Element) bool {
		return slices.ContainsFunc(d.withdrawn, func(w topology.Withdrawal) bool { return slices.Contains(w.Candidates, e) && counts(w) })
	}
	if out(topology.Element{Switch: p.lower}) || p.upper != nil && out(topology.Element{Switch: p.upper}) {
		return true
	}
	return len(slices.DeleteFunc(p.elements(), out)) == 0
}
