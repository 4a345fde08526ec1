package topology

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	"github.com/railscope/railscope/classify"
)

// A Resolver finds the switches that nodes mean. Each node makes its own ids, from the few others that it sees.
type Resolver struct {
	m             *Map
	leaf, address *regexp.Regexp
	byAddress     map[netip.Addr]*Switch
}

// Resolver returns one for the map.
func (m *Map) Resolver() *Resolver {
	return &Resolver{m: m, leaf: regexp.MustCompile(`^leaf-r(\d+)-(.+)$`), address: regexp.MustCompile(`^(?:spine|core)-(.+)$`)}
}

// Switch returns the one with any node's id, or nil.
func (r *Resolver) Switch(id string) *Switch {
	if match := r.leaf.FindStringSubmatch(id); match != nil {
		ports := r.m.ByNode[match[2]]
		if rail, err := strconv.Atoi(match[1]); err == nil && rail < len(ports) {
			return ports[rail].Leaf
		}
		return nil
	}
	match := r.address.FindStringSubmatch(id)
	if match == nil {
		return nil
	}
	address, _ := netip.ParseAddr(match[1]) // no switch has the zero address
	return r.at(address)
}

func (r *Resolver) at(address netip.Addr) *Switch {
	if r.byAddress == nil {
		r.byAddress = map[netip.Addr]*Switch{}
		for _, s := range r.m.Switches {
			for _, address := range s.Addresses {
				r.byAddress[address] = s
			}
		}
	}
	return r.byAddress[address]
}

// Part returns a part with the map's ids, where it has them.
func (r *Resolver) Part(p classify.Part) classify.Part {
	p.Switches = slices.Clone(p.Switches)
	for i, id := range p.Switches {
		if s := r.Switch(id); s != nil {
			p.Switches[i] = s.ID
		}
	}
	p.Ends = slices.Clone(p.Ends)
	for i := range min(len(p.Ends), len(p.Switches)) {
		p.Ends[i].Switch = p.Switches[i]
	}
	return p
}
