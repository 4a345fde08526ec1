package measure

import (
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
)

// This file sends more probes in a thorough check, until each port and each traced link has carried its quota.

// quotaPerRound is for each peer. A responder's queues hold it.
const quotaPerRound = 768

// SetQuota sets how many probes each port and link is to carry.
func (l *FlowLog) SetQuota(probes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.quota = probes
}

// Satisfied reports whether the flows have been traced, and every part that they cross has had its quota.
func (l *FlowLog) Satisfied() bool {
	mapped := true
	for _, job := range l.nextJobs(0, false) {
		mapped = mapped && job.urgency != contrast
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return mapped && len(l.shortOfQuota()) == 0
}

// A stretch is our port, a peer's port, or a link, as the address that a router answers from.
type stretch struct {
	peer *peerFlows
	rail int
	// from is the router before, where one address may stand for several links.
	from, into netip.Addr
}

// stretches takes the routers that give one address to several of our rails, as on unnumbered links.
func (j flowJob) stretches(shared map[netip.Addr]bool) []stretch {
	c := j.cell()
	all, from := []stretch{{rail: c.Src}, {peer: j.peer, rail: c.Dst}}, j.peer.local[c.Src].Address
	for _, router := range j.flow().path {
		if all, from = append(all, stretch{from: from, into: router}), router; !shared[router] {
			from = netip.Addr{}
		}
	}
	return all
}

func (l *FlowLog) sharedRouters() map[netip.Addr]bool {
	rails, shared := map[netip.Addr]int{}, map[netip.Addr]bool{}
	for _, p := range l.peers {
		for i := range p.flows {
			for _, router := range p.flows[i].path {
				rail := flowJob{peer: p, index: i}.cell().Src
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
func (l *FlowLog) shortOfQuota() map[*peerFlows][]int {
	var working []flowJob
	carried, shared := map[stretch]int{}, l.sharedRouters()
	for _, p := range l.peers {
		for i := range p.flows {
			job, sent := flowJob{peer: p, index: i}, 0
			for _, step := range p.older {
				sent += int(step.counts[i].small[0])
			}
			for _, s := range job.stretches(shared) {
				carried[s] += sent
			}
			if f := job.flow(); job.cell().probed && f.lastArrival > f.lastLoss {
				working = append(working, job)
			}
		}
	}
	// A traced flow counts for its links too.
	slices.SortStableFunc(working, func(a, b flowJob) int { return len(b.flow().path) - len(a.flow().path) })
	flows := map[*peerFlows][]int{}
	for _, job := range working {
		if stretches := job.stretches(shared); slices.ContainsFunc(stretches, func(s stretch) bool { return carried[s] < l.quota }) {
			flows[job.peer] = append(flows[job.peer], job.index)
			for _, s := range stretches {
				carried[s] = l.quota
			}
		}
	}
	return flows
}

func (l *FlowLog) towardsQuota(r *round) (probes []probe.Probe) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.peers[r.peer]
	if l.quota == 0 || p == nil || p.matrix != r.matrixState {
		return nil
	}
	const mostEach = 96
	flows := l.shortOfQuota()[p]
	for turn := range min(mostEach, max(1, quotaPerRound/max(1, len(flows)))) {
		for _, i := range flows {
			if c := &r.cells[i/probe.Ways]; c.probed && c.result == classify.Pass {
				more := c.probeIn(probe.Flow(i%probe.Ways+turn%probe.Ways*probe.Ways), r.class)
				more.Repeat = true
				probes = append(probes, more)
			}
		}
	}
	return probes
}
