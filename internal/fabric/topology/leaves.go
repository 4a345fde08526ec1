package topology

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/disjoint"
	"github.com/railscope/railscope/internal/snapshot"
)

// findLeaves puts the ports that reach each other through at most one router under one leaf.
func (m *Map) findLeaves() {
	shared := disjoint.New(len(m.Ports))
	for _, c := range m.cells {
		if c.hops > 0 {
			c.src.placed, c.dst.placed = true, true
		}
		if c.hops > 0 && c.hops <= oneRouter {
			shared.Join(c.src.Index, c.dst.Index)
		}
	}
	// An address may belong to one leaf or, as an anycast gateway or a spine's loopback, be
	// seen under many. It joins ports only if no hop count anywhere speaks against that.
	for _, joinBy := range []func(disjoint.Sets){m.joinByGateway, m.joinByFirstSpine} {
		trial := slices.Clone(shared)
		joinBy(trial)
		joinedWrongly := func(c cell) bool { return c.hops > oneRouter && trial.Find(c.src.Index) == trial.Find(c.dst.Index) }
		if !slices.ContainsFunc(m.cells, joinedWrongly) {
			shared = trial
		}
	}
	m.joinByGroup(shared)
	m.joinByCabling(shared)
	for _, p := range m.Ports {
		if root := m.Ports[shared.Find(p.Index)]; root == p {
			p.Leaf = &Switch{Tier: classify.TierLeaf}
			m.Switches = append(m.Switches, p.Leaf)
		} else {
			p.Leaf = root.Leaf
		}
		p.Leaf.Ports = append(p.Leaf.Ports, p)
		if p.Gateway.IsGlobalUnicast() {
			p.Leaf.Addresses = append(p.Leaf.Addresses, p.Gateway)
		}
	}
	for _, leaf := range m.Switches {
		first, _ := leaf.usualRail()
		leaf.Rail, leaf.ID = first.Rail, fmt.Sprintf("leaf-r%d-%s", first.Rail, first.Node)
	}
}

// usualRail returns the first port of the rail that most of a leaf's ports are of, and how many are.
func (d *Switch) usualRail() (first *Port, count int) {
	var counts [snapshot.MaxRails]int
	for _, p := range d.Ports {
		counts[p.Rail]++
	}
	for _, p := range d.Ports {
		if counts[p.Rail] > count {
			first, count = p, counts[p.Rail]
		}
	}
	return first, count
}

func (m *Map) joinByGateway(shared disjoint.Sets) {
	type key struct {
		rail    int
		gateway netip.Addr
	}
	first := map[key]int{}
	for _, p := range m.Ports {
		if other, ok := first[key{p.Rail, p.Gateway}]; ok {
			shared.Join(other, p.Index)
		} else if p.Gateway.IsGlobalUnicast() {
			first[key{p.Rail, p.Gateway}] = p.Index
		}
	}
}

func (m *Map) joinByFirstSpine(shared disjoint.Sets) {
	first := make([]*Port, len(m.addresses))
	for _, t := range m.traces {
		switch spine := t.routers[0]; {
		case spine == 0:
		case first[spine] == nil:
			first[spine] = t.src
		default:
			shared.Join(first[spine].Index, t.src.Index)
		}
	}
}

// joinByGroup places the ports that no probe has ever reached, as when a leaf was dead before the exporters
// started. Nodes that share a leaf on one rail do so on the others, unless hop counts have shown otherwise.
func (m *Map) joinByGroup(shared disjoint.Sets) {
	type key struct{ leaf, byRail, rail int }
	if !slices.ContainsFunc(m.Ports, func(p *Port) bool { return !p.placed }) {
		return
	}
	const unknown, several = 0, -1
	leaves := map[key]int{} // holds a port's index plus 1
	keyOf := func(p, sibling *Port) key { return key{shared.Find(sibling.Index), sibling.Rail, p.Rail} }
	for _, p := range m.Ports {
		for _, sibling := range m.ByNode[p.Node] {
			switch k, leaf := keyOf(p, sibling), shared.Find(p.Index)+1; {
			case !p.placed || !sibling.placed:
			case leaves[k] == unknown:
				leaves[k] = leaf
			case leaves[k] != leaf:
				leaves[k] = several
			}
		}
	}
	var joins [][2]int
	for _, p := range m.Ports {
		siblings := m.ByNode[p.Node]
		if first := slices.IndexFunc(siblings, func(s *Port) bool { return s.placed }); !p.placed && first >= 0 {
			k := keyOf(p, siblings[first])
			leaves[k] = cmp.Or(leaves[k], p.Index+1)
			if leaves[k] != several {
				joins = append(joins, [2]int{p.Index, leaves[k] - 1})
			}
		}
	}
	for _, pair := range joins {
		shared.Join(pair[0], pair[1])
	}
}
