package diagnose

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/fabric/topology"
)

// This file counts the sessions' probes into a model's groups.

// A binned burst is one with its place in time.
type binned struct {
	*flows.Burst
	bin int
}

// A gatherer works on one session at a time, and keeps its memory for the next.
type gatherer struct {
	*model
	design *design
	// stalls holds each node's, by the reader's clock.
	stalls map[string][]flows.Span
	// untraced is set where traces do not follow the probes, so that no flow has a path.
	untraced bool

	session *topology.Session
	// echoes is set while the series is of the peer's answers, which run the other way and have no traces.
	echoes bool
	// onePath is set on InfiniBand, where all flows of a cell have the same two addresses, and so the same path.
	onePath bool
	// firstPath holds, for each flow, one more than the index of its first path, or 0.
	firstPath []int32
	// legs has one for each flow while its path is not known, as many again for the time before each renewal, and then one for each path.
	legs []leg
	// untracedLegs is how many come before those of the paths.
	untracedLegs int
	// columns lists the bins that the session has probes in, and counts has a row of them for each cell, and then for each path.
	columns []int
	counts  []locate.Clean
	groups  []*locate.Group
	// apart lists the flows that are not simply counted with their cells, as they have a path or a loss.
	apart []int
	// sums has a row for each of the halves, and entries is one row without its empty columns.
	halves  []half
	sums    []locate.Clean
	entries []entry
}

// A half is the way up from a port, or down to one, of the flows with no path that go equally high.
type half struct {
	way
	side direction
}

type entry struct {
	bin int
	locate.Clean
}

// A leg is what has been counted of a way.
type leg struct {
	// lossy is nil if it has lost nothing. lastColumn is one more than that of its latest probe, or 0.
	lossy      *locate.Flow
	lastColumn int32
}

func (d *Diagnosis) newGatherer(symptom classify.Symptom) *gatherer {
	g := &gatherer{model: d.newModel(symptom), design: &d.design, untraced: d.misled, stalls: map[string][]flows.Span{}}
	for _, n := range d.nodes {
		for i := 0; n.Flows != nil && i < len(n.Flows.Stalls); i++ {
			g.stalls[n.Node] = append(g.stalls[n.Node], n.Flows.Stalls[i].Shift(n.Flows.Skew))
		}
	}
	return g
}

// gather takes the flows that stand for the jobs', or else the udp flows beside them.
func (d *Diagnosis) gather(symptom classify.Symptom, besideRDMA bool) *model {
	g := d.newGatherer(symptom)
	for _, s := range d.Map.Sessions {
		if s.BesideRDMA != besideRDMA {
			continue
		}
		g.session, g.echoes = s, false
		switch symptom {
		case classify.LargeLost:
			g.add(s.Series[flows.Large])
		case classify.ClassRewritten:
			g.add(arrivals(s.Peer, flows.Rewritten, flaggedAsLost))
		default:
			g.add(s.Series[flows.Small])
			g.echoes = true
			g.add(s.Series[flows.Echoes])
		}
	}
	return g.model
}

// usable returns the bursts that have a bin. A node that was stalled is no witness for either side,
// and nor are counts that were merged across a renewal, as each may be of two paths.
func (g *gatherer) usable(series flows.Series) (bursts []binned) {
	stalls := slices.Concat(g.stalls[g.session.From.Node], g.stalls[g.session.Name])
	for i := range series {
		span := series[i].Shift(g.session.From.Flows.Skew)
		bin, fits := g.clock.binOf(span)
		stalled := span.From == span.To && slices.ContainsFunc(stalls, span.Overlaps)
		within := func(r flows.Renewal) bool { return series[i].From < r.At && r.At <= series[i].To }
		if fits && !stalled && !slices.ContainsFunc(g.session.Renewals, within) {
			bursts = append(bursts, binned{&series[i], bin})
		}
	}
	return bursts
}

func cleared[T any](slice []T, size int) []T {
	slice = slices.Grow(slice[:0], size)[:size]
	clear(slice)
	return slice
}

