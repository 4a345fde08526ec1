package locate

import (
	"math"
	"slices"
)

// This file names a part by its posterior: it takes an outage out, and lets all other parts try to explain the same losses.

// examine returns the recent outages. If another explanation beats one, it may take that, and the search must then go on.
func (s *solver) examine(mayReplace bool) (outages []Outage, replaced bool) {
	for _, part := range s.faultyParts() {
		all := s.outagesOf(part)
		repeats := len(all) > 1
		recent := slices.DeleteFunc(all, func(o Outage) bool { return o.End() < min(s.Exact, s.Recent) })
		for _, o := range recent {
			s.drop(o.Faults)
			s.describe(&o)
			o.PassesFlows = s.passesFlows(&o)
			o.Fading = !o.Over && s.fades(o.Main())
			var better []Fault
			unusual := s.Parts[part].IsUnusual(o.Main().Mode) // what it says of the map bears on all others, however old it is
			if o.End() >= s.Recent || repeats || unusual {
				better = s.compare(&o)
			}
			if better != nil && mayReplace {
				s.take(better)
				replaced = true
				continue
			}
			if repeats && o.Over && !o.Sure {
				_, o.Carriers = s.sharesOf(o.Flows, nearlyAll)
			}
			o.firstRate = s.rateAfterStart(o.Faults[0])
			s.take(o.Faults)
			if o.Flows != nil {
				outages = append(outages, o)
			}
		}
	}
	replaced = s.widen(outages, mayReplace) || replaced
	for _, o := range outages {
		o.Faults[0].Rate = o.firstRate
	}
	return outages, replaced
}

// rateAfterStart returns the rate of a fault that has been taken out. A long first bin was partly sound, and would dilute it.
func (s *solver) rateAfterStart(f Fault) float64 {
	if f.Start >= s.Exact {
		return f.Rate
	}
	rate, score := likelihoodOf(s.Parts[f.Part].Modes[f.Mode], f.Start+1, f.End).fitRate(f.Rate, s.leastRate)
	if score <= 0 {
		return f.Rate
	}
	return rate
}

func (s *solver) outagesOf(part int) (outages []Outage) {
	faults := s.faultsOf(part)
	slices.SortStableFunc(faults, func(a, b Fault) int { return a.Start - b.Start })
	for _, f := range faults {
		if last := len(outages) - 1; last >= 0 && outages[last].goesOnAs(f) {
			outages[last].Faults = append(outages[last].Faults, f)
		} else {
			outages = append(outages, Outage{Faults: []Fault{f}})
		}
	}
	return outages
}

// goesOnAs reports whether a fault is the next of an outage. Slight loss that lasts after heavy loss
// is an outage of its own, as the heavy loss says nothing of whose it is. So is heavy loss after that, which has an edge of its own.
func (o *Outage) goesOnAs(f Fault) bool {
	slight := slighterBy*f.Rate < o.Main().Rate && f.End > o.End()+tailBins
	heavy := f.Rate > slighterBy*o.Main().Rate && o.End() > o.Start()+tailBins
	return f.Start <= o.End()+1 && !slight && !heavy
}

// describe finds the flows and the last loss of an outage that has been taken out.
func (s *solver) describe(o *Outage) {
	o.Over = o.End() < s.Bins-1
	seen := map[*Flow]bool{}
	for _, f := range o.Faults {
		for _, term := range s.Parts[f.Part].Modes[f.Mode] {
			share, scorer := chanceOf(term.Share), scorerOf(f.Rate)
			for _, flow := range term.Group.Lossy {
				last := flow.lastLossTo(f)
				if last < 0 {
					continue
				}
				t, _ := flow.tally(share, f.Start, f.End)
				t.eitherOdds = logAdd(0, t.odds)
				if scorer.score(&t) <= 0 {
					continue
				}
				o.LastLoss = max(o.LastLoss, last)
				if !seen[flow] {
					seen[flow] = true
					o.Flows = append(o.Flows, flow)
				}
			}
		}
	}
}

