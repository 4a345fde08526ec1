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
			// A slight fault within one that is taken may be no more than a rate that is not quite even.
			// Narrower parts may have been given some of that one's time.
			ofThePart := func(f Fault) bool {
				return slices.ContainsFunc(s.faults[part], func(own *fitted) bool { return own.hasRateOf(f) })
			}
			joins := func(f Fault) bool {
				return f.resembles(main) || f.overlaps(main) && f.Rate > main.Rate && ofThePart(f)
			}
			members := slices.DeleteFunc(slices.Clone(within), func(f Fault) bool { return !joins(f) })
			if !slices.Contains(members, main) || !slices.ContainsFunc(members, func(f Fault) bool { return f.Part != main.Part }) {
				continue
			}
			within = slices.DeleteFunc(within, func(f Fault) bool { return f.resembles(main) })
			if s.standIn(part, members, covered[part], mayReplace) {
				replaced = true
				break
			}
		}
	}
	return replaced
}

// leewayAt returns the share of their score that several parts may owe to having a rate each. A heavy loss leaves them none.
func leewayAt(rate, leeway float64) float64 {
	if rate >= heavyRate {
		return 0
	}
	return leeway
}

// resembles reports whether two faults have much of their time in common, and rates that one cause may give.
func (f Fault) resembles(other Fault) bool {
	const oneIn = 3
	common, whole := min(f.End, other.End)-max(f.Start, other.Start)+1, max(f.End, other.End)-min(f.Start, other.Start)+1
	return oneIn*common >= whole && f.hasRateOf(other)
}

func (f Fault) hasRateOf(other Fault) bool {
	return max(f.Rate, other.Rate) < alikeRates*min(f.Rate, other.Rate)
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

// An explanation is faults that have been taken one after another, in the place of some members.
type explanation struct {
	proposal
	// adds holds the score that each member has had in it, which is 0 for one that was not needed.
	adds map[Fault]float64
}

// clearsPartOf reports whether it does without a member's part. One that keeps all parts is no simpler, and only has more rates to fit.
func (e explanation) clearsPartOf(member Fault) bool {
	return !slices.ContainsFunc(e.faults, func(f Fault) bool { return f.Part == member.Part })
}

// explainAnew takes some faults, and then each member that is still worth it, at its best rate.
func (s *solver) explainAnew(first proposal, members []Fault, refit func(Fault) proposal) explanation {
	e := explanation{first, map[Fault]float64{}}
	s.take(first.faults)
	for _, f := range members {
		p := refit(f)
		s.take(p.faults)
		e.faults, e.score, e.adds[f] = append(e.faults, p.faults...), e.score+p.score, p.score
	}
	s.drop(e.faults)
	return e
}

// standIn compares some faults with a part in their place. If the part has some of them itself, the others are also tried without it.
// Fitted one at a time, faults that share their losses would each keep their share.
func (s *solver) standIn(part int, members []Fault, outages []*Outage, mayReplace bool) (replaced bool) {
	whole := s.spanning(part, members)
	edges := s.edges(whole)
	s.attach(edges...)
	defer s.detach(edges...)
	refit := func(f Fault) proposal { return s.rescore(f.Part, interior([]Fault{f}, whole, edges)) }
	own := 0.0
	for _, f := range members {
		s.drop([]Fault{f})
		for _, inner := range interior([]Fault{f}, whole, edges) {
			own += likelihoodOf(s.Parts[f.Part].Modes[f.Mode], inner.Start, inner.End).score(f.Rate) - s.priorOf(inner, nil)
		}
	}
	others := slices.DeleteFunc(slices.Clone(members), func(f Fault) bool { return f.Part == part })
	first := s.propose(part, interior(whole.Faults, whole, edges), whole.overlaps)
	wide := s.explainAnew(first, others, refit)
	best, leeway := proposal{faults: members, score: own + 1}, misfit // equal explanations must not take turns
	if first.faults != nil && slices.ContainsFunc(others, wide.clearsPartOf) && wide.score > best.score {
		best, replaced = wide.proposal, true
	}
	var rivals []explanation
	if first.faults != nil {
		rivals = append(rivals, wide)
	}
	if len(others) < len(members) {
		leeway = unevenness
		if narrow := s.explainAnew(proposal{}, others, refit); narrow.score > best.score {
			rivals = append(rivals, narrow)
			best, replaced = narrow.proposal, true
		}
	}
	if replaced && mayReplace {
		s.take(best.faults)
		return true
	}
	s.take(members)
	toBeat := (1-leewayAt(whole.Main().Rate, leeway))*max(best.score, wide.score) - NamingOdds
	filled := s.fills(members, whole.Main())
	for _, o := range outages {
		doesWithout := func(e explanation) bool {
			adds, tried := e.adds[o.Main()]
			return tried && e.score-adds >= toBeat
		}
		inDoubt := slices.ContainsFunc(rivals, doesWithout) || filled && slices.Contains(others, o.Main())
		if inDoubt && !slices.Contains(o.Rivals, part) {
			o.Rivals = append(o.Rivals, part)
		}
	}
	return false
}

// fills reports whether some faults make up most of a wider one. Only the rest of its flows can clear that. The scores
// cannot, as they come mostly from repeats, where several parts with a rate and a start each always fit a little better.
func (s *solver) fills(members []Fault, wide Fault) bool {
	all, theirs := s.Parts[wide.Part].Modes[0].passed(wide.Start, wide.End), 0.0
	for _, f := range members {
		if f.Part != wide.Part {
			theirs += s.Parts[f.Part].Modes[f.Mode].passed(f.Start, f.End)
		}
	}
	rest := all - theirs
	return wide.Rate*(rest-theirs) < NamingOdds
}
