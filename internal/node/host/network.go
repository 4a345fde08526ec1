package host

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/go-kit/log"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/internal/snapshot"
)

// Network answers questions about interfaces, routes and neighbours, and keeps
// the answers until netlink reports a change. A nil Network knows no interface.
type Network struct {
	procfs  Procfs
	logger  log.Logger
	stop    context.CancelFunc
	stopped chan struct{}
	// generation counts the changes that make a route or address handle stale.
	generation atomic.Uint64
	// withdrawalWatchers has the functions to notify as its keys.
	withdrawalWatchers sync.Map
	outages            outages

	mu         sync.Mutex
	links      map[string]link // nil when stale
	routes     map[routeKey]snapshot.Route
	neighbours map[neighbourKey]neighbour // nil when stale
}

type link struct {
	index, mtu int
	mac        string
	up, inVRF  bool
	// addresses are ready for use, and tentative ones are being checked for duplicates.
	addresses, tentative []netip.Addr
	defaultRoute         bool
}

// WatchNetwork starts to follow the kernel's changes.
func WatchNetwork(procfs Procfs, logger log.Logger) (*Network, error) {
	return watchNetwork(procfs, logger, subscribe)
}

func watchNetwork(procfs Procfs, logger log.Logger, subscribe func() (io.ReadCloser, error)) (*Network, error) {
	events, err := subscribe()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	n := &Network{procfs: procfs, logger: logger, stop: stop, stopped: make(chan struct{})}
	go n.watch(ctx, events, subscribe)
	return n, nil
}

// Close stops following.
func (n *Network) Close() {
	if n != nil {
		n.stop()
		<-n.stopped
	}
}

// Generation changes whenever a route or a next hop's address may have.
func (n *Network) Generation() uint64 {
	if n == nil {
		return 0
	}
	return n.generation.Load()
}

func (n *Network) link(name string) link {
	if n == nil || name == "" {
		return link{}
	}
	n.mu.Lock()
	links, generation := n.links, n.generation.Load()
	n.mu.Unlock()
	if links != nil {
		return links[name]
	}
	// A dump can wait for the kernel's lock, and so runs outside ours.
	links, err := readLinks()
	n.mu.Lock()
	defer n.mu.Unlock()
	if err == nil && generation == n.generation.Load() {
		n.links = links
	}
	return links[name]
}

func readLinks() (map[string]link, error) {
	all, linkErr := netlink.LinkList()
	addresses, addressErr := netlink.AddrList(nil, netlink.FAMILY_ALL)
	management, routeErr := defaultRouteLinks()
	vrfs := map[int]bool{}
	for _, l := range all {
		vrfs[l.Attrs().Index] = l.Type() == "vrf"
		if management[l.Attrs().Index] && l.Type() == "vlan" {
			management[l.Attrs().ParentIndex] = true
		}
	}
	links := map[string]link{}
	for _, l := range all {
		a := l.Attrs()
		entry := link{
			index: a.Index, mtu: a.MTU, mac: a.HardwareAddr.String(), inVRF: vrfs[a.MasterIndex],
			up:           a.RawFlags&unix.IFF_RUNNING != 0,
			defaultRoute: management[a.Index] || management[a.MasterIndex],
		}
		for _, address := range addresses {
			switch ip, ok := netip.AddrFromSlice(address.IP); {
			case !ok || address.LinkIndex != a.Index:
			case address.Flags&unix.IFA_F_TENTATIVE != 0:
				entry.tentative = append(entry.tentative, ip)
			default:
				entry.addresses = append(entry.addresses, ip.Unmap())
			}
		}
		links[a.Name] = entry
	}
	return links, errors.Join(linkErr, addressErr, routeErr)
}

// defaultRouteLinks returns the interfaces of the best default route, IPv4 first.
func defaultRouteLinks() (map[int]bool, error) {
	links := map[int]bool{}
	for _, family := range []int{netlink.FAMILY_V4, netlink.FAMILY_V6} {
		routes, err := netlink.RouteListFiltered(family, &netlink.Route{}, netlink.RT_FILTER_DST)
		if err != nil {
			return links, err
		}
		for _, r := range routes { // the kernel lists the lowest metric first
			if r.Priority != routes[0].Priority {
				break
			}
			links[r.LinkIndex] = true
			for _, hop := range r.MultiPath {
				links[hop.LinkIndex] = true
			}
		}
		delete(links, 0)
		if len(links) > 0 {
			break
		}
	}
	return links, nil
}
