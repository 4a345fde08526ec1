package host

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"

	"github.com/railscope/railscope/internal/node/host/hosttest"
	"github.com/railscope/railscope/internal/snapshot"
)

func railNames(nics []snapshot.NIC) string {
	var names []string
	for _, nic := range nics {
		if nic.Excluded == "" {
			names = append(names, nic.Name())
		}
	}
	return strings.Join(names, " ")
}

// eightRails returns an InfiniBand host with rails r0 to r7.
func eightRails(t *testing.T) (hosttest.Tree, []hosttest.Device) {
	tree := hosttest.New(t)
	var devices []hosttest.Device
	for n := range 8 {
		tree.GPU(hosttest.Switch(n, 0, 0))
		devices = append(devices, tree.InfiniBand(fmt.Sprint("r", n), hosttest.Switch(n, 1, 0)))
	}
	return tree, devices
}

func TestWhatIsARail(t *testing.T) {
	const all = "r0 r1 r2 r3 r4 r5 r6 r7"
	type tree = hosttest.Tree
	type devices = []hosttest.Device
	// slow adds a card with several 100 Gb/s functions, as near to a GPU as a rail is.
	slow := func(t tree, under, functions int) (added devices) {
		for f := range functions {
			added = append(added, t.InfiniBand(fmt.Sprint("x", under, f), hosttest.Switch(under, 2, f)).Set("rate", "100 Gb/sec (2X HDR)"))
		}
		return added
	}
	down := []string{"state", "1: DOWN", "phys_state", "2: Polling", "rate", "10 Gb/sec (4X SDR)"}
	for name, c := range map[string]struct {
		change       func(tree, devices)
		rails, cause string
	}{
		"NVSwitch functions, one with the mark": {
			func(t tree, _ devices) { t.Write(slow(t, 0, 2)[1].PCI, "vpd", "\x82\x00VA SMDL=SW_MNG\x78") }, all, "SMDL=SW_MNG",
		},
		"NVSwitch functions without root": {func(t tree, _ devices) { slow(t, 0, 4) }, all, "NVSwitch"},
		"EFA is the fabric": {
			func(t tree, rails devices) {
				for _, d := range rails {
					d.Set("link_layer", "Unknown")
				}
				slow(t, 4, 2)
			}, all, "the rails are efa",
		},
		"storage ports between the rails": {func(t tree, _ devices) { slow(t, 0, 2); slow(t, 4, 2) }, all, "100 Gb/s"},
		"a slow rail stays":               {func(_ tree, d devices) { d[3].Set("rate", "200 Gb/sec (2X NDR)") }, all, ""},
		"half of the rails slow": {
			func(_ tree, rails devices) {
				for _, d := range rails[:4] {
					d.Set("rate", "200 Gb/sec (2X NDR)")
				}
			}, all, "",
		},
		"a slow rail beside storage ports": {
			func(t tree, d devices) { slow(t, 0, 2); slow(t, 4, 2); d[6].Set("rate", "100 Gb/sec (1X NDR)") }, all, "100 Gb/s",
		},
		"a down rail stays":            {func(_ tree, d devices) { d[3].Set(down...) }, all, ""},
		"a rail that was never up":     {func(_ tree, d devices) { d[3].Set(down...).Set("lid", "0xffff") }, all, ""},
		"a rail on another board":      {func(t tree, d devices) { t.Write(d[3].Dir, "board_id", "DEL0000000036") }, all, ""},
		"a rail with unreadable facts": {func(t tree, d devices) { t.Refuse(d[3].Port + "/rate"); t.Refuse(d[3].Dir + "/hca_type") }, all, ""},
		"a port disabled by design": {
			func(t tree, _ devices) {
				t.InfiniBand("x", hosttest.Switch(5, 2, 0)).Set("state", "1: DOWN", "phys_state", "3: Disabled", "lid", "0x0")
			}, all, "unused",
		},
		"a bonded BlueField": {
			func(t tree, _ devices) { t.RoCE("mlx5_bond_0", hosttest.Switch(2, 2, 0), "bond0", "10.0.0.2") }, all, "storage or management",
		},
		"another model at the same rate": {
			func(t tree, _ devices) {
				t.Write(t.InfiniBand("x", hosttest.Switch(2, 2, 0)).Dir, "hca_type", "MT41692")
			}, all, "model MT41692",
		},
		"an SMI device on a rail's function": {
			func(t tree, _ devices) { t.InfiniBand("smi1", hosttest.Switch(0, 1, 0)) }, all, "subnet management",
		},
		"a virtual function": {
			func(t tree, d devices) { t.Link(t.InfiniBand("x", hosttest.Switch(0, 1, 2)).PCI+"/physfn", d[0].PCI) }, all, "virtual function",
		},
		"two functions of one card, and a second port": {
			func(t tree, d devices) {
				t.InfiniBand("a", hosttest.Switch(7, 1, 1))
				t.Write(d[0].Dir+"/ports/2", "state", "4: ACTIVE", "rate", "400 Gb/sec", "link_layer", "InfiniBand")
			}, "r0 r0:2 r1 r2 r3 r4 r5 r6 r7 a", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			tree, devices := eightRails(t)
			c.change(tree, devices)
			nics := scan(t, tree)
			equal(t, railNames(nics), c.rails)
			for _, nic := range nics {
				if nic.Excluded != "" && !strings.Contains(nic.Excluded, c.cause) {
					t.Errorf("%s is left out as %q, want %q", nic.Name(), nic.Excluded, c.cause)
				}
			}
		})
	}
}

