package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
	"github.com/railscope/railscope/internal/text/sanitize"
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
	ofLeaf := []string{"switch", "name"}
	return []Metric{
		{"railscope_fleet_health", "1 for the fleet's health, 0 for each other.", []string{"health"}, health},
		{"railscope_fleet_finding", "1 while a finding holds.", ofFinding, eachFinding(func(classify.Finding) float64 { return 1 })},
		{
			"railscope_fleet_finding_loss_ratio", "The share of probes that a finding's part loses.", ofFinding,
			eachFinding(func(f classify.Finding) float64 { return f.LossRatio }),
		},
		{
			"railscope_fleet_finding_nodes", "How many nodes' traffic can meet a warning or worse. Standing findings have none.", ofFinding,
			findingNodes,
		},
		{
			"railscope_fleet_finding_info", "1 for each finding, with the words for its alert.",
			append(slices.Clip(ofFinding), "affected", "next_step", "ends"), findingWords,
		},
		{
			"railscope_fleet_node_finding", "1 for each node whose traffic can meet a warning or worse. " +
				"Traffic among nodes that all have the same spared label does not. A finding with the label minor does not decide for a job.",
			append(slices.Clip(ofFinding), "nodename", "spared", "minor"), nodeFindings,
		},
		{"railscope_fleet_nodes", "How many nodes have each health.", []string{"health"}, nodesByHealth},
		{"railscope_fleet_nodes_read", "How many nodes have answered.", nil, nodesRead},
		{"railscope_fleet_switch_info", "1 for each switch on the map.", ofSwitch, switches},
		{
			"railscope_fleet_switch_loss_ratio", "The share of its probes that a switch has lost itself, in the last 36 intervals. " +
				"Flows that lose probes to a fault count only for a switch that is named for it.", ofSwitch, switchLoss,
		},
		{
			"railscope_fleet_leaf_uplinks", "How many cables from a leaf to the spines are not withdrawn.", ofLeaf,
			uplinks(func(l snapshot.FleetLink) int { return len(l.Cables) - l.Count(snapshot.CableWithdrawn) }),
		},
		{
			"railscope_fleet_leaf_uplinks_expected", "How many cables from a leaf to the spines should be there.", ofLeaf,
			uplinks(func(l snapshot.FleetLink) int { return len(l.Cables) }),
		},
		{
			"railscope_fleet_leaf_uplinks_unknown", "How many of those too few flows could have met, so that they may be either.", ofLeaf,
			uplinks(func(l snapshot.FleetLink) int { return l.Count(snapshot.CableUnknown) }),
		},
		{
			"railscope_fleet_port_info", "1 for each port whose leaf is known. The label switch is that leaf's id.",
			[]string{"nodename", "rail", "switch"}, ports,
		},
		{"railscope_fleet_read_timestamp_seconds", "When the nodes were last read.", nil, readTime},
		{"railscope_fleet_capture_timestamp_seconds", "When the last whole capture of InfiniBand was made.", nil, captureTime},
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
		value := 0.0
		if h == f.Health {
			value = 1
		}
		set(value, string(h))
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

func findingNodes(f *snapshot.Fleet, set setter) {
	if len(f.Findings) == 0 {
		return
	}
	paths := topology.PathsOf(f)
	eachFinding(func(one classify.Finding) float64 {
		if !reviewed(one.Kind) || one.Severity == classify.Info {
			return 0
		}
		return float64(len(reachOf(paths, one)))
	})(f, set)
}

func findingWords(f *snapshot.Fleet, set setter) {
	const longestList = 500
	seen := map[classify.Key]bool{}
	for _, one := range f.Findings {
		if k := one.Key(); !seen[k] {
			seen[k] = true
			affected := natural.Brief(cmp.Or(one.Affected, one.Suspect, "all nodes"), longestList)
			cable := ""
			if one.Culprit != nil {
				cable = one.Culprit.Cable()
			}
			set(1, string(k.Kind), string(k.Severity), string(k.Tier), k.Suspect, k.Rail, sanitize.Text(affected, longestList),
				sanitize.Text(one.NextStep, 600), sanitize.Text(cable, 600))
		}
	}
}

func nodeFindings(f *snapshot.Fleet, set setter) {
	const most = 50_000 // a dead core reaches every node
	if len(f.Findings) == 0 {
		return
	}
	paths, reaches, deciding, count := topology.PathsOf(f), map[classify.Key]topology.Reach{}, map[classify.Key]bool{}, 0
	// Those that decide come first, so that thousands of standing warnings cannot use up the room.
	for _, wanted := range []bool{true, false} {
		for _, one := range f.Findings {
			if !one.Severity.AtLeast(classify.Warning) || decides(one) != wanted || count >= most {
				continue
			}
			reach := reachOf(paths, one)
			maps.Copy(reach, reaches[one.Key()])
			reaches[one.Key()], count = reach, count+len(reach)
			deciding[one.Key()] = deciding[one.Key()] || wanted
		}
	}
	for k, reach := range reaches {
		minor := "true"
		if deciding[k] {
			minor = ""
		}
		for node, spared := range reach {
			set(1, string(k.Kind), string(k.Severity), string(k.Tier), k.Suspect, k.Rail, node, spared, minor)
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
		if n.Error == "" && !n.OnlyCaptured {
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

// uplinks adds up some count over the links of each leaf that has any.
func uplinks(count func(snapshot.FleetLink) int) func(*snapshot.Fleet, setter) {
	return func(f *snapshot.Fleet, set setter) {
		sums := map[string]int{}
		for _, l := range f.Links {
			sums[l.Switches[0]] += count(l)
		}
		for _, s := range f.Switches {
			if sum, linked := sums[s.ID]; linked && s.Tier == classify.TierLeaf {
				set(float64(sum), s.ID, s.Name)
			}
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

func captureTime(f *snapshot.Fleet, set setter) {
	if !f.Captured.IsZero() {
		set(float64(f.Captured.Unix()))
	}
}
