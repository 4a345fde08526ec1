// Package track follows findings through time. It holds one back until it has lasted, and
// keeps it a little after it has gone, so that alerts neither flap nor name a passing
// suspect. It is pure: the caller gives the time.
package track

import (
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
)

// Tracker remembers the findings of recent rounds. The zero value is ready.
type Tracker struct {
	entries []*entry
	// lossyLeaves holds, by rail, the last sighting of a lossy leaf that was shown.
	lossyLeaves map[string]time.Time
}

type entry struct {
	classify.Finding
	// since is when the fault was first seen, under any name. The hold-down counts from
	// named, when it got this one, and last is its latest sighting.
	since, named, last time.Time
	// current is set if the last update had it.
	current bool
	// shown is the key under which it is shown, or zero while it is held back.
	shown classify.Key
}

func (e *entry) isShown() bool { return e.shown != classify.Key{} }

func (e *entry) finding() classify.Finding {
	f := e.Finding
	f.Since = e.since
	return f
}

// Result is the state after an update.
type Result struct {
	// Shown holds the findings to show, worst first. Raised and Cleared are how that has changed.
	Shown, Raised, Cleared []classify.Finding
	// Held holds those that have not yet lasted long enough.
	Held []classify.Finding
	// CriticalHeld is set while a critical finding has not yet lasted long enough to be shown.
	CriticalHeld bool
}

// Update takes the findings of the moment, and the time of one round.
func (t *Tracker) Update(findings []classify.Finding, now time.Time, round time.Duration) (r Result) {
	before := map[*entry]classify.Finding{}
	for _, e := range t.entries {
		if e.current = false; e.isShown() {
			before[e] = e.finding()
		}
	}
	order := slices.Clone(t.entries)
	t.match(findings, now)
	t.noteLossyLeaves(now)
	for _, e := range t.entries {
		// Rounds vary in length, and one that is a little early should still count.
		lasted := now.Sub(e.named) >= time.Duration(e.Kind.Patience())*round-round/4
		due := e.current && (e.isShown() || lasted && !t.followsALossyLeaf(e, now, round))
		if due && e.shown != e.Key() {
			e.shown, r.Raised = e.Key(), append(r.Raised, e.finding())
		}
	}
	t.expire(now, round)
	for _, e := range order {
		if was, ok := before[e]; ok && (!slices.Contains(t.entries, e) || was.Key() != e.shown) {
			r.Cleared = append(r.Cleared, was)
		}
	}
	for _, e := range t.entries {
		if e.isShown() {
			r.Shown = append(r.Shown, e.finding())
		} else if e.current {
			r.Held = append(r.Held, e.finding())
		}
		r.CriticalHeld = r.CriticalHeld || e.current && !e.isShown() && e.Severity == classify.Critical
	}
	r.Shown = classify.Merge(r.Shown)
	return r
}

func (t *Tracker) noteLossyLeaves(now time.Time) {
	if t.lossyLeaves == nil {
		t.lossyLeaves = map[string]time.Time{}
	}
	for _, e := range t.entries {
		if e.current && e.isShown() && e.Kind == classify.KindLeafLossy {
			t.lossyLeaves[e.Key().Rail] = now
		}
	}
}

// followsALossyLeaf reports whether a port's loss may be the last of a repaired leaf's.
// Nodes forget those losses at different times, so the port of the last one stands out.
func (t *Tracker) followsALossyLeaf(e *entry, now time.Time, round time.Duration) bool {
	const remembered = 12 // rounds
	last := t.lossyLeaves[e.Key().Rail]
	return e.Kind == classify.KindPortLossy && last.Before(now) && now.Sub(last) <= remembered*round
}

// match gives each finding the entry that it continues, or a new one.
func (t *Tracker) match(findings []classify.Finding, now time.Time) {
	rest := slices.Clone(findings)
	for _, continues := range []func(old, f classify.Finding) bool{
		func(old, f classify.Finding) bool { return old.Key() == f.Key() && shareAPart(old, f) },
		func(old, f classify.Finding) bool { return old.Key() == f.Key() },
		// It has only gained a suspect, or changed its severity.
		func(old, f classify.Finding) bool {
			return old.Kind == f.Kind && old.Tier == f.Tier && old.Key().Rail == f.Key().Rail && (old.Suspect == "" || old.Suspect == f.Suspect)
		},
		// It names nobody, so it need not prove itself anew when its candidates change.
		func(old, f classify.Finding) bool {
			return old.Culprit == nil && f.Suspect == "" && f.Culprit == nil && shareAPart(old, f)
		},
	} {
		rest = slices.DeleteFunc(rest, func(f classify.Finding) bool {
			k := slices.IndexFunc(t.entries, func(e *entry) bool { return !e.current && continues(e.Finding, f) })
			if k >= 0 {
				t.entries[k].Finding, t.entries[k].last, t.entries[k].current = f, now, true
			}
			return k >= 0
		})
	}
	for _, f := range rest {
		fresh := &entry{Finding: f, since: now, named: now, last: now, current: true}
		for _, e := range t.entries {
			if fresh.succeeds(e) && e.since.Before(fresh.since) {
				fresh.since = e.since
			}
		}
		t.entries = append(t.entries, fresh)
	}
}

// succeeds reports whether e is a new account of the fault of an entry that has gone.
func (e *entry) succeeds(old *entry) bool {
	return e.current && !old.current && (e.Culprit == nil || old.Culprit == nil) && shareAPart(e.Finding, old.Finding)
}

func shareAPart(a, b classify.Finding) bool {
	return slices.ContainsFunc(a.Parts(), func(p classify.Part) bool { return p.Within(b.Parts()) }) ||
		slices.ContainsFunc(b.Parts(), func(p classify.Part) bool { return p.Within(a.Parts()) })
}

// expire drops the entries that have gone. One that has a successor stays until that is shown,
// so that a fault is shown once, without a gap, while it is being located.
func (t *Tracker) expire(now time.Time, round time.Duration) {
	all := slices.Clone(t.entries)
	t.entries = slices.DeleteFunc(t.entries, func(e *entry) bool {
		if k := slices.IndexFunc(all, func(other *entry) bool { return other.succeeds(e) && other.since.Equal(e.since) }); k >= 0 && e.isShown() {
			return all[k].isShown()
		}
		linger := round / 2
		if e.isShown() {
			linger += round
		}
		return now.Sub(e.last) > linger
	})
}

// Standing returns the findings whose suspect the classifier may keep while the evidence fades.
// A suspect must first have stood the test of time. Any router of a faulty tier will do, so those
// stand from the start, and through a round that misses the fault.
func (t *Tracker) Standing() (findings []classify.Finding) {
	for _, e := range t.entries {
		router := e.Tier == classify.TierSpine || e.Tier == classify.TierCore
		replaced := slices.ContainsFunc(t.entries, func(o *entry) bool { return o.current && o.Kind == e.Kind && o.Suspect != "" })
		if e.current && (router || e.isShown()) || router && e.isShown() && !replaced {
			findings = append(findings, e.Finding)
		}
	}
	return findings
}