func TestRailsFollowPCIOrder(t *testing.T) {
	tree := hosttest.New(t)
	for name, address := range map[string]string{"mlx5_0": "10000:00:00.0", "rdma0": "0020:00:00.0", "ibP2p3s0": "0010:00:00.0",
		"mlx5_10": "ffff:00:00.0"} {
		tree.InfiniBand(name, "pci"+address[:len(address)-5]+"/"+address)
	}
	equal(t, railNames(scan(t, tree)), "ibP2p3s0 rdma0 mlx5_10 mlx5_0")
}

func TestTheDefaultRouteMarksManagement(t *testing.T) {
	tree, _ := hosttest.Node(t, 2)
	tree.RoCE("mlx5_2", hosttest.Switch(2, 1, 0), "rail2", "10.102.1.2")
	for address, want := range map[string]string{"10.101.1.2": "mlx5_0 mlx5_2", "192.0.2.1": "mlx5_0 mlx5_1 mlx5_2"} {
		s := scanner(t, tree, Config{})
		// With another address, rail1 is this machine's interface and not the capture's.
		s.Network = &Network{
			links: map[string]link{"rail1": {index: 2, defaultRoute: true, addresses: []netip.Addr{netip.MustParseAddr(address)}}},
		}
		equal(t, railNames(s.Scan(t.Context()).NICs), want)
	}
}

func TestOverrides(t *testing.T) {
	tree, _ := eightRails(t)
	equal(t, railNames(scanner(t, tree, Config{Devices: []string{"r5", "gone", "r1:1"}}).Scan(t.Context()).NICs), "r5 gone r1")
	equal(t, railNames(scanner(t, tree, Config{Exclude: regexp.MustCompile("r[2-7]")}).Scan(t.Context()).NICs), "r0 r1")
}

func TestGPUPairing(t *testing.T) {
	const nvidia, amd, gpu3D = "0x10de", "0x1002", "0x030200"
	flat := func(domain string) string { return "pci" + domain + ":00/" + domain + ":00:00.0" }
	sw := hosttest.Switch
	for name, c := range map[string]struct {
		gpus, nics    []string
		numa          map[string]string
		vendor, class string
		want          string
	}{
		"two of each under one switch": {
			gpus: []string{sw(0, 0, 0), sw(0, 1, 0)}, nics: []string{sw(0, 2, 0), sw(0, 3, 0)}, want: "0000:13:00.0 0000:14:00.0",
		},
		"two NICs a GPU": {
			gpus: []string{sw(0, 0, 0), sw(1, 0, 0)}, nics: []string{sw(0, 1, 0), sw(0, 1, 1), sw(1, 1, 0), sw(1, 1, 1)},
			want: "0000:13:00.0 0000:13:00.0 0000:23:00.0 0000:23:00.0",
		},
		"one NIC for two GPUs": {gpus: []string{sw(0, 0, 0), sw(0, 1, 0)}, nics: []string{sw(0, 2, 0)}, want: "0000:13:00.0"},
		"an accelerator behind its own switch": {
			gpus: []string{sw(0, 0, 0) + "/0000:18:00.0/0000:19:00.0"}, nics: []string{sw(0, 1, 0)}, vendor: amd, class: "0x120000",
			want: "0000:19:00.0",
		},
		"a flat guest": {
			gpus: []string{flat("0001"), flat("0002")}, nics: []string{flat("0101"), flat("0102")}, want: "0001:00:00.0 0002:00:00.0",
		},
		"a flat guest whose NUMA order differs": {
			gpus: []string{flat("0001"), flat("0003")}, nics: []string{flat("0101"), flat("0103")},
			numa: map[string]string{flat("0001"): "1", flat("0003"): "0", flat("0101"): "0", flat("0103"): "1"},
			want: "0003:00:00.0 0001:00:00.0",
		},
		"no shared bridge":    {gpus: []string{sw(0, 0, 0)}, nics: []string{sw(1, 0, 0)}},
		"a console is no GPU": {gpus: []string{flat("0001")}, nics: []string{flat("0101")}, vendor: "0x1d0f", class: "0x030000"},
		"nor is an NVSwitch":  {gpus: []string{sw(0, 0, 0)}, nics: []string{sw(0, 1, 0)}, vendor: nvidia, class: "0x068000"},
		"numbers that misfit": {gpus: []string{flat("0001"), flat("0002")}, nics: []string{flat("0101"), flat("0102"), flat("0103")}},
	} {
		t.Run(name, func(t *testing.T) {
			tree := hosttest.New(t)
			if c.vendor == "" {
				c.vendor, c.class = nvidia, gpu3D
			}
			for _, path := range c.gpus {
				tree.Function(path, c.vendor, c.class)
			}
			for i, path := range c.nics {
				tree.InfiniBand(fmt.Sprint("r", i), path)
			}
			for path, node := range c.numa {
				tree.Write("devices/"+path, "numa_node", node)
			}
			var got []string
			for _, nic := range scan(t, tree) {
				got = append(got, nic.GPU)
			}
			equal(t, strings.TrimSpace(strings.Join(got, " ")), c.want)
		})
	}
}
