package fabric

import (
	"cmp"
	"slices"

	"github.com/railscope/railscope/classify"
)

// doubts returns the parts that may be at fault instead, whatever the scores say. Scores
// take each loss to be by chance, which the losses of a flapping or unmapped part are not.
func (f fault) doubts(others []fit) (rivals []*part) {
	for _, d := range []*device{f.lower, f.upper} {
		if d != nil && d.half {
			rivals = append(rivals, &part{tier: d.tier, vague: true})
		}
	}
	// InfiniBand routes by destination, so a link above the leaf can carry all that comes to one port.
	if f.port != nil && f.rates[upward] == 0 && !f.view.countsHops() {
		rivals = append(rivals, &part{tier: classify.TierSpine, vague: true})
	}
	if f.dead || f.vague {
		return rivals
	}
	rivals = append(rivals, f.withTheSameFlows(others)...)
	if rival := f.lookalike(); rival != nil {
		rivals = append(rivals, rival)
	} else if rivals == nil && len(others) > 0 {
		rivals = f.lookalikesBesideOthers()
	}
	return rivals
}

// lookalikesBesideOthers returns the parts that could pass for this one, where it
// leads only by what the rough rates of other faults have left unexplained.
func (f fault) lookalikesBesideOthers() []*part {
	switch {
	case f.node != "" && !f.losesWithinLeaf() && !f.hasOwnLosses():
		return []*part{{tier: classify.TierSpine, vague: true}}
	case f.tier == classify.TierLeaf:
		return f.portsWithAllLossesWithinLeaf()
	case f.tier == classify.TierSpine && !f.losesWithinPod():
		return slices.DeleteFunc(slices.Clone(f.view.parts), func(p *part) bool {
			return p.vague || !f.inSeriesWith(p) || cmp.Or(p.upper, p.lower).tier != classify.TierCore
		})
	}
	return nil
}

// hasOwnLosses reports whether a part loses a flow that no other fault may account for.
func (f fault) hasOwnLosses() bool {
	for flow := range f.view.losing(f.fit) {
		if flow.known == (knownLoss{}) {
			return true
		}
	}
	return false
}

// portsWithAllLossesWithinLeaf returns the ports at an end of each flow that a leaf loses between two of its ports.
func (f fault) portsWithAllLossesWithinLeaf() []*part {
	ends, all := map[*port]int{}, 0
	for flow := range f.view.losing(f.fit) {
		if flow.cell.src.leaf == flow.cell.dst.leaf && flow.known.sure < f.rate() {
			ends[flow.cell.src]++
			ends[flow.cell.dst]++
			all++
		}
	}
	return slices.DeleteFunc(slices.Clone(f.view.parts), func(p *part) bool { return all == 0 || ends[p.port] < all })
}

// losesWithinPod reports whether more than strays among a spine's losing flows cross no core.
func (f fault) losesWithinPod() bool {
	const strays = 50 // one in so many
	within, all := 0, 0
	for flow, share := range f.view.losing(f.fit) {
		if share < 1 {
			continue
		}
		if all++; flow.cell.Hops <= 4 {
			within++
		}
	}
	return strays*within >= all
}

// lookalike returns a part whose fault could pass for this partial loss, or nil.
func (f fault) lookalike() *part {
	const raisedBackground = 2.5e-4
	switch {
	case f.view.large() && f.rate() < deadRate && (f.node != "" || f.tier == classify.TierLeaf): // a size passes or does not, so the fault is on some of its paths
		return &part{tier: classify.TierSpine, vague: true}
	case f.view.large() && f.port != nil && f.port.leaf.above == nil && len(f.port.leaf.ports) > 1 && !f.losesWithinLeaf(): // its few large probes may all have taken one uplink
		return &part{tier: classify.TierLink, lower: f.port.leaf, vague: true}
	case f.upper != nil && f.lower.tier == classify.TierLeaf && f.otherUplinksLoseMore():
		return f.wholes[0]
	case f.upper != nil && f.rate() <= slight && f.view.background > raisedBackground: // which may be the upper switch's loss
		return f.wholes[1]
	case f.node != "":
		if other := f.onlyCounterpart(); other != "" {
			return &part{tier: classify.TierHost, node: other}
		}
	case f.tier == classify.TierLeaf && !f.view.large() && !f.losesWithinLeaf():
		return &part{tier: classify.TierLink, lower: f.lower, vague: true}
	}
	return nil
}

func (m *fabricMap) countsHops() bool {
	return slices.ContainsFunc(m.cells, func(c cell) bool { return c.Hops > 0 })
}

// onlyCounterpart returns the node at the other end of nearly all of a port's or host's losses, if there is one.
func (f fault) onlyCounterpart() string {
	lost, all := map[string]int{}, 0
	for flow := range f.view.losing(f.fit) {
		other := flow.cell.dst.node
		if other == f.node {
			other = flow.cell.src.node
		}
		if flow.known.sure < deadRate {
			lost[other], all = lost[other]+1, all+1
		}
	}
	for other, count := range lost {
		if 10*count >= 9*all && len(f.view.byNode) > 2 {
			return other
		}
	}
	return ""
}

// losesWithinLeaf reports whether a part loses a flow that takes no uplink.
func (f fault) losesWithinLeaf() bool {
	for flow := range f.view.losing(f.fit) {
		if flow.cell.src.leaf == flow.cell.dst.leaf {
			return true
		}
	}
	return false
}

// otherUplinksLoseMore reports whether worse faults take probes on each other uplink of a link's lower end.
// They would hide it if that switch lost probes there too.
func (f fault) otherUplinksLoseMore() bool {
	for k, upper := range f.lower.above {
		flows := slices.Concat(f.lower.uplinks[k].flows[upward].lossy, f.lower.uplinks[k].flows[downward].lossy)
		if upper != f.upper && (len(flows) == 0 || slices.ContainsFunc(flows, func(o *flow) bool { return o.known.sure < f.rate() })) {
			return false
		}
	}
	return len(f.lower.above) > 1
}

// withTheSameFlows returns the others among a switch that joins only two that it can reach, and its links to them.
// Only chance and short traces make their scores differ.
func (f fault) withTheSameFlows(others []fit) []*part {
	top := cmp.Or(f.upper, f.lower)
	if top == nil || len(top.above) > 0 {
		return nil
	}
	reached := slices.DeleteFunc(slices.Clone(top.below), func(d *device) bool {
		return slices.ContainsFunc(others, func(o fit) bool {
			return !o.vague && o.lower == d && (o.upper == nil || o.upper == top) && o.rate() >= deadRate
		})
	})
	if len(reached) != 2 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.view.parts), func(p *part) bool {
		return p.vague || cmp.Or(p.upper, p.lower) != top || p.upper != nil && !slices.Contains(reached, p.lower) || p == f.part || slices.Contains(f.rivals, p)
	})
}
