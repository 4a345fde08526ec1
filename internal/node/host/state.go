package host

import (
	"fmt"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// maxLines bounds each list of a capture: a host that speaks BGP may have a million routes.
const maxLines = 4096

// Capture returns the host's addresses, routes, rules, neighbours and interface counters.
func Capture() snapshot.HostState {
	s := snapshot.HostState{Time: time.Now(), Interfaces: map[string]map[string]uint64{}}
	names := map[int]string{}
	links, err := netlink.LinkList()
	if err != nil {
		s.Errors = append(s.Errors, "interfaces: "+err.Error())
	}
	for _, l := range links {
		a := l.Attrs()
		names[a.Index] = sanitize.Text(a.Name, 64)
		if c := a.Statistics; c != nil {
			s.Interfaces[names[a.Index]] = map[string]uint64{
				"rx_packets": c.RxPackets, "tx_packets": c.TxPackets, "rx_bytes": c.RxBytes, "tx_bytes": c.TxBytes,
				"rx_errors": c.RxErrors, "tx_errors": c.TxErrors, "rx_dropped": c.RxDropped, "tx_dropped": c.TxDropped,
			}
		}
	}
	addresses, err := netlink.AddrList(nil, netlink.FAMILY_ALL)
	s.Addresses = lines(&s, "addresses", addresses, err, func(a netlink.Addr) string {
		return fmt.Sprint(a.IPNet, " dev ", names[a.LinkIndex])
	})
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
	s.Routes = lines(&s, "routes", routes, err, func(r netlink.Route) string { return routeLine(r, names) })
	rules, err := netlink.RuleList(netlink.FAMILY_ALL)
	s.Rules = lines(&s, "rules", rules, err, func(r netlink.Rule) string {
		return fmt.Sprint(max(r.Priority, 0), ":", word("family", r.Family), word("from", r.Src), word("to", r.Dst),
			word("iif", r.IifName), word("oif", r.OifName), word("fwmark", r.Mark), word("lookup", r.Table))
	})
	neighbours, err := netlink.NeighList(0, netlink.FAMILY_ALL)
	s.Neighbours = lines(&s, "neighbours", neighbours, err, func(n netlink.Neigh) string {
		return fmt.Sprintf("%s dev %s%s nud %#x", n.IP, names[n.LinkIndex], word("lladdr", n.HardwareAddr), n.State)
	})
	return s
}

func routeLine(r netlink.Route, names map[int]string) string {
	var hops strings.Builder
	for _, hop := range r.MultiPath {
		hops.WriteString(" nexthop" + word("via", hop.Gw) + word("dev", names[hop.LinkIndex]))
	}
	kind := map[int]string{unix.RTN_LOCAL: "local ", unix.RTN_BROADCAST: "broadcast ", unix.RTN_MULTICAST: "multicast ",
		unix.RTN_ANYCAST:   "anycast ",
		unix.RTN_BLACKHOLE: "blackhole ", unix.RTN_UNREACHABLE: "unreachable ", unix.RTN_PROHIBIT: "prohibit ",
		unix.RTN_THROW: "throw "}[r.Type]
	return fmt.Sprint(kind, r.Dst, word("via", gateway(r)), word("dev", names[r.LinkIndex]), word("table", r.Table),
		word("src", r.Src), word("metric", r.Priority), word("mtu", r.MTU), hops.String())
}

// word writes " name value", or nothing for a value that is not set.
func word[T any](name string, value T) string {
	switch text := fmt.Sprint(value); text {
	case "", "0", "<nil>", "invalid IP":
		return ""
	default:
		return " " + name + " " + text
	}
}

func lines[T any](s *snapshot.HostState, what string, entries []T, err error, line func(T) string) (all []string) {
	if err != nil {
		s.Errors = append(s.Errors, what+": "+err.Error())
	}
	if len(entries) > maxLines {
		s.Errors = append(s.Errors, fmt.Sprintf("%s: only %d of %d are kept", what, maxLines, len(entries)))
	}
	for _, entry := range entries[:min(len(entries), maxLines)] {
		all = append(all, sanitize.Text(line(entry), 1000))
	}
	return all
}

// Memlock returns this process's limit on locked memory in bytes, -1 for none, or nil.
func Memlock() *int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) != nil {
		return nil
	}
	return new(int64(limit.Cur)) // infinity is all ones
}
