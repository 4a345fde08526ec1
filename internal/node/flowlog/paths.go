package flowlog

import (
	"net/netip"
	"slices"
	"time"

	"github.com/railscope/railscope/internal/fabric/flows"
)

// This file keeps each flow's paths, and puts the others in doubt when one is seen to move.

const (
	// vouchedIntervals is how far back a first trace holds, if the flow lost probes before that.
	// It covers the loss that called for the trace.
	vouchedIntervals = 1.25
	// mostPaths are kept of one flow, as routers may answer differently each time.
	mostPaths = 4
	// A rail traces all of its flows again after a move, mostSweeps times. It then takes calmTraces
	// in a row without one, so that flows which are not pinned to a path do not keep it busy.
	mostSweeps, calmTraces = 4, 8
	// spotChecks is how many flows each other rail traces again, as a switch that has gone moves theirs too.
	spotChecks = 4
)

// A rail is the state of one source rail's traces.
type rail struct {
	// sweeps counts those since it was last calm, and steady the routine traces since the last move.
	sweeps, steady int
	spotChecks     int
	// owed is set if a second look has used up the next routine trace.
	owed bool
}

// takeTurn reports whether the rail traces its oldest flow now.
func (r *rail) takeTurn(refresh bool) bool {
	switch {
	case r.spotChecks > 0:
		r.spotChecks--
		return true
	case refresh && r.owed:
		r.owed = false
		return false
	default:
		return refresh
	}
}

// path returns the one that the flow has now, or nil.
func (f *flow) path() *flows.Path {
	if len(f.paths) == 0 || f.paths[len(f.paths)-1].Until != 0 {
		return nil
	}
	return &f.paths[len(f.paths)-1]
}

// Found takes the routers that the trace has shown, or nil if it could not be made.
func (t Trace) Found(routers []netip.Addr, now flows.Time) {
	p, l := t.Peer, t.Peer.log
	l.mu.Lock()
	defer l.mu.Unlock()
	p.watch(t.Flow)
	f, r := &p.flows[t.Flow], &l.rails[p.railOf(t.Flow)]
	first, pending := f.traced == 0, f.pending
	f.traced, f.pending, f.stopped = now, noNeed, false
	f.chosenForLoss = f.chosenForLoss || first && t.urgency.forLoss()
	if len(routers) == 0 {
		return
	}
	l.revision++
	traced := flows.Path{
		Flow: t.Flow, Routers: routers, Traced: now, First: now, ForLoss: f.chosenForLoss || t.urgency.forLoss(), Revision: l.revision,
	}
	if slices.ContainsFunc(t.Interfaces, func(name string) bool { return name != "" }) {
		traced.Interfaces = t.Interfaces
	}
	for hop, router := range routers {
		if router.IsValid() {
			traced.Reached = hop + 1
		}
	}
	moved := p.addPath(f, traced)
	losing := f.lastLoss > f.lastArrival
	f.stopped = losing && traced.Reached < len(routers)
	partlySilent := traced.Reached > 0 && slices.Contains(aboveLeaves(routers), netip.Addr{})
	gap := f.path().Answered != 0 || partlySilent && (first || pending == inDoubt)
	switch {
	case pending == recheck:
	case moved && pending != inDoubt:
		p.doubtPaths(t.Cell)
		f.pending, r.owed = recheck, true // a flow that moves again at once is not pinned to a path
	case gap && !losing:
		f.pending, r.owed = recheck, r.owed || t.urgency == routine
	case t.urgency == routine:
		r.steady++
	}
	if r.steady >= calmTraces {
		r.sweeps = 0
	}
}

// aboveLeaves leaves out a path's last router.
func aboveLeaves(routers []netip.Addr) []netip.Addr { return routers[:len(routers)-1] }

// addPath reports whether the flow has moved. A path is remembered when its routers fall silent, so that a dead switch stays on the map.
func (p *Peer) addPath(f *flow, traced flows.Path) (moved bool) {
	now, known := traced.Traced, f.path()
	// Routing moves flows off a dead link, so a trace does not say which way older losses took.
	vouched := now.Add(-time.Duration(vouchedIntervals * float64(p.log.interval)))
	lostBefore := f.firstLoss != 0 && f.firstLoss < vouched
	switch {
	case known == nil:
		traced.Since = p.cells[p.observed.Cell(traced.Flow)].born
		if len(f.paths) > 0 {
			traced.Since = max(traced.Since, f.paths[len(f.paths)-1].Until+1)
		}
		if lostBefore && traced.Reached > 0 {
			traced.Since = max(traced.Since, vouched)
		}
	case !agree(known.Routers, traced.Routers): // a reader can tell better when, from all flows that have moved
		moved = true
		known.Until, traced.Since = now-1, now
	case lostBefore && known.Since < vouched && knowsMore(traced.Routers, known.Routers):
		known.Until, traced.Since = vouched-1, vouched
	case fillsAGap(traced.Routers, known.Routers) && fillsAGap(known.Routers, traced.Routers): // joined, they may be a path that never was
		known.Until, traced.Since = now-1, now
	default:
		*known = merged(*known, traced)
		return false
	}
	f.paths = slices.Concat(f.paths[max(0, len(f.paths)-mostPaths+1):], []flows.Path{traced})
	return moved
}

func agree(these, those []netip.Addr) bool {
	return slices.EqualFunc(these, those, func(a, b netip.Addr) bool { return a == b || !a.IsValid() || !b.IsValid() })
}

// knowsMore reports whether these have a router above the leaves that those lack.
func knowsMore(these, those []netip.Addr) bool { return fillsAGap(aboveLeaves(these), those) }

func fillsAGap(these, those []netip.Addr) bool {
	for hop, router := range these {
		if router.IsValid() && !those[hop].IsValid() {
			return true
		}
	}
	return false
}

// merged returns a known path after a trace that agrees with it.
func merged(known, traced flows.Path) flows.Path {
	path := traced
	path.Since, path.Routers = known.Since, slices.Clone(known.Routers) // reports share the old ones
	if !knowsMore(traced.Routers, known.Routers) {
		path.First = known.First
	}
	if slices.Contains(traced.Routers, netip.Addr{}) && known.Interfaces != nil {
		path.Interfaces = known.Interfaces
	}
	if knowsMore(known.Routers, traced.Routers) {
		path.Answered = known.Confirmed()
	}
	for hop, router := range traced.Routers {
		if router.IsValid() {
			path.Routers[hop] = router
		}
	}
	return path
}

// doubtPaths is for a cell whose flows have moved. All that share a leaf with them, at either end, may have too.
func (p *Peer) doubtPaths(cell int) {
	l, moved := p.log, p.observed.Pair(cell)
	r := &l.rails[moved.Src]
	r.steady = 0
	if r.sweeps >= mostSweeps {
		return
	}
	r.sweeps++
	for number := range l.rails {
		l.rails[number].spotChecks = spotChecks
	}
	r.spotChecks = 0
	for _, other := range l.peers {
		for _, index := range other.noted {
			f, pair := &other.flows[index], other.observed.Pair(other.observed.Cell(index))
			if f.path() != nil && (pair.Src == moved.Src || other == p && pair.Dst == moved.Dst) {
				f.pending = max(f.pending, inDoubt)
			}
		}
	}
}
