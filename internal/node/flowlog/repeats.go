package flowlog

import (
	"cmp"
	"slices"

	"github.com/railscope/railscope/internal/fabric/flows"
)

// The budget for probing losing flows more often. One probe in 16 rounds would take too long to show a slight loss.
const (
	// repeatsPerRound is for each peer, and is shared by the repeatedFlows flows that lost a probe last.
	repeatsPerRound = 48
	repeatedFlows   = 8
	// repeatsAfterLoss arrivals in a row clear a flow. One that loses 0.1% gets that far once in 20 times.
	repeatsAfterLoss = 3000
	// repeatsInLeaf is for each cell within one leaf, after a loss anywhere. Only these few cells tell a leaf from its uplinks.
	repeatsInLeaf = 3
	// oneRouter is the hop count within a leaf.
	oneRouter = 2
)

// A Repeat asks for more probes in one flow.
type Repeat struct{ Cell, Way, Probes int }

// Repeats returns the extra probes of a round, on cells that pass.
func (p *Peer) Repeats(now flows.Time, passes func(cell int) bool) (repeats []Repeat) {
	l := p.log
	l.mu.Lock()
	defer l.mu.Unlock()
	repeats = append(p.payOwed(passes), p.checkQueues(passes)...)
	if !l.within(flows.MemoryIntervals, l.lastLoss, now) {
		return repeats
	}
	round := int(now.Sub(0) / l.interval)
	for k, c := range p.cells {
		if c.Hops == 0 || c.Hops > oneRouter || p.observed.Pair(k).Cross() || !passes(k) {
			continue
		}
		for turn := range repeatsInLeaf {
			repeats = append(repeats, Repeat{k, (round*repeatsInLeaf + turn) % flows.Ways, 1})
		}
	}
	losing := slices.DeleteFunc(p.uncleared(now), func(index int) bool { return !passes(p.observed.Cell(index)) })
	losing = losing[:min(len(losing), repeatedFlows)]
	for _, index := range losing {
		repeats = append(repeats, Repeat{p.observed.Cell(index), p.observed.Way(index), repeatsPerRound / len(losing)})
	}
	return repeats
}

// uncleared returns the flows that have lost a probe, and too few have arrived since to rule out a slight loss. The latest is first.
func (p *Peer) uncleared(now flows.Time) (losing []int) {
	for _, index := range p.noted {
		f := &p.flows[index]
		// A flow with no arrival since its first loss may be dead, and then one probe is enough.
		alive := f.lastLoss == f.firstLoss || f.lastArrival >= f.firstLoss
		if f.repeatsLeft > 0 && alive && p.log.within(flows.MemoryIntervals, f.lastLoss, now) {
			losing = append(losing, index)
		}
	}
	slices.SortFunc(losing, func(a, b int) int { return cmp.Or(cmp.Compare(p.flows[b].lastLoss, p.flows[a].lastLoss), a-b) })
	return losing
}
