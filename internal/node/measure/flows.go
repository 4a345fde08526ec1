package measure

import (
	"context"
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

// flowMatrix returns the matrix whose flows stand for the jobs', or nil.
func (p *Peer) flowMatrix() *matrixState {
	if m := p.matrices[classify.UD]; m != nil && slices.ContainsFunc(m.cells, func(c cell) bool { return c.probed }) {
		return m
	}
	return p.matrices[classify.UDP]
}

// besideRDMA returns the udp matrix if some of the RDMA flows cannot be traced, and else nil.
func (pr *Prober) besideRDMA(p *Peer) *matrixState {
	ud, udp := p.flowMatrix(), p.matrices[classify.UDP]
	if ud == udp || !ud.fits(pr.Rails, p) || !udp.fits(pr.Rails, p) {
		return nil
	}
	for k, c := range ud.cells {
		if c.probed && udp.cells[k].probed && !ud.canTrace(&pr.Rails[c.Src]) {
			return udp
		}
	}
	return nil
}

func (m *matrixState) canTrace(from *snapshot.Rail) bool {
	tracer, ok := m.method.Method.(probe.FlowTracer)
	return ok && tracer.CanTrace(from)
}

// followFlows brings the log in step with the peers and their matrices.
func (pr *Prober) followFlows(now time.Time) {
	logged := map[*flowlog.Peer]peerFlows{}
	for _, peer := range pr.Peers {
		pr.follow(peer, &peer.flows, peer.flowMatrix(), pr.Clock.At(now))
		pr.follow(peer, &peer.besideRDMA, pr.besideRDMA(peer), pr.Clock.At(now))
		for _, f := range []peerFlows{peer.flows, peer.besideRDMA} {
			if f.Peer != nil {
				logged[f.Peer] = f
			}
		}
	}
	pr.traceTargets.Store(&logged)
}

func (pr *Prober) follow(peer *Peer, f *peerFlows, m *matrixState, now flows.Time) {
	if !m.fits(pr.Rails, peer) || len(m.cells) == 0 {
		f.forget()
		return
	}
	beside, ip := f == &peer.besideRDMA, peer.matrices[classify.UDP]
	if f.matrix != m || f.advert.Name != peer.Advert.Name {
		f.forget()
		*f = peerFlows{Peer: pr.Flows.Add(peer.Advert.Name, m.rows, m.columns, now), matrix: m, advert: peer.Advert, local: pr.Rails}
		if beside {
			f.MarkBesideRDMA()
		}
	}
	method := m.method.Name()
	renewal := flows.Renewal{At: now, Src: newEnds(method, f.local, pr.Rails), Dst: newEnds(method, f.advert.Rails, peer.Advert.Rails)}
	if renewal.Src != nil || renewal.Dst != nil {
		f.Renew(renewal)
	}
	for k, c := range m.cells {
		src := &pr.Rails[c.Src]
		known := flowlog.Cell{Probed: c.probed && !peer.silent, Traceable: m.canTrace(src)}
		if beside && peer.flows.matrix.canTrace(src) {
			known.Traceable = false
		}
		if ip.fits(pr.Rails, peer) {
			known.Hops, known.Moved = ip.cells[k].hops.count, ip.cells[k].hops.forgotten()
		}
		f.SetCell(k, known)
	}
	f.local, f.advert, f.class = lastEnds(method, f.local, pr.Rails), lastAdvert(method, f.advert, peer.Advert), pr.Class
}

func (f *peerFlows) forget() {
	if f.Peer != nil {
		f.Remove()
	}
	*f = peerFlows{}
}

func (p *Peer) forgetFlows() {
	p.flows.forget()
	p.besideRDMA.forget()
}

// newEnds returns the rails whose flows have other five-tuples than they had.
func newEnds(method classify.Method, old, now []snapshot.Rail) (rails []int) {
	for i := range now {
		if !sameEnd(method, &old[i], &now[i]) {
			rails = append(rails, i)
		}
	}
	return rails
}

// sameEnd reports whether all that switches may hash of a rail has stayed the same.
// A rail that is down has none of it, and keeps its paths.
func sameEnd(method classify.Method, old, now *snapshot.Rail) bool {
	before, after := old.Endpoints[method], now.Endpoints[method]
	sameAddress := old.Address == now.Address || !old.Address.IsValid() || !now.Address.IsValid()
	samePorts := before.Port == after.Port && before.SourcePort == after.SourcePort || before.Port == 0 || after.Port == 0
	sameQueues := slices.Equal(before.Queues, after.Queues) || len(before.Queues) == 0 || len(after.Queues) == 0
	return sameAddress && samePorts && sameQueues
}

// lastEnds returns the rails, with each that has lost a method's endpoint as it last was. It may come back with another.
func lastEnds(method classify.Method, old, now []snapshot.Rail) []snapshot.Rail {
	rails := now
	for i := range now {
		_, wasOpen := old[i].Endpoints[method]
		_, isOpen := now[i].Endpoints[method]
		if wasOpen && !isOpen {
			rails = slices.Clone(rails)
			rails[i] = old[i]
		}
	}
	return rails
}

func lastAdvert(method classify.Method, old, now *snapshot.Advert) *snapshot.Advert {
	last := *now
	last.Rails = lastEnds(method, old.Rails, now.Rails)
	return &last
}

// flowsOf returns the part of the log that counts a matrix's probes, or nil.
func (p *Peer) flowsOf(m *matrixState) *peerFlows {
	switch m {
	case p.flows.matrix:
		return &p.flows
	case p.besideRDMA.matrix:
		return &p.besideRDMA
	default:
		return nil
	}
}

// repeatProbes returns the extra probes that the log asks for.
func (pr *Prober) repeatProbes(r *round) (probes []probe.Probe) {
	logged := r.peer.flowsOf(r.matrixState)
	if logged == nil {
		return nil
	}
	passes := func(k int) bool { return r.cells[k].probed && r.cells[k].result == classify.Pass }
	repeats := logged.Repeats(pr.Clock.Now(), passes)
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

// besideUD reports whether it is the udp round beside the ud flows that are logged.
func (r *round) besideUD() bool { return r.ud != nil && r.ud.matrixState == r.peer.flows.matrix }

// queueBursts takes those of a finished round that belong in the log.
func (r *round) queueBursts() {
	if r.peer.flowsOf(r.matrixState) == nil && !r.besideUD() {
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
	if pr.Watchdog.StalledSince(b.began) || peer.stalled.After(b.began) {
		return
	}
	b.round.doubtLateDrops(pr.Hub)
	outcomes := b.Outcomes(0)
	arrivals, known := b.arrivals(outcomes, peer.Advert)
	if !known {
		return
	}
	at := pr.Clock.At(b.began)
	if f := peer.flowsOf(b.round.matrixState); f != nil {
		for kind, probes := range f.count(b, outcomes, arrivals) {
			f.Record(kind, at, probes)
		}
		f.RecordEchoes(at, f.echoes(b, outcomes, arrivals), pr.Lag()+peer.Advert.Lag)
	}
	if !b.round.besideUD() {
		return
	}
	var roundTrips []flows.Probe
	for i, sent := range b.Probes {
		if arrivals[i] != classify.Unknown && sent.Size == 0 {
			flow := peer.flows.Flow(b.round.index(sent.Pair), sent.Flow.Out())
			roundTrips = append(roundTrips, flows.Probe{Flow: flow, Lost: !outcomes[i].Echoed})
		}
	}
	peer.flows.Record(flows.IP, at, roundTrips)
}

// count sorts the probes of a burst into the log's series.
func (f *peerFlows) count(b pendingBurst, outcomes []probe.Outcome, arrivals []classify.Result) map[flows.Kind][]flows.Probe {
	counted := map[flows.Kind][]flows.Probe{}
	for i, sent := range b.Probes {
		count := func(kind flows.Kind, way int, lost bool) {
			counted[kind] = append(counted[kind], flows.Probe{Flow: f.Flow(b.round.index(sent.Pair), way), Lost: lost})
		}
		arrived, o := arrivals[i] == classify.Pass, outcomes[i]
		switch {
		case arrivals[i] == classify.Unknown:
		case sent.Size > 0:
			// A large probe follows a small one in the same flow, which is its control.
			if arrivals[i-1] == classify.Pass {
				count(flows.Large, sent.Flow.Out(), !arrived)
			}
		default:
			count(flows.Small, sent.Flow.Out(), !arrived)
			if arrived && !refuses(b.round.peer.Advert, sent.Pair) {
				count(flows.Echoes, sent.Flow.Back(), !o.Echoed)
			}
			if o.Arrived.Known && o.Arrived.Rewritten(sent.Class) {
				count(flows.Rewritten, sent.Flow.Out(), true)
				f.SetRewrite(classify.Rewrite{Sent: sent.Class.TClass, Arrived: o.Arrived.TClass})
			}
		}
	}
	return counted
}

// echoes returns those of a burst's small probes.
func (f *peerFlows) echoes(b pendingBurst, outcomes []probe.Outcome, arrivals []classify.Result) []flowlog.Echo {
	echoes := make([]flowlog.Echo, 0, len(outcomes))
	for i, sent := range b.Probes {
		if o := outcomes[i]; o.Echoed && sent.Size == 0 && arrivals[i] == classify.Pass {
			echoes = append(echoes, flowlog.Echo{
				Flow: f.Flow(b.round.index(sent.Pair), sent.Flow.Out()), RTT: o.RTT, Marked: o.Arrived.Congested(sent.Class), Repeat: sent.Repeat,
			})
		}
	}
	return echoes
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
