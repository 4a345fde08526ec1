package fleet

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/sim/synthetic"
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

func TestASwitchShowsOnlyItsOwnLoss(t *testing.T) {
	for _, traces := range []synthetic.Traces{synthetic.Follow, synthetic.Elsewhere} { // the second gives only candidates
		for _, part := range []synthetic.Part{{Kind: synthetic.Spine}, {Kind: synthetic.Uplink}, {Kind: synthetic.Port}} {
			c := synthetic.Small(1, 1)
			c.Traces, c.Faults = traces, []synthetic.Fault{{Part: part, Loss: .2, Start: time.Minute}}
			f, shown := diagnose.Reading(c.Reading(3*time.Minute)), 0.0
			switchLoss(f, func(ratio float64, labels ...string) {
				if c.TrueName(f, classify.SwitchPart(labels[0])) == part.String() {
					shown = ratio
				} else if ratio > 0.001 {
					t.Errorf("%s, with traces %q: %s loses %g", part, traces, labels[0], ratio)
				}
			})
			if part.Kind == synthetic.Spine && traces == synthetic.Follow && shown < 0.1 {
				t.Errorf("the lossy spine shows %g", shown)
			}
		}
	}
}
