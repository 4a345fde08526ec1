package topology

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/railscope/railscope/internal/fabric/disjoint"
	"github.com/railscope/railscope/internal/fabric/flows"
)

// This file joins ports into leaves, so that one odd report changes nothing for the others.

// A tie says that a port has the same leaf as another, or as every port with some mark: a gateway, or an address in its traces.
// Marks are numbered after the ports.
type tie struct {
	port, other int32
	// own is set if the port's own node says so, and odd is as for a cell.
	own, odd bool
}

// A knot is ports and marks, with the ties between them and the pairs of ports that a hop count keeps apart.
type knot struct {
	ports, size int
	ties, apart []tie
}

// tiePorts returns the sets of ports that share a leaf.
func (m *Map) tiePorts() disjoint.Sets {
	all := m.allTies()
	joined := all.join(nil)
	if m.markOutdated(joined) {
		all = m.allTies()
		joined = all.join(nil)
	}
	// Nearly always no hop count speaks against the ties. Where one does, that set alone is worked out with care.
	knots := map[int]*knot{}
	for _, c := range m.cells {
		if root := joined.Find(c.src.Index); c.far() && !c.outdated && root == joined.Find(c.dst.Index) {
			if knots[root] == nil {
				knots[root] = &knot{ports: all.ports, size: all.size}
			}
			knots[root].apart = append(knots[root].apart, tie{port: int32(c.src.Index), other: int32(c.dst.Index), odd: c.odd})
		}
	}
	shared := disjoint.New(len(m.Ports))
	for i := range m.Ports {
		if root := joined.Find(i); knots[root] == nil {
			shared.Join(i, root)
		}
	}
	for i := 0; i < len(all.ties) && len(knots) > 0; i++ {
		if k := knots[joined.Find(int(all.ties[i].port))]; k != nil {
			k.ties = append(k.ties, all.ties[i])
		}
	}
	for _, k := range knots {
		numbers := k.renumber()
		sets, solved := k.untangle()
		m.tangled = m.tangled || !solved
		for i := range k.ports {
			shared.Join(numbers[i], numbers[sets.Find(i)])
		}
	}
	return shared
}

func (m *Map) allTies() *knot {
	all := &knot{ports: len(m.Ports), size: len(m.Ports) + 2*len(m.addresses)}
	for _, c := range m.cells {
		if c.near() && !c.outdated {
			all.ties = append(all.ties, tie{int32(c.src.Index), int32(c.dst.Index), true, c.odd})
		}
	}
	m.tieByTraces(all)
	m.tieByGateway(all)
	return all
}

// tieByGateway does nothing where most leaves have one anycast gateway.
func (m *Map) tieByGateway(k *knot) {
	type key struct {
		rail    int
		gateway netip.Addr
	}
	anycastLead := 0
	for _, c := range m.cells {
		switch {
		case !c.far() || c.src.Rail != c.dst.Rail || !c.src.Gateway.IsValid() || !c.dst.Gateway.IsValid():
		case c.src.Gateway == c.dst.Gateway:
			anycastLead++
		default:
			anycastLead--
		}
	}
	if anycastLead > 0 {
		return
	}
	marks := map[key]int32{}
	for _, p := range m.Ports {
		if !p.Gateway.IsGlobalUnicast() {
			continue
		}
		at := key{p.Rail, p.Gateway}
		if _, known := marks[at]; !known {
			marks[at] = int32(k.size)
			k.size++
		}
		k.ties = append(k.ties, tie{port: int32(p.Index), other: marks[at], own: true})
	}
}

// tieByTraces marks each port with the addresses of its leaf, and with those of the leaf's uplinks if links are numbered.
func (m *Map) tieByTraces(k *knot) {
	firsts := m.addressesAt(func(t *trace) (*Port, int) { return t.src, 0 })
	lasts := m.addressesAt(func(t *trace) (*Port, int) { return t.dst, len(t.path()) - 1 })
	numbered := m.linksAreNumbered(firsts)
	for port := range m.Ports {
		for _, address := range lasts[port] {
			k.ties = append(k.ties, tie{port: int32(port), other: int32(len(m.Ports)) + endAt(address)})
		}
		for i := 0; i < len(firsts[port]) && numbered; i++ {
			k.ties = append(k.ties, tie{port: int32(port), other: int32(len(m.Ports)) + endBefore(firsts[port][i]), own: true})
		}
	}
}

// linksAreNumbered takes the first addresses of each port's traces. On unnumbered links, the spine of a trace
// answers the far port from the same address. While nodes are mapping, there must have been chances to see that.
func (m *Map) linksAreNumbered(firsts [][]int32) bool {
	const leastExpected = 8 // none of so many is seen once in 3,000 times
	seen, addresses := map[int32]bool{}, map[int32]bool{}
	shared, compared, young := 0, 0, false
	for i := range m.traces {
		t := &m.traces[i]
		first, far := t.routers[0], firsts[t.dst.Index]
		young = young || t.session.From.Flows.Mapping
		if first == 0 || t.hops != twoTiers {
			continue
		}
		addresses[first] = true
		compared += len(far)
		if len(far) > 0 && !seen[first] {
			seen[first] = slices.Contains(far, first)
			if seen[first] {
				shared++
			}
		}
	}
	expectedIfUnnumbered := compared / max(1, len(addresses))
	return 2*shared <= len(seen) && (!young || expectedIfUnnumbered >= leastExpected*(1+shared))
}

