package classify

import (
	"fmt"
	"slices"
)

// A suspicion is one fault: the parts that could each account for it, and the
// paths that show it. With one part, the culprit is known.
type suspicion struct {
	rivals []part
	paths  []path
	// loss is the share of round trips that the fault costs.
	loss float64
}

func (s suspicion) ours() bool {
	return slices.ContainsFunc(s.paths, func(p path) bool { return p.own })
}

func (s suspicion) involves(kind partKind) bool {
	return slices.ContainsFunc(s.rivals, func(p part) bool { return p.kind == kind })
}

// tier returns the tier if all rivals point at one box.
func (s suspicion) tier() Tier {
	first := s.rivals[0]
	all := func(test func(part) bool) bool {
		return !slices.ContainsFunc(s.rivals, func(p part) bool { return !test(p) })
	}
	switch {
	case len(s.rivals) == 1 && first.kind == portPart:
		return TierNIC
	case all(func(p part) bool {
		return (p.kind == leafPart || p.kind == uplinkPart) && p.node == first.node && p.rail == first.rail
	}):
		return TierLeaf
	case all(func(p part) bool { return p.kind == spinePart }):
		return TierSpine
	default:
		return TierUnknown
	}
}

// rail returns the rail if all rivals are on one.
func (s suspicion) rail() *int {
	var rails []int
	for _, p := range s.rivals {
		if p.kind != spinePart {
			rails = append(rails, p.rail)
		}
	}
	return onlyRail(distinct(rails))
}

// blame starts a finding with the tier, suspect and rail that the rivals allow.
func (q *inquiry) blame(s suspicion) Finding {
	f := Finding{Tier: s.tier(), Rail: s.rail()}
	switch f.Tier {
	case TierNIC:
		f.Suspect = s.rivals[0].node
	case TierLeaf:
		f.Suspect = q.leafAddress(s.rivals[0])
	}
	return f
}

// peersWord settles a doubt with a peer's finding about one of the rivals.
func (q *inquiry) peersWord(s suspicion, kinds ...Kind) (Finding, bool) {
	for _, p := range s.rivals {
		if p.kind != portPart {
			continue
		}
		if f, ok := q.adopt(p.node, p.rail, kinds...); ok {
			return f, true
		}
	}
	return Finding{}, false
}

// blamedBefore keeps a culprit that is still among the rivals while its evidence fades.
func (q *inquiry) blamedBefore(s suspicion, kinds ...Kind) (Finding, bool) {
	for _, p := range s.rivals {
		alone := q.blame(suspicion{rivals: []part{p}})
		for _, f := range q.Previous.Findings {
			if slices.Contains(kinds, f.Kind) && f.Tier == alone.Tier && (f.Tier == TierSpine || f.Suspect == alone.Suspect && f.rail() == alone.rail()) {
				return f, true
			}
		}
	}
	return Finding{}, false
}

func (q *inquiry) candidates(s suspicion) string {
	names := make([]string, len(s.rivals))
	for i, p := range s.rivals {
		names[i] = q.describe(p)
	}
	return list(names, "or")
}

// experiment names the measurement that would tell the rivals apart.
func (s suspicion) experiment() string {
	if s.involves(portPart) {
		return "Probe between two other nodes on the same leaf: if they pass, the fault is a NIC, cable or leaf port."
	}
	return "Probe a node under a third leaf from each of these leaves: the pair that still fails holds the fault."
}

// direction says which way a port loses packets, where the responders could tell.
func (s suspicion) direction() string {
	port := s.rivals[0]
	var sending, receiving int
	for _, p := range s.paths {
		out, back := p.cell.LostOut+p.ipCell.LostOut, p.cell.LostBack+p.ipCell.LostBack
		switch p.cell.Reason {
		case LostOutbound:
			out = 8
		case LostReturn:
			back = 8
		}
		if p.from != port.node {
			out, back = back, out
		}
		sending, receiving = sending+out, receiving+back
	}
	switch {
	case sending >= 8 && receiving*8 <= sending && s.seenFromBothEnds(port):
		return " The loss is in what it sends."
	case receiving >= 8 && sending*8 <= receiving && s.seenFromBothEnds(port):
		return " The loss is in what it receives."
	default:
		return ""
	}
}

// seenFromBothEnds matters for a dead port: probes that die on the way out say
// nothing about the way back.
func (s suspicion) seenFromBothEnds(port part) bool {
	return s.loss < 1 || slices.ContainsFunc(s.paths, func(p path) bool { return p.cell.Reason == LostReturn }) ||
		slices.ContainsFunc(s.paths, func(p path) bool { return p.from == port.node }) &&
			slices.ContainsFunc(s.paths, func(p path) bool { return p.to == port.node })
}

func (s suspicion) ends() string {
	var nodes []string
	for _, p := range s.paths {
		nodes = append(nodes, p.from, p.to)
	}
	return list(distinct(nodes), "and")
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
