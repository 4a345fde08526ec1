package snapshot

import (
	"encoding/binary"
	"net/netip"
	"slices"
)

// RailAddress reports whether a rail can have an address: a routable one, or an IPv4 link-local
// one outside the range that clouds keep for their metadata services.
func RailAddress(a netip.Addr) bool {
	return a.IsGlobalUnicast() || a.Is4() && a.IsLinkLocalUnicast() && !netip.MustParsePrefix("169.254.169.0/24").Contains(a)
}

// RoutableGIDIndex is where a subnet manager puts the GID for other subnets, and where NCCL looks for it.
const RoutableGIDIndex = 1

// FLID returns the floating LID in an InfiniBand GID, which leads through the routers to its port, or 0.
func FLID(gid netip.Addr) uint16 {
	raw := gid.As16()
	return binary.BigEndian.Uint16(raw[4:])
}

// A Withdrawal is the loss of an interface's address. With no address, the interface has been shut down.
type Withdrawal struct {
	IfIndex int
	Address netip.Addr
}

// Affects reports whether the kernel deletes a GID of the port for it.
func (w Withdrawal) Affects(n NIC) bool {
	if !w.Address.IsValid() {
		return w.IfIndex == n.IfIndex
	}
	return w.Address == n.Address || slices.ContainsFunc(n.GIDs, func(g GID) bool { return g.GID.Unmap() == w.Address })
}
