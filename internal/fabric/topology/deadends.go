package topology

import (
	"maps"
	"slices"

	"github.com/railscope/railscope/internal/fabric/disjoint"
)

// deadEnds returns pairs of link ends that are taken for one spine, though no trace shows it, as the spine has been
// dead for as long as the nodes have run. At each of them all traces stop, and no leaf of their pod has two.
func (m *Map) deadEnds() (pairs [][2]int32) {
	const leastLeaves = 3
	passes := make([]bool, len(m.addresses))
	for i := range m.traces {
		t := &m.traces[i]
		for place, address := range t.path()[:len(t.path())-1] {
			passes[address] = passes[address] || t.routers[place+1] != 0
		}
	}
	arrived := map[*Session][]bool{}
	for i := range m.traces {
		t := &m.traces[i]
		for _, address := range t.path()[:len(t.path())-1] {
			if address == 0 || passes[address] {
				continue
			}
			if arrived[t.session] == nil {
				arrived[t.session] = t.session.arrivals()
			}
			passes[address] = arrived[t.session][t.session.Paths[t.index].Flow]
		}
	}
	// fromBelow and fromAbove give, for each address, a leaf under it.
	fromBelow, fromAbove := map[int32]*Switch{}, map[int32]*Switch{}
	for i := range m.traces {
		t := &m.traces[i]
		if first := t.routers[0]; first != 0 && !passes[first] {
			fromBelow[first] = t.src.Leaf
		}
		if last := t.routers[2]; last != 0 && !passes[last] {
			fromAbove[last] = t.dst.Leaf
		}
	}
	if len(fromBelow) < leastLeaves {
		return nil
	}
	pods := m.pods()
	podOf := func(leaf *Switch) int { return pods.Find(leaf.Ports[0].Index) }
	ends, count, several := map[int][]int32{}, map[*Switch]int{}, map[int]bool{}
	for _, address := range slices.Sorted(maps.Keys(fromBelow)) {
		leaf := fromBelow[address]
		count[leaf]++
		pod := podOf(leaf)
		ends[pod] = append(ends[pod], endAt(address))
		several[pod] = several[pod] || count[leaf] > 1
	}
	for _, addresses := range []map[int32]*Switch{fromBelow, fromAbove} {
		for _, address := range slices.Sorted(maps.Keys(addresses)) {
			if pod := podOf(addresses[address]); len(ends[pod]) >= leastLeaves && !several[pod] {
				pairs = append(pairs, [2]int32{ends[pod][0], endAt(address)})
			}
		}
	}
	return pairs
}

// pods joins the ports that reach each other through one spine at most.
func (m *Map) pods() disjoint.Sets {
	pods := disjoint.New(len(m.Ports))
	for _, c := range m.cells {
		if c.hops > 0 && c.hops <= twoTiers {
			pods.Join(c.src.Leaf.Ports[0].Index, c.dst.Leaf.Ports[0].Index)
		}
	}
	return pods
}

// Pods returns the leaves of each, as hop counts show them. It is nil unless some flows cross a core.
func (m *Map) Pods() (all [][]*Switch) {
	if !slices.ContainsFunc(m.cells, func(c cell) bool { return c.hops == ThreeTiers }) {
		return nil
	}
	pods, leaves := m.pods(), map[int][]*Switch{}
	for _, s := range m.Switches {
		if len(s.Ports) > 0 {
			pod := pods.Find(s.Ports[0].Index)
			leaves[pod] = append(leaves[pod], s)
		}
	}
	for _, pod := range slices.Sorted(maps.Keys(leaves)) {
		if len(leaves[pod]) > 1 {
			all = append(all, leaves[pod])
		}
	}
	return all
}
