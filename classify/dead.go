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
		if s.ours() {
			findings = append(findings, q.deadFinding(s))
		}
	}
	return findings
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
