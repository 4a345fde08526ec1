package flowlog

import (
	"maps"
	"slices"

	"github.com/railscope/railscope/internal/fabric/flows"
)

// This file takes the orders of a thorough check: more traces, and more probes in some flows.

const (
	// owedPerRound is for each peer. It is 12 rails' worth, so that a node with more rails sends no longer bursts.
	owedPerRound = 768
	// owedPerRail is for each peer, at either end. A rail's receive queue then holds the probes of three peers
	// and the echoes of three others at once. It also keeps a flow's burst within flows.MostInABurst.
	owedPerRail = 64
)

// Follow replaces the orders that the log has.
func (l *Log) Follow(orders flows.Orders) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.orderedTraces = orders.Traces
	for _, p := range l.peers {
		p.owed = map[int]int{}
		for _, o := range orders.Probes {
			if o.Peer == p.observed.Name && o.BesideRDMA == p.observed.BesideRDMA && o.Flow >= 0 && o.Flow < len(p.flows) {
				p.owed[o.Flow] += o.Count
			}
		}
	}
}

// Owes reports whether probes that were ordered are yet to be sent, and whether traces are.
func (l *Log) Owes() (probes, traces bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.peers, func(p *Peer) bool { return len(p.owed) > 0 }), l.lacksTraces(l.orderedTraces, (*flow).charted)
}

// payOwed returns a round's share of the ordered probes. Those of a cell that has stopped passing are given up.
func (p *Peer) payOwed(passes func(cell int) bool) (repeats []Repeat) {
	room := owedPerRound
	from, to := map[int]int{}, map[int]int{}
	for _, index := range slices.Sorted(maps.Keys(p.owed)) {
		cell := p.observed.Cell(index)
		rails := p.observed.Pair(cell)
		count := min(p.owed[index], room, owedPerRail-from[rails.Src], owedPerRail-to[rails.Dst])
		if passes(cell) && count > 0 {
			repeats = append(repeats, Repeat{cell, p.observed.Way(index), count})
			room -= count
			from[rails.Src] += count
			to[rails.Dst] += count
			p.owed[index] -= count
		}
		if p.owed[index] <= 0 || !passes(cell) {
			delete(p.owed, index)
		}
	}
	return repeats
}
