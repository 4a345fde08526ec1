package measure

import (
	"cmp"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
)

// A conclusion is what a round has done to its matrix.
type conclusion struct{ changed, undecided, beganToFail bool }

// conclude writes the round's states into the matrix. A cell that it could not
// decide keeps its old pass until that expires, or until a failing cell passes: passes
// from before and after a change could add up to a mesh that never was.
func (r *round) conclude(hub *probe.Hub) (result conclusion) {
	now, rerouted := time.Now(), false
	for k := range r.cells {
		if r.states[k] == failing && !r.closingConfirms(k) {
			r.states[k] = suspect
		}
		rerouted = rerouted || r.states[k] == up && r.cells[k].result == classify.Fail
	}
	passed, shifting := make([]bool, len(r.cells)), false
	r.losing = false
	for k, state := range r.states {
		c := &r.cells[k]
		before := c.result
		r.write(k, hub, now, rerouted)
		passed[k], r.losing = state == up, r.losing || state == up && c.dropped
		r.leftSilent = r.leftSilent || state.down() || state == unjudged
		result.undecided = result.undecided || state == suspect
		// Unjudged cells come and go with chance, and are no news.
		if c.result != before && state != unjudged {
			result.changed, shifting = true, shifting || before != classify.Unknown
			result.beganToFail = result.beganToFail || state == failing
		}
	}
	r.forgetOldHops()
	r.localDrops = r.tally.localDrops
	if !shifting && !result.undecided {
		r.passed = passed
	}
	return result
}

func (r *round) write(k int, hub *probe.Hub, now time.Time, rerouted bool) {
	switch c, t := &r.cells[k], r.tally.cells[k]; r.states[k] {
	case skipped:
		if !c.probed {
			c.set(r.given[k].Result, r.given[k].Reason, now)
		}
	case up:
		c.set(classify.Pass, "", now)
		c.hops.see(t.hops, now)
		c.dropped = t.lostAny()
	case stillDown:
		if !t.lostAny() {
			return
		}
		// The responder's receipts have refined a plain time-out, and will again.
		if reason := r.whyItFails(k, hub); reason != classify.Timeout || c.reason == classify.NoNeighbour || c.reason == classify.ReversePath {
			c.reason = reason
		}
		c.at = now
	case failing:
		c.set(classify.Fail, r.whyItFails(k, hub), now)
		c.confirmedDown = true
	case unjudged:
		if !now.Before(c.lateUntil) {
			c.set(classify.Unknown, classify.OneFlow, now)
		}
	case suspect:
		if c.result != classify.Pass || rerouted {
			c.set(classify.Unknown, r.whyUndecided(k), now)
		}
	}
}

// closingConfirms reports whether the closing lets a cell fail.
func (r *round) closingConfirms(k int) bool {
	c := &r.cells[k]
	if r.last().kind != closing || r.last().stalled {
		return false
	}
	alive := func(rail int) bool { return r.control(rail) >= 0 && r.tally.cells[r.control(rail)].lastEcho == closing }
	if c.Cross() && alive(c.Src) && alive(c.Dst) {
		return true
	}
	// Without controls, silence may only mean that we have the peer's old endpoints.
	if r.peer.outdated {
		return false
	}
	settled := func(rail int) bool {
		control := r.control(rail)
		return control < 0 || alive(rail) || r.states[control] == skipped || r.states[control].down()
	}
	return !c.Cross() || settled(c.Src) && settled(c.Dst)
}

func (r *round) whyItFails(k int, hub *probe.Hub) classify.Reason {
	c, reason := &r.cells[k], r.tally.cells[k].reason
	if reason != classify.Timeout {
		return reason
	}
	return cmp.Or(hub.Explain(&r.local[c.Src], c.route), reason)
}

func (r *round) whyUndecided(k int) classify.Reason {
	if lost := r.tally.cells[k].lost; lost.all > lost.controlled && r.cells[k].Cross() {
		return classify.NoControl
	}
	return classify.Disturbed
}

// forget makes every cell unknown.
func (r *round) forget(reason classify.Reason) (changed bool) {
	for k := range r.cells {
		changed = r.cells[k].set(classify.Unknown, reason, r.began) || changed
	}
	r.rounds, r.losing = nil, false
	return changed
}

// takeLateEchoes lets a cell pass whose echo has come after all.
func (r *round) takeLateEchoes(hold time.Duration) {
	if !r.leftSilent {
		return
	}
	for _, b := range r.bursts {
		for i, o := range b.Outcomes(0) {
			k := r.index(b.Probes[i].Pair)
			if c := &r.cells[k]; o.Result == classify.Pass && r.tally.cells[k].echoes == 0 && c.confirmedDown {
				c.set(classify.Pass, "", time.Now())
				c.lateUntil = time.Now().Add(hold)
			}
		}
	}
}
