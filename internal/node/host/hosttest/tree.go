// Package hosttest builds sysfs trees for tests.
package hosttest

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Tree is a sysfs tree in a temporary folder.
type Tree struct {
	tb   testing.TB
	Root string
}

// New returns an empty tree.
func New(tb testing.TB) Tree { return Tree{tb, tb.TempDir()} }

func (t Tree) must(err error) {
	t.tb.Helper()
	if err != nil {
		t.tb.Fatal(err)
	}
}

// Write takes names, relative to a folder, and contents in turn.
func (t Tree) Write(folder string, pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		path := filepath.Join(t.Root, folder, pair[0])
		t.must(os.MkdirAll(filepath.Dir(path), 0o750))
		t.must(os.WriteFile(path, []byte(pair[1]+"\n"), 0o600))
	}
}

// Link makes a symbolic link.
func (t Tree) Link(from, to string) {
	from = filepath.Join(t.Root, from)
	t.must(os.MkdirAll(filepath.Dir(from), 0o750))
	t.must(os.MkdirAll(filepath.Join(t.Root, to), 0o750))
	t.must(os.RemoveAll(from))
	t.must(os.Symlink(filepath.Join(t.Root, to), from))
}

// Remove deletes a file or folder.
func (t Tree) Remove(path string) { t.must(os.RemoveAll(filepath.Join(t.Root, path))) }

// Refuse makes a file fail to be read, as sysfs files do with EINVAL.
func (t Tree) Refuse(path string) {
	t.Remove(path)
	t.must(os.MkdirAll(filepath.Join(t.Root, path), 0o750))
}

// Function adds a PCI function at a path such as "pci0000:00/0000:00:01.0/0000:01:00.0",
// and returns its folder.
func (t Tree) Function(path, vendor, class string) string {
	folder := "devices/" + path
	t.Write(folder, "vendor", vendor, "device", "0x1021", "class", class, "numa_node", "-1",
		"current_link_speed", "32.0 GT/s PCIe", "max_link_speed", "32.0 GT/s PCIe", "current_link_width", "16", "max_link_width", "16")
	t.Link("bus/pci/devices/"+filepath.Base(path), folder)
	return folder
}

// Switch returns the path of a function under the nth PCIe switch.
func Switch(n, downstream, function int) string {
	bus := 0x10 * (n + 1)
	return fmt.Sprintf("pci0000:%02x/0000:%02[1]x:01.0/0000:%02x:00.0/0000:%02x:%02x.0/0000:%02x:00.%d", bus, bus+1, bus+2, downstream,
		bus+3+downstream, function)
}

// GPU adds an NVIDIA GPU.
func (t Tree) GPU(path string) { t.Function(path, "0x10de", "0x030200") }

// Device is an RDMA device in a tree.
type Device struct {
	Tree
	// Dir, Port and PCI are its folders.
	Dir, Port, PCI string
}

// InfiniBand adds an active 400 Gb/s ConnectX-7 port.
func (t Tree) InfiniBand(name, path string) Device {
	d := Device{
		Tree: t, Dir: "class/infiniband/" + name, Port: "class/infiniband/" + name + "/ports/1", PCI: t.Function(path, "0x15b3", "0x020700"),
	}
	t.Link(d.Dir+"/device", d.PCI)
	t.Link(d.PCI+"/driver", "bus/pci/drivers/mlx5_core")
	t.Write("module/mlx5_core", "version", "24.10-1.1.4")
	t.Write(d.Dir, "hca_type", "MT4129", "board_id", "MT_0000000838", "fw_ver", "28.39.1002", "node_type", "1: CA")
	d.Set("state", "4: ACTIVE", "phys_state", "5: LinkUp", "rate", "400 Gb/sec (4X NDR)", "link_layer", "InfiniBand",
		"lid", "0x2a", "sm_lid", "0x1", "lid_mask_count", "0", "pkeys/0", "0xffff", "pkeys/1", "0x0000",
		"gids/0", "fe80:0000:0000:0000:0a0b:0c03:0000:0001", "counters/symbol_error", "0", "hw_counters/out_of_buffer", "0")
	return d
}

// RoCE adds an active RoCE port with the usual GID table: the address is at index 3.
func (t Tree) RoCE(name, path, netdev, address string) Device {
	d := t.InfiniBand(name, path)
	d.Set("link_layer", "Ethernet", "lid", "0x0", "sm_lid", "0x0")
	t.Write("class/net/"+netdev, "mtu", "9000", "statistics/tx_packets", "77")
	for slot, gid := range []string{"fe80::1", "fe80::1", address, address} {
		d.GID(slot, gid, []string{"IB/RoCE v1", "RoCE v2"}[slot%2], netdev)
	}
	return d
}

// Set writes files of the port.
func (d Device) Set(pairs ...string) Device {
	d.Write(d.Port, pairs...)
	return d
}

// Counters gives the port every counter of a ConnectX-7.
func (d Device) Counters() {
	for folder, names := range map[string]string{
		"counters/": `VL15_dropped excessive_buffer_overrun_errors link_downed link_error_recovery local_link_integrity_errors
			multicast_rcv_packets multicast_xmit_packets port_rcv_constraint_errors port_rcv_data port_rcv_errors port_rcv_packets
			port_rcv_remote_physical_errors port_rcv_switch_relay_errors port_xmit_constraint_errors port_xmit_data port_xmit_discards
			port_xmit_packets port_xmit_wait symbol_error unicast_rcv_packets unicast_xmit_packets`,
		"hw_counters/": `duplicate_request implied_nak_seq_err lifespan local_ack_timeout_err np_cnp_sent np_ecn_marked_roce_packets
			out_of_buffer out_of_sequence packet_seq_err req_cqe_error req_cqe_flush_error req_remote_access_errors req_remote_invalid_request
			resp_cqe_error resp_cqe_flush_error resp_local_length_error resp_remote_access_errors rnr_nak_retry_err roce_adp_retrans
			roce_adp_retrans_to roce_slow_restart roce_slow_restart_cnps roce_slow_restart_trans rp_cnp_handled rp_cnp_ignored
			rx_atomic_requests rx_dct_connect rx_icrc_encapsulated rx_read_requests rx_write_requests`,
	} {
		for name := range strings.FieldsSeq(names) {
			d.Set(folder+name, "7")
		}
	}
}

// GID fills a slot. An empty address, type or interface reads as the kernel has it then.
func (d Device) GID(slot int, address, kind, netdev string) {
	gid := netip.IPv6Unspecified()
	if address != "" {
		gid = netip.MustParseAddr(address)
	}
	var groups []string
	raw := gid.As16()
	for group := range slices.Chunk(raw[:], 2) {
		groups = append(groups, fmt.Sprintf("%x", group))
	}
	d.Set(fmt.Sprint("gids/", slot), strings.Join(groups, ":"))
	for folder, value := range map[string]string{"types": kind, "ndevs": netdev} {
		file := fmt.Sprintf("gid_attrs/%s/%d", folder, slot)
		d.Refuse(d.Port + "/" + file)
		if value != "" {
			d.Remove(d.Port + "/" + file)
			d.Set(file, value)
		}
	}
}

// Node returns a RoCE host with a GPU and a NIC under each of its switches.
func Node(tb testing.TB, rails int) (Tree, []Device) {
	t := New(tb)
	var devices []Device
	for n := range rails {
		t.GPU(Switch(n, 0, 0))
		devices = append(devices, t.RoCE(fmt.Sprint("mlx5_", n), Switch(n, 1, 0), fmt.Sprint("rail", n), fmt.Sprintf("10.%d.1.2", 100+n)))
	}
	return t, devices
}
