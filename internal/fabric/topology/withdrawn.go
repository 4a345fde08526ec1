package topology

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file finds the switches and cables that should be there, and carry no flow.

// namingOdds is by how much an element must explain the traces better than others would in its place.
const namingOdds = 10

// ConvergenceTime is how long before and after the first trace across a part that has returned its neighbours may change their routes.
const ConvergenceTime = 20 * time.Second

// A Withdrawal is one part that routing has taken out.
type Withdrawal struct {
	// Candidates has several where the same flows would cross them all.
	Candidates []Element
	// Since is when a trace last crossed it, or else the first that should have.
	Since flows.Time
	// Found is when it was first judged to be out.
	Found flows.Time
	// Ended is when traces were seen to cross it again, or 0.
	Ended flows.Time
}

// mapped is false on InfiniBand, and above the spines where each packet takes its own path, as the hops of one trace are then
// not neighbours.
func (s *survey) mapped(e Element) bool {
	if e.Captured() {
		return false
	}
	return !s.Unpinned || !slices.ContainsFunc(e.switches(), func(one *Switch) bool { return one.Tier == classify.TierCore })
}

// suspect reports whether an element may be absent. A flow that has it and has not moved still crosses it, however long ago its trace was.
func (s *survey) suspect(e Element) bool {
	u := e.use()
	unsure := func(one *Switch) bool { return one.OneWay || one.Unread || s.out[Element{Switch: one}] }
	return (!u.routed || u.left > u.crossed) && s.mapped(e) && !s.out[e] && !e.removed() && !slices.ContainsFunc(e.switches(), unsure)
}

// Withdrawals returns the remembered ones that still hold, and sets their cables' states. With search, it looks for more.
// Dead parts carry flows, and are not withdrawn. mayBeDead is true of those and of their fellow candidates.
// The remembered ones that have ended are returned too.
func (m *Map) Withdrawals(now flows.Time, search bool, dead []Element, mayBeDead func(Element) bool) (withdrawn, ended []Withdrawal) {
	s := m.newSurvey()
	for _, w := range m.recallWithdrawals() {
		if w.Ended != 0 {
			ended = append(ended, w)
		} else if !slices.Contains(dead, w.Candidates[0]) {
			withdrawn = append(withdrawn, w)
		}
	}
	withdrawn = append(withdrawn, m.capturedWithdrawals()...)
	for _, e := range dead {
		s.out[e] = true
	}
	slices.SortStableFunc(withdrawn, func(a, b Withdrawal) int { return len(a.Candidates) - len(b.Candidates) })
	for i, w := range withdrawn {
		if search {
			withdrawn[i].Candidates = s.narrow(w.Candidates)
		}
		s.takeOut(withdrawn[i])
	}
	converging := s.converging(now, ended)
	for e := range m.elements {
		if !search || !s.suspect(e) || mayBeDead(e) || converging[e] {
			continue
		}
		if w, found := s.examine(e); found {
			w.Found = now
			withdrawn = append(withdrawn, w)
			s.takeOut(w)
		}
	}
	return withdrawn, ended
}

// converging returns the elements around each switch that has only just returned, as its routing sessions come up one by one.
func (s *survey) converging(now flows.Time, ended []Withdrawal) map[Element]bool {
	near := map[Element]bool{}
	for _, w := range ended {
		for _, returned := range w.Candidates {
			if returned.Switch == nil || w.Ended < now.Add(-ConvergenceTime) {
				continue
			}
			for _, e := range s.around(returned) {
				near[e] = true
			}
		}
	}
	return near
}

// narrow returns fewer of a withdrawal's candidates, if later traces have told them apart.
func (s *survey) narrow(candidates []Element) []Element {
	for i := 0; i < len(candidates) && len(candidates) > 1; i++ {
		if w, found := s.examine(candidates[i]); found && len(w.Candidates) < len(candidates) {
			return w.Candidates
		}
	}
	return candidates
}

func (s *survey) takeOut(w Withdrawal) {
	for _, e := range w.Candidates {
		s.out[e] = true
		for _, c := range e.Cables() {
			c.State = snapshot.CableUnknown
			if len(w.Candidates) == 1 {
				c.State = snapshot.CableWithdrawn
			}
		}
	}
}

// Cables returns the element itself, or those of a switch.
func (e Element) Cables() (cables []*Cable) {
	if e.Cable != nil {
		return []*Cable{e.Cable}
	}
	for _, lower := range e.Switch.Below {
		cables = append(cables, lower.Uplink(e.Switch).Cables...)
	}
	for _, l := range e.Switch.Uplinks {
		cables = append(cables, l.Cables...)
	}
	return cables
}

func (s *survey) examine(e Element) (w Withdrawal, found bool) {
	traces := s.since(e)
	reaches := func(score float64) bool { return s.weigh(e, traces, score, s.neighboursOf(e)...).net >= score }
	if !reaches(s.needed) {
		return w, false
	}
	rivals := s.rivals(e)
	if slices.ContainsFunc(rivals, func(rival Element) bool { return s.standsWithout(rival, e) }) { // it only follows from that one
		return w, false
	}
	w = Withdrawal{Candidates: append([]Element{e}, rivals...), Since: e.use().crossed}
	if w.Since == 0 {
		w.Since = traces[len(traces)-1].time()
	}
	// More traces soon tell apart all parts that can be.
	const patience = 4 // times the score
	undecided := func(rival Element) bool { return s.weigh(rival, s.since(rival), s.needed).net < s.needed }
	return w, rivals == nil || reaches(patience*s.needed) && !slices.ContainsFunc(rivals, undecided)
}

