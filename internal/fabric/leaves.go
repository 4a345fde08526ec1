package fabric

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A port is one rail of one node.
type port struct {
	node string
	rail int
	// index is its place in the map's list.
	index   int
	gateway netip.Addr
	state   classify.RailState
	leaf    *device
	// placed is set once the hop count of any of its cells is known.
	placed bool
}

// A device is a switch.
type device struct {
	id, name  string
	tier      classify.Tier
	addresses []netip.Addr
	// rail and ports are a leaf's. above and below hold the switches that it has links to.
	rail         int
	ports        []*port
	above, below []*device
	// half is set for a switch that no link is known to enter and leave. Its other direction may be on the map as another switch.
	half bool
}

func (d *device) label() string {
	if d.name != "" {
		return d.name
	}
	return d.id
}

// A cell is a node's results between two ports.
type cell struct {
	*snapshot.CellFlows
	src, dst *port
}

// sets is a union-find of small numbers.
type sets []int

func newSets(n int) sets {
	s := make(sets, n)
	for i := range s {
		s[i] = i
	}
	return s
}

func (s sets) find(i int) int {
	for s[i] != i {
		s[i] = s[s[i]]
		i = s[i]
	}
	return i
}

// join keeps the lower number as the root.
func (s sets) join(a, b int) {
	a, b = s.find(a), s.find(b)
	s[max(a, b)] = min(a, b)
}

// findLeaves puts the ports that reach each other through at most one router under one leaf.
func (m *fabricMap) findLeaves() {
	const oneRouter = 2 // hops
	shared := newSets(len(m.ports))
	for _, c := range m.cells {
		if c.Hops > 0 {
			c.src.placed, c.dst.placed = true, true
		}
		if c.Hops > 0 && c.Hops <= oneRouter {
			shared.join(c.src.index, c.dst.index)
		}
	}
	// An address may belong to one leaf or, as an anycast gateway or a spine's loopback, be
	// seen under many. It joins ports only if no hop count anywhere speaks against that.
	for _, addresses := range []func(func(*port, netip.Addr) bool){m.gateways, m.firstSpines} {
		type key struct {
			rail    int
			address netip.Addr
		}
		trial, first := slices.Clone(shared), map[key]int{}
		for p, address := range addresses {
			if other, ok := first[key{p.rail, address}]; ok {
				trial.join(other, p.index)
			} else {
				first[key{p.rail, address}] = p.index
			}
		}
		if !slices.ContainsFunc(m.cells, func(c cell) bool { return c.Hops > oneRouter && trial.find(c.src.index) == trial.find(c.dst.index) }) {
			shared = trial
		}
	}
	for _, p := range m.ports {
		if root := m.ports[shared.find(p.index)]; root == p {
			p.leaf = &device{id: fmt.Sprintf("leaf-r%d-%s", p.rail, p.node), tier: classify.TierLeaf, rail: p.rail}
			m.switches = append(m.switches, p.leaf)
		} else {
			p.leaf = root.leaf
		}
		if p.leaf.ports = append(p.leaf.ports, p); p.gateway.IsGlobalUnicast() {
			p.leaf.addresses = append(p.leaf.addresses, p.gateway)
		}
	}
}

func (m *fabricMap) gateways(yield func(*port, netip.Addr) bool) {
	for _, p := range m.ports {
		if p.gateway.IsGlobalUnicast() && !yield(p, p.gateway) {
			return
		}
	}
}

func (m *fabricMap) firstSpines(yield func(*port, netip.Addr) bool) {
	for c, path := range m.paths {
		if path[0].IsValid() && !yield(c.src, path[0]) {
			return
		}
	}
}

// paths yields each trace that fits a Clos: spine and leaf, or spine, core, spine and leaf.
func (m *fabricMap) paths(yield func(cell, []netip.Addr) bool) {
	for _, c := range m.cells {
		for i := range c.Flows {
			if path := c.Flows[i].Path; c.fits(path) && !yield(c, path) {
				return
			}
		}
	}
}

func (c cell) fits(path []netip.Addr) bool {
	return (len(path) == 2 || len(path) == 4) && len(path) == c.Hops-2
}
