package flowlog

import (
	"math/rand/v2"
	"slices"

	"github.com/railscope/railscope/internal/fabric/flows"
)

const (
	// chartedFlows is how many flows of each rail are traced while they lose nothing. They give
	// the map, and the paths that a dead switch would no longer show.
	chartedFlows = 32
	// contrastEvery is in steps. Without that turn for sound flows, a fault leaves no time to map what works.
	contrastEvery = 3
	// retraceIntervals is how long the trace of a flow that goes on losing stays fresh.
	retraceIntervals = 36
	// mostHops is one more than the routers of a path through three tiers.
	mostHops = 6
)

// A Trace is one flow to trace.
type Trace struct {
	Peer *Peer
	// Flow is the number of the Cell's Way.
	Flow, Cell, Way, Hops int
	urgency               urgency
	// order ranks those of one urgency, lowest first.
	order int64
}

type urgency int

const (
	noNeed urgency = iota
	routine
	uncharted
	stillLosing
	newlyLosing
	// knownAndLosing comes first: where the trace of a known path now stops tells a dead switch from its links.
	knownAndLosing
	contrast
)

// NextTraces returns the best flow of each rail that has one. With refresh, that may be the one traced longest ago.
func (l *Log) NextTraces(now flows.Time, step int, refresh bool, random *rand.Rand) []Trace {
	l.mu.Lock()
	defer l.mu.Unlock()
	best, charted := make([]Trace, l.rails()), l.charted()
	consider := func(rail int, t Trace) {
		if known := best[rail]; t.urgency > known.urgency || t.urgency == known.urgency && t.order < known.order {
			best[rail] = t
		}
	}
	for _, p := range l.peers {
		for _, index := range p.noted {
			f := &p.flows[index]
			need := l.urgencyOf(f, now)
			if need == noNeed || need == routine && !refresh || !p.traceable(index) {
				continue
			}
			t := p.trace(index, need, int64(f.traced))
			if need != routine {
				t.order = random.Int64() // spreads the traces over the cells
			}
			consider(p.observed.Pair(t.Cell).Src, t)
		}
	}
	for rail := range best {
		if charted[rail] >= chartedFlows {
			continue
		}
		if t, found := l.untraced(rail, random); found {
			if step%contrastEvery == 0 {
				t.urgency = contrast
			}
			consider(rail, t)
		}
	}
	return slices.DeleteFunc(best, func(t Trace) bool { return t.urgency == noNeed })
}

func (l *Log) rails() (count int) {
	for _, p := range l.peers {
		count = max(count, p.observed.Rows)
	}
	return count
}

// charted counts, for each rail, the flows that are traced and lose nothing.
func (l *Log) charted() []int {
	counts := make([]int, l.rails())
	for _, p := range l.peers {
		for _, index := range p.noted {
			if f := &p.flows[index]; f.traced != 0 && f.lastArrival >= f.lastLoss && p.traceable(index) {
				counts[p.observed.Pair(p.observed.Cell(index)).Src]++
			}
		}
	}
	return counts
}

// traceable is true of the flows that leave their leaf.
func (p *Peer) traceable(index int) bool {
	c := &p.cells[p.observed.Cell(index)]
	return c.Traceable && c.Probed && c.Hops > oneRouter && c.Hops <= mostHops
}

func (p *Peer) trace(index int, need urgency, order int64) Trace {
	cell := p.observed.Cell(index)
	return Trace{Peer: p, Flow: index, Cell: cell, Way: p.observed.Way(index), Hops: p.cells[cell].Hops, urgency: need, order: order}
}

func (l *Log) urgencyOf(f *flow, now flows.Time) urgency {
	newly := l.within(flows.MemoryIntervals, f.lastLoss, now) && f.traced < f.firstLoss
	switch {
	case newly && f.path() != nil:
		return knownAndLosing
	case newly, f.traced == 0 && f.rewritten:
		return newlyLosing
	case l.within(latelyIntervals, f.lastLoss, now) && !l.within(retraceIntervals, f.traced, now):
		return stillLosing
	case f.traced != 0:
		return routine
	default:
		return noNeed
	}
}

// untraced picks one of a rail's flows that have no trace, each with the same chance.
func (l *Log) untraced(rail int, random *rand.Rand) (chosen Trace, found bool) {
	seen := 0
	for _, p := range l.peers {
		for column := 0; column < p.observed.Columns && rail < p.observed.Rows; column++ {
			cell := rail*p.observed.Columns + column
			for way := 0; way < flows.Ways && p.traceable(cell); way++ {
				index := p.observed.Flow(cell, way)
				if p.flows[index].traced != 0 {
					continue
				}
				seen++
				if random.IntN(seen) == 0 {
					chosen = p.trace(index, uncharted, 0)
				}
			}
		}
	}
	return chosen, seen > 0
}
