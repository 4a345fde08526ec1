package agent

import (
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
)

const (
	// flowsToFail is how many distinct flows a cell must lose. With one dead spine
	// of two, a sound cell loses them all once in 10,000 tries.
	flowsToFail = 32
	// flowsToFailAmidLoss applies while the sheet shows such loss: at 56 cells a
	// round, once in 10,000 would be daily.
	flowsToFailAmidLoss = 96
	// firstBurst settles most cells that merely lost a packet.
	firstBurst = 7
	// pooledBurst is the size of a burst that all cross-rail cells share.
	pooledBurst = 128
)

// weighing is what a trial's stages add up to. It is worked out afresh after each
// stage, since a late echo can change what an earlier one showed.
type weighing struct {
	seen []sighting
	// revived is set when a cell passes that did not before. Every conviction must
	// then be earned again, as it may date from when a control was failing.
	revived bool
	// doubtful is set when a cell has stayed silent through a burst. A pass in the
	// opening, which may be from just before a fault, is then not enough.
	doubtful bool
	// lossy is set when cells that pass lose more than a stray flow, now or lately.
	lossy bool
	// crossSilent is set when no cross-rail cell echoed in the last stage before the
	// closing, and pool counts such stages in a row that lost enough flows.
	crossSilent bool
	pool        losses
	crossCells  int
}

// A sighting is what the stages show of one cell.
type sighting struct {
	passes int
	// fresh is set for a pass after the opening, and closing for one in the closing.
	fresh, closing bool
	lost           losses
	silent         bool // it lost a probe, credibly or not
	reason         classify.Reason
	hops           int
}

// losses counts all that was credibly lost, and the part of it that was lost while
// both of a cell's controls echoed.
type losses struct{ all, controlled int }

func (t *trial) weigh() {
	outcomes := make([][]probe.Outcome, len(t.stages))
	for k, st := range t.stages {
		outcomes[k] = st.Outcomes(t.patience)
	}
	t.credit(outcomes)
	t.weighing = weighing{seen: make([]sighting, len(t.cells))}
	for k := range t.cells {
		if t.cells[k].probed && t.cells[k].Cross() {
			t.crossCells++
		}
	}
	for k, st := range t.stages {
		t.addUp(k, st, outcomes[k])
	}
	var sent, lost int
	for k, s := range t.seen {
		c := &t.cells[k]
		// The conviction of a cell that keeps to one path rests on the IP layer's.
		t.revived = t.revived || s.passes > 0 && c.result != classify.Pass || c.convicted && t.ip != nil && t.ip.revived && t.pinned(c)
		if s.fresh {
			sent, lost = sent+s.passes+s.lost.all, lost+s.lost.all
			t.lossy = t.lossy || s.lost.all > 1
		}
	}
	for k, s := range t.seen {
		t.doubtful = t.doubtful || s.passes == 0 && s.lost.all > 2 && (!t.cells[k].convicted || t.revived)
	}
	recent := sum(t.rounds)
	t.lossy = t.lossy || lost >= 4 && 5*lost >= sent || 20*recent.lost > recent.sent
}

// credit marks the stages since either end last stalled or dropped a packet itself.
func (t *trial) credit(outcomes [][]probe.Outcome) {
	trouble, peerTrouble := t.trouble, uint32(0)
	for k, st := range t.stages {
		for _, o := range outcomes[k] {
			if o.Echoed {
				st.echoed, st.peerTrouble = true, max(st.peerTrouble, o.Trouble)
				st.outdated = st.outdated || o.Epoch != t.advert.Epoch
			}
		}
		if st.echoed || st.vouched {
			peerTrouble = st.peerTrouble
		}
		st.credible = !st.stalled
		// A drop shows only in a later echo, so it may belong to any stage so far.
		if now := st.ownTrouble + peerTrouble; now != trouble {
			trouble = now
			for _, earlier := range t.stages[:k+1] {
				earlier.credible = false
			}
		}
	}
	t.latestTrouble = trouble
}

func (t *trial) addUp(k int, st *stage, outcomes []probe.Outcome) {
	closing := t.closed && k == len(t.stages)-1
	answered := make([]bool, max(t.rows, t.columns))
	crossed := false
	for i, o := range outcomes {
		if p := st.Probes[i]; o.Result == classify.Pass {
			answered[p.Src] = answered[p.Src] || !p.Cross()
			crossed = crossed || p.Cross()
		}
	}
	var pooled losses
	for i, o := range outcomes {
		p := st.Probes[i]
		s := &t.seen[t.index(p.Pair)]
		switch {
		case o.Result == classify.Pass:
			s.passes, s.fresh, s.closing, s.hops = s.passes+1, s.fresh || k > 0, closing, max(s.hops, o.Hops)
		case o.Result == classify.Fail && p.Size == 0:
			if s.silent = true; s.reason == "" || s.reason == classify.Timeout {
				s.reason = o.Reason
			}
			if st.credible {
				controlled := answered[p.Src] && answered[p.Dst]
				s.lost.add(controlled)
				if p.Cross() {
					pooled.add(controlled)
				}
			}
		}
	}
	if closing || len(outcomes) == 0 {
		return
	}
	if t.crossSilent = !crossed; crossed {
		t.pool = losses{}
	} else if pooled.all >= flowsToFail {
		t.pool.add(pooled.controlled >= flowsToFail)
	}
}