// passesFlows reports whether far more of the flows that are known to cross a dead part have passed it than its rate allows.
// The likelihood forgives that, as it bounds what a flow can clear, and counts a losing flow's every repeat.
func (s *solver) passesFlows(o *Outage) bool {
	main := o.Main()
	if main.Rate < surelyLost {
		return false
	}
	pinned := slices.DeleteFunc(slices.Clone(s.Parts[main.Part].Modes[main.Mode]), func(t Term) bool { return t.Share < 1 })
	l := likelihoodOf(pinned, main.Start+1, min(main.End, o.LastLoss)-1)
	var losing, passing float64
	for k, t := range l.tallies {
		if t.losses[0].count > 0 {
			losing += l.counts[k]
		} else {
			passing += l.counts[k]
		}
	}
	for _, c := range l.clean {
		passing += c.flows
	}
	const mostLost = 0.8 // a fifth may be misplaced
	seen, refuted := Refutes(losing, passing, surelyLost)
	return refuted && seen < mostLost
}

// lastLossTo returns the last bin with a loss that a fault explains better than the sure others do, or -1.
func (f *Flow) lastLossTo(fault Fault) int {
	for _, s := range slices.Backward(f.Samples) {
		if bin := int(s.Bin); s.Lost > 0 && bin >= fault.Start && bin <= fault.End && float64(s.sure) < fault.Rate {
			return bin
		}
	}
	return -1
}

// edges returns faults that explain the first and the last bin of an outage, and nothing else. In those bins some
// nodes probed before the change and some after it, which would speak for the ports of the nodes that lost.
func (s *solver) edges(o *Outage) (edges []*fitted) {
	main := o.Main()
	edge := func(from, to int) *fitted {
		f := Fault{Part: main.Part, Mode: main.Mode, Start: from, End: from - 1, Rate: main.Rate}
		return &fitted{Fault: f, from: from, to: to, scorer: *scorerOf(f.Rate)}
	}
	before, after := s.reach(Fault{Part: main.Part, Mode: main.Mode, Start: o.Start(), End: o.End()})
	if o.Start() >= s.Exact {
		edges = append(edges, edge(before, o.Start()))
	} else { // a long bin holds too much to be left out
		edges = append(edges, edge(before, o.Start()-1))
	}
	if o.Over {
		edges = append(edges, edge(o.LastLoss, after))
	}
	return edges
}

// interior returns what is left of some faults between the edges of an outage.
func interior(faults []Fault, of *Outage, edges []*fitted) (inner []Fault) {
	for _, f := range faults {
		for _, edge := range edges {
			if edge.from < of.Start() {
				f.Start = max(f.Start, edge.to+1)
			} else {
				f.End = min(f.End, edge.from-1)
			}
		}
		if f.Start <= f.End && (inner == nil || f.Start > inner[len(inner)-1].End) {
			inner = append(inner, f)
		}
	}
	return inner
}

func (o *Outage) overlaps(f Fault) bool { return f.Start <= o.End() && f.End >= o.Start() }

// dilutedIn reports whether another part fits at so much less of the rate that it has mostly other flows.
func (o *Outage) dilutedIn(p proposal) bool {
	return p.faults != nil && !p.reaches(o.Main().Rate*leastRateShare)
}

// compare sets an outage's rivals. It returns the faults of an explanation that is better, if there is one.
func (s *solver) compare(o *Outage) (better []Fault) {
	edges := s.edges(o)
	s.attach(edges...)
	defer s.detach(edges...)
	inner := interior(o.Faults, o, edges)
	propose := func(part int) proposal { return s.propose(part, inner, o.overlaps) }
	own := propose(o.Part())
	if own.faults == nil {
		return nil
	}
	rivals := s.rivalsOf(o)
	rough := min(s.rough(o.Part(), o.overlaps).score, own.score) // the scan flatters a wide part more than a narrow one
	var alternatives []proposal
	for _, rival := range rivals {
		if !mayReach(rival.score, rough) || o.dilutedIn(rival) && rival.score < jointRoughness*rough-2*NamingOdds {
			continue
		}
		if p := propose(rival.part); p.faults != nil {
			alternatives = append(alternatives, p)
		}
	}
	slices.SortFunc(alternatives, byScore)
	// Its lead counts only beyond what it may owe to the remains of other faults.
	remains := tolerance * float64(s.unplacedLosses(o))
	doubtAgainst := func(rival proposal) float64 { return min(remains, max(0, own.contested-rival.contested)) }
	doubt := doubtAgainst(proposal{}) // no fault at all, which scores 0
	o.Sure = own.score > NamingOdds+doubt
	best, others := own, doubt
	for i, p := range alternatives {
		if p.score > best.score+1 { // equal parts must not take turns
			best = p
		}
		alternatives[i].score += s.benefitOfTheDoubt(p) + o.oddsOfAnEarlierEnd(p, own) + doubtAgainst(p)
		others = logAdd(others, alternatives[i].score)
	}
	together, lenient := s.bestTogether(o, rivals, rough, propose)
	toBeat := own.score - NamingOdds - oddsPerFlow*float64(len(o.Flows))
	// Misplaced flows can make a part fit better than all that it holds. They cannot pay the priors of several of those.
	const several = 3
	if together.parts() >= several {
		lenient -= own.score - NamingOdds - toBeat
	} else {
		lenient += doubt
	}
	if logAdd(others, lenient) >= toBeat {
		o.Rivals = candidates(alternatives, together.faults, toBeat, lenient)
	}
	if (1-leewayAt(o.Main().Rate, misfit))*together.score > best.score+1 {
		best = together
	}
	if best.part != own.part {
		return best.faults
	}
	return nil
}

