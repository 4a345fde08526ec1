package classify

import (
	"fmt"
	"slices"
)

// largePackets names what drops packets of full path MTU and lets small ones by.
func (q *inquiry) largePackets() (findings []Finding) {
	if !q.ownLoss(func(c Cell) int { return c.LargeLost }) {
		return nil
	}
	samples := q.samples(func(c Cell) (int, int) { return c.LargeSent, c.LargeLost })
	for _, s := range weigh(samples, 0.02) {
		// Random loss hits large packets too, and is another rule's business.
		var sent, lost int
		for _, p := range s.paths {
			sent, lost = sent+p.cell.Sent, lost+p.cell.Lost
		}
		all := s.loss > 0.95
		if s.ours() && (all || s.loss > 0.2 && float64(lost) < leastLoss*float64(sent)) {
			findings = append(findings, q.largeFinding(s, all))
		}
	}
	return findings
}

func (q *inquiry) largeFinding(s suspicion, all bool) Finding {
	f := q.blame(s)
	f.Kind, f.Severity = KindLargeLost, Warning
	share, where := percent(s.loss)+" of", q.candidates(s)
	if all {
		f.Severity, share = Critical, "All"
	}
	affected := func(peer string, pair Pair) bool {
		return slices.ContainsFunc(s.paths, func(p path) bool { return p.own && p.to == peer && p.Pair == pair })
	}
	if s.involves(spinePart) {
		// A router with a small MTU drops a packet on the way in or on the way out.
		stop, ok := q.whereItStops(Large, KindLargeLost, affected)
		if ok && stop.tier() == TierSpine {
			f.Tier, f.Suspect, f.Rail, where = TierSpine, stop.router.String(), nil, "the spines, after "+stop.router.String()
		}
	}
	if word, ok := q.peersWord(s, KindLargeLost); ok && f.Tier == TierUnknown {
		return word
	}
	f.Summary = fmt.Sprintf("%s packets of full path MTU are lost in %s, while small ones pass.", share, where)
	if q.LargestPacket > 0 {
		f.Summary += fmt.Sprintf(" The largest IP packet that passes has %d bytes.", q.LargestPacket)
	}
	f.NextStep = "Raise the MTU there to match the rails. Jobs connect, then hang on their first large message."
	return f
}
