package topology_test

import (
	"slices"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestCongestionIsJudgedOnlyAmongNodesThatAllSeeQueues(t *testing.T) {
	paths := topology.PathsOf(&snapshot.Fleet{
		Verdict: classify.FullMesh,
		Nodes:   []snapshot.FleetNode{{Name: "a", SeesQueues: true}, {Name: "b", SeesQueues: true}, {Name: "busy"}},
	})
	for other, want := range map[string]bool{"b": true, "busy": false, "absent": false} {
		if judged := paths.Judged([]string{"a", other}); slices.Contains(judged, snapshot.Congestion) != want {
			t.Errorf("between a and %s, it has judged %v", other, judged)
		}
	}
}
