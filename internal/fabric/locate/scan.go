package locate

import (
	"math"
	"slices"
)

// This file finds change points: the bins in which a part's faults start and end. It treats each sample as
// a flow of its own, so that scores add up over bins. That is rough, and what it proposes is then scored exactly.

// A histogram counts a group's samples that are alike, so that each share of it can be scored without going through its flows.
type histogram struct {
	// passes holds the probes that arrived. No fault changes those.
	passes []alike
	// losses holds the samples with open losses, as they were after so many changes.
	losses  []alike
	changes int
}

// alike are so many samples of one bin, with the same counts and the same chance of a loss.
type alike struct {
	bin, count, passed, lost int32
	without                  float32
}

// add is written out, as the compiler unrolls no loop and this is the innermost.
func (r *byRate) add(o *byRate, times float64) {
	r[0], r[1], r[2], r[3] = r[0]+times*o[0], r[1]+times*o[1], r[2]+times*o[2], r[3]+times*o[3]
	r[4], r[5], r[6], r[7] = r[4]+times*o[4], r[5]+times*o[5], r[6]+times*o[6], r[7]+times*o[7]
}

// roughScores returns those of a sample. They are good until the next call.
func (s *solver) roughScores(passed, lost int32, without float32, share float64) *byRate {
	key := scramble(scramble(0, uint32(passed), uint32(lost)), math.Float32bits(without), math.Float32bits(float32(share)))
	kept := &s.samples[key%uint64(len(s.samples))]
	if kept.key != key {
		kept.key = key
		crossing := chanceOf(share)
		for i, rate := range scannedRates() {
			kept.scores[i] = crossing.mix(lossScore(lost, without, rate) + float64(passed)*s.passScores[i])
		}
	}
	return &kept.scores
}

// sampleScores are the rough ones of the last sample that has had a place in the solver's cache.
type sampleScores struct {
	key    uint64
	scores byRate
}

// termScores are the rough scores of a group at one share, as they were after so many changes.
type termScores struct {
	bins    []byRate
	changes int
}

// addScores adds a term's rough scores to those of each bin. It keeps those of a large group, which many parts and modes share.
func (s *solver) addScores(bins []byRate, term Term) {
	const large = 24 // flows, which then take about as much memory as the scores
	if len(term.Group.Lossy) < large {
		s.sumScores(bins, term)
		return
	}
	kept := s.terms[term]
	if kept == nil {
		kept = &termScores{bins: make([]byRate, len(bins)), changes: -1}
		s.terms[term] = kept
	}
	if kept.changes != term.Group.changes {
		clear(kept.bins)
		s.sumScores(kept.bins, term)
		kept.changes = term.Group.changes
	}
	for bin := range bins {
		bins[bin].add(&kept.bins[bin], 1)
	}
}

func (s *solver) sumScores(bins []byRate, term Term) {
	g := term.Group
	onePass := *s.roughScores(1, 0, 1, term.Share)
	for bin, c := range g.Clean {
		if c.Passed >= 2*c.Samples && c.Samples > 0 { // many probes of one flow clear no more than that flow
			bins[bin].add(s.roughScores(int32(c.Passed/c.Samples), 0, 1, term.Share), float64(c.Samples))
		} else if c.Passed > 0 {
			bins[bin].add(&onePass, float64(c.Passed))
		}
	}
	if len(g.Lossy) == 0 {
		return
	}
	if g.histogram == nil {
		g.histogram = &histogram{passes: s.countPasses(g), changes: -1}
	}
	if h := g.histogram; h.changes != g.changes {
		h.losses, h.changes = s.countLosses(g, h.losses[:0]), g.changes
	}
	var last alike
	var scores byRate
	for _, samples := range [][]alike{g.histogram.passes, g.histogram.losses} {
		for _, a := range samples {
			if a.passed != last.passed || a.lost != last.lost || a.without != last.without {
				last, scores = a, *s.roughScores(a.passed, a.lost, a.without, term.Share)
				if a.lost > 0 && a.passed > 0 { // its passes have been counted
					scores.add(s.roughScores(a.passed, 0, 1, term.Share), -1)
				}
			}
			bins[a.bin].add(&scores, float64(a.count))
		}
	}
}

// fewProbes is the size up to which samples are counted in a table. Nearly all are that small.
const fewProbes = 8

func (s *solver) countPasses(g *Group) (passes []alike) {
	for _, f := range g.Lossy {
		for _, sample := range f.Samples {
			if sample.Passed > fewProbes {
				passes = append(passes, alike{sample.Bin, 1, sample.Passed, 0, 1})
			} else if sample.Passed > 0 {
				s.table[sample.Passed-1][sample.Bin]++
			}
		}
	}
	s.emptyTable(func(bin, count, probes int32) { passes = append(passes, alike{bin, count, probes, 0, 1}) })
	return passes
}

