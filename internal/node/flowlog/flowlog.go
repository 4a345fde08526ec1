// Package flowlog keeps what a node has observed of each flow to each peer, and chooses the flows that deserve more
// probes or a trace. It sends nothing and reads no clock, so made-up evidence goes through the same code as real.
package flowlog

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
)

// latelyIntervals is how long ago something may be to count as lately: a few rounds, as a round may miss it.
const latelyIntervals = 6

// Log is safe for concurrent use, and so are its peers.
type Log struct {
	mu       sync.Mutex
	interval time.Duration
	peers    []*Peer
	revision uint64
	// started is the end of the first round, and until that of the last.
	started, until flows.Time
	stalls         []flows.Span
	// lastLoss is that of any flow.
	lastLoss flows.Time
	// orderedTraces is how many flows of each rail a check wants traced.
	orderedTraces int
	rails         []rail
}

// New returns an empty log for a node with that time between its rounds.
func New(interval time.Duration) *Log { return &Log{interval: interval, revision: 1} }

// Interval returns the time that the log's periods are measured in.
func (l *Log) Interval() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.interval
}

// SetInterval changes that time, before anything is recorded.
func (l *Log) SetInterval(interval time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.interval = interval
}

func (l *Log) within(intervals int, at, now flows.Time) bool {
	return at != 0 && now.Sub(at) < time.Duration(intervals)*l.interval
}

// A Peer is the part of the log for one peer.
type Peer struct {
	log      *Log
	observed flows.Peer
	cells    []cell
	flows    []flow
	// hopsRevision is the log's when a hop count last changed.
	hopsRevision uint64
	// noted lists the flows that have lost a probe, been rewritten or been traced. The others need no attention.
	noted    []int
	lastLoss flows.Time
	// owed holds the probes that a check has ordered, by flow.
	owed map[int]int
	// line holds the flows that are to be checked for a queue, and usualRTT is that of the others.
	line     []int
	usualRTT time.Duration
}

// Cell is what the prober knows of a cell.
type Cell struct {
	Hops int
	// Moved is set if one of its ports has been plugged in elsewhere since it last had a hop count.
	Moved bool
	// Probed is set if the cell is in the rounds, and Traceable if its flows can be traced.
	Probed, Traceable bool
}

type cell struct {
	Cell
	// born is when its flows got their five-tuples.
	born flows.Time
}

type flow struct {
	// firstLoss is the start of the latest run of losses.
	firstLoss, lastLoss, lastRewrite, lastArrival, traced flows.Time
	// paths has the latest last.
	paths []flows.Path
	// fastestMicros is its fastest round trip since they have all been slow, or 0.
	fastestMicros int32
	// pending is why the flow is to be traced again, whatever it loses.
	pending urgency
	// repeatsLeft is for how many more arrivals the flow is probed more often.
	repeatsLeft   int16
	noted, inLine bool
	// chosenForLoss is set if a loss called for its first trace, and stopped if its latest ended early while it was losing.
	chosenForLoss, stopped bool
}

// Add starts to count the flows to a peer.
func (l *Log) Add(name string, rows, columns int, now flows.Time) *Peer {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := &Peer{
		log:      l,
		observed: flows.Peer{Name: name, Began: now, Rows: rows, Columns: columns, Series: map[flows.Kind]flows.Series{}},
		cells:    slices.Repeat([]cell{{born: now}}, rows*columns),
		flows:    make([]flow, rows*columns*flows.Ways),
	}
	l.revision++
	p.hopsRevision, l.peers = l.revision, append(l.peers, p)
	l.rails = append(l.rails, make([]rail, max(0, rows-len(l.rails)))...)
	return p
}

// MarkBesideRDMA says that the flows are of udp, and that the log has the peer's RDMA flows too.
func (p *Peer) MarkBesideRDMA() {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	p.log.revision++
	p.observed.BesideRDMA, p.hopsRevision = true, p.log.revision // a reader takes it for a new peer
}

// Remove forgets the peer.
func (p *Peer) Remove() {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	p.log.peers = slices.DeleteFunc(p.log.peers, func(other *Peer) bool { return other == p })
}

// Flow returns the number of a cell's flow.
func (p *Peer) Flow(cell, way int) uint16 { return uint16(p.observed.Flow(cell, way)) }

