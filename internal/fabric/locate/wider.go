package locate

import (
	"cmp"
	"maps"
	"slices"
)

// This file tries one part in the place of several within it, such as a leaf for its ports and uplinks.
// Tried against one of them at a time, it would find the others' losses explained and their arrivals against it.

// widen makes such a part the rival of the outages that it may stand for. If it does better, it may be taken, and the search must go on.
func (s *solver) widen(outages []Outage, mayReplace bool) (replaced bool) {
	covered := map[int][]*Outage{}
	for i := 0; i < len(outages) && len(s.faults) > 1; i++ {
		o := &outages[i]
		for part, share := range o.shares {
			if share >= nearlyAll*min(1, o.shares[o.Part()]) {
				covered[part] = append(covered[part], o)
			}
		}
	}
	for _, part := range slices.Sorted(maps.Keys(covered)) {
		var within []Fault
		for _, o := range covered[part] {
			main := o.Main()
			if s.losesTooLittle(part, main) {
				continue
			}
			if within == nil {
				within = s.faultsWithin(part)
			}
			members := slices.DeleteFunc(slices.Clone(within), func(f Fault) bool { return !f.resembles(main) })
			if !slices.Contains(members, main) || !slices.ContainsFunc(members, func(f Fault) bool { return f.Part != main.Part }) {
				continue
			}
			within = slices.DeleteFunc(within, func(f Fault) bool { return f.resembles(main) })
			replaced = s.standIn(part, members, covered[part], mayReplace) || replaced
		}
	}
	return replaced
}

// resembles reports whether two faults overlap in time, and have rates that one cause may give.
func (f Fault) resembles(other Fault) bool {
	return f.overlaps(other) && max(f.Rate, other.Rate) < alikeRates*min(f.Rate, other.Rate)
}

func (f Fault) overlaps(other Fault) bool { return f.Start <= other.End && other.Start <= f.End }

// losesTooLittle saves the work where a part would have lost far more probes than it has, if it had a fault's rate and time.
func (s *solver) losesTooLittle(part int, like Fault) bool {
	return !slices.ContainsFunc(s.Parts[part].Modes, func(mode Mode) bool {
		return like.Rate*mode.surelyPassed(like.Start+1, like.End-1) <= alikeRates*float64(mode.Lost(like.Start, like.End))
	})
}

// faultsWithin returns those that have next to no losing flows which may not cross a part.
func (s *solver) faultsWithin(part int) (within []Fault) {
	shared := map[*fitted]int{}
	for _, term := range s.Parts[part].Modes[0] {
		for _, flow := range term.Group.Lossy {
			for _, c := range flow.causes {
				shared[c.fitted]++
			}
		}
	}
	for f, count := range shared {
		if float64(count) >= nearlyAll*float64(f.flows) && slices.Contains(s.faults[f.Part], f) {
			within = append(within, f.Fault)
		}
	}
	slices.SortFunc(within, func(a, b Fault) int { return cmp.Or(a.Part-b.Part, a.Start-b.Start, a.Mode-b.Mode) })
	return within
}

// spanning returns an outage of a part, for all the time of some faults.
func (s *solver) spanning(part int, members []Fault) *Outage {
	whole := members[0]
	for _, f := range members {
		whole = Fault{Part: part, Start: min(whole.Start, f.Start), End: max(whole.End, f.End), Rate: max(whole.Rate, f.Rate)}
	}
	return &Outage{Faults: []Fault{whole}, Over: whole.End < s.Bins-1, LastLoss: whole.End}
}

// standIn compares some faults with a part in their place, beside those of them that are still needed then.
func (s *solver) standIn(part int, members []Fault, outages []*Outage, mayReplace bool) (replaced bool) {
	whole := s.spanning(part, members)
	edges := s.edges(whole)
	s.attach(edges...)
	defer s.detach(edges...)
	refit := func(f Fault) proposal { return s.rescore(f.Part, interior([]Fault{f}, whole, edges)) }
	own := 0.0
	for _, f := range members {
		s.drop([]Fault{f})
		own += refit(f).score
	}
	wide := s.propose(part, interior(whole.Faults, whole, edges), whole.overlaps)
	s.take(wide.faults)
	after, score := wide.faults, wide.score
	var needless []Fault
	for _, f := range members {
		p := refit(f)
		s.take(p.faults)
		after, score = append(after, p.faults...), score+p.score
		if p.faults == nil && f.Part != part && wide.faults != nil {
			needless = append(needless, f)
		}
	}
	if needless != nil && score > own+1 && mayReplace {
		return true
	}
	s.drop(after)
	s.take(members)
	for _, o := range outages {
		if slices.Contains(needless, o.Main()) && score >= (1-misfit)*own-NamingOdds && !slices.Contains(o.Rivals, part) {
			o.Rivals = append(o.Rivals, part)
		}
	}
	return false
}
