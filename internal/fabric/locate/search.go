package locate

import (
	"cmp"
	"slices"
)

// This file fits the faults together: it takes the likeliest again and again, and then fits each anew beside the others.

// A turn is a part's place in the queue. Its score is the best that any one of its faults may have.
type turn struct {
	proposal
	// stage says how closely that has been worked out, and taken how many faults had been by then.
	stage stage
	taken int
}

type stage int

const (
	bounded stage = iota
	scannedRoughly
	scoredExactly
)

// addFaults takes further faults, the likeliest first, and reports whether there were any. It goes by single faults, as
// a wide part would otherwise gather up many that have nothing in common. A score falls as others take its losses,
// so each is worked out more closely only when its turn has come.
func (s *solver) addFaults() (added bool) {
	var queue []*turn
	taken, inOrder := 0, func(a, b *turn) int { return cmp.Or(cmp.Compare(a.score, b.score), b.part-a.part) }
	enqueue := func(p proposal, score float64, stage stage) {
		if score > 0 {
			p.score = score
			t := &turn{p, stage, taken}
			k, _ := slices.BinarySearchFunc(queue, t, inOrder)
			queue = slices.Insert(queue, k, t)
		} else {
			s.reject(p.part)
		}
	}
	for _, part := range s.suspects {
		if atMost := s.bound(part); atMost > 0 && !s.stillRejected(part) {
			queue = append(queue, &turn{proposal: proposal{part: part, score: atMost}})
		}
	}
	slices.SortFunc(queue, inOrder)
	for len(queue) > 0 {
		next := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		part := proposal{part: next.part}
		switch atMost := s.bound(next.part); {
		case next.taken != taken && atMost < next.score/2: // between two takes a turn only moves on, so the loop ends
			enqueue(part, atMost, bounded)
		case next.stage == bounded || next.taken != taken && next.stage == scannedRoughly:
			rough := s.rough(next.part, anyFault)
			enqueue(rough, rough.peak/nearlyAll, scannedRoughly)
		case next.stage == scannedRoughly && !s.promises(next.proposal):
			s.reject(next.part)
		case next.stage == scannedRoughly || next.taken != taken:
			p := s.propose(next.part, nil, anyFault)
			enqueue(p, p.peak, scoredExactly)
		default:
			if faults := slices.DeleteFunc(next.strongest(), s.has); len(faults) > 0 {
				s.take(s.preferDead(faults))
				taken, added = taken+1, true
				enqueue(part, min(next.peak, s.bound(next.part)), bounded)
			}
		}
	}
	return added
}

// reject notes how much was left to explain when a part was found to have no further fault.
func (s *solver) reject(part int) {
	terms := s.Parts[part].Modes[0]
	s.rejected[part] = s.rejected[part][:0]
	for _, term := range terms {
		s.rejected[part] = append(s.rejected[part], term.Group.surprise)
	}
}

// stillRejected reports whether next to nothing has been left open for such a part since. It need then not be tried again.
func (s *solver) stillRejected(part int) bool {
	const refitted = 0.02 // the share by which a surprise moves when the rates of other faults are fitted again
	var more float64
	for i, before := range s.rejected[part] {
		more += max(0, s.Parts[part].Modes[0][i].Group.surprise-(1+refitted)*before)
	}
	return s.rejected[part] != nil && more < 1
}

// preferDead takes a fault for dead if that fits nearly as well. The flows of faults that are yet to be
// found lower its best rate, which would leave all of its own losses open. It is fitted anew beside those.
func (s *solver) preferDead(faults []Fault) []Fault {
	for i, f := range faults {
		if f.Rate < heavyRate || f.Rate >= surelyLost {
			continue
		}
		if l := likelihoodOf(s.Parts[f.Part].Modes[f.Mode], f.Start, f.End); l.score(deadRate) >= nearlyAll*l.score(f.Rate) {
			faults[i].Rate, s.provisional[f.Part] = deadRate, true
		}
	}
	return faults
}

// has reports whether a fault has been taken, at whatever rate.
func (s *solver) has(f Fault) bool {
	return slices.ContainsFunc(s.faults[f.Part], func(o *fitted) bool { return o.Mode == f.Mode && o.Start == f.Start && o.End == f.End })
}

// strongest returns the faults that are about as sure as the surest.
func (p proposal) strongest() (faults []Fault) {
	for i, f := range p.faults {
		if p.scores[i] >= p.peak/2 {
			faults = append(faults, f)
		}
	}
	return faults
}

