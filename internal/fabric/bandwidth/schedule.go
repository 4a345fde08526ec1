package bandwidth

import (
	"math/rand/v2"
	"slices"

	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/topology"
)

// This file chooses the next loads: one for each direction of a cable that has had none, and a second try of what was slow.

// MostTurns is how often a check asks for a schedule. Each stretch gets one load in a turn.
const MostTurns = 3

// mostSlots bounds the time of a turn. A leaf of 64 uplinks for 8 nodes of 8 rails needs as many.
const mostSlots = 64

// A choice is a flow that could be loaded.
type choice struct {
	topology.Flow
	stretches []stretch
}

// taken returns what no other load of its slot may use. Loads whose paths are not known must not share a leaf.
func (c *choice) taken() (all []stretch) {
	all = []stretch{{Part{Node: c.Src.Node}, false}, {Part{Node: c.Dst.Node}, true}}
	for _, crossing := range c.Crossings {
		all = append(all, stretch{Part{Cable: crossing.Cable}, crossing.Down})
	}
	if c.Crossings == nil && !c.Near() {
		all = append(all, stretch{Part{Switch: c.Src.Leaf}, false}, stretch{Part{Switch: c.Dst.Leaf}, true})
	}
	return all
}

// A scheduler fills the slots of one turn.
type scheduler struct {
	*Survey
	orders map[string]flows.Orders
	// booked holds the stretches that have their load of this turn, and loaded the pairs of ports that have had one.
	booked map[stretch]bool
	loaded map[[2]*topology.Port]bool
}

// Schedule returns each node's loads, and in how many slots they are. That is 0 if nothing is left to learn.
func (s *Survey) Schedule() (orders map[string]flows.Orders, slots int) {
	sc := &scheduler{Survey: s, orders: map[string]flows.Orders{}, booked: map[stretch]bool{}, loaded: map[[2]*topology.Port]bool{}}
	for _, l := range s.Loads {
		sc.loaded[[2]*topology.Port{l.Src, l.Dst}] = true
	}
	if s.mostPortsAreSlow() {
		return nil, 0
	}
	choices := s.choices()
	for ; slots < mostSlots; slots++ {
		busy := map[stretch]bool{}
		sc.fill(slots, choices, busy, sc.loadsOnlyNewCables)
		sc.fill(slots, choices, busy, sc.tellsMost)
		if len(busy) == 0 {
			sc.fill(slots, choices, busy, func(c *choice) bool { return slices.ContainsFunc(c.stretches, sc.needs) })
		}
		if len(busy) == 0 {
			break
		}
	}
	return sc.orders, slots
}

func (s *Survey) choices() (all []*choice) {
	working := s.m.WorkingFlows()
	traced := slices.ContainsFunc(working, func(f topology.Flow) bool { return f.Crossings != nil && !f.Session.BesideRDMA })
	for _, f := range working {
		if !f.Session.BesideRDMA && (!traced || f.Crossings != nil || f.Near()) {
			all = append(all, &choice{f, s.stretchesOf(f.Src, f.Dst, f.Crossings)})
		}
	}
	random := rand.New(rand.NewPCG(uint64(len(s.Loads)), 0)) // spreads the loads over the nodes
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

func (sc *scheduler) fill(slot int, choices []*choice, busy map[stretch]bool, wanted func(*choice) bool) {
	for _, c := range choices {
		if !wanted(c) || slices.ContainsFunc(c.taken(), func(one stretch) bool { return busy[one] }) {
			continue
		}
		for _, one := range c.taken() {
			busy[one] = true
		}
		for _, one := range c.stretches {
			sc.booked[one] = true
		}
		load := flows.LoadOrder{Slot: slot, Peer: c.Dst.Node, Src: c.Src.Rail, Dst: c.Dst.Rail}
		if c.Crossings != nil {
			load.Way, load.Routers = c.Session.Way(c.Number), c.Hops-1
		}
		orders := sc.orders[c.Src.Node]
		orders.Loads = append(orders.Loads, load)
		sc.orders[c.Src.Node] = orders
	}
}

// needs reports whether a port or a cable has yet to show that it is fast, and has no load in this turn.
func (sc *scheduler) needs(one stretch) bool {
	return (one.Port != nil || one.Cable != nil) && !sc.cleared[one] && !sc.booked[one]
}

// doubted counts a choice's ports and cables that have only been in slow loads.
func (sc *scheduler) doubted(c *choice) (count int, needed bool) {
	for _, one := range c.stretches {
		if (one.Port != nil || one.Cable != nil) && !sc.cleared[one] && sc.tries[one] > 0 {
			count, needed = count+1, sc.needs(one)
		}
	}
	return count, needed
}

func (sc *scheduler) loadsOnlyNewCables(c *choice) bool {
	doubted, _ := sc.doubted(c)
	old := func(one stretch) bool { return one.Cable != nil && !sc.needs(one) }
	return doubted == 0 && c.Crossings != nil && !slices.ContainsFunc(c.stretches, old)
}

// tellsMost is true of a load that has something new and nothing doubted, or one doubted part with other partners than before.
func (sc *scheduler) tellsMost(c *choice) bool {
	doubted, needed := sc.doubted(c)
	if doubted == 0 {
		return slices.ContainsFunc(c.stretches, sc.needs)
	}
	return doubted == 1 && needed && !sc.loaded[[2]*topology.Port{c.Src, c.Dst}]
}
