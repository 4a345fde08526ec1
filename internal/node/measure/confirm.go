package measure

import (
	"context"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
)

const (
	// rcEvery is the pace of rc on a settled fabric: one cell a peer.
	rcEvery = time.Minute
	// rcLife lets one cell a minute cover an 8×8 matrix.
	rcLife = 90 * time.Minute
)

// A secondOpinion is the rc results against one peer, beside the ud matrix. A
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
func (o *secondOpinion) follow(ud *matrixState) {
	for p, known := range o.cells {
		if ud == nil || p.Src >= ud.rows || p.Dst >= ud.columns || ud.cells[ud.index(p)].result != known.basis ||
			time.Since(known.at) > rcLife {
			delete(o.cells, p)
		}
	}
}

func (o *secondOpinion) matrix(ud *matrixState) classify.Matrix {
	m := classify.NewMatrix(classify.RC, ud.rows, ud.columns)
	for _, c := range ud.cells {
		known, ok := o.cells[c.Pair]
		if !ok {
			known.Reason = classify.NotProbed
			if c.reason == classify.NoSuchRail {
				known.Reason = c.reason
			}
		}
		m.Cells[c.Src][c.Dst] = known.Cell
	}
	return m
}

// VerdictChanged lets the next Confirm try failing cells at once.
func (pr *Prober) VerdictChanged() { pr.confirming = backOff{} }

// Confirm runs rc where the report makes it due, and reports whether it did.
func (pr *Prober) Confirm(ctx context.Context, report classify.Report) (ran bool) {
	for _, peer := range pr.Peers {
		ud := peer.matrices[classify.UD]
		if !pr.runs(classify.RC) || ud == nil || peer.matrices[classify.RC] != nil || peer.Err != nil || peer.silent {
			continue
		}
		cells := pr.toConfirm(report, peer, ud)
		if cells == nil && peer.second.resting.due() {
			cells = peer.second.toCover(ud)
		}
		if len(cells) > 0 {
			pr.connect(ctx, peer, ud, cells)
			ran = true
		}
	}
	return ran
}

// toConfirm returns two failing cells, when a new verdict rests on such cells.
func (pr *Prober) toConfirm(report classify.Report, peer *Peer, ud *matrixState) (cells []classify.Pair) {
	agrees := slices.Contains(report.Peers, classify.PeerReport{Name: peer.Name(), Verdict: report.Verdict})
	if report.Confirmed || !report.Verdict.Below(classify.FullMesh) || !agrees || !pr.confirming.due() {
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
	pr.confirming.tried(pr.Interval)
	first := pr.rounds % len(cells)
	return slices.Compact([]classify.Pair{cells[first], cells[(first+len(cells)/2)%len(cells)]})
}

// toCover returns the cells that would make the rc matrix readable: the controls,
// and a chain through the rails. With those known, it returns one cell now and then.
func (o *secondOpinion) toCover(ud *matrixState) (cells []classify.Pair) {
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
func (m *matrixState) cleanCells() (clean []classify.Pair) {
	sound := func(k int) bool {
		return k >= 0 && m.cells[k].result == classify.Pass && !m.cells[k].dropped && !m.lostLately(k)
	}
	var crossing, losing int
	for k, c := range m.cells {
		if c.result != classify.Pass || !sound(m.control(c.Src)) || !sound(m.control(c.Dst)) {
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
func (pr *Prober) connect(ctx context.Context, peer *Peer, ud *matrixState, cells []classify.Pair) {
	var controls []classify.Pair
	for _, p := range cells {
		for _, rail := range []int{p.Src, p.Dst} {
			if control := (classify.Pair{Src: rail, Dst: rail}); !slices.Contains(controls, control) {
				controls = append(controls, control)
			}
		}
	}
	results := pr.probeRC(ctx, peer, ud, controls)
	cross := slices.DeleteFunc(slices.Clone(cells), func(p classify.Pair) bool { return !p.Cross() || !controlsPass(results, p) })
	var after map[classify.Pair]classify.Cell
	for p, c := range pr.probeRC(ctx, peer, ud, cross) {
		if c.Result == classify.Fail && after == nil {
			after = pr.probeRC(ctx, peer, ud, controls)
		}
		if c.Result != classify.Fail || controlsPass(after, p) {
			results[p] = c
		}
	}
	peer.second.record(ud, results, len(cells), 2*pr.Interval)
}

func (o *secondOpinion) record(ud *matrixState, results map[classify.Pair]classify.Cell, wanted int, rest time.Duration) {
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

func (pr *Prober) probeRC(ctx context.Context, peer *Peer, ud *matrixState, cells []classify.Pair) map[classify.Pair]classify.Cell {
	var probes []probe.Probe
	for _, p := range cells {
		probes = append(probes, ud.cells[ud.index(p)].next(pr.Class))
	}
	results := pr.try(ctx, pr.linkTo(peer, pr.method(classify.RC)), probes)
	for p, c := range results {
		if c.Result != classify.Unknown && ud.cells[ud.index(p)].probed {
			pr.addToTotals(classify.RC, probe.Probe{Pair: p, Class: pr.Class}, probe.Outcome{Result: c.Result, RTT: c.RTT})
		}
	}
	return results
}
