package check

import (
	"testing"
	"time"

	"github.com/railscope/railscope/internal/run/rendezvous"
	"github.com/railscope/railscope/internal/sim/synthetic"
)

func TestACheckTakesOnlyItsOwnExportersPathsToItsOwnNodes(t *testing.T) {
	exporters := synthetic.Small(1, 1).Reading(time.Minute).Nodes
	for node, want := range []int{1, 0} {
		own := synthetic.Small(1, 1).Reading(0).Nodes[0]
		before := len(own.Flows.Peers)
		addEarlierPaths(own, exporters[node], []rendezvous.Member{{Name: "n1"}, {Name: "n2"}}[node:][:1])
		added := own.Flows.Peers[before:]
		if len(added) != want || want > 0 && (added[0].Name != "n1" || added[0].Series != nil || added[0].Paths == nil) {
			t.Errorf("from the exporter of n%d, it takes %+v", node, added)
		}
	}
}
