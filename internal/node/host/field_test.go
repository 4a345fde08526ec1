package host

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/host/hosttest"
	"github.com/railscope/railscope/internal/snapshot"
)

// A fieldHost is a host as an operator has described it in a public report.
type fieldHost struct {
	hosttest.Tree
	links map[string]link
}

func (h fieldHost) gpus(n int) {
	for i := range n {
		h.GPU(hosttest.Switch(i, 0, 0))
	}
}

// card adds a RoCE function under a PCIe switch. Its interface has the name of the device.
func (h fieldHost) card(name string, under, function int, address string) hosttest.Device {
	return h.RoCE(name, hosttest.Switch(under, 1, function), name, address)
}

func (h fieldHost) uncabled(name string, under, function int) {
	h.card(name, under, function, "").Set("state", "1: DOWN", "phys_state", "3: Disabled", "rate", "40 Gb/sec (4X QDR)")
}

func (h fieldHost) defaultRoute(netdev, address string) {
	h.links[netdev] = link{index: 2, defaultRoute: true, addresses: []netip.Addr{netip.MustParseAddr(address)}}
}

// switchdev adds a physical function with 12 ports, of which some are planes and one a representor.
func (h fieldHost) switchdev(n int, address string) hosttest.Device {
	d := h.card(fmt.Sprint("pf", n), n, 0, address)
	h.Write(d.PCI, "net/rep/phys_port_name", "pf0vf0")
	for number := 2; number <= 12; number++ {
		state := "1: DOWN"
		if number%3 == 0 || number == 2 {
			state = "4: ACTIVE"
		}
		h.Write(fmt.Sprint(d.Dir, "/ports/", number), "state", state, "link_layer", "Ethernet", "rate", "400 Gb/sec")
	}
	return d
}

func (h fieldHost) virtual(name string, of hosttest.Device, under, function int, address string) {
	h.Link(h.card(name, under, function, address).PCI+"/physfn", of.PCI)
}

func subnetAddress(n int) string { return fmt.Sprintf("10.%d.0.2", n) }

func TestHostsFromTheField(t *testing.T) {
	for name, c := range map[string]struct {
		build         func(fieldHost)
		rails, faults string
		guess         bool
	}{
		"switchdev, with a virtual function for jobs": {build: func(h fieldHost) {
			for n := range 4 {
				pf := h.switchdev(n, "")
				h.virtual(fmt.Sprint("vf", n), pf, n, 2, subnetAddress(n))
				h.virtual(fmt.Sprint("spare", n), pf, n, 3, "")
			}
			h.Write(h.card("front", 5, 0, "192.0.2.2").Dir, "hca_type", "MT41692", "board_id", "MT_0000000884")
			h.defaultRoute("front", "192.0.2.2")
		}, rails: "vf0 vf1 vf2 vf3"},
		"a cloud guest with accelerated networking, and no RDMA fabric": {build: func(h fieldHost) {
			h.card("an0", 0, 0, "")
			h.Write("class/net/eth0", "mtu", "1500")
			h.Link("class/net/an0/master", "class/net/eth0")
			h.defaultRoute("eth0", "192.0.2.10")
		}},
		"switchdev, and one virtual function has lost its address": {build: func(h fieldHost) {
			for n, address := range []string{"10.0.0.2", "", "10.2.0.2", "10.3.0.2"} {
				h.virtual(fmt.Sprint("vf", n), h.switchdev(n, ""), n, 2, address)
			}
		}, rails: "vf0 vf1 vf2 vf3", faults: "no_usable_gid"},
		"switchdev, with subfunctions": {build: func(h fieldHost) {
			for n := range 2 {
				pf := h.switchdev(n, "")
				h.Link(h.card(fmt.Sprint("sf", n), n, 0, subnetAddress(n)).Dir+"/device", pf.PCI+"/mlx5_core.sf.2")
			}
		}, rails: "sf0 sf1"},
		"switchdev, with the addresses on the uplinks": {build: func(h fieldHost) {
			for n := range 2 {
				h.virtual(fmt.Sprint("vf", n), h.switchdev(n, subnetAddress(n)), n, 2, "")
			}
		}, rails: "pf0 pf1"},
		"all virtual functions are in pods": {build: func(h fieldHost) {
			for n := range 4 {
				h.virtual(fmt.Sprint("vf", n), h.card(fmt.Sprint("pf", n), n, 0, ""), n, 2, "")
			}
		}, guess: true},
		"an accelerator's internal ports": {build: func(h fieldHost) {
			for n := range 4 {
				folder := fmt.Sprint("class/infiniband/hlib_", n)
				h.Link(folder+"/device", h.Function(hosttest.Switch(n, 0, 0), "0x1da3", "0x120000"))
				h.Write(folder, "node_type", "7: unspecified")
				for number := 1; number <= 21; number++ {
					h.Write(fmt.Sprint(folder, "/ports/", number), "state", "4: ACTIVE", "link_layer", "Ethernet", "rate", "100 Gb/sec")
				}
			}
			h.card("r0", 0, 0, "10.0.0.2")
		}, rails: "r0"},
		"one cable, which carries the default route": {build: func(h fieldHost) {
			h.card("r0", 0, 0, "10.0.0.2")
			h.uncabled("r1", 0, 1)
			h.defaultRoute("r0", "10.0.0.2")
		}, rails: "r0", guess: true},
		"a default route on one of eight like ports": {build: func(h fieldHost) {
			h.gpus(8)
			for n := range 8 {
				h.card(fmt.Sprint("r", n), n, 0, subnetAddress(n))
			}
			h.defaultRoute("r0", "10.0.0.2")
		}, rails: "r0 r1 r2 r3 r4 r5 r6 r7", guess: true},
		"link-local addresses on a direct cable": {build: func(h fieldHost) {
			for n := range 2 {
				h.card(fmt.Sprint("r", n), n, 0, fmt.Sprintf("169.254.%d.2", 10+n))
				h.uncabled(fmt.Sprint("x", n), n, 1)
			}
		}, rails: "r0 r1"},
		"one rail has fallen back to a link-local address": {build: func(h fieldHost) {
			for n, address := range []string{"10.0.0.2", "169.254.7.7", "10.2.0.2", "10.3.0.2"} {
				h.card(fmt.Sprint("r", n), n, 0, address)
			}
		}, rails: "r0 r1 r2 r3", faults: "no_usable_gid"},
		"a slower second port on every card, and one rail down": {build: func(h fieldHost) {
			h.gpus(8)
			for n := range 4 {
				if rail := h.card(fmt.Sprint("r", n), 2*n, 0, subnetAddress(n)); n == 2 {
					rail.Set("state", "1: DOWN", "phys_state", "2: Polling")
				}
				h.card(fmt.Sprint("x", n), 2*n, 1, subnetAddress(10+n)).Set("rate", "100 Gb/sec")
			}
		}, rails: "r0 r1 r2 r3", faults: "rail_down", guess: true},
		"a card that was never cabled": {build: func(h fieldHost) {
			h.uncabled("x0", 0, 0)
			h.uncabled("x1", 0, 1)
		}, guess: true},
	} {
		t.Run(name, func(t *testing.T) {
			h := fieldHost{hosttest.New(t), map[string]link{}}
			c.build(h)
			s := scanner(t, h.Tree, Config{})
			s.Network = &Network{links: h.links}
			inventory := s.Scan(t.Context())
			equal(t, railNames(inventory.NICs), c.rails)
			equal(t, inventory.Guess != "", c.guess)
			var kinds []string
			for _, f := range faults(inventory.NICs) {
				kinds = append(kinds, string(f.Kind))
			}
			equal(t, strings.Join(kinds, " "), c.faults)
		})
	}
}

