package classify

import (
	"fmt"
	"slices"
)

// A hostRule turns cells that fail for one reason into a finding at tier host.
type hostRule struct {
	kind         Kind
	ours, theirs Reason
	summary      string // takes the node and its rails
	next         string
}

func hostRules() []hostRule {
	const policy = "Give each rail a routing table with a default route by its own gateway, and select it with " +
		"`ip rule add from ADDRESS table N` and `ip rule add oif INTERFACE table N`."
	return []hostRule{
		{KindNoRoute, NoRoute, PeerNoRoute, "%s has no route from %s to some of its peers' rails.", policy},
		{KindWrongEgress, WrongEgress, PeerWrongEgress, "%s routes by destination alone: traffic from %s would leave by another interface.", policy},
		{
			KindStrictRPFilter, ReversePath, "",
			"%s drops what other rails send to %s: rp_filter is strict there, and the best route back is by another interface.",
			"Set net.ipv4.conf.all.rp_filter and each rail's rp_filter to 2, or add `ip rule add from ADDRESS table N` for each rail.",
		},
		{
			KindARPFlux, WrongReturn, WrongArrival,
			"On %s, packets for %s come in by another interface, so the wrong NIC answers ARP.",
			"Set net.ipv4.conf.all.arp_ignore to 1 or 2 and arp_announce to 2, then flush the neighbour tables.",
		},
	}
}

func (k Kind) blocksOnHost() bool {
	return k == KindNoRoute || k == KindWrongEgress || k == KindStrictRPFilter || k == KindARPFlux
}

// hostRouting reports cells that a host's own settings break.
func (q *inquiry) hostRouting() (findings []Finding) {
	for _, rule := range hostRules() {
		var ours []Pair
		for _, w := range q.peers {
			ours = append(ours, failing(w.Matrices, rule.ours)...)
			theirs := failing(w.Matrices, rule.theirs)
			for i, p := range theirs {
				theirs[i] = Pair{p.Dst, p.Src}
			}
			// The peer knows more about itself than its silence tells us.
			if k := slices.IndexFunc(w.View.Findings, func(f Finding) bool { return f.Kind == rule.kind }); k >= 0 && len(theirs) > 0 {
				f := w.View.Findings[k]
				f.Severity = q.routingSeverity(rule, theirs)
				findings = append(findings, f)
			} else if len(theirs) > 0 {
				findings = append(findings, q.hostFinding(rule, w.Name, theirs))
			}
		}
		if len(ours) > 0 {
			findings = append(findings, q.hostFinding(rule, q.Node.Name, ours))
		}
	}
	return findings
}

func failing(matrices []Matrix, reason Reason) (cells []Pair) {
	for _, m := range matrices {
		for p, c := range m.All {
			if c.Result == Fail && c.Reason == reason && reason != "" {
				cells = append(cells, p)
			}
		}
	}
	return cells
}

// hostFinding takes cells whose source is the suspect's rail.
func (q *inquiry) hostFinding(rule hostRule, suspect string, cells []Pair) Finding {
	var rails []int
	for _, p := range cells {
		rails = append(rails, p.Src)
	}
	rails = distinct(rails)
	return Finding{
		Kind: rule.kind, Severity: q.routingSeverity(rule, cells), Tier: TierHost, Suspect: suspect, Rail: onlyRail(rails),
		Summary: fmt.Sprintf(rule.summary, suspect, railList(rails)), NextStep: rule.next,
	}
}

func (q *inquiry) routingSeverity(rule hostRule, cells []Pair) Severity {
	switch {
	case slices.ContainsFunc(cells, func(p Pair) bool { return !p.Cross() }):
		return Critical // no design cuts a rail off from itself
	case rule.kind == KindARPFlux, q.Verdict == Planes && slices.ContainsFunc(cells, q.shouldPass):
		return Warning
	default:
		return q.designSeverity()
	}
}

// neighbourTable warns before the table fills: from then on, other programs'
// queue pairs fail to connect.
func (q *inquiry) neighbourTable() []Finding {
	n := q.Node
	if n.NeighbourLimit == 0 || n.Neighbours*10 < n.NeighbourLimit*8 {
		return nil
	}
	return []Finding{{
		Kind: KindNeighbourTable, Severity: Warning, Tier: TierHost, Suspect: n.Name,
		Summary:  fmt.Sprintf("The neighbour table of %s holds %d of at most %d entries.", n.Name, n.Neighbours, n.NeighbourLimit),
		NextStep: fmt.Sprintf("Raise %s, and gc_thresh1 and gc_thresh2 with it.", n.NeighbourSetting),
	}}
}
