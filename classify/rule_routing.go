package classify

import (
	"fmt"
	"slices"
)

// A routingFault is a host setting, with the reasons for which it makes cells fail: at
// the host itself, and as a prober sees it.
type routingFault struct {
	kind         Kind
	ours, theirs Reason
	summary      string // takes the node and its rails
}

func routingFaults() []routingFault {
	return []routingFault{
		{KindNoRoute, NoRoute, PeerNoRoute, "%s has no route from %s to some of its peers' rails."},
		{KindWrongEgress, WrongEgress, PeerWrongEgress, "%s routes by destination alone: traffic from %s would leave by another interface."},
		{
			KindStrictRPFilter, ReversePath, "", "%s drops what other rails send to %s: rp_filter is strict there, " +
				"and the best route back is by another interface.",
		},
		{KindARPFlux, WrongReturn, WrongArrival, "On %s, packets for %s come in by another interface, so the wrong NIC answers ARP."},
	}
}

func (w peerResult) reportsRoutingFault() bool {
	return slices.ContainsFunc(w.View.Findings, func(f Finding) bool {
		return slices.ContainsFunc(routingFaults(), func(r routingFault) bool { return r.kind == f.Kind })
	})
}

// hostRouting reports cells that a host's own settings break.
func (a *analysis) hostRouting() (findings []Finding) {
	for _, r := range routingFaults() {
		var ours []Pair
		var peers []string
		for _, w := range a.peers {
			if cells := a.accountFor(w, failsWith(r.ours)); len(cells) > 0 {
				ours, peers = append(ours, cells...), append(peers, w.Name)
			}
			findings = append(findings, a.peerRouting(r, w)...)
		}
		if len(ours) > 0 {
			findings = append(findings, a.routingFinding(r, a.Node.Name, ours).against(peers...))
		}
	}
	return findings
}

func (a *analysis) peerRouting(r routingFault, w peerResult) []Finding {
	cells := a.accountFor(w, failsWith(r.theirs))
	k := slices.IndexFunc(w.View.Findings, func(f Finding) bool { return f.Kind == r.kind })
	if k >= 0 {
		// The peer knows more about itself than its silence tells us.
		own := w.View.Findings[k].labelsAndWords()
		cells = append(cells, a.accountFor(w, func(p Pair, c Cell) bool {
			onItsRail := own.Rail == nil && p.Cross() || p.Dst == own.rail() && (p.Cross() || r.kind == KindARPFlux)
			return c.Reason.inNetwork() && onItsRail && a.design.carries(p) != Fail
		})...)
		own.Severity = a.routingSeverity(r, cells)
		if len(cells) > 0 {
			return []Finding{own.onNode(w.Name, own.Rail).against(w.Name)}
		}
	}
	if len(cells) == 0 {
		return nil
	}
	for i, p := range cells {
		cells[i] = Pair{p.Dst, p.Src}
	}
	return []Finding{a.routingFinding(r, w.Name, cells).against(w.Name)}
}

// routingFinding takes cells whose source is the suspect's rail.
func (a *analysis) routingFinding(r routingFault, suspect string, cells []Pair) Finding {
	var rails []int
	for _, p := range cells {
		rails = append(rails, p.Src)
	}
	rails = distinct(rails)
	f := NewFinding(r.kind, fmt.Sprintf(r.summary, suspect, railList(rails))).onNode(suspect, onlyRail(rails))
	f.Severity = a.routingSeverity(r, cells)
	return f
}

func (a *analysis) routingSeverity(r routingFault, cells []Pair) Severity {
	if r.kind == KindARPFlux && !slices.ContainsFunc(cells, func(p Pair) bool { return !p.Cross() }) {
		return Warning // it is never the design
	}
	return a.cellSeverity(cells)
}
