package topology

import (
	"slices"
)

// This file finds the ports that hang on the wrong leaf, by what their neighbours do.

// Miscabled returns the ports that hang on another rail's leaf. Where leaves serve several rails by design, there are none.
func (m *Map) Miscabled() (strays []*Port) {
	const usualShare, mostStrays = 2.0 / 3, 1.0 / 4 // of a leaf's ports, and of all
	mixed := 0
	for _, leaf := range m.Switches {
		switch _, usual := leaf.usualRail(); {
		case float64(usual) < usualShare*float64(len(leaf.Ports)):
			mixed += len(leaf.Ports)
		case usual < len(leaf.Ports):
			strays = append(strays, slices.DeleteFunc(slices.Clone(leaf.Ports), func(p *Port) bool { return p.Rail == leaf.Rail })...)
		}
	}
	if float64(mixed+len(strays)) > mostStrays*float64(len(m.Ports)) {
		return nil
	}
	return strays
}

// A Misplaced port hangs on a leaf of its own rail, and its node's neighbours use another.
type Misplaced struct {
	*Port
	Usual *Switch
}

// Misplaced returns those ports. The nodes that share a leaf on one rail do so on the others, unless the design has it otherwise.
func (m *Map) Misplaced() (strays []Misplaced) {
	// With two rails, either may be the one that has moved.
	const leastRails, leastNeighbours, mostStrays = 3, 2, 1.0 / 8
	together := map[[2]*Switch]int{}
	for _, p := range m.Ports {
		for _, sibling := range m.ByNode[p.Node] {
			together[[2]*Switch{p.Leaf, sibling.Leaf}]++
		}
	}
	for _, p := range m.Ports {
		siblings := m.ByNode[p.Node]
		alone := func(o *Port) bool { return o != p && together[[2]*Switch{p.Leaf, o.Leaf}] == 1 }
		if len(siblings) < leastRails || p.Leaf.Unread || p.Rail != p.Leaf.Rail {
			continue
		}
		votes := map[*Switch]int{}
		for _, sibling := range siblings {
			if !alone(sibling) {
				continue
			}
			if usual, count := m.usualLeaf(sibling.Leaf, p.Rail); count >= leastNeighbours && usual != p.Leaf {
				votes[usual]++
			}
		}
		for usual, count := range votes {
			// A leaf with so few ports may be a piece of the usual one.
			if 2*count > len(siblings) && (len(p.Leaf.Ports) > leastNeighbours || m.apart(p.Leaf, usual)) {
				strays = append(strays, Misplaced{p, usual})
			}
		}
	}
	if float64(len(strays)) > mostStrays*float64(len(m.Ports)) {
		return nil
	}
	return strays
}

// usualLeaf returns the one that most nodes under a leaf use for a rail, and how many do. That is 0 if there is none.
func (m *Map) usualLeaf(leaf *Switch, rail int) (usual *Switch, count int) {
	counts := map[*Switch]int{}
	for _, p := range leaf.Ports {
		if siblings := m.ByNode[p.Node]; rail < len(siblings) {
			counts[siblings[rail].Leaf]++
		}
	}
	for other, count := range counts {
		if 2*count > len(leaf.Ports) {
			return other, count
		}
	}
	return nil, 0
}
