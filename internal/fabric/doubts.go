package fabric

import (
	"cmp"
	"slices"

	"github.com/railscope/railscope/classify"
)

// doubts returns the parts that may be at fault instead, whatever the scores say. Scores
// take each loss to be by chance, which the losses of a flapping or unmapped part are not.
func (f fault) doubts() (rivals []*part) {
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
	rivals = append(rivals, f.withTheSameFlows()...)
	if rival := f.lookalike(); rival != nil {
		rivals = append(rivals, rival)
	}
	return rivals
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

// losesWithinLeaf reports whether a leaf loses a flow that takes no uplink.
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

// withTheSameFlows returns the others among a switch that joins only two, and its links. Only chance and short traces make their scores differ.
func (f fault) withTheSameFlows() []*part {
	top := cmp.Or(f.upper, f.lower)
	if top == nil || len(top.below) != 2 || len(top.above) > 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.view.parts), func(p *part) bool {
		return p.vague || cmp.Or(p.upper, p.lower) != top || p == f.part || slices.Contains(f.rivals, p)
	})
}
