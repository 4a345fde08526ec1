package collector

import (
	"context"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/railscope/railscope/internal/snapshot"
)

// seriesOfCounters keeps an 8-rail node within 1,500 series.
// A rail's link shares them with its counters, of which those that say least come last.
const seriesOfCounters = 74

type counters struct {
	read              func(context.Context, []snapshot.Rail) ([]snapshot.Counters, bool)
	traffic           map[snapshot.Traffic]family
	classes           map[snapshot.CounterClass]family
	vendor, saturated family
	links             links
}

func newCounters(c *catalog, read func(context.Context, []snapshot.Rail) ([]snapshot.Counters, bool), links links) counters {
	traffic := map[snapshot.Traffic]family{}
	for _, t := range []struct {
		name snapshot.Traffic
		help string
	}{
		{snapshot.TransmitBytes, "RDMA bytes sent, whichever counter the vendor keeps them in."},
		{snapshot.ReceiveBytes, "RDMA bytes received."},
		{snapshot.TransmitPackets, "RDMA packets sent."},
		{snapshot.ReceivePackets, "RDMA packets received."},
		{snapshot.InterfaceTransmitPackets, "Packets sent, by the network interface's own counter."},
	} {
		traffic[t.name] = c.counter("rail_"+string(t.name)+"_total", t.help, "rail")
	}
	return counters{
		read: read, links: links, traffic: traffic,
		classes: map[snapshot.CounterClass]family{
			snapshot.ErrorCounter: c.counter("rail_errors_total", "By how much the counters of class error, those of the link, "+
				"have risen since the exporter started. It is brought up to date every 30 s.", "rail"),
			snapshot.RetryCounter: c.counter("rail_retries_total",
				"By how much the counters of class retry have risen since the exporter started. It is brought up to date every 30 s.", "rail"),
		},
		vendor: c.counter("rail_events_total", "A port counter under the vendor's name. The class is error, retry, job, discard, "+
			"congestion or other.",
			"rail", "counter", "class"),
		saturated: c.gauge("rail_events_saturated",
			"1 while a narrow counter is stuck at its maximum, and so no longer rises. Absent otherwise.", "rail", "counter", "class"),
	}
}

func (c counters) collect(s *snapshot.Status, out chan<- prometheus.Metric) bool {
	all, complete := c.read(context.Background(), s.Rails)
	for _, port := range all {
		rail := strconv.Itoa(port.Rail)
		for name, value := range port.Traffic {
			out <- c.traffic[name].of(float64(value), rail)
		}
		for class, risen := range port.Risen {
			out <- c.classes[class].of(float64(risen), rail)
		}
		room := seriesOfCounters
		if port.Rail < len(s.Rails) {
			room -= c.links.series(&s.Rails[port.Rail])
		}
		for _, v := range port.Vendor {
			room--
			if room < 0 {
				break
			}
			out <- c.vendor.of(float64(v.Value), rail, v.Name, string(v.Class))
			if v.Max > 0 && v.Value == v.Max {
				out <- c.saturated.of(1, rail, v.Name, string(v.Class))
				room--
			}
		}
	}
	return complete
}
