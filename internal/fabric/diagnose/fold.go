package diagnose

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/topology"
)

// This file makes one fault of several that are what a part leaves of itself, where the map does not have it right.

func (d *Diagnosis) fold() {
	d.foldLinksOfOneSwitch()
	d.foldBridged()
	for _, wide := range d.faults {
		for _, f := range d.faults {
			d.doubtBeside(f, wide)
		}
	}
	for _, f := range d.faults {
		d.askForOwnLosses(f)
		d.askForLossesAllOver(f)
		f.askForSeveralPeers()
		d.askForSteadyLoss(f)
	}
}

// foldLinksOfOneSwitch makes one fault of those on most links below a switch. That is the switch, though the search has not come upon it.
// Uplinks that no trace shows may all go to one spine of their pod.
func (d *Diagnosis) foldLinksOfOneSwitch() {
	below, unseen := map[*topology.Switch][]*fault{}, map[*podGroups][]*fault{}
	for _, f := range d.faults {
		switch p := f.part(); {
		case f.Over || f.model.symptom != classify.SmallLost:
		case p.upper != nil:
			below[p.upper] = append(below[p.upper], f)
		case p.unmapped && p.lower != nil:
			pod := d.small.switches[p.lower.Index].pod
			unseen[pod] = append(unseen[pod], f)
		}
	}
	for upper, faults := range below {
		foldIfMost(faults, len(upper.Below), part{tier: upper.Tier, lower: upper})
	}
	for pod, faults := range unseen {
		foldIfMost(faults, d.leavesIn(pod), part{tier: classify.TierSpine, unmapped: true})
	}
}

// leavesIn counts those of a pod, which is nil where there is only one.
func (d *Diagnosis) leavesIn(pod *podGroups) (count int) {
	for i, s := range d.Map.Switches {
		if s.Tier == classify.TierLeaf && d.small.switches[i].pod == pod {
			count++
		}
	}
	return count
}

// foldIfMost folds the faults of links to one switch, if they are on most of so many.
func foldIfMost(faults []*fault, links int, upper part) {
	const fewest = 3
	lowers := map[*topology.Switch]bool{}
	for _, f := range faults {
		lowers[f.part().lower] = true
	}
	if len(lowers) < fewest || 2*len(lowers) <= links {
		return
	}
	widest := slices.MaxFunc(faults, func(a, b *fault) int { return len(a.Flows) - len(b.Flows) })
	widest.addCandidate(upper)
	for _, f := range faults {
		widest.addCandidate(f.part())
		f.accounted = f != widest
	}
}

// doubtBeside is for a fault that may be what is left of a wider one. A dead part that the map does not
// have right is fitted badly, and the flows that it misses go to any part that they share.
func (d *Diagnosis) doubtBeside(f, wide *fault) {
	const wider = 2 // times the flows
	if f == wide || f.model.symptom != wide.model.symptom || wide.accounted {
		return
	}
	if !wide.part().aboveTheLeaves() || len(f.Flows) > len(wide.Flows) || !f.during.Overlaps(wide.during) {
		return
	}
	offTheMap := slices.ContainsFunc(wide.candidates, func(p part) bool { return p.unmapped && p.lower == nil })
	dead := wide.dead() || wide.wholeFlows
	switch p := f.part(); {
	case wide.misled && f.misled:
		alike := f.dead() == wide.dead() || f.unusual || f.wholeFlows
		f.accounted = f.accounted || alike && !p.underOtherLeaves(wide.part()) && !d.losesWithout(f, wide)
	case wider*len(f.Flows) > len(wide.Flows):
	case dead && f.wholeFlows && !d.losesWithout(f, wide):
		f.accounted = true
	case f.mayBeMisplacedFrom(wide), f.unusual && dead: // where the map is wrong anyway, it may be in that way
		f.addCandidate(wide.part())
	case dead && offTheMap && p.aboveTheLeaves():
		f.addCandidate(part{tier: classify.TierSpine, unmapped: true})
	}
}

// losesWithout reports whether a fault has lately lost probes while another's part was sound. It is then no remnant of that one.
func (d *Diagnosis) losesWithout(f, other *fault) bool {
	const strays = 4
	lost, round := 0, d.design.interval
	for bin := max(f.Start(), d.clock.exact); bin <= f.LastLoss && lost <= strays; bin++ {
		about := flows.Span{From: d.clock.bins[bin].From.Add(-round), To: d.clock.bins[bin].To.Add(round)}
		if slices.ContainsFunc(d.faults, func(o *fault) bool { return o != f && o.part() == other.part() && o.during.Overlaps(about) }) {
			continue
		}
		for _, flow := range f.Flows {
			lost += flow.LostIn(bin, bin)
		}
	}
	return lost > strays
}

// mayBeMisplacedFrom reports whether a wider fault could have lost a lossy one's probes, if their traces were wrong.
// Nearly any flow could cross a spine or a core, so that is feared only of a few.
func (f *fault) mayBeMisplacedFrom(wide *fault) bool {
	const fewFlows = 16
	p := wide.part()
	if f.dead() || !f.part().aboveTheLeaves() || p.unmapped || f.isHeavierThan(wide) || !f.isBelow(p) {
		return false
	}
	if p.upper == nil && (wide.dead() || len(f.Flows) > fewFlows) {
		return false
	}
	return !p.needsACore() || f.crossesACore()
}

// underOtherLeaves reports whether two parts are uplinks of different leaves.
func (p part) underOtherLeaves(other part) bool {
	uplink := func(one part) bool { return one.tier == classify.TierLink && one.lower.Tier == classify.TierLeaf }
	return uplink(p) && uplink(other) && p.lower != other.lower
}

// foldCables names a link whose only rival is all of its cables, which is the same thing.
func (f *fault) foldCables() {
	link, rivals := f.part(), f.candidates[1:]
	if link.upper == nil || len(rivals) != len(link.elements()) {
		return
	}
	if !slices.ContainsFunc(rivals, func(p part) bool { return !link.includes(p) }) {
		f.candidates = f.candidates[:1]
	}
}
