package host

import (
	"bytes"
	"net/netip"
	"strconv"

	"github.com/vishvananda/netlink"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/trace"
)

type neighbourKey struct {
	index   int
	address netip.Addr
}

type neighbour struct {
	state snapshot.Neighbour
	mac   string
}

// Neighbour says whether the kernel knows the link-layer address of a next hop.
func (n *Network) Neighbour(ifindex int, hop netip.Addr) snapshot.Neighbour {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.neighbours == nil {
		entries, err := netlink.NeighList(0, netlink.FAMILY_ALL)
		if err != nil {
			return snapshot.Unresolved
		}
		n.neighbours = map[neighbourKey]neighbour{}
		for _, entry := range entries {
			n.noteNeighbour(entry, false)
		}
	}
	return n.neighbours[neighbourKey{ifindex, hop}].state
}

func (n *Network) noteNeighbour(entry netlink.Neigh, deleted bool) {
	const valid = netlink.NUD_REACHABLE | netlink.NUD_STALE | netlink.NUD_DELAY | netlink.NUD_PROBE | netlink.NUD_PERMANENT | netlink.NUD_NOARP
	key := neighbourKey{entry.LinkIndex, toAddr(entry.IP)}
	known := n.neighbours[key]
	switch {
	case n.neighbours == nil || !key.address.IsValid():
	case deleted:
		delete(n.neighbours, key)
	case entry.State&valid != 0:
		// An address handle keeps the MAC address that it was made with.
		mac := entry.HardwareAddr.String()
		if known.mac != "" && known.mac != mac {
			n.generation.Add(1)
		}
		n.neighbours[key] = neighbour{snapshot.Resolved, mac}
	case entry.State&netlink.NUD_FAILED != 0:
		n.neighbours[key] = neighbour{snapshot.Unanswered, known.mac}
	default:
		n.neighbours[key] = neighbour{snapshot.Unresolved, known.mac}
	}
}

// neighbourTable reads the table of the rails' address family.
func (s *Scanner) neighbourTable(nics []snapshot.NIC) snapshot.NeighbourTable {
	for _, nic := range nics {
		if nic.Excluded != "" || nic.IfIndex == 0 || !nic.Address.IsValid() {
			continue
		}
		family, cache := "ipv4", "arp_cache"
		if nic.Address.Is6() {
			family, cache = "ipv6", "ndisc_cache"
		}
		// Both files exist in the first network namespace only.
		table := snapshot.NeighbourTable{
			Limit:   dir("/proc/sys/net").number(family + "/neigh/default/gc_thresh3"),
			Setting: "net." + family + ".neigh.default.gc_thresh3",
		}
		_, rows, _ := bytes.Cut(dir("/proc/net/stat").bytes(cache), []byte("\n"))
		first, _, _ := bytes.Cut(rows, []byte(" "))
		if entries, err := strconv.ParseInt(string(first), 16, 0); err == nil {
			table.Entries = int(entries)
		}
		return table
	}
	return snapshot.NeighbourTable{}
}

// Solicit sends an empty datagram to the discard port, which is the one way to
// start ARP or neighbour discovery without privilege.
func (n *Network) Solicit(netdev string, src, dst netip.Addr) {
	const discard = 9
	if socket, err := trace.Open(netdev, src); err == nil {
		_ = socket.Send(netip.AddrPortFrom(dst, discard), nil, 0)
		socket.Close()
	}
}
