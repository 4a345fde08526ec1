package measure

import (
	"cmp"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// rewritten returns the cells whose probes have arrived in another class within the short window.
func (l *FlowLog) rewritten(peer *Peer) (rewrites []classify.Rewrite) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p, now := l.peers[peer], l.moment(time.Now())
	if p == nil || !l.inWindow(p.lastRewrite, snapshot.Short, now) {
		return nil
	}
	for _, c := range p.cells {
		rewrites = append(rewrites, c.rewrite)
	}
	for _, b := range p.recent {
		for _, one := range b.probes {
			if one.is(rewritten) && l.inWindow(b.at, snapshot.Short, now) {
				rewrites[one.flow/probe.Ways].Probes++
			}
		}
	}
	return slices.DeleteFunc(rewrites, func(r classify.Rewrite) bool { return r.Probes == 0 })
}

// Rewrites returns the flows as Cells does, but with a probe counted as lost when it arrived in another class.
// It returns nil while none has within the medium window.
func (l *FlowLog) Rewrites() (cells []snapshot.CellFlows) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, lately := l.moment(time.Now()), false
	for _, p := range l.peers {
		lately = lately || l.inWindow(p.lastRewrite, snapshot.Medium, now)
	}
	if !lately {
		return nil
	}
	for _, p := range l.peers {
		flows := l.rewritesAsLosses(p, now)
		for k, c := range p.cells {
			cells = append(cells, snapshot.CellFlows{
				Peer: p.advert.Name, Src: c.Src, Dst: c.Dst, Hops: c.hops, Rewrite: c.rewrite, Flows: snapshot.FoldPlain(flows[k*probe.Ways:][:probe.Ways]),
			})
		}
	}
	slices.SortStableFunc(cells, func(a, b snapshot.CellFlows) int { return cmp.Compare(a.Peer, b.Peer) })
	return cells
}

func (l *FlowLog) rewritesAsLosses(p *peerFlows, now moment) []snapshot.Flow {
	states, flows := make([]flow, len(p.flows)), make([]snapshot.Flow, len(p.flows))
	for _, b := range p.recent {
		for _, one := range b.probes {
			as := loggedProbe{flow: one.flow}
			if one.is(rewritten) {
				as.marks = lostOnTheWayOut
			}
			if one.is(rewritten | unchanged) {
				states[as.flow].note(as, b.at, l.length(snapshot.Short))
				l.addRecent(&flows[as.flow], as, b.at, now)
			}
		}
	}
	for i := range flows {
		f := &flows[i]
		states[i].describe(f, now)
		f.Path, f.Small[snapshot.Long], f.EarliestLoss[snapshot.Long] = p.flows[i].path, f.Small[snapshot.Medium], f.EarliestLoss[snapshot.Medium]
	}
	return flows
}
