package diagnose

import (
	"math"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/fabric/topology"
)

// This file holds the faults against what the model assumes: that a part loses at random on all of its flows,
// and that traces take the probes' paths. Where it does not hold, they get candidates.

func (d *Diagnosis) checkTheModel() {
	const manyFlows = 64
	d.misled = d.Map.Unpinned
	for _, f := range d.faults {
		p := f.part()
		evident := p.aboveTheLeaves() && (f.Sure || len(f.Flows) >= manyFlows) // an old fault has not been tried
		d.misled = d.misled || evident && (p.unmapped && f.unusual || !p.unmapped && f.sparesTraces())
		misfit := p.node == "" && !p.unmapped && (f.Misfit || f.losesWholeFlows())
		if misfit || f.restsOnFewTraces() || d.losesLikeItsSiblings(f) {
			f.addAllAboveTheLeaves()
		}
	}
	for _, f := range d.faults {
		if d.misled && f.part().aboveTheLeaves() {
			f.misled = true
			f.addAllAboveTheLeaves()
		}
	}
	d.foldLinksOfOneSwitch()
	d.foldUnseenUplinks()
	d.foldBridged()
	for _, wide := range d.faults {
		for _, f := range d.faults {
			f.doubtBeside(wide)
		}
	}
}

// foldLinksOfOneSwitch makes one fault of those on most links below a switch. That is the switch, though the search has not come upon it.
func (d *Diagnosis) foldLinksOfOneSwitch() {
	const fewest = 3
	below := map[*topology.Switch][]*fault{}
	for _, f := range d.faults {
		if upper := f.part().upper; upper != nil && !f.Over && f.model.symptom == classify.SmallLost {
			below[upper] = append(below[upper], f)
		}
	}
	for upper, faults := range below {
		lowers := map[*topology.Switch]bool{}
		for _, f := range faults {
			lowers[f.part().lower] = true
		}
		if len(lowers) < fewest || 2*len(lowers) <= len(upper.Below) {
			continue
		}
		widest := slices.MaxFunc(faults, func(a, b *fault) int { return len(a.Flows) - len(b.Flows) })
		widest.addCandidate(part{tier: upper.Tier, lower: upper})
		for _, f := range faults {
			widest.addCandidate(f.part())
			f.accounted = f != widest
		}
	}
}

// foldUnseenUplinks makes one fault of those that the uplinks of several leaves have alike, where no trace shows what is above them.
// That is a spine of their pod, which is no part while the pods are not known.
func (d *Diagnosis) foldUnseenUplinks() {
	const fewest = 3
	unseen := slices.DeleteFunc(slices.Clone(d.faults), func(f *fault) bool { return !f.part().unmapped || f.part().lower == nil })
	for _, first := range unseen {
		alike, leaves := []*fault(nil), map[*topology.Switch]bool{}
		for _, f := range unseen {
			if !f.accounted && f.model == first.model && f.main.Resembles(first.main) {
				alike, leaves[f.part().lower] = append(alike, f), true
			}
		}
		if first.accounted || len(leaves) < fewest {
			continue
		}
		first.addCandidate(part{tier: classify.TierSpine, unmapped: true})
		for _, f := range alike {
			first.addCandidate(f.part())
			f.accounted = f != first
		}
	}
}

// foldBridged makes one fault of those within bridged rails, once unseen switches are the likelier cause. Such a fault takes
// whole cells, as ARP crosses the same spines, and that fits the ports at their ends.
// Only a part that passes nothing either way stands by itself.
func (d *Diagnosis) foldBridged() {
	const manyParts = 3
	bridged := slices.DeleteFunc(slices.Clone(d.faults), func(f *fault) bool {
		standsAlone := f.dead() && f.main.Mode == bothWays && !f.part().unmapped
		return standsAlone || f.model != d.small || !f.model.lossy[f.Flows[0].ID].src.Leaf.Bridged
	})
	slices.SortStableFunc(bridged, func(a, b *fault) int { return len(b.Flows) - len(a.Flows) })
	for _, wide := range bridged {
		others := slices.DeleteFunc(slices.Clone(bridged), func(f *fault) bool {
			return f == wide || f.accounted || f.hidden || !f.during.Overlaps(wide.during)
		})
		parts := map[part]bool{wide.part(): true}
		for _, f := range others {
			parts[f.part()] = true
		}
		unseen := wide.part().unmapped
		if wide.accounted || !unseen && len(parts) < manyParts {
			continue
		}
		wide.hidden = true
		wide.addCandidate(part{tier: classify.TierSpine, unmapped: true})
		for _, f := range others {
			f.accounted = true
			if !unseen {
				wide.addCandidate(f.part())
			}
		}
	}
}

// restsOnFewTraces reports whether so few of a part's flows have been traced across it that they may have agreed by chance,
// on a fabric whose traces take other paths.
func (f *fault) restsOnFewTraces() bool {
	p, traced := f.part(), 0.0
	if len(p.siblings()) < 2 || p.lower.Captured != nil { // InfiniBand has no traces to mislead
		return false
	}
	for w := range f.ways {
		if w.routersBefore(p) >= 0 {
			traced++
		}
	}
	return locate.MisleadingOdds+traced*math.Log(float64(len(p.siblings()))) < locate.NamingOdds
}

