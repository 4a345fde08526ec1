package measure

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
)

// This file chooses the probes of each burst.

// openingProbes returns one probe for each cell, and one of full size from each rail.
func (r *round) openingProbes(number int, watched []bool) []probe.Probe {
	if r.sparing() {
		return r.sample(number)
	}
	const watchedFlows = 8
	// Loss that singles out large probes puts one on every cell.
	allLarge := r.recent.largeLost >= 2 && r.recent.largeLost*r.recent.sent > 2*r.recent.lost*r.recent.largeSent
	probes := make([]probe.Probe, 0, len(r.cells)+r.rows)
	// The order rotates, so that no rail always waits behind the others.
	for turn := range r.rows {
		src := (turn + number) % r.rows
		large := true
		for step := range r.columns {
			c := &r.cells[r.index(classify.Pair{Src: src, Dst: (src + step + number) % r.columns})]
			if !c.probed {
				continue
			}
			p := c.first(number, r.class)
			probes = append(probes, p)
			if c.result == classify.Pass && (large || allLarge) {
				p.Size, large = fullSize(r.method.Name(), &r.local[c.Src], &r.advert.Rails[c.Dst]), false
				probes = append(probes, p)
			}
			for extra := 1; extra < watchedFlows && !c.Cross() && watched[src] && c.result == classify.Pass; extra++ {
				probes = append(probes, c.next(r.class))
			}
		}
	}
	return probes
}

// sample is the opening of a sparing method: the cells that are not known, and one
// other with its controls. A cell that is known to fail has its turn less often.
func (r *round) sample(number int) (probes []probe.Probe) {
	const failingEvery = 2
	if len(r.cells) == 0 {
		return nil
	}
	src := number % r.rows
	turn := &r.cells[r.index(classify.Pair{Src: src, Dst: (src + 1 + number/r.rows%max(1, r.columns-1)) % r.columns})]
	for k := range r.cells {
		c := &r.cells[k]
		chosen := c == turn || !c.Cross() && (c.Src == turn.Src || c.Src == turn.Dst)
		if c.probed && (c.result == classify.Unknown || chosen && (!c.confirmedDown || number%failingEvery == 0)) {
			probes = append(probes, c.next(r.class))
		}
	}
	return probes
}

// retryProbes returns many flows for each suspect cell and one for each other, between controls.
func (r *round) retryProbes() []probe.Probe {
	if r.sparing() && !r.needsRetry() || len(r.cells) == 0 {
		return nil
	}
	probes := r.controls(1)
	flows := make([]int, len(r.cells))
	for k := range r.cells {
		if r.cells[k].probed {
			flows[k] = r.flowsWanted(k)
		}
	}
	// Taking turns spreads the burst over the peer's rails.
	for turn := range slices.Max(flows) {
		for k := range r.cells {
			if turn < flows[k] {
				probes = append(probes, r.cells[k].next(r.class))
			}
		}
	}
	return append(probes, r.controls(2)...)
}

// flowsWanted returns the cell's share of the next retry.
func (r *round) flowsWanted(k int) int {
	const (
		// firstRetry settles most cells that merely lost a packet.
		firstRetry = 7
		// pooledRetry is the size of a burst that all cross-rail cells share.
		pooledRetry = 128
	)
	c, cross := &r.cells[k], r.tally.crossRail
	lost, _ := r.lostAgainst(k)
	switch {
	case r.states[k] != suspect && r.ud != nil && r.ud.keepsToOnePath(c):
		return r.ud.flowsWanted(k) // IP tries the paths that ud cannot
	case r.states[k] != suspect:
		return 1
	case c.Cross() && cross.silent && cross.bursts.controlled < burstsToFail:
		return min(flowsToFail, (pooledRetry+cross.cells-1)/cross.cells)
	case c.Cross() && lost < firstRetry/2 && len(r.bursts) < maxBursts-1:
		return firstRetry
	case c.Cross():
		// The flows so far count too if a control turns out to fail.
		return min(2*flowsToFail, max(firstRetry, r.flowsNeeded()-lost))
	default:
		return min(2*flowsToFail, r.flowsNeeded()-lost)
	}
}

// closingProbes returns the controls once more. Both ends work through a rail's packets
// in order, so once these are back, no earlier echo is still waiting in a queue.
func (r *round) closingProbes() []probe.Probe {
	const flows = 8
	switch {
	case !r.sparing():
		return r.controls(flows)
	case r.needsClosing():
		return r.controls(1)
	default:
		return nil
	}
}

// controls returns probes for the same-rail cells that may answer.
func (r *round) controls(flows int) (probes []probe.Probe) {
	for range flows {
		for rail := range min(r.rows, r.columns) {
			k := r.control(rail)
			if c := &r.cells[k]; c.probed && r.tally.cells[k].echoes > 0 {
				probes = append(probes, c.next(r.class))
			}
		}
	}
	return probes
}
