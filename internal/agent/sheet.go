package agent

import (
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// A sheet is what we know of one method's cells against one peer.
type sheet struct {
	method        probe.Method
	rows, columns int
	cells         []cell
	// trouble is the sum of both ends' trouble counters, as last seen.
	trouble uint32
	// open holds the recent trials, which still take late echoes.
	open []*trial
	// losing is set when the last trial lost a probe on a cell that passes.
	losing bool
	history
}

type cell struct {
	classify.Pair
	result classify.Result
	reason classify.Reason
	at     time.Time
	// convicted marks a failure that was earned by a burst, and that one silent
	// probe a round keeps up.
	convicted bool
	// slowUntil holds off a conviction after an echo that outlived its round.
	slowUntil time.Time
	// dropped is set when the cell last passed only after losing a probe.
	dropped bool
	// opened is the flow of the round's first probe, and flow that of the last other one.
	opened, flow probe.Flow
	hops         int
	// route is valid when probed is: the cell can be probed in this round.
	route  snapshot.Route
	probed bool
}

// sheet returns the remote's sheet for a method, a new one if the rails have changed in number.
func (r *remote) sheet(method probe.Method, rows int) *sheet {
	columns := len(r.advert.Rails)
	s := r.sheets[method.Name()]
	if s != nil && s.rows == rows && s.columns == columns {
		return s
	}
	r.dropSheet(method.Name())
	s = &sheet{method: method, rows: rows, columns: columns, cells: make([]cell, rows*columns)}
	// Cells start at different flows, so that even a short burst uses every path.
	for i := range s.cells {
		s.cells[i] = cell{Pair: classify.Pair{Src: i / columns, Dst: i % columns}, reason: classify.NotProbed, flow: probe.Flow(37 * i)}
	}
	r.sheets[method.Name()] = s
	return s
}

func (r *remote) dropSheet(method classify.Method) {
	if s := r.sheets[method]; s != nil {
		for _, t := range s.open {
			t.close()
		}
		delete(r.sheets, method)
	}
}

func (s *sheet) index(p classify.Pair) int { return p.Src*s.columns + p.Dst }

// control returns the index of a rail's same-rail cell, or -1 if one end lacks the rail.
func (s *sheet) control(rail int) int {
	if rail >= min(s.rows, s.columns) {
		return -1
	}
	return s.index(classify.Pair{Src: rail, Dst: rail})
}

// first returns the cell's first probe of a round. All cells take the same flow, and so
// one socket or queue pair a rail, which is far cheaper. Their addresses spread them over the paths.
func (c *cell) first(round int, class probe.Class) probe.Probe {
	c.opened = probe.Flow(round)
	return probe.Probe{Pair: c.Pair, Flow: c.opened, Class: class, Route: c.route}
}

// next returns a probe in the cell's next flow.
func (c *cell) next(class probe.Class) probe.Probe {
	if c.flow++; c.flow == c.opened {
		c.flow++
	}
	return probe.Probe{Pair: c.Pair, Flow: c.flow, Class: class, Route: c.route}
}

// set records a result, and reports whether it is another than before.
func (c *cell) set(result classify.Result, reason classify.Reason, now time.Time) (changed bool) {
	changed = c.result != result
	c.result, c.reason, c.at, c.convicted = result, reason, now, false
	return changed
}

// matrix returns the sheet as evidence.
func (s *sheet) matrix(expiry time.Duration) classify.Matrix {
	m := classify.NewMatrix(s.method.Name(), s.rows, s.columns)
	now, skip := time.Now(), s.worstRound()
	for i := range s.cells {
		c := &s.cells[i]
		out := classify.Cell{Result: c.result, Reason: c.reason, Hops: c.hops}
		if c.result != classify.Unknown && now.Sub(c.at) > expiry {
			out.Result, out.Reason = classify.Unknown, classify.NotProbed
		}
		if out.Result == classify.Pass {
			s.addRecent(&out, i, skip)
		}
		m.Cells[c.Src][c.Dst] = out
	}
	return m
}
