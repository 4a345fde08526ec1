package measure

import (
	"time"

	"github.com/railscope/railscope/classify"
)

// This file is the state machine of a cell. What earlier rounds left of the cell, and
// what this round has observed so far, give its state:
//
//	                notProbed  echo  fewLost    manyLost   onePathLost
//	unremarkable    skipped    up    suspect    failing    unjudged
//	confirmedDown   skipped    up    stillDown  stillDown  unjudged
//	echoedLate      skipped    up    unjudged   unjudged   unjudged
//
// A suspect cell asks for a retry, and a failing one for the closing. If the closing's
// controls echo, a failing cell is confirmedDown in the next round: see conclude.go.

// memory is what earlier rounds have left of a cell.
type memory uint8

const (
	unremarkable memory = iota
	confirmedDown
	// echoedLate lately had an echo that outlived its round, so its silence may be delay.
	echoedLate
)

// observation is what the round has seen of a cell.
type observation uint8

const (
	notProbed observation = iota
	echo
	fewLost
	manyLost
	// onePathLost is silence on the one path that a NIC can try, while other paths work.
	onePathLost
)

type state uint8

const (
	skipped state = iota
	up
	suspect
	failing
	stillDown
	// unjudged is silent for a reason that no retry can overcome.
	unjudged
)

func (m memory) next(o observation) state {
	switch {
	case o == notProbed:
		return skipped
	case o == echo:
		return up
	case o == onePathLost, m == echoedLate:
		return unjudged
	case m == confirmedDown:
		return stillDown
	case o == manyLost:
		return failing
	default:
		return suspect
	}
}

func (s state) down() bool { return s == failing || s == stillDown }

// conditions are what holds of the whole matrix. Each makes a cell harder to settle.
type conditions struct {
	// recovering is set when a cell passes that did not before. Every failure must then
	// be shown again, as it may date from when a control was failing.
	recovering bool
	// newSilence is set when a cell has stayed silent through a retry. An echo in the
	// opening, which may be from just before a fault, is then not enough.
	newSilence bool
	// lossy is set when cells that pass lose more than a stray flow, now or lately.
	lossy bool
}

func (r *round) assess() (now conditions) {
	var sent, lost int
	for k, t := range r.tally.cells {
		c := &r.cells[k]
		// The failure of a cell that keeps to one path rests on the IP layer's.
		restsOnIP := c.confirmedDown && r.ip != nil && r.ip.recovering && r.keepsToOnePath(c)
		now.recovering = now.recovering || t.echoes > 0 && c.result != classify.Pass || restsOnIP
		if t.echoedAfterOpening() {
			sent, lost = sent+t.echoes+t.lost.all, lost+t.lost.all
			now.lossy = now.lossy || t.lost.all > 1
		}
	}
	for k, t := range r.tally.cells {
		now.newSilence = now.newSilence || t.echoes == 0 && t.lost.all > 2 && (!r.cells[k].confirmedDown || now.recovering)
	}
	now.lossy = now.lossy || lost >= 4 && 5*lost >= sent || 20*r.recent.lost > r.recent.sent
	return now
}

// moveCells takes the controls first, as what counts against a cross-rail cell depends on theirs.
func (r *round) moveCells() {
	now := time.Now()
	r.states = make([]state, len(r.cells))
	for _, cross := range []bool{false, true} {
		for k := range r.cells {
			if r.cells[k].Cross() == cross {
				r.states[k] = r.remember(k, now).next(r.observe(k))
			}
		}
	}
}

func (r *round) remember(k int, now time.Time) memory {
	switch c := &r.cells[k]; {
	case c.confirmedDown && !r.recovering:
		return confirmedDown
	case now.Before(c.lateUntil):
		return echoedLate
	default:
		return unremarkable
	}
}

func (r *round) observe(k int) observation {
	c, t := &r.cells[k], r.tally.cells[k]
	leftOutOfSample := r.sparing() && r.last().kind == opening && c.result == classify.Pass && !t.lostAny() && !r.recovering
	switch {
	case !c.probed:
		return notProbed
	case t.echoedAfterOpening(), t.echoes > 0 && !r.newSilence:
		return echo
	case leftOutOfSample:
		return notProbed
	case r.keepsToOnePath(c) && (r.ip == nil || r.ip.lossy && !r.ip.states[k].down()):
		return onePathLost
	case r.lostEnough(k):
		return manyLost
	default:
		return fewLost
	}
}

func (r *round) keepsToOnePath(c *cell) bool {
	name := r.method.Name()
	return r.local[c.Src].Endpoints[name].OneFlow || r.advert.Rails[c.Dst].Endpoints[name].OneFlow
}

const (
	// flowsToFail is how many distinct flows a cell must lose. With one dead spine
	// of two, a sound cell loses them all once in 10,000 tries.
	flowsToFail = 32
	// flowsToFailAmidLoss applies while the matrix shows such loss: at 56 cells a
	// round, once in 10,000 would be daily.
	flowsToFailAmidLoss = 96
	// burstsToFail is how many bursts in a row must agree that no cross-rail cell echoes.
	burstsToFail = 2
)

func (r *round) flowsNeeded() int {
	if r.lossy {
		return flowsToFailAmidLoss
	}
	return flowsToFail
}

func (r *round) lostEnough(k int) bool {
	flows, bursts := r.lostAgainst(k)
	if !r.cells[k].Cross() || !r.tally.crossRail.silent {
		return flows >= r.flowsNeeded()
	}
	return flows > 0 && bursts >= burstsToFail || flows >= r.flowsNeeded() && r.tally.crossRail.bursts.all >= burstsToFail
}

// lostAgainst returns the flows that count against a cell, and the pooled bursts that
// do. A cross-rail cell needs its controls, unless one of them fails itself: the
// cell then says nothing about the fabric, and helps to locate that fault.
func (r *round) lostAgainst(k int) (flows, bursts int) {
	c, lost, pooled := &r.cells[k], r.tally.cells[k].lost, r.tally.crossRail.bursts
	switch {
	case !c.Cross():
		return lost.all, 0
	case r.controlFails(c.Src) || r.controlFails(c.Dst):
		return lost.all, pooled.all
	default:
		return lost.controlled, pooled.controlled
	}
}

func (r *round) controlFails(rail int) bool {
	k := r.control(rail)
	return k < 0 || !r.cells[k].probed || r.states[k].down()
}
