package classify

import (
	"fmt"
	"slices"
)

// deadParts names what stops the cells that fail although the design carries them.
func (a *analysis) deadParts() (findings []Finding) {
	if !a.ownCell(func(p Pair, c Cell) bool { return c.Result == Fail && c.Reason.inNetwork() && a.shouldPass(p) }) {
		return nil
	}
	var good, bad []path
	carriesIP := map[component]bool{}
	for _, p := range a.allPaths() {
		switch {
		case p.outdated && p.cell.Result == Pass: // it may be from before the fault
		case p.ipOnly:
			for _, crossed := range p.parts {
				carriesIP[crossed] = true
			}
		case p.cell.Result == Pass:
			good = append(good, p)
		case p.main.anyPass() || p.main.rails() < 3: // a wholly dead matrix is no one rail's doing
			bad = append(bad, p)
		}
	}
	// What IP shows clears nothing on a path where only RDMA fails.
	clears := func(p path, suspect component) bool {
		return p.ipCell.Result == Fail && (carriesIP[suspect] || a.answered(suspect))
	}
	for _, s := range eliminate(good, bad, clears) {
		if s.ours() {
			a.accountForFault(s)
			findings = append(findings, a.deadFinding(a.fellSilent(s)))
		}
	}
	return findings
}

func (a *analysis) accountForFault(s fault) {
	for _, p := range s.paths {
		if p.own {
			a.accounted[peerCell{p.to, p.Pair}] = true
		}
	}
	for _, c := range s.candidates {
		if c.kind == portComponent && len(s.candidates) == 1 {
			a.accountForPort(c.group, c.rail)
		}
	}
}

// fellSilent leaves a leaf as the only candidate beside its ports when two of them no longer
// hear its answers to traceroute. No one port accounts for that.
func (a *analysis) fellSilent(s fault) fault {
	for _, suspect := range s.candidates {
		under := func(c component) bool {
			return suspect.kind == leafComponent && c.kind == portComponent && a.wiring.leafOf(c.group, c.rail) == suspect.leaf
		}
		deaf := 0
		for _, c := range s.candidates {
			if r := a.node(c.group).rail(c.rail); under(c) && r.GatewayHeard && r.GatewayAnswer == Fail {
				deaf++
			}
		}
		if deaf >= 2 {
			s.candidates = slices.DeleteFunc(slices.Clone(s.candidates), under)
			break
		}
	}
	return s
}

// answered clears a component by a gateway's answer to traceroute. The answer clears
// the port that got it. It clears the leaf only if the same leaf is silent
// towards another node, as a leaf can answer and still forward nothing.
func (a *analysis) answered(suspect component) bool {
	switch suspect.kind {
	case portComponent:
		return a.gatewayAnswer(suspect.group, suspect.rail) == Pass
	case leafComponent:
		var answers, silent bool
		for _, n := range a.nodes() {
			if a.wiring.leafOf(n.Name, suspect.rail) == suspect.leaf {
				answers = answers || a.gatewayAnswer(n.Name, suspect.rail) == Pass
				silent = silent || a.gatewayAnswer(n.Name, suspect.rail) == Fail
			}
		}
		return answers && silent
	default:
		return false
	}
}

// gatewayAnswer takes none from a peer that may not have noticed the fault yet.
func (a *analysis) gatewayAnswer(node string, rail int) Result {
	if a.peer(node).ViewOutdated {
		return Unknown
	}
	return a.node(node).rail(rail).GatewayAnswer
}

func (a *analysis) deadFinding(s fault) Finding {
	first := s.candidates[0]
	var f Finding
	switch tier := s.tier(); {
	case tier == TierNIC:
		f = NewFinding(KindPortDead, fmt.Sprintf("%s has link, but all %d cells through it fail while its leaf works for others.%s",
			railName(a.node(first.group), first.rail), len(s.paths), s.direction()))
		if !slices.ContainsFunc(s.paths, func(p path) bool { return p.ipCell.Result != Pass }) {
			f.NextStep = "IP still passes there, so check the NIC's RDMA state and GID, and the leaf port's filters."
		}
	case tier == TierLeaf && first.kind == leafComponent:
		f = NewFinding(KindLeafDead, fmt.Sprintf("Nothing passes %s: all %d cells through it fail, between %s.", first, len(s.paths), s.ends()))
	case tier == TierLeaf:
		f = NewFinding(KindRailIsolated, fmt.Sprintf("Rail %d works under its own leaf, but all %d cells that use that leaf's uplinks fail.",
			first.rail, len(s.paths)))
	default:
		if named, ok := a.namedByPeer(s, KindPortDead, KindLeafDead, KindRailIsolated); ok {
			return named
		}
		f = NewFinding(KindPathDead, fmt.Sprintf("%d cells fail between %s. The fault is in %s.", len(s.paths), s.ends(),
			list(s.candidates, "or")))
		f.NextStep = s.experiment()
	}
	return a.blame(f, s)
}
