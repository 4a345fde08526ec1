package collector

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// links exports what was read on a timer. A scrape asks no driver for any of it.
type links struct {
	counts                                                    map[snapshot.LinkCount]family
	pause, fec, ber, down, celsius, reporters, qos, gpuDirect family
}

func newLinks(c *catalog) links {
	l := links{counts: map[snapshot.LinkCount]family{}}
	for _, count := range []struct {
		snapshot.LinkCount
		help string
	}{
		{snapshot.LinkDrops, "Times that the link went down, however briefly, by the port's own count."},
		{snapshot.BadFrames, "Frames received with a bad checksum."},
		{snapshot.Discards, "Frames that the port received and had no room for."},
		{snapshot.CorrectedBits, "Bits that FEC has corrected. Some are normal."},
		{snapshot.CorrectedBlocks, "Blocks that FEC has corrected."},
		{snapshot.Uncorrected, "Blocks, or else symbols, that FEC could not correct."},
		{snapshot.PauseStorms, "Pause storms that the NIC's firmware has reported."},
		{snapshot.GlobalPauses, "Pause frames received for all priorities at once."},
		{snapshot.PCIeCorrectable, "Correctable errors of the NIC's PCIe link, by AER."},
		{snapshot.PCIeUncorrectable, "Fatal and non-fatal errors of the NIC's PCIe link, by AER."},
	} {
		l.counts[count.LinkCount] = c.counter("rail_"+string(count.LinkCount)+"_total", count.help, "rail")
	}
	l.pause = c.counter("rail_pause_seconds_total",
		"Time paused, for up to two priorities, or all by global pause. The direction is that of the pause frames: received or sent.",
		"rail", "priority",
		"direction")
	l.fec = c.gauge("rail_fec_info", "1, with the active FEC mode: none, rs, baser or llrs.", "rail", "mode")
	l.ber = c.gauge("rail_bit_error_ratio", "An estimate of the ratio before correction: the corrected bits of the last 30 s, "+
		"over the link's rate.", "rail")
	l.down = c.gauge("rail_down_reason_info", "1 while the link is down, with the driver's reason if it gives one.", "rail", "reason")
	l.celsius = c.gauge("rail_temperature_celsius", "That of the NIC's hottest sensor, without its optics.", "rail")
	l.reporters = c.gauge("rail_devlink_unhealthy", "How many of the driver's devlink health reporters are in the error state.", "rail")
	l.qos = c.gauge("rail_qos_info", "1, with the port's lossless settings. One that cannot be read is empty.", "rail", "pfc", "trust",
		"global_pause", "dcqcn")
	l.gpuDirect = c.gauge("rail_gpudirect_info", "1, with what GPUDirect RDMA depends on. Absent on a node with no GPU.", "rail", "memory",
		"iommu", "path")
	return l
}

func (l links) collect(s *snapshot.Status, out chan<- prometheus.Metric) bool {
	for i := range s.Rails {
		l.ofRail(&s.Rails[i], func(f family, value float64, labels ...string) {
			out <- f.of(value, append([]string{strconv.Itoa(s.Rails[i].Number)}, labels...)...)
		})
	}
	return true
}

// series returns how many a rail has.
func (l links) series(r *snapshot.Rail) (count int) {
	l.ofRail(r, func(family, float64, ...string) { count++ })
	return count
}

func (l links) ofRail(r *snapshot.Rail, set func(f family, value float64, labels ...string)) {
	for name, count := range r.Link.Counts {
		set(l.counts[name], float64(count))
	}
	for _, p := range mostPaused(r) {
		priority := strconv.Itoa(p.Priority)
		if p.Priority == snapshot.AllPriorities {
			priority = "all"
		}
		for direction, time := range map[string]*uint64{"received": p.Received, "sent": p.Sent} {
			if time != nil {
				set(l.pause, float64(*time)/1e6, priority, direction)
			}
		}
	}
	if r.Link.FEC != "" {
		set(l.fec, 1, r.Link.FEC)
	}
	if r.Link.BitErrorRatio != nil {
		set(l.ber, *r.Link.BitErrorRatio)
	}
	if r.Link.Events.DownReason != "" {
		set(l.down, 1, r.Link.Events.DownReason)
	}
	if r.Link.Celsius != nil {
		set(l.celsius, *r.Link.Celsius)
	}
	if r.Link.Reporters != nil {
		set(l.reporters, float64(len(r.Link.Events.Unhealthy)))
	}
	if q := r.QoS.Settings(classify.Class{}); len(q) > 0 {
		set(l.qos, 1, q["PFC on priorities"], q["trust"], q["global pause"], q["DCQCN on priorities"])
	}
	if d := r.GPUDirect; d.Memory != "" {
		set(l.gpuDirect, 1, d.Memory, d.IOMMU, d.Path)
	}
}

func mostPaused(r *snapshot.Rail) []snapshot.Pause {
	const most = 2
	if len(r.Link.Pauses) <= most {
		return r.Link.Pauses
	}
	return slices.SortedStableFunc(slices.Values(r.Link.Pauses), func(a, b snapshot.Pause) int {
		return cmp.Compare(b.Total(), a.Total())
	})[:most]
}
