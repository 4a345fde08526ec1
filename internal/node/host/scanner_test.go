package host

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/host/hosttest"
	"github.com/railscope/railscope/internal/snapshot"
)

func scanner(t *testing.T, tree hosttest.Tree, config Config) *Scanner {
	t.Helper()
	config.Sysfs = tree.Root
	s, err := NewScanner(config, nil)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func scan(t *testing.T, tree hosttest.Tree) []snapshot.NIC {
	t.Helper()
	return scanner(t, tree, Config{}).Scan(t.Context()).NICs
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.Comparer(func(a, b netip.Addr) bool { return a == b })); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAHealthyPort(t *testing.T) {
	tree, devices := hosttest.Node(t, 1)
	tree.Write(devices[0].PCI, "numa_node", "1", "current_link_width", "8")
	gid := netip.MustParseAddr("::ffff:10.100.1.2")
	nics := scan(t, tree)
	nics[0].Local = snapshot.Local{} // it has tests of its own
	equal(t, nics, []snapshot.NIC{{
		Device: "mlx5_0", Port: 1, Transport: snapshot.RoCE, LinkLayer: "Ethernet", State: "ACTIVE", PhysState: "LinkUp", RateGbps: 400,
		Netdev: "rail0", Address: gid.Unmap(), MTU: 9000, PathMTU: 4096,
		GID: gid, GIDIndex: new(3), GIDType: "RoCE v2", GIDs: []snapshot.GID{{Index: 3, GID: gid, Netdev: "rail0"}}, GIDChoices: 1,
		PCI: "0000:14:00.0", NUMA: new(1), PCIe: snapshot.PCIe{Speed: 32, MaxSpeed: 32, Width: 8, MaxWidth: 16}, GPU: "0000:13:00.0",
		Model: "MT4129", Board: "MT_0000000838", Firmware: "28.39.1002", Driver: "mlx5_core", DriverVersion: "24.10-1.1.4",
	}})
}

func TestNoRDMA(t *testing.T) { equal(t, len(scan(t, hosttest.New(t))), 0) }

func TestOddFiles(t *testing.T) {
	type device = hosttest.Device
	rate := func(n snapshot.NIC) string { return fmt.Sprint(n.RateGbps) }
	for name, c := range map[string]struct {
		change func(device)
		read   func(snapshot.NIC) string
		want   string
	}{
		"no board_id or hca_type": {
			func(d device) { d.Remove(d.Dir + "/board_id"); d.Remove(d.Dir + "/hca_type") },
			func(n snapshot.NIC) string { return n.Model + n.Board }, "15b3:1021",
		},
		"a sentence with control characters": {
			func(d device) { d.Write(d.Dir, "board_id", "Host Fabric \x1b[31mAdapter\xff") },
			func(n snapshot.NIC) string { return n.Board }, "Host Fabric \ufffd[31mAdapter\ufffd",
		},
		"an empty port's rate": {func(d device) { d.Set("rate", "0 GB/sec") }, rate, "0"},
		"an unreadable rate":   {func(d device) { d.Refuse(d.Port + "/rate") }, rate, "0"},
		"a fractional rate":    {func(d device) { d.Set("rate", "2.5 Gb/sec (1X SDR)") }, rate, "2.5"},
		"a rate with no name":  {func(d device) { d.Set("rate", "10 Gb/sec (4X)") }, rate, "10"},
		"saved on Windows":     {func(d device) { d.Set("rate", "\ufeff200 Gb/sec (2X NDR)\r") }, rate, "200"},
		"two words of state": {
			func(d device) { d.Set("phys_state", "7: Phy Test") }, func(n snapshot.NIC) string { return n.PhysState }, "Phy Test",
		},
		"hexadecimal LIDs": {
			func(d device) { d.Set("sm_lid", "0x14e") }, func(n snapshot.NIC) string { return fmt.Sprint(n.LID, n.SMLID) }, "42 334",
		},
		"a down port keeps its LIDs": {
			func(d device) {
				d.Set("state", "1: DOWN", "phys_state", "2: Polling", "lid", "0x364", "sm_lid", "0x14e")
			},
			func(n snapshot.NIC) string { return fmt.Sprint(n.LID, n.SMLID, n.Condition()) }, "0 0down",
		},
		"EFA": {
			func(d device) { d.Set("link_layer", "Unknown"); d.Write(d.PCI, "vendor", "0x1d0f") },
			func(n snapshot.NIC) string { return fmt.Sprint(n.Transport, n.LID, n.GID, n.Condition()) }, "efa0 invalid IPup",
		},
		"iWARP's GID is a MAC address": {
			func(d device) {
				d.Write(d.Dir, "node_type", "4: RNIC")
				d.Set("link_layer", "Ethernet").GID(0, "2616:3e01:0203::", "RoCE v2", "eth1")
			},
			func(n snapshot.NIC) string { return fmt.Sprint(n.Transport, n.Address) }, "iwarpinvalid IP",
		},
		"counters hidden in a pod": {
			func(d device) { d.Remove(d.Port + "/counters"); d.Remove(d.Port + "/hw_counters") },
			func(n snapshot.NIC) string { return fmt.Sprint(n.CountersHidden) }, "true",
		},
		"a tenant's key at index 1": {
			func(d device) {
				d.Set("pkeys/0", "0x7fff", "pkeys/1", "0x800b", "pkeys/2", "0x8000")
				d.Write(d.PCI, "net/ib0/dev_port", "0")
				d.Write("class/net/ib0", "pkey", "0xffff") // always claims full membership
			},
			func(n snapshot.NIC) string { return fmt.Sprint(n.Netdev, n.PKeys) }, "ib0[{0 32767 false} {1 11 true}]",
		},
		"ionic's auxiliary device under another name": {
			func(d device) {
				d.Link(d.Dir+"/device", d.PCI+"/ionic.rdma.0")
				d.Link(d.PCI+"/driver", "bus/pci/drivers/ionic")
			},
			func(n snapshot.NIC) string { return n.PCI + " " + n.Driver }, "0000:14:00.0 ionic",
		},
		"no NUMA node": {func(device) {}, func(n snapshot.NIC) string { return fmt.Sprint(n.NUMA) }, "<nil>"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := hosttest.New(t)
			c.change(tree.InfiniBand("mlx5_0", hosttest.Switch(0, 1, 0)))
			nic := scan(t, tree)[0]
			equal(t, c.read(nic), c.want)
			equal(t, nic.Firmware+nic.Excluded, "28.39.1002") // one bad file costs one value
		})
	}
}

