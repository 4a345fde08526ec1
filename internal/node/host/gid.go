package host

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
)

const roceV2 = "RoCE v2"

// GIDChoice overrides the choice of GID. The zero value leaves it automatic.
type GIDChoice struct {
	Index   *int
	Network netip.Prefix
}

// ParseGIDChoice reads an index such as "3" or a network such as "10.0.0.0/8".
func ParseGIDChoice(text string) (GIDChoice, error) {
	if text == "" || text == "auto" {
		return GIDChoice{}, nil
	}
	if index, err := strconv.ParseUint(text, 10, 8); err == nil {
		return GIDChoice{Index: new(int(index))}, nil
	}
	if network, err := netip.ParsePrefix(text); err == nil {
		return GIDChoice{Network: network}, nil
	}
	return GIDChoice{}, fmt.Errorf("%q is neither an index from 0 to 255 nor a network such as 10.0.0.0/8", text)
}

func (c GIDChoice) allows(g snapshot.GID) bool {
	return (c.Index == nil || *c.Index == g.Index) && (!c.Network.IsValid() || c.Network.Contains(g.GID.Unmap()))
}

// readRoCEGIDs scans the whole table, holes and all, and picks the best RoCE v2 GID.
func (s *Scanner) readRoCEGIDs(p *port) {
	for _, index := range p.dir.sub("gids").numbered() {
		if index > math.MaxUint8 {
			break // an address vector can name no higher index
		}
		slot := strconv.Itoa(index)
		gid, err := netip.ParseAddr(p.dir.text("gids/" + slot))
		if err != nil || gid.IsUnspecified() || !gid.Is6() {
			continue
		}
		netdev := p.dir.text("gid_attrs/ndevs/" + slot)
		p.Netdev = cmp.Or(p.Netdev, netdev)
		if p.dir.text("gid_attrs/types/"+slot) == roceV2 && snapshot.RailAddress(gid.Unmap()) {
			p.GIDs = append(p.GIDs, snapshot.GID{Index: index, GID: gid, Netdev: netdev})
		}
	}
	ranks := map[snapshot.GID]gidRank{}
	for _, g := range p.GIDs {
		ranks[g] = s.rankGID(g, p.Netdev)
	}
	// A process that sees the port's own interface is on the host, and cannot send from a pod's address.
	if all := len(p.GIDs); p.Netdev != "" && s.root.has("class/net/"+p.Netdev) {
		p.GIDs = slices.DeleteFunc(p.GIDs, func(g snapshot.GID) bool { return ranks[g] >= foreign })
		p.ForeignGIDs = all > 0 && len(p.GIDs) == 0
	}
	allowed := slices.DeleteFunc(slices.Clone(p.GIDs), func(g snapshot.GID) bool { return !s.config.GID.allows(g) })
	if len(allowed) == 0 {
		return
	}
	best := slices.MinFunc(allowed, func(a, b snapshot.GID) int { return cmp.Compare(ranks[a], ranks[b]) })
	for _, g := range allowed {
		// Another interface may borrow the address, and a live queue pair keeps a stale copy of its GID in the table.
		if ranks[g] == ranks[best] && (g.GID != best.GID || g.Index == best.Index) {
			p.GIDChoices++
		}
	}
	if k := slices.IndexFunc(allowed, func(g snapshot.GID) bool { return g.GID == best.GID && g.Netdev == p.Netdev }); k >= 0 {
		best = allowed[k]
	}
	p.GID, p.GIDIndex, p.GIDType, p.Address = best.GID, &best.Index, roceV2, best.GID.Unmap()
	p.Netdev = cmp.Or(best.Netdev, p.Netdev)
}

// A gidRank holds what speaks against a GID. A higher bit outweighs all lower ones.
type gidRank int

const (
	ipv6 gidRank = 1 << iota
	// stacked is on a macvlan or the like: above the port, and neither a VLAN nor a bond.
	stacked
	linkLocal
	// tunnelled is on an interface that wraps its packets, which a NIC does not do for RoCE.
	tunnelled
	// foreign is an address of another network namespace.
	foreign
	// unnamed has no readable interface, and so is foreign too.
	unnamed
)

func (s *Scanner) rankGID(g snapshot.GID, portsOwn string) (rank gidRank) {
	net := s.root.sub("class/net", g.Netdev)
	kind := ""
	for line := range strings.Lines(string(net.bytes("uevent"))) {
		if value, ok := strings.CutPrefix(line, "DEVTYPE="); ok {
			kind = strings.TrimSpace(value)
		}
	}
	const ethernet = 1
	lower := slices.ContainsFunc(net.names(), func(name string) bool { return strings.HasPrefix(name, "lower_") })
	for flaw, holds := range map[gidRank]bool{
		ipv6:      !g.GID.Is4In6(),
		stacked:   g.Netdev != portsOwn && lower && kind != "vlan" && kind != "bond",
		linkLocal: g.GID.Unmap().IsLinkLocalUnicast(),
		tunnelled: slices.Contains([]string{"vxlan", "geneve", "gretap", "erspan"}, kind) || net.number("type") > ethernet,
		foreign:   s.isForeign(g),
		unnamed:   g.Netdev == "",
	} {
		if holds {
			rank |= flaw
		}
	}
	return rank
}

// isForeign goes by the address where it can, as a pod's interface may have the name of one of ours.
func (s *Scanner) isForeign(g snapshot.GID) bool {
	if l := s.link(g.Netdev); l.index != 0 && (s.kernels || l.mac == s.root.text("class/net/"+g.Netdev+"/address")) {
		return !slices.Contains(l.addresses, g.GID.Unmap()) && !slices.Contains(l.tentative, g.GID)
	}
	return !s.root.has("class/net/" + g.Netdev)
}

// dropStrayLinkLocal takes away a link-local address where most rails have routable ones: that
// rail has got no answer from DHCP, and reaches nobody.
func dropStrayLinkLocal(rails []*port) {
	routable := count(rails, func(p *port) bool { return p.Address.IsGlobalUnicast() })
	for _, p := range rails {
		if p.Transport == snapshot.RoCE && p.Address.IsLinkLocalUnicast() && 2*routable > len(rails) {
			p.GID, p.GIDIndex, p.GIDType, p.GIDs, p.GIDChoices, p.Address = netip.Addr{}, nil, "", nil, 0, netip.Addr{}
		}
	}
}
