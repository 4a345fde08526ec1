package fleet

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestMetrics(t *testing.T) {
	var w Watcher
	registry := prometheus.NewRegistry()
	registry.MustRegister(w.Collector())
	unplaced := classify.NewFinding(classify.KindPathLossy, "")
	unplaced.LossRatio = 0.01
	w.latest.Store(&snapshot.Fleet{
		Time: time.Now(), Findings: []classify.Finding{unplaced, unplaced},
		Nodes: []snapshot.FleetNode{{Name: "a", Leaves: []string{"", "leaf-r1-a"}}, {Name: "b", Error: "connection refused"}},
		Switches: []snapshot.FleetSwitch{
			{ID: "leaf-r1-a", Name: "leaf02", Tier: classify.TierLeaf, Probes: snapshot.Losses{200, 1}}, {ID: "unused"},
		},
	})
	series := map[string]string{
		"railscope_fleet_finding_loss_ratio": `{fault_tier="unknown",kind="path_lossy",rail="",severity="warning",suspect=""} 0.01`,
		"railscope_fleet_nodes_read":         " 1",
		"railscope_fleet_port_info":          `{nodename="a",rail="1",switch="leaf-r1-a"} 1`,
		"railscope_fleet_switch_loss_ratio":  `{name="leaf02",switch="leaf-r1-a",switch_tier="leaf"} 0.005`,
	}
	manual, _ := os.ReadFile("../../docs/fleet.md")
	for _, m := range Metrics() {
		if !strings.Contains(string(manual), "| `"+m.Name+"` |") {
			t.Errorf("docs/fleet.md lacks %s", m.Name)
		}
		if want := "# HELP " + m.Name + " " + m.Help + "\n# TYPE " + m.Name + " gauge\n" + m.Name + series[m.Name] +
			"\n"; series[m.Name] != "" {
			if err := testutil.GatherAndCompare(registry, strings.NewReader(want), m.Name); err != nil {
				t.Error(err)
			}
		}
	}
}
