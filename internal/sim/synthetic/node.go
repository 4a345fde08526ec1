package synthetic

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/node/flowlog"
	"github.com/railscope/railscope/internal/snapshot"
)

// A node is one exporter at work. The real flow log chooses its repeats and traces, and keeps its counts.
// Only its rounds are made up, after those of package measure.
type node struct {
	*Player
	number   int
	random   *rand.Rand
	process  uint32
	log      *flowlog.Log
	sessions []*session
	// out holds the faults that the sessions' routes avoid.
	out []*Fault

	rounds, steps                   int
	nextRound, nextTrace, refreshed time.Duration
	// pending holds the bursts of the last round, which are recorded once its time-outs have passed.
	pending []burst
	due     time.Duration
}

// A session is the flows to one peer.
type session struct {
	*flowlog.Peer
	to int
	// drawn is when its flows got their routes.
	drawn time.Duration
	// routes and faults are by flow.
	routes []route
	faults [][]meeting
	// failed marks the cells that have been shown to pass nothing. nextWay is that of each cell's next retry.
	failed  []bool
	nextWay []int
	// largeLost holds the rounds of the last two large probes that were lost.
	largeLost [2]int
}

// A meeting is a fault on a route, after some routers.
type meeting struct {
	*Fault
	passed int
}

type burst struct {
	*session
	kind   flows.Kind
	at     time.Duration
	probes []flows.Probe
	// echoes is filled in only on a fabric that has queues.
	echoes []flowlog.Echo
}

func (p *Player) start(number int) *node {
	n := &node{Player: p, number: number, random: rand.New(rand.NewPCG(p.Seed, uint64(number)+2))}
	n.restart(time.Duration(n.random.Int64N(int64(interval))))
	return n
}

func (n *node) clock(at time.Duration) flows.Time {
	return flows.At(n.began.Add(at + n.Ahead[n.number]))
}

// restart gives the node a new process, whose flows have new source ports.
func (n *node) restart(at time.Duration) {
	n.process, n.log, n.sessions, n.pending = n.random.Uint32(), flowlog.New(interval), nil, nil
	n.nextRound, n.nextTrace = at, at+timeout
	cells := n.Rails * n.Rails
	for _, ring := range n.rings {
		to := ring[n.number]
		if slices.ContainsFunc(n.sessions, func(s *session) bool { return s.to == to }) {
			continue
		}
		s := &session{
			Peer: n.log.Add(n.NameOf(to), n.Rails, n.Rails, n.clock(at)), to: to, largeLost: [2]int{-allLargeRounds, -allLargeRounds},
			routes: make([]route, cells*flows.Ways), faults: make([][]meeting, cells*flows.Ways), failed: make([]bool, cells),
			nextWay: make([]int, cells),
		}
		n.drawRoutes(s, at)
		for cell := range cells {
			s.SetCell(cell, flowlog.Cell{Hops: s.routes[cell].routers + 1, Probed: true, Traceable: true})
		}
		n.sessions = append(n.sessions, s)
	}
}

func (n *node) drawRoutes(s *session, at time.Duration) {
	s.drawn = at
	for flow := range s.routes {
		cell := flow % len(s.failed)
		s.routes[flow] = n.forward(n.route(n.number, cell/n.Rails, s.to, cell%n.Rails, n.random), n.out)
		s.faults[flow] = n.meetings(&s.routes[flow])
		s.nextWay[cell] = n.random.IntN(flows.Ways)
	}
}

// followRestart gives a session other routes if its peer has come back with new queue pairs, and the switches hash those.
func (n *node) followRestart(s *session, at time.Duration) {
	restarted := func(p Pause) bool { return p.Node == s.to && p.Restarts && s.drawn < p.End && p.End <= at }
	if !n.HashesQueuePairs || !slices.ContainsFunc(n.Pauses, restarted) {
		return
	}
	n.drawRoutes(s, at)
	renewal := flows.Renewal{At: n.clock(at)}
	for rail := range n.Rails {
		renewal.Dst = append(renewal.Dst, rail)
	}
	s.Renew(renewal)
}

// reroute gives the flows the routes of a time.
func (n *node) reroute(at time.Duration) {
	out := n.withdrawn(at)
	if slices.Equal(out, n.out) {
		return
	}
	n.out = out
	for _, s := range n.sessions {
		for flow, r := range s.routes {
			s.routes[flow] = n.forward(r, out)
			s.faults[flow] = n.meetings(&s.routes[flow])
		}
	}
}

