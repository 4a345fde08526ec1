package measure

import (
	"cmp"
	"slices"
	"time"

	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file sums the flow log up by window, as the fleet reads it.

// Cells returns the flows to the peers. It is not nil.
func (l *FlowLog) Cells() []snapshot.CellFlows {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, cells := l.moment(time.Now()), []snapshot.CellFlows{}
	for _, p := range l.peers {
		flows, ip := l.outbound(p, now), l.overIP(p, now)
		for k, c := range p.cells {
			cell := snapshot.CellFlows{Peer: p.advert.Name, Src: c.Src, Dst: c.Dst, Hops: c.hops, Flows: snapshot.FoldPlain(flows[k*probe.Ways:][:probe.Ways])}
			if slices.ContainsFunc(cell.Flows, func(f snapshot.Flow) bool { return f.Small[snapshot.Short].Lost() > 0 }) {
				cell.IP, cell.ClassTrials = ip[k], c.trials
			}
			cell.ClassUnknown = !c.reportsClass
			if len(cell.Flows) > 0 {
				cells = append(cells, cell)
			}
		}
	}
	slices.SortStableFunc(cells, func(a, b snapshot.CellFlows) int { return cmp.Compare(a.Peer, b.Peer) })
	return cells
}

// Echoes returns, for each peer, the flows of its echoes to the node of that name, which is this one.
// They have no traces.
func (l *FlowLog) Echoes(to string) map[string][]snapshot.CellFlows {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, cells := l.moment(time.Now()), map[string][]snapshot.CellFlows{}
	for _, p := range l.peers {
		states, flows := make([]flow, len(p.flows)), make([]snapshot.Flow, len(p.flows))
		for _, b := range p.recent {
			for _, one := range b.probes {
				if echo, sent := one.echo(); sent {
					states[echo.flow].note(echo, b.at, l.length(snapshot.Short))
					l.addRecent(&flows[echo.flow], echo, b.at, now)
				}
			}
		}
		for i := range flows {
			states[i].describe(&flows[i], now)
			l.addOlder(&flows[i], p.older, now, func(step period) periodCounts { return periodCounts{small: step.counts[i].echoes} })
		}
		for k, c := range p.cells {
			cell := snapshot.CellFlows{Peer: to, Src: c.Dst, Dst: c.Src, Hops: c.hops, Flows: snapshot.FoldPlain(flows[k*probe.Ways:][:probe.Ways])}
			cells[p.advert.Name] = append(cells[p.advert.Name], cell)
		}
	}
	return cells
}

// PartialLosses returns how many small probes and echoes of the medium window were lost in flows that are not dead.
func (l *FlowLog) PartialLosses() (count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.moment(time.Now())
	for _, p := range l.peers {
		for _, b := range p.recent {
			for _, one := range b.probes {
				if one.is(lostOnTheWayOut|echoLost) && !one.is(overIP|large) && l.inWindow(b.at, snapshot.Medium, now) &&
					l.inWindow(p.flows[one.flow].lastArrival, snapshot.Medium, now) {
					count++
				}
			}
		}
	}
	return count
}

// inWindow starts the window an interval late, as a round is recorded when the next begins.
func (l *FlowLog) inWindow(at moment, w snapshot.Window, now moment) bool {
	return at.within(l.length(w)+l.interval, now)
}

func (m moment) age(now moment) snapshot.Age {
	if m == 0 {
		return 0
	}
	return snapshot.AgeOf(time.Duration(now - m))
}

func (f *flow) describe(into *snapshot.Flow, now moment) {
	into.Path, into.Reached, into.Traced = f.path, f.reached, f.traced.age(now)
	into.FirstLoss, into.LastLoss, into.LastArrival = f.firstLoss.age(now), f.lastLoss.age(now), f.lastArrival.age(now)
}

// addRecent counts a probe in the short and medium windows.
func (l *FlowLog) addRecent(f *snapshot.Flow, one loggedProbe, at, now moment) {
	counts := &f.Small
	if one.is(large) {
		counts = &f.Large
	}
	for w := snapshot.Medium; w >= snapshot.Short && l.inWindow(at, w, now); w-- {
		if counts[w] = counts[w].Add(one.count(lostOnTheWayOut)); one.is(lostOnTheWayOut) && f.EarliestLoss[w] == 0 {
			f.EarliestLoss[w] = at.age(now)
		}
		if w == snapshot.Medium && one.is(repeated) {
			f.Repeats = f.Repeats.Add(one.count(lostOnTheWayOut))
		}
	}
}

func (l *FlowLog) outbound(p *peerFlows, now moment) []snapshot.Flow {
	flows := make([]snapshot.Flow, len(p.flows))
	for _, b := range p.recent {
		for _, one := range b.probes {
			if !one.is(overIP) {
				l.addRecent(&flows[one.flow], one, b.at, now)
			}
		}
	}
	l.countOutages(p, flows, now)
	for i := range flows {
		p.flows[i].describe(&flows[i], now)
		l.addOlder(&flows[i], p.older, now, func(step period) periodCounts { return step.counts[i] })
	}
	return flows
}

// addOlder fills in the long window of a flow that has the others.
func (l *FlowLog) addOlder(f *snapshot.Flow, steps []period, now moment, countsIn func(period) periodCounts) {
	const medium, long = snapshot.Medium, snapshot.Long
	var latest snapshot.Age
	for _, step := range steps {
		if c := countsIn(step); l.inWindow(step.began, long, now) {
			if c.small[1]+c.large[1] > 0 {
				latest = step.began.age(now)
				f.EarliestLoss[long] = cmp.Or(f.EarliestLoss[long], latest)
			}
			f.Small[long], f.Large[long] = f.Small[long].Add(c.small.losses()), f.Large[long].Add(c.large.losses())
		}
	}
	f.FirstLoss, f.LastLoss = cmp.Or(f.FirstLoss, latest), cmp.Or(f.LastLoss, latest) // echoes have no other dates
	// The long window's steps are too coarse to date a loss that has just begun.
	if f.Small[long].Lost() <= f.Small[medium].Lost() && f.Large[long].Lost() <= f.Large[medium].Lost() {
		f.EarliestLoss[long] = f.EarliestLoss[medium]
	}
}

// countOutages tells a path that comes and goes, on which a burst passes whole or not at all, from one that loses at random.
func (l *FlowLog) countOutages(p *peerFlows, flows []snapshot.Flow, now moment) {
	const several = 3
	type history struct{ lost, cameBack bool }
	histories := map[uint16]history{}
	for _, b := range p.recent {
		counts := map[uint16]snapshot.Losses{}
		for _, one := range b.probes {
			if !one.is(overIP|large) && flows[one.flow].Small[snapshot.Medium].Lost() > 0 && l.inWindow(b.at, snapshot.Medium, now) {
				counts[one.flow] = counts[one.flow].Add(one.count(lostOnTheWayOut))
			}
		}
		for i, t := range counts {
			h := histories[i]
			switch {
			case t.Sent() < several || t.Lost() == 0:
			case t.Lost() < t.Sent():
				flows[i].PartialLosses++
			case h.cameBack:
				flows[i].Outages++
			}
			histories[i] = history{lost: h.lost || t.Lost() > 0, cameBack: h.lost && t.Lost() == 0}
		}
	}
}

// overIP returns each cell's round trips over udp in the short window, if the flows are of ud.
func (l *FlowLog) overIP(p *peerFlows, now moment) []snapshot.Losses {
	cells := make([]snapshot.Losses, len(p.cells))
	for _, b := range p.recent {
		for _, one := range b.probes {
			if k := one.flow / probe.Ways; one.is(overIP) && !one.is(large) && l.inWindow(b.at, snapshot.Short, now) {
				cells[k] = cells[k].Add(one.count(lostOnTheWayOut | echoLost))
			}
		}
	}
	return cells
}
