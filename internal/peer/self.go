package peer

import (
	"net"
	"net/netip"
	"strings"
)

// IsSelf returns a test for the addresses that plainly mean this node: its name,
// with or without a domain, or one of its own addresses with its port. Under any
// other alias the node knows itself at first contact, by its token.
func IsSelf(name string, port uint16) func(address string) bool {
	own := map[netip.AddrPort]bool{}
	addresses, _ := net.InterfaceAddrs()
	for _, a := range addresses {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && !prefix.Addr().IsLoopback() {
			own[netip.AddrPortFrom(prefix.Addr(), port)] = true
		}
	}
	return func(address string) bool {
		if a, err := netip.ParseAddrPort(address); err == nil {
			return own[a]
		}
		return sameHost(Host(address), name)
	}
}

func sameHost(a, b string) bool {
	a, b = strings.ToLower(strings.TrimSuffix(a, ".")), strings.ToLower(strings.TrimSuffix(b, "."))
	shortA, domainA, _ := strings.Cut(a, ".")
	shortB, domainB, _ := strings.Cut(b, ".")
	return shortA == shortB && (domainA == domainB || domainA == "" || domainB == "")
}
