package flowlog

import (
	"net/netip"
	"slices"
)

// This file asks for more probes in a thorough check, until each port and each traced link has carried its quota.

const (
	// quotaPerRound is for each peer. A responder's queues hold it.
	quotaPerRound = 768
	// quotaPerFlow keeps a burst within flows.MostInABurst.
	quotaPerFlow = 96
)

// SetQuota sets how many probes each port and link is to carry.
func (l *Log) SetQuota(probes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.quota = probes
}

// Satisfied reports whether the flows have been traced, and every part that they cross has had its quota.
func (l *Log) Satisfied() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.lacksTraces(chartedFlows, (*flow).charted) && len(l.shortOfQuota()) == 0
}

// A stretch is our port, a peer's port, or a link, as the address that a router answers from.
type stretch struct {
	peer *Peer
	rail int
	// from is the hop before, where one address may stand for several links.
	from, into netip.Addr
}

func (f *flow) routers() []netip.Addr {
	if path := f.path(); path != nil {
		return path.Routers
	}
	return nil
}

// stretches takes the routers that give one address to several of our rails, as on unnumbered links.
func (p *Peer) stretches(index int, shared map[netip.Addr]bool) []stretch {
	pair := p.observed.Pair(p.observed.Cell(index))
	all, next := []stretch{{rail: pair.Src}, {peer: p, rail: pair.Dst}}, stretch{rail: pair.Src}
	for _, router := range p.flows[index].routers() {
		next.into = router
		all = append(all, next)
		next = stretch{}
		if shared[router] {
			next.from = router
		}
	}
	return all
}

func (l *Log) sharedRouters() map[netip.Addr]bool {
	rails, shared := map[netip.Addr]int{}, map[netip.Addr]bool{}
	for _, p := range l.peers {
		for _, index := range p.noted {
			rail := p.observed.Pair(p.observed.Cell(index)).Src
			for _, router := range p.flows[index].routers() {
				if other, seen := rails[router]; seen && other != rail {
					shared[router] = true
				}
				rails[router] = rail
			}
		}
	}
	return shared
}

// shortOfQuota returns, by peer, a few working flows that between them cross every part that needs more probes.
func (l *Log) shortOfQuota() map[*Peer][]int {
	type peerFlow struct {
		peer  *Peer
		index int
	}
	var working []peerFlow
	carried, shared := map[stretch]int{}, l.sharedRouters()
	for _, p := range l.peers {
		for index := range p.flows {
			f := &p.flows[index]
			for _, s := range p.stretches(index, shared) {
				carried[s] += int(f.sent)
			}
			if p.cells[p.observed.Cell(index)].Probed && f.lastArrival > f.lastLoss {
				working = append(working, peerFlow{p, index})
			}
		}
	}
	// A traced flow counts for its links too.
	length := func(f peerFlow) int { return len(f.peer.flows[f.index].routers()) }
	slices.SortStableFunc(working, func(a, b peerFlow) int { return length(b) - length(a) })
	short := map[*Peer][]int{}
	for _, f := range working {
		stretches := f.peer.stretches(f.index, shared)
		if !slices.ContainsFunc(stretches, func(s stretch) bool { return carried[s] < l.quota }) {
			continue
		}
		short[f.peer] = append(short[f.peer], f.index)
		for _, s := range stretches {
			carried[s] = l.quota
		}
	}
	return short
}

func (p *Peer) towardsQuota(passes func(cell int) bool) (repeats []Repeat) {
	short := p.log.shortOfQuota()[p]
	for _, index := range short {
		if cell := p.observed.Cell(index); passes(cell) {
			repeats = append(repeats, Repeat{cell, p.observed.Way(index), min(quotaPerFlow, max(1, quotaPerRound/len(short)))})
		}
	}
	return repeats
}
