package measure

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// FlowLog keeps the one-way results of each flow to each peer, with its path. It is safe for concurrent use.
type FlowLog struct {
	interval time.Duration

	mu    sync.Mutex
	peers map[*Peer]*peerFlows
}

// peerFlows holds the flows of one method: ud where it runs, and else udp.
type peerFlows struct {
	// matrix and advert are what the flows belong to, and local our own rails at the time.
	matrix *matrixState
	advert *snapshot.Advert
	local  []snapshot.Rail
	cells  []flowCell
	// flows is by cell, and then by way.
	flows []flow
	// recent covers the medium window, and older the long one in larger steps.
	recent, older buckets
	// lastLoss is that of any flow.
	lastLoss time.Time
}

type flowCell struct {
	classify.Pair
	hops   int
	probed bool
}

type flow struct {
	firstLoss, lastLoss, lastArrival, traced time.Time
	path                                     []netip.Addr
	reached                                  int
}

// buckets holds tallies by time, oldest first.
type buckets []bucket

type bucket struct {
	began time.Time
	// tallies is by flow: small probes sent and lost, and then large ones.
	tallies map[int32][4]uint16
}

// at returns the tallies for a time, and drops those that have outlived a window.
func (b *buckets) at(now time.Time, step, window time.Duration) map[int32][4]uint16 {
	if last := len(*b) - 1; last < 0 || now.Sub((*b)[last].began) >= step {
		*b = append(slices.DeleteFunc(*b, func(old bucket) bool { return now.Sub(old.began) > window }), bucket{now, map[int32][4]uint16{}})
	}
	return (*b)[len(*b)-1].tallies
}

func newFlowLog(interval time.Duration) *FlowLog {
	return &FlowLog{interval: interval, peers: map[*Peer]*peerFlows{}}
}

func (l *FlowLog) length(w snapshot.Window) time.Duration {
	return time.Duration(w.Intervals()) * l.interval
}

// follow brings the log in step with the peers and their matrices.
func (l *FlowLog) follow(local []snapshot.Rail, peers []*Peer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.peers, func(p *Peer, _ *peerFlows) bool { return !slices.Contains(peers, p) })
	for _, peer := range peers {
		ip, m := peer.matrices[classify.UDP], peer.matrices[classify.UD]
		if m == nil || !slices.ContainsFunc(m.cells, func(c cell) bool { return c.probed }) {
			m = ip
		}
		if !m.fits(local, peer) {
			delete(l.peers, peer)
			continue
		}
		p := l.peers[peer]
		if p == nil || p.matrix != m || p.advert.Name != peer.Advert.Name {
			p = &peerFlows{matrix: m, cells: make([]flowCell, len(m.cells)), flows: make([]flow, len(m.cells)*probe.Ways)}
			l.peers[peer] = p
		}
		for k, c := range m.cells {
			if p.local != nil && !sameFlows(m.method.Name(), &p.local[c.Src], &local[c.Src], &p.advert.Rails[c.Dst], &peer.Advert.Rails[c.Dst]) {
				clear(p.flows[k*probe.Ways:][:probe.Ways])
			}
			if p.cells[k].Pair, p.cells[k].probed = c.Pair, c.probed && !peer.silent; ip.fits(local, peer) {
				p.cells[k].hops = cmp.Or(ip.cells[k].hops, p.cells[k].hops)
			}
		}
		p.local, p.advert = local, peer.Advert
	}
}

// sameFlows reports whether a cell's five-tuples have stayed the same. A rail that is down has none, and keeps its paths.
func sameFlows(method classify.Method, oldSrc, src, oldDst, dst *snapshot.Rail) bool {
	same := func(a, b netip.Addr) bool { return a == b || !a.IsValid() || !b.IsValid() }
	before, after := oldDst.Endpoints[method].Port, dst.Endpoints[method].Port
	return same(oldSrc.Address, src.Address) && same(oldDst.Address, dst.Address) && (before == after || before == 0 || after == 0)
}

// repeats returns more probes for a few flows that lose some of theirs. One probe in 16 rounds
// would take too long to show a slight loss.
func (l *FlowLog) repeats(r *round) (probes []probe.Probe) {
	const flows, each = 8, 6
	l.mu.Lock()
	defer l.mu.Unlock()
	p, since := l.peers[r.peer], time.Now().Add(-l.length(snapshot.Medium))
	if p == nil || p.matrix != r.matrixState || p.lastLoss.Before(since) {
		return nil
	}
	var losing []int
	for i := range p.flows {
		// A flow with no arrival since its first loss may be dead, and then one probe is enough.
		if f, c := &p.flows[i], &r.cells[i/probe.Ways]; f.lastLoss.After(since) && c.probed && c.result == classify.Pass &&
			(f.lastLoss.Equal(f.firstLoss) || f.lastArrival.After(f.firstLoss)) {
			losing = append(losing, i)
		}
	}
	slices.SortStableFunc(losing, func(a, b int) int { return p.flows[b].lastLoss.Compare(p.flows[a].lastLoss) })
	for _, i := range losing[:min(len(losing), flows)] {
		for back := range each {
			repeat := r.cells[i/probe.Ways].probeIn(probe.Flow(i%probe.Ways+back*probe.Ways), r.class)
			repeat.Repeat = true
			probes = append(probes, repeat)
		}
	}
	return probes
}

