package measure

import (
	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// A tally is what a round's bursts add up to. It only counts, and state.go judges.
type tally struct {
	cells     []cellTally
	crossRail crossRailTally
	// localDrops is as it was after the last burst.
	localDrops dropCounts
}

// dropCounts holds how many packets each end has dropped itself.
type dropCounts struct{ own, peer uint32 }

type cellTally struct {
	echoes int
	// lastEcho is the kind of the last burst that had one.
	lastEcho burstKind
	lost     losses
	// reason is set if the cell lost a probe, credibly or not.
	reason classify.Reason
	hops   int
}

// A crossRailTally pools the cross-rail cells. While all of them are silent, any one's flows speak for all.
type crossRailTally struct {
	cells int
	// silent is set when none echoed in the last burst before the closing, and bursts counts
	// such bursts in a row that lost enough flows.
	silent bool
	bursts losses
}

// losses counts all that was credibly lost, and the part of it that was lost while
// both of a cell's controls echoed.
type losses struct{ all, controlled int }

func (l *losses) add(controlled bool) {
	l.all++
	if controlled {
		l.controlled++
	}
}

func (t cellTally) lostAny() bool { return t.reason != "" }

func (t cellTally) echoedAfterOpening() bool { return t.lastEcho != opening }

func (r *round) count() tally {
	outcomes := make([][]probe.Outcome, len(r.bursts))
	for k, b := range r.bursts {
		outcomes[k] = b.Outcomes(r.patience)
	}
	t := tally{cells: make([]cellTally, len(r.cells)), localDrops: r.markDoubts(outcomes)}
	for k := range r.cells {
		if r.cells[k].probed && r.cells[k].Cross() {
			t.crossRail.cells++
		}
	}
	for k, b := range r.bursts {
		r.countBurst(&t, b, outcomes[k])
	}
	return t
}

// markDoubts marks, in each burst, the rails on which either end has since stalled or
// dropped a packet itself.
func (r *round) markDoubts(outcomes [][]probe.Outcome) dropCounts {
	counts := r.localDrops
	for k, b := range r.bursts {
		for _, o := range outcomes[k] {
			if o.Echoed {
				b.echoed, b.peerDrops = true, b.peerDrops.Merge(o.LocalDrops)
				b.outdated = b.outdated || o.Epoch != r.advert.Epoch
			}
		}
		b.doubtedSrc, b.doubtedDst = 0, 0
		if b.stalled {
			b.doubtedSrc = snapshot.AllRails
		}
		src, dst := b.ownDrops.Since(counts.own), snapshot.RailMask(0)
		counts.own = b.ownDrops.Count
		if b.echoed || b.answered {
			dst, counts.peer = b.peerDrops.Since(counts.peer), b.peerDrops.Count
		}
		// A drop shows only in a later echo, so it may belong to any burst so far.
		for _, earlier := range r.bursts[:k+1] {
			earlier.doubtedSrc, earlier.doubtedDst = earlier.doubtedSrc|src, earlier.doubtedDst|dst
		}
	}
	return counts
}

// doubtLateDrops adds the drops that either end has reported since the round ended. It ends once each cell
// has an echo, which may be before the rest of a burst has overflowed a queue.
func (r *round) doubtLateDrops(hub *probe.Hub) {
	method, seen := r.method.Name(), r.tally.localDrops
	src := hub.LocalDrops(method).Since(seen.own)
	var dst snapshot.RailMask
	known := max(seen.peer, r.advert.Receipts.Drops[method].Count) // a round with no echo has only the advert that it began with
	if theirs := r.peer.Advert.Receipts.Drops[method]; theirs.Count > known {
		dst = theirs.Since(known)
	}
	for _, b := range r.bursts {
		b.doubtedSrc |= src
		b.doubtedDst |= dst
	}
}

func (r *round) countBurst(t *tally, b *burst, outcomes []probe.Outcome) {
	controlEchoed := make([]bool, max(r.rows, r.columns))
	crossEchoed := false
	for i, o := range outcomes {
		if p := b.Probes[i]; o.Result == classify.Pass {
			controlEchoed[p.Src] = controlEchoed[p.Src] || !p.Cross()
			crossEchoed = crossEchoed || p.Cross()
		}
	}
	var crossLost losses
	for i, o := range outcomes {
		p := b.Probes[i]
		c := &t.cells[r.index(p.Pair)]
		switch {
		case o.Result == classify.Pass:
			c.echoes, c.lastEcho, c.hops = c.echoes+1, b.kind, max(c.hops, o.Hops)
		case o.Result == classify.Fail && p.Size == 0:
			if c.reason == "" || c.reason == classify.Timeout {
				c.reason = o.Reason
			}
			if controlled := controlEchoed[p.Src] && controlEchoed[p.Dst]; b.credible(p.Pair) && !p.Repeat {
				c.lost.add(controlled)
				if p.Cross() {
					crossLost.add(controlled)
				}
			}
		}
	}
	if b.kind == closing || len(outcomes) == 0 {
		return
	}
	t.crossRail.silent = !crossEchoed
	if crossEchoed {
		t.crossRail.bursts = losses{}
	} else if crossLost.all >= flowsToFail {
		t.crossRail.bursts.add(crossLost.controlled >= flowsToFail)
	}
}
