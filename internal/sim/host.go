package sim

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Scan implements agent.Host.
func (n *Node) Scan(ctx context.Context) snapshot.Inventory {
	n.awake(ctx)
	f, s := n.fabric, n.fabric.state.Load()
	inventory := snapshot.Inventory{
		Neighbours: snapshot.NeighbourTable{Entries: 2 * f.Rails, Limit: 1024, Setting: "net.ipv4.neigh.default.gc_thresh3"},
	}
	for _, tclass := range f.TClasses {
		inventory.Classes = append(inventory.Classes, classify.Class{TClass: tclass, TClassFrom: "the simulated jobs"})
	}
	if s.has(FullNeighbours, n.index) {
		inventory.Neighbours.Entries = 990
	}
	for rail := range f.Rails {
		address, numa := f.address(s, n.index, rail), new(2*rail/f.Rails)
		gpu := snapshot.GPU{PCI: fmt.Sprintf("0000:%02x:00.0", 0x10+12*rail), Vendor: "simulated", NUMA: numa}
		nic := snapshot.NIC{
			Device: fmt.Sprint("sim", rail), Port: 1, Transport: snapshot.RoCE, LinkLayer: "Ethernet",
			State: "ACTIVE", PhysState: "LinkUp", RateGbps: 400,
			Netdev: fmt.Sprint("rail", rail), IfIndex: 1 + rail, Address: address, MTU: 9000, PathMTU: 4096,
			GID: netip.AddrFrom16(address.As16()), GIDIndex: new(3), GIDType: "RoCE v2",
			GIDs: []snapshot.GID{{Index: 3, GID: netip.AddrFrom16(address.As16()), Netdev: fmt.Sprint("rail", rail)}},
			PCI:  fmt.Sprintf("0000:%02x:00.0", 0x11+12*rail), NUMA: numa, GPU: gpu.PCI,
			PCIe:  snapshot.PCIe{Speed: 32, MaxSpeed: 32, Width: 16, MaxWidth: 16},
			Model: "simulated", Firmware: "1.2.3", Driver: "sim", DriverVersion: "1",
		}
		if s.hasOn(LinkDown, n.index, rail) {
			nic.State, nic.PhysState = "DOWN", "Polling"
		}
		if f.InfiniBand {
			n.asInfiniBand(s, &nic, rail)
		} else {
			nic.Link = n.link()
			nic.QoS = classify.QoS{PFC: new(classify.Priorities(1 << 3)), GlobalPause: new(false)}
		}
		inventory.NICs, inventory.GPUs = append(inventory.NICs, nic), append(inventory.GPUs, gpu)
	}
	return inventory
}

// link makes up the counters of a sound one.
func (n *Node) link() snapshot.Link {
	paused := uint64(time.Since(n.born).Microseconds() / 2000)
	return snapshot.Link{
		Counts: map[snapshot.LinkCount]uint64{snapshot.LinkDrops: 0, snapshot.Uncorrected: 0}, FEC: "rs", BitErrorRatio: new(1e-9),
		Celsius: new(55.0),
		Pauses:  []snapshot.Pause{{Priority: 3, Received: &paused, Sent: new(paused / 4)}},
	}
}

// Route implements probe.Network.
func (n *Node) Route(_ string, src, dst netip.Addr) snapshot.Route {
	s := n.fabric.state.Load()
	_, ours := n.fabric.locate(src)
	_, theirs := n.fabric.locate(dst)
	switch {
	case ours != theirs && s.has(NoRoutes, n.index):
		return snapshot.Route{Problem: classify.NoRoute}
	case ours != theirs && s.has(WrongEgress, n.index):
		return snapshot.Route{Problem: classify.WrongEgress}
	default:
		return snapshot.Route{NextHop: src.Prev(), Filtered: ours != theirs && s.has(StrictRPFilter, n.index)}
	}
}

// Neighbour implements probe.Network.
func (*Node) Neighbour(int, netip.Addr) snapshot.Neighbour { return snapshot.Resolved }

// Solicit implements probe.Network.
func (*Node) Solicit(string, netip.Addr, netip.Addr) {}

// Generation implements probe.Network.
func (*Node) Generation() uint64 { return 0 }

// OnWithdrawal implements probe.Network.
func (*Node) OnWithdrawal(func(snapshot.Withdrawal)) (cancel func()) { return func() {} }

// ReadCounters makes up the traffic of a training job.
func (n *Node) ReadCounters(_ context.Context, rails []snapshot.Rail) (all []snapshot.Counters, complete bool) {
	seconds := time.Since(n.born).Seconds()
	for _, r := range rails {
		bytes := uint64(seconds * (30e9 + 1e9*float64((n.index+r.Number)%5)))
		all = append(all, snapshot.Counters{
			Rail: r.Number,
			Traffic: map[snapshot.Traffic]uint64{
				snapshot.TransmitBytes: bytes, snapshot.ReceiveBytes: bytes,
				snapshot.TransmitPackets: bytes / 4096, snapshot.ReceivePackets: bytes / 4096,
				snapshot.InterfaceTransmitPackets: uint64(10 * seconds),
			},
			Vendor: []snapshot.Counter{
				{Name: "symbol_error", Class: snapshot.ErrorCounter, Max: 1<<16 - 1},
				{Name: "port_xmit_discards", Class: snapshot.DiscardCounter, Max: 1<<16 - 1},
				{Name: "local_ack_timeout_err", Class: snapshot.RetryCounter},
				{Name: "np_cnp_sent", Class: snapshot.CongestionCounter, Value: uint64(40 * seconds)},
			},
		})
	}
	return all, true
}
