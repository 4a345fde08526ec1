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
			if cells := a.brokenBy(r.ours, w); len(cells) > 0 {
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

// brokenBy returns the cells that fail for a reason, without those for which no route is wanted or would help.
func (a *analysis) brokenBy(reason Reason, w peerResult) []Pair {
	return slices.DeleteFunc(a.accountFor(w, failsWith(reason)), func(p Pair) bool {
		byDesign := a.direct && (reason == NoRoute || reason == PeerNoRoute)
		inAnothersPlace := a.misplaced(a.Node.Name, p.Src) || a.misplaced(w.Name, p.Dst)
		return byDesign || inAnothersPlace || a.sharesAddress(a.Node.Name, p.Src) || a.sharesAddress(w.Name, p.Dst)
	})
}

// latentARPFlux reports rails that answer ARP for each other. Our own probes mend the peers' tables until
// those next expire, so cells that pass do not clear it. A connection keeps the address that it was made with.
func (a *analysis) latentARPFlux() []Finding {
	own := func(f Finding) bool { return f.Kind == KindARPFlux && f.Suspect == a.Node.Name }
	answering := slices.ContainsFunc(a.Node.Rails, func(r Rail) bool { return r.AnswersAnyARP && r.State == Up })
	if !answering || slices.ContainsFunc(a.found, own) {
		return nil
	}
	if !a.railsHearEachOther() && !slices.ContainsFunc(a.Previous.Findings, own) {
		return nil
	}
	f := NewFinding(KindARPFlux, fmt.Sprintf("On %s, rails that share one network answer ARP for each other's addresses. "+
		"A job's connection can get the wrong NIC, even while probes pass.", a.Node.Name)).onNode(a.Node.Name, nil)
	f.Severity = Warning
	return []Finding{f}
}

// railsHearEachOther reports whether one that answers any ARP request reaches a port with no router, as another of our rails does.
func (a *analysis) railsHearEachOther() bool {
	for _, l := range a.ownLinks() {
		for p, c := range l.ip.All {
			for other := range a.Node.Rails {
				o := l.ip.At(other, p.Dst)
				if other != p.Src && a.Node.rail(p.Src).AnswersAnyARP && c.Result == Pass && c.Hops == 1 && o.Result == Pass && o.Hops == 1 {
					return true
				}
			}
		}
	}
	return false
}

func (a *analysis) peerRouting(r routingFault, w peerResult) []Finding {
	cells := a.brokenBy(r.theirs, w)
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
