package locate

import (
	"maps"
	"math"
	"slices"
)

type solver struct {
	*Problem
	// prior is the score that a fault needs. background is what a sound path loses, and leastRate what a faulty part must.
	prior, background, leastRate float64
	// faults holds those that are taken, by part.
	faults map[int][]*fitted
	// provisional marks the parts that have been taken at another rate than their best.
	provisional map[int]bool
	// rejected holds, for a part that has been tried in vain, the surprise that each group of its first mode had then.
	rejected map[int][]float64
	// flows holds all that have lost a probe, and stale those whose causes have just changed.
	flows, stale []*Flow
	// crossings lists the suspects that each group may cross. A suspect has lost enough probes to be tried.
	crossings map[*Group][]crossing
	suspects  []int

	// These save work in scan.
	passScores byRate
	samples    *[keptSamples]sampleScores
	terms      map[Term]*termScores
	binScores  []byRate
	table      [fewProbes][]int32
	cameFrom   [][len(byRate{}) + 1]uint8
}

// A crossing is the chance that a group's flows cross a part.
type crossing struct {
	part  int
	share float64
}

func (p *Problem) newSolver() *solver {
	s := &solver{
		Problem: p, prior: faultOdds + math.Log(float64(max(fewestParts, len(p.Parts)))),
		faults: map[int][]*fitted{}, provisional: map[int]bool{}, rejected: map[int][]float64{}, crossings: map[*Group][]crossing{},
		terms:     map[Term]*termScores{},
		binScores: make([]byRate, p.Bins), cameFrom: make([][len(byRate{}) + 1]uint8, p.Bins),
	}
	for i, rate := range scannedRates() {
		s.passScores[i] = math.Log1p(-rate)
	}
	for row := range s.table {
		s.table[row] = make([]int32, p.Bins)
	}
	s.findSuspects()
	if len(s.suspects) > 0 {
		s.samples = new([keptSamples]sampleScores)
	}
	return s
}

// Solve returns the likeliest faults. It can be called once, as it works on the problem's flows.
func (p *Problem) Solve() Solution {
	s := p.newSolver()
	if len(s.suspects) == 0 {
		return Solution{}
	}
	// The heavy faults come out at any background. What they leave unexplained then gives the true one.
	s.setBackground(s.estimateBackground())
	for _, f := range p.Known {
		s.attach(s.fit(f))
	}
	s.addFaults()
	s.setBackground(s.estimateBackground())
	var solution Solution
	for sweep := 1; ; sweep++ {
		changed := s.refit()
		if s.addFaults() {
			changed = true
			s.refit()
		}
		if changed && sweep < mostSweeps-1 {
			continue
		}
		var replaced bool
		solution.Outages, replaced = s.examine(sweep < mostSweeps)
		if !replaced {
			break
		}
	}
	for _, part := range s.faultyParts() {
		for _, f := range s.faults[part] {
			solution.Faults = append(solution.Faults, f.Fault)
		}
	}
	return solution
}

func (s *solver) faultyParts() []int { return slices.Sorted(maps.Keys(s.faults)) }

// terms returns one for each group with losses in any of a part's modes.
func (p Part) terms() (terms []Term) {
	seen := map[*Group]bool{}
	for _, mode := range p.Modes {
		for _, term := range mode {
			if len(term.Group.Lossy) > 0 && !seen[term.Group] {
				seen[term.Group] = true
				terms = append(terms, term)
			}
		}
	}
	return terms
}

func (s *solver) findSuspects() {
	lost := map[*Group]int{}
	for part := range s.Parts {
		terms, total := s.Parts[part].terms(), 0
		for _, term := range terms {
			g := term.Group
			if _, known := lost[g]; !known {
				for _, f := range g.Lossy {
					lost[g] += f.LostIn(0, s.Bins)
					if !f.listed {
						f.listed = true
						s.flows = append(s.flows, f)
					}
				}
			}
			total += lost[g]
		}
		if total < fewestLosses {
			continue
		}
		s.suspects = append(s.suspects, part)
		for _, term := range terms {
			s.crossings[term.Group] = append(s.crossings[term.Group], crossing{part, term.Share})
		}
	}
}

func (s *solver) setBackground(rate float64) {
	if rate == s.background {
		return
	}
	clear(s.rejected)
	s.background, s.leastRate = rate, max(s.LeastRate, aboveBackground*rate)
	for _, f := range s.flows {
		f.explain(rate)
	}
}

// estimateBackground returns the lowest upper bound that any sample gives, as a fault that is not yet known raises the others.
// It counts flows, not losses: a flow's further ones are mostly of its repeats.
func (s *solver) estimateBackground() float64 {
	const deviations = 3
	lowest := mostBackground
	for i, g := range s.Samples {
		var losing, probes float64
		for _, f := range g.Lossy {
			if f.avoidsAllFaults() {
				losing++
			}
		}
		for _, c := range g.Clean {
			probes += float64(c.Passed)
		}
		// One of n samples misses about ln n losses by luck. The first is no pick among many.
		missed := 1.0
		if i > 0 {
			missed += math.Log(float64(len(s.Samples)))
		}
		lowest = min(lowest, (losing+deviations*math.Sqrt(losing)+missed)/probes)
	}
	return max(lowest, leastBackground, s.Background)
}

// attach makes faults explain the losses of their flows, and detach undoes that.
func (s *solver) attach(faults ...*fitted) {
	for _, f := range faults {
		for _, term := range s.Parts[f.Part].Modes[f.Mode] {
			c := cause{f, term.Share, math.Log(term.Share / (1 - term.Share))}
			for _, flow := range term.Group.Lossy {
				if flow.LostIn(f.from, f.to) > 0 {
					f.flows++
					flow.causes = append(flow.causes, c)
					s.markStale(flow)
				}
			}
		}
	}
	s.explainStale()
}

func (s *solver) detach(faults ...*fitted) {
	for _, f := range faults {
		for _, term := range s.Parts[f.Part].Modes[f.Mode] {
			for _, flow := range term.Group.Lossy {
				if k := slices.IndexFunc(flow.causes, func(c cause) bool { return c.fitted == f }); k >= 0 {
					flow.causes = slices.Delete(flow.causes, k, k+1)
					s.markStale(flow)
				}
			}
		}
	}
	s.explainStale()
}

// markStale has a flow explained once for all of a part's faults, of which one that flaps has many.
func (s *solver) markStale(f *Flow) {
	if !f.stale {
		f.stale = true
		s.stale = append(s.stale, f)
	}
}

func (s *solver) explainStale() {
	for _, f := range s.stale {
		f.stale = false
		f.explain(s.background)
	}
	s.stale = s.stale[:0]
}

func (s *solver) take(faults []Fault) {
	var taken []*fitted
	for _, f := range faults {
		one := s.fit(f)
		taken = append(taken, one)
		s.faults[f.Part] = append(s.faults[f.Part], one)
	}
	s.attach(taken...)
}

func (s *solver) drop(faults []Fault) {
	var dropped []*fitted
	for _, f := range faults {
		k := slices.IndexFunc(s.faults[f.Part], func(taken *fitted) bool { return taken.Fault == f })
		dropped = append(dropped, s.faults[f.Part][k])
		s.faults[f.Part] = slices.Delete(s.faults[f.Part], k, k+1)
		if len(s.faults[f.Part]) == 0 {
			delete(s.faults, f.Part)
		}
	}
	s.detach(dropped...)
}

func (s *solver) faultsOf(part int) (faults []Fault) {
	for _, f := range s.faults[part] {
		faults = append(faults, f.Fault)
	}
	return faults
}
