// Package bandwidth judges the loads of a check against each other, finds the slow parts, and says what to load next. It is pure.
package bandwidth

import (
	"cmp"
	"maps"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
)

// farBelow is the share of the usual rate under which a load is slow. A link at half its width or speed is under it.
const farBelow = 0.6

// A Part can hold a load back. One of its fields is set. With none, it is anything between two leaves that no trace shows.
type Part struct {
	Node   string
	Port   *topology.Port
	Cable  *topology.Cable
	Switch *topology.Switch
}

// A stretch is a part, in one direction.
type stretch struct {
	Part
	down bool
}

// A Load is one measurement, on the map.
type Load struct {
	Src, Dst *topology.Port
	// Gbps is 0 if it did not finish. Usual is the median of those like it.
	Gbps, Usual float64
	Slow        bool

	// single is set if it had one connection, which may carry less than several.
	single    bool
	stretches []stretch
}

// A Survey is all loads so far.
type Survey struct {
	Loads []*Load
	m     *topology.Map
	// best is the most that each stretch has carried, and tries how often it was loaded. A load that is not slow clears its stretches.
	best    map[stretch]float64
	tries   map[stretch]int
	cleared map[stretch]bool
}

// New takes the nodes' measurements, and the rate that each must reach, or 0.
func New(m *topology.Map, nodes []*snapshot.Evidence, expected float64) *Survey {
	s := &Survey{m: m, best: map[stretch]float64{}, tries: map[stretch]int{}, cleared: map[stretch]bool{}}
	resolver := m.Resolver()
	for _, n := range nodes {
		for _, measured := range loadsOf(n.Bandwidth) {
			from, to := m.ByNode[n.Node], m.ByNode[measured.Peer]
			if min(measured.Src, measured.Dst) < 0 || measured.Src >= len(from) || measured.Dst >= len(to) {
				continue
			}
			l := &Load{Src: from[measured.Src], Dst: to[measured.Dst], Gbps: measured.Gbps, single: measured.Routers != nil}
			l.stretches = s.stretchesOf(l.Src, l.Dst, resolver.Crossings(l.Src, l.Dst, measured.Routers))
			s.Loads = append(s.Loads, l)
		}
	}
	ofSeveral := s.median(false)
	ofSingle := cmp.Or(s.median(true), ofSeveral)
	for _, l := range s.Loads {
		l.Usual = ofSeveral
		if l.single {
			l.Usual = ofSingle
		}
		l.Slow = l.Gbps <= 0 || l.Gbps < max(expected, farBelow*l.Usual)
		for _, one := range l.stretches {
			s.best[one], s.cleared[one] = max(s.best[one], l.Gbps), s.cleared[one] || !l.Slow && one.Part != Part{}
			s.tries[one]++
		}
	}
	return s
}

func loadsOf(b *classify.Bandwidth) (loads []classify.Load) {
	if b == nil {
		return nil
	}
	for rail, gbps := range b.Rails {
		if gbps > 0 || slices.Contains(b.Failed, rail) {
			loads = append(loads, classify.Load{Peer: b.Peer, Src: rail, Dst: rail, Gbps: gbps})
		}
	}
	return append(loads, b.Loads...)
}

func (s *Survey) stretchesOf(src, dst *topology.Port, crossings []topology.Crossing) (all []stretch) {
	for i, p := range []*topology.Port{src, dst} {
		all = append(all, stretch{Part{Port: p}, i > 0})
		if len(s.m.ByNode[p.Node]) > 1 {
			all = append(all, stretch{Part{Node: p.Node}, i > 0})
		}
	}
	for _, c := range crossings {
		all = append(all, stretch{Part{Cable: c.Cable}, c.Down})
		if !c.Down {
			all = append(all, stretch{Part: Part{Switch: c.Link.Upper}})
		}
	}
	if crossings == nil && (src.Leaf != dst.Leaf || src.Leaf.Bridged) {
		all = append(all, stretch{})
	}
	return all
}

// median counts each pair of ports once, so that the second tries of what is slow do not lower it. It is 0 with too few.
func (s *Survey) median(single bool) float64 {
	const fewestSingle = 8
	best := map[[2]*topology.Port]float64{}
	for _, l := range s.Loads {
		if pair := [2]*topology.Port{l.Src, l.Dst}; l.single == single && l.Gbps > 0 {
			best[pair] = max(best[pair], l.Gbps)
		}
	}
	if len(best) == 0 || single && len(best) < fewestSingle {
		return 0
	}
	rates := slices.Sorted(maps.Values(best))
	return rates[len(rates)/2]
}

// Carried returns the most that a port or a cable has carried in its slower direction, and whether it has been loaded at all.
func (s *Survey) Carried(p Part) (gbps float64, loaded bool) {
	up, down := stretch{p, false}, stretch{p, true}
	switch {
	case s.tries[up] == 0:
		return s.best[down], s.tries[down] > 0
	case s.tries[down] == 0:
		return s.best[up], true
	default:
		return min(s.best[up], s.best[down]), true
	}
}