// SetCell keeps the hop count that it has if there is no new one, unless a port has moved.
func (p *Peer) SetCell(k int, c Cell) {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	known := p.cells[k].Hops
	if c.Hops == 0 && !c.Moved {
		c.Hops = known
	}
	if known != 0 && c.Hops != known {
		p.doubtPaths(k)
	}
	if c.Hops != known {
		p.log.revision++
		p.hopsRevision = p.log.revision
	}
	p.cells[k].Cell = c
}

// Renew is for rails whose flows have new five-tuples, and so new paths.
func (p *Peer) Renew(renewal flows.Renewal) {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	p.log.revision++
	surplus := max(0, len(p.observed.Renewals)+1-flows.MostRenewals)
	p.observed.Renewals = append(p.observed.Renewals[surplus:], renewal)
	for k := range p.cells {
		if renewal.Touches(p.observed.Pair(k)) {
			p.renewCell(k, renewal.At)
		}
	}
}

func (p *Peer) renewCell(k int, now flows.Time) {
	p.cells[k].born = now
	for way := range flows.Ways {
		f := &p.flows[p.observed.Flow(k, way)]
		renewed := flow{paths: f.paths, noted: f.noted, inLine: f.inLine}
		if path := f.path(); path != nil {
			path.Until, path.Revision = now-1, p.log.revision
		}
		if f.traced != 0 && !f.chosenForLoss {
			renewed.traced, renewed.pending = f.traced, inDoubt
		}
		*f = renewed
	}
}

// Record counts the probes of a burst. Those of one kind must come in the order of their times.
func (p *Peer) Record(kind flows.Kind, at flows.Time, probes []flows.Probe) {
	l := p.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(probes) == 0 || kind == flows.IP && !l.within(latelyIntervals, p.lastLoss, at) {
		return
	}
	for _, probe := range probes {
		p.note(kind, probe, at)
	}
	l.revision++
	burst := flows.Burst{Span: flows.Span{From: at, To: at}, Runs: flows.RunsOf(probes), Revision: l.revision}
	p.observed.Series[kind] = append(p.observed.Series[kind], burst)
}

func (p *Peer) note(kind flows.Kind, probe flows.Probe, at flows.Time) {
	f := &p.flows[probe.Flow]
	switch {
	case kind == flows.Rewritten:
		f.lastRewrite = at
		p.watch(int(probe.Flow))
	case kind != flows.Small && kind != flows.Large:
	case probe.Lost:
		if f.lastLoss == 0 || f.lastArrival >= f.lastLoss && !p.log.within(latelyIntervals, f.lastLoss, at) {
			f.firstLoss = at
		}
		f.lastLoss, p.lastLoss, p.log.lastLoss = at, at, at
		if kind == flows.Small {
			f.repeatsLeft = repeatsAfterLoss
		}
		p.watch(int(probe.Flow))
	default:
		f.lastArrival = at
		f.repeatsLeft = max(0, f.repeatsLeft-1)
	}
}

func (p *Peer) watch(index int) {
	if !p.flows[index].noted {
		p.flows[index].noted = true
		p.noted = append(p.noted, index)
	}
}

// SetRewrite notes how the class of a probe was changed.
func (p *Peer) SetRewrite(how classify.Rewrite) {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	p.observed.Rewrite = how
}

// Advance says that every probe from before a time has been recorded, and lets the old counts and paths age.
func (l *Log) Advance(until flows.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.started, l.until = cmp.Or(l.started, until), max(l.until, until)
	scale := flows.Scale{Now: l.until, Interval: l.interval}
	for _, p := range l.peers {
		for kind, series := range p.observed.Series {
			p.observed.Series[kind] = series.Coarsen(scale)
		}
		p.forget(scale)
	}
	l.stalls = slices.DeleteFunc(l.stalls, func(s flows.Span) bool { return s.To < scale.Oldest() })
}

// NoteStall adds a time in which the process did not get to run.
func (l *Log) NoteStall(stall flows.Span) {
	const mostStalls = 32
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := len(l.stalls) - 1; last >= 0 && l.stalls[last].Overlaps(stall) {
		l.stalls[last].To = max(l.stalls[last].To, stall.To)
		return
	}
	l.stalls = append(l.stalls[max(0, len(l.stalls)-mostStalls+1):], stall)
}
