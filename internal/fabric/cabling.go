package fabric

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/disjoint"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file is about which port hangs on which leaf: as an InfiniBand capture says it, and where that is the wrong one.

func (m *fabricMap) portsByGUID() map[string]*port {
	ports := map[string]*port{}
	for _, p := range m.ports {
		if p.GUID != "" {
			ports[p.GUID] = p
		}
	}
	return ports
}

func (m *fabricMap) joinByCabling(shared disjoint.Sets, cabling []snapshot.CabledSwitch) {
	if len(cabling) == 0 {
		return
	}
	ports := m.portsByGUID()
	for _, s := range cabling {
		var first *port
		for _, guid := range s.Ports {
			if p := ports[guid]; p != nil {
				if p.placed = true; first == nil {
					first = p
				}
				shared.Join(first.index, p.index)
			}
		}
	}
}

// cabledLeaves returns the leaves of the map that the capture has, by GUID.
func (m *fabricMap) cabledLeaves(cabling []snapshot.CabledSwitch) map[string]*device {
	leaves, ports := map[string]*device{}, m.portsByGUID()
	for _, s := range cabling {
		if k := slices.IndexFunc(s.Ports, func(guid string) bool { return ports[guid] != nil }); k >= 0 {
			leaves[s.GUID] = ports[s.Ports[k]].leaf
		}
	}
	return leaves
}

// describeCabling adds the capture's switches above the leaves. No trace shows which flows cross them, so none is ever named.
func (m *fabricMap) describeCabling(f *snapshot.Fleet, cabling []snapshot.CabledSwitch) {
	if len(cabling) == 0 {
		return
	}
	ids, leaves := map[string]string{}, m.cabledLeaves(cabling)
	for _, s := range cabling {
		if leaf := leaves[s.GUID]; leaf != nil {
			ids[s.GUID] = leaf.id
		} else if s.Tier != classify.TierLeaf {
			ids[s.GUID] = string(s.Tier) + "-" + s.GUID
			f.Switches = append(f.Switches, snapshot.FleetSwitch{ID: ids[s.GUID], Name: s.Name, Tier: s.Tier, Addresses: []netip.Addr{}})
		}
	}
	slices.SortFunc(f.Switches, func(a, b snapshot.FleetSwitch) int { return compareSwitches(a.Tier, b.Tier, a.ID, b.ID) })
	for _, s := range cabling {
		for _, upper := range s.Above {
			if ids[s.GUID] != "" && ids[upper] != "" {
				f.Links = append(f.Links, snapshot.FleetLink{Switches: [2]string{ids[s.GUID], ids[upper]}})
			}
		}
	}
	f.Notes = append(f.Notes, "The switches are those of the capture. InfiniBand has no traces, so faults above the leaves get candidates.")
	if missing := slices.DeleteFunc(slices.Clone(m.ports), func(p *port) bool { return p.placed }); len(missing) > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("The capture lacks %d of %d ports, such as rail %d of %s.", len(missing), len(m.ports), missing[0].rail, missing[0].node))
	}
}

// addMiscabled adds a finding for each port on another rail's leaf, in the place of those for the
// swaps that nodes have seen. Where leaves serve several rails by design, there are none.
func (m *fabricMap) addMiscabled(findings []classify.Finding) []classify.Finding {
	var strays []*port
	mixed := 0
	for _, leaf := range m.switches {
		switch _, usual := leaf.usualRail(); {
		case 3*usual < 2*len(leaf.ports):
			mixed += len(leaf.ports)
		case usual < len(leaf.ports):
			strays = append(strays, slices.DeleteFunc(slices.Clone(leaf.ports), func(p *port) bool { return p.rail == leaf.rail })...)
		}
	}
	if 4*(mixed+len(strays)) > len(m.ports) {
		return findings
	}
	for _, p := range strays {
		f := classify.NewFinding(classify.KindPortMiscabled, fmt.Sprintf("Rail %d of %s hangs on %s, a leaf of rail %d.", p.rail, p.node, p.leaf.label(), p.leaf.rail))
		f.Suspect, f.Rail, f.Affected, f.Culprit = p.node, &p.rail, p.node, new((&part{node: p.node, port: p}).id())
		onIt := func(o classify.Finding) bool {
			return o.Kind == classify.KindRailsSwapped && f.Culprit.Within(o.Parts())
		}
		// A node that has named the swap has said more.
		if !slices.ContainsFunc(findings, func(o classify.Finding) bool { return onIt(o) && o.Culprit != nil }) {
			findings = append(slices.DeleteFunc(findings, onIt), f)
		}
	}
	return findings
}
