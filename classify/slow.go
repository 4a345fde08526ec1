package classify

import (
	"fmt"
	"slices"
	"time"
)

// slowParts reports a rail whose fastest recent round trip is far above its siblings'.
func (q *inquiry) slowParts() (findings []Finding) {
	if !slices.ContainsFunc(q.links[:len(q.peers)], q.hasSlowCell) {
		return nil
	}
	limits := map[*link]time.Duration{}
	for i := range q.links {
		limits[&q.links[i]] = q.rttLimit(q.links[i])
	}
	var fast, slow []path
	for _, p := range q.allPaths() {
		switch {
		case p.cell.Result != Pass || p.cell.RTT == 0 || p.ipOnly:
		case isSlow(p.cell, limits[p.link]):
			slow = append(slow, p)
		case p.cell.RTT <= limits[p.link]/2:
			fast = append(fast, p)
		}
	}
	for _, s := range eliminate(fast, slow, func(path, part) bool { return false }) {
		if !s.ours() {
			continue
		}
		p := s.paths[0]
		f := Finding{
			Kind: KindSlowPath, Severity: Warning, Tier: TierUnknown, Rail: s.rail(),
			Summary: fmt.Sprintf("The fastest round trip from rail %d of %s to rail %d of %s takes %s, against %s on other rails. The delay is in %s.",
				p.Src, p.from, p.Dst, p.to, p.cell.RTT.Round(time.Microsecond), usualRTT(p.main).Round(time.Microsecond), q.candidates(s)),
			NextStep: "Read the pause and congestion counters on that rail, and compare ib_write_lat there with another rail.",
		}
		if s.tier() == TierNIC {
			f.Tier, f.Suspect = TierNIC, s.rivals[0].node
		} else if word, ok := q.peersWord(s, KindSlowPath); ok {
			f = word
		}
		findings = append(findings, f)
	}
	return findings
}

func (q *inquiry) hasSlowCell(l link) bool {
	limit := q.rttLimit(l)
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
func (q *inquiry) rttLimit(l link) time.Duration {
	const queueing = 500 * time.Microsecond
	usual, scheduling := usualRTT(l.main), q.node(l.from).Lag+q.node(l.to).Lag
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