func (l *losses) add(controlled bool) {
	if l.all++; controlled {
		l.controlled++
	}
}

// standing is where a cell stands in a trial.
type standing uint8

const (
	unprobed standing = iota
	passing
	// stillFailing was convicted earlier, and nothing has changed since.
	stillFailing
	// suspect is silent, and accused has lost enough flows to fail.
	suspect
	accused
	// excused is silent for a reason that no burst can overcome.
	excused
)

func (t *trial) standing(k int) standing {
	c, s := &t.cells[k], t.seen[k]
	switch {
	case !c.probed:
		return unprobed
	case s.fresh, s.passes > 0 && !t.doubtful:
		return passing
	case c.convicted && !t.revived && !t.oneFlow(c):
		return stillFailing
	case t.sparing() && !s.silent && !t.revived && c.result == classify.Pass && len(t.stages) == 1:
		return unprobed
	case time.Now().Before(c.slowUntil), t.oneFlow(c):
		return excused
	case t.lostEnough(k):
		return accused
	default:
		return suspect
	}
}

// oneFlow reports whether a silent cell may have tried one path only, while the
// IP layer shows that some paths are dead and others not.
func (t *trial) oneFlow(c *cell) bool {
	if !t.pinned(c) {
		return false
	}
	if t.ip == nil {
		return true
	}
	ip := t.ip.standing(t.index(c.Pair))
	return t.ip.lossy && ip != accused && ip != stillFailing
}

func (t *trial) pinned(c *cell) bool {
	name := t.method.Name()
	return t.local[c.Src].Endpoints[name].OneFlow || t.advert.Rails[c.Dst].Endpoints[name].OneFlow
}

func (t *trial) needed() int {
	if t.lossy {
		return flowsToFailAmidLoss
	}
	return flowsToFail
}

// counted returns the losses that count against a cell, and the pooled bursts that
// do. A cross-rail cell needs its controls, unless one of them fails itself: the
// cell then says nothing about the fabric, and helps to locate that fault.
func (t *trial) counted(k int) (flows, bursts int) {
	c, s := &t.cells[k], t.seen[k]
	switch {
	case !c.Cross():
		return s.lost.all, 0
	case t.controlFails(c.Src) || t.controlFails(c.Dst):
		return s.lost.all, t.pool.all
	default:
		return s.lost.controlled, t.pool.controlled
	}
}

func (t *trial) lostEnough(k int) bool {
	flows, bursts := t.counted(k)
	if !t.cells[k].Cross() || !t.crossSilent {
		return flows >= t.needed()
	}
	return flows > 0 && bursts >= 2 || flows >= t.needed() && t.pool.all >= 2
}

func (t *trial) controlFails(rail int) bool {
	k := t.control(rail)
	if k < 0 || !t.cells[k].probed {
		return true
	}
	s := t.standing(k)
	return s == stillFailing || s == accused
}

// flowsWanted returns the cell's share of the next burst.
func (t *trial) flowsWanted(k int) int {
	c := &t.cells[k]
	flows, _ := t.counted(k)
	switch {
	case t.standing(k) != suspect && t.ud != nil && t.ud.pinned(c):
		return t.ud.flowsWanted(k) // IP tries the paths that ud cannot
	case t.standing(k) != suspect:
		return 1
	case c.Cross() && t.crossSilent && t.pool.controlled < 2:
		return min(flowsToFail, (pooledBurst+t.crossCells-1)/t.crossCells)
	case c.Cross() && flows < firstBurst/2 && len(t.stages) < maxStages-1:
		return firstBurst
	case c.Cross():
		// The flows so far count too if a control turns out to fail.
		return min(2*flowsToFail, max(firstBurst, t.needed()-flows))
	default:
		return min(2*flowsToFail, t.needed()-flows)
	}
}

func (t *trial) has(wanted standing) bool {
	for k := range t.cells {
		if t.standing(k) == wanted {
			return true
		}
	}
	return false
}

// unsettled reports whether the trial needs another burst. A revival does, as the
// other trials may have been probed just before it.
func (t *trial) unsettled() bool {
	revivedJustNow := len(t.stages) == 1 && t.revived && slices.ContainsFunc(t.cells, func(c cell) bool { return c.result == classify.Fail })
	return revivedJustNow || t.has(suspect)
}

func (t *trial) accusing() bool { return t.has(accused) }