func (s *solver) countLosses(g *Group, losses []alike) []alike {
	if g.open == 0 {
		return losses
	}
	background := float32(s.background)
	for _, f := range g.Lossy {
		for i := 0; i < len(f.losing) && f.open > 0; i++ {
			switch sample := f.Samples[f.losing[i]]; {
			case !f.isOpen(sample):
			case sample.Passed == 0 && sample.Lost <= fewProbes && f.chanceOfLoss(sample) == background:
				s.table[sample.Lost-1][sample.Bin]++
			default:
				losses = append(losses, alike{sample.Bin, 1, sample.Passed, sample.Lost, f.chanceOfLoss(sample)})
			}
		}
	}
	s.emptyTable(func(bin, count, probes int32) { losses = append(losses, alike{bin, count, 0, probes, background}) })
	return losses
}

func (s *solver) emptyTable(take func(bin, count, probes int32)) {
	for row, counts := range s.table {
		for bin, count := range counts {
			if count > 0 {
				take(int32(bin), count, int32(row+1))
				counts[bin] = 0
			}
		}
	}
}

// scoreBins returns a mode's rough scores in each bin. They are good until the next call.
func (s *solver) scoreBins(mode Mode) []byRate {
	clear(s.binScores)
	for _, term := range mode {
		s.addScores(s.binScores, term)
	}
	return s.binScores
}

// fades reports whether a fault that has been taken out fits better with an earlier end, if not by enough to have one.
func (s *solver) fades(f Fault) bool {
	var sum byRate
	var ending float64
	for _, bin := range s.scoreBins(s.Parts[f.Part].Modes[f.Mode])[f.Start : f.End+1] {
		sum.add(&bin, 1)
		ending = max(ending, slices.Max(sum[:]))
	}
	return ending > max(0, slices.Max(sum[:]))+fadingOdds
}

// scan returns those that are wanted of the likeliest faults of one mode of a part, with their rough score net of the priors.
// It is Viterbi's algorithm, with a state for each rate and one for no fault.
func (s *solver) scan(part, mode int, wanted func(Fault) bool) proposal {
	const sound = len(byRate{})
	if s.Parts[part].Modes[mode].open() < fewestLosses {
		return proposal{part: part}
	}
	bins, rates := s.scoreBins(s.Parts[part].Modes[mode]), scannedRates()
	var best [sound + 1]float64
	for state := range sound {
		best[state] = math.Inf(-1)
	}
	for bin := range bins {
		leader := likeliest(best[:])
		leading, came := best[leader], &s.cameFrom[bin]
		came[sound] = uint8(sound)
		if leading-endOdds > best[sound] {
			best[sound], came[sound] = leading-endOdds, uint8(leader)
		}
		for state := range sound {
			came[state] = uint8(state)
			if leading-s.prior >= best[state] { // a tie goes to the later start
				best[state], came[state] = leading-s.prior, uint8(leader)
			}
			best[state] += bins[bin][state]
			if rates[state] < s.leastRate/2 {
				best[state] = math.Inf(-1)
			}
		}
	}
	state := likeliest(best[:])
	p := proposal{part: part}
	var faults []Fault
	ended := false
	for bin, end := len(bins)-1, len(bins)-1; bin >= 0; bin-- {
		before := int(s.cameFrom[bin][state])
		if before == state {
			continue
		}
		if state != sound && wanted(Fault{Start: bin, End: end}) {
			faults = append(faults, Fault{part, mode, bin, end, rates[state]})
			score := -s.prior
			for _, one := range bins[bin : end+1] {
				score += one[state]
			}
			if score > p.peak {
				p.peak, p.strongestScanned = score, faults[len(faults)-1]
			}
			p.score += score
			if ended {
				p.score -= endOdds
			}
		}
		state, end, ended = before, bin-1, state == sound
	}
	slices.Reverse(faults)
	p.faults = joinAlike(faults)
	return p
}

// likeliest prefers the last of equal states.
func likeliest(scores []float64) (state int) {
	for i, score := range scores {
		if score >= scores[state] {
			state = i
		}
	}
	return state
}

// joinAlike makes one fault of those that follow each other at neighbouring rates, as the true one may lie between the two.
func joinAlike(faults []Fault) (joined []Fault) {
	rates := scannedRates()
	for i, f := range faults {
		if i > 0 && faults[i-1].End+1 == f.Start && max(f.Rate, faults[i-1].Rate) < deadRate {
			if step := slices.Index(rates[:], f.Rate) - slices.Index(rates[:], joined[len(joined)-1].Rate); step*step <= 1 {
				joined[len(joined)-1].End = f.End
				continue
			}
		}
		joined = append(joined, f)
	}
	return joined
}
