package fabric

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
)

// This file finds the switches above the leaves.
//
// On numbered links a router answers from the address by which a packet came in, so an address
// stands for one direction of one link. Two that follow each other in a trace meet in one switch,
// and so do all that such pairs connect. On unnumbered links an address is a switch.

// A linkEnd is the switch that answers from an address, or the one before it.
type linkEnd struct {
	address netip.Addr
	before  bool
}

// A leafSide is the uplinks of a leaf, in one direction.
type leafSide struct {
	leaf *device
	down bool
}

// meetings is what the traces say of the link ends above the leaves.
type meetings struct {
	index map[linkEnd]int
	ends  []linkEnd
	tiers []classify.Tier
	// sides holds, for the end of a leaf's link, which leaf that is.
	sides []leafSide
	// pairs counts how often two ends were one switch in a trace.
	pairs      map[[2]int]int
	unnumbered bool
}

func (g *meetings) add(end linkEnd, tier classify.Tier, side leafSide) int {
	i, known := g.index[end]
	if !known {
		i, g.index[end] = len(g.ends), len(g.ends)
		g.ends, g.tiers, g.sides = append(g.ends, end), append(g.tiers, tier), append(g.sides, side)
	}
	g.unnumbered = g.unnumbered || !end.before && side.leaf != nil && g.sides[i].leaf != nil && g.sides[i].leaf != side.leaf
	g.sides[i] = cmp.Or(g.sides[i], side)
	return i
}

// tierAt returns the tier of a place in a path.
func tierAt(place int, path []netip.Addr) classify.Tier {
	if len(path) == 4 && place == 1 {
		return classify.TierCore
	}
	return classify.TierSpine
}

func (m *fabricMap) meetings() *meetings {
	g := &meetings{index: map[linkEnd]int{}, pairs: map[[2]int]int{}}
	for c, path := range m.paths {
		for place, address := range path[:len(path)-1] {
			var up, down leafSide
			if place == 0 {
				up = leafSide{c.src.leaf, false}
			}
			if place == len(path)-2 {
				down = leafSide{c.dst.leaf, true}
			}
			if !address.IsValid() {
				continue
			}
			here := g.add(linkEnd{address, false}, tierAt(place, path), up)
			if next := path[place+1]; next.IsValid() {
				g.pairs[[2]int{here, g.add(linkEnd{next, true}, tierAt(place, path), down)}]++
			}
		}
		if last := path[len(path)-1]; last.IsValid() && !slices.Contains(c.dst.leaf.addresses, last) {
			c.dst.leaf.addresses = append(c.dst.leaf.addresses, last)
		}
	}
	// The two ends of a small subnet are one link, which with only two leaves or pods no trace shows.
	for i, end := range g.ends {
		for _, mate := range mates(end.address) {
			k, seen := g.index[linkEnd{mate, true}]
			if seen && !end.before && g.tiers[i] == g.tiers[k] && g.sides[i].leaf == g.sides[k].leaf {
				g.pairs[[2]int{i, k}]++
				break
			}
		}
	}
	return g
}

// mates returns the address that the other end of a link has in a subnet of two, and then in one of four.
func mates(a netip.Addr) []netip.Addr {
	switch raw := a.As16(); raw[15] % 4 {
	case 0:
		return []netip.Addr{a.Next()}
	case 1:
		return []netip.Addr{a.Prev(), a.Next()}
	case 2:
		return []netip.Addr{a.Next(), a.Prev()}
	default:
		return []netip.Addr{a.Prev()}
	}
}

