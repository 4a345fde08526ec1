package topology

import (
	"cmp"
	"net/netip"

	"github.com/railscope/railscope/internal/snapshot"
)

// NameSwitches gives switches the names that people know them by. The operator's
// list goes before the plan, and that before what the leaves say of themselves.
func (m *Map) NameSwitches(list []snapshot.SwitchName) {
	listed := names{}
	for _, n := range list {
		listed[n.Network] = n.Name
	}
	for _, d := range m.Switches {
		d.Name = cmp.Or(listed.of(d.Addresses), d.plannedName, d.lldpName())
		if d.Captured != nil {
			d.Name = d.Captured.Name
		}
	}
	// A suspect must be one part, so a name that several switches share gets the id too.
	uses := map[string]int{}
	for _, d := range m.Switches {
		uses[d.Name]++
	}
	for _, d := range m.Switches {
		if d.Name != "" && uses[d.Name] > 1 {
			d.Name += " (" + d.ID + ")"
		}
	}
}

// lldpName returns the name that a leaf's ports have heard, if they agree.
func (d *Switch) lldpName() (name string) {
	for _, p := range d.Ports {
		name = cmp.Or(name, p.LLDP.Switch)
		if p.LLDP.Switch != "" && p.LLDP.Switch != name {
			return ""
		}
	}
	return name
}

// Unnamed returns the addresses of each switch that has no name.
func (m *Map) Unnamed() (addresses [][]netip.Addr) {
	for _, d := range m.Switches {
		if d.Name == "" && len(d.Addresses) > 0 {
			addresses = append(addresses, d.Addresses)
		}
	}
	return addresses
}

type names map[netip.Prefix]string

// of returns the name of the narrowest network that holds one of the addresses.
func (n names) of(addresses []netip.Addr) string {
	for wider := 0; wider <= 128 && len(n) > 0; wider++ {
		for _, address := range addresses {
			if prefix, err := address.Prefix(address.BitLen() - wider); err == nil && n[prefix] != "" {
				return n[prefix]
			}
		}
	}
	return ""
}
