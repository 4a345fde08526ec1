package measure

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// FlowLog keeps the one-way results of each flow to each peer, with its path. It is safe for concurrent use.
type FlowLog struct {
	interval time.Duration
	began    time.Time

	mu    sync.Mutex
	peers map[*Peer]*peerFlows
	// lastLoss is that of any flow.
	lastLoss moment
	class    probe.Class
	quota    int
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
	// recent holds every probe of the medium window, and older the counts of the long one. Both are oldest first.
	recent []loggedBurst
	older  []period
	// lastRewrite is that of any flow.
	lastRewrite moment
}

type flowCell struct {
	classify.Pair
	hops   int
	probed bool
	// reportsClass is set once an echo has said which class arrived, and rewrite is how the last that differed did.
	reportsClass bool
	rewrite      classify.Rewrite
	// trials is as in a CellFlows.
	trials snapshot.Losses
}

type flow struct {
	firstLoss, lastLoss, lastArrival, lastRewrite, traced moment
	path                                                  []netip.Addr
	reached                                               int32
	// repeatsLeft is for how many more arrivals the flow is probed more often.
	repeatsLeft int32
}

// A moment is the time since the log began, or 0 for never. It is a third of the size of a time.Time.
type moment time.Duration

func (l *FlowLog) moment(t time.Time) moment { return moment(max(1, t.Sub(l.began))) }

// within reports whether the moment was less than a while before another.
func (m moment) within(while time.Duration, now moment) bool {
	return m != 0 && time.Duration(now-m) < while
}

type loggedBurst struct {
	at     moment
	probes []loggedProbe
}

type loggedProbe struct {
	// flow is its index, and back the way of its echo.
	flow  uint16
	back  uint8
	marks marks
}

type marks uint8

const (
	lostOnTheWayOut marks = 1 << iota
	echoLost
	large
	repeated
	// rewritten marks a probe that arrived in another class, and unchanged one that is known to have kept its own.
	rewritten
	unchanged
	// overIP marks a udp probe beside flows of ud. It counts for its cell only.
	overIP
)

func (p loggedProbe) is(m marks) bool { return p.marks&m != 0 }

// count returns the probe as a tally of one, which is lost if it has any of the marks.
func (p loggedProbe) count(lost marks) snapshot.Losses {
	if p.is(lost) {
		return snapshot.Losses{1, 1}
	}
	return snapshot.Losses{1, 0}
}

// echo returns a small probe's echo as a probe of the flow back, if the peer has sent one.
func (p loggedProbe) echo() (echo loggedProbe, sent bool) {
	if echo.flow = p.flow/probe.Ways*probe.Ways + uint16(p.back); p.is(echoLost) {
		echo.marks = lostOnTheWayOut
	}
	return echo, !p.is(overIP | lostOnTheWayOut | large)
}

// A period is one step of the long window.
type period struct {
	began moment
	// counts is by flow.
	counts []periodCounts
}

// periodCounts holds how many were sent, and how many lost. The echoes are those that came back by the flow's way.
type periodCounts struct{ small, large, echoes pairOfCounts }

type pairOfCounts [2]uint16

func (c *pairOfCounts) add(t snapshot.Losses) { c[0], c[1] = c[0]+uint16(t[0]), c[1]+uint16(t[1]) }

func (c pairOfCounts) losses() snapshot.Losses { return snapshot.Losses{int32(c[0]), int32(c[1])} }

func newFlowLog(interval time.Duration) *FlowLog {
	return &FlowLog{interval: interval, began: time.Now(), peers: map[*Peer]*peerFlows{}}
}

// Interval returns the time that the windows are measured in.
func (l *FlowLog) Interval() time.Duration { return l.interval }

// SetInterval changes that time, before the log is used.
func (l *FlowLog) SetInterval(interval time.Duration) { l.interval = interval }

func (l *FlowLog) length(w snapshot.Window) time.Duration {
	return time.Duration(w.Intervals()) * l.interval
}

// follow brings the log in step with the peers and their matrices.
func (l *FlowLog) follow(local []snapshot.Rail, peers []*Peer, class probe.Class) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.class = class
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

// The budget for probing losing flows more often. One probe in 16 rounds would take too long to show a slight loss.
const (
	// RepeatsPerRound is for each peer, and is shared by the RepeatedFlows flows that lost a probe last.
	RepeatsPerRound = 48
	RepeatedFlows   = 8
	// RepeatsAfterLoss arrivals in a row clear a flow. One that loses 0.1% gets that far once in 20 times.
	RepeatsAfterLoss = 3000
	// RepeatsInLeaf is for each cell within one leaf, after a loss anywhere. Only these few cells tell a leaf from its uplinks.
	RepeatsInLeaf = 3
)

