package sim_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/collector"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

// One node probes in clusters of growing size. Its peers only answer.
func TestANodesCostDoesNotGrowWithTheCluster(t *testing.T) {
	long(t)
	costs := map[string][]int{}
	for _, size := range []int{4, 64, 1024, 16384} {
		synctest.Test(t, func(*testing.T) {
			fabric := sim.New(sim.Layout{Nodes: size, NodesPerLeaf: max(2, size/256), Rails: 4, Spines: 2})
			rings := peer.NewRings(fabric.Names(), "node1", func(name string) bool { return name == "node1" }, 3)
			for _, name := range rings.Choose(func(string) peer.State { return peer.Usable }) {
				n := fabric.Node(index(name))
				n.Start(sim.Options{Peers: &peer.Rings{}, Client: fabric})
				defer n.Stop()
			}
			a := fabric.Node(0).Start(sim.Options{Peers: rings, Client: fabric})
			defer fabric.Node(0).Stop()
			sent := func() (total uint64) {
				for _, rail := range a.Status().Totals.Probes[classify.UD] {
					total += rail.SameRail.Sent + rail.CrossRail.Sent
				}
				return total
			}
			time.Sleep(time.Minute + 2500*time.Millisecond) // between two rounds
			before, rounds := sent(), a.Status().Totals.Rounds
			time.Sleep(time.Minute)
			s := a.Status()
			series := testutil.CollectAndCount(collector.New(collector.Source{
				Status: func() *snapshot.Status { return withoutRC(s) }, Counters: fabric.Node(0).ReadCounters,
			}))
			cost := fmt.Sprint(s.Verdict, ": ", (sent()-before)/(s.Totals.Rounds-rounds), " probes a round, ", series, " series, ",
				len(s.Evidence.Peers), " peers held")
			costs[cost] = append(costs[cost], size)
		})
	}
	t.Log(costs)
	if len(costs) != 1 {
		t.Error("the costs differ")
	}
}

// withoutRC drops the matrices whose cells are chosen by chance.
func withoutRC(s *snapshot.Status) *snapshot.Status {
	rest := *s
	rest.Matrices = nil
	for _, m := range s.Matrices {
		if m.Method != classify.RC {
			rest.Matrices = append(rest.Matrices, m)
		}
	}
	return &rest
}

func index(name string) (i int) {
	if _, err := fmt.Sscanf(name, "node%d", &i); err != nil {
		return -1
	}
	return i - 1
}
