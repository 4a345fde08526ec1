package topology

import (
	"cmp"
	"math"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
)

// This file scores the absence of a switch or cable from the traces. Each trace that could have crossed it, and did not,
// makes that likelier. Scores are natural logarithms of odds, and docs/model.md has the formula.

const (
	// absenceOdds is the prior against an absence, beyond one in as many as there are links.
	absenceOdds = 12
	// stopPenalty is taken off for a trace that may have gone into the part and stopped. It is
	// twice what it takes to cancel the score of a part that is there and does not answer.
	stopPenalty = 2
	// mostWeighed traces are enough for a share of one in a thousand.
	mostWeighed = 50_000
)

// A survey weighs the traces against the map, without the parts that are known to be out.
type survey struct {
	*Map
	out map[Element]bool
	// needed is the score of an absence.
	needed float64
	// anyTrace is set where traces do not follow the probes, so that those of losing flows are a fair sample too.
	anyTrace bool
	// atLeaf holds the traces from or to each leaf, and crossings when each switch was crossed. Both are by its index, and made when needed.
	atLeaf    [][]*trace
	crossings [][]flows.Time
}

func (m *Map) newSurvey() *survey {
	s := &survey{Map: m, out: map[Element]bool{}, needed: absenceOdds + math.Log(float64(1+len(m.Links)))}
	if m.Unpinned { // each trace is then a new draw, and a balancer may shun a busy link for a while
		s.needed *= 2
	}
	return s
}

func (s *survey) index() {
	if s.atLeaf != nil {
		return
	}
	s.atLeaf, s.crossings = make([][]*trace, len(s.Switches)), make([][]flows.Time, len(s.Switches))
	for i := range s.traces {
		t := &s.traces[i]
		if t.src.Leaf.Unread || t.dst.Leaf.Unread {
			continue
		}
		for _, leaf := range [...]*Switch{t.src.Leaf, t.dst.Leaf} {
			s.atLeaf[leaf.Index] = append(s.atLeaf[leaf.Index], t)
		}
		for step := range len(t.path()) - 1 {
			if upper := t.switchAt(step); upper != nil {
				s.crossings[upper.Index] = append(s.crossings[upper.Index], t.crossedAt(step))
			}
		}
	}
}

func (t *trace) time() flows.Time { return t.clock(t.observed().Traced) }

// since returns the traces around an element that are later than its last crossing, the newest first.
func (s *survey) since(e Element) (traces []*trace) {
	s.index()
	leaves, within := e.switches()[0].Leaves(), make([]bool, len(s.Switches))
	for _, leaf := range leaves {
		within[leaf.Index] = true
	}
	crossed := e.use().crossed
	for _, leaf := range leaves {
		for _, t := range s.atLeaf[leaf.Index] {
			if t.time() > crossed && (t.src.Leaf == leaf || !within[t.src.Leaf.Index]) {
				traces = append(traces, t)
			}
		}
	}
	slices.SortFunc(traces, func(a, b *trace) int { return cmp.Compare(b.time(), a.time()) })
	return traces[:min(len(traces), mostWeighed)]
}

// live counts the cables of a link that can carry flows.
func (s *survey) live(l *Link) (count int) {
	if l == nil || s.out[Element{Switch: l.Lower}] || s.out[Element{Switch: l.Upper}] {
		return 0
	}
	for _, c := range l.Cables {
		if e := (Element{Cable: c}); !s.out[e] && !e.removed() {
			count++
		}
	}
	return count
}

// members counts those of a switch's ECMP group. It errs on the high side, which makes any absence less sure.
func (s *survey) members(lower *Switch) float64 {
	count := len(lower.PerhapsAbove)
	for _, l := range lower.Uplinks {
		count += s.live(l)
	}
	return float64(count)
}

// shareOf returns how many of the flows over some links cross an element.
func (s *survey) shareOf(e Element, links ...*Link) float64 {
	for _, l := range links {
		if e.Cable != nil && e.Cable.Link == l {
			return 1 / float64(s.live(l))
		}
		if e.Switch == l.Upper {
			return 1
		}
	}
	return 0
}