func (n *node) meetings(r *route) (met []meeting) {
	for k := range n.Faults {
		if passed, ok := r.meets(&n.Faults[k]); ok {
			met = append(met, meeting{&n.Faults[k], passed})
		}
	}
	return met
}

func (n *node) runUntil(end time.Duration) {
	for {
		at := min(n.nextRound, n.nextTrace)
		if n.pending != nil && n.due <= min(at, end) {
			n.record()
		}
		pause, paused := n.paused(n.number, at)
		switch {
		case at > end, paused && pause.End > end:
			return
		case paused && pause.Restarts:
			n.restart(pause.End)
		case paused:
			n.log.NoteStall(flows.Span{From: n.clock(pause.Start), To: n.clock(pause.End)})
			n.nextRound, n.nextTrace = max(n.nextRound, pause.End+timeout), max(n.nextTrace, pause.End)
		case at == n.nextRound:
			n.round(at)
		default:
			n.trace(at)
		}
	}
}

func (n *node) record() {
	for _, b := range n.pending {
		b.Record(b.kind, n.clock(b.at), b.probes)
		if b.echoes != nil {
			b.RecordEchoes(n.clock(b.at), b.echoes, 0)
		}
	}
	n.pending = nil
	n.log.Advance(n.clock(n.due))
}

// A flapping part is down for flapDown in every flapPeriod.
const flapDown, flapPeriod = 6 * time.Second, 20 * time.Second

// passes returns the chance that a packet gets past the faults that lie before some routers.
func passes(met []meeting, at time.Duration, routers int, kind flows.Kind) float64 {
	chance := 1.0
	for _, m := range met {
		switch {
		case at < m.Start, m.End > 0 && at >= m.End, m.passed >= routers:
		case m.withdrawn(at): // only a packet that has no other way comes here
			return 0
		case m.LargeOnly && kind != flows.Large, m.RoCEOnly && kind == flows.IP:
		case !m.Flapping || (at-m.Start)%flapPeriod < flapDown:
			chance *= 1 - m.Loss
		}
	}
	return chance
}

// send adds a probe to a burst, and reports whether it arrives.
func (n *node) send(b *burst, cell, way int) bool {
	const beyondAll = 6 // routers
	flow := b.Flow(cell, way)
	met := b.faults[flow]
	if b.kind == flows.IP || n.Traces == Sprayed { // udp takes its own paths
		r := n.forward(n.route(n.number, cell/n.Rails, b.to, cell%n.Rails, n.random), n.out)
		met = n.meetings(&r)
	}
	lost := n.random.Float64() >= passes(met, b.at, beyondAll, b.kind)*(1-n.Background)
	b.probes = append(b.probes, flows.Probe{Flow: flow, Lost: lost})
	if !lost && b.kind == flows.Small && n.queues {
		b.echoes = append(b.echoes, n.echo(b, cell, flow, met))
	}
	return !lost
}

// echo takes a way back of its own.
func (n *node) echo(b *burst, cell int, flow uint16, met []meeting) flowlog.Echo {
	const usualRTT = 20 * time.Microsecond
	e := flowlog.Echo{Flow: flow, RTT: usualRTT, Repeat: len(b.probes) > len(b.failed)}
	back := n.forward(n.route(b.to, cell%n.Rails, n.number, cell/n.Rails, n.random), n.out)
	for i, m := range slices.Concat(met, n.meetings(&back)) {
		if b.at >= m.Start && (m.End == 0 || b.at < m.End) {
			e.RTT += m.Delay
			e.Marked = e.Marked || i < len(met) && n.random.Float64() < m.Marks
		}
	}
	return e
}

// allLargeRounds is for how long every cell gets a large probe, once two have been lost.
const allLargeRounds = 12

func (n *node) round(at time.Duration) {
	n.reroute(at)
	n.rounds++
	n.nextRound, n.due, n.pending = at+interval, at, []burst{}
	for _, s := range n.sessions {
		if _, paused := n.paused(s.to, at); !paused {
			n.followRestart(s, at)
			n.retry(s, at, n.open(s, at))
		}
	}
	for _, b := range n.pending {
		if slices.ContainsFunc(b.probes, func(p flows.Probe) bool { return p.Lost }) {
			n.due = max(n.due, b.at+timeout)
		}
	}
}

