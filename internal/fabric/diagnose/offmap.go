package diagnose

import (
	"maps"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/locate"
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
	p := f.part()
	for _, s := range []*topology.Switch{p.lower, p.upper} {
		if s != nil && s.OneWay {
			f.addCandidate(part{tier: s.Tier, unmapped: true})
		}
	}
	// InfiniBand routes by destination, so a link above the leaf can carry all that comes to one port.
	if p.port != nil && f.main.Mode == downwardOnly && !d.Map.CountsHops() {
		f.addCandidate(part{tier: classify.TierSpine, unmapped: true})
	}
	if p.aboveTheLeaves() && d.partial {
		f.addAllAboveTheLeaves()
	}
}

// partialMap reports whether many flows go to leaves under which no node was read, as in one node's view. A leaf or
// a spine may then be on the map several times, and one fault there would lose against any single part.
func (d *Diagnosis) partialMap() bool {
	const oneIn = 10
	read := map[*topology.Switch]bool{}
	for _, s := range d.Map.Sessions {
		for _, p := range s.Src {
			read[p.Leaf] = true
		}
	}
	all, unread := 0, 0
	for _, s := range d.Map.Sessions {
		for _, p := range s.Dst {
			all++
			if !read[p.Leaf] {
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

// doubtLeftovers adds the spines to each fault that may be what is left of a wider one. A dead part
// that the map does not yet have is fitted badly, and the flows that it misses go to any part that they share.
func doubtLeftovers(faults []*fault) {
	const wider = 2 // times the flows
	offTheMap := func(p part) bool { return p.unmapped && p.lower == nil }
	for _, wide := range faults {
		if !wide.dead() || !slices.ContainsFunc(wide.candidates, offTheMap) {
			continue
		}
		for _, f := range faults {
			if wider*len(f.Flows) <= len(wide.Flows) && f.during.Overlaps(wide.during) &&
				(f.part().aboveTheLeaves() || !f.dead() && f.losesWholeFlows()) {
				f.addCandidate(part{tier: classify.TierSpine, unmapped: true})
			}
		}
	}
}

// losesWholeFlows reports whether most of a fault's flows have had no arrival, which loss at random does not do.
func (f *fault) losesWholeFlows() bool {
	silent := 0
	for _, flow := range f.Flows {
		if !slices.ContainsFunc(flow.Samples, func(s locate.Sample) bool { return int(s.Bin) > f.Start() && s.Passed > 0 }) {
			silent++
		}
	}
	return 2*silent > len(f.Flows)
}