// losesLikeItsSiblings reports whether most members of an ECMP group are lossy at once. That has one cause, which the map does not show.
// So it is if all are dead, as no trace then gets far enough to show that flows have moved from one to another.
func (d *Diagnosis) losesLikeItsSiblings(f *fault) bool {
	siblings, alike := f.part().siblings(), 0
	for _, sibling := range siblings {
		if slices.ContainsFunc(d.faults, func(o *fault) bool {
			return o.model == f.model && sibling.includes(o.part()) && o.dead() == f.dead() && o.during.Overlaps(f.during)
		}) {
			alike++
		}
	}
	if f.dead() {
		return alike > 1 && alike == len(siblings)
	}
	return alike > 1 && 2*alike > len(siblings)
}

// doubtBeside is for a fault that may be what is left of a wider one. A dead part that the map does not
// have right is fitted badly, and the flows that it misses go to any part that they share.
func (f *fault) doubtBeside(wide *fault) {
	const wider = 2 // times the flows
	if f == wide || f.model.symptom != wide.model.symptom || wide.accounted {
		return
	}
	if !wide.part().aboveTheLeaves() || len(f.Flows) > len(wide.Flows) || !f.during.Overlaps(wide.during) {
		return
	}
	offTheMap := slices.ContainsFunc(wide.candidates, func(p part) bool { return p.unmapped && p.lower == nil })
	switch p := f.part(); {
	case wide.misled && f.misled:
		f.accounted = f.accounted || (f.dead() == wide.dead() || f.unusual || f.losesWholeFlows()) && !p.underOtherLeaves(wide.part())
	case wider*len(f.Flows) > len(wide.Flows):
	case wide.dead() && f.losesWholeFlows():
		f.accounted = true
	case f.mayBeMisplacedFrom(wide), f.unusual && wide.dead(): // where the map is wrong anyway, it may be in that way
		f.addCandidate(wide.part())
	case wide.dead() && offTheMap && (p.aboveTheLeaves() || wide.misled && !f.dead()):
		f.addCandidate(part{tier: classify.TierSpine, unmapped: true})
	}
}

// mayBeMisplacedFrom reports whether a faulty link could have lost a lossy fault's probes, if their traces were wrong.
func (f *fault) mayBeMisplacedFrom(wide *fault) bool {
	const heavier = 2 // times the rate
	link := wide.part()
	if f.dead() || link.upper == nil || f.main.Rate > heavier*wide.main.Rate || !f.isBelow(link) {
		return false
	}
	for w := range f.ways {
		if w.src.Leaf == w.dst.Leaf {
			return false
		}
	}
	return link.lower.Tier == classify.TierLeaf || f.crossesACore()
}

// underOtherLeaves reports whether two parts are uplinks of different leaves.
func (p part) underOtherLeaves(other part) bool {
	uplink := func(one part) bool { return one.tier == classify.TierLink && one.lower.Tier == classify.TierLeaf }
	return uplink(p) && uplink(other) && p.lower != other.lower
}

// losesWholeFlows reports whether a lossy fault takes all of some flows and nothing of the others, which loss at random does not do.
func (f *fault) losesWholeFlows() bool {
	const leastFlows, beyondChance = 3, 3
	if f.dead() {
		return false
	}
	silent, byChance, tested := 0, 0.0, 0
	for _, flow := range f.Flows {
		bins, arrived := f.lostBins(flow)
		if !arrived && bins < 2 { // a part that flaps takes whole bursts too
			continue
		}
		tested++
		byChance += math.Pow(f.main.Rate, float64(max(1, bins-1)))
		if !arrived {
			silent++
		}
	}
	chance := byChance + beyondChance*math.Sqrt(byChance)
	return silent >= leastFlows && 2*silent > tested && float64(silent) > chance
}

// lostBins reports whether any probe of a flow has arrived during a fault. If none has, it counts the bins since the last that did.
func (f *fault) lostBins(flow *locate.Flow) (bins int, arrived bool) {
	for _, s := range flow.Samples {
		switch {
		case int(s.Bin) > f.main.End:
		case s.Passed == 0:
			bins++
		case int(s.Bin) > f.main.Start:
			arrived = true
		default:
			bins = 0
		}
	}
	return bins, arrived
}

// sparesTraces reports whether the traces of a fault's flows get through far more often than its rate allows.
func (f *fault) sparesTraces() bool {
	const mostRate = 0.9 // a trace may be dated wrongly
	if f.model.symptom != classify.SmallLost {
		return false
	}
	inner := flows.Span{From: f.model.clock.bins[f.main.Start].To, To: f.model.clock.bins[min(f.main.End, f.LastLoss)].From}
	inner.To = inner.To.Add(-f.model.clock.Interval)
	if f.main.Start < f.model.clock.exact { // the part may have come and gone within a long bin
		inner.From = max(inner.From, f.model.clock.bins[f.model.clock.exact].From)
	}
	var through, stopped float64
	for w := range f.ways {
		if w.path == nil {
			continue
		}
		switch traced := w.path.Traced.Add(w.session.From.Flows.Skew); {
		case traced <= inner.From || traced >= inner.To:
		case w.path.Reached == len(w.path.Routers):
			through++
		default:
			stopped++
		}
	}
	rate, seen := min(f.main.Rate, mostRate), (stopped+1)/(through+stopped+2)
	return seen < rate/2 && stopped*math.Log(seen/rate)+through*math.Log((1-seen)/(1-rate)) > locate.NamingOdds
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
