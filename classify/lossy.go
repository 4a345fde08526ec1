package classify

import (
	"fmt"
	"slices"
)

const (
	// backgroundLoss is the loss that a healthy path may show. Less than about
	// four times this is left to alerts on the probe counters.
	backgroundLoss = 0.005
	leastLoss      = 0.02
	// flowsPerPath caps the weight of a path through the spines: its probes
	// repeat a few flows, and each flow always takes the same spine.
	flowsPerPath = 16
)

// lossyParts names what loses some of the probes on cells that still pass.
func (q *inquiry) lossyParts() (findings []Finding) {
	if !q.ownLoss(func(c Cell) int { return c.Lost }) {
		return nil
	}
	samples := q.samples(func(c Cell) (int, int) { return c.Sent, c.Lost })
	for _, s := range weigh(samples, backgroundLoss) {
		if s.loss >= leastLoss && slices.ContainsFunc(s.paths, func(p path) bool { return p.own && p.cell.Lost+p.ipCell.Lost > 0 }) {
			findings = append(findings, q.lossFindings(s)...)
		}
	}
	return findings
}

// ownLoss reports whether we lost enough probes ourselves to look into it.
func (q *inquiry) ownLoss(lost func(Cell) int) bool {
	total := 0
	return q.ownCell(func(_ Pair, c Cell) bool {
		total += lost(c)
		return total >= 3
	})
}

// samples adds up both layers of every passing path.
func (q *inquiry) samples(count func(Cell) (sent, lost int)) (samples []sample) {
	for _, p := range q.allPaths() {
		sent, lost := count(p.cell)
		if p.main.Method != UDP && !p.ipOnly && p.ipCell.Result == Pass {
			ipSent, ipLost := count(p.ipCell)
			sent, lost = sent+ipSent, lost+ipLost
		}
		if p.cell.Result != Pass || sent <= 0 || lost < 0 || lost > sent {
			continue
		}
		s := sample{path: p, sent: float64(sent), lost: float64(lost)}
		if p.climbs() {
			// Little loss cannot come from a few unlucky flows, and keeps more weight.
			weight := min(1, flowsPerPath/s.sent/max(0.125, min(1, 4*s.lost/s.sent)))
			s.sent, s.lost = s.sent*weight, s.lost*weight
		}
		samples = append(samples, s)
	}
	return samples
}

func (q *inquiry) lossFindings(s suspicion) []Finding {
	f := q.blame(s)
	f.Severity = Warning
	culprit := s.rivals[0]
	if slices.ContainsFunc(s.rivals, func(p part) bool { return p.kind == spinePart }) {
		if spines := q.spineFindings(s); len(spines) > 0 {
			return spines
		}
	}
	switch f.Tier {
	case TierNIC:
		f.Kind = KindPortLossy
		f.Summary = fmt.Sprintf("%s loses %s of round trips, while paths that avoid it do not.%s",
			railName(q.node(culprit.node), culprit.rail), percent(s.loss), s.direction())
		f.NextStep = "Read the error counters at both ends of the cable, and clean or replace the cable or its optics."
	case TierLeaf:
		f.Kind = KindLeafLossy
		f.Summary = fmt.Sprintf("%s of round trips through %s are lost, between %s alike.", percent(s.loss), q.describe(culprit), s.ends())
		f.NextStep = "Read the leaf's drop and error counters, on its uplinks too."
	case TierSpine:
		f.Kind, f.Severity = KindSpineDrops, Critical
		f.Summary = fmt.Sprintf("%s of round trips through %s are lost, and traceroute has not singled one out.", percent(s.loss), q.describe(culprit))
		f.NextStep = "Compare the packets in and out of each spine, or drain them one at a time."
	default:
		if before, ok := q.blamedBefore(s, KindPortLossy, KindLeafLossy, KindSpineDrops); ok {
			return []Finding{before}
		}
		if word, ok := q.peersWord(s, KindPortLossy, KindLeafLossy); ok {
			return []Finding{word}
		}
		f.Kind = KindPathLossy
		f.Summary = fmt.Sprintf("%s of round trips are lost between %s. The fault is in %s.", percent(s.loss), s.ends(), q.candidates(s))
		f.NextStep = s.experiment()
	}
	return []Finding{f}
}
