package agent

import (
	"context"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
)

const (
	// rcEvery is the pace of rc on a settled fabric: one cell a peer.
	rcEvery = time.Minute
	// rcLife lets one cell a minute cover an 8×8 matrix.
	rcLife = 90 * time.Minute
)

// A secondOpinion is the rc results against one peer, beside a ud sheet. A
// connection is one flow, so it can only agree with a failure, never make one.
type secondOpinion struct {
	cells map[classify.Pair]opinion
	turn  int
	next  time.Time
	// failures counts the attempts in a row that failed where ud loses nothing.
	failures int
	resting  backOff
}

type opinion struct {
	classify.Cell
	// basis is the ud result at the time.
	basis classify.Result
	at    time.Time
}

// follow drops the results that ud has overtaken.
func (o *secondOpinion) follow(ud *sheet) {
	for p, known := range o.cells {
		if ud == nil || p.Src >= ud.rows || p.Dst >= ud.columns || ud.cells[ud.index(p)].result != known.basis || time.Since(known.at) > rcLife {
			delete(o.cells, p)
		}
	}
}

func (o *secondOpinion) matrix(ud *sheet) classify.Matrix {
	m := classify.NewMatrix(classify.RC, ud.rows, ud.columns)
	for _, c := range ud.cells {
		known, ok := o.cells[c.Pair]
		if !ok {
			if known.Reason = classify.NotProbed; c.reason == classify.NoSuchRail {
				known.Reason = c.reason
			}
		}
		m.Cells[c.Src][c.Dst] = known.Cell
	}
	return m
}

// corroborate runs rc where it is due, and reports whether it did.
func (a *Agent) corroborate(ctx context.Context) (ran bool) {
	for _, r := range a.remotes {
		ud := r.sheets[classify.UD]
		if a.method(classify.RC) == nil || a.survey != nil || ud == nil || r.sheets[classify.RC] != nil || r.err != nil || r.silent {
			continue
		}
		cells := a.toConfirm(r, ud)
		if cells == nil && r.second.resting.due() {
			cells = r.second.toCover(ud)
		}
		if len(cells) > 0 {
			a.connect(ctx, r, ud, cells)
			ran = true
		}
	}
	return ran
}

// toConfirm returns two failing cells, when a new verdict rests on such cells.
func (a *Agent) toConfirm(r *remote, ud *sheet) (cells []classify.Pair) {
	agrees := slices.Contains(a.report.Peers, classify.PeerReport{Name: r.name(), Verdict: a.report.Verdict})
	if a.report.Confirmed || !a.report.Verdict.Below(classify.FullMesh) || !agrees || !a.confirming.due() {
		return nil
	}
	for _, c := range ud.cells {
		if c.Cross() && c.result == classify.Fail && ud.passes(c.Src) && ud.passes(c.Dst) {
			cells = append(cells, c.Pair)
		}
	}
	if len(cells) == 0 {
		return nil
	}
	a.confirming.tried(a.Interval)
	first := a.round % len(cells)
	return slices.Compact([]classify.Pair{cells[first], cells[(first+len(cells)/2)%len(cells)]})
}

func (s *sheet) passes(rail int) bool {
	return s.control(rail) >= 0 && s.cells[s.control(rail)].result == classify.Pass
}

// toCover returns the cells that would make the rc matrix readable: the controls,
// and a chain through the rails. With those known, it returns one cell now and then.
func (o *secondOpinion) toCover(ud *sheet) (cells []classify.Pair) {
	clean := ud.cleanCells()
	chained := map[int]bool{}
	for _, c := range clean {
		link := c.Src < c.Dst && !chained[c.Src]
		chained[c.Src] = chained[c.Src] || link
		if _, known := o.cells[c]; !known && (link || !c.Cross()) {
			cells = append(cells, c)
		}
	}
	if len(cells) == 0 && len(clean) > 0 && time.Now().After(o.next) {
		o.turn++
		cells = append(cells, clean[o.turn%len(clean)])
	}
	if len(cells) > 0 {
		o.next = time.Now().Add(rcEvery)
	}
	return cells
}

// cleanCells returns the cells on which a connection, with its one flow, is safe:
// they and their controls lose nothing. Where many cells lose some, a spine may be
// dropping flows, and none is safe.
func (s *sheet) cleanCells() (clean []classify.Pair) {
	sound := func(k int) bool {
		return k >= 0 && s.cells[k].result == classify.Pass && !s.cells[k].dropped && !s.lostLately(k)
	}
	var crossing, losing int
	for k, c := range s.cells {
		if c.result != classify.Pass || !sound(s.control(c.Src)) || !sound(s.control(c.Dst)) {
			continue
		}
		if c.Cross() {
			crossing++
		}
		if sound(k) {
			clean = append(clean, c.Pair)
		} else {
			losing++
		}
	}
	if 4*losing > crossing {
		return nil
	}
	return clean
}

// connect probes the cells with rc: their controls, then those of them whose
// controls passed, and after a failure the controls again.
func (a *Agent) connect(ctx context.Context, r *remote, ud *sheet, cells []classify.Pair) {
	var controls []classify.Pair
	for _, p := range cells {
		for _, rail := range []int{p.Src, p.Dst} {
			if control := (classify.Pair{Src: rail, Dst: rail}); !slices.Contains(controls, control) {
				controls = append(controls, control)
			}
		}
	}
	results := a.probeRC(ctx, r, ud, controls)
	cross := slices.DeleteFunc(slices.Clone(cells), func(p classify.Pair) bool { return !p.Cross() || !controlsPass(results, p) })
	var after map[classify.Pair]classify.Cell
	for p, c := range a.probeRC(ctx, r, ud, cross) {
		if c.Result == classify.Fail && after == nil {
			after = a.probeRC(ctx, r, ud, controls)
		}
		if c.Result != classify.Fail || controlsPass(after, p) {
			results[p] = c
		}
	}
	r.second.record(ud, results, len(cells), 2*a.Interval)
}

func (o *secondOpinion) record(ud *sheet, results map[classify.Pair]classify.Cell, wanted int, rest time.Duration) {
	if o.cells == nil {
		o.cells = map[classify.Pair]opinion{}
	}
	surprised, known := false, 0
	for p, c := range results {
		basis := ud.cells[ud.index(p)].result
		switch {
		case c.Result == classify.Fail && basis == classify.Pass:
			surprised = true
			delete(o.cells, p)
		case c.Result != classify.Unknown:
			o.cells[p], known = opinion{c, basis, time.Now()}, known+1
		}
	}
	switch {
	case surprised:
		o.failures++
		o.resting.tried(rest)
	case known < wanted:
		o.resting.tried(rest)
	default:
		o.failures, o.resting = 0, backOff{}
	}
}

func (a *Agent) probeRC(ctx context.Context, r *remote, ud *sheet, cells []classify.Pair) map[classify.Pair]classify.Cell {
	var probes []probe.Probe
	for _, p := range cells {
		probes = append(probes, ud.cells[ud.index(p)].next(a.Class))
	}
	results := a.try(ctx, link{a.Hub, r.Peer, a.method(classify.RC), a.rails, r.advert}, probes)
	for p, c := range results {
		if c.Result != classify.Unknown && ud.cells[ud.index(p)].probed {
			a.count(classify.RC, probe.Probe{Pair: p}, probe.Outcome{Result: c.Result, RTT: c.RTT})
		}
	}
	return results
}
