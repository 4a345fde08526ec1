package diagnose

import (
	"maps"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
)

// This file adds the candidates that the locator cannot weigh, as the map does not have them right.

func (f *fault) addCandidate(p part) {
	if !slices.Contains(f.candidates, p) {
		f.candidates = append(f.candidates, p)
	}
}

// addOffTheMap adds what could carry the same flows as a fault's part.
func (d *Diagnosis) addOffTheMap(f *fault) {
	if d.design.direct { // each cable is on the map as a leaf with two ports
		f.candidates = endsOfCables(f.candidates)
		return
	}
	p := f.part()
	for _, s := range []*topology.Switch{p.lower, p.upper} {
		if s != nil && s.OneWay {
			f.addCandidate(part{tier: s.Tier, unmapped: true})
		}
	}
	// InfiniBand routes by destination, so a link above the leaf can carry all that comes to one port.
	if p.port != nil && f.main.Mode == downwardOnly && !d.Map.CountsHops() {
		if p.port.Leaf.Captured != nil {
			f.addCandidate(part{tier: classify.TierLink, lower: p.port.Leaf, unmapped: true})
		}
		f.addCandidate(part{tier: classify.TierSpine, unmapped: true})
	}
	if p.aboveTheLeaves() && (d.partial || p.lower != nil && p.lower.Unread && d.Self == "") {
		f.addAllAboveTheLeaves()
	}
	// A node sees few of the paths through a core, or of any where rails do not cross. Those that it sees often share another part.
	if d.Self != "" && (p.upper != nil && f.crossesACore() || p.aboveTheLeaves() && d.design.Verdict == classify.RailOnly) {
		f.addAllAboveTheLeaves()
	}
	// Only the flows within its pod tell a spine from what is above it. Its share of the others does not, once routes have changed.
	if p.tier == classify.TierSpine && !p.unmapped && !f.staysInAPod() {
		f.addCandidate(part{tier: classify.TierCore, unmapped: true})
	}
	// Only the loss of all flows is the loss of the whole network that the ports are bridged in.
	if p.tier == classify.TierLeaf && p.lower.Bridged && !f.dead() {
		f.addCandidate(part{tier: classify.TierSpine, unmapped: true})
	}
}

func endsOfCables(parts []part) []part {
	ends := &fault{}
	for _, p := range parts {
		if p.node != "" {
			ends.addCandidate(p)
		}
		for i := 0; p.tier == classify.TierLeaf && i < len(p.lower.Ports); i++ {
			port := p.lower.Ports[i]
			ends.addCandidate(portPart(port))
		}
	}
	if ends.candidates == nil {
		return parts
	}
	return ends.candidates
}

// crossesACore reports whether nearly all of a fault's flows do.
func (f *fault) crossesACore() bool {
	const misplaced = 0.1 // the share that may have been given to it wrongly
	return f.shareBelowTheCores() < misplaced
}

// staysInAPod reports whether more of its flows do than stray losses account for.
func (f *fault) staysInAPod() bool {
	const strays = 0.02 // the share of its flows that the background may have added
	return f.shareBelowTheCores() > strays
}

func (f *fault) shareBelowTheCores() float64 {
	low := 0
	for w := range f.ways {
		if !w.high {
			low++
		}
	}
	return float64(low) / float64(len(f.Flows))
}

// partialMap reports whether many flows go to leaves under which no node was read, as in one node's view. A leaf or
// a spine may then be on the map several times, and one fault there would lose against any single part.
func (d *Diagnosis) partialMap() bool {
	oneIn := 2
	if d.Self != "" {
		oneIn = 10
	}
	all, unread := 0, 0
	for _, s := range d.Map.Sessions {
		for _, p := range s.Dst {
			all++
			if p.Leaf.Unread {
				unread++
			}
		}
	}
	return oneIn*unread >= all
}

// addAllAboveTheLeaves adds the tiers that a fault's flows cross, and the uplinks of each leaf that has a fair share of them.
func (f *fault) addAllAboveTheLeaves() {
	const oneIn = 4
	counts := map[*topology.Switch]int{}
	f.addCandidate(part{tier: classify.TierSpine, unmapped: true})
	for w := range f.ways {
		counts[w.src.Leaf]++
		counts[w.dst.Leaf]++
		if w.high {
			f.addCandidate(part{tier: classify.TierCore, unmapped: true})
		}
	}
	for _, leaf := range slices.SortedFunc(maps.Keys(counts), func(a, b *topology.Switch) int { return a.Index - b.Index }) {
		if oneIn*counts[leaf] >= len(f.Flows) {
			f.addCandidate(part{tier: classify.TierLink, lower: leaf, unmapped: true})
		}
	}
}

func (p part) aboveTheLeaves() bool { return p.node == "" && p.tier != classify.TierLeaf }
