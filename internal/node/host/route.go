package host

import (
	"errors"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// maxRoutes bounds what probes from many addresses can make us remember.
const maxRoutes = 16384

type routeKey struct {
	netdev   string
	src, dst netip.Addr
}

// Route asks the kernel the question that RoCE asks: how would a packet from this
// address and interface get to dst?
func (n *Network) Route(netdev string, src, dst netip.Addr) snapshot.Route {
	if n == nil {
		return snapshot.Route{Problem: classify.Unavailable}
	}
	key := routeKey{netdev, src, dst}
	n.mu.Lock()
	route, ok := n.routes[key]
	generation := n.generation.Load()
	n.mu.Unlock()
	if ok {
		return route
	}
	route = n.lookUp(netdev, src, dst)
	n.mu.Lock()
	defer n.mu.Unlock()
	if route.Problem != classify.Unavailable && generation == n.generation.Load() {
		if n.routes == nil || len(n.routes) >= maxRoutes {
			n.routes = map[routeKey]snapshot.Route{}
		}
		n.routes[key] = route
	}
	return route
}

func (n *Network) lookUp(netdev string, src, dst netip.Addr) snapshot.Route {
	l := n.link(netdev)
	// Without its address or link, the rail has changed since the last scan.
	if !l.up || !slices.Contains(l.addresses, src) || src.Is4() != dst.Is4() {
		return snapshot.Route{Problem: classify.Unavailable}
	}
	options := netlink.RouteGetOptions{SrcAddr: src.AsSlice(), OifIndex: l.index}
	found, problem := getRoute(dst, options)
	if problem != "" {
		return snapshot.Route{Problem: problem}
	}
	// For IPv6 the interface is only a hint, and the best route may be another rail's.
	if found.LinkIndex != l.index {
		return snapshot.Route{Problem: classify.WrongEgress}
	}
	route := snapshot.Route{NextHop: gateway(found)}
	if !route.NextHop.IsValid() {
		route.NextHop, route.OnLink = dst, true
	}
	if dst.Is6() {
		return route
	}
	if route.OnLink {
		// With no route, IPv4 guesses that dst is on the link. Only fibmatch tells.
		options.FIBMatch = true
		if _, problem := getRoute(dst, options); problem != "" {
			return snapshot.Route{Problem: problem}
		}
	}
	if !l.inVRF && n.procfs.strictRPFilter(netdev) {
		route.Filtered = !returnsBy(l.index, src, dst)
	}
	return route
}

// returnsBy reports whether any best route to dst, with no interface forced, uses the link.
func returnsBy(index int, src, dst netip.Addr) bool {
	best, problem := getRoute(dst, netlink.RouteGetOptions{SrcAddr: src.AsSlice(), FIBMatch: true})
	return problem == classify.Unavailable || best.LinkIndex == index ||
		slices.ContainsFunc(best.MultiPath, func(hop *netlink.NexthopInfo) bool { return hop.LinkIndex == index })
}

func getRoute(dst netip.Addr, options netlink.RouteGetOptions) (netlink.Route, classify.Reason) {
	routes, err := netlink.RouteGetWithOptions(dst.AsSlice(), &options)
	// The last two are a prohibit route and a blackhole.
	for _, refusal := range []error{unix.ENETUNREACH, unix.EHOSTUNREACH, unix.EACCES, unix.EINVAL} {
		if errors.Is(err, refusal) {
			return netlink.Route{}, classify.NoRoute
		}
	}
	if err != nil || len(routes) == 0 {
		return netlink.Route{}, classify.Unavailable
	}
	return routes[0], ""
}

func gateway(r netlink.Route) netip.Addr {
	ip := r.Gw
	if via, ok := r.Via.(*netlink.Via); ok { // IPv4 by an IPv6 next hop
		ip = via.Addr
	}
	return toAddr(ip)
}

func toAddr(ip net.IP) netip.Addr {
	a, _ := netip.AddrFromSlice(ip)
	return a.Unmap()
}