// join returns the ends that are one switch. If careful, it refuses to give a leaf two links to one
// switch, as a route that changes during a trace would. It also returns the share that it refused.
func (g *meetings) join(careful bool) (sets, float64) {
	same, sides := newSets(len(g.ends)), make([]map[leafSide]bool, len(g.ends))
	for i, side := range g.sides {
		if sides[i] = map[leafSide]bool{}; side.leaf != nil {
			sides[i][side] = true
		}
	}
	refused, all := 0, 0
	for _, pair := range slices.SortedFunc(maps.Keys(g.pairs), func(a, b [2]int) int { return cmp.Or(g.pairs[b]-g.pairs[a], a[0]-b[0], a[1]-b[1]) }) {
		a, b := same.find(pair[0]), same.find(pair[1])
		if all += g.pairs[pair]; a == b {
			continue
		}
		small, large := sides[a], sides[b]
		if len(small) > len(large) {
			small, large = large, small
		}
		if careful && overlap(small, large) {
			refused += g.pairs[pair]
			continue
		}
		maps.Copy(large, small)
		same.join(a, b)
		sides[same.find(a)] = large
	}
	return same, float64(refused) / float64(max(1, all))
}

func overlap(small, large map[leafSide]bool) bool {
	for side := range small {
		if large[side] {
			return true
		}
	}
	return false
}

// collapsed reports whether all uplinks of some leaf seem to lead to one switch. That is what
// happens where routers answer from the way back, or flows are not pinned to a path.
func (g *meetings) collapsed(same sets) bool {
	links, switches := map[leafSide]int{}, map[leafSide]map[int]bool{}
	for i, side := range g.sides {
		if side.leaf != nil && !side.down {
			if links[side]++; switches[side] == nil {
				switches[side] = map[int]bool{}
			}
			switches[side][same.find(i)] = true
		}
	}
	for side, count := range links {
		if count > 2 && len(switches[side]) == 1 || count == 2 && len(switches[side]) == 1 && len(links) > 1 {
			return true
		}
	}
	return false
}

// findUpperSwitches fills in the spines and cores, unless the traces do not tell them apart.
func (m *fabricMap) findUpperSwitches() {
	g := m.meetings()
	same := newSets(len(g.ends))
	if !g.unnumbered {
		const strays = 0.02
		var refused float64
		if same, refused = g.join(true); refused > strays { // there are parallel links, or no pinned paths
			same, _ = g.join(false)
		}
		if m.blurred = g.collapsed(same); m.blurred {
			return
		}
	}
	devices := map[int]*device{}
	for i, end := range g.ends {
		if end.before {
			continue
		}
		d := devices[same.find(i)]
		if d == nil {
			d = &device{tier: g.tiers[i], half: true}
			devices[same.find(i)], m.switches = d, append(m.switches, d)
		}
		d.addresses = append(d.addresses, end.address)
	}
	for i, end := range g.ends {
		if d := devices[same.find(i)]; d != nil {
			m.upper[end] = d
		}
	}
	for _, d := range devices {
		d.id = string(d.tier) + "-" + slices.MinFunc(d.addresses, netip.Addr.Compare).String()
	}
	m.findLinks()
}

// between returns the switches between a path's leaves, with nil for those that are not known.
func (m *fabricMap) between(c cell, path []netip.Addr) (found [3]*device) {
	for place := 0; c.fits(path) && place < len(path)-1; place++ {
		found[place] = cmp.Or(m.upper[linkEnd{path[place], false}], m.upper[linkEnd{path[place+1], true}])
	}
	return found
}

func (m *fabricMap) findLinks() {
	ways := map[[2]*device][2]bool{}
	link := func(lower, upper *device, way direction) {
		if lower == nil || upper == nil {
			return
		}
		seen, known := ways[[2]*device{lower, upper}]
		if !known {
			lower.above, upper.below = append(lower.above, upper), append(upper.below, lower)
		}
		seen[way] = true
		ways[[2]*device{lower, upper}], upper.half = seen, upper.half && !seen[1-way]
	}
	for c, path := range m.paths {
		s := m.between(c, path)
		link(c.src.leaf, s[0], upward)
		if link(c.dst.leaf, s[len(path)-2], downward); len(path) == 4 {
			link(s[0], s[1], upward)
			link(s[2], s[1], downward)
		}
	}
}
