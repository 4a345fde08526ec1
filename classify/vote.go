package classify

import (
	"fmt"
	"maps"
	"slices"
)

// A ballot is the verdict between two nodes.
type ballot struct {
	from, to string
	Judgement
}

// vote returns the verdict of a cluster, and findings on the nodes that differ from it. The
// verdict stands if most nodes have it with every peer, once the odd nodes are left out.
func vote(analyses []*analysis, findings []Finding) (Judgement, []Finding) {
	ballots := ballotsOf(analyses, findings)
	if len(ballots) == 0 {
		return Judgement{Verdict: Inconclusive}, nil
	}
	usual := commonest(ballots)
	var dissent []Finding
	// Each node's ballots, as the prober and as the peer.
	agreeing, differing := map[string][]ballot{}, map[string][]ballot{}
	for _, b := range ballots {
		side := differing
		if b.agrees(usual) {
			side = agreeing
		}
		side[b.from], side[b.to] = append(side[b.from], b), append(side[b.to], b)
	}
	odd := map[string]bool{}
	for _, node := range slices.Sorted(maps.Keys(differing)) {
		if f, ok := oddNode(node, differing[node], agreeing, usual); ok {
			odd[node], dissent = true, append(dissent, f)
		}
	}
	var rest []ballot
	voters, dissenters := map[string]bool{}, map[string]bool{}
	for _, b := range ballots {
		voters[b.from] = true
		switch {
		case odd[b.from]:
			dissenters[b.from] = true
		case odd[b.to]:
		case b.agrees(usual):
			usual.Confirmed = usual.Confirmed || b.Confirmed
		default:
			dissenters[b.from], rest = true, append(rest, b)
		}
	}
	if 2*len(dissenters) >= len(voters) {
		rest = slices.DeleteFunc(slices.Clone(ballots), func(b ballot) bool { return b.agrees(usual) })
		return Judgement{Verdict: Inconclusive}, []Finding{oddPairs(rest, len(ballots), usual)}
	}
	if len(rest) > 0 {
		dissent = append(dissent, oddPairs(rest, len(ballots), usual))
	}
	return usual, dissent
}

// ballotsOf leaves out the nodes that another has set aside.
func ballotsOf(analyses []*analysis, findings []Finding) (ballots []ballot) {
	setAside := map[string]bool{}
	for _, f := range findings {
		setAside[f.Suspect] = setAside[f.Suspect] || f.Kind == KindPeerSetAside
	}
	for _, a := range analyses {
		for _, w := range a.voters() {
			if !setAside[a.Node.Name] && !setAside[w.Name] {
				w.Confirmed = w.Confirmed || a.Confirmed
				ballots = append(ballots, ballot{a.Node.Name, w.Name, w.Judgement})
			}
		}
	}
	return ballots
}

func commonest(ballots []ballot) (usual Judgement) {
	counts := map[string]int{}
	for _, b := range ballots {
		counts[b.words()]++
		if counts[b.words()] > counts[usual.words()] {
			usual = b.Judgement
		}
	}
	usual.Confirmed = false
	return usual
}

// oddNode names a node that differs with every peer, of which two or more agree with other nodes.
func oddNode(node string, differing []ballot, agreeing map[string][]ballot, usual Judgement) (Finding, bool) {
	var others, probers, targets []string
	for _, b := range differing {
		probers, targets = append(probers, b.from), append(targets, b.to)
		for _, end := range []string{b.from, b.to} {
			if end != node && len(agreeing[end]) > 0 {
				others = append(others, end)
			}
		}
	}
	others = distinct(others)
	if len(agreeing[node]) > 0 || len(others) < 2 {
		return Finding{}, false
	}
	f := NewFinding(KindPeerSetAside, fmt.Sprintf("The fabric is %s between %s and %s, which have %s with other nodes, "+
		"so its verdict is set aside.",
		differing[0].words(), node, firstFew(others), usual.words())).onNode(node, nil).against(targets...)
	f.Tier, f.SeenBy = TierUnknown, distinct(probers)
	return f, true
}

func oddPairs(differing []ballot, all int, usual Judgement) Finding {
	var says, probers, targets []string
	for _, b := range differing {
		says = append(says, fmt.Sprintf("%s from %s to %s", b.words(), b.from, b.to))
		probers = append(probers, b.from)
		targets = append(targets, b.to)
	}
	var parts []Part
	for _, node := range []string{differing[0].from, differing[0].to} {
		if !slices.ContainsFunc(differing, func(b ballot) bool { return b.from != node && b.to != node }) {
			parts = append(parts, HostPart(node))
		}
	}
	f := NewFinding(KindPeersDisagree, fmt.Sprintf("Of %d pairs of nodes, %d differ from the commonest verdict, %s: %s.", all, len(differing),
		usual.words(), firstFew(says))).
		against(targets...).among(append(parts, SwitchPart(AnyLeaf), SwitchPart(AnySpine))...)
	f.SeenBy = distinct(probers)
	return f
}
