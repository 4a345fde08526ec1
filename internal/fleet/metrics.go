package fleet

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A Metric is one gauge of the fleet. They grow with ports, switches and faults, and not with pairs of nodes.
type Metric struct {
	Name, Help string
	Labels     []string
	collect    func(f *snapshot.Fleet, set setter)
}

type setter func(value float64, labels ...string)

// Metrics lists them all.
func Metrics() []Metric {
	ofFinding, ofSwitch := []string{"kind", "severity", "fault_tier", "suspect", "rail"}, []string{"switch", "name", "switch_tier"}
	return []Metric{
		{"railscope_fleet_health", "1 for the fleet's health, 0 for each other.", []string{"health"}, health},
		{"railscope_fleet_finding", "1 while a finding holds.", ofFinding, eachFinding(func(classify.Finding) float64 { return 1 })},
		{"railscope_fleet_finding_loss_ratio", "The share of probes that a finding's part loses.", ofFinding, eachFinding(func(f classify.Finding) float64 { return f.LossRatio })},
		{"railscope_fleet_nodes", "How many nodes have each health.", []string{"health"}, nodesByHealth},
		{"railscope_fleet_nodes_read", "How many nodes have answered.", nil, nodesRead},
		{"railscope_fleet_switch_info", "1 for each switch on the map.", ofSwitch, switches},
		{"railscope_fleet_switch_loss_ratio", "The share of the probes through a switch that were lost, anywhere on their way, in the last 36 intervals.", ofSwitch, switchLoss},
		{"railscope_fleet_port_info", "1 for each port whose leaf is known. The label switch is that leaf's id.", []string{"nodename", "rail", "switch"}, ports},
		{"railscope_fleet_read_timestamp_seconds", "When the nodes were last read.", nil, readTime},
	}
}

// Collector returns the metrics of the latest result.
func (w *Watcher) Collector() prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		f := w.Latest()
		for _, m := range Metrics() {
			description := prometheus.NewDesc(m.Name, m.Help, m.Labels, nil)
			m.collect(f, func(value float64, labels ...string) {
				out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
			})
		}
	})
}

func health(f *snapshot.Fleet, set setter) {
	for _, h := range classify.Healths() {
		set(map[bool]float64{true: 1}[h == f.Health], string(h))
	}
}

// eachFinding leaves out those whose value is 0.
func eachFinding(value func(classify.Finding) float64) func(*snapshot.Fleet, setter) {
	return func(f *snapshot.Fleet, set setter) {
		seen := map[classify.Key]bool{} // faults with no suspect may share their labels
		for _, one := range f.Findings {
			if k := one.Key(); !seen[k] && value(one) > 0 {
				seen[k] = true
				set(value(one), string(k.Kind), string(k.Severity), string(k.Tier), k.Suspect, k.Rail)
			}
		}
	}
}

func nodesByHealth(f *snapshot.Fleet, set setter) {
	counts := map[classify.Health]float64{}
	for _, n := range f.Nodes {
		counts[n.Health]++
	}
	for _, h := range classify.Healths() {
		set(counts[h], string(h))
	}
}

func nodesRead(f *snapshot.Fleet, set setter) {
	read := 0.0
	for _, n := range f.Nodes {
		if n.Error == "" {
			read++
		}
	}
	set(read)
}

func switches(f *snapshot.Fleet, set setter) {
	for _, s := range f.Switches {
		set(1, s.ID, s.Name, string(s.Tier))
	}
}

func switchLoss(f *snapshot.Fleet, set setter) {
	for _, s := range f.Switches {
		if s.Probes.Sent() > 0 {
			set(float64(s.Probes.Lost())/float64(s.Probes.Sent()), s.ID, s.Name, string(s.Tier))
		}
	}
}

func ports(f *snapshot.Fleet, set setter) {
	for _, n := range f.Nodes {
		for rail, leaf := range n.Leaves {
			if leaf != "" {
				set(1, n.Name, strconv.Itoa(rail), leaf)
			}
		}
	}
}

func readTime(f *snapshot.Fleet, set setter) {
	if !f.Time.IsZero() {
		set(float64(f.Time.Unix()))
	}
}
