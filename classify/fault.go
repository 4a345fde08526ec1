package classify

import "slices"

// A fault is the components that could each account for some paths, and those
// paths. With one component, the culprit is known.
type fault struct {
	candidates []component
	paths      []path
}

func (s fault) ours() bool {
	return slices.ContainsFunc(s.paths, func(p path) bool { return p.own })
}

// peers returns those against which we measured the fault ourselves.
func (s fault) peers() (names []string) {
	for _, p := range s.paths {
		if p.own {
			names = append(names, p.to)
		}
	}
	return names
}

func (s fault) involves(kind componentKind) bool {
	return slices.ContainsFunc(s.candidates, func(c component) bool { return c.kind == kind })
}

func (s fault) only(test func(component) bool) bool {
	return !slices.ContainsFunc(s.candidates, func(c component) bool { return !test(c) })
}

func (s fault) aboveTheLeaves() bool {
	return s.only(func(c component) bool { return c.kind == upperComponent })
}

// tier returns the tier, if all candidates are one port, one leaf or in one tier above.
func (s fault) tier() Tier {
	first := s.candidates[0]
	oneLeaf := s.only(func(c component) bool {
		return (c.kind == leafComponent || c.kind == uplinkComponent) && c.leaf == first.leaf
	})
	switch {
	case len(s.candidates) == 1 && first.kind == portComponent:
		return TierNIC
	case oneLeaf:
		return TierLeaf
	case !s.aboveTheLeaves():
		return TierUnknown
	case s.only(func(c component) bool { return c.tier <= spineTier && !c.uplinks }):
		return TierSpine
	case s.only(func(c component) bool { return c.tier >= coreTier && !c.uplinks }):
		return TierCore
	default:
		return TierUnknown
	}
}

// rail returns the rail if all candidates are on one.
func (s fault) rail() *int {
	var rails []int
	for _, c := range s.candidates {
		if c.kind != upperComponent {
			rails = append(rails, c.rail)
		}
	}
	return onlyRail(distinct(rails))
}

// blame gives a finding the tier, suspect, rail and parts that the fault's candidates allow.
func (a *analysis) blame(f Finding, s fault) Finding {
	f = f.against(s.peers()...)
	f.Tier, f.Rail = s.tier(), s.rail()
	first := s.candidates[0]
	if f.Tier == TierNIC {
		return f.onNode(first.group, f.Rail)
	}
	if f.Tier == TierLeaf {
		f.Suspect = a.leafAddress(first.leaf)
		if len(s.candidates) == 1 {
			f.Culprit = new(first.part())
			return f
		}
	}
	var parts []Part
	for _, c := range s.candidates {
		// A leaf can lose what it sends up, and nothing else.
		if own := (component{kind: leafComponent, leaf: c.leaf}); c.kind == uplinkComponent && !slices.Contains(s.candidates, own) {
			parts = append(parts, own.part())
		}
		parts = append(parts, c.part())
	}
	return f.among(parts...)
}

// namedByPeer settles a doubt with a peer's finding about one of the candidates.
func (a *analysis) namedByPeer(s fault, kinds ...Kind) (Finding, bool) {
	for _, c := range s.candidates {
		for _, w := range a.peers {
			its := c.kind == portComponent && c.group == w.Name
			itsLeaf := c.kind == leafComponent && a.wiring.leafOf(w.Name, c.rail) == c.leaf
			if !its && !itsLeaf {
				continue
			}
			if f, ok := a.adopt(w.Name, c.rail, kinds...); ok && (its || f.Tier == TierLeaf) {
				return f.against(s.peers()...), true
			}
		}
	}
	return Finding{}, false
}

// experiment names the measurement that would tell the candidates apart.
func (s fault) experiment() string {
	switch {
	case s.involves(portComponent):
		return "Probe between two other nodes on the same leaf: if they pass, the fault is a NIC, cable or leaf port."
	case s.aboveTheLeaves():
		return "Compare the packets in and out of those switches and links, or drain them one at a time."
	default:
		return "Probe a node under a third leaf from each of these leaves: the pair that still fails holds the fault."
	}
}

// direction says which way a port loses packets, where the responders could tell.
func (s fault) direction() string {
	const enough = 8 // lost probes
	node := s.candidates[0].group
	var sending, receiving int
	for _, p := range s.paths {
		out, back := p.cell.LostOut+p.ipCell.LostOut, p.cell.LostBack+p.ipCell.LostBack
		switch p.cell.Reason {
		case LostOutbound:
			out = enough
		case LostReturn:
			back = enough
		}
		if p.from != node {
			out, back = back, out
		}
		sending, receiving = sending+out, receiving+back
	}
	switch {
	case sending >= enough && receiving*enough <= sending && s.seenFromBothEnds(node):
		return " The loss is in what it sends."
	case receiving >= enough && sending*enough <= receiving && s.seenFromBothEnds(node):
		return " The loss is in what it receives."
	default:
		return ""
	}
}

// seenFromBothEnds matters for a dead port: probes that die on the way out say
// nothing about the way back.
func (s fault) seenFromBothEnds(node string) bool {
	return slices.ContainsFunc(s.paths, func(p path) bool { return p.cell.Reason == LostReturn }) ||
		slices.ContainsFunc(s.paths, func(p path) bool { return p.from == node }) &&
			slices.ContainsFunc(s.paths, func(p path) bool { return p.to == node })
}

func (s fault) ends() string {
	var nodes []string
	for _, p := range s.paths {
		nodes = append(nodes, p.from, p.to)
	}
	return list(distinct(nodes), "and")
}
