package fleet

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/railscope/railscope/classify"
)

// Collector returns the fleet's metrics. They grow with ports, switches and faults, and not with pairs of nodes.
func (w *Watcher) Collector() prometheus.Collector {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("railscope_fleet_"+name, help, labels, nil)
	}
	labels := []string{"kind", "severity", "fault_tier", "suspect", "rail"}
	finding := describe("finding", "1 while a finding holds.", labels...)
	loss := describe("finding_loss_ratio", "The share of probes that a finding's part loses.", labels...)
	health := describe("health", "1 for the fleet's health, 0 for each other.", "health")
	nodes := describe("nodes", "How many nodes have each health.", "health")
	switches := describe("switch_info", "1 for each switch on the map.", "switch", "name", "switch_tier")
	switchLoss := describe("switch_loss_ratio", "The share of the probes through a switch that were lost, anywhere on their way, in the last 36 intervals.", "switch", "name", "switch_tier")
	ports := describe("port_info", "1 for each port whose leaf is known. The leaf is a switch's id.", "nodename", "rail", "leaf")
	read := describe("read_timestamp_seconds", "When the nodes were last read.")

	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		gauge := func(d *prometheus.Desc, value float64, labels ...string) {
			out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
		}
		f, counts, seen := w.Latest(), map[classify.Health]float64{}, map[classify.Key]bool{}
		for _, n := range f.Nodes {
			counts[n.Health]++
			for rail, leaf := range n.Leaves {
				if leaf != "" {
					gauge(ports, 1, n.Name, strconv.Itoa(rail), leaf)
				}
			}
		}
		for _, h := range classify.Healths() {
			gauge(health, map[bool]float64{true: 1}[h == f.Health], string(h))
			gauge(nodes, counts[h], string(h))
		}
		for _, one := range f.Findings {
			// Faults with no suspect may share their labels.
			if k := one.Key(); !seen[k] {
				labels := []string{string(k.Kind), string(k.Severity), string(k.Tier), k.Suspect, k.Rail}
				if seen[k] = true; one.LossRatio > 0 {
					gauge(loss, one.LossRatio, labels...)
				}
				gauge(finding, 1, labels...)
			}
		}
		for _, s := range f.Switches {
			if gauge(switches, 1, s.ID, s.Name, string(s.Tier)); s.Probes.Sent() > 0 {
				gauge(switchLoss, float64(s.Probes.Lost())/float64(s.Probes.Sent()), s.ID, s.Name, string(s.Tier))
			}
		}
		if !f.Time.IsZero() {
			gauge(read, float64(f.Time.Unix()))
		}
	})
}
