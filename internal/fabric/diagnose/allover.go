package diagnose

import (
	"slices"

	"github.com/railscope/railscope/classify"
)

// This file asks of a lossy host or switch for losses all over it. A score comes mostly from the repeats of losing flows,
// so such a part fits a few of its ports or links nearly as well as they do, and saves their priors.

// mostMembers is how many of them may be at fault at once. Faults within one host or switch often have one cause.
const mostMembers = 3

// askForLossesAllOver gives it as candidates a few of its ports or links, if those may have taken all of its flows.
func (d *Diagnosis) askForLossesAllOver(f *fault) {
	p := f.part()
	members := d.membersOf(p)
	if f.dead() || members == nil {
		return
	}
	// Some must be left to carry a flow between them, or the others would take all flows whatever is at fault.
	ways, most := slices.Collect(f.ways), len(members)-2
	if !p.aboveTheLeaves() && slices.ContainsFunc(ways, (*way).goesUp) {
		most++
	}
	narrower, _ := cover(members, ways, min(most, mostMembers), enoughFlows-1)
	for i := 0; p.tier == classify.TierLeaf && i < len(p.lower.Above) && narrower == nil; i++ {
		uplink := part{tier: classify.TierLink, lower: p.lower, upper: p.lower.Above[i]}
		narrower = coverWith(uplink, members, ways, min(most, mostMembers-1))
	}
	for _, member := range narrower {
		f.addCandidate(member)
	}
}

// membersOf returns the ports of a host or a leaf, or the links below another switch.
func (d *Diagnosis) membersOf(p part) (members []part) {
	switch {
	case p.unmapped:
	case p.tier == classify.TierHost:
		for _, port := range d.Map.ByNode[p.node] {
			members = append(members, portPart(port))
		}
	case p.tier == classify.TierLeaf:
		for _, port := range p.lower.Ports {
			members = append(members, portPart(port))
		}
	case p.tier == classify.TierSpine || p.tier == classify.TierCore:
		for _, lower := range p.lower.Below {
			members = append(members, part{tier: classify.TierLink, lower: lower, upper: p.lower})
		}
	}
	return members
}

// cover looks for at most so many members that between them may carry all of some ways, but for some strays.
func cover(members []part, ways []*way, most, strays int) (chosen []part, found bool) {
	if len(ways) <= strays {
		return nil, true
	}
	for _, member := range members {
		if most <= 0 || !member.mayCarry(ways[0]) {
			continue
		}
		rest := slices.DeleteFunc(slices.Clone(ways), member.mayCarry)
		if others, found := cover(members, rest, most-1, strays); found {
			return append(others, member), true
		}
	}
	if strays == 0 {
		return nil, false
	}
	return cover(members, ways[1:], most, strays-1)
}

// coverWith returns some ports and an uplink that may carry all of a leaf's ways, or nil.
// It takes a trace to tell that a flow avoids the uplink, and one must have crossed it that avoids the ports.
func coverWith(uplink part, ports []part, ways []*way, most int) []part {
	elsewhere := slices.DeleteFunc(slices.Clone(ways), func(w *way) bool {
		return w.crosses(uplink, bothWays) || w.goesUp() && slices.Contains(w.switches(), nil)
	})
	chosen, _ := cover(ports, elsewhere, most, enoughFlows-1)
	crossesAlone := func(w *way) bool {
		return w.crosses(uplink, bothWays) && !slices.ContainsFunc(chosen, func(port part) bool { return port.mayCarry(w) })
	}
	if chosen == nil || !slices.ContainsFunc(ways, crossesAlone) {
		return nil
	}
	return append(chosen, uplink)
}
