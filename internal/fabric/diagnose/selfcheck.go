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
	for _, f := range d.faults {
		p := f.part()
		f.misled = d.misled && p.aboveTheLeaves()
		misfit := p.node == "" && !p.unmapped && (f.PassesFlows || f.wholeFlows)
		if f.misled || misfit || f.losesToOneLeaf() || d.passesTraces(f) || f.restsOnFewTraces() || d.losesLikeItsSiblings(f) {
			f.addAllAboveTheLeaves()
		}
	}
}

// refutesTraces reports whether a fault shows that traces do not follow the probes: it fits best
// whatever they say, or its flows' traces get through.
func (f *fault) refutesTraces() bool {
	const manyFlows = 64
	p := f.part()
	if f.Sure && p.unmapped && f.unusual {
		return true
	}
	if f.wholeFlows {
		return f.sparesTraces(1)
	}
	evident := p.aboveTheLeaves() && (f.Sure || len(f.Flows) >= manyFlows) // an old fault has not been tried
	return evident && !p.unmapped && f.sparesTraces(f.main.Rate)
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

// losesToOneLeaf reports whether nearly all that a part loses goes to or comes from one other leaf, while it passes other flows.
// Routing can cut two leaves off from each other, and no part on the map stands for that.
func (f *fault) losesToOneLeaf() bool {
	const nearlyAll = 0.9 // the background adds a few flows
	p := f.part()
	atALeaf := p.node != "" || p.lower != nil && p.lower.Tier == classify.TierLeaf
	if !atALeaf || f.dead() && !f.unusual {
		return false
	}
	counts, most := map[*topology.Switch]int{}, 0
	for w := range f.ways {
		far := w.src.Leaf
		if w.src.Node == p.node || w.src.Leaf == p.lower {
			far = w.dst.Leaf
		}
		if w.goesUp() {
			counts[far]++
			most = max(most, counts[far])
		}
	}
	return float64(most) >= nearlyAll*float64(len(f.Flows))
}

// losesWholeFlows reports whether a lossy fault takes all of some flows and nothing of the others, which loss at random does not do.
func (f *fault) losesWholeFlows() bool {
	const leastFlows, beyondChance = 3, 3
	if f.dead() {
		return false
	}
	if f.model.symptom == classify.LargeLost { // a limit on size always does, though its flows have too few probes to show it
		return true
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

// sparesTraces reports whether the traces of a fault's flows get through far more often than a rate of loss allows.
func (f *fault) sparesTraces(rate float64) bool {
	const mostRate = 0.9 // a trace may be dated wrongly
	if f.model.symptom != classify.SmallLost {
		return false
	}
	inner := f.surelyDuring()
	var through, stopped float64
	for w := range f.ways {
		if w.path == nil {
			continue
		}
		switch traced := w.traced(); {
		case traced <= inner.From || traced >= inner.To:
		case w.path.Reached == len(w.path.Routers):
			through++
		default:
			stopped++
		}
	}
	rate = min(rate, mostRate)
	seen, refuted := locate.Refutes(stopped, through, rate)
	return refuted && seen < rate/2
}

// surelyDuring returns the time in which a packet must have met a fault's main rate.
func (f *fault) surelyDuring() flows.Span {
	c := f.model.clock
	inner := flows.Span{From: c.bins[f.main.Start].To, To: c.bins[min(f.main.End, f.LastLoss)].From.Add(-c.Interval)}
	inner.From = max(inner.From, c.bins[c.exact].From) // the part may have come and gone within a long bin
	return inner
}

// passesTraces reports whether traces have gone through a part that is to be named as dead. The likelihood
// rests mostly on how many untraced flows it should carry, which is not known once routing has taken other parts out.
func (d *Diagnosis) passesTraces(f *fault) bool {
	const enough = 2 // one may be dated wrongly
	p, inner, passed := f.part(), f.surelyDuring(), 0
	if !f.named() || !f.dead() || f.unusual || !p.aboveTheLeaves() || f.model.symptom != classify.SmallLost {
		return false
	}
	for _, s := range d.Map.Sessions {
		for i := 0; i < len(s.Paths) && s.BesideRDMA == (f.model == d.udp); i++ {
			path := &s.Paths[i]
			traced := path.Traced.Add(s.From.Flows.Skew)
			if traced <= inner.From || traced >= inner.To || path.Reached < len(path.Routers) || path.Answered != 0 {
				continue
			}
			if w := tracedWay(s, i); w.crosses(p, f.main.Mode) {
				passed++
			}
		}
	}
	return passed >= enough
}
