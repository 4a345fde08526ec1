package classify

import (
	"fmt"
	"slices"
	"time"
)

// slowParts reports a rail whose fastest recent round trip is far above its siblings'.
func (a *analysis) slowParts() (findings []Finding) {
	if !slices.ContainsFunc(a.ownLinks(), a.hasSlowCell) {
		return nil
	}
	limits := map[*link]time.Duration{}
	for i := range a.links {
		limits[&a.links[i]] = a.rttLimit(a.links[i])
	}
	var fast, slow []path
	for _, p := range a.allPaths() {
		switch {
		case p.cell.Result != Pass || p.cell.RTT == 0 || p.ipOnly:
		case isSlow(p.cell, limits[p.link]):
			slow = append(slow, p)
		case p.cell.RTT <= limits[p.link]/2:
			fast = append(fast, p)
		}
	}
	for _, s := range eliminate(fast, slow, func(path, component) bool { return false }) {
		if !s.ours() {
			continue
		}
		p := s.paths[0]
		f := a.blame(NewFinding(KindSlowPath, fmt.Sprintf("The fastest round trip from rail %d of %s to rail %d of %s takes %s, "+
			"against %s on other rails. The delay is in %s.",
			p.Src, p.from, p.Dst, p.to, p.cell.RTT.Round(time.Microsecond), usualRTT(p.main).Round(time.Microsecond),
			list(s.candidates, "or"))), s)
		if f.Tier != TierNIC {
			// A queue in a switch may be the doing of what lies behind it.
			f = f.among(f.Parts()...)
			f.Tier, f.Suspect, f.Culprit = TierUnknown, "", nil
			if named, ok := a.namedByPeer(s, KindSlowPath); ok {
				f = named
			}
		}
		findings = append(findings, f)
	}
	return findings
}

func (a *analysis) hasSlowCell(l link) bool {
	limit := a.rttLimit(l)
	for _, c := range l.main.All {
		if isSlow(c, limit) {
			return true
		}
	}
	return false
}

func isSlow(c Cell, limit time.Duration) bool {
	const lasting = 6 // echoes
	return c.Result == Pass && c.Sent-c.Lost >= lasting && c.RTT > limit
}

// rttLimit returns the round trip above which neither the hosts' scheduling nor
// one busy switch port explains a cell's delay.
func (a *analysis) rttLimit(l link) time.Duration {
	const queueing = 500 * time.Microsecond
	usual, scheduling := usualRTT(l.main), a.node(l.from).Lag+a.node(l.to).Lag
	return max(4*usual, usual+max(queueing, 2*scheduling))
}

// usualRTT returns the lower quartile over the cells: one slow rail is in up to three of four.
func usualRTT(m Matrix) time.Duration {
	var rtts []time.Duration
	for _, c := range m.All {
		if c.Result == Pass && c.RTT > 0 {
			rtts = append(rtts, c.RTT)
		}
	}
	if len(rtts) == 0 {
		return 0
	}
	slices.Sort(rtts)
	return rtts[(len(rtts)-1)/4]
}
