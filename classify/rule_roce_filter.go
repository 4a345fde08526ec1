package classify

import (
	"fmt"
	"slices"
)

// roceFilter says where RoCE stops on a fabric that carries other IP across rails.
func (a *analysis) roceFilter() []Finding {
	// Nodes under other leaves lose even the same rail, and with it the controls.
	cutOff := func(w peerResult) bool {
		return !w.rdma.m.anyPass() && w.rdma.m.Shape() == ShapeDead && matrixOf(w.Matrices, UDP).anyPass()
	}
	anyCutOff := slices.ContainsFunc(a.peers, cutOff)
	if a.Verdict != RDMARailOnly && !anyCutOff {
		return nil
	}
	filtered := func(t Trace) bool {
		w := a.peer(t.Peer)
		return w.rdma.m.fails(t.Src, t.Dst) && matrixOf(w.Matrices, UDP).passes(t.Src, t.Dst) &&
			(w.rdma.m.Controlled(Pair{t.Src, t.Dst}) || cutOff(w))
	}
	stop, located := a.whereItStops(RoCE, KindRoCEFiltered, filtered)
	if !located && a.Verdict != RDMARailOnly {
		return nil
	}
	var peers []string
	for _, w := range a.peers {
		if w.Verdict == RDMARailOnly || cutOff(w) {
			peers = append(peers, w.Name)
		}
	}
	f := NewFinding(KindRoCEFiltered, "IP crosses rails and RoCE does not, and traceroute has not shown where it stops.").
		against(peers...).among(SwitchPart(AnyLeaf), SwitchPart(AnySpine))
	f.Severity = a.designSeverity()
	if anyCutOff {
		f.Severity = Critical // no design does that
	}
	if located {
		f.Summary = fmt.Sprintf("Packets to UDP 4791 get as far as %s, hop %d, and no further, while those to an ordinary port go on.",
			stop.last, stop.hop+1)
		f.NextStep = "Ask for the filters that match UDP 4791 on that router, on its peers in the tier, and on the way into the next hop."
	}
	if stop.culprit.address.IsValid() {
		f = stop.culprit.blame(f)
	}
	return []Finding{f}
}
