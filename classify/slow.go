package classify

import (
	"fmt"
	"slices"
	"time"
)

// slowParts reports a rail whose fastest recent round trip is far above its siblings'.
func (q *inquiry) slowParts() (findings []Finding) {
	if !slices.ContainsFunc(q.links[:len(q.peers)], q.hasSlowRail) {
		return nil
	}
	var fast, slow []path
	for _, p := range q.allPaths() {
		switch {
		case p.cell.Result != Pass || p.cell.RTT == 0:
		case !p.Cross() && q.isSlow(*p.link, p.Src):
			slow = append(slow, p)
		case p.cell.RTT <= 2*usualRTT(p.main):
			fast = append(fast, p)
		}
	}
	for _, s := range eliminate(fast, slow, func(path, part) bool { return false }) {
		if !s.ours() {
			continue
		}
		p := s.paths[0]
		f := Finding{
			Kind: KindSlowPath, Severity: Warning, Tier: TierUnknown, Rail: new(p.Src),
			Summary: fmt.Sprintf("The fastest round trip on rail %d from %s to %s takes %s, against %s on other rails. The delay is in %s.",
				p.Src, p.from, p.to, p.cell.RTT.Round(time.Microsecond), usualRTT(p.main).Round(time.Microsecond), q.candidates(s)),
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

func (q *inquiry) hasSlowRail(l link) bool {
	for rail := range l.main.rails() {
		if q.isSlow(l, rail) {
			return true
		}
	}
	return false
}

func (q *inquiry) isSlow(l link, rail int) bool {
	const (
		lasting = 6 // probes
		// floor is above the queueing that one busy switch port adds.
		floor = 500 * time.Microsecond
	)
	c, usual := l.main.At(rail, rail), usualRTT(l.main)
	scheduling := q.node(l.from).Lag + q.node(l.to).Lag
	return c.Result == Pass && c.Sent-c.Lost >= lasting && usual > 0 && c.RTT > 4*usual && c.RTT-usual > max(floor, 2*scheduling)
}

// usualRTT returns the lower median over the same-rail cells.
func usualRTT(m Matrix) time.Duration {
	var rtts []time.Duration
	for rail := range m.rails() {
		if c := m.At(rail, rail); c.Result == Pass && c.RTT > 0 {
			rtts = append(rtts, c.RTT)
		}
	}
	if len(rtts) == 0 {
		return 0
	}
	slices.Sort(rtts)
	return rtts[(len(rtts)-1)/2]
}
