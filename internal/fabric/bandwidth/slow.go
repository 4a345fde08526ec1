package bandwidth

import "slices"

// A Bottleneck is what some slow loads have in common.
type Bottleneck struct {
	Loads []*Load
	// Candidates has one if the part is named, and none if most loads are slow.
	Candidates []Part
}

// suspects returns the parts of a load that no other has cleared.
func (s *Survey) suspects(l *Load) (parts []Part) {
	for _, one := range l.stretches {
		if !s.cleared[one] && !slices.Contains(parts, one.Part) {
			parts = append(parts, one.Part)
		}
	}
	return parts
}

// Bottlenecks explains the slow loads, but for those that may have met a part which is known to be at fault.
func (s *Survey) Bottlenecks(faulty func(Part) bool) (all []Bottleneck) {
	slow := slices.DeleteFunc(slices.Clone(s.Loads), func(l *Load) bool {
		return !l.Slow || s.suspects(l) == nil || slices.ContainsFunc(l.stretches, func(one stretch) bool { return faulty(one.Part) })
	})
	if s.mostPortsAreSlow() || s.mostCablesAreSlow() {
		return slices.DeleteFunc([]Bottleneck{{Loads: slow}}, func(b Bottleneck) bool { return len(b.Loads) == 0 })
	}
	for len(slow) > 0 {
		b := s.widest(slow)
		slow = slices.DeleteFunc(slow, func(l *Load) bool { return slices.Contains(b.Loads, l) })
		// Loads on unknown paths may meet each other, or a slow cable that is already named.
		unseen := len(b.Candidates) == 1 && b.Candidates[0] == Part{}
		if !unseen || len(b.Loads) > 1 && !slices.ContainsFunc(all, Bottleneck.betweenLeaves) {
			all = append(all, b)
		}
	}
	return all
}

func (b Bottleneck) betweenLeaves() bool {
	return slices.ContainsFunc(b.Candidates, func(p Part) bool { return p.Cable != nil || p.Switch != nil })
}

func (s *Survey) mostPortsAreSlow() bool {
	return s.mostAreSlow(func(p Part) bool { return p.Port != nil })
}

func (s *Survey) mostCablesAreSlow() bool {
	return s.mostAreSlow(func(p Part) bool { return p.Cable != nil })
}

// mostAreSlow reports whether too few parts of a kind are cleared to set any apart.
func (s *Survey) mostAreSlow(ofKind func(Part) bool) bool {
	const oneIn = 4
	loaded, cleared := 0, 0
	for one := range s.tries {
		if ofKind(one.Part) {
			loaded++
			if s.cleared[one] {
				cleared++
			}
		}
	}
	return oneIn*cleared < loaded
}

// widest returns the part that is in the most of some loads, with those loads.
func (s *Survey) widest(slow []*Load) (b Bottleneck) {
	const telling = 3 // loads that have nothing else in common
	loadsOf := map[Part][]*Load{}
	var widest Part
	for _, l := range slow {
		for _, p := range s.suspects(l) {
			loadsOf[p] = append(loadsOf[p], l)
			if p != (Part{}) && (widest == Part{} || len(loadsOf[p]) > len(loadsOf[widest])) {
				widest = p
			}
		}
	}
	b.Loads = loadsOf[widest]
	var common, others []Part
	alone := false
	for _, l := range b.Loads {
		suspects := s.suspects(l)
		alone = alone || len(suspects) == 1
		for _, p := range suspects {
			inAll := !slices.ContainsFunc(b.Loads, func(other *Load) bool { return !slices.Contains(loadsOf[p], other) })
			if inAll && !slices.Contains(common, p) {
				common = append(common, p)
			} else if !inAll && !slices.Contains(others, p) {
				others = append(others, p)
			}
		}
	}
	b.Candidates = common
	if !alone && len(b.Loads) < telling {
		b.Candidates = append(b.Candidates, others...)
	}
	return b
}
