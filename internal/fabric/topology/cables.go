package topology

import (
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/disjoint"
	"github.com/railscope/railscope/internal/fabric/subnet"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file finds the cables of each link, and adds those that a switch's siblings have.

// A Cable is one that is there, or should be.
type Cable struct {
	Link *Link
	// Addresses are those of its lower and its upper end, where links are numbered.
	Addresses [2]netip.Addr
	// Ports are the switches' there, and Label is the plan's.
	Ports [2]string
	Label string
	State snapshot.CableState
	// Removed is set if it is out on purpose.
	Removed bool
	// Captured is set for one of InfiniBand.
	Captured *subnet.Cable

	use
	// inferred is set if only the plan or the siblings say that it should be there, and traced if a flow's present path has it.
	inferred, traced bool
}

// Ends returns the lower one first.
func (c *Cable) Ends() (ends [2]classify.End) {
	for i, s := range []*Switch{c.Link.Lower, c.Link.Upper} {
		ends[i] = classify.End{Switch: s.ID, Name: s.Name, Port: c.Ports[i], Rack: s.Rack, Address: c.Addresses[i]}
	}
	return ends
}

// Part returns the cable as findings name it.
func (c *Cable) Part() classify.Part {
	p, ends := classify.LinkPart(c.Link.Lower.ID, c.Link.Upper.ID), c.Ends()
	p.Ends, p.Label, p.Parallel = ends[:], c.Label, len(c.Link.Cables) > 1
	return p
}

func (l *Link) addCable(addresses [2]netip.Addr) *Cable {
	c := &Cable{Link: l, Addresses: addresses, State: snapshot.CableUnknown}
	l.Cables = append(l.Cables, c)
	return c
}

// A linkEnd is the place of an address.
type linkEnd struct {
	link *Link
	// side is 0 for the lower switch, and 1 for the upper.
	side int
}

// linkEnds returns that of each address. It has no link where the address is not of one link alone.
func (m *Map) linkEnds() []linkEnd {
	votes := make([]majority[linkEnd], len(m.addresses))
	for i := 0; i < len(m.traces) && !m.unnumbered; i++ {
		t := &m.traces[i]
		for step, address := range t.path() {
			lower, upper, down := t.link(step)
			if address == 0 || lower == nil || upper == nil {
				continue
			}
			end := linkEnd{lower.Uplink(upper), 1}
			if down {
				end.side = 0
			}
			votes[address].add(end)
		}
	}
	ends := make([]linkEnd, len(votes))
	for address, v := range votes {
		ends[address] = v.leader
	}
	return ends
}

// mateFunc returns the way from one end's address to the other's, or nil if the fabric's links do not bear that out.
func (m *Map) mateFunc(ends []linkEnd) func(netip.Addr) netip.Addr {
	ofFour, endOf := inSubnetsOfFour(m.addresses[1:]), map[netip.Addr]linkEnd{}
	for number, end := range ends {
		endOf[m.addresses[number]] = end
	}
	lead := 0
	for address, end := range endOf {
		switch {
		case end.link == nil || !end.link.seenUp || !end.link.seenDown:
		case endOf[mate(address, ofFour)] == linkEnd{end.link, 1 - end.side}:
			lead++
		default:
			lead--
		}
	}
	if lead <= 0 {
		return nil
	}
	return func(address netip.Addr) netip.Addr { return mate(address, ofFour) }
}

// findCables gives each link its cables. Parallel ones are told apart only where the two ends of each are in one small subnet.
func (m *Map) findCables() {
	ends := m.linkEnds()
	mateOf, sides := m.mateFunc(ends), make([][2][]int, len(m.Links))
	for number, end := range ends {
		if end.link != nil {
			sides[end.link.Index][end.side] = append(sides[end.link.Index][end.side], number)
		}
	}
	m.cableAt, m.cablesApart = make([]*Cable, len(m.addresses)), mateOf != nil
	for i, l := range m.Links {
		if mateOf != nil {
			m.pairCables(l, sides[i], mateOf)
		}
		if l.Cables != nil {
			continue
		}
		only := l.addCable([2]netip.Addr{})
		for side, numbers := range sides[i] {
			if len(numbers) == 1 && len(sides[i][1-side]) <= 1 {
				only.Addresses[side] = m.addresses[numbers[0]]
			}
		}
	}
}

func (m *Map) pairCables(l *Link, sides [2][]int, mateOf func(netip.Addr) netip.Addr) {
	for side, numbers := range sides {
		for _, number := range numbers {
			var addresses [2]netip.Addr
			addresses[side], addresses[1-side] = m.addresses[number], mateOf(m.addresses[number])
			if k := slices.IndexFunc(l.Cables, func(c *Cable) bool { return c.Addresses == addresses }); k >= 0 {
				m.cableAt[number] = l.Cables[k]
				continue
			}
			m.cableAt[number] = l.addCable(addresses)
			l.Lower.Addresses, l.Upper.Addresses = append(l.Lower.Addresses, addresses[0]), append(l.Upper.Addresses, addresses[1])
		}
	}
	slices.SortFunc(l.Cables, func(a, b *Cable) int { return a.Addresses[0].Compare(b.Addresses[0]) })
}

// cableOf returns that of a step of a trace, or nil if it is not known.
func (m *Map) cableOf(t *trace, step int) *Cable {
	lower, upper, _ := t.link(step)
	if lower == nil {
		return nil
	}
	switch l := lower.Uplink(upper); {
	case l == nil:
		return nil
	case len(l.Cables) == 1:
		return l.Cables[0]
	case m.cableAt[t.routers[step]] != nil && m.cableAt[t.routers[step]].Link == l:
		return m.cableAt[t.routers[step]]
	default:
		return nil
	}
}

func (s *Switch) cablesUp() (count int) {
	for _, l := range s.Uplinks {
		count += len(l.Cables)
	}
	return count
}

// siblings returns the sets of switches that hang from the same ones. Pieces of switches are in none.
func (m *Map) siblings() map[int][]*Switch {
	place := map[*Switch]int{}
	for i, s := range m.Switches {
		place[s] = i
	}
	sets := disjoint.New(len(m.Switches))
	for _, s := range m.Switches {
		for _, lower := range s.Below {
			sets.Join(place[s.Below[0]], place[lower])
		}
	}
	siblings := map[int][]*Switch{}
	for i, s := range m.Switches {
		if len(s.Above) > 0 && !s.Unread && !s.OneWay {
			siblings[sets.Find(i)] = append(siblings[sets.Find(i)], s)
		}
	}
	return siblings
}

// expectLikeSiblings gives a switch that has fewer uplinks than its siblings the cables that most of them have, until it
// has as many in all as a third of them do. That bound keeps it from being given both pieces of one spine.
func (m *Map) expectLikeSiblings() {
	all := m.siblings()
	for i := range m.Switches {
		siblings := all[i]
		if len(siblings) < 2 {
			continue
		}
		var uppers []*Switch
		var totals []int
		counts := map[*Switch][]int{}
		for _, s := range siblings {
			totals = append(totals, s.cablesUp())
			for _, l := range s.Uplinks {
				if counts[l.Upper] == nil && !l.Upper.OneWay {
					uppers = append(uppers, l.Upper)
				}
				counts[l.Upper] = append(counts[l.Upper], len(l.Cables))
			}
		}
		others := len(siblings) - 1
		total := reachedBy(totals, (others+2)/3)
		for _, upper := range uppers {
			usual := reachedBy(counts[upper], others/2+1)
			for _, s := range siblings {
				m.expect(s, upper, usual, total)
			}
		}
	}
	m.parallel = slices.ContainsFunc(m.Links, func(l *Link) bool { return len(l.Cables) > 1 })
}

// reachedBy returns the highest count that so many have. Those that are not listed have 0.
func reachedBy(counts []int, needed int) int {
	slices.Sort(counts)
	if len(counts) < needed {
		return 0
	}
	return counts[len(counts)-needed]
}

// expect adds cables between two switches until they have so many, or the lower one has a total.
func (m *Map) expect(lower, upper *Switch, cables, total int) {
	if cables == 0 || lower.uplinksPlanned || lower.cablesUp() >= total {
		return
	}
	for l := m.link(lower, upper); len(l.Cables) < cables && lower.cablesUp() < total; {
		l.addCable([2]netip.Addr{}).inferred = true
	}
}
