package flowlog

import (
	"iter"
	"math/rand/v2"
	"net/netip"
	"slices"

	"github.com/railscope/railscope/internal/fabric/flows"
)

const (
	// chartedFlows is how many flows of each rail are traced while they lose nothing. They give
	// the map, and the paths that a dead switch would no longer show.
	chartedFlows = 32
	// mappedFlows of each rail are enough for a fleet to tell its switches apart.
	mappedFlows = 8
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
	// Interfaces may be set before Found, to those that the routers have named.
	Interfaces []string
	urgency    urgency
	// order ranks those of one urgency, lowest first.
	order int64
}

type urgency int8

const (
	noNeed urgency = iota
	routine
	uncharted
	stillLosing
	// inDoubt is a path that routing may have changed.
	inDoubt
	newlyLosing
	// knownAndLosing comes next: where the trace of a known path now stops tells a dead switch from its links.
	knownAndLosing
	// recovered is a flow that passes again. Its trace says whether the part was repaired, or routed around.
	recovered
	// recheck is a second look, at a trace that had a gap or showed a move.
	recheck
	contrast
)

// forLoss reports whether such a trace is chosen by what the flow has lost.
func (u urgency) forLoss() bool { return u == stillLosing || u >= newlyLosing && u <= recovered }

// A choice holds the traces of one rail that a step chooses from.
type choice struct {
	// urgent is the one that is needed most, and oldest that of the flow that was traced longest ago.
	urgent, oldest Trace
	// losing is set if any of the rail's flows has lately lost a probe.
	losing bool
}

func (t *Trace) takeIfBetter(other Trace) {
	if other.urgency > t.urgency || other.urgency == t.urgency && other.order < t.order {
		*t = other
	}
}

func (l *Log) choices(now flows.Time, random *rand.Rand) []choice {
	choices := make([]choice, len(l.rails))
	for _, p := range l.peers {
		for _, index := range p.noted {
			if !p.traceable(index) {
				continue
			}
			f, c := &p.flows[index], &choices[p.railOf(index)]
			c.losing = c.losing || l.within(latelyIntervals, f.lastLoss, now)
			if f.traced != 0 {
				c.oldest.takeIfBetter(p.trace(index, routine, int64(f.traced)))
			}
			if need := max(f.pending, l.urgencyOf(f, now)); need != noNeed {
				c.urgent.takeIfBetter(p.trace(index, need, random.Int64())) // spreads the traces over the cells
			}
		}
	}
	return choices
}

// NextTraces returns the best flow of each rail that has one. With refresh, that may be the one traced longest ago.
func (l *Log) NextTraces(now flows.Time, step int, refresh bool, random *rand.Rand) (traces []Trace) {
	l.mu.Lock()
	defer l.mu.Unlock()
	charted, contrastsNow := l.count((*flow).charted), step%contrastEvery == 0
	for number, c := range l.choices(now, random) {
		best := c.urgent
		if charted[number] < max(chartedFlows, l.orderedTraces) {
			if t, found := l.untraced(number, random); found {
				if contrastsNow && best.urgency != recheck {
					t.urgency = contrast
				}
				best.takeIfBetter(t)
			}
		}
		switch {
		case c.oldest.Peer == nil, best.urgency >= recheck:
		case c.losing && contrastsNow: // losses often come with a change of routes
			best = c.oldest
		case best.urgency == noNeed && l.rails[number].takeTurn(refresh):
			best = c.oldest
		}
		if best.urgency != noNeed {
			traces = append(traces, best)
		}
	}
	return traces
}

// charted is true of a flow that is traced and loses nothing.
func (f *flow) charted() bool {
	return f.traced != 0 && !f.chosenForLoss && f.lastArrival >= f.lastLoss
}

// count returns how many of each rail's traceable flows are as wanted.
func (l *Log) count(wanted func(*flow) bool) []int {
	counts := make([]int, len(l.rails))
	for _, p := range l.peers {
		for _, index := range p.noted {
			if wanted(&p.flows[index]) && p.traceable(index) {
				counts[p.railOf(index)]++
			}
		}
	}
	return counts
}

// lacksTraces reports whether any rail has fewer than so many flows that count, and more to trace.
func (l *Log) lacksTraces(enough int, counts func(*flow) bool) bool {
	for rail, count := range l.count(counts) {
		if count >= enough {
			continue
		}
		for range l.untracedFlows(rail) {
			return true
		}
	}
	return false
}

func (l *Log) mapping() bool {
	const firstRounds = 2 // until then it may not have met its peers, and so has nothing to trace
	young := l.started == 0 || l.within(firstRounds, l.started, l.until)
	return young || l.lacksTraces(mappedFlows, func(f *flow) bool { return f.traced != 0 })
}

func (p *Peer) railOf(index int) int { return p.observed.Pair(p.observed.Cell(index)).Src }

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
	case f.stopped && f.lastArrival > f.traced:
		return recovered
	case newly && slices.ContainsFunc(f.routers(), netip.Addr.IsValid):
		return knownAndLosing
	case newly, f.traced == 0 && f.lastRewrite != 0:
		return newlyLosing
	case l.within(latelyIntervals, f.lastLoss, now) && !l.within(retraceIntervals, f.traced, now):
		return stillLosing
	default:
		return noNeed
	}
}

// untracedFlows yields those of a rail that can be traced, and have not been.
func (l *Log) untracedFlows(rail int) iter.Seq2[*Peer, int] {
	return func(yield func(*Peer, int) bool) {
		for _, p := range l.peers {
			for column := 0; column < p.observed.Columns && rail < p.observed.Rows; column++ {
				cell := rail*p.observed.Columns + column
				for way := 0; way < flows.Ways && p.traceable(cell); way++ {
					if index := p.observed.Flow(cell, way); p.flows[index].traced == 0 && !yield(p, index) {
						return
					}
				}
			}
		}
	}
}

// untraced picks one of them, each with the same chance.
func (l *Log) untraced(rail int, random *rand.Rand) (chosen Trace, found bool) {
	seen := 0
	for p, index := range l.untracedFlows(rail) {
		seen++
		if random.IntN(seen) == 0 {
			chosen = p.trace(index, uncharted, 0)
		}
	}
	return chosen, seen > 0
}

func (f *flow) routers() []netip.Addr {
	if path := f.path(); path != nil {
		return path.Routers
	}
	return nil
}
