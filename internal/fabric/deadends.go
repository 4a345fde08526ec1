package fabric

import (
	"maps"
	"slices"

	"github.com/railscope/railscope/internal/fabric/disjoint"
)

// deadEnds returns pairs of link ends that are taken for one spine, though no trace shows it, as the spine has been
// dead for as long as the nodes have run. At each of them all traces stop, and no leaf of their pod has two.
func (m *fabricMap) deadEnds() (pairs [][2]int32) {
	const leastLeaves = 3
	passes := make([]bool, len(m.addresses))
	for i := range m.traces {
		t := &m.traces[i]
		for place, address := range t.path()[:len(t.path())-1] {
			passes[address] = passes[address] || t.arrives || t.routers[place+1] != 0
		}
	}
	// fromBelow and fromAbove give, for each address, a leaf under it.
	fromBelow, fromAbove := map[int32]*device{}, map[int32]*device{}
	for i := range m.traces {
		t := &m.traces[i]
		if first := t.routers[0]; first != 0 && !passes[first] {
			fromBelow[first] = t.src.leaf
		}
		if last := t.routers[2]; last != 0 && !passes[last] {
			fromAbove[last] = t.dst.leaf
		}
	}
	if len(fromBelow) < leastLeaves {
		return nil
	}
	pods := m.pods()
	podOf := func(leaf *device) int { return pods.Find(leaf.ports[0].index) }
	ends, count, several := map[int][]int32{}, map[*device]int{}, map[int]bool{}
	for _, address := range slices.Sorted(maps.Keys(fromBelow)) {
		leaf := fromBelow[address]
		count[leaf]++
		ends[podOf(leaf)], several[podOf(leaf)] = append(ends[podOf(leaf)], endAt(address)), several[podOf(leaf)] || count[leaf] > 1
	}
	for _, addresses := range []map[int32]*device{fromBelow, fromAbove} {
		for _, address := range slices.Sorted(maps.Keys(addresses)) {
			if pod := podOf(addresses[address]); len(ends[pod]) >= leastLeaves && !several[pod] {
				pairs = append(pairs, [2]int32{ends[pod][0], endAt(address)})
			}
		}
	}
	return pairs
}

// pods joins the ports that reach each other through one spine at most.
func (m *fabricMap) pods() disjoint.Sets {
	const twoTiers = 4 // hops
	pods := disjoint.New(len(m.ports))
	for _, c := range m.cells {
		if c.Hops > 0 && c.Hops <= twoTiers {
			pods.Join(c.src.leaf.ports[0].index, c.dst.leaf.ports[0].index)
		}
	}
	return pods
}
