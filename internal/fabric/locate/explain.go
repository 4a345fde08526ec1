package locate

import (
	"math"
	"slices"
)

// This file works out what the faults that are taken do to each flow, which is what a further one is scored against.

// A fitted fault is one that the search has taken, for now.
type fitted struct {
	Fault
	// from and to are the bins whose losses it explains. They reach further than it does, as a
	// fault starts and ends within a bin, and the nodes' clocks differ.
	from, to int
	scorer   scorer
	// unpinned is set if it is dead, and no flow is known to cross it. It would else hide its losses from parts that do better for them.
	unpinned bool
	// flows counts those that have losses for it to explain.
	flows int
}

func (s *solver) fit(f Fault) *fitted {
	pinned := slices.ContainsFunc(s.Parts[f.Part].Modes[f.Mode], func(t Term) bool { return t.Share == 1 })
	from, to := s.reach(f)
	return &fitted{Fault: f, from: from, to: to, scorer: *scorerOf(f.Rate), unpinned: !pinned && f.Rate >= surelyLost}
}

// reach returns the bins that a fault may have begun and ended in: those beside its own. Where its flows sent nothing in them,
// it may have done so beyond that gap. That matters in a long bin, where its few moments look like the faults of smaller parts.
func (s *solver) reach(f Fault) (from, to int) {
	mode := s.Parts[f.Part].Modes[f.Mode]
	beyondGap := func(beside, step int) int {
		bin := beside
		for bin >= 0 && bin < s.Bins && !mode.sentIn(bin) {
			bin += step
		}
		if bin >= 0 && bin < s.Exact {
			return bin
		}
		return beside
	}
	return beyondGap(f.Start-1, -1), beyondGap(f.End+1, 1)
}

// A cause is a fault that a flow crosses by some chance.
type cause struct {
	*fitted
	share float64
	// odds are those of the share, as a logarithm.
	odds float64
}

// explain works out what a flow's causes do to it. Whether it crosses one is the same for all of its
// samples, so the flow is a mixture: of crossing only the sure ones, and the likely ones too.
func (f *Flow) explain(background float64) {
	defer f.countOpen()
	for i := range f.Samples {
		f.Samples[i].perhaps = float32(background)
	}
	unsure := make([]cause, 0, 8)
	for _, c := range f.causes {
		if c.share < 1 {
			unsure = append(unsure, c)
		} else {
			f.cross(c)
		}
	}
	for i := range f.Samples {
		f.Samples[i].sure = f.Samples[i].perhaps
	}
	f.odds, f.mayCross, f.belief = 0, false, 1
	for len(unsure) > 0 {
		// Where any one of several would do, as with two dead spines, their odds add up.
		best, bestOdds, anyOdds := 0, math.Inf(-1), math.Inf(-1)
		for k, c := range unsure {
			odds := c.odds + f.scoreOf(c)
			if odds > bestOdds {
				best, bestOdds = k, odds
			}
			anyOdds = logAdd(anyOdds, odds)
		}
		if f.mayCross && bestOdds <= 0 {
			break
		}
		f.cross(unsure[best])
		f.odds, f.mayCross = f.odds+anyOdds, true
		if unsure[best].unpinned {
			f.belief = min(f.belief, float32(unsure[best].share))
		}
		unsure = slices.Delete(unsure, best, best+1)
	}
}

// chanceOfLoss is what the faults found so far most likely do to a sample.
func (f *Flow) chanceOfLoss(sample Sample) float32 {
	if f.odds > 0 {
		return max(sample.sure, f.belief*sample.perhaps)
	}
	return sample.sure
}

// isOpen is false for the losses of a dead part, which leave nothing for another to explain.
func (f *Flow) isOpen(sample Sample) bool {
	return f.chanceOfLoss(sample) < surelyLost
}

// avoidsAllFaults reports whether it is sure to cross none of those in whose time it has lost a probe.
func (f *Flow) avoidsAllFaults() bool {
	crossesOne := slices.ContainsFunc(f.causes, func(c cause) bool { return c.share == 1 })
	return len(f.causes) == 0 || !crossesOne && f.odds < -NamingOdds
}

func (f *Flow) countOpen() {
	before, surprised := f.open, f.surprise
	f.open, f.surprise = 0, 0
	var chance float32
	var ofOne float64
	for _, i := range f.losing {
		s := f.Samples[i]
		if !f.isOpen(s) {
			continue
		}
		if c := f.chanceOfLoss(s); c != chance {
			chance, ofOne = c, -math.Log(float64(c))
		}
		f.open, f.surprise = f.open+int(s.Lost), f.surprise+float64(s.Lost)*ofOne
	}
	for i := 0; i < len(f.groups) && f.open+before > 0; i++ {
		f.groups[i].open += f.open - before
		f.groups[i].surprise += f.surprise - surprised
		f.groups[i].changes++
	}
}

func (f *Flow) cross(c cause) {
	during := f.within(c.from, c.to)
	for i, s := range during {
		during[i].perhaps = float32(either(float64(s.perhaps), c.Rate))
	}
}

// scoreOf leaves out what has arrived in a fault's first and last bin, which were partly sound.
func (f *Flow) scoreOf(c cause) (score float64) {
	var passed int32
	for _, s := range f.within(c.from, c.to) {
		if bin := int(s.Bin); bin > c.Start && bin < c.End {
			passed += s.Passed
		}
		if s.Lost > 0 {
			score += float64(s.Lost) * c.scorer.ofLoss(s.perhaps)
		}
	}
	return score + float64(passed)*c.scorer.passScore
}
