package classify

import (
	"fmt"
	"slices"
)

// deadParts names what stops the cells that fail although the design carries them.
func (q *inquiry) deadParts() (findings []Finding) {
	if !q.ownCell(func(p Pair, c Cell) bool { return c.Result == Fail && c.Reason.inNetwork() && q.shouldPass(p) }) {
		return nil
	}
	var good, bad []path
	carriesIP := map[part]bool{}
	for _, p := range q.allPaths() {
		switch {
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
	clears := func(p path, suspect part) bool {
		return p.ipCell.Result == Fail && (carriesIP[suspect] || q.answered(suspect))
	}
	for _, s := range eliminate(good, bad, clears) {
		if !s.ours() {
			continue
		}
		// A rail whose packets come in by another NIC is not known to have a dead port.
		if f := q.deadFinding(q.fellSilent(s)); f.Kind != KindPortDead || !q.hasARPFlux(f.Suspect, f.rail()) {
			findings = append(findings, f)
		}
	}
	return findings
}

func (q *inquiry) hasARPFlux(node string, rail int) bool {
	findings := q.hostRouting()
	for _, w := range q.peers {
		findings = append(findings, w.View.Findings...)
	}
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Kind == KindARPFlux && f.Suspect == node && f.rail() == rail })
}

// fellSilent leaves a leaf as the only rival of its ports when two of them no longer
// hear its answers to traceroute. No one port accounts for that.
func (q *inquiry) fellSilent(s suspicion) suspicion {
	for _, leaf := range s.rivals {
		under := func(p part) bool {
			return leaf.kind == leafPart && p.kind == portPart && p.rail == leaf.rail && q.groupOf(p.node) == leaf.node
		}
		deaf := 0
		for _, p := range s.rivals {
			if !under(p) {
				continue
			}
			if r := q.node(p.node).rail(p.rail); r.GatewayHeard && r.GatewayAnswer == Fail {
				deaf++
			}
		}
		if deaf >= 2 {
			s.rivals = slices.DeleteFunc(slices.Clone(s.rivals), under)
			break
		}
	}
	return s
}

// answered clears a part by a gateway's answer to traceroute. The answer clears
// the port that got it. It clears the leaf only if the same leaf is silent
// towards another node, as a leaf can answer and still forward nothing.
func (q *inquiry) answered(suspect part) bool {
	switch suspect.kind {
	case portPart:
		return q.node(suspect.node).rail(suspect.rail).GatewayAnswer == Pass
	case leafPart:
		var answers, silent bool
		for _, n := range q.nodes() {
			if q.groupOf(n.Name) == suspect.node {
				answers = answers || n.rail(suspect.rail).GatewayAnswer == Pass
				silent = silent || n.rail(suspect.rail).GatewayAnswer == Fail
			}
		}
		return answers && silent
	default:
		return false
	}
}

func (q *inquiry) deadFinding(s suspicion) Finding {
	f := q.blame(s)
	f.Severity = Critical
	culprit := s.rivals[0]
	switch {
	case f.Tier == TierNIC:
		f.Kind = KindPortDead
		f.Summary = fmt.Sprintf("%s has link, but all %d cells through it fail while its leaf works for others.%s",
			railName(q.node(culprit.node), culprit.rail), len(s.paths), s.direction())
		f.NextStep = "Check the leaf port's state and filters, then swap the cable, then the NIC."
		if !slices.ContainsFunc(s.paths, func(p path) bool { return p.ipCell.Result != Pass }) {
			f.NextStep = "IP still passes there, so check the NIC's RDMA state and GID, and the leaf port's filters."
		}
	case f.Tier == TierLeaf && culprit.kind == leafPart:
		f.Kind = KindLeafDead
		f.Summary = fmt.Sprintf("Nothing passes %s: all %d cells through it fail, between %s.", q.describe(culprit), len(s.paths), s.ends())
		f.NextStep = "Check that the leaf is running and forwarding."
	case f.Tier == TierLeaf:
		f.Kind = KindRailIsolated
		f.Summary = fmt.Sprintf("Rail %d works under its own leaf, but all %d cells that use that leaf's uplinks fail.", culprit.rail, len(s.paths))
		f.NextStep = "Check the leaf's uplinks and its routes to the spines."
	default:
		if word, ok := q.peersWord(s, KindPortDead, KindLeafDead, KindRailIsolated); ok {
			return word
		}
		f.Kind = KindPathDead
		f.Summary = fmt.Sprintf("%d cells fail between %s. The fault is in %s.", len(s.paths), s.ends(), q.candidates(s))
		f.NextStep = s.experiment()
	}
	return f
}
