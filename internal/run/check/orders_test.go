package check

import (
	"slices"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/run"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

// obey adds the ordered probes to the nodes' evidence, as if all had arrived, and counts them.
func obey(nodes []*snapshot.Evidence, orders map[string]flows.Orders) (count int) {
	for _, n := range nodes {
		for _, o := range orders[n.Node].Probes {
			p := &n.Flows.Peers[slices.IndexFunc(n.Flows.Peers, func(p flows.Peer) bool { return p.Name == o.Peer })]
			series := p.Series[flows.Small]
			p.Series[flows.Small] = append(series, flows.Burst{Span: series[len(series)-1].Span, Runs: flows.Runs{}.Append(o.Flow, o.Count, 0)})
			count += o.Count
		}
	}
	return count
}

func TestTheQuotaIsSharedAndThenMet(t *testing.T) {
	nodes, goal := synthetic.Small(1, 1).Reading(90*time.Second).Nodes, snapshot.Goal{Loss: 0.001}
	lead := &director{goal: goal}
	if before := run.DiagnoseSoFar(nodes, lead.records, goal).Once(diagnose.Own{}); !before.Unmeasured {
		t.Fatal("a check that has not bounded its loss passes")
	}
	// A probe counts at both of its ports, which need 3,000 each.
	if probes := obey(nodes, lead.bound(nodes)); probes > 128*3000/2 {
		t.Errorf("128 ports get %d probes", probes)
	}
	if after := run.DiagnoseSoFar(nodes, lead.records, goal).Once(diagnose.Own{}); after.Unmeasured || len(lead.bound(nodes)) > 0 {
		t.Errorf("the quota is not met: %+v", after.Ports[0])
	}
}

func TestAPartThatHasLostAProbeGetsMore(t *testing.T) {
	for probes, want := range map[snapshot.Losses]int{{1000, 0}: 2000, {3000, 0}: 0, {3000, 1}: 3000, {30_000, 90}: 0} {
		if got := needed(snapshot.PortNotMeasured, probes, 0.001); got != want {
			t.Errorf("%v needs %d", probes, got)
		}
	}
}
