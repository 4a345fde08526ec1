package locate

import "slices"

// This file tries several narrower parts in the place of one, such as two links for their spine.

// bestTogether returns the best such explanation, as together does. A wide part would be picked first, and leave
// too little for the others. So the narrow ones get a try of their own, and so do those that have failed before.
// So do those whose flows are certain: at a slight rate, a link can claim the untraced flows of any port below it.
// And so do the part's own: a host can claim the flows between its sound ports and a lossy one of another host.
func (s *solver) bestTogether(o *Outage, rivals []proposal, toReach float64, propose func(int) proposal) (best proposal, lenient float64) {
	var tried []proposal
	for _, fit := range []func(proposal) bool{
		func(p proposal) bool { return o.shares[p.part] < narrowShare },
		func(proposal) bool { return true },
		func(p proposal) bool { return s.faults[p.part] != nil },
		func(p proposal) bool { return o.Main().Rate < heavyRate && s.Parts[p.part].Modes[0].certain() },
		func(p proposal) bool { return o.Main().Rate < heavyRate && s.Holds != nil && s.Holds(o.Part(), p.part) },
	} {
		unfit := func(p proposal) bool {
			return p.part == o.Part() || o.shares[p.part] >= nearlyAll || o.dilutedIn(p) || !fit(p)
		}
		members := slices.DeleteFunc(slices.Clone(rivals), unfit)
		if slices.EqualFunc(members, tried, func(a, b proposal) bool { return a.part == b.part }) {
			continue
		}
		tried = members
		if p, score := s.together(o, members, unfit, toReach, propose); score > lenient {
			best, lenient = p, score
		}
	}
	return best, lenient
}

// parts counts those of a proposal, whose faults are together by part.
func (p proposal) parts() int {
	return len(slices.CompactFunc(slices.Clone(p.faults), func(a, b Fault) bool { return a.Part == b.Part }))
}

// together tries a few smaller parts as one explanation of an outage. It returns that with its score,
// and the higher one that it has if each further part takes only furtherOdds.
func (s *solver) together(
	o *Outage, members []proposal, unfit func(proposal) bool, toReach float64, propose func(part int) proposal,
) (all proposal, lenient float64) {
	all.part = -1
	// Each further part adds no more than it would alone.
	mayStillReach := func(rough float64, left int) bool {
		for _, m := range members[:min(len(members), left)] {
			rough += m.score + s.prior
		}
		return rough >= jointRoughness*toReach-2*NamingOdds
	}
	prior := s.prior
	defer func() {
		s.prior = prior
		s.drop(all.faults)
	}()
	var tried []int
	for left, rough := mostTogether, 0.0; left > 0 && len(members) > 0 && mayStillReach(rough, left); left-- {
		rough += members[0].score + s.prior
		p := o.firstUndiluted(members, propose)
		s.take(p.faults)
		all.faults, tried = append(all.faults, p.faults...), append(tried, p.part)
		lenient += p.score
		all.score += p.score - (prior-s.prior)*float64(len(p.faults))
		if all.faults != nil {
			s.prior = furtherOdds
		}
		if left > 1 {
			members = s.carriersOfTheRest(o, all.faults, func(p proposal) bool { return unfit(p) || slices.Contains(tried, p.part) })
		}
	}
	return all, lenient
}

// firstUndiluted returns the first of some members that loses as much as the outage does, as the parts of a wider one must.
// Their neighbour may score more, as a leaf does with the flows of two lossy ports, and then leaves them too little.
// If none of those that are about as good does, it returns the best.
func (o *Outage) firstUndiluted(members []proposal, propose func(part int) proposal) proposal {
	const few = 3
	best := propose(members[0].part)
	rate := nearlyAll * o.Main().Rate
	if best.reaches(rate) {
		return best
	}
	for _, next := range members[1:min(len(members), few)] {
		if next.score < jointRoughness*members[0].score {
			break
		}
		if p := propose(next.part); p.reaches(rate) {
			return p
		}
	}
	return best
}

// carriersOfTheRest returns the parts for those flows of an outage that some faults leave unexplained, the best first.
// The rivals of the whole outage would be the siblings of the parts that are taken, which carry the same flows.
func (s *solver) carriersOfTheRest(o *Outage, taken []Fault, unfit func(proposal) bool) (carriers []proposal) {
	shares, fair := s.sharesOf(slices.DeleteFunc(slices.Clone(o.Flows), func(f *Flow) bool {
		return slices.ContainsFunc(f.causes, func(c cause) bool { return slices.Contains(taken, c.Fault) })
	}), fairShare)
	for _, part := range fair {
		if p := (proposal{part: part, score: float64(float32(shares[part]))}); !unfit(p) { // a sum's last digits follow a map's order
			carriers = append(carriers, p)
		}
	}
	slices.SortFunc(carriers, byScore)
	carriers = carriers[:min(len(carriers), 3*mostTogether)]
	for i := range carriers {
		carriers[i] = s.rough(carriers[i].part, o.overlaps)
	}
	carriers = slices.DeleteFunc(carriers, unfit)
	slices.SortFunc(carriers, byScore)
	return carriers
}