// record adds what a settled round shows of the way out.
func (l *FlowLog) record(r *round) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.peers[r.peer]
	if p == nil || p.matrix != r.matrixState {
		return
	}
	recent := p.recent.at(r.began, l.interval*3/4, l.length(snapshot.Medium))
	older := p.older.at(r.began, l.length(snapshot.Medium), l.length(snapshot.Long))
	for _, b := range r.bursts {
		outcomes := b.Outcomes(r.patience)
		for i, sent := range b.Probes {
			arrived := b.arrival(i, outcomes[i])
			// A large probe follows a small one in the same flow, which is its control.
			if arrived == classify.Unknown || sent.Size > 0 && b.arrival(i-1, outcomes[i-1]) != classify.Pass {
				continue
			}
			index, column := r.index(sent.Pair)*probe.Ways+sent.Flow.Out(), 2*min(sent.Size, 1)
			for _, tallies := range []map[int32][4]uint16{recent, older} {
				t := tallies[int32(index)]
				if t[column]++; arrived == classify.Fail {
					t[column+1]++
				}
				tallies[int32(index)] = t
			}
			if p.flows[index].note(arrived, r.began, l.length(snapshot.Short)); arrived == classify.Fail {
				p.lastLoss = r.began
			}
		}
	}
}

// arrival says whether a probe reached the peer. The loss of its echo is another flow's.
func (b *burst) arrival(i int, o probe.Outcome) classify.Result {
	switch {
	case o.Echoed:
		return classify.Pass
	case o.Result != classify.Fail || !b.credible(b.Probes[i].Pair):
		return classify.Unknown
	case o.Reason == classify.NoNeighbour:
		return classify.Fail
	default:
		return b.arrived[i]
	}
}

// note starts a new run of losses if the last one ended a while ago.
func (f *flow) note(arrived classify.Result, at time.Time, while time.Duration) {
	if arrived == classify.Pass {
		f.lastArrival = at
		return
	}
	if f.lastLoss.IsZero() || !f.lastArrival.Before(f.lastLoss) && at.Sub(f.lastLoss) > while {
		f.firstLoss = at
	}
	f.lastLoss = at
}

// Cells returns all that the log holds. It is not nil.
func (l *FlowLog) Cells() []snapshot.CellFlows {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, cells := time.Now(), []snapshot.CellFlows{}
	for _, p := range l.peers {
		flows := l.sum(p, now)
		for k, c := range p.cells {
			cell := snapshot.CellFlows{Peer: p.advert.Name, Src: c.Src, Dst: c.Dst, Hops: c.hops, Flows: foldPlain(flows[k*probe.Ways:][:probe.Ways])}
			if len(cell.Flows) > 0 {
				cells = append(cells, cell)
			}
		}
	}
	slices.SortStableFunc(cells, func(a, b snapshot.CellFlows) int { return cmp.Compare(a.Peer, b.Peer) })
	return cells
}

func (l *FlowLog) sum(p *peerFlows, now time.Time) []snapshot.Flow {
	flows := make([]snapshot.Flow, len(p.flows))
	for i, f := range p.flows {
		flows[i] = snapshot.Flow{
			Path: f.path, Reached: f.reached, Traced: snapshot.AgeOf(f.traced, now),
			FirstLoss: snapshot.AgeOf(f.firstLoss, now), LastLoss: snapshot.AgeOf(f.lastLoss, now), LastArrival: snapshot.AgeOf(f.lastArrival, now),
		}
	}
	for w, source := range [snapshot.Windows]buckets{p.recent, p.recent, p.older} {
		for _, b := range source {
			// A round is recorded when the next begins, so the window starts an interval late.
			if now.Sub(b.began) > l.length(snapshot.Window(w))+l.interval {
				continue
			}
			for i, t := range b.tallies {
				f := &flows[i]
				if t[1]+t[3] > 0 && f.EarliestLoss[w] == 0 {
					f.EarliestLoss[w] = snapshot.AgeOf(b.began, now)
				}
				f.Small[w], f.Large[w] = f.Small[w].Add(snapshot.Losses{int(t[0]), int(t[1])}), f.Large[w].Add(snapshot.Losses{int(t[2]), int(t[3])})
			}
		}
	}
	// The long window's steps are too coarse to date a loss that has just begun.
	for i := range flows {
		f := &flows[i]
		if f.Small[snapshot.Long].Lost() <= f.Small[snapshot.Medium].Lost() && f.Large[snapshot.Long].Lost() <= f.Large[snapshot.Medium].Lost() {
			f.EarliestLoss[snapshot.Long] = f.EarliestLoss[snapshot.Medium]
		}
	}
	return flows
}

// foldPlain sums up the flows that have no loss and no trace.
func foldPlain(flows []snapshot.Flow) (kept []snapshot.Flow) {
	var plain snapshot.Flow
	for _, f := range flows {
		lost := 0
		for w := range snapshot.Windows {
			lost += f.Small[w].Lost() + f.Large[w].Lost()
		}
		switch {
		case lost > 0 || f.Path != nil:
			kept = append(kept, f)
		case f.LastArrival > 0:
			plain.Count, plain.LastArrival = plain.Count+1, min(cmp.Or(plain.LastArrival, f.LastArrival), f.LastArrival)
			for w := range snapshot.Windows {
				plain.Small[w], plain.Large[w] = plain.Small[w].Add(f.Small[w]), plain.Large[w].Add(f.Large[w])
			}
		}
	}
	if plain.Count > 0 {
		kept = append(kept, plain)
	}
	return kept
}
