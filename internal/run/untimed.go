package run

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file gives times to counts that have none of their own, by spreading them evenly over the time that they are of.

// A spreader builds a series. It takes the flows in the order of their numbers.
type spreader struct {
	scale  flows.Scale
	bursts map[flows.Span]flows.Runs
	// flow is the one that is being added, and counts what it has so far.
	flow   int
	counts map[flows.Span]snapshot.Losses
}

func newSpreader(scale flows.Scale) *spreader {
	return &spreader{scale: scale, bursts: map[flows.Span]flows.Runs{}, counts: map[flows.Span]snapshot.Losses{}}
}

// ages is a stretch of the past.
type ages struct{ newest, oldest time.Duration }

// add spreads probes that were all lost, or all not. The phase, from 0 to 1, says where in each one's share of the time it falls.
func (s *spreader) add(flow, probes int, lost bool, during ages, phase float64) {
	const mostSlots = 12
	if flow != s.flow {
		s.endFlow()
		s.flow = flow
	}
	// No flow counts for more than it can have sent.
	probes = min(probes, flows.MostInABurst*(2+int(2*(during.oldest-during.newest)/s.scale.Interval)))
	slots := min(probes, mostSlots)
	for slot := range slots {
		age := during.newest + time.Duration(float64(during.oldest-during.newest)*(float64(slot)+phase)/float64(slots))
		period, exact := s.scale.Period(s.scale.Now.Add(-age))
		if exact {
			period.To = period.From
		}
		count := snapshot.Losses{probes*(slot+1)/slots - probes*slot/slots, 0}
		if lost {
			count[1] = count[0]
		}
		s.counts[period] = s.counts[period].Add(count)
	}
}

func (s *spreader) endFlow() {
	for period, count := range s.counts {
		s.bursts[period] = s.bursts[period].Append(s.flow, count.Sent(), count.Lost())
	}
	clear(s.counts)
}

func (s *spreader) series() (series flows.Series) {
	s.endFlow()
	for _, period := range slices.SortedFunc(maps.Keys(s.bursts), func(a, b flows.Span) int { return cmp.Compare(a.From, b.From) }) {
		series = append(series, flows.Burst{Span: period, Runs: s.bursts[period]})
	}
	return series
}

// spreaders holds one for each kind of series.
type spreaders struct {
	scale  flows.Scale
	byKind map[flows.Kind]*spreader
}

func (s *spreaders) of(kind flows.Kind) *spreader {
	if s.byKind == nil {
		s.byKind = map[flows.Kind]*spreader{}
	}
	if s.byKind[kind] == nil {
		s.byKind[kind] = newSpreader(s.scale)
	}
	return s.byKind[kind]
}

func (s *spreaders) series() map[flows.Kind]flows.Series {
	all := map[flows.Kind]flows.Series{}
	for kind, one := range s.byKind {
		all[kind] = one.series()
	}
	return all
}

// shareOf deals a count out evenly, and returns the part of one of several takers.
func shareOf(count, taker, takers int) int { return count*(taker+1)/takers - count*taker/takers }

// phaseOf scatters the probes of different flows over the time.
func phaseOf(flow int) float64 {
	const goldenRatio = 0.6180339887
	position := float64(flow) * goldenRatio
	return position - float64(int(position))
}

func factsOf(n classify.Node) *snapshot.Evidence {
	e := &snapshot.Evidence{Node: n.Name}
	for _, r := range n.Rails {
		e.Rails = append(e.Rails, snapshot.PortFacts{
			State: r.State, Gateway: r.Gateway, Model: r.Model, Firmware: r.Firmware, MTU: r.MTU, RateGbps: r.RateGbps,
		})
	}
	return e
}

func linksOf(e classify.Evidence) (links []classify.Link) {
	for _, p := range e.Peers {
		links = append(links, classify.Link{Peer: p.Name, Matrices: p.Matrices})
	}
	return links
}

// fromMatrices returns the counts of the cells that pass as flows, for a run of the first release or of mori.
// The cells that fail are left to elimination.
func fromMatrices(n classify.Node, links []classify.Link, at time.Time) *snapshot.Evidence {
	const interval = time.Second // as in a check
	e, now := factsOf(n), max(0, flows.At(at))
	e.Interval, e.Flows = interval, &flows.Report{Time: now, Until: now}
	for _, l := range links {
		// A ud matrix has counts, where the other methods have one probe a cell.
		k := slices.IndexFunc(l.Matrices, func(m classify.Matrix) bool { return m.Method == classify.UD })
		if k < 0 {
			k = slices.IndexFunc(l.Matrices, func(m classify.Matrix) bool { return m.Method.RDMA() })
		}
		if k < 0 {
			continue
		}
		p := flows.Peer{Name: l.Peer}
		p.Rows, p.Columns = l.Matrices[k].Size()
		p.Hops, p.Series = make([]int, p.Cells()), spreadMatrix(&p, l.Matrices[k], flows.Scale{Now: now, Interval: interval})
		for _, m := range l.Matrices {
			for cell := 0; cell < len(p.Hops) && m.Method == classify.UDP; cell++ {
				p.Hops[cell] = m.At(p.Pair(cell).Src, p.Pair(cell).Dst).Hops
			}
		}
		if p.Cells() > 0 {
			e.Flows.Peers = append(e.Flows.Peers, p)
		}
	}
	return e
}

func spreadMatrix(p *flows.Peer, m classify.Matrix, scale flows.Scale) map[flows.Kind]flows.Series {
	const rounds = 12 // that a cell's counts are of
	all, during := spreaders{scale: scale}, ages{0, rounds * scale.Interval}
	for flow := range p.Cells() * flows.Ways {
		pair := p.Pair(p.Cell(flow))
		c, way := m.At(pair.Src, pair.Dst), (p.Way(flow)+p.Cell(flow))%flows.Ways
		if c.Result != classify.Pass {
			continue
		}
		add := func(kind flows.Kind, sent, lost int) {
			lost = max(0, min(lost, sent))
			all.of(kind).add(flow, shareOf(lost, way, flows.Ways), true, during, phaseOf(flow))
			all.of(kind).add(flow, shareOf(sent-lost, way, flows.Ways), false, during, phaseOf(flow))
		}
		// A loss with no receipt counts half for each way.
		back := c.LostBack + (c.Lost-c.LostOut-c.LostBack)/2
		add(flows.Small, max(1, c.Sent), c.Lost-back)
		if c.Sent > 0 {
			add(flows.Echoes, c.Sent-(c.Lost-back), back)
			add(flows.Large, c.LargeSent, c.LargeLost)
		}
	}
	return all.series()
}
