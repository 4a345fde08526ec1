package topology

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/disjoint"
)

// This file finds the switches above the leaves.
//
// On numbered links a router answers from the address by which a packet came in, so an address
// stands for one direction of one link. Two that follow each other in a trace meet in one switch,
// and so do all that such pairs connect. On unnumbered links an address is a switch.

// Each address gives two link ends: the switch that answers from it, and the one before.
func endAt(address int32) int32     { return 2 * address }
func endBefore(address int32) int32 { return 2*address + 1 }

// A leafSide is the uplinks of a leaf, in one direction.
type leafSide struct {
	leaf *Switch
	down bool
}

// meetings is what the traces say of the link ends above the leaves.
type meetings struct {
	// tiers is empty for an end that no trace shows. sides holds, for the end of a leaf's link, which leaf that is.
	tiers []classify.Tier
	sides []leafSide
	// pairs holds the ends that were one switch in a trace.
	pairs [][2]int32
}

func (g *meetings) add(end int32, tier classify.Tier, side leafSide) {
	if g.tiers[end] == "" {
		g.tiers[end] = tier
	}
	if g.sides[end].leaf == nil {
		g.sides[end] = side
	}
}

func (m *Map) meetings() *meetings {
	ends := 2 * len(m.addresses)
	g := &meetings{tiers: make([]classify.Tier, ends), sides: make([]leafSide, ends), pairs: make([][2]int32, 0, 3*len(m.traces)+ends)}
	lastOf := make([]*Switch, len(m.addresses))
	for i := range m.traces {
		t := &m.traces[i]
		path := t.path()
		for place, address := range path[:len(path)-1] {
			if address == 0 {
				continue
			}
			tier, up, down := classify.TierSpine, leafSide{}, leafSide{}
			if place == 0 {
				up = leafSide{t.src.Leaf, false}
			}
			if place == len(path)-2 {
				down = leafSide{t.dst.Leaf, true}
			} else if place == 1 {
				tier = classify.TierCore
			}
			g.add(endAt(address), tier, up)
			if path[place+1] != 0 {
				g.add(endBefore(path[place+1]), tier, down)
				g.pairs = append(g.pairs, [2]int32{endAt(address), endBefore(path[place+1])})
			}
		}
		if last, leaf := path[len(path)-1], t.dst.Leaf; last != 0 && lastOf[last] != leaf {
			lastOf[last], leaf.Addresses = leaf, append(leaf.Addresses, m.addresses[last])
		}
	}
	g.addSubnets(m.addresses)
	g.pairs = append(g.pairs, m.deadEnds()...)
	return g
}

// addSubnets takes the two ends of a small subnet for one link, which with only two leaves or pods no trace shows.
func (g *meetings) addSubnets(addresses []netip.Addr) {
	before := map[netip.Addr]int32{}
	for number, address := range addresses {
		before[address] = endBefore(int32(number))
	}
	ofFour := inSubnetsOfFour(addresses[1:])
	for number, address := range addresses {
		end := endAt(int32(number))
		if k, seen := before[mate(address, ofFour)]; seen && g.tiers[end] != "" && g.tiers[end] == g.tiers[k] &&
			g.sides[end].leaf == g.sides[k].leaf {
			g.pairs = append(g.pairs, [2]int32{end, k})
		}
	}
}

// inSubnetsOfFour reports whether no address is the first or the last of four, which among so many is no accident.
// One address cannot tell: in subnets of two, its neighbour on the other side belongs to the next link.
func inSubnetsOfFour(addresses []netip.Addr) bool {
	const many = 8
	return len(addresses) >= many && !slices.ContainsFunc(addresses, func(a netip.Addr) bool {
		place := a.As16()[15] % 4
		return place == 0 || place == 3
	})
}

// mate returns the address of the other end of a link.
func mate(a netip.Addr, inSubnetOfFour bool) netip.Addr {
	if odd := a.As16()[15]%2 == 1; odd == inSubnetOfFour {
		return a.Next()
	}
	return a.Prev()
}

// switches numbers the switch of each end. It takes the fewest cables to a link that the pairs agree with.
// A stray pair that comes early can join two switches, so several orders are tried.
func (g *meetings) switches() []int {
	const tries, strays, mostCables = 3, 0.02, 8
	var best []int
	for cables := 1; cables <= mostCables && best == nil; cables *= 2 {
		fewest := strays
		for try := 0; try < tries && fewest > strays/20; try++ {
			switchOf := g.join(try*len(g.pairs)/tries, cables)
			if disagree := g.outvoteStrays(switchOf); disagree < fewest {
				best, fewest = switchOf, disagree
			}
		}
	}
	if best == nil { // no path is pinned
		return g.join(0, len(g.sides))
	}
	return best
}

// join goes through the pairs from one on. It refuses to give a leaf more than so many
// cables to one switch, as a route that changes during a trace would.
func (g *meetings) join(first, cables int) (switchOf []int) {
	same, sides := disjoint.New(len(g.sides)), make([]map[leafSide]int, len(g.sides))
	for i, side := range g.sides {
		if side.leaf != nil {
			sides[i] = map[leafSide]int{side: 1}
		}
	}
	for i := range g.pairs {
		pair := g.pairs[(first+i)%len(g.pairs)]
		a, b := same.Find(int(pair[0])), same.Find(int(pair[1]))
		small, large := sides[a], sides[b]
		if len(small) > len(large) {
			small, large = large, small
		}
		if a == b || exceed(small, large, cables) {
			continue
		}
		for side, count := range small {
			large[side] += count
		}
		same.Join(a, b)
		sides[same.Find(a)] = large
	}
	for i := range same {
		same[i] = same.Find(i)
	}
	return same
}

