package topology

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/railscope/railscope/internal/fabric/flows"
)

// This file finds when each leaf's routes have changed, from the flows that any node has seen to move.
// A path is not relied on across such a time, unless traces on both sides of it agree.

// A move is a flow that had one route at the start of a span, and another at its end.
type move struct {
	flows.Span
	leaves [2]*Switch
}

// movedTo reports whether two traces of one flow have another switch or cable.
func (m *Map) movedTo(t, next *trace) bool {
	for step := range t.path() {
		if was, is := t.switchAt(step), next.switchAt(step); was != is && was != nil && is != nil {
			return true
		}
		if was, is := m.cableOf(t, step), m.cableOf(next, step); was != is && was != nil && is != nil {
			return true
		}
	}
	return false
}

// moves returns them, and sets whether flows are pinned. A node traces a flow again as soon as it has seen it move.
func (m *Map) moves() (moves []move) {
	const atOnce, leastRestless, restlessOneIn = 8 * time.Second, 4, 4
	restless, settled := 0, 0
	for i := range m.traces {
		t, next := &m.traces[i], m.next(i)
		if next == nil || !m.movedTo(t, next) {
			continue
		}
		path := next.observed()
		between := flows.Span{From: t.clock(t.observed().Confirmed()), To: t.clock(path.First)}
		moves = append(moves, move{between, [2]*Switch{t.src.Leaf, t.dst.Leaf}})
		if after := m.next(i + 1); after != nil && after.observed().First.Sub(path.First) <= atOnce && m.movedTo(next, after) {
			restless++
		} else if path.Traced > path.First && path.Traced.Sub(path.First) <= atOnce {
			settled++
		}
	}
	m.Unpinned = restless >= leastRestless && restlessOneIn*restless >= restless+settled
	return moves
}

func (m *Map) findChanges() {
	moves := m.moves()
	counts := map[*Switch]int{}
	for _, one := range moves {
		counts[one.leaves[0]]++
		counts[one.leaves[1]]++
	}
	// The fewest changes that account for all moves: each is taken as late as the first move that it must account for allows.
	slices.SortFunc(moves, func(a, b move) int { return cmp.Compare(a.To, b.To) })
	for i := 0; i < len(moves) && !m.Unpinned; i++ {
		one := moves[i]
		for end, leaf := range one.leaves {
			switch last := len(leaf.changes) - 1; {
			case 2*counts[leaf] < counts[one.leaves[1-end]]: // it is the other leaf's doing
			case last >= 0 && one.From < leaf.changes[last].To:
				leaf.changes[last].From = max(leaf.changes[last].From, one.From)
			default:
				leaf.changes = append(leaf.changes, one.Span)
			}
		}
	}
	for _, s := range m.Sessions {
		s.held = make([]flows.Span, len(s.Paths)) // a path that is not on the map never holds
	}
	for i := 0; i < len(m.traces) && !m.Unpinned; i++ {
		t := &m.traces[i]
		t.session.held[t.index] = t.held()
	}
}

// forever is the end of a path that still holds.
const forever = flows.Time(math.MaxInt64)

// held returns when a path can be relied on, by its node's clock.
func (t *trace) held() flows.Span {
	path := t.observed()
	held := flows.Span{From: path.Since, To: cmp.Or(path.Until, forever)}
	first, confirmed := cmp.Or(path.First, path.Since), path.Confirmed()
	for _, leaf := range [...]*Switch{t.src.Leaf, t.dst.Leaf} {
		spanned := 0
		for _, change := range leaf.changes {
			change = change.Shift(-t.session.From.Flows.Skew)
			if change.To > first && change.From < confirmed {
				spanned++
			}
			if spanned > 1 && change.From < confirmed { // the flow may have left and come back
				held.From = max(held.From, min(confirmed, change.To))
			}
			if change.From < first {
				held.From = max(held.From, min(first, change.To))
			}
			if change.To > confirmed {
				held.To = min(held.To, max(confirmed, change.From))
			}
		}
	}
	return held
}

// Holds reports whether a flow had one of its paths throughout a span of its node's clock.
func (s *Session) Holds(path int, during flows.Span) bool {
	return s.held[path].From <= during.From && during.To <= s.held[path].To
}