func faults(nics []snapshot.NIC) (found []classify.Finding) {
	var rails []snapshot.Rail
	for _, nic := range nics {
		if nic.Excluded == "" {
			rails = append(rails, snapshot.Rail{NIC: nic, Status: nic.Condition()})
		}
	}
	for _, f := range classify.Classify(classify.Evidence{Node: snapshot.Node("gpu1", rails)}).Findings {
		if f.Severity.AtLeast(classify.Warning) {
			found = append(found, f)
		}
	}
	return found
}

func TestAFindingNamesThePortOfADeviceWithSeveral(t *testing.T) {
	tree := hosttest.New(t)
	d := tree.InfiniBand("mlx4_0", hosttest.Switch(0, 1, 0)).Set("state", "1: DOWN", "phys_state", "2: Polling")
	tree.Write(d.Dir+"/ports/2", "state", "4: ACTIVE", "rate", "400 Gb/sec", "link_layer", "InfiniBand")
	equal(t, faults(scan(t, tree))[0].Summary, "Rail 0 (mlx4_0 port 1) of gpu1 is down.")
}

func TestAnInterfaceOnAnotherFunction(t *testing.T) {
	tree := hosttest.New(t)
	tree.Write(tree.Function(hosttest.Switch(0, 1, 0), "0x1dd8", "0x020000"), "net/eth4/dev_port", "0")
	d := tree.RoCE("r0", hosttest.Switch(0, 1, 1), "eth4", "10.0.0.2")
	tree.Remove(d.Port + "/gid_attrs/ndevs")
	nic := scan(t, tree)[0]
	equal(t, fmt.Sprint(nic.Netdev, " ", nic.Address, " ", nic.MTU), "eth4 10.0.0.2 9000")
}

func TestTheRoutableGID(t *testing.T) {
	tree := hosttest.New(t)
	tree.InfiniBand("r0", hosttest.Switch(0, 1, 0)).Set("gids/1", "fec0:0000:a001:0002:0a0b:0c03:0000:0001")
	equal(t, snapshot.FLID(scan(t, tree)[0].RoutableGID), 0xa001)
}
