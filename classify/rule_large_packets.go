package classify

import "fmt"

// largePackets names what drops packets of full path MTU and lets small ones by.
func (a *analysis) largePackets() (findings []Finding) {
	if !a.ownLoss(func(c Cell) int { return c.LargeLost }) {
		return nil
	}
	samples := a.samples(func(c Cell) (int, int) { return c.LargeSent, c.LargeLost })
	for _, s := range explainLoss(samples, 0.02) {
		// Random loss hits large packets too, and is another rule's business.
		var sent, lost int
		for _, p := range s.paths {
			sent, lost = sent+p.cell.Sent, lost+p.cell.Lost
		}
		if s.loss > 0.95 {
			s.loss = 1
		}
		if s.ours() && (s.loss == 1 || s.loss > 0.2 && float64(lost) < leastLoss*float64(sent)) {
			findings = append(findings, a.largeFinding(s))
		}
	}
	return findings
}

func (a *analysis) largeFinding(s fault) Finding {
	f := a.blame(NewFinding(KindLargeLost, ""), s)
	share, where := "All", list(s.candidates, "or")
	if s.loss < 1 {
		f.Severity, share = Warning, percent(s.loss)+" of"
	}
	if s.involves(upperComponent) {
		if stop, _ := a.whereItStops(Large, KindLargeLost, s.crossedBy); stop.culprit.address.IsValid() {
			f = stop.culprit.blame(f)
			where = fmt.Sprintf("the %ss, after %s", f.Tier, stop.last)
		}
	}
	if named, ok := a.namedByPeer(s, KindLargeLost); ok && f.Tier == TierUnknown {
		return named
	}
	f.Summary = fmt.Sprintf("%s packets of full path MTU are lost in %s, while small ones pass.", share, where)
	if a.LargestPacket > 0 {
		f.Summary += fmt.Sprintf(" The largest IP packet that passes has %d bytes.", a.LargestPacket)
	}
	return f
}
