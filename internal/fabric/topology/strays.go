package topology

import "slices"

// This file leaves out the evidence that the leaves, once found, speak against: the old paths of
// a port that has been moved, and the probes to a node that has another's name.

// A majority is Boyer and Moore's vote.
type majority[T comparable] struct {
	leader T
	lead   int
}

func (v *majority[T]) add(vote T) {
	if v.lead == 0 || v.leader == vote {
		v.leader = vote
		v.lead++
	} else {
		v.lead--
	}
}

// leavesAt returns, for each address, the leaf that most paths with it at one end have there. Paths that have ended only fill in.
func (m *Map) leavesAt(end func(*trace) (*Port, int32)) []*Switch {
	present, ended := make([]majority[*Switch], len(m.addresses)), make([]majority[*Switch], len(m.addresses))
	for i := range m.traces {
		t := &m.traces[i]
		if port, address := end(t); t.observed().Until == 0 {
			present[address].add(port.Leaf)
		} else {
			ended[address].add(port.Leaf)
		}
	}
	leaves := make([]*Switch, len(m.addresses))
	for address := range leaves {
		if leaves[address] = present[address].leader; leaves[address] == nil {
			leaves[address] = ended[address].leader
		}
	}
	return leaves
}

func (m *Map) dropStrays() {
	// With unnumbered links, at least half of the paths have a first address that is mostly another leaf's.
	const mostStrays = 0.25
	last := func(t *trace) int32 { return t.path()[len(t.path())-1] }
	firsts := m.leavesAt(func(t *trace) (*Port, int32) { return t.src, t.routers[0] })
	lasts := m.leavesAt(func(t *trace) (*Port, int32) { return t.dst, last(t) })
	startsElsewhere := func(t *trace) bool { return t.routers[0] != 0 && firsts[t.routers[0]] != t.src.Leaf }
	endsElsewhere := func(t *trace) bool { return last(t) != 0 && lasts[last(t)] != t.dst.Leaf }
	strays, answered, elsewhereLead := 0, 0, map[*Session]int{}
	for i := range m.traces {
		t := &m.traces[i]
		if t.routers[0] != 0 {
			answered++
		}
		if startsElsewhere(t) {
			strays++
		}
		if endsElsewhere(t) {
			elsewhereLead[t.session]++
		}
	}
	m.unnumbered = float64(strays) > mostStrays*float64(answered)
	for i := 0; i < len(m.traces) && len(elsewhereLead) > 0; i++ {
		if t := &m.traces[i]; last(t) != 0 && !endsElsewhere(t) {
			elsewhereLead[t.session]--
		}
	}
	foreign := func(s *Session) bool { return !m.tangled && (elsewhereLead[s] > 1 || s.nearAnotherLeaf()) }
	kept := map[*Session]bool{}
	m.Sessions = slices.DeleteFunc(m.Sessions, foreign)
	for _, s := range m.Sessions {
		kept[s] = true
	}
	before := len(m.traces)
	m.traces = slices.DeleteFunc(m.traces, func(t trace) bool {
		return !kept[t.session] || endsElsewhere(&t) || !m.unnumbered && startsElsewhere(&t)
	})
	m.misfits += before - len(m.traces)
}

// nearAnotherLeaf reports whether most of the cells that stay within a leaf lead to ports that the map has elsewhere.
func (s *Session) nearAnotherLeaf() bool {
	lead := 0
	for k, hops := range s.Hops {
		switch pair := s.Pair(k); {
		case hops == 0 || hops > oneRouter:
		case s.Src[pair.Src].Leaf == s.Dst[pair.Dst].Leaf:
			lead--
		default:
			lead++
		}
	}
	return lead > 1
}
