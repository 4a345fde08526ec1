package topology

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/disjoint"
	"github.com/railscope/railscope/internal/snapshot"
)

// findLeaves puts the ports that reach each other through at most one router under one leaf.
func (m *Map) findLeaves() {
	for _, c := range m.cells {
		if c.hops > 0 {
			c.src.placed, c.dst.placed = true, true
		}
	}
	shared := m.tiePorts()
	read := m.readPorts()
	if m.HostCables == nil || m.CountsHops() {
		m.joinAsRemembered(shared, read)
		m.joinByGroup(shared)
	}
	m.joinAsCaptured(shared)
	for _, p := range m.Ports {
		if root := m.Ports[shared.Find(p.Index)]; root == p {
			p.Leaf = &Switch{Tier: classify.TierLeaf, Unread: true}
			m.Switches = append(m.Switches, p.Leaf)
		} else {
			p.Leaf = root.Leaf
		}
		p.Leaf.Ports = append(p.Leaf.Ports, p)
		p.Leaf.Unread = p.Leaf.Unread && !read[p.Index]
		if p.Gateway.IsGlobalUnicast() {
			p.Leaf.Addresses = append(p.Leaf.Addresses, p.Gateway)
		}
	}
	for _, leaf := range m.Switches {
		first, _ := leaf.usualRail()
		leaf.Rail, leaf.ID = first.Rail, leafID(first)
	}
	m.markBridged()
}

func leafID(p *Port) string { return fmt.Sprintf("leaf-r%d-%s", p.Rail, p.Node) }

// readPorts marks those whose own node has given its flows.
func (m *Map) readPorts() []bool {
	read := make([]bool, len(m.Ports))
	for _, s := range m.Sessions {
		for _, p := range s.Src {
			read[p.Index] = true
		}
	}
	return read
}

// markBridged finds the leaves whose ports reach each other with no router, and which nothing shows to be one switch.
// Routes over a spine do, and so does LLDP.
func (m *Map) markBridged() {
	routed := map[*Switch]bool{}
	for _, c := range m.cells {
		if c.hops == noRouter && c.src.Leaf == c.dst.Leaf {
			c.src.Leaf.Bridged = true
		} else if c.hops >= twoTiers && len(routed) < len(m.Switches) {
			routed[c.src.Leaf], routed[c.dst.Leaf] = true, true
		}
	}
	for _, leaf := range m.Switches {
		heard := slices.DeleteFunc(slices.Clone(leaf.Ports), func(p *Port) bool { return p.LLDP.Switch == "" })
		if routed[leaf] || leaf.lldpName() != "" && 2*len(heard) > len(leaf.Ports) {
			leaf.Bridged = false
		}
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
