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

// This file is about which port hangs on which leaf: as an InfiniBand capture says it, and where that is the wrong one.

func (m *Map) portsByGUID() map[string]*Port {
	ports := map[string]*Port{}
	for _, p := range m.Ports {
		if p.GUID != "" {
			ports[p.GUID] = p
		}
	}
	return ports
}

func (m *Map) joinByCabling(shared disjoint.Sets) {
	if len(m.cabling) == 0 {
		return
	}
	ports := m.portsByGUID()
	for _, s := range m.cabling {
		var first *Port
		for _, guid := range s.Ports {
			if p := ports[guid]; p != nil {
				p.placed = true
				first = cmp.Or(first, p)
				shared.Join(first.Index, p.Index)
			}
		}
	}
}

// cabledLeaves returns the leaves of the map that the capture has, by GUID.
func (m *Map) cabledLeaves() map[string]*Switch {
	leaves, ports := map[string]*Switch{}, m.portsByGUID()
	for _, s := range m.cabling {
		if k := slices.IndexFunc(s.Ports, func(guid string) bool { return ports[guid] != nil }); k >= 0 {
			leaves[s.GUID] = ports[s.Ports[k]].Leaf
		}
	}
	return leaves
}

// DescribeCabling adds the capture's switches above the leaves. No trace shows which flows cross them, so none is ever named.
func (m *Map) DescribeCabling(f *snapshot.Fleet) {
	if len(m.cabling) == 0 {
		return
	}
	ids, leaves := map[string]string{}, m.cabledLeaves()
	for _, s := range m.cabling {
		if leaf := leaves[s.GUID]; leaf != nil {
			ids[s.GUID] = leaf.ID
		} else if s.Tier != classify.TierLeaf {
			ids[s.GUID] = string(s.Tier) + "-" + s.GUID
			f.Switches = append(f.Switches, snapshot.FleetSwitch{ID: ids[s.GUID], Name: s.Name, Tier: s.Tier, Addresses: []netip.Addr{}})
		}
	}
	slices.SortFunc(f.Switches, func(a, b snapshot.FleetSwitch) int { return compareSwitches(a.Tier, b.Tier, a.ID, b.ID) })
	for _, s := range m.cabling {
		for _, upper := range s.Above {
			if ids[s.GUID] != "" && ids[upper] != "" {
				cable := snapshot.FleetCable{Ends: [2]classify.End{{Switch: ids[s.GUID]}, {Switch: ids[upper]}}, State: snapshot.CableUnknown}
				cable.Result = snapshot.PortNotMeasured
				f.Links = append(f.Links, snapshot.FleetLink{Switches: [2]string{ids[s.GUID], ids[upper]}, Cables: []snapshot.FleetCable{cable}})
			}
		}
	}
	f.Notes = append(f.Notes, "The switches are those of the capture. InfiniBand has no traces, so faults above the leaves get candidates.")
	if missing := slices.DeleteFunc(slices.Clone(m.Ports), func(p *Port) bool { return p.placed }); len(missing) > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("The capture lacks %d of %d ports, such as rail %d of %s.", len(missing), len(m.Ports),
			missing[0].Rail, missing[0].Node))
	}
}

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
