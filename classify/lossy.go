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
	for _, s := range apart(samples) {
		if s.loss >= leastLoss && slices.ContainsFunc(s.paths, func(p path) bool { return p.own && p.cell.Lost+p.ipCell.Lost > 0 }) {
			findings = append(findings, q.lossFindings(s)...)
		}
	}
	return findings
}

// apart weighs the samples. A spine that drops whole flows costs each path another
// share, which can pass for faults anywhere. Where there is a sign of that, the
// spines alone must explain the paths through them, and any other fault must show
// on the paths that stay under one leaf.
func apart(samples []sample) []suspicion {
	found := weigh(samples, backgroundLoss)
	uplinks := 0
	upper := slices.ContainsFunc(found, func(s suspicion) bool {
		if s.involves(uplinkPart) {
			uplinks++
		}
		return s.involves(spinePart) || uplinks > 1 || len(found) > 1 && s.involves(uplinkPart) || s.worseAbove()
	})
	if !upper {
		return found
	}
	below := weigh(slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return s.climbs() }), backgroundLoss)
	// One lossy leaf, with nothing to tell it from the spines above it, is one fault.
	if len(found) == 1 && len(below) == 0 && found[0].involves(spinePart) {
		return found
	}
	var above []sample
	for _, s := range samples {
		if s.climbs() {
			for _, b := range below {
				if b.covers(s.path) { // take out what the fault below costs
					s.lost = max(0, s.sent-(s.sent-s.lost)/(1-min(b.loss+0.1, 0.9)))
				}
			}
			s.parts = slices.DeleteFunc(slices.Clone(s.parts), func(p part) bool { return p.kind != spinePart })
			above = append(above, s)
		}
	}
	spines := weigh(above, backgroundLoss)
	// Unless the spines also beat the leaves in a fair contest, those stay rivals.
	if !slices.ContainsFunc(found, func(s suspicion) bool { return s.tier() == TierSpine }) {
		for k := range spines {
			for _, s := range found {
				spines[k].rivals = append(spines[k].rivals, s.rivals...)
			}
			slices.SortFunc(spines[k].rivals, part.compare)
			spines[k].rivals = slices.Compact(spines[k].rivals)
		}
	}
	return append(spines, below...)
}

// worseAbove reports whether a port's or leaf's paths lose far more when they climb.
func (s suspicion) worseAbove() bool {
	var sent, lost [2]float64
	for _, p := range s.paths {
		tier := 0
		if p.climbs() {
			tier = 1
		}
		sent[tier], lost[tier] = sent[tier]+float64(p.cell.Sent), lost[tier]+float64(p.cell.Lost)
	}
	return min(sent[0], sent[1]) >= 30 && lost[1]/sent[1] > lost[0]/sent[0]+0.2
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
	if s.involves(spinePart) {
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
