package host

import (
	"bytes"
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// A port is a NIC with what only the choice of rails needs to know.
type port struct {
	snapshot.NIC
	dir      dir
	function function
	// used is set for a port that shows signs of having been in service.
	used bool
	// switchManager is set when the function's VPD marks it as NVSwitch management.
	switchManager bool
	// parent is the physical function of a virtual one or of a subfunction.
	parent string
	// switchdev is set for a physical function that has representors.
	switchdev bool
	// internal is set for a port that leads to no cable.
	internal bool
	iommu    string
	// fingerprint is the content of the few files that move when anything does.
	fingerprint string
}

// readDevice reads every port of an RDMA device.
func (s *Scanner) readDevice(name string) (ports []port) {
	d := s.root.sub("class/infiniband", name)
	base := port{function: findFunction(d.sub("device"))}
	base.Device = sanitize.Text(name, 64)
	base.Model, base.Board, base.Firmware = d.text("hca_type"), d.text("board_id"), d.text("fw_ver")
	if guid := strings.ReplaceAll(d.text("node_guid"), ":", ""); strings.Trim(guid, "0") != "" {
		base.NodeGUID = "0x" + guid
	}
	base.parent = parentOf(d)
	base.switchdev = base.parent == "" && base.function.hasRepresentors()
	numbers := d.sub("ports").numbered()
	if len(numbers) > 1 {
		base.DevicePorts = len(numbers)
	}
	for _, number := range numbers {
		p := base
		p.Port, p.dir = number, d.sub("ports", strconv.Itoa(number))
		s.readPort(&p, d)
		ports = append(ports, p)
	}
	return ports
}

func (s *Scanner) readPort(p *port, device dir) {
	p.State, p.PhysState = p.dir.label("state"), p.dir.label("phys_state")
	p.RateGbps, p.LinkLayer = p.dir.leading("rate"), p.dir.text("link_layer")
	p.CountersHidden = !p.dir.has("counters") && !p.dir.has("hw_counters") && !device.has("hw_counters")
	switch p.Transport = transport(p, device); p.Transport {
	case snapshot.RoCE:
		s.readRoCEGIDs(p)
	case snapshot.InfiniBand:
		p.readSubnet()
	}
	if p.Netdev == "" && p.Transport != snapshot.EFA {
		p.Netdev = cmp.Or(device.text("parent"), p.ownInterface(device))
	}
	// Accelerators that are joined by Ethernet inside the box show those ports too.
	p.internal = p.Transport == snapshot.RoCE && p.Netdev == "" && !p.addressed() &&
		(p.DevicePorts > 2 || !slices.Contains([]string{"CA", ""}, device.label("node_type")))
	s.readInterface(p)
	if p.Transport == snapshot.RoCE {
		p.PathMTU = pathMTU(p.MTU)
	}
	if device.has("device") {
		s.readFunction(p)
	} else if p.Netdev != "" {
		// Soft-RoCE has no function of its own, and takes its interface's place.
		p.function = findFunction(s.root.sub("class/net", p.Netdev, "device"))
		p.PCI, p.NUMA = p.function.address, p.function.numa()
		if device.has("parent") && p.Transport == snapshot.RoCE {
			p.Driver = "rxe"
		}
	}
	p.iommu = p.function.iommu()
	if !p.Active() {
		p.used = p.used || p.Address.IsValid() || p.dir.number("counters/port_rcv_packets") > 0
	}
	p.fingerprint = s.fingerprint(p)
}

func transport(p *port, device dir) snapshot.Transport {
	switch {
	case device.label("node_type") == "RNIC":
		return snapshot.IWARP // its one GID is a MAC address, however much it looks like IPv6
	case p.LinkLayer == "Ethernet":
		return snapshot.RoCE
	case p.LinkLayer == "Unknown", p.function.exists() && p.function.dir.number("vendor") == vendorAmazon:
		return snapshot.EFA
	case p.LinkLayer == "" && p.dir.text("gid_attrs/ndevs/0") != "":
		return snapshot.RoCE
	default:
		return snapshot.InfiniBand
	}
}

// ownInterface finds the port's interface among those of its device or its PCI function. Some
// NICs have RDMA on one function, and the interface on another that has no RDMA.
func (p *port) ownInterface(device dir) string {
	if !p.function.exists() {
		return ""
	}
	holders := []dir{device.sub("device")}
	if p.parent == "" {
		holders = append(holders, p.function.dir)
		if !p.function.dir.has("net") && p.Transport == snapshot.RoCE {
			holders = append(holders, p.function.othersWithoutRDMA()...)
		}
	}
	for _, holder := range holders {
		net := holder.sub("net")
		for _, name := range slices.SortedFunc(slices.Values(net.names()), compareNames) {
			if net.sub(name).number("dev_port") == p.Port-1 {
				return sanitize.Text(name, 64)
			}
		}
	}
	return ""
}

func (s *Scanner) readFunction(p *port) {
	f := p.function
	if !f.exists() {
		return
	}
	p.PCI, p.NUMA, p.PCIe, p.Slot = f.address, f.numa(), f.link(), f.slotLimits()
	if vendor := f.dir.number("vendor"); vendor != 0 && p.Model == "" {
		p.Model = fmt.Sprintf("%04x:%04x", vendor, f.dir.number("device"))
	}
	p.Driver = f.dir.target("driver")
	if p.Driver != "" {
		p.DriverVersion = s.root.text("module/" + p.Driver + "/version")
	}
	if p.Transport == snapshot.InfiniBand {
		p.switchManager = s.marks.get(f.address, func() bool { return bytes.Contains(f.dir.bytes("vpd"), []byte("SMDL=SW_MNG")) })
	}
}

func (s *Scanner) readInterface(p *port) {
	if p.Netdev == "" {
		return
	}
	net := s.root.sub("class/net")
	d := net.sub(p.Netdev)
	p.MTU, p.IfIndex = d.number("mtu"), d.number("ifindex")
	p.InVRF = bytes.Contains(d.bytes("master/uevent"), []byte("DEVTYPE=vrf"))
	p.Bonded = d.has("bonding") || strings.Contains(p.Device, "_bond_")
	for member := range strings.FieldsSeq(d.text("bonding/slaves")) {
		if net.sub(member).text("bonding_slave/mii_status") == "down" || net.sub(member).text("operstate") == "down" {
			p.BondDown = append(p.BondDown, member)
		}
	}
}

// pathMTU returns the largest RDMA MTU that fits an interface's, by the kernel's rule.
func pathMTU(mtu int) int {
	const headers = 96
	for size := 4096; size >= 256; size /= 2 {
		if size+headers <= mtu {
			return size
		}
	}
	return 0
}

// fingerprint reads the few files that tell whether a port must be read afresh.
// Most port files cost a firmware command, and a GID table has 255 slots.
func (s *Scanner) fingerprint(p *port) string {
	values := []string{p.dir.text("state")}
	switch {
	case p.Transport == snapshot.InfiniBand:
		values = append(values, p.dir.text("lid"), p.dir.text("sm_lid"))
	case p.GIDIndex != nil:
		gid, _ := netip.ParseAddr(p.dir.text("gids/" + strconv.Itoa(*p.GIDIndex)))
		values = append(values, gid.String())
	}
	if p.Netdev != "" {
		values = append(values, s.root.text("class/net/"+p.Netdev+"/mtu"))
	}
	return strings.Join(values, "\n")
}

// current reports whether the port is as it was read.
func (s *Scanner) current(p *port) bool {
	// The fingerprint is taken last, so it may already be newer than the facts.
	settled := strings.Contains(p.fingerprint, p.State) && (p.Transport != snapshot.RoCE || !p.Active() ||
		p.GID.IsValid() && strings.Contains(p.fingerprint, p.GID.String()))
	return settled && p.fingerprint == s.fingerprint(p)
}
