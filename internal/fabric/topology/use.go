package topology

import (
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file notes what traces have lately crossed each switch and cable.

// use is what the traces say of a switch or a cable. Its times are the reader's.
type use struct {
	// crossed is the latest time at which a trace got through, and left that at which a flow was found to have left it.
	crossed, left flows.Time
	// routed is set if a flow's latest path has it, and carries if that path is not in doubt.
	routed, carries bool
}

// crossedAt returns when a trace last got to the end of a step, or 0.
func (t *trace) crossedAt(step int) flows.Time {
	switch path := t.observed(); {
	case path.Answered != 0 && t.path()[step] != 0 && step < len(t.path())-1:
		return t.clock(path.Answered)
	case path.Answered == 0 && path.Reached > step:
		return t.clock(path.Traced)
	default:
		return 0
	}
}

func (m *Map) noteUse() {
	for i := range m.traces {
		t, next := &m.traces[i], m.next(i)
		path := t.observed()
		for step := range t.path() {
			note := func(u *use, stays bool) {
				crossed := t.crossedAt(step)
				u.crossed = max(u.crossed, crossed)
				switch {
				case path.Until == 0:
					u.routed = true
					u.carries = u.carries || crossed != 0 && (m.Unpinned || t.session.held[t.index].To == forever)
				case next == nil && path.Retired:
				case next == nil:
					u.left = max(u.left, t.clock(path.Until))
				case !stays:
					u.left = max(u.left, t.clock(next.observed().First))
				}
			}
			if s := t.switchAt(step); s != nil {
				note(&s.use, next != nil && next.switchAt(step) == s)
			}
			c := m.cableOf(t, step)
			if c == nil {
				continue
			}
			note(&c.use, next != nil && m.cableOf(next, step) == c)
			if m.parallel {
				t.noteCable(step, c)
			}
		}
	}
	for _, l := range m.Links {
		for _, c := range l.Cables {
			if c.carries {
				c.State = snapshot.CableUp
			}
		}
	}
}

func (t *trace) noteCable(step int, c *Cable) {
	s := t.session
	if s.Cables == nil {
		s.Cables = make([]Cables, len(s.Paths))
	}
	s.Cables[t.index][step] = c
}
