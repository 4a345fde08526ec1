package classify

import (
	"fmt"
	"slices"
)

// peerStates reports peers that we cannot measure, or measure with two answers.
func (q *inquiry) peerStates() (findings []Finding) {
	// All nodes share the list, so naming this one would make an alert for each.
	if q.PeerListError != "" {
		findings = append(findings, Finding{
			Kind: KindPeerListStale, Severity: Warning, Tier: TierHost,
			Summary:  fmt.Sprintf("%s keeps its last good list of peers: %s.", q.Node.Name, q.PeerListError),
			NextStep: "Correct the file of --peer.file, or the name of --peer.dns. Replace a file by renaming, so that it is never half written.",
		})
	}
	for _, w := range q.peers {
		echoes := slices.ContainsFunc(w.Matrices, Matrix.anyPass)
		switch {
		case w.APIError != "" && echoes:
			findings = append(findings, Finding{
				Kind: KindManagementLost, Severity: Warning, Tier: TierUnknown,
				Summary:  fmt.Sprintf("%s echoes probes on its rails, but its node API does not answer %s: %s.", w.Name, q.Node.Name, w.APIError),
				NextStep: "Fetch /-/healthy of both nodes from a third one, to see whose management network is at fault.",
			})
		case w.APIError != "":
			findings = append(findings, Finding{
				Kind: KindPeerUnreachable, Severity: Info, Tier: TierUnknown, Suspect: w.Name,
				Summary:  fmt.Sprintf("%s gives no evidence: %s.", w.Name, w.APIError),
				NextStep: "If the node is meant to be in service, check that railscope runs there and that its web port is open.",
			})
		case w.Unmatched:
			findings = append(findings, q.unmatched(w))
		}
		if w.dissent != "" || w.RCFailures >= 3 {
			findings = append(findings, methodsDisagree(w))
		}
	}
	return findings
}

func (q *inquiry) unmatched(w witness) Finding {
	f := Finding{
		Kind: KindRailsUnmatched, Severity: Warning, Tier: TierHost,
		Summary: fmt.Sprintf("%s has %d rails and %s has %d, and neither PCI addresses nor the addressing plan say which is which.",
			q.Node.Name, len(q.Node.Rails), w.Name, len(w.Rails)),
		NextStep: "Look for a missing NIC with railscope inventory, or list the rails in order with --rail.devices.",
	}
	switch {
	case slices.ContainsFunc(q.peers, func(o witness) bool { return !o.Unmatched && len(o.Rails) == len(q.Node.Rails) }):
		f.Suspect = w.Name // a third node agrees with us
	case len(q.Node.Rails) < len(w.Rails):
		f.Suspect = q.Node.Name
	case len(q.Node.Rails) > len(w.Rails):
		f.Suspect = w.Name
	default:
		f.Summary = fmt.Sprintf("%s and %s give the same NICs different rail numbers.", q.Node.Name, w.Name)
		f.NextStep = "Restart railscope on the node whose NICs came up late, or list the rails in order with --rail.devices."
	}
	return f
}

func methodsDisagree(w witness) Finding {
	summary := fmt.Sprintf("Against %s, RC connections fail on cells where UD loses nothing.", w.Name)
	if w.dissent != "" {
		summary = fmt.Sprintf("Against %s, %s and %s give opposite results for the same cell, each with passing controls.",
			w.Name, w.rdma.m.Method, w.dissent)
	}
	return Finding{
		Kind: KindMethodsDisagree, Severity: Warning, Tier: TierUnknown, Summary: summary,
		NextStep: "Try ibv_rc_pingpong, ibv_ud_pingpong and rping on that cell, and ask whether a switch treats RDMA transports differently.",
	}
}

// unexplained reports matrices that are wrong in a way that no other rule accounts for.
func (q *inquiry) unexplained(others []Finding) (findings []Finding) {
	for _, w := range q.peers {
		for _, m := range w.Matrices {
			if m.Method == ICMP || m.Shape() != ShapeDead || !m.failsInNetwork() || q.swapped(w.Name) {
				continue
			}
			f := Finding{
				Kind: KindNothingEchoes, Severity: Warning, Tier: TierUnknown,
				Summary:  fmt.Sprintf("%s lives, but no %s probe from %s is echoed, not even on the same rail.", w.Name, m.Method, q.Node.Name),
				NextStep: "Check that firewalls pass the UDP port of --probe.port, then ping the peer's rail from the same rail.",
			}
			if m.Method.RDMA() {
				f.NextStep = "Check the GID index and any filter on UDP 4791, then try ibv_rc_pingpong on one rail against a third node."
			}
			findings = append(findings, f)
		}
		explained := slices.ContainsFunc(others, func(f Finding) bool { return f.Severity.AtLeast(Warning) && f.Kind.breaksCells() })
		if !w.Verdict.Conclusive() && w.dissent == "" && w.rdma.m.count(Fail) > 0 && w.rdma.m.Shape() == ShapeRagged && !explained {
			findings = append(findings, Finding{
				Kind: KindRagged, Severity: Warning, Tier: TierUnknown,
				Summary: fmt.Sprintf("%d cross-rail RDMA cells from %s to %s fail and %d pass, in a pattern that no rule explains.",
					w.rdma.m.count(Fail), q.Node.Name, w.Name, w.rdma.m.count(Pass)),
				NextStep: "Probe a third node: cells that fail there too point at this node or its leaves.",
			})
		}
	}
	return findings
}

func (k Kind) breaksCells() bool {
	return k.blocksOnHost() || k == KindNoSharedPKey || k == KindLimitedMembers || k == KindRailsSwapped || k == KindRailIsolated || k == KindSpineDrops
}

func (m Matrix) anyPass() bool {
	for _, c := range m.All {
		if c.Result == Pass {
			return true
		}
	}
	return false
}

func (m Matrix) failsInNetwork() bool {
	for p, c := range m.All {
		if !p.Cross() && c.Result == Fail && c.Reason.inNetwork() {
			return true
		}
	}
	return false
}
