package measure

import (
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// flowStride spreads cells and traces over the flows: it shares no factor with their number.
const flowStride = 37

// A matrixState is what we know of one method's cells against one peer.
type matrixState struct {
	method        probe.Opened
	rows, columns int
	cells         []cell
	// localDrops is as it was last seen.
	localDrops dropCounts
	// open holds the recent rounds, which still take late echoes.
	open []*round
	// losing is set when the last round lost a probe on a cell that passes.
	losing bool
	history
}

type cell struct {
	classify.Pair
	result classify.Result
	reason classify.Reason
	at     time.Time
	// confirmedDown marks a failure that bursts have shown, and that one silent
	// probe a round keeps up.
	confirmedDown bool
	// lateUntil keeps the cell from failing after an echo that outlived its round.
	lateUntil time.Time
	// dropped is set when the cell last passed only after losing a probe.
	dropped bool
	// opened is the flow of the round's first probe, and flow that of the last other one.
	opened, flow probe.Flow
	hops         hopCount
	// route is valid when probed is: the cell can be probed in this round.
	route  snapshot.Route
	probed bool
}

// matrix returns the peer's matrix of a method, a new one if the rails have changed in number.
func (p *Peer) matrix(method probe.Opened, rows int) *matrixState {
	columns := len(p.Advert.Rails)
	m := p.matrices[method.Name()]
	if m != nil && m.rows == rows && m.columns == columns {
		return m
	}
	p.dropMatrix(method.Name())
	m = &matrixState{method: method, rows: rows, columns: columns, cells: make([]cell, rows*columns)}
	// Cells start at different flows, so that even a short burst uses every path.
	for i := range m.cells {
		m.cells[i] = cell{Pair: classify.Pair{Src: i / columns, Dst: i % columns}, reason: classify.NotProbed, flow: probe.Flow(flowStride * i)}
	}
	p.matrices[method.Name()] = m
	return m
}

func (p *Peer) dropMatrix(method classify.Method) {
	if m := p.matrices[method]; m != nil {
		for _, r := range m.open {
			r.close()
		}
		delete(p.matrices, method)
	}
}

// sparing is true of rc, where every probe costs firmware commands, and every
// failure raises error counters.
func (m *matrixState) sparing() bool { return m.method.Use == probe.Confirming }

func (m *matrixState) index(p classify.Pair) int { return p.Src*m.columns + p.Dst }

// control returns the index of a rail's same-rail cell, or -1 if one end lacks the rail.
func (m *matrixState) control(rail int) int {
	if rail >= min(m.rows, m.columns) {
		return -1
	}
	return m.index(classify.Pair{Src: rail, Dst: rail})
}

// passes reports whether a rail's control does.
func (m *matrixState) passes(rail int) bool {
	return m.control(rail) >= 0 && m.cells[m.control(rail)].result == classify.Pass
}

// fits reports whether the matrix was made for these rails.
func (m *matrixState) fits(local []snapshot.Rail, peer *Peer) bool {
	return m != nil && m.rows == len(local) && m.columns == len(peer.Advert.Rails)
}

func (c *cell) probeIn(flow probe.Flow, class probe.Class) probe.Probe {
	return probe.Probe{Pair: c.Pair, Flow: flow, Class: class, Route: c.route}
}

// first returns the cell's first probe of a round. All cells take the same flow, and so
// one socket or queue pair a rail, which is far cheaper. Their addresses spread them over the paths.
func (c *cell) first(round int, class probe.Class) probe.Probe {
	c.opened = probe.Flow(round)
	return c.probeIn(c.opened, class)
}

// next returns a probe in the cell's next flow.
func (c *cell) next(class probe.Class) probe.Probe {
	c.flow++
	if c.flow == c.opened {
		c.flow++
	}
	return c.probeIn(c.flow, class)
}

// set records a result, and reports whether it is another than before.
func (c *cell) set(result classify.Result, reason classify.Reason, now time.Time) (changed bool) {
	changed = c.result != result
	c.result, c.reason, c.at, c.confirmedDown = result, reason, now, false
	return changed
}

// evidence returns the matrix as the classifier reads it.
func (m *matrixState) evidence(expiry time.Duration) classify.Matrix {
	matrix := classify.NewMatrix(m.method.Name(), m.rows, m.columns)
	now, skip := time.Now(), m.worstRound()
	for i := range m.cells {
		c := &m.cells[i]
		out := classify.Cell{Result: c.result, Reason: c.reason, Hops: c.hops.count}
		if c.result != classify.Unknown && now.Sub(c.at) > expiry {
			out.Result, out.Reason = classify.Unknown, classify.NotProbed
		}
		if out.Result == classify.Pass {
			m.addRecent(&out, i, skip)
		}
		matrix.Cells[c.Src][c.Dst] = out
	}
	return matrix
}

// fullSize returns the largest payload that both ends of a cell can take.
func fullSize(method classify.Method, src, dst *snapshot.Rail) int {
	return max(probe.HeaderSize, min(src.Endpoints[method].MTU, dst.Endpoints[method].MTU))
}
