package collector

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

type probes struct {
	sent, lost, rcFailures, rounds, age, duration, interval, peers family
	class, otherSent, otherLost, marked                            family
	rtt                                                            *prometheus.Desc
}

func newProbes(c *catalog) probes {
	return probes{
		sent: c.counter("probes_total", "Small probes whose fate is known. Those to a dead or stalled peer are left out.", "method", "src_rail",
			"scope"),
		lost: c.counter("probes_lost_total", "Small probes that got no echo.", "method", "src_rail", "scope"),
		rtt: c.add("histogram", "probe_rtt_seconds", "Round trips of udp and ud probes, with the hosts' scheduling delay. "+
			"A udp echo is timed by the kernel. Buckets start at 5 µs for ud, and at 50 µs for udp.",
			[]string{"method", "src_rail"}),
		class: c.gauge("probe_class_info", "1 for each class that is probed, with where it came from. "+
			"The role is jobs for that of the verdict, and else other.",
			"tclass", "sl", "role", "tclass_from", "sl_from"),
		otherSent: c.counter("class_probes_total", "Probes in the other classes and in class 0, on cells that pass in the jobs' class.",
			"tclass", "sl"),
		otherLost: c.counter("class_probes_lost_total", "Those of them that got no echo.", "tclass", "sl"),
		marked: c.counter("probes_congestion_marked_total",
			"Small probes of all methods that a switch marked with ECN on their way out. That is no fault.", "src_rail"),
		rcFailures: c.counter("rail_rc_failures_total", "Failed rc probes at either end of the rail. Each raises the NIC's retry counters.",
			"rail"),
		rounds:   c.counter("rounds_total", "Rounds of probes."),
		age:      c.gauge("round_age_seconds", "Time since the last round ended. Absent before the first."),
		duration: c.gauge("round_duration_seconds", "How long the last round took."),
		interval: c.gauge("probe_interval_seconds", "The value of --probe.interval."),
		peers:    c.gauge("peers_known", "Other nodes in the list of peers."),
	}
}

func (p probes) collect(s *snapshot.Status, out chan<- prometheus.Metric) bool {
	out <- p.rounds.of(float64(s.Totals.Rounds))
	out <- p.interval.of(s.Interval.Seconds())
	if !s.Time.IsZero() {
		out <- p.age.of(time.Since(s.Time).Seconds())
		out <- p.duration.of(s.Totals.RoundDuration.Seconds())
		out <- p.peers.of(float64(s.Totals.PeersKnown))
	}
	p.collectClasses(s, out)
	for number, failures := range s.Totals.RCFailures {
		out <- p.rcFailures.of(float64(failures), strconv.Itoa(number))
	}
	for method, rails := range s.Totals.Probes {
		for number, t := range rails {
			rail := strconv.Itoa(number)
			out <- p.sent.of(float64(t.SameRail.Sent), string(method), rail, "same_rail")
			out <- p.lost.of(float64(t.SameRail.Lost), string(method), rail, "same_rail")
			out <- p.sent.of(float64(t.CrossRail.Sent), string(method), rail, "cross_rail")
			out <- p.lost.of(float64(t.CrossRail.Lost), string(method), rail, "cross_rail")
			if method != classify.RC { // its round trip includes retransmissions
				out <- prometheus.MustNewConstHistogram(p.rtt, t.RTT.Count, t.RTT.Sum.Seconds(), buckets(t.RTT, method), string(method), rail)
			}
		}
	}
	return true
}

func (p probes) collectClasses(s *snapshot.Status, out chan<- prometheus.Metric) {
	text := func(n uint8) string { return strconv.Itoa(int(n)) }
	for i, c := range s.Classes {
		role := "other"
		if i == 0 {
			role = "jobs"
		}
		out <- p.class.of(1, text(c.TClass), text(c.SL), role, c.TClassFrom, c.SLFrom)
	}
	for _, c := range s.Totals.Classes {
		out <- p.otherSent.of(float64(c.Sent), text(c.TClass), text(c.SL))
		out <- p.otherLost.of(float64(c.Lost), text(c.TClass), text(c.SL))
	}
	marked := map[int]uint64{}
	for _, rails := range s.Totals.Probes {
		for number, t := range rails {
			marked[number] += t.Marked
		}
	}
	for number, count := range marked {
		out <- p.marked.of(float64(count), strconv.Itoa(number))
	}
}

// buckets leaves out the shortest for udp, which no kernel is quick enough for.
func buckets(h snapshot.Histogram, method classify.Method) map[float64]uint64 {
	cumulative, total := make(map[float64]uint64, len(h.Buckets)), uint64(0)
	for i, bound := range snapshot.RTTBounds() {
		total += h.Buckets[i]
		if method.RDMA() || bound >= 50*time.Microsecond {
			cumulative[float64(bound.Microseconds())/1e6] = total
		}
	}
	return cumulative
}