// takeBest gives a part the faults that are worth it, and returns their score. One direction may lose at another rate than the other.
// The times that it had are tried too, as the scan does not see the losses that other faults may explain.
func (s *solver) takeBest(part int, had []Fault) (score float64) {
	for range min(2, len(s.Parts[part].Modes)) {
		p := s.endSooner(s.propose(part, had, anyFault))
		had = nil
		s.take(p.faults)
		score += p.score
		if p.faults == nil {
			break
		}
	}
	return score
}

// entangled reports whether other parts' faults explain some of the same losses. It returns those
// that have nearly no others, and whose rates are too alike for one of the two to stand out.
func (s *solver) entangled(part int) (some bool, within []Fault) {
	shared := map[*fitted]int{}
	for _, term := range s.Parts[part].terms() {
		for _, flow := range term.Group.Lossy {
			for i := 0; i < len(flow.causes) && len(flow.causes) > 1; i++ {
				other := flow.causes[i]
				k := slices.IndexFunc(flow.causes, func(own cause) bool {
					return own.Part == part && other.Part != part && flow.LostIn(max(other.from, own.Start), min(other.to, own.End)) > 0
				})
				some = some || k >= 0
				if k >= 0 && other.Rate < min(surelyLost, alikeRates*flow.causes[k].Rate) {
					shared[other.fitted]++
				}
			}
		}
	}
	for f, count := range shared {
		if float64(count) >= nearlyAll*float64(f.flows) && slices.Contains(s.faults[f.Part], f) {
			within = append(within, f.Fault)
		}
	}
	slices.SortFunc(within, func(a, b Fault) int { return cmp.Or(a.Part-b.Part, a.Start-b.Start, a.Mode-b.Mode) })
	return some, within
}

// refit fits each part anew beside all others, and reports whether any has lost all of its faults.
// The widest go first, as they are the ones that may have stood in for others.
func (s *solver) refit() (dropped bool) {
	var order []proposal
	for part := range s.faults {
		width := 0
		for _, term := range s.Parts[part].terms() {
			width += len(term.Group.Lossy)
		}
		order = append(order, proposal{part: part, score: float64(width)})
	}
	slices.SortFunc(order, byScore)
	before := len(s.faults)
	for _, p := range order {
		if s.faults[p.part] == nil {
			continue
		}
		entangled, _ := s.entangled(p.part)
		// One that stands alone, in one piece and far above any background, would get the same fit again.
		const farAbove = 100 * mostBackground
		if own := s.faults[p.part]; !entangled && len(own) == 1 && own[0].Rate >= farAbove && !s.provisional[p.part] {
			continue
		}
		delete(s.provisional, p.part)
		had := s.faultsOf(p.part)
		s.drop(had)
		s.takeBest(p.part, timesOfDead(had))
		if entangled {
			s.absorb(p.part)
		}
	}
	return len(s.faults) < before
}

// timesOfDead returns a dead part's faults in their order, without those that overlap an earlier one. For another part it returns nil.
func timesOfDead(faults []Fault) (kept []Fault) {
	if !(proposal{faults: faults}).reaches(surelyLost) {
		return nil
	}
	for _, f := range slices.SortedStableFunc(slices.Values(faults), func(a, b Fault) int { return a.Start - b.Start }) {
		if kept == nil || f.Start > kept[len(kept)-1].End {
			kept = append(kept, f)
		}
	}
	return kept
}

// absorb tries a part in the place of those within it. Fitted one at a time, two that share one loss each keep their share of it.
func (s *solver) absorb(part int) {
	_, within := s.entangled(part)
	if within == nil {
		return
	}
	before, gain := append(s.faultsOf(part), within...), 0.0
	for _, f := range before {
		s.drop([]Fault{f})
		gain -= likelihoodOf(s.Parts[f.Part].Modes[f.Mode], f.Start, f.End).score(f.Rate) - s.priorOf(f, before)
	}
	var after []Fault
	for _, f := range before {
		var score float64
		f.Rate, score = likelihoodOf(s.Parts[f.Part].Modes[f.Mode], f.Start, f.End).fitRate(f.Rate, s.leastRate)
		score -= s.priorOf(f, before)
		if score > 0 {
			s.take([]Fault{f})
			after, gain = append(after, f), gain+score
		}
	}
	if gain <= 0 {
		s.drop(after)
		s.take(before)
	}
}
