package locate

import (
	"cmp"
	"slices"
)

// This file finds the best faults of one part, beside those that are taken.

// A proposal is faults of one part, with their score net of the priors.
type proposal struct {
	part   int
	faults []Fault
	score  float64
	// scores holds that of each fault, once they are exact. peak is the highest of any one.
	scores []float64
	peak   float64
	// contested is the part of an exact score that comes from flows whose losses other faults may have caused.
	contested float64
	// strongestScanned is the fault with the peak, in a scan.
	strongestScanned Fault
}

func byScore(a, b proposal) int { return cmp.Or(cmp.Compare(b.score, a.score), a.part-b.part) }

// priorOf returns that against a fault, which is one of some.
func (s *solver) priorOf(f Fault, all []Fault) float64 {
	prior := s.prior
	if s.Parts[f.Part].IsUnusual(f.Mode) {
		prior += unusualOdds
	}
	followed := slices.ContainsFunc(all, func(next Fault) bool { return next.Start == f.End+1 })
	if followed || f.End == s.Bins-1 {
		return prior
	}
	return prior + endOdds
}

// rescore fits the rates of some faults exactly, and leaves out those that are not worth their priors.
func (s *solver) rescore(part int, faults []Fault) proposal {
	p := proposal{part: part}
	for i, f := range faults {
		var score float64
		l := likelihoodOf(s.Parts[part].Modes[f.Mode], f.Start, f.End)
		f.Rate, score = l.fitRate(f.Rate, s.leastRate)
		score -= s.priorOf(faults[i], faults)
		if score > 0 {
			p.faults, p.scores = append(p.faults, f), append(p.scores, score)
			p.score, p.peak = p.score+score, max(p.peak, score)
			p.contested += l.contested(f.Rate)
		}
	}
	return p
}

// simplify tries a proposal with fewer changes of rate. The scan makes too many, as it takes each sample for a flow of its own.
func (s *solver) simplify(p proposal) proposal {
	alike := func(a, b Fault) bool {
		const times = 1.5
		return max(a.Rate, b.Rate) < times*min(a.Rate, b.Rate) && (a.Rate < surelyLost) == (b.Rate < surelyLost)
	}
	var joined []Fault
	for _, f := range p.faults {
		last := len(joined) - 1
		if last >= 0 && joined[last].End+1 == f.Start && alike(f, joined[last]) {
			joined[last].End = f.End
		} else {
			joined = append(joined, f)
		}
	}
	tries := [][]Fault{joined}
	// A dead part seems to recover once another may explain its untraced flows.
	if k := slices.IndexFunc(joined, func(f Fault) bool { return f.Rate >= surelyLost }); k >= 0 && unbroken(joined[k:]) {
		lasting := slices.Clone(joined[:k+1])
		lasting[k].End = joined[len(joined)-1].End
		tries = append(tries, lasting)
	}
	for _, faults := range tries {
		if len(faults) >= len(p.faults) {
			continue
		}
		if simpler := s.rescore(p.part, faults); simpler.score > p.score {
			p = simpler
		}
	}
	return p
}

// endSooner halves a proposal's last fault for as long as that scores more. The scan lets a fault
// go on for losses that another only may have caused, as it cannot see that they are all of a few flows.
func (s *solver) endSooner(p proposal) proposal {
	for p.faults != nil {
		faults := slices.Clone(p.faults)
		last := &faults[len(faults)-1]
		last.End = (last.Start + last.End) / 2
		shorter := s.rescore(p.part, faults)
		if shorter.score <= p.score+1 { // a fault that goes on must not end for a rate that is fitted more closely
			break
		}
		p = shorter
	}
	return p
}

// unbroken reports whether each fault starts as the one before ends.
func unbroken(faults []Fault) bool {
	for i := 1; i < len(faults); i++ {
		if faults[i].Start != faults[i-1].End+1 {
			return false
		}
	}
	return true
}

