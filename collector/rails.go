package collector

import (
	"net/netip"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

type rails struct {
	info, state, up, stateChanges, firmware, firmwarePart, gidIndex, gidChanges family
	// measures are exported where they are above zero, which means known.
	measures []measure
}

type measure struct {
	family
	value func(*snapshot.Rail) float64
}

func newRails(c *catalog) rails {
	r := rails{
		info: c.gauge("rail_info", "1, with what the rail is made of.",
			"rail", "device", "port", "netdev", "link_layer", "gid", "gid_type", "pci", "numa", "gpu_pci"),
		up:    c.gauge("rail_up", "1 when the port is ACTIVE.", "rail"),
		state: c.gauge("rail_state_info", "1, with the kernel's words for the port's state.", "rail", "state", "phys_state"),
		stateChanges: c.counter("rail_state_changes_total",
			"Times that the port entered or left ACTIVE. On Ethernet that includes drops that were too short to be seen.", "rail"),
		firmware: c.gauge("rail_firmware_info", "1, with the rail's firmware and driver. An unreadable version is empty.", "rail", "model",
			"version", "driver", "driver_version"),
		firmwarePart: c.gauge("rail_firmware_version",
			"The firmware version as a tuple, most significant part first. Compare within one model.", "rail", "part"),
		gidIndex:   c.gauge("rail_gid_index", "The GID index in use.", "rail"),
		gidChanges: c.counter("rail_gid_index_changes_total", "Times that the GID moved to another index.", "rail"),
	}
	add := func(name, help string, value func(*snapshot.Rail) float64) {
		r.measures = append(r.measures, measure{c.gauge(name, help, "rail"), value})
	}
	add("rail_mtu_bytes", "The interface's MTU.", func(r *snapshot.Rail) float64 { return float64(r.MTU) })
	add("rail_path_mtu_bytes", "The RDMA path MTU.", func(r *snapshot.Rail) float64 { return float64(r.PathMTU) })
	add("rail_link_rate_bytes_per_second", "The rate of an active link.", func(r *snapshot.Rail) float64 {
		return truth(r.Active()) * r.RateGbps * 1e9 / 8
	})
	add("rail_pcie_lanes", "The width of the NIC's PCIe link.", func(r *snapshot.Rail) float64 { return float64(r.PCIe.Width) })
	add("rail_pcie_max_lanes", "The width that the NIC is capable of.", func(r *snapshot.Rail) float64 { return float64(r.PCIe.MaxWidth) })
	add("rail_pcie_transfers_per_second", "The speed of each PCIe lane.", func(r *snapshot.Rail) float64 { return r.PCIe.Speed * 1e9 })
	add("rail_pcie_max_transfers_per_second", "The speed that the NIC is capable of.", func(r *snapshot.Rail) float64 {
		return r.PCIe.MaxSpeed * 1e9
	})
	return r
}

func (c rails) collect(s *snapshot.Status, out chan<- prometheus.Metric) bool {
	complete := true
	for i := range s.Rails {
		r := &s.Rails[i]
		if r.Status == classify.Absent {
			continue
		}
		rail, port := strconv.Itoa(r.Number), ""
		if r.Port > 0 {
			port = strconv.Itoa(r.Port)
		}
		out <- c.info.of(1, rail, r.Device, port, r.Netdev, r.LinkLayer, gidText(r.GID), r.GIDType, r.PCI, optional(r.NUMA), r.GPU)
		if r.Status == classify.Unreadable {
			complete = false
		} else {
			out <- c.up.of(truth(r.Active()), rail)
		}
		if r.Status != classify.Missing && !r.Unreadable {
			c.collectFacts(r, rail, out)
		}
	}
	return complete
}

func (c rails) collectFacts(r *snapshot.Rail, rail string, out chan<- prometheus.Metric) {
	out <- c.state.of(1, rail, r.State, r.PhysState)
	out <- c.stateChanges.of(float64(r.Changes.State), rail)
	for _, m := range c.measures {
		if value := m.value(r); value > 0 {
			out <- m.of(value, rail)
		}
	}
	if r.GIDIndex != nil {
		out <- c.gidIndex.of(float64(*r.GIDIndex), rail)
		out <- c.gidChanges.of(float64(r.Changes.GIDIndex), rail)
	}
	if r.Device == "" {
		return
	}
	version, tuple := r.Firmware, classify.ParseFirmware(r.Firmware)
	if tuple == nil {
		version = ""
	}
	out <- c.firmware.of(1, rail, r.Model, version, r.Driver, r.DriverVersion)
	parts := []string{"major", "minor", "patch", "build"}
	for i, n := range tuple[:min(len(tuple), len(parts))] {
		out <- c.firmwarePart.of(float64(n), rail, parts[i])
	}
}

func gidText(gid netip.Addr) string {
	if !gid.IsValid() {
		return ""
	}
	return gid.String()
}
