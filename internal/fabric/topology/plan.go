package topology

import (
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/cabling"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file holds the map against a cabling plan. The plan gives it names, and the cables that should be there.

// A Difference is one mistake in the cabling.
type Difference struct {
	Ports                []*Port
	Cables               []*Cable
	Summary, Instruction string
}

// A found fabric is the map as package cabling takes it, with the ways back.
type found struct {
	cabling.Fabric
	switches map[*cabling.Device]*Switch
	devices  map[*Switch]*cabling.Device
	ports    map[*cabling.Cable]*Port
	cables   map[*cabling.Cable]*Cable
}

func (m *Map) asFound() *found {
	f := &found{
		switches: map[*cabling.Device]*Switch{}, devices: map[*Switch]*cabling.Device{},
		ports: map[*cabling.Cable]*Port{}, cables: map[*cabling.Cable]*Cable{},
	}
	for _, s := range m.Switches {
		if s.Known() {
			d := &cabling.Device{Name: s.Name, Label: s.ID, Tier: s.Tier, Addresses: s.Addresses, Piece: s.Unread || s.OneWay || s.Bridged}
			f.Devices, f.switches[d], f.devices[s] = append(f.Devices, d), s, d
		}
	}
	hosts := map[string]*cabling.Device{}
	for _, p := range m.Ports {
		if p.OnlyCaptured && !p.placed {
			continue
		}
		if hosts[p.Node] == nil {
			hosts[p.Node] = &cabling.Device{Name: p.Node, Tier: classify.TierHost}
			f.Devices = append(f.Devices, hosts[p.Node])
		}
		c := &cabling.Cable{
			Lower: cabling.End{Device: hosts[p.Node], Port: p.name(), Aliases: []string{p.Netdev}, Rail: p.Rail},
			Upper: cabling.End{Device: f.devices[p.Leaf], Port: p.socket(), Heard: p.LLDP.Switch}, InUse: p.State == classify.Up,
		}
		if !p.placed {
			c.Upper.Device = nil
		}
		f.Cables, f.ports[c] = append(f.Cables, c), p
	}
	for _, l := range m.Links {
		for _, one := range l.Cables {
			c := &cabling.Cable{
				Lower: cabling.End{Device: f.devices[l.Lower], Port: one.Ports[0], Address: one.Addresses[0]},
				Upper: cabling.End{Device: f.devices[l.Upper], Port: one.Ports[1], Address: one.Addresses[1]},
				InUse: one.traced, Bundle: !m.cablesApart,
			}
			if c.Lower.Device != nil && c.Upper.Device != nil {
				f.Cables, f.cables[c] = append(f.Cables, c), one
			}
		}
	}
	f.Apart = func(a, b *cabling.Device) bool { return m.apart(f.switches[a], f.switches[b]) }
	return f
}

// apart reports whether probes between two leaves cross a spine, so that they are no pieces of one.
func (m *Map) apart(a, b *Switch) bool {
	if m.farLeaves == nil {
		m.farLeaves = map[[2]*Switch]bool{}
		for _, c := range m.cells {
			if c.far() && c.src.Rail == c.dst.Rail {
				m.farLeaves[[2]*Switch{c.src.Leaf, c.dst.Leaf}] = true
			}
		}
	}
	return m.farLeaves[[2]*Switch{a, b}] || m.farLeaves[[2]*Switch{b, a}] || a.Rail != b.Rail
}

func (m *Map) followPlan(plan []snapshot.PlannedCable) {
	if len(plan) == 0 {
		return
	}
	f := m.asFound()
	comparison := cabling.Compare(plan, f.Fabric)
	m.PlanNotes, m.UnmappedUplinks = comparison.Notes, comparison.Unmapped
	for _, d := range comparison.Absent {
		f.switches[d] = &Switch{ID: string(d.Tier) + "-" + d.Label, Tier: d.Tier, onlyPlanned: true}
		m.Switches = append(m.Switches, f.switches[d])
	}
	for d, s := range f.switches {
		s.plannedName, s.Rack = d.PlannedName, d.Rack
	}
	for c, p := range f.ports {
		p.Planned, p.Rack, p.differs = c.Planned, c.Lower.Device.Rack, c.Differs
	}
	for c, cable := range f.cables {
		cable.Removed = c.Surplus && !c.InUse
		if !c.Differs {
			cable.follow(c.Planned)
		}
	}
	for _, c := range comparison.Missing {
		l := m.link(f.switches[c.Lower.Device], f.switches[c.Upper.Device])
		if len(l.Cables) == 0 || m.cablesApart {
			cable := l.addCable([2]netip.Addr{})
			cable.inferred = true
			cable.follow(c.Planned)
		}
	}
	for _, d := range comparison.Planned {
		f.switches[d].uplinksPlanned = true
	}
	for i := 0; i < len(comparison.Differences) && !m.tangled; i++ {
		m.Differences = append(m.Differences, f.onTheMap(comparison.Differences[i]))
	}
}

func (f *found) onTheMap(d cabling.Difference) Difference {
	own := Difference{Summary: d.Summary, Instruction: d.Instruction}
	for _, c := range d.Cables {
		if p := f.ports[c]; p != nil {
			own.Ports = append(own.Ports, p)
		} else {
			own.Cables = append(own.Cables, f.cables[c])
		}
	}
	return own
}

// follow gives a cable what its row in the plan knows, if it has one.
func (c *Cable) follow(planned *snapshot.PlannedCable) {
	if planned == nil {
		return
	}
	c.Label = planned.Label
	unnumbered := !slices.ContainsFunc(c.Addresses[:], netip.Addr.IsValid)
	for i, end := range planned.Ends {
		if c.Captured == nil {
			c.Ports[i] = end.Port
		}
		if unnumbered && c.inferred {
			c.Addresses[i] = end.Address
		}
	}
}
