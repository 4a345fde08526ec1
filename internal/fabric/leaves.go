package fabric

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
func (m *fabricMap) findLeaves(cabling []snapshot.CabledSwitch) {
	const oneRouter = 2 // hops
	shared := disjoint.New(len(m.ports))
	for _, c := range m.cells {
		if c.Hops > 0 {
			c.src.placed, c.dst.placed = true, true
		}
		if c.Hops > 0 && c.Hops <= oneRouter {
			shared.Join(c.src.index, c.dst.index)
		}
	}
	// An address may belong to one leaf or, as an anycast gateway or a spine's loopback, be
	// seen under many. It joins ports only if no hop count anywhere speaks against that.
	for _, joinBy := range []func(disjoint.Sets){m.joinByGateway, m.joinByFirstSpine} {
		trial := slices.Clone(shared)
		joinBy(trial)
		if !slices.ContainsFunc(m.cells, func(c cell) bool { return c.Hops > oneRouter && trial.Find(c.src.index) == trial.Find(c.dst.index) }) {
			shared = trial
		}
	}
	m.joinByGroup(shared)
	m.joinByCabling(shared, cabling)
	for _, p := range m.ports {
		if root := m.ports[shared.Find(p.index)]; root == p {
			p.leaf = &device{tier: classify.TierLeaf}
			m.switches = append(m.switches, p.leaf)
		} else {
			p.leaf = root.leaf
		}
		if p.leaf.ports = append(p.leaf.ports, p); p.Gateway.IsGlobalUnicast() {
			p.leaf.addresses = append(p.leaf.addresses, p.Gateway)
		}
	}
	for _, leaf := range m.switches {
		first, _ := leaf.usualRail()
		leaf.rail, leaf.id = first.rail, fmt.Sprintf("leaf-r%d-%s", first.rail, first.node)
	}
}

// usualRail returns the first port of the rail that most of a leaf's ports are of, and how many are.
func (d *device) usualRail() (first *port, count int) {
	var counts [snapshot.MaxRails]int
	for _, p := range d.ports {
		counts[p.rail]++
	}
	for _, p := range d.ports {
		if counts[p.rail] > count {
			first, count = p, counts[p.rail]
		}
	}
	return first, count
}

func (m *fabricMap) joinByGateway(shared disjoint.Sets) {
	type key struct {
		rail    int
		gateway netip.Addr
	}
	first := map[key]int{}
	for _, p := range m.ports {
		if other, ok := first[key{p.rail, p.Gateway}]; ok {
			shared.Join(other, p.index)
		} else if p.Gateway.IsGlobalUnicast() {
			first[key{p.rail, p.Gateway}] = p.index
		}
	}
}

func (m *fabricMap) joinByFirstSpine(shared disjoint.Sets) {
	first := make([]*port, len(m.addresses))
	for _, t := range m.traces {
		switch spine := t.routers[0]; {
		case spine == 0:
		case first[spine] == nil:
			first[spine] = t.src
		default:
			shared.Join(first[spine].index, t.src.index)
		}
	}
}

// joinByGroup places the ports that no probe has ever reached, as when a leaf was dead before the exporters
// started. Nodes that share a leaf on one rail do so on the others, unless hop counts have shown otherwise.
func (m *fabricMap) joinByGroup(shared disjoint.Sets) {
	type key struct{ leaf, byRail, rail int }
	if !slices.ContainsFunc(m.ports, func(p *port) bool { return !p.placed }) {
		return
	}
	const unknown, several = 0, -1
	leaves := map[key]int{} // holds a port's index plus 1
	keyOf := func(p, sibling *port) key { return key{shared.Find(sibling.index), sibling.rail, p.rail} }
	for _, p := range m.ports {
		for _, sibling := range m.byNode[p.node] {
			switch k, leaf := keyOf(p, sibling), shared.Find(p.index)+1; {
			case !p.placed || !sibling.placed:
			case leaves[k] == unknown:
				leaves[k] = leaf
			case leaves[k] != leaf:
				leaves[k] = several
			}
		}
	}
	var joins [][2]int
	for _, p := range m.ports {
		siblings := m.byNode[p.node]
		if first := slices.IndexFunc(siblings, func(s *port) bool { return s.placed }); !p.placed && first >= 0 {
			k := keyOf(p, siblings[first])
			if leaves[k] = cmp.Or(leaves[k], p.index+1); leaves[k] != several {
				joins = append(joins, [2]int{p.index, leaves[k] - 1})
			}
		}
	}
	for _, pair := range joins {
		shared.Join(pair[0], pair[1])
	}
}