func TestGIDChoice(t *testing.T) {
	const v1, v2 = "IB/RoCE v1", "RoCE v2"
	type slots map[int][3]string
	vlan := slots{1: {"12.12.12.12", v2, "eth2"}, 5: {"10.10.10.2", v2, "eth2.10"}}
	for name, c := range map[string]struct {
		table        slots
		choice, want string
	}{
		"holes, and IPv4 before link-local": {
			slots{6: {"10.1.0.2", v1, "net1"}, 7: {"10.1.0.2", v2, "net1"}, 9: {"fe80::2", v2, "net1"}}, "", "7 10.1.0.2 net1 1",
		},
		"a table that starts late":        {slots{21: {"10.1.0.2", v2, "bond0"}, 100: {"10.1.0.3", v2, ""}}, "", "21 10.1.0.2 bond0 1"},
		"another namespace's GID first":   {slots{3: {"26.208.8.250", v2, ""}, 7: {"26.208.8.252", v2, "eth1"}}, "", "7 26.208.8.252 eth1 1"},
		"a private address is normal":     {slots{0: {"fe80::2", v2, "eth1"}, 1: {"10.102.9.101", v2, "eth1"}}, "", "1 10.102.9.101 eth1 1"},
		"IPv6 only, at an even index":     {slots{0: {"fe80::2", v2, "eth1"}, 2: {"fd93::2", v2, "eth1"}}, "", "2 fd93::2 eth1 1"},
		"IPv4 before IPv6":                {slots{1: {"2001:db8::2", v2, "eth1"}, 3: {"10.0.0.2", v2, "eth1"}}, "", "3 10.0.0.2 eth1 1"},
		"link-local IPv4 is all there is": {slots{1: {"fe80::2", v2, "eth1"}, 3: {"169.254.0.2", v2, "eth1"}}, "", "3 169.254.0.2 eth1 1"},
		"link-local IPv4 comes last":      {slots{1: {"169.254.0.2", v2, "eth1"}, 3: {"fd93::2", v2, "eth1"}}, "", "3 fd93::2 eth1 1"},
		"link-local IPv6 only":            {slots{1: {"fe80::2", v2, "eth1"}}, "", "none eth1"},
		"a pod's macvlan first": {
			slots{1: {"fe80::2", v2, "rail0"}, 3: {"10.9.0.7", v2, "net1"}, 5: {"10.1.0.2", v2, "rail0"}}, "", "5 10.1.0.2 rail0 1",
		},
		"only a pod's macvlan": {slots{1: {"fe80::2", v2, "rail0"}, 3: {"10.9.0.7", v2, "net1"}}, "", "none rail0"},
		"a tunnel borrows the address": {
			slots{1: {"fe80::2", v2, "rail0"}, 3: {"10.1.0.2", v2, "overlay0"}, 5: {"10.1.0.2", v2, "rail0"}}, "", "5 10.1.0.2 rail0 1",
		},
		"a tunnel with its own address": {slots{1: {"10.8.0.2", v2, "overlay0"}, 3: {"fd93::2", v2, "rail0"}}, "", "3 fd93::2 rail0 1"},
		"RoCE v1 only":                  {slots{0: {"12.12.12.12", v1, "eth2"}}, "", "none eth2"},
		"a VLAN beside its parent":      {vlan, "", "1 12.12.12.12 eth2 2"},
		"chosen by network":             {vlan, "10.0.0.0/8", "5 10.10.10.2 eth2.10 1"},
		"chosen by index":               {vlan, "5", "5 10.10.10.2 eth2.10 1"},
		"an empty slot chosen":          {vlan, "2", "none eth2"},
	} {
		t.Run(name, func(t *testing.T) {
			tree, devices := hosttest.Node(t, 1)
			tree.Write("class/net/overlay0", "uevent", "DEVTYPE=vxlan", "mtu", "1450")
			for slot := range 8 {
				devices[0].GID(slot, "", "", "")
			}
			for slot, entry := range c.table {
				devices[0].GID(slot, entry[0], entry[1], entry[2])
			}
			choice, err := ParseGIDChoice(c.choice)
			if err != nil {
				t.Fatal(err)
			}
			nic := scanner(t, tree, Config{GID: choice}).Scan(t.Context()).NICs[0]
			if nic.GIDIndex == nil {
				equal(t, "none "+nic.Netdev, c.want)
				equal(t, nic.Condition(), classify.NoAddress)
				return
			}
			equal(t, strings.TrimSpace(fmt.Sprintln(*nic.GIDIndex, nic.Address, nic.Netdev, nic.GIDChoices)), c.want)
		})
	}
}

func TestAGIDThatMovesIsFollowed(t *testing.T) {
	tree, devices := hosttest.Node(t, 2)
	s := scanner(t, tree, Config{})
	indexes := func() (all []*int) {
		for _, nic := range s.Scan(t.Context()).NICs {
			all = append(all, nic.GIDIndex)
		}
		return all
	}
	equal(t, indexes(), []*int{new(3), new(3)})
	devices[1].GID(3, "", "", "")
	equal(t, indexes(), []*int{new(3), nil})
	devices[1].GID(8, "10.101.1.2", "RoCE v2", "rail1")
	equal(t, indexes(), []*int{new(3), new(8)})
}

func TestABondMemberDown(t *testing.T) {
	tree := hosttest.New(t)
	tree.RoCE("mlx5_bond_0", hosttest.Switch(0, 1, 0), "bond0", "10.0.0.2")
	tree.Write("class/net", "bond0/bonding/slaves", "p0 p1", "p0/bonding_slave/mii_status", "up", "p1/bonding_slave/mii_status", "down")
	nic := scan(t, tree)[0]
	equal(t, nic.BondDown, []string{"p1"})
	equal(t, nic.Condition(), classify.Up)
}
