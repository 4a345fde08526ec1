package sim_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/report"
	runs "github.com/railscope/railscope/internal/run"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

func survey(t *testing.T, design sim.Design, faults ...sim.Fault) *snapshot.Result {
	t.Helper()
	return surveyOf(t, sim.Layout{Nodes: 3, Rails: 6, Spines: 2}, design, faults...)
}

// surveyOf runs a check on every node of a fabric.
func surveyOf(t *testing.T, layout sim.Layout, design sim.Design, faults ...sim.Fault) (result *snapshot.Result) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		fabric := sim.New(layout)
		fabric.Set(design, faults...)
		saved := fabric.Check()
		runs.Compact(saved)
		result = runs.Conclude(saved, "")
		report.HTML(saved, result)
	})
	return result
}

// A check must come to what the exporter comes to, with each fault named once.
func TestACheckOfEachScenario(t *testing.T) {
	for _, s := range sim.Scenarios() {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			r, want := survey(t, s.Design, s.Faults...), scenarioResults()[s.Name]
			got := keys(&r.Status)
			// A check has seen no wider reach before.
			want.findings = slices.DeleteFunc(want.findings, func(key string) bool { return key == "reach_lost unknown" })
			if located, ok := map[string]string{
				"no-host-routes": "no_route host node1 or host node2 or host node3", "dead-spine": "spine_drops_flows spine1",
				"dead-leaf": "leaf_dead leaf-r5-node1", "lossy-leaf": "leaf_lossy leaf-r5-node1",
				"dead-link": "link_dead link leaf-r5-node1 to spine1",
			}[s.Name]; ok {
				got, want.findings = []string{culprits(sim.Layout{}, r.Fleet())}, []string{located}
			}
			if r.Verdict != want.verdict || !r.Confirmed || !slices.Equal(got, want.findings) {
				t.Errorf("want %v, got %q in\n%s", want, got, report.Verbose.Result(r))
			}
		})
	}
}

func TestASweepFindsTheOneClassThatCrosses(t *testing.T) {
	r := survey(t, sim.FullMesh, sim.Fault{Kind: sim.RoCEFilter, Spares: 104})
	var got []string
	for _, s := range r.Sweeps[:4] {
		got = append(got, fmt.Sprint(s.Knob, " ", s.Outcome, " ", s.Values(classify.Pass)))
	}
	want := []string{"service_level ruled_out []", "path_mtu ruled_out []", "traffic_class works [104]", "gid_index ruled_out []"}
	if !slices.Equal(got, want) || !slices.Contains(r.Advice.Settings, snapshot.Setting{Name: "NCCL_IB_TC", Value: "104"}) {
		t.Errorf("got %q in\n%s", got, report.Verbose.Result(r))
	}
}
