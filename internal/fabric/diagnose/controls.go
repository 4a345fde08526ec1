package diagnose

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/fabric/track"
)

// This file asks of a port, a host or a leaf for losses that no other fault can have caused. That rests on no
// fitted score and on no trace, so it holds where the search has gone astray.

// enoughFlows is how many must speak for a part, as one may be a stray.
// It takes more of those that leave its leaf, as they may have met a slight fault up there which has not been found.
const enoughFlows, enoughGoingUp = 2, 4

// askForOwnLosses gives a fault the parts of others as candidates, if those may have taken all of its flows.
// A port or a host that passes nothing either way stands by itself.
func (d *Diagnosis) askForOwnLosses(f *fault) {
	p := f.part()
	if p.aboveTheLeaves() || p.node != "" && f.passesNothing() {
		return
	}
	others, ownBelow, ownGoingUp := d.partsAtFaultBeside(f), 0, 0
	var carriers []part
	for w := range f.ways {
		k := slices.IndexFunc(others, func(other part) bool { return other.mayCarry(w) })
		switch {
		case k < 0 && !w.goesUp():
			ownBelow++
		case k < 0:
			ownGoingUp++
		case !slices.Contains(carriers, others[k]):
			carriers = append(carriers, others[k])
		}
		if ownGoingUp >= enoughGoingUp {
			return
		}
	}
	if ownBelow < enoughFlows && ownBelow+ownGoingUp < enoughGoingUp {
		for _, carrier := range carriers {
			f.addCandidate(carrier)
		}
	}
	// Another fault may have been given what the leaf loses on the way up, so only flows under it can clear it:
	// those between its other ports, or those of a port that is sound in one direction.
	if p.port != nil && f.main.Mode == bothWays && carriers != nil && !d.leafIsProbedWithout(p.port) {
		f.addCandidate(part{tier: classify.TierLeaf, lower: p.port.Leaf})
	}
}

// leafIsProbedWithout reports whether any flows under a port's leaf go between two of its other ports.
func (d *Diagnosis) leafIsProbedWithout(port *topology.Port) bool {
	sibling := func(p *topology.Port) bool { return p.Leaf == port.Leaf && p != port }
	return slices.ContainsFunc(d.Map.Sessions, func(s *topology.Session) bool {
		return slices.ContainsFunc(s.Src, sibling) && slices.ContainsFunc(s.Dst, sibling)
	})
}

// partsAtFaultBeside returns those that lose enough meanwhile to account for a fault. Where one is above
// the leaves, so may any switch or link among its candidates: a lossy leaf is easily taken for all of its uplinks and a port.
func (d *Diagnosis) partsAtFaultBeside(f *fault) (parts []part) {
	about, lossyNodes, lossyPorts := d.about(f), map[string]bool{}, map[*topology.Port]bool{}
	for _, other := range d.faults {
		takesThem := other.model.symptom == f.model.symptom || other.model.symptom == classify.SmallLost && f.model.symptom.Loses()
		if !takesThem || other.part() == f.part() || !other.during.Overlaps(about) || f.isHeavierThan(other) {
			continue
		}
		for i, p := range other.candidates {
			if i == 0 || other.part().aboveTheLeaves() && p.node == "" && p != f.part() {
				parts = append(parts, p)
			}
		}
		if node := other.part().node; node != "" && !other.dead() {
			lossyNodes[node] = true
		}
		if port := other.part().port; port != nil && other.isLossyForAWhile() {
			lossyPorts[port] = true
		}
	}
	if port := f.part().port; port != nil && mostOfItsLeaf(port, lossyPorts) {
		parts = append(parts, part{tier: classify.TierLink, lower: port.Leaf, unmapped: true})
	}
	if d.manyOfItsPod(f.part().node, lossyNodes) {
		parts = append(parts, part{tier: classify.TierSpine, unmapped: true})
	}
	return parts
}

// isLossyForAWhile is true also of a part that is dead at other times, as a port is that flaps under a lossy uplink.
func (f *fault) isLossyForAWhile() bool {
	const ends = 2 // the bins in which a dead part is partly sound
	return slices.ContainsFunc(f.Faults, func(one locate.Fault) bool { return one.Rate < deadFrom && one.End-one.Start >= ends })
}

// mostOfItsLeaf reports whether at least half of the other ports of a port's leaf are among some, so that they may share a lossy uplink.
func mostOfItsLeaf(port *topology.Port, some map[*topology.Port]bool) bool {
	among := 0
	for _, sibling := range port.Leaf.Ports {
		if some[sibling] {
			among++
		}
	}
	return among > 0 && 2*among >= len(port.Leaf.Ports)-1
}

// manyOfItsPod reports whether so many other nodes of a node's pod are among some that they may have one fault above them.
// The search gives that to the nodes if no part fits it, as when routing has left a spine only the flows within its pod.
func (d *Diagnosis) manyOfItsPod(node string, some map[string]bool) bool {
	const fewest, oneIn = 2, 4
	if node == "" || len(some) < fewest {
		return false
	}
	podOf := func(node string) *podGroups { return d.small.switches[d.Map.ByNode[node][0].Leaf.Index].pod }
	others, among := 0, 0
	for other, ports := range d.Map.ByNode {
		if other == node || len(ports) == 0 || podOf(other) != podOf(node) {
			continue
		}
		others++
		if some[other] {
			among++
		}
	}
	return among >= fewest && oneIn*among >= others
}

// about returns a fault's time and a little more, as the search may have given its first or its last losses to another.
func (d *Diagnosis) about(f *fault) flows.Span {
	quiet := track.QuietIntervals * d.design.interval
	return flows.Span{From: f.during.From.Add(-quiet), To: f.during.To.Add(quiet)}
}

// isHeavierThan reports whether a fault loses too much to be another's remains.
func (f *fault) isHeavierThan(other *fault) bool {
	const times = 2 // a rate that is fitted to few flows may be off by that
	return !slices.ContainsFunc(other.Faults, func(o locate.Fault) bool { return f.main.Rate <= times*o.Rate })
}

// mayCarry reports whether a flow could cross a part, whatever its trace says.
func (p part) mayCarry(w *way) bool {
	switch {
	case p.port != nil:
		return w.src == p.port || w.dst == p.port
	case p.node != "":
		return w.src.Node == p.node || w.dst.Node == p.node
	case p.aboveTheLeaves() && !w.goesUp():
		return w.src.Leaf.Bridged
	case p.needsACore() && !w.high:
		return false
	case p.lower == nil || p.lower.Tier == classify.TierCore:
		return true
	default:
		return reaches(w.src.Leaf, p.lower) || reaches(w.dst.Leaf, p.lower)
	}
}

func (p part) needsACore() bool {
	return p.tier == classify.TierCore || p.upper != nil && p.upper.Tier == classify.TierCore
}

// reaches reports whether a leaf is a switch, or may have an uplink to it.
func reaches(leaf, s *topology.Switch) bool {
	return leaf == s || slices.Contains(leaf.Above, s) || slices.Contains(leaf.PerhapsAbove, s)
}