// open sends one probe on each cell, a large one from each rail, and the repeats. It returns the cells that are newly silent.
func (n *node) open(s *session, at time.Duration) (silent []int) {
	way, allLarge := n.rounds%flows.Ways, n.rounds-s.largeLost[0] < allLargeRounds
	small, large := burst{session: s, kind: flows.Small, at: at}, burst{session: s, kind: flows.Large, at: at}
	small.probes = make([]flows.Probe, 0, 2*len(s.failed))
	for cell := range s.failed {
		if !n.send(&small, cell, way) {
			if !s.failed[cell] {
				silent = append(silent, cell)
			}
			continue
		}
		s.failed[cell] = false
		if (allLarge || cell%n.Rails == (cell/n.Rails+n.rounds)%n.Rails) && !n.send(&large, cell, way) {
			s.largeLost = [2]int{s.largeLost[1], n.rounds}
		}
	}
	for _, repeat := range s.Repeats(n.clock(at), func(cell int) bool { return !s.failed[cell] }) {
		for range repeat.Probes {
			if n.send(&small, repeat.Cell, repeat.Way) {
				silent = slices.DeleteFunc(silent, func(cell int) bool { return cell == repeat.Cell })
			}
		}
	}
	n.pending = append(n.pending, small, large)
	if silent != nil || slices.Contains(s.failed, true) {
		ip := burst{session: s, kind: flows.IP, at: at}
		for cell := range s.failed {
			n.send(&ip, cell, way)
		}
		n.pending = append(n.pending, ip)
	}
	return silent
}

// retry sends many flows on the silent cells and one on each other, until each has an echo or has failed.
func (n *node) retry(s *session, at time.Duration, silent []int) {
	for _, count := range []int{7, 24} {
		if len(silent) == 0 {
			return
		}
		at += timeout
		b := burst{session: s, kind: flows.Small, at: at}
		var still []int
		for cell := range s.failed {
			probes, answered := 1, !slices.Contains(silent, cell)
			if !answered {
				probes = count
			}
			for range probes {
				s.nextWay[cell] = (s.nextWay[cell] + 1) % flows.Ways
				answered = n.send(&b, cell, s.nextWay[cell]) || answered
			}
			if !answered {
				still = append(still, cell)
			}
		}
		n.pending, silent = append(n.pending, b), still
	}
	for _, cell := range silent {
		s.failed[cell] = true
	}
}

func (n *node) trace(at time.Duration) {
	const pace, refreshEvery, unanswered = 2 * time.Second, 30 * time.Second, 0.02
	n.reroute(at)
	refresh := at-n.refreshed > refreshEvery
	if refresh {
		n.refreshed = at
	}
	traces := n.log.NextTraces(n.clock(at), n.steps, refresh, n.random)
	n.steps, n.nextTrace = n.steps+1, at+pace
	if len(traces) == 0 {
		n.nextTrace = at + interval
	}
	for _, t := range traces {
		s := n.sessions[slices.IndexFunc(n.sessions, func(s *session) bool { return s.Peer == t.Peer })]
		r := n.ofTrace(s.routes[t.Flow], n.out, n.random)
		path, met := n.Clos.trace(&r, n.random), n.meetings(&r)
		for i := range path {
			if n.random.Float64() >= passes(met, at, i+2, flows.Small)*(1-unanswered) {
				path[i] = netip.Addr{}
			}
		}
		t.Found(path, n.clock(at))
	}
}

func (n *node) evidence(at time.Duration, since snapshot.Cursor) *snapshot.Evidence {
	if since.Process != n.process {
		since.Revision = 0
	}
	e := &snapshot.Evidence{
		Version: snapshot.Version, Node: n.NameOf(n.number), Process: n.process, Verdict: classify.FullMesh,
		Interval: interval, Flows: n.log.Report(n.clock(at), since.Revision),
	}
	for rail := range n.Rails {
		e.Rails = append(e.Rails, snapshot.PortFacts{
			State: classify.Up, Gateway: n.gateway(n.number, rail), Model: "MT4129", Firmware: "28.41.1000", MTU: 9000, RateGbps: 400,
		})
	}
	return e
}