// repeats returns more probes for a few flows that lose some of theirs.
func (l *FlowLog) repeats(r *round) (probes []probe.Probe) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p, now := l.peers[r.peer], l.moment(time.Now())
	if p == nil || p.matrix != r.matrixState || !l.lastLoss.within(l.length(snapshot.Long), now) {
		return nil
	}
	for k, c := range p.cells {
		for turn := 0; turn < RepeatsInLeaf && c.hops > 0 && c.hops <= 2 && !c.Cross() && r.cells[k].probed && r.cells[k].result == classify.Pass; turn++ {
			repeat := r.cells[k].probeIn(probe.Flow((int(time.Duration(now)/l.interval)*RepeatsInLeaf+turn)%probe.Ways), r.class)
			repeat.Repeat = true
			probes = append(probes, repeat)
		}
	}
	var losing []int
	for i := range p.flows {
		// A flow with no arrival since its first loss may be dead, and then one probe is enough.
		if f, c := &p.flows[i], &r.cells[i/probe.Ways]; f.repeatsLeft > 0 && f.lastLoss.within(l.length(snapshot.Long), now) &&
			c.probed && c.result == classify.Pass && (f.lastLoss == f.firstLoss || f.lastArrival >= f.firstLoss) {
			losing = append(losing, i)
		}
	}
	slices.SortStableFunc(losing, func(a, b int) int { return cmp.Compare(p.flows[b].lastLoss, p.flows[a].lastLoss) })
	losing = losing[:min(len(losing), RepeatedFlows)]
	for _, i := range losing {
		for turn := range RepeatsPerRound / len(losing) {
			repeat := r.cells[i/probe.Ways].probeIn(probe.Flow(i%probe.Ways+turn%probe.Ways*probe.Ways), r.class)
			repeat.Repeat = true
			probes = append(probes, repeat)
		}
	}
	return probes
}

// record adds what a settled round shows.
func (l *FlowLog) record(r *round) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.peers[r.peer]
	if p == nil || p.matrix != r.matrixState && (r.ud == nil || p.matrix != r.ud.matrixState || len(r.cells) != len(p.cells)) {
		return
	}
	now := l.moment(r.began)
	p.recent = slices.DeleteFunc(p.recent, func(b loggedBurst) bool { return !b.at.within(l.length(snapshot.Medium)+l.interval, now) })
	if last := len(p.older) - 1; last < 0 || !p.older[last].began.within(l.length(snapshot.Medium), now) {
		p.older = slices.DeleteFunc(p.older, func(old period) bool { return !old.began.within(l.length(snapshot.Long), now) })
		p.older = append(p.older, period{now, make([]periodCounts, len(p.flows))})
	}
	for _, b := range r.bursts {
		logged := loggedBurst{l.moment(b.began), r.logged(b, p)}
		for _, one := range logged.probes {
			if one.is(overIP) {
				continue
			}
			counts := p.older[len(p.older)-1].counts
			if one.is(large) {
				counts[one.flow].large.add(one.count(lostOnTheWayOut))
			} else {
				counts[one.flow].small.add(one.count(lostOnTheWayOut))
			}
			if echo, sent := one.echo(); sent {
				counts[echo.flow].echoes.add(echo.count(lostOnTheWayOut))
			}
			if one.is(rewritten) {
				p.lastRewrite, p.flows[one.flow].lastRewrite = logged.at, logged.at
			}
			if one.is(lostOnTheWayOut) {
				l.lastLoss = now
			}
			p.flows[one.flow].note(one, logged.at, l.length(snapshot.Short))
		}
		p.recent = append(p.recent, logged)
	}
}

// logged returns the probes of a burst whose fate is known, and notes how their classes arrived.
func (r *round) logged(b *burst, p *peerFlows) []loggedProbe {
	besideUD := p.matrix != r.matrixState
	outcomes, probes := b.Outcomes(r.patience), make([]loggedProbe, 0, len(b.Probes))
	for i, sent := range b.Probes {
		arrived := b.arrival(i, outcomes[i])
		// A large probe follows a small one in the same flow, which is its control.
		if arrived == classify.Unknown || sent.Size > 0 && b.arrival(i-1, outcomes[i-1]) != classify.Pass {
			continue
		}
		one := loggedProbe{flow: uint16(r.index(sent.Pair)*probe.Ways + sent.Flow.Out()), back: uint8(sent.Flow.Back())}
		mark := func(m marks, holds bool) {
			if holds {
				one.marks |= m
			}
		}
		mark(lostOnTheWayOut, arrived == classify.Fail)
		mark(echoLost, arrived == classify.Pass && !outcomes[i].Echoed)
		mark(large, sent.Size > 0)
		mark(repeated, sent.Repeat)
		mark(overIP, besideUD)
		if class, c := outcomes[i].Arrived, &p.cells[one.flow/probe.Ways]; class.Known && !besideUD {
			mark(rewritten, class.Rewritten(sent.Class))
			mark(unchanged, !one.is(rewritten))
			if c.reportsClass = true; one.is(rewritten) {
				c.rewrite = classify.Rewrite{Src: c.Src, Dst: c.Dst, Sent: sent.Class.TClass, Arrived: class.TClass}
			}
		}
		probes = append(probes, one)
	}
	return probes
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
func (f *flow) note(p loggedProbe, at moment, while time.Duration) {
	if !p.is(lostOnTheWayOut) {
		f.lastArrival, f.repeatsLeft = at, max(0, f.repeatsLeft-1)
		return
	}
	if f.lastLoss == 0 || f.lastArrival >= f.lastLoss && !f.lastLoss.within(while, at) {
		f.firstLoss = at
	}
	if f.lastLoss = at; !p.is(large) {
		f.repeatsLeft = RepeatsAfterLoss
	}
}