func (g *gatherer) add(series flows.Series) {
	bursts, s := g.usable(series), g.session
	if len(bursts) == 0 {
		return
	}
	count := s.Cells() * flows.Ways
	g.onePath = len(s.Paths) == 0 && slices.ContainsFunc(s.Src, func(p *topology.Port) bool { return p.Leaf.Captured != nil })
	g.untracedLegs = count * (1 + len(s.Renewals))
	g.firstPath, g.legs, g.columns = cleared(g.firstPath, count), cleared(g.legs, g.untracedLegs+len(s.Paths)), g.columns[:0]
	for i := len(s.Paths) - 1; i >= 0 && !g.echoes && !g.untraced; i-- {
		g.firstPath[s.Paths[i].Flow] = int32(i + 1)
	}
	for _, b := range bursts {
		g.columns = append(g.columns, b.bin)
		g.markLossy(b)
	}
	g.columns = slices.Compact(g.columns)
	g.counts = cleared(g.counts, (s.Cells()+len(s.Paths))*len(g.columns))
	g.apart = g.apart[:0]
	for flow := range count {
		if g.isApart(flow) {
			g.apart = append(g.apart, flow)
		}
	}
	undated := count - len(g.apart)
	column := len(g.columns) - 1
	for _, b := range slices.Backward(bursts) {
		if g.columns[column] != b.bin {
			column--
		}
		undated -= g.noteLast(b, column, undated)
	}
	for _, b := range bursts {
		if g.columns[column] != b.bin {
			column++
		}
		g.countByCell(b, column)
		g.countApart(b, column)
	}
	g.addCounts()
}

// legOf returns the leg that a flow's probes of some time count for: that of the path which it had throughout, if any.
// A path that is not known holds until the flow's next renewal.
func (g *gatherer) legOf(flow int, during flows.Span) int {
	if g.onePath {
		return g.session.Cell(flow)
	}
	paths := g.session.Paths
	for i := int(g.firstPath[flow]) - 1; i >= 0 && i < len(paths) && paths[i].Flow == flow; i++ {
		if g.session.Holds(i, during) {
			return g.untracedLegs + i
		}
	}
	for i, r := range g.session.Renewals {
		if during.To < r.At && r.Touches(g.session.Pair(g.session.Cell(flow))) {
			return flow + (1+i)*len(g.firstPath)
		}
	}
	return flow
}

// wayOf returns that of a leg, and whether the fabric is built to carry it.
func (g *gatherer) wayOf(leg int) (w way, carried bool) {
	s := g.session
	if i := leg - g.untracedLegs; i >= 0 {
		w = tracedWay(s, i)
	} else {
		w = untracedWay(s, leg%len(g.firstPath))
	}
	carried = g.design.joins(w.src, w.dst)
	if g.echoes {
		w.src, w.dst = w.dst, w.src
	}
	return w, carried
}

func (g *gatherer) markLossy(b binned) {
	for _, r := range b.Runs {
		for flow := int(r.First); r.Lost > 0 && flow < r.End(); flow++ {
			k := g.legOf(flow, b.Span)
			if g.legs[k].lossy != nil {
				continue
			}
			w, carried := g.wayOf(k)
			if !carried {
				continue
			}
			f := &locate.Flow{ID: len(g.lossy)}
			g.legs[k].lossy, g.lossy = f, append(g.lossy, w)
			g.groups = g.appendGroups(g.groups[:0], &w)
			for _, group := range g.groups {
				group.AddLossy(f)
			}
		}
	}
}

func (g *gatherer) isApart(flow int) bool {
	for k := flow; k < g.untracedLegs; k += len(g.firstPath) {
		if g.legs[k].lossy != nil {
			return true
		}
	}
	return g.onePath || g.firstPath[flow] != 0
}

// noteLast takes the bursts newest first, until no flow is left without the column of its latest probe. It returns how many it has dated.
func (g *gatherer) noteLast(b binned, column, undated int) (dated int) {
	for i := 0; i < len(b.Runs) && dated < undated; i++ {
		for flow := int(b.Runs[i].First); flow < b.Runs[i].End(); flow++ {
			if g.legs[flow].lastColumn == 0 && !g.isApart(flow) {
				g.legs[flow].lastColumn = int32(column + 1)
				dated++
			}
		}
	}
	return dated
}

