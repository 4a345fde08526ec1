package topology

import (
	"net/netip"
	"slices"

	"github.com/railscope/railscope/internal/fabric/flows"
)

// This file gives the ways that flows take now, for those who choose what to measure.

// A Crossing is a cable, in one direction.
type Crossing struct {
	*Cable
	Down bool
}

// A Flow is one that has arrived, and has lost next to nothing.
type Flow struct {
	Session  *Session
	Number   int
	Src, Dst *Port
	// Hops is one more than its routers, or 0. Crossings is nil unless all of its cables between switches are known.
	Hops      int
	Crossings []Crossing
}

// Near reports whether it is known to stay within a leaf.
func (f Flow) Near() bool { return f.Hops > 0 && f.Hops <= oneRouter && !f.Src.Leaf.Bridged }

// WorkingFlows returns those that are traced, and one more of each cell.
func (m *Map) WorkingFlows() (all []Flow) {
	traced := map[*Session]map[int][]Crossing{}
	for i := 0; i < len(m.traces) && !m.Unpinned; i++ {
		t := &m.traces[i]
		if t.observed().Until != 0 || t.session.held[t.index].To != forever {
			continue
		}
		if traced[t.session] == nil {
			traced[t.session] = map[int][]Crossing{}
		}
		traced[t.session][t.observed().Flow] = m.crossingsOf(t)
	}
	for _, s := range m.Sessions {
		working, hasOne := s.working(), make([]bool, s.Cells())
		for number, works := range working {
			cell, crossings := s.Cell(number), traced[s][number]
			if works && (crossings != nil || !hasOne[cell]) {
				pair := s.Pair(cell)
				all, hasOne[cell] = append(all, Flow{s, number, s.Src[pair.Src], s.Dst[pair.Dst], s.Hops[cell], crossings}), true
			}
		}
	}
	return all
}

func (m *Map) crossingsOf(t *trace) (crossings []Crossing) {
	for step := range t.path() {
		c := m.cableOf(t, step)
		if c == nil {
			return nil
		}
		_, _, down := t.link(step)
		crossings = append(crossings, Crossing{c, down})
	}
	return crossings
}

func (s *Session) working() []bool {
	const oneIn = 100
	lead := make([]int, s.Cells()*flows.Ways)
	for _, b := range s.Series[flows.Small] {
		for _, r := range b.Runs {
			for flow := int(r.First); flow < r.End(); flow++ {
				lead[flow] += int(r.Sent) - oneIn*int(r.Lost)
			}
		}
	}
	working := make([]bool, len(lead))
	for flow := range lead {
		working[flow] = lead[flow] > 0
	}
	return working
}

// Crossings returns the cables of any trace between two ports, or nil unless the map has them all.
func (r *Resolver) Crossings(src, dst *Port, routers []netip.Addr) (crossings []Crossing) {
	from := src.Leaf
	for step, address := range routers {
		to := dst.Leaf
		if step < len(routers)-1 {
			to = r.at(address)
		}
		lower, upper, down := from, to, 2*step >= len(routers)
		if down {
			lower, upper = to, from
		}
		if to == nil || r.m.Unpinned || lower.Uplink(upper) == nil {
			return nil
		}
		cables := lower.Uplink(upper).Cables
		k := slices.IndexFunc(cables, func(c *Cable) bool {
			return len(cables) == 1 || address.IsValid() && slices.Contains(c.Addresses[:], address)
		})
		if k < 0 {
			return nil
		}
		crossings, from = append(crossings, Crossing{cables[k], down}), to
	}
	return crossings
}
