package host

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
)

// This file decides whether jobs use a NIC's physical function, or its virtual functions
// and subfunctions. They use whichever has the host's addresses.

const virtualFunction = "virtual function of a NIC in this host"

// parentOf returns the PCI address of the function that a device is a virtual function
// or a subfunction of, or "".
func parentOf(device dir) string {
	f := findFunction(device.sub("device"))
	switch {
	case !f.exists():
		return ""
	case device.has("device/sfnum") || strings.Contains(device.target("device"), ".sf."):
		return f.address
	case f.dir.has("physfn"):
		return cmp.Or(f.dir.target("physfn"), "unknown")
	default:
		return ""
	}
}

// hasRepresentors reports whether the function is in switchdev mode.
func (f function) hasRepresentors() bool {
	representor := regexp.MustCompile(`^(c\d+)?pf\d`)
	return f.exists() && slices.ContainsFunc(f.dir.sub("net").names(), func(name string) bool {
		return representor.MatchString(f.dir.text("net/" + name + "/phys_port_name"))
	})
}

// worthReading reports whether a virtual device may be a rail. A host can have a thousand
// of them, and reading a restricted one fills the kernel log.
func (s *Scanner) worthReading(name string, physical []*port) bool {
	parent := s.listing.parents[name]
	ports := slices.DeleteFunc(slices.Clone(physical), func(p *port) bool { return p.function.address != parent })
	switch {
	case len(ports) == 0:
		return true
	case slices.ContainsFunc(ports, func(p *port) bool { return p.Transport != snapshot.RoCE || p.addressed() && !p.switchdev }):
		return false
	case !s.kernels || name == s.listing.firstChild[parent]:
		return true
	}
	return slices.ContainsFunc(s.root.sub("class/infiniband", name, "device/net").names(), func(netdev string) bool {
		return slices.ContainsFunc(s.link(netdev).addresses, netip.Addr.IsGlobalUnicast)
	})
}

func (p *port) addressed() bool { return p.Address.IsValid() }

// A family is the ports of one physical function, and those of its virtual ones.
type family struct{ physical, virtual []*port }

func (f *family) usesVirtual() bool {
	return slices.ContainsFunc(f.virtual, (*port).addressed) &&
		(f.physical[0].switchdev || !slices.ContainsFunc(f.physical, (*port).addressed))
}

func (f *family) usesPhysical() bool {
	return !f.usesVirtual() && slices.ContainsFunc(f.physical, (*port).addressed)
}

// familiesByModel groups the RoCE functions, as all NICs of one model are used in one way.
func familiesByModel(ports []*port) map[[2]string][]*family {
	byAddress, byModel := map[string]*family{}, map[[2]string][]*family{}
	for _, p := range candidates(ports) {
		if p.parent != "" || p.Transport != snapshot.RoCE || p.PCI == "" {
			continue
		}
		if model := [2]string{p.Model, p.Board}; byAddress[p.PCI] == nil {
			byAddress[p.PCI] = &family{}
			byModel[model] = append(byModel[model], byAddress[p.PCI])
		}
		byAddress[p.PCI].physical = append(byAddress[p.PCI].physical, p)
	}
	for _, p := range ports {
		if f := byAddress[p.parent]; f != nil {
			f.virtual = append(f.virtual, p)
		}
	}
	return byModel
}

// excludeUnusedFunctions returns what is uncertain, if anything.
func excludeUnusedFunctions(ports []*port) (guess string) {
	for _, families := range familiesByModel(ports) {
		virtual, physical := count(families, (*family).usesVirtual), count(families, (*family).usesPhysical)
		inUse := map[int]bool{} // by port number
		for _, f := range families {
			for _, p := range f.physical {
				inUse[p.Port] = inUse[p.Port] || p.addressed()
			}
		}
		for _, f := range families {
			switch {
			case virtual > physical && !f.usesPhysical():
				f.keepVirtual()
			case physical == 0 && (f.physical[0].switchdev || len(f.virtual) > 0):
				exclude(slices.Concat(f.physical, f.virtual), "neither it nor a virtual function of its NIC has an address on this host")
				guess = "jobs seem to use virtual functions that have no address on this host"
			default:
				exclude(f.virtual, virtualFunction)
				if f.physical[0].switchdev {
					exclude(slices.DeleteFunc(slices.Clone(f.physical), func(p *port) bool { return inUse[p.Port] }),
						"switchdev: a representor, or a port with no address")
				}
			}
		}
	}
	return guess
}

// keepVirtual keeps the virtual functions with addresses. If there is none, the first has lost its own.
func (f *family) keepVirtual() {
	exclude(f.physical, "physical function or representor: jobs use its virtual functions")
	unused := slices.DeleteFunc(candidates(f.virtual), (*port).addressed)
	if len(unused) > 0 && !f.usesVirtual() {
		unused = unused[1:]
	}
	exclude(unused, virtualFunction+", with no address")
}

func exclude(ports []*port, reason string) {
	for _, p := range ports {
		p.Excluded = cmp.Or(p.Excluded, reason)
	}
}

func count[T any](all []T, holds func(T) bool) (n int) {
	for _, one := range all {
		if holds(one) {
			n++
		}
	}
	return n
}

// isVirtual knows the virtual functions that a guest is given, which have no parent there.
func (f function) isVirtual() bool {
	const mellanox = 0x15b3
	// These are the devices of ConnectX-4, 4 Lx, 5 and 5 Ex, of ConnectX-6, of all later ones, and of BlueField.
	virtual := []int{0x1014, 0x1016, 0x1018, 0x101a, 0x101c, 0x101e, 0xa2d3}
	return f.exists() && f.dir.number("vendor") == mellanox && slices.Contains(virtual, f.dir.number("device"))
}
