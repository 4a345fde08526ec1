package peer

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// InterfaceAddresses returns the addresses by which others may know this host.
func InterfaceAddresses() (own []netip.Addr) {
	interfaces, _ := net.InterfaceAddrs()
	for _, a := range interfaces {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			own = append(own, prefix.Addr())
		}
	}
	return own
}

// findSelf returns a test for the addresses that mean this node: its name, with or
// without a domain, one of its own addresses, or a name that reverse DNS gives for one.
// Under any other alias the node knows itself at first contact, by its token.
func findSelf(ctx context.Context, config Config, addresses []string) func(address string) bool {
	var own []netip.Addr
	if config.Own != nil {
		own = config.Own()
	}
	plain := isSelf([]string{config.Name}, own, config.Port)
	// In a short list the node meets itself soon enough.
	named := len(addresses) > config.Count+1 && slices.ContainsFunc(addresses, func(address string) bool {
		_, err := netip.ParseAddrPort(address)
		return err != nil
	})
	if !named || slices.ContainsFunc(addresses, plain) {
		return plain
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	names := []string{config.Name}
	for _, a := range own {
		more, _ := config.Resolver.LookupAddr(ctx, a.String())
		names = append(names, more...)
	}
	return isSelf(names, own, config.Port)
}

func isSelf(names []string, own []netip.Addr, port uint16) func(address string) bool {
	// Kubernetes names an endpoint after its address.
	for _, a := range own {
		names = append(names, strings.NewReplacer(".", "-", ":", "-").Replace(a.String()))
	}
	return func(address string) bool {
		if a, err := netip.ParseAddrPort(address); err == nil {
			return a.Port() == port && slices.Contains(own, a.Addr())
		}
		host := Host(address)
		return slices.ContainsFunc(names, func(name string) bool { return sameHost(host, name) })
	}
}

func sameHost(a, b string) bool {
	shortA, domainA, _ := strings.Cut(strings.TrimSuffix(a, "."), ".")
	shortB, domainB, _ := strings.Cut(strings.TrimSuffix(b, "."), ".")
	return strings.EqualFold(shortA, shortB) && (strings.EqualFold(domainA, domainB) || domainA == "" || domainB == "")
}
