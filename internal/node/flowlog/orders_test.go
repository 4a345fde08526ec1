package flowlog

import (
	"maps"
	"testing"

	"github.com/railscope/railscope/internal/fabric/flows"
)

func TestOrderedProbesAreAllSentAndCrowdNoRail(t *testing.T) {
	const mostRounds = 1000
	l, p := twoRails()
	var orders flows.Orders
	ordered, sent := map[int]int{}, map[int]int{}
	for flow := range 4 * flows.Ways {
		ordered[flow] = 100 + flow
		orders.Probes = append(orders.Probes, flows.ProbeOrder{Peer: "b", Flow: flow, Count: ordered[flow]})
	}
	l.Follow(orders)
	for range mostRounds {
		var from, to [2]int
		for _, r := range p.payOwed(anyCell) {
			cell := p.observed.Pair(r.Cell)
			from[cell.Src] += r.Probes
			to[cell.Dst] += r.Probes
			sent[int(p.Flow(r.Cell, r.Way))] += r.Probes
		}
		if max(from[0], from[1], to[0], to[1]) > owedPerRail {
			t.Fatalf("in one round, the rails send %v probes and receive %v", from, to)
		}
	}
	if owes, _ := l.Owes(); owes || !maps.Equal(sent, ordered) {
		t.Errorf("%v are sent of %v", sent, ordered)
	}
}