func exceed(small, large map[leafSide]int, cables int) bool {
	for side, count := range small {
		if count+large[side] > cables {
			return true
		}
	}
	return false
}

// outvoteStrays moves each end to the switch that most of its pairs lead to, as a stray
// pair may have come first. It returns the share of the pairs that still disagree.
func (g *meetings) outvoteStrays(switchOf []int) float64 {
	for side := range 2 {
		votes := make([]majority[int], len(switchOf))
		for _, pair := range g.pairs {
			votes[pair[side]].add(switchOf[pair[1-side]])
		}
		for end, v := range votes {
			if v.lead > 1 {
				switchOf[end] = v.leader
			}
		}
	}
	disagree := 0
	for _, pair := range g.pairs {
		if switchOf[pair[0]] != switchOf[pair[1]] {
			disagree++
		}
	}
	return float64(disagree) / float64(max(1, len(g.pairs)))
}

// collapsed reports whether all uplinks of some leaf seem to lead to one switch. That is what
// happens where routers answer from the way back, or flows are not pinned to a path.
func (g *meetings) collapsed(switchOf []int) bool {
	switches := map[*Switch][]int{}
	for end, side := range g.sides {
		if side.leaf != nil && !side.down {
			switches[side.leaf] = append(switches[side.leaf], switchOf[end])
		}
	}
	for _, ofLinks := range switches {
		if links := len(ofLinks); len(slices.Compact(ofLinks)) == 1 && (links > 2 || links == 2 && len(switches) > 1) {
			return true
		}
	}
	return false
}

// findUpperSwitches fills in the spines and cores, unless the traces do not tell them apart.
func (m *Map) findUpperSwitches() {
	g := m.meetings()
	m.upper = make([]*Switch, len(g.sides))
	switchOf := []int(disjoint.New(len(g.sides)))
	if !m.unnumbered {
		switchOf = g.switches()
		m.blurred = g.collapsed(switchOf)
		if m.blurred {
			return
		}
	}
	devices := map[int]*Switch{}
	for number, address := range m.addresses {
		end := endAt(int32(number))
		if g.tiers[end] == "" {
			continue
		}
		d := devices[switchOf[end]]
		if d == nil {
			d = &Switch{Tier: g.tiers[end], OneWay: true}
			devices[switchOf[end]], m.Switches = d, append(m.Switches, d)
		}
		d.Addresses = append(d.Addresses, address)
	}
	for end := range m.upper {
		m.upper[end] = devices[switchOf[end]]
	}
	m.findLinks()
	m.findCables()
	for _, d := range devices {
		d.ID = upperID(d.Tier, slices.MinFunc(d.Addresses, netip.Addr.Compare))
	}
}

func upperID(tier classify.Tier, address netip.Addr) string {
	return string(tier) + "-" + address.String()
}

// findLinks gives each trace its route, and each step of that a link.
func (m *Map) findLinks() {
	for i := range m.traces {
		t := &m.traces[i]
		r, top := t.route(), len(t.path())-2
		for place := range top + 1 {
			at, before := m.upper[endAt(t.routers[place])], m.upper[endBefore(t.routers[place+1])]
			r[place] = cmp.Or(at, before)
			if at != before && !m.unnumbered && t.routers[place] != 0 && t.routers[place+1] != 0 {
				m.misfits++
			}
		}
	}
	m.dropSplicedRoutes()
	for i := range m.traces {
		t := &m.traces[i]
		for step := range t.path() {
			m.cross(t.link(step))
		}
	}
}

// dropSplicedRoutes forgets those that join a spine and a core which next to no other does. When routes change during a trace,
// or between two that each have a silent hop, it has the start of one path and the end of another.
func (m *Map) dropSplicedRoutes() {
	const few, oneIn = 3, 10
	type link struct{ spine, core *Switch }
	counts, busiest := map[link]int{}, map[*Switch]int{}
	for i := range m.traces {
		r := m.traces[i].route()
		for _, l := range []link{{r[0], r[1]}, {r[2], r[1]}} {
			if l.spine != nil && l.core != nil {
				counts[l]++
				busiest[l.core] = max(busiest[l.core], counts[l])
			}
		}
	}
	rare := func(l link) bool { return counts[l] > 0 && counts[l] <= few && oneIn*counts[l] < busiest[l.core] }
	for i := 0; i < len(m.traces) && len(counts) > 0; i++ {
		if r := m.traces[i].route(); rare(link{r[0], r[1]}) || rare(link{r[2], r[1]}) {
			*r = Route{}
		}
	}
}

func (m *Map) cross(lower, upper *Switch, down bool) {
	if lower == nil || upper == nil || lower == upper {
		return
	}
	l := m.link(lower, upper)
	l.Traces++
	l.seenUp, l.seenDown = l.seenUp || !down, l.seenDown || down
	if l.seenUp && l.seenDown {
		upper.OneWay = false
	}
}

// link returns that between two switches, and adds it, with no cables yet, if the map lacks it.
func (m *Map) link(lower, upper *Switch) *Link {
	l := lower.Uplink(upper)
	if l == nil {
		l = &Link{Lower: lower, Upper: upper, Index: len(m.Links)}
		m.Links = append(m.Links, l)
		lower.Above, lower.Uplinks = append(lower.Above, upper), append(lower.Uplinks, l)
		upper.Below = append(upper.Below, lower)
	}
	return l
}
