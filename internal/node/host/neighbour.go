package host

import (
	"net/netip"
	"slices"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/railscope/railscope/internal/node/trace"
	"github.com/railscope/railscope/internal/snapshot"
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
	const valid = netlink.NUD_REACHABLE | netlink.NUD_STALE | netlink.NUD_DELAY | netlink.NUD_PROBE |
		netlink.NUD_PERMANENT | netlink.NUD_NOARP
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

// neighbourTable returns the table of the rails' address family. Its statistics have a row for
// each of hundreds of CPUs, so they are not read in every round.
func (s *Scanner) neighbourTable(nics []snapshot.NIC) snapshot.NeighbourTable {
	const every = 30 * time.Second
	k := slices.IndexFunc(nics, func(nic snapshot.NIC) bool { return nic.Excluded == "" && nic.IfIndex != 0 && nic.Address.IsValid() })
	if k < 0 {
		return snapshot.NeighbourTable{}
	}
	if time.Since(s.neighboursRead) > every {
		s.neighbours, s.neighboursRead = s.config.Procfs.neighbourTable(nics[k].Address.Is6()), time.Now()
	}
	return s.neighbours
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
