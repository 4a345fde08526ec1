package diagnose

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

// railOnlyRing returns nodes of two rails that each probe the next. A link gives its cells by rows, with + for those that pass.
func railOnlyRing(links ...string) *snapshot.FleetReading {
	const rounds, interval, oneRouter = 2 * flows.Ways, 5 * time.Second, 2
	r := &snapshot.FleetReading{Time: time.Unix(1_800_000_000, 0)}
	now := flows.At(r.Time)
	for n, link := range links {
		p := flows.Peer{Name: fmt.Sprint("n", (n+1)%len(links)), Rows: 2, Columns: 2, Hops: make([]int, len(link))}
		series := make(flows.Series, rounds)
		for round := range series {
			at := now.Add(time.Duration(round-rounds) * interval)
			series[round].Span = flows.Span{From: at, To: at}
			for cell, state := range link {
				run := flows.Run{First: uint16(p.Flow(cell, round%flows.Ways)), Count: 1, Sent: 1, Lost: 1}
				if state == '+' {
					p.Hops[cell], run.Lost = oneRouter, 0
				}
				series[round].Runs = append(series[round].Runs, run)
			}
		}
		p.Series = map[flows.Kind]flows.Series{flows.Small: series}
		r.Nodes = append(r.Nodes, &snapshot.Evidence{
			Node: fmt.Sprint("n", n), Interval: interval, Verdict: classify.RailOnly, Rails: make([]snapshot.PortFacts, 2),
			Flows: &flows.Report{Time: now, Until: now, Peers: []flows.Peer{p}},
		})
	}
	return r
}

func TestWhatTheDesignCutsOffFromAMiscabledPortIsNoLoss(t *testing.T) {
	sound := slices.Repeat([]string{"+..+"}, 6)
	if d := Open(railOnlyRing(append(sound, ".++.", ".++.")...), nil).Diagnose(); d.Located() || len(d.Map.Miscabled()) != 2 {
		t.Errorf("swapped cables give %d faults and %d miscabled ports", len(d.faults), len(d.Map.Miscabled()))
	}
	if d := Open(railOnlyRing(append(sound, "+...", "+...")...), nil).Diagnose(); !d.Located() {
		t.Error("a dead port gives no fault")
	}
}
