package measure

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/node/flowlog"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file puts the fate of each probe into the flow log.

// Clock gives the flow log's times. It starts at the wall clock's, and no later step of that moves it.
type Clock struct{ began time.Time }

// At converts a time.
func (c Clock) At(t time.Time) flows.Time { return flows.At(c.began.Add(t.Sub(c.began))) }

// Now returns the present time.
func (c Clock) Now() flows.Time { return c.At(time.Now()) }

// peerFlows ties a peer's part of the log to the matrix that it counts: that of ud where it runs, and else that of udp.
type peerFlows struct {
	*flowlog.Peer
	matrix *matrixState
	// advert and local are the rails that the flows' five-tuples are of.
	advert *snapshot.Advert
	local  []snapshot.Rail
	class  probe.Class
}

// A pendingBurst is not yet in the log, as the fate of a probe is still open.
type pendingBurst struct {
	*burst
	round *round
}

// flowMatrix returns the matrix whose flows are logged, or nil.
func (p *Peer) flowMatrix() *matrixState {
	if m := p.matrices[classify.UD]; m != nil && slices.ContainsFunc(m.cells, func(c cell) bool { return c.probed }) {
		return m
	}
	return p.matrices[classify.UDP]
}

// followFlows brings the log in step with the peers and their matrices.
func (pr *Prober) followFlows(now time.Time) {
	logged := map[*flowlog.Peer]peerFlows{}
	for _, peer := range pr.Peers {
		m, ip := peer.flowMatrix(), peer.matrices[classify.UDP]
		if !m.fits(pr.Rails, peer) || len(m.cells) == 0 {
			peer.forgetFlows()
			continue
		}
		if peer.flows.matrix != m || peer.flows.advert.Name != peer.Advert.Name {
			peer.forgetFlows()
			added := pr.Flows.Add(peer.Advert.Name, m.rows, m.columns, pr.Clock.At(now))
			peer.flows = peerFlows{Peer: added, matrix: m, advert: peer.Advert, local: pr.Rails}
		}
		f := &peer.flows
		_, traceable := m.method.Method.(probe.FlowTracer)
		for k, c := range m.cells {
			if !sameFlows(m.method.Name(), &f.local[c.Src], &pr.Rails[c.Src], &f.advert.Rails[c.Dst], &peer.Advert.Rails[c.Dst]) {
				f.Renew(k, pr.Clock.At(now))
			}
			known := flowlog.Cell{Probed: c.probed && !peer.silent, Traceable: traceable}
			if ip.fits(pr.Rails, peer) {
				known.Hops = ip.cells[k].hops
			}
			f.SetCell(k, known)
		}
		f.local, f.advert, f.class = pr.Rails, peer.Advert, pr.Class
		logged[f.Peer] = *f
	}
	pr.traceTargets.Store(&logged)
}

func (p *Peer) forgetFlows() {
	if p.flows.Peer != nil {
		p.flows.Remove()
	}
	p.flows = peerFlows{}
}

// sameFlows reports whether a cell's five-tuples have stayed the same. A rail that is down has none, and keeps its paths.
func sameFlows(method classify.Method, oldSrc, src, oldDst, dst *snapshot.Rail) bool {
	same := func(a, b netip.Addr) bool { return a == b || !a.IsValid() || !b.IsValid() }
	before, after := oldDst.Endpoints[method].Port, dst.Endpoints[method].Port
	return same(oldSrc.Address, src.Address) && same(oldDst.Address, dst.Address) && (before == after || before == 0 || after == 0)
}

// repeatProbes returns the extra probes that the log asks for.
func (pr *Prober) repeatProbes(r *round) (probes []probe.Probe) {
	if r.peer.flows.matrix != r.matrixState {
		return nil
	}
	passes := func(k int) bool { return r.cells[k].probed && r.cells[k].result == classify.Pass }
	repeats := r.peer.flows.Repeats(pr.Clock.Now(), passes)
	// Taking turns spreads the burst over the peer's rails, and each turn has another way back.
	for turn := 0; len(repeats) > 0; turn++ {
		for _, repeat := range repeats {
			p := r.cells[repeat.Cell].probeIn(probe.Flow(repeat.Way+turn%probe.Ways*probe.Ways), r.class)
			p.Repeat = true
			probes = append(probes, p)
		}
		repeats = slices.DeleteFunc(repeats, func(repeat flowlog.Repeat) bool { return repeat.Probes <= turn+1 })
	}
	return probes
}

// queueBursts takes those of a finished round that belong in the log.
func (r *round) queueBursts() {
	f := r.peer.flows
	if f.matrix != r.matrixState && (r.ud == nil || f.matrix != r.ud.matrixState) {
		return
	}
	for _, b := range r.bursts {
		r.peer.pending = append(r.peer.pending, pendingBurst{b, r})
	}
	slices.SortStableFunc(r.peer.pending, func(a, b pendingBurst) int { return a.began.Compare(b.began) })
}

