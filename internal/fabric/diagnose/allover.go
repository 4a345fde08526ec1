package diagnose

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
)

// This file asks of a port, a host or a switch for losses all over it. A score comes mostly from the repeats of losing flows,
// so a host or a switch fits a few of its ports or links nearly as well as they do, and saves their priors.

// mostMembers is how many of them may be at fault at once. Faults within one host or switch often have one cause.
const mostMembers = 3

// askForLossesAllOver gives it as candidates a few of its ports or links, if those may have taken all of its flows.
func (d *Diagnosis) askForLossesAllOver(f *fault) {
	p := f.part()
	members := d.membersOf(p)
	if members == nil || f.dead() && !p.aboveTheLeaves() {
		return
	}
	// Some must be left to carry a flow between them, or the others would take all flows whatever is at fault.
	ways, most := slices.Collect(f.ways), len(members)-2
	if !p.aboveTheLeaves() && slices.ContainsFunc(ways, (*way).goesUp) {
		most++
	}
	if f.dead() { // half of the links can carry all flows of a dead switch, where each leaf probes only some others
		most = (len(members) - 1) / 2
	}
	narrower, found := cover(members, ways, min(most, mostMembers), enoughFlows-1)
	if !found && p.tier == classify.TierLeaf {
		narrower = coverWithUplinks(p.lower, members, ways, most)
	}
	for _, member := range narrower {
		f.addCandidate(member)
	}
}

// askForSeveralPeers gives a lossy port the one at the far end of its flows as a candidate, if there is only one.
// Another fault may have been given what that one loses elsewhere.
func (f *fault) askForSeveralPeers() {
	port := f.part().port
	if port == nil || f.dead() {
		return
	}
	ways := slices.Collect(f.ways)
	var peers []part
	for _, w := range ways[:min(len(ways), enoughFlows)] { // not all of these are strays
		if w.src == port {
			peers = append(peers, portPart(w.dst))
		} else {
			peers = append(peers, portPart(w.src))
		}
	}
	only, _ := cover(peers, ways, 1, enoughFlows-1)
	for _, peer := range only {
		f.addCandidate(peer)
	}
}

// coverWithUplinks lets one or two of a leaf's uplinks take the place of ports. It returns nil if that covers too little.
func coverWithUplinks(leaf *topology.Switch, ports []part, ways []*way, mostPorts int) []part {
	avoiding := func(ways []*way, upper *topology.Switch) []*way {
		uplink := part{tier: classify.TierLink, lower: leaf, upper: upper}
		return slices.DeleteFunc(slices.Clone(ways), func(w *way) bool { return !w.avoids(uplink) })
	}
	anyUplink := part{tier: classify.TierLink, lower: leaf, unmapped: true} // others may do as well
	for i, first := range leaf.Above {
		rest := avoiding(ways, first)
		if chosen, found := cover(ports, rest, min(mostPorts, mostMembers-1), enoughFlows-1); found {
			return append(chosen, anyUplink)
		}
		if len(leaf.Above) <= 2 { // one must be left to carry a flow
			continue
		}
		for _, second := range leaf.Above[:i] {
			if chosen, found := cover(ports, avoiding(rest, second), min(mostPorts, mostMembers-2), enoughFlows-1); found {
				return append(chosen, anyUplink)
			}
		}
	}
	return nil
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

// avoids reports whether a way is known not to cross a leaf's uplink. It takes a trace to tell, unless it stays under the leaf.
func (w *way) avoids(uplink part) bool {
	return !w.goesUp() || !w.crosses(uplink, bothWays) && !slices.Contains(w.switches(), nil)
}