// share returns the chance that ECMP sends a flow between two leaves across an element.
func (s *survey) share(e Element, src, dst *Switch, hops int) (share float64) {
	// A fabric's last choice may have a single member, and the map may lack another.
	const most = 0.5
	members := s.members(src)
	for _, up := range src.Uplinks {
		if s.live(up) == 0 {
			continue
		}
		chance := float64(s.live(up)) / members
		if hops == ThreeTiers {
			share += chance * s.shareByCores(e, up, dst)
		} else if down := dst.Uplink(up.Upper); s.live(down) > 0 {
			share += chance * s.shareOf(e, up, down)
		}
	}
	return min(share, most)
}

func (s *survey) shareByCores(e Element, up *Link, dst *Switch) (share float64) {
	members := s.members(up.Upper)
	for _, toCore := range up.Upper.Uplinks {
		for i := 0; i < len(toCore.Upper.Below) && s.live(toCore) > 0; i++ {
			spine := toCore.Upper.Below[i]
			if down := dst.Uplink(spine); s.live(down) > 0 && s.live(spine.Uplink(toCore.Upper)) > 0 {
				share += float64(s.live(toCore)) / members * s.shareOf(e, up, toCore, spine.Uplink(toCore.Upper), down)
				break
			}
		}
	}
	return share
}

// routedVia reports whether a trace's route has an element, and whether that is known.
func (s *survey) routedVia(t *trace, e Element) (via, known bool) {
	known = true
	for step := range t.path() {
		lower, upper, _ := t.link(step)
		c := s.cableOf(t, step)
		via = via || e.Switch != nil && t.switchAt(step) == e.Switch || e.Cable != nil && c == e.Cable
		onItsLink := e.Cable != nil && lower == e.Cable.Link.Lower && upper == e.Cable.Link.Upper
		known = known && t.switchAt(step) != nil && (c != nil || !onItsLink)
	}
	return via, known
}

// An absence is what the traces since an element's last crossing say.
type absence struct {
	// score is that of the traces that went another way, and net the highest that the latest few have, less their stops.
	score, net float64
	// stops counts those that may have ended in it.
	stops int
}

// weigh stops once the net score is enough.
func (s *survey) weigh(e Element, traces []*trace, enough float64, neighbours ...neighbour) (a absence) {
	type leafPair struct{ src, dst *Switch }
	shares := map[leafPair]float64{}
	for _, t := range traces {
		pair := leafPair{t.src.Leaf, t.dst.Leaf}
		share, known := shares[pair]
		if !known {
			share = s.share(e, pair.src, pair.dst, t.hops)
			shares[pair] = share
		}
		path := t.observed()
		via, known := s.routedVia(t, e)
		switch {
		case share == 0:
		case path.ForLoss && !s.anyTrace && known && !via:
		case via || !known || path.Answered != 0:
			a.stops++
		default:
			a.score += admit(neighbours, t.time(), -math.Log1p(-share), s.needed)
		}
		a.net = max(a.net, a.score-stopPenalty*float64(a.stops))
		if a.net >= enough {
			break
		}
	}
	return a
}

// A neighbour is a switch that flows across some element must cross too. While it was out itself, they say nothing of that element.
type neighbour struct {
	// crossings holds those that are not later than the last trace weighed, oldest first.
	crossings []flows.Time
	// inGap is the score since the last of the others.
	inGap float64
}

func (s *survey) neighboursOf(e Element) (all []neighbour) {
	switches := e.switches()
	if e.Switch != nil {
		switches = slices.Concat(e.Switch.Below, e.Switch.Above)
	}
	for _, n := range switches {
		if n.Tier != classify.TierLeaf && n.crossed > e.use().crossed && !s.out[Element{Switch: n}] &&
			(e.Switch == nil || n.Tier == classify.TierSpine) {
			slices.Sort(s.crossings[n.Index])
			all = append(all, neighbour{crossings: s.crossings[n.Index]})
		}
	}
	return all
}

// admit returns how much of a trace's score counts. Between two crossings of a neighbour, only a part of what is needed does.
func admit(all []neighbour, at flows.Time, score, needed float64) float64 {
	const leastGaps = 4
	for i := range all {
		n := &all[i]
		for len(n.crossings) > 0 && n.crossings[len(n.crossings)-1] > at {
			n.crossings, n.inGap = n.crossings[:len(n.crossings)-1], 0
		}
		score = min(score, max(0, needed/leastGaps-n.inGap))
	}
	for i := range all {
		all[i].inGap += score
	}
	return score
}
