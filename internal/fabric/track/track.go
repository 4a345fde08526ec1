// Package track turns findings into episodes, and is the only hold-down. One fault is one episode: it opens,
// may change its kind or gain a culprit, and ends, once. The package is pure: the caller gives the time.
package track

import (
	"cmp"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

// These are in probe intervals.
const (
	// QuietIntervals without a loss end an episode. Outages that are closer are one.
	QuietIntervals = 5
	// flappingQuietIntervals end that of a part which is known to come and go. That outlasts one that drops once a minute.
	flappingQuietIntervals = 16
	// missedIntervals without a sighting end an episode that has no dates: one missed round must not.
	missedIntervals = 1.5
	// changeIntervals is how long another account of a fault must last to replace the one that is shown.
	changeIntervals = 2
	// earlyIntervals is by how much a round may be early, and still count.
	earlyIntervals = 0.25
)

// stillCritical is the loss down to which an episode stays critical. An estimate near the threshold would page again and again.
const stillCritical = 0.75 * classify.CriticalLoss

// keptEpisodes is how many are remembered after their end.
const keptEpisodes = 200

// A Sighting is a finding of one diagnosis.
type Sighting struct {
	classify.Finding
	// LastLoss is set where flows date the fault, which then has its Since too. Over is set once they show that it has ended.
	LastLoss time.Time
	Over     bool
	// Fading is set if it has probably ended. It then opens no second episode for losses that have had one.
	Fading bool
	// Doubtful is set if the evidence is too weak to open an episode. It can keep one open.
	Doubtful bool
	// Settled is set if it needs no hold-down here: it has had one on its node, or there will be no later diagnosis.
	Settled bool
	// Witnesses are the nodes without which it cannot be seen. While all of them are absent, its episode stays open.
	Witnesses []string
}

func (s *Sighting) dated() bool { return !s.LastLoss.IsZero() }

// A Moment is one diagnosis.
type Moment struct {
	Time time.Time
	// Interval is the time that it takes to probe everything again.
	Interval  time.Duration
	Sightings []Sighting
	// Absent holds the nodes that have no fresh evidence.
	Absent map[string]bool
}

func (m *Moment) intervals(count float64) time.Duration {
	return time.Duration(count * float64(m.Interval))
}

// Result is the state after a moment.
type Result struct {
	// Shown holds the findings of the open episodes, worst first, and Held those that have not lasted long enough to open one.
	Shown, Held []classify.Finding
	// Undated holds those of Shown that no flows stand behind.
	Undated []classify.Finding
	// Pending is set while one of Held is critical.
	Pending bool
	// Episodes holds the open and the recent ones, oldest first. It has all that have ended after Since.
	Episodes []snapshot.Episode
	Since    time.Time
	// changes are events that lack their time and state.
	changes []snapshot.Event
}

// Tracker remembers episodes. The zero value is ready.
type Tracker struct {
	entries []*entry
	ended   []snapshot.Episode
	since   time.Time
}

// An entry is a fault that has an episode, or may get one.
type entry struct {
	// latest is its last sighting, which has had that kind and those parts from described on.
	latest    Sighting
	described time.Time
	// shown is nil until its episode opens.
	shown      *classify.Finding
	shownDated bool
	// since is its start, lastLoss the latest sign of it, and alive the last time at which it was taken to hold.
	since, lastLoss, alive time.Time
	// sighted is set if the present moment has it.
	sighted bool
}

// Restore gives a new tracker the episodes that another had from one time to another. Those that were open go on if their faults do.
func (t *Tracker) Restore(episodes []snapshot.Episode, since, at time.Time) {
	t.since = cmp.Or(since, at)
	for _, e := range episodes {
		if !e.Ended.IsZero() {
			t.ended = append(t.ended, e)
			continue
		}
		latest := Sighting{Finding: e.Finding, Settled: true}
		t.entries = append(t.entries, &entry{latest: latest, described: at, shown: &e.Finding, since: e.Since, lastLoss: at, alive: at})
	}
}

// Update takes the next moment.
func (t *Tracker) Update(m Moment) (r Result) {
	t.match(&m)
	for _, e := range t.entries {
		if e.sighted && !e.quiet(&m) {
			t.show(e, &m, &r)
		}
	}
	t.entries = slices.DeleteFunc(t.entries, func(e *entry) bool {
		// A dated sighting brings its own past, so one that has not been shown leaves nothing to remember.
		over := e.quiet(&m) && !e.unseeable(&m) || e.shown == nil && !e.sighted && e.latest.dated()
		if over && e.shown != nil {
			ended := slices.MaxFunc([]time.Time{e.lastLoss, e.shown.Since}, time.Time.Compare) // a clock may have been set back
			t.ended = append(t.ended, snapshot.Episode{Finding: *e.shown, Ended: ended})
			r.changes = append(r.changes, snapshot.Event{Type: snapshot.FindingCleared, Finding: e.shown})
		}
		return over
	})
	t.since = cmp.Or(t.since, m.Time)
	t.forgetOldest()
	r.Episodes, r.Since = append([]snapshot.Episode{}, t.ended...), t.since
	for _, e := range t.entries {
		switch {
		case e.shown != nil:
			r.Shown = append(r.Shown, *e.shown)
			r.Episodes = append(r.Episodes, snapshot.Episode{Finding: *e.shown})
			if !e.shownDated && !e.latest.dated() {
				r.Undated = append(r.Undated, *e.shown)
			}
		case e.sighted:
			r.Held = append(r.Held, e.finding())
			r.Pending = r.Pending || e.latest.Severity == classify.Critical
		}
	}
	r.Shown = classify.Sorted(r.Shown)
	slices.SortStableFunc(r.Episodes, func(a, b snapshot.Episode) int { return a.Since.Compare(b.Since) })
	return r
}

func (t *Tracker) forgetOldest() {
	excess := max(0, len(t.ended)-keptEpisodes)
	for _, e := range t.ended[:excess] {
		if e.Ended.After(t.since) {
			t.since = e.Ended
		}
	}
	t.ended = slices.Delete(t.ended, 0, excess)
}

func (e *entry) finding() classify.Finding {
	f := e.latest.Finding
	f.Since = e.since
	return f
}

// linger returns how long after the fault's last sign its episode ends.
func (e *entry) linger(m *Moment) time.Duration {
	switch {
	case e.latest.Kind == classify.KindFlapping, e.shown != nil && e.shown.Kind == classify.KindFlapping:
		return m.intervals(flappingQuietIntervals)
	case e.latest.dated():
		return m.intervals(QuietIntervals)
	case e.latest.Settled:
		return 0
	case e.shown == nil:
		return m.intervals(missedIntervals - 1)
	default:
		return m.intervals(missedIntervals)
	}
}

func (e *entry) quiet(m *Moment) bool { return m.Time.Sub(e.alive) > e.linger(m) }

// unseeable reports whether the evidence of an open episode has gone, which does not show that its fault has.
func (e *entry) unseeable(m *Moment) bool {
	witnesses := e.latest.Witnesses
	return e.shown != nil && !e.latest.Over && m.Time.Sub(e.alive) < m.intervals(flows.MemoryIntervals) &&
		len(witnesses) > 0 && !slices.ContainsFunc(witnesses, func(node string) bool { return !m.Absent[node] })
}

// HoldDown returns how long a dated fault must last to be shown.
// One that is not settled takes twice as long, as that time is better spent on finding its culprit.
func HoldDown(kind classify.Kind, settled bool, interval time.Duration) time.Duration {
	needed := time.Duration(kind.Patience()) * interval
	if settled {
		return needed / 2
	}
	return needed
}

// Lasted reports whether a dated sighting is sure, and as long as its kind asks. A part that flaps has lasted by its earlier outages.
func (s *Sighting) Lasted(interval time.Duration) bool {
	needed := HoldDown(s.Kind, s.Culprit != nil || s.Settled, interval)
	return !s.Doubtful && (s.Kind == classify.KindFlapping || s.LastLoss.Sub(s.Since) >= needed)
}

// lasted reports whether the latest sighting has held for as long as its kind asks.
func (e *entry) lasted(m *Moment) bool {
	s := &e.latest
	if s.dated() {
		return s.Lasted(m.Interval)
	}
	return s.Settled || m.Time.Sub(e.described) >= m.intervals(float64(s.Kind.Patience())-earlyIntervals)
}

// show opens an entry's episode, or brings it up to date.
func (t *Tracker) show(e *entry, m *Moment, r *Result) {
	if !e.lasted(m) {
		return
	}
	if e.latest.Kind == classify.KindFlapping || e.shown == nil && e.latest.Kind.EndsLoss() {
		t.absorbOutages(e, m)
	}
	next := e.finding()
	switch {
	case e.shown == nil:
		r.changes = append(r.changes, snapshot.Event{Type: snapshot.FindingRaised, Finding: &next})
	case sameAccount(*e.shown, next):
	case e.replacesShown(m):
		r.changes = append(r.changes, snapshot.Event{Type: snapshot.FindingChanged, Finding: &next})
	default:
		return
	}
	e.shown, e.shownDated = &next, e.latest.dated()
}

// sameAccount reports whether two findings differ in no more than their words, figures and candidates.
func sameAccount(a, b classify.Finding) bool {
	return a.Key() == b.Key() && (a.Culprit == nil) == (b.Culprit == nil)
}

// replacesShown takes what is worse or more exact at once. Evidence that fades takes no culprit away.
func (e *entry) replacesShown(m *Moment) bool {
	s, shown := &e.latest, e.shown
	switch {
	case shown.Culprit != nil && s.Culprit == nil:
		return false
	case s.Culprit != nil && shown.Culprit == nil, !shown.Severity.AtLeast(s.Severity), s.Kind == classify.KindFlapping:
		return true
	case s.Over, s.Kind == shown.Kind && s.LossRatio >= stillCritical && s.Severity != shown.Severity:
		return false
	case shown.Kind == classify.KindFlapping: // between its outages, a part that flaps looks like anything
		return s.dated() && m.Time.Sub(e.described) >= m.intervals(flappingQuietIntervals) || !s.dated() && s.Settled
	default:
		// It takes new losses, as old ones only grow coarser.
		return s.Settled && !s.dated() || e.lastLoss.Sub(e.described) >= m.intervals(changeIntervals-earlyIntervals)
	}
}

// absorbOutages makes one episode of those that have turned out to be the first outages of a part that flaps,
// or the loss for which routing has taken it out.
func (t *Tracker) absorbOutages(e *entry, m *Moment) {
	if e.latest.Since.Before(e.since) {
		e.since = e.latest.Since
	}
	t.ended = slices.DeleteFunc(t.ended, func(old snapshot.Episode) bool {
		within := sameCulprit(old.Finding, e.latest.Finding) && old.LossRatio > 0 && !old.Ended.Before(e.since.Add(-m.Interval))
		if within && old.Since.Before(e.since) {
			e.since = old.Since
		}
		return within
	})
}

// see takes a sighting of the entry's fault.
func (e *entry) see(s Sighting, m *Moment) {
	// Stray losses do not revive a repaired part.
	const slighter = 10 // times
	if e.sighted && e.latest.Over && s.Doubtful && slighter*s.LossRatio < e.latest.LossRatio {
		return
	}
	// An open episode keeps its start, as the evidence of that grows coarser with age.
	if s.dated() && e.shown == nil && !e.sighted || e.since.IsZero() {
		e.since = cmp.Or(s.Since, m.Time)
	}
	if !e.sighted || e.yieldsTo(&s, m) {
		if !sameAccount(e.latest.Finding, s.Finding) {
			e.described = m.Time
		}
		e.latest = s
	}
	if e.sighted && s.Over && s.LastLoss.Before(e.lastLoss) {
		return
	}
	e.sighted, e.lastLoss, e.alive = true, cmp.Or(s.LastLoss, m.Time), m.Time
	if s.Over {
		e.alive = s.LastLoss
	}
}

// yieldsTo reports whether a further outage of the same diagnosis says more of the entry's fault.
// One that is too brief to show hides none that is not, and a mild one hides no worse one that goes on.
func (e *entry) yieldsTo(s *Sighting, m *Moment) bool {
	switch lasted := s.Lasted(m.Interval); {
	case lasted != e.lasted(m):
		return lasted
	case !s.Over && !e.latest.Over && s.Severity != e.latest.Severity:
		return s.Severity.AtLeast(e.latest.Severity)
	default:
		return !s.LastLoss.Before(e.latest.LastLoss)
	}
}