// countByCell counts every flow for its cell. An old burst's runs go round all cells many times.
func (g *gatherer) countByCell(b binned, column int) {
	cells, width := g.session.Cells(), len(g.columns)
	var ofAll locate.Clean
	for _, r := range b.Runs {
		rounds, cell := uint32(r.Count)/uint32(cells), int(uint32(r.First)%uint32(cells))
		ofAll.Add(locate.Clean{Passed: rounds * uint32(r.Sent), Samples: rounds})
		for range int(r.Count) - int(rounds)*cells {
			g.counts[cell*width+column].Add(locate.Clean{Passed: uint32(r.Sent), Samples: 1})
			cell++
			if cell == cells {
				cell = 0
			}
		}
	}
	for cell := 0; cell < cells && ofAll.Samples > 0; cell++ {
		g.counts[cell*width+column].Add(ofAll)
	}
}

// countApart moves the probes of the flows that are apart from their cells to their legs.
func (g *gatherer) countApart(b binned, column int) {
	width, apart := len(g.columns), g.apart
	for _, r := range b.Runs {
		for len(apart) > 0 && apart[0] < int(r.First) {
			apart = apart[1:]
		}
		for ; len(apart) > 0 && apart[0] < r.End(); apart = apart[1:] {
			ofCell := &g.counts[g.rowOf(apart[0])*width+column]
			ofCell.Passed -= uint32(r.Sent)
			ofCell.Samples--
			k := g.legOf(apart[0], b.Span)
			if l := &g.legs[k]; l.lossy != nil {
				l.lossy.Add(b.bin, int(r.Sent-r.Lost), int(r.Lost))
			} else {
				g.counts[g.rowOf(k)*width+column].Add(locate.Clean{Passed: uint32(r.Sent), Samples: 1})
				l.lastColumn = int32(column + 1)
			}
		}
	}
}

func (g *gatherer) rowOf(leg int) int {
	if leg >= g.untracedLegs {
		return g.session.Cells() + leg - g.untracedLegs
	}
	return int(uint32(leg) % uint32(g.session.Cells()))
}

// addCounts adds the rows of the flows that have lost nothing to their groups. Those of the cells are first summed by their halves.
func (g *gatherer) addCounts() {
	cells, width := g.session.Cells(), len(g.columns)
	for k, l := range g.legs {
		if l.lastColumn > 0 {
			g.counts[g.rowOf(k)*width+int(l.lastColumn)-1].Last++
		}
	}
	g.halves, g.sums = g.halves[:0], g.sums[:0]
	for cell := range cells {
		w, carried := g.wayOf(cell)
		for side := upward; side < directions && carried; side++ {
			sum := g.sumOf(half{w, side})
			for column, c := range g.counts[cell*width:][:width] {
				sum[column].Add(c)
			}
		}
	}
	for i, h := range g.halves {
		g.groups = g.appendHalf(g.groups[:0], &h.way, h.side)
		g.listEntries(g.sums[i*width:][:width])
		g.addEntries()
	}
	for i := range g.session.Paths {
		g.listEntries(g.counts[(cells+i)*width:][:width])
		if len(g.entries) == 0 {
			continue
		}
		if w, carried := g.wayOf(g.untracedLegs + i); carried {
			g.groups = g.appendGroups(g.groups[:0], &w)
			g.addEntries()
		}
	}
}

func (h *half) port() *topology.Port {
	if h.side == upward {
		return h.src
	}
	return h.dst
}

func (h *half) hasGroupsOf(o *half) bool {
	return h.port() == o.port() && h.side == o.side && h.high == o.high && (h.src.Leaf == h.dst.Leaf) == (o.src.Leaf == o.dst.Leaf)
}

// sumOf returns the row of a half.
func (g *gatherer) sumOf(h half) []locate.Clean {
	width, k := len(g.columns), 0
	for k < len(g.halves) && !h.hasGroupsOf(&g.halves[k]) {
		k++
	}
	if k == len(g.halves) {
		g.halves, g.sums = append(g.halves, h), append(g.sums, make([]locate.Clean, width)...)
	}
	return g.sums[k*width:][:width]
}

func (g *gatherer) listEntries(row []locate.Clean) {
	g.entries = g.entries[:0]
	for column, c := range row {
		if c.Passed > 0 {
			g.entries = append(g.entries, entry{g.columns[column], c})
		}
	}
}

func (g *gatherer) addEntries() {
	for i := 0; i < len(g.groups) && len(g.entries) > 0; i++ {
		clean := g.cleanOf(g.groups[i])
		for _, e := range g.entries {
			clean[e.bin].Add(e.Clean)
		}
	}
}