// addressesAt returns, for each port, the addresses at one end of its present paths. If those that have been traced
// since one of them moved are all new, the port itself has moved, and the others are left out.
func (m *Map) addressesAt(end func(*trace) (port *Port, place int)) [][]int32 {
	moved := make([]flows.Time, len(m.Ports))
	for i := range m.traces {
		t, next := &m.traces[i], m.next(i)
		if port, place := end(t); next != nil && differ(t.routers[place], next.routers[place]) {
			moved[port.Index] = max(moved[port.Index], next.clock(next.observed().First))
		}
	}
	fresh, old := make([][]int32, len(m.Ports)), make([][]int32, len(m.Ports))
	for i := range m.traces {
		t := &m.traces[i]
		port, place := end(t)
		list := &fresh[port.Index]
		if t.clock(t.observed().Confirmed()) < moved[port.Index] {
			list = &old[port.Index]
		}
		if address := t.routers[place]; address != 0 && t.observed().Until == 0 && !t.outdated && !slices.Contains(*list, address) {
			*list = append(*list, address)
		}
	}
	for port, addresses := range old {
		if slices.ContainsFunc(addresses, func(address int32) bool { return slices.Contains(fresh[port], address) }) {
			fresh[port] = append(fresh[port], addresses...)
		}
	}
	return fresh
}

func differ(address, other int32) bool { return address != other && address != 0 && other != 0 }

// renumber gives the knot's own ports and marks the lowest numbers, and returns the old ones.
func (k *knot) renumber() []int {
	used := map[int]bool{}
	for _, t := range k.ties {
		used[int(t.port)], used[int(t.other)] = true, true
	}
	numbers := slices.Sorted(maps.Keys(used))
	place := func(old int32) int32 {
		i, _ := slices.BinarySearch(numbers, int(old))
		return int32(i)
	}
	for _, list := range [][]tie{k.ties, k.apart} {
		for i, t := range list {
			list[i].port, list[i].other = place(t.port), place(t.other)
		}
	}
	k.ports, k.size = int(place(int32(k.ports))), len(numbers)
	return numbers
}

func (t tie) touches(ports []int32) bool {
	return slices.Contains(ports, t.port) || slices.Contains(ports, t.other)
}

// join returns the sets that the ties make without some ports.
func (k *knot) join(without []int32) disjoint.Sets {
	sets := disjoint.New(k.size)
	for _, t := range k.ties {
		if !t.touches(without) {
			sets.Join(int(t.port), int(t.other))
		}
	}
	return sets
}

// conflicts counts the pairs that are in one set, and must not be.
func (k *knot) conflicts(sets disjoint.Sets, without []int32) (count int) {
	for _, t := range k.apart {
		if !t.touches(without) && sets.Find(int(t.port)) == sets.Find(int(t.other)) {
			count++
		}
	}
	return count
}

// untangle returns sets that few reports speak against, and whether it has found such.
// It doubts odd cells first, then single ports, and then all marks.
func (k *knot) untangle() (sets disjoint.Sets, solved bool) {
	odd := func(t tie) bool { return t.odd }
	k.ties, k.apart = slices.DeleteFunc(k.ties, odd), slices.DeleteFunc(k.apart, odd)
	if sets, solved = k.withoutOddPorts(); solved {
		return sets, true
	}
	k.ties = slices.DeleteFunc(k.ties, func(t tie) bool { return int(t.other) >= k.ports })
	sets, _ = k.withoutOddPorts()
	return sets, false
}

// withoutOddPorts takes out the ports that cause the conflicts, and then puts each where most of its ties lead.
func (k *knot) withoutOddPorts() (disjoint.Sets, bool) {
	const mostOdd, mostPorts = 4, 512 // the work grows with the square of the ports
	var odd []int32
	for k.conflicts(k.join(odd), odd) > 0 {
		if len(odd) == mostOdd || k.ports > mostPorts {
			return k.join(nil), false
		}
		odd = append(odd, k.oddest(odd))
	}
	sets := k.join(odd)
	for len(odd) > 0 {
		port := odd[0]
		odd = odd[1:]
		for _, root := range k.setsTiedTo(port, sets) {
			trial := slices.Clone(sets)
			trial.Join(int(port), root)
			if k.conflicts(trial, append(slices.Clip(odd), port)) == 0 {
				sets = trial
			}
		}
	}
	return sets, true
}

// oddest returns the port without which the fewest conflicts are left. Of several, it takes the one that leaves the fewest pieces.
func (k *knot) oddest(without []int32) (oddest int32) {
	var best []int
	for port := range int32(k.ports) {
		if slices.Contains(without, port) {
			continue
		}
		out := append(slices.Clip(without), port)
		sets, pieces := k.join(out), 0
		for i := range k.ports {
			if sets.Find(i) == i {
				pieces++
			}
		}
		if score := []int{k.conflicts(sets, out), pieces}; best == nil || slices.Compare(score, best) < 0 {
			oddest, best = port, score
		}
	}
	return oddest
}

// setsTiedTo returns those that a port has ties to, the best first. What its own node says goes before what others do.
func (k *knot) setsTiedTo(port int32, sets disjoint.Sets) []int {
	own, all := map[int]int{}, map[int]int{}
	for _, t := range k.ties {
		if t.port == port || t.other == port {
			root := sets.Find(int(t.port + t.other - port))
			all[root]++
			if t.own && t.port == port {
				own[root]++
			}
		}
	}
	return slices.SortedFunc(maps.Keys(all), func(a, b int) int { return cmp.Or(own[b]-own[a], all[b]-all[a], a-b) })
}