// oddsOfAnEarlierEnd returns what a rival has paid for ending before an outage that goes on.
// That prior keeps a fault from ending too soon, and says nothing of whose it is.
func (o *Outage) oddsOfAnEarlierEnd(rival, own proposal) float64 {
	if !o.Over && rival.faults[len(rival.faults)-1].End < own.faults[len(own.faults)-1].End {
		return endOdds
	}
	return 0
}

// benefitOfTheDoubt returns what is added to the score of a rival that needs the map to be wrong. It takes more to assume that
// than to fear it. A rival that is only a taken fault again, on flows that the map has placed wrongly, needs no prior of its own.
func (s *solver) benefitOfTheDoubt(rival proposal) float64 {
	f := rival.faults[0]
	if !s.Parts[f.Part].IsUnusual(f.Mode) {
		return 0
	}
	if slices.ContainsFunc(s.faultsWithin(f.Part), func(taken Fault) bool { return taken.overlaps(f) && taken.hasRateOf(f) }) {
		return s.prior
	}
	return unusualOdds - MisleadingOdds
}

// unplacedLosses counts the probes that an outage's part loses meanwhile to faults which their flows only may cross.
// Each is fitted a little wrongly, and what is left of thousands looks like a slight fault of any part that they share.
func (s *solver) unplacedLosses(o *Outage) (count int) {
	main, own := o.Main(), map[*Flow]bool{}
	for _, flow := range o.Flows {
		own[flow] = true
	}
	for _, term := range s.Parts[main.Part].Modes[main.Mode] {
		for _, flow := range term.Group.Lossy {
			for _, sample := range flow.within(main.Start, main.End) {
				if flow.odds > 0 && !own[flow] && sample.perhaps > 2*sample.sure {
					count += int(sample.Lost)
				}
			}
		}
	}
	return count
}

// candidates returns the parts that come near enough to a score to stay in doubt.
func candidates(alternatives []proposal, together []Fault, toBeat, togetherScore float64) (parts []int) {
	// Many that are each far behind can together deny a part its name.
	near := toBeat - math.Log(float64(len(alternatives)+2))
	for _, p := range alternatives {
		if p.score >= near {
			parts = append(parts, p.part)
		}
	}
	for _, f := range together {
		if togetherScore >= near && !slices.Contains(parts, f.Part) {
			parts = append(parts, f.Part)
		}
	}
	return parts
}

// sharesOf returns how many of some flows each suspect is expected to carry, and the parts that may carry at least some share of them.
func (s *solver) sharesOf(flows []*Flow, least float64) (shares map[int]float64, carriers []int) {
	inGroup, atMost := map[*Group]int{}, map[int]int{}
	shares = map[int]float64{}
	for _, f := range flows {
		for _, g := range f.groups {
			inGroup[g]++
		}
	}
	for g, count := range inGroup {
		for _, c := range s.crossings[g] {
			atMost[c.part] += count
			shares[c.part] += c.share * float64(count) / float64(len(flows))
		}
	}
	for part, count := range atMost {
		if float64(count)/float64(len(flows)) >= least {
			carriers = append(carriers, part)
		}
	}
	return shares, carriers
}

// rivalsOf returns the parts that may carry a fair share of an outage's losing flows, and sets its shares.
// Each has its rough score, and the best come first.
func (s *solver) rivalsOf(o *Outage) (rivals []proposal) {
	var fair []int
	o.shares, fair = s.sharesOf(o.Flows, fairShare)
	for _, part := range fair {
		if part != o.Part() {
			rivals = append(rivals, s.rough(part, o.overlaps))
		}
	}
	slices.SortFunc(rivals, byScore)
	return rivals[:min(len(rivals), mostRivals)]
}
