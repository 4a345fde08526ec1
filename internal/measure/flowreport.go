package measure

import (
	"cmp"
	"slices"
	"time"

	"github.com/railscope/railscope/internal/probe"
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
				cell.IP = ip[k]
			}
			if len(cell.Flows) > 0 {
				cells = append(cells, cell)
			}
		}
	}
	slices.SortStableFunc(cells, func(a, b snapshot.CellFlows) int { return cmp.Compare(a.Peer, b.Peer) })
	return cells
}

// Echoes returns, for each peer, the flows of its echoes to the node of that name, which is this one.
// They have no traces, and go back no further than the medium window.
func (l *FlowLog) Echoes(to string) map[string][]snapshot.CellFlows {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, cells := l.moment(time.Now()), map[string][]snapshot.CellFlows{}
	for _, p := range l.peers {
		states, flows := make([]flow, len(p.flows)), make([]snapshot.Flow, len(p.flows))
		for _, b := range p.recent {
			for _, one := range b.probes {
				if one.is(overIP | lostOnTheWayOut | large) {
					continue
				}
				echo := loggedProbe{flow: one.flow/probe.Ways*probe.Ways + uint16(one.back)}
				if one.is(echoLost) {
					echo.marks = lostOnTheWayOut
				}
				states[echo.flow].note(echo, b.at, l.length(snapshot.Short))
				l.addRecent(&flows[echo.flow], echo, b.at, now)
			}
		}
		for i := range flows {
			f := &flows[i]
			states[i].describe(f, now)
			f.Small[snapshot.Long], f.EarliestLoss[snapshot.Long] = f.Small[snapshot.Medium], f.EarliestLoss[snapshot.Medium]
		}
		for k, c := range p.cells {
			cell := snapshot.CellFlows{Peer: to, Src: c.Dst, Dst: c.Src, Hops: c.hops, Flows: snapshot.FoldPlain(flows[k*probe.Ways:][:probe.Ways])}
			cells[p.advert.Name] = append(cells[p.advert.Name], cell)
		}
	}
	return cells
}

// LosingFlows returns how many flows have lost a small probe or its echo within the medium window.
func (l *FlowLog) LosingFlows() (count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.moment(time.Now())
	for _, p := range l.peers {
		var losing []uint16
		for _, b := range p.recent {
			for _, one := range b.probes {
				if one.is(lostOnTheWayOut|echoLost) && !one.is(overIP|large) && l.inWindow(b.at, snapshot.Medium, now) {
					losing = append(losing, one.flow)
				}
			}
		}
		slices.Sort(losing)
		count += len(slices.Compact(losing))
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
	const medium, long = snapshot.Medium, snapshot.Long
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
		f := &flows[i]
		p.flows[i].describe(f, now)
		for _, step := range p.older {
			if c := step.counts[i]; l.inWindow(step.began, long, now) {
				if c[1]+c[3] > 0 && f.EarliestLoss[long] == 0 {
					f.EarliestLoss[long] = step.began.age(now)
				}
				f.Small[long], f.Large[long] = f.Small[long].Add(snapshot.Losses{int32(c[0]), int32(c[1])}), f.Large[long].Add(snapshot.Losses{int32(c[2]), int32(c[3])})
			}
		}
		// The long window's steps are too coarse to date a loss that has just begun.
		if f.Small[long].Lost() <= f.Small[medium].Lost() && f.Large[long].Lost() <= f.Large[medium].Lost() {
			f.EarliestLoss[long] = f.EarliestLoss[medium]
		}
	}
	return flows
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