// bound returns the most that a part can score: that of explaining each of its open losses fully, at no cost.
func (s *solver) bound(part int) float64 {
	var most float64
	for _, mode := range s.Parts[part].Modes {
		if mode.open() >= fewestLosses {
			most = max(most, mode.surprise())
		}
	}
	return most - s.prior
}

// rough returns the best proposal that the scan gives any mode of a part, with the highest peak of all.
func (s *solver) rough(part int, wanted func(Fault) bool) proposal {
	best := proposal{part: part}
	for mode := range s.Parts[part].Modes {
		p := s.scan(part, mode, wanted)
		if p.peak > best.peak {
			best.peak, best.strongestScanned = p.peak, p.strongestScanned
		}
		if p.score > best.score {
			best.score, best.faults = p.score, p.faults
		}
	}
	return best
}

// promises reports whether the strongest fault of a part's scans comes anywhere near its prior, when it is scored exactly.
// Beside a wide fault the scan flatters hundreds of parts, and that saves scoring all their faults and modes.
func (s *solver) promises(rough proposal) bool {
	f := rough.strongestScanned
	if rough.peak <= 0 {
		return false
	}
	const slight = 0.03 // a rate that the flattered fault may hide
	_, score := likelihoodOf(s.Parts[f.Part].Modes[f.Mode], f.Start, f.End).fitRate(f.Rate, s.leastRate)
	if score <= s.prior/2 && f.Rate > slight {
		_, score = likelihoodOf(s.Parts[f.Part].Modes[0], f.Start, f.End).fitRate(slight, s.leastRate)
	}
	return score > s.prior/2
}

// reaches reports whether any of a proposal's faults has some rate.
func (p proposal) reaches(rate float64) bool {
	return slices.ContainsFunc(p.faults, func(f Fault) bool { return f.Rate >= rate })
}

// mayReach reports whether something may turn out to be as good as the best, by their rough scores.
func mayReach(rough, best float64) bool { return rough >= roughness*best-2*NamingOdds }

// propose returns the best further faults of a part, in one mode. The scan's must pass a filter, and like are tried as well.
func (s *solver) propose(part int, like []Fault, wanted func(Fault) bool) proposal {
	const simplerBy = 1 // a later mode must earn its place
	var scans []proposal
	var roughBest float64
	for mode := range s.Parts[part].Modes {
		scans = append(scans, s.scan(part, mode, wanted))
		roughBest = max(roughBest, scans[mode].score)
	}
	best := proposal{part: part}
	for mode, rough := range scans {
		// The scan does not see the losses that other faults may explain, so the plain mode always gets the times that are given.
		plain := mode == 0 && like != nil
		if !plain && (!mayReach(rough.score, roughBest) || mode > 0 && aheadOf(scans, mode) >= mostModes) {
			continue
		}
		// The scan flatters a mode that spares some flows, so one that is not ahead even there is not tried.
		if s.Parts[part].IsUnusual(mode) && rough.score < roughBest {
			continue
		}
		scanned := rough.faults
		alike := slices.Clone(like)
		for i := range alike {
			alike[i].Part, alike[i].Mode = part, mode
		}
		if slices.EqualFunc(alike, scanned, func(a, b Fault) bool { return a.Start == b.Start && a.End == b.End }) {
			alike = nil
		}
		for _, faults := range [][]Fault{scanned, alike} {
			if p := s.simplify(s.rescore(part, faults)); p.faults != nil && (best.faults == nil || p.score > best.score+simplerBy) {
				best = p
			}
		}
	}
	return best
}

// aheadOf counts the scans that are better than one, or as good and earlier.
func aheadOf(scans []proposal, mode int) (count int) {
	for other, p := range scans {
		if p.score > scans[mode].score || p.score == scans[mode].score && other < mode {
			count++
		}
	}
	return count
}

func anyFault(Fault) bool { return true }