// standsWithout reports whether an element's absence would still be evident if others were out.
func (s *survey) standsWithout(e Element, others ...Element) bool {
	return s.reachesWithout(namingOdds, e, others...)
}

func (s *survey) reachesWithout(score float64, e Element, others ...Element) bool {
	for _, other := range others {
		s.out[other] = true
	}
	net := s.weigh(e, s.since(e), score).net
	for _, other := range others {
		delete(s.out, other)
	}
	return net >= score
}

// rivals returns the other elements whose absence would leave too little evidence of this one's.
func (s *survey) rivals(e Element) (rivals []Element) {
	var own []Element
	scores := map[Element]float64{}
	for _, other := range s.around(e) {
		if !s.suspect(other) {
			continue
		}
		scores[other] = s.weigh(other, s.since(other), 2*s.needed).score // stops do not show that it is there
		switch {
		case scores[other] < s.needed-namingOdds: // it was there for most of the evidence
		case !s.standsWithout(e, other):
			rivals = append(rivals, other)
		case !s.reachesWithout(s.needed, e, other) && s.reachesWithout(s.needed, other, e): // it is out, and has not had its turn
			rivals = append(rivals, other)
		case other.Cable != nil && slices.Contains(other.switches(), e.Switch):
			own = append(own, other)
		}
	}
	// The parallel cables of one link often go together.
	for _, one := range own {
		link := slices.DeleteFunc(slices.Clone(own), func(other Element) bool { return other.Cable.Link != one.Cable.Link })
		if len(link) > 1 && !s.standsWithout(e, link...) {
			rivals = append(rivals, one)
		}
	}
	// Two links of a switch may go at once. Of three, any two leave it nothing to carry.
	const mostListed = 3
	if rivals != nil || len(own) < 2 {
		return rivals
	}
	slices.SortStableFunc(own, func(a, b Element) int { return cmp.Compare(scores[b], scores[a]) })
	if !s.standsWithout(e, own[0], own[1]) {
		return own[:min(len(own), mostListed)]
	}
	return nil
}

// around returns the other elements within two steps of one, and the switches at the far ends of those cables.
// Without its counterpart in another pod, a spine carries only its own pod's flows.
func (s *survey) around(e Element) (near []Element) {
	seen := map[Element]bool{e: true}
	add := func(other Element) {
		if !seen[other] {
			seen[other], near = true, append(near, other)
		}
	}
	visit := func(one *Switch) {
		if one.Ports == nil {
			add(Element{Switch: one})
			for _, c := range (Element{Switch: one}).Cables() {
				add(Element{Cable: c})
			}
		}
	}
	for _, one := range e.switches() {
		visit(one)
	}
	for _, other := range slices.Clone(near) {
		for _, one := range other.switches() {
			visit(one)
		}
	}
	for _, other := range slices.Clone(near) {
		for _, one := range other.switches() {
			if one.Ports == nil {
				add(Element{Switch: one})
			}
		}
	}
	return near
}

// WhereTracesStop is for a fabric whose traces do not follow its probes. It returns the element that traces
// crossed until about some time, and stop at since, with its rivals.
// It returns nil unless there is just one, beside those that are known to be out.
func (m *Map) WhereTracesStop(during flows.Span, out []Element, wanted func(Element) bool) []Element {
	s := m.newSurvey()
	for _, e := range out {
		s.out[e] = true
	}
	// The traces of losing flows are many, but may all be led one way.
	if candidates, found := s.whereTracesStop(during, wanted); found {
		return candidates
	}
	s.anyTrace = true
	candidates, _ := s.whereTracesStop(during, wanted)
	return candidates
}

func (s *survey) whereTracesStop(during flows.Span, wanted func(Element) bool) (candidates []Element, found bool) {
	for e := range s.elements {
		if e.use().crossed > during.From || s.out[e] || !s.mapped(e) || !wanted(e) {
			continue
		}
		traces := slices.DeleteFunc(s.since(e), func(t *trace) bool { return t.time() <= during.From || t.time() > during.To })
		// As many are expected to stop as the score says, and a third will do.
		if a := s.weigh(e, traces, math.Inf(1)); a.score < s.needed || 3*float64(a.stops) < a.score {
			continue
		}
		if candidates != nil {
			return nil, true
		}
		candidates = []Element{e}
		for _, other := range s.around(e) {
			if !s.out[other] && s.scoreWithout(e, other, traces) < namingOdds {
				candidates = append(candidates, other)
			}
		}
		for _, other := range candidates {
			s.out[other] = true
		}
	}
	return candidates, candidates != nil
}

// scoreWithout returns that of an element's absence from some traces, if another has been out ever since one last crossed it.
// That may be later than the traces begin, as a fault's start is fitted to any losses that came just before.
func (s *survey) scoreWithout(e, other Element, traces []*trace) float64 {
	var before, since []*trace
	for _, t := range traces {
		if t.time() <= other.use().crossed {
			before = append(before, t)
		} else {
			since = append(since, t)
		}
	}
	score := s.weigh(e, before, math.Inf(1)).score
	s.out[other] = true
	defer delete(s.out, other)
	return score + s.weigh(e, since, math.Inf(1)).score
}