func (b *burst) anySilent() bool {
	return slices.ContainsFunc(b.Outcomes(0), func(o probe.Outcome) bool { return o.Reason == classify.Timeout })
}

// awaitsReceipts reports whether a burst has silent probes, about which the peer was not asked after they had had their time.
func (pr *Prober) awaitsReceipts(p *Peer, b pendingBurst) bool {
	return p.asked.Sub(b.began) < pr.Timeout && b.anySilent()
}

// LogFlows records the bursts whose fate is known. One that stays open is dropped whole,
// as its echoes alone would speak for the fabric with nothing to speak against it.
func (pr *Prober) LogFlows() {
	until := time.Now()
	for _, peer := range pr.Peers {
		for len(peer.pending) > 0 {
			b := peer.pending[0]
			open := pr.awaitsReceipts(peer, b)
			if open && time.Since(b.began) < pr.Expiry() {
				break
			}
			if !open {
				pr.logBurst(peer, b)
			}
			peer.pending = slices.Delete(peer.pending, 0, 1)
		}
		if len(peer.pending) > 0 && peer.pending[0].began.Before(until) {
			until = peer.pending[0].began
		}
	}
	pr.Flows.Advance(pr.Clock.At(until))
}

// FlushFlows waits for the fate of the last probes, and records it.
func (pr *Prober) FlushFlows(ctx context.Context) {
	pr.LogFlows()
	if slices.ContainsFunc(pr.Peers, func(p *Peer) bool { return len(p.pending) > 0 }) {
		Sleep(ctx, pr.Timeout)
		pr.CollectReceipts(ctx)
		pr.LogFlows()
	}
}

func (pr *Prober) logBurst(peer *Peer, b pendingBurst) {
	f, r := peer.flows, b.round
	besideUD := f.matrix != r.matrixState
	if f.Peer == nil || besideUD && (r.ud == nil || f.matrix != r.ud.matrixState) {
		return
	}
	if pr.Watchdog.StalledSince(b.began) || peer.stalled.After(b.began) {
		return
	}
	outcomes := b.Outcomes(0)
	arrivals, known := b.arrivals(outcomes, peer.Advert)
	if !known {
		return
	}
	counted := map[flows.Kind][]flows.Probe{}
	for i, sent := range b.Probes {
		if arrivals[i] == classify.Unknown {
			continue
		}
		count := func(kind flows.Kind, way int, lost bool) {
			counted[kind] = append(counted[kind], flows.Probe{Flow: f.Flow(r.index(sent.Pair), way), Lost: lost})
		}
		arrived, o := arrivals[i] == classify.Pass, outcomes[i]
		switch {
		case sent.Size > 0:
			// A large probe follows a small one in the same flow, which is its control.
			if !besideUD && arrivals[i-1] == classify.Pass {
				count(flows.Large, sent.Flow.Out(), !arrived)
			}
		case besideUD:
			count(flows.IP, sent.Flow.Out(), !o.Echoed)
		default:
			count(flows.Small, sent.Flow.Out(), !arrived)
			if arrived && !refuses(peer.Advert, sent.Pair) {
				count(flows.Echoes, sent.Flow.Back(), !o.Echoed)
			}
			if o.Arrived.Known && o.Arrived.Rewritten(sent.Class) {
				count(flows.Rewritten, sent.Flow.Out(), true)
				f.SetRewrite(classify.Rewrite{Sent: sent.Class.TClass, Arrived: o.Arrived.TClass})
			}
		}
	}
	for kind, probes := range counted {
		f.Record(kind, pr.Clock.At(b.began), probes)
	}
}

// refuses reports whether the peer sends no echo on a cell, through a setting of its own.
func refuses(advert *snapshot.Advert, cell classify.Pair) bool {
	return slices.ContainsFunc(advert.Receipts.Refused, func(r snapshot.Refusal) bool { return r.Src == cell.Src && r.Dst == cell.Dst })
}

// arrivals says of each probe whether it reached the peer, unless the peer's receipts do not cover them.
// The loss of an echo is another flow's. A rail on which either end has dropped packets is no witness for either side.
func (b *burst) arrivals(outcomes []probe.Outcome, advert *snapshot.Advert) (results []classify.Result, known bool) {
	results = make([]classify.Result, len(outcomes))
	for i, o := range outcomes {
		switch {
		case !b.credible(b.Probes[i].Pair):
		case o.Echoed:
			results[i] = classify.Pass
		case o.Reason == classify.NoNeighbour:
			results[i] = classify.Fail
		case o.Reason == classify.Timeout:
			results[i] = advert.Receipts.Arrived(b.Seq(i))
			if results[i] == classify.Unknown || b.Remote.Token != advert.Token {
				return nil, false
			}
		}
	}
	return results, true
}
