package agent

import (
	"cmp"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// conclude writes the trial's results into the sheet. A cell that it could not
// decide keeps its old pass until that expires, or until a failing cell passes: passes
// from before and after a change could add up to a mesh that never was.
func (t *trial) conclude(hub *probe.Hub, rails []snapshot.Rail) (changed, undecided bool) {
	now, standings := time.Now(), t.finalStandings()
	passed, shifting := make([]bool, len(t.cells)), false
	rerouted := t.rerouted(standings)
	t.losing = false
	for k, standing := range standings {
		c, s := &t.cells[k], t.seen[k]
		before := c.result
		switch standing {
		case unprobed:
			if !c.probed {
				c.set(t.given[k].Result, t.given[k].Reason, now)
			}
		case passing:
			c.set(classify.Pass, "", now)
			c.hops, c.dropped, passed[k], t.losing = cmp.Or(s.hops, c.hops), s.silent, true, t.losing || s.silent
		case stillFailing:
			if t.failing = true; s.silent {
				c.at = now
			}
			// The responder's receipts have refined a plain time-out, and will again.
			if reason := t.why(k, hub, rails); s.silent && (reason != classify.Timeout || c.reason == classify.NoNeighbour || c.reason == classify.ReversePath) {
				c.reason = reason
			}
		case accused:
			c.set(classify.Fail, t.why(k, hub, rails), now)
			c.convicted, t.failing = true, true
		case excused:
			if t.failing = true; !now.Before(c.slowUntil) {
				c.set(classify.Unknown, classify.OneFlow, now)
			}
		case suspect:
			if undecided = true; c.result != classify.Pass || rerouted {
				c.set(classify.Unknown, t.doubt(k), now)
			}
		}
		// Excused cells come and go with chance, and are no news.
		changed = changed || c.result != before && standing != excused
		shifting = shifting || c.result != before && before != classify.Unknown && standing != excused
	}
	if t.trouble = t.latestTrouble; !shifting && !undecided {
		t.passed = passed
	}
	return changed, undecided
}

// rerouted reports whether a cell passes that failed until now.
func (t *trial) rerouted(standings []standing) bool {
	for k, standing := range standings {
		if standing == passing && t.cells[k].result == classify.Fail {
			return true
		}
	}
	return false
}

func (t *trial) finalStandings() []standing {
	standings := make([]standing, len(t.cells))
	for k := range t.cells {
		standings[k] = t.standing(k)
	}
	for k := range t.cells {
		if standings[k] == accused && !t.upheld(k, standings) {
			standings[k] = suspect
		}
	}
	return standings
}

// upheld reports whether the closing stage lets an accusation stand.
func (t *trial) upheld(k int, standings []standing) bool {
	c := &t.cells[k]
	if !t.closed || t.stages[len(t.stages)-1].stalled {
		return false
	}
	alive := func(rail int) bool { return t.control(rail) >= 0 && t.seen[t.control(rail)].closing }
	if c.Cross() && alive(c.Src) && alive(c.Dst) {
		return true
	}
	// Without controls, silence may only mean that we have the peer's old endpoints.
	if t.remote.outdated {
		return false
	}
	settled := func(rail int) bool {
		control := t.control(rail)
		return control < 0 || alive(rail) || standings[control] == unprobed || standings[control] == stillFailing || standings[control] == accused
	}
	return !c.Cross() || settled(c.Src) && settled(c.Dst)
}

func (t *trial) why(k int, hub *probe.Hub, rails []snapshot.Rail) classify.Reason {
	c, reason := &t.cells[k], t.seen[k].reason
	if reason != classify.Timeout {
		return reason
	}
	return cmp.Or(hub.Explain(&rails[c.Src], c.route), reason)
}

func (t *trial) doubt(k int) classify.Reason {
	if lost := t.seen[k].lost; lost.all > lost.controlled && t.cells[k].Cross() {
		return classify.NoControl
	}
	return classify.Disturbed
}
