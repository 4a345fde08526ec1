package classify

import (
	"fmt"
	"slices"
)

// peerStates reports peers that we cannot measure, or measure with two answers.
func (a *analysis) peerStates() (findings []Finding) {
	// All nodes share the list, so naming this one would make an alert for each.
	if a.PeerListError != "" {
		findings = append(findings, NewFinding(KindPeerListStale,
			fmt.Sprintf("The list of peers that %s uses may be old or not whole: %s.", a.Node.Name, a.PeerListError)))
	}
	for _, name := range a.SharedNames {
		f := NewFinding(KindNameShared, fmt.Sprintf("Two hosts with other ports are both called %s, and one of them is not probed.", name))
		f.Suspect = name // and no culprit, as the name is not one host's
		findings = append(findings, f)
	}
	for _, w := range a.peers {
		switch {
		case w.APIError != "" && slices.ContainsFunc(w.Matrices, Matrix.anyPass):
			summary := fmt.Sprintf("%s echoes probes on its rails, but its node API does not answer %s: %s.", w.Name, a.Node.Name, w.APIError)
			findings = append(findings, NewFinding(KindManagementLost, summary).against(w.Name))
		case w.APIError != "":
			f := NewFinding(KindPeerUnreachable, fmt.Sprintf("%s gives no evidence: %s.", w.Name, w.APIError)).against(w.Name)
			f.Suspect = w.Name // and no culprit: the way to it may be at fault
			findings = append(findings, f)
		case w.Unmatched:
			findings = append(findings, a.unmatched(w).against(w.Name))
		}
		if w.dissent != "" || w.RCFailures >= 3 {
			findings = append(findings, a.methodsDisagree(w))
		}
	}
	return findings
}

func (a *analysis) unmatched(w peerResult) Finding {
	f := NewFinding(KindRailsUnmatched, fmt.Sprintf("%s has %d rails and %s has %d, "+
		"and neither PCI addresses nor the addressing plan say which is which.",
		a.Node.Name, len(a.Node.Rails), w.Name, len(w.Rails)))
	thirdNodeAgrees := slices.ContainsFunc(a.peers, func(o peerResult) bool { return !o.Unmatched && len(o.Rails) == len(a.Node.Rails) })
	switch {
	case thirdNodeAgrees, len(a.Node.Rails) > len(w.Rails):
		return f.onNode(w.Name, nil)
	case len(a.Node.Rails) < len(w.Rails):
		return f.onNode(a.Node.Name, nil)
	}
	f.Summary = fmt.Sprintf("%s and %s give the same NICs different rail numbers.", a.Node.Name, w.Name)
	f.NextStep = "Restart railscope on the node whose NICs came up late, or list the rails in order with --rail.devices."
	return f.among(HostPart(a.Node.Name), HostPart(w.Name))
}

func (a *analysis) methodsDisagree(w peerResult) Finding {
	summary := fmt.Sprintf("Against %s, RC connections fail on cells where UD loses nothing.", w.Name)
	if w.dissent != "" {
		summary = fmt.Sprintf("Against %s, %s and %s give opposite results for the same cell, each with passing controls.", w.Name,
			w.rdma.m.Method, w.dissent)
		a.accountFor(w, func(p Pair, _ Cell) bool { return p.Cross() })
	}
	return NewFinding(KindMethodsDisagree, summary).against(w.Name)
}
