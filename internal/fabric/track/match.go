package track

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file says what is the same fault.

// match gives each sighting the entry that it continues, or a new one.
func (t *Tracker) match(m *Moment) {
	byPart, byKey := map[string][]*entry{}, map[classify.Key][]*entry{}
	index := func(e *entry) {
		byKey[e.latest.Key()] = append(byKey[e.latest.Key()], e)
		for _, name := range namesOf(e.known()) {
			byPart[name] = append(byPart[name], e)
		}
	}
	for _, e := range t.entries {
		e.sighted = false
		index(e)
	}
	rest := slices.DeleteFunc(slices.Clone(m.Sightings), t.told)
	for i, s := range rest {
		rest[i].Doubtful = s.Doubtful || s.Fading && t.hasEnded(s)
	}
	slices.SortStableFunc(rest, func(a, b Sighting) int { return a.LastLoss.Compare(b.LastLoss) })
	// The closest matches are made first, so that a second fault cannot take the entry of one that goes on.
	for _, least := range []closeness{sameParts, sameKey, sharesAPart} {
		rest = slices.DeleteFunc(rest, func(s Sighting) bool {
			near := slices.Clone(byKey[s.Key()])
			for _, name := range namesOf(s.Finding) {
				near = append(near, byPart[name]...)
			}
			near = slices.DeleteFunc(slices.Compact(near), func(e *entry) bool {
				// An outage that was never shown must not keep its fault from the episode that it has.
				comesLast := s.dated() && e.latest.dated() && e.shown == nil && !e.sighted
				return e.closenessTo(&s, m) < least || comesLast && least != sharesAPart
			})
			open := slices.IndexFunc(near, func(e *entry) bool { return e.shown != nil })
			switch {
			case open >= 0:
				near[open].see(s, m)
			case len(near) > 0:
				near[0].see(s, m)
			case least == sharesAPart:
				fresh := &entry{latest: s, described: m.Time}
				fresh.see(s, m)
				t.entries = append(t.entries, fresh)
				index(fresh)
			}
			return len(near) > 0
		})
	}
}

// told reports whether a sighting's losses belong to an episode that has gone on as a withdrawal.
// Routes have moved since, so they may seem not to be over.
func (t *Tracker) told(s Sighting) bool {
	if !s.dated() || s.Culprit == nil {
		return false
	}
	return slices.ContainsFunc(t.entries, func(e *entry) bool {
		return e.shown != nil && sameCulprit(*e.shown, s.Finding) && e.shown.Kind.EndsLoss() && !s.LastLoss.After(e.described)
	}) || slices.ContainsFunc(t.ended, func(e snapshot.Episode) bool {
		return sameCulprit(e.Finding, s.Finding) && e.Kind.EndsLoss() && !s.LastLoss.After(e.Ended)
	})
}

// hasEnded reports whether a sighting reaches back into an episode of its fault that is over.
// The end of slight loss is only just sure at first, and one stray loss makes it seem to go on.
func (t *Tracker) hasEnded(s Sighting) bool {
	return slices.ContainsFunc(t.ended, func(e snapshot.Episode) bool {
		return !e.Ended.Before(s.Since) && shareAPart(e.Finding, s.Finding) && sameTrouble(e.Finding, s.Finding)
	})
}

// known returns the most exact account of the entry's fault.
func (e *entry) known() classify.Finding {
	if e.shown != nil && e.shown.Culprit != nil {
		return *e.shown
	}
	return e.latest.Finding
}

// namesOf returns words that any two findings with a part in common share.
func namesOf(f classify.Finding) (names []string) {
	for _, p := range f.Parts() {
		if p.Node != "" {
			names = append(names, p.Node)
		} else {
			names = append(names, "a switch or link")
		}
	}
	return slices.Compact(names)
}

type closeness int

const (
	another closeness = iota
	sharesAPart
	sameKey
	sameParts
)

func (e *entry) closenessTo(s *Sighting, m *Moment) closeness {
	known := e.known()
	named := known.Culprit != nil && s.Culprit != nil
	dated, unnamed := s.dated() && e.latest.dated(), known.Culprit == nil && s.Culprit == nil
	sameCandidates := !named && (known.Key() == s.Key() || dated && unnamed) && slices.EqualFunc(known.Parts(), s.Parts(), equal)
	inTurn := unnamed && (s.Over || e.latest.Over || isOutageOf(s, &e.latest, m) || isOutageOf(&e.latest, s, m))
	outages := dated && (named || sameCandidates || inTurn)
	switch {
	// Only outages come in numbers: those of one part, of the same candidates, or of a fault whose candidates change from one to the next.
	case e.sighted && !outages:
		return another
	case !sameTrouble(known, s.Finding), s.dated() && !e.adjoins(s, m):
		return another
	case named && sameCulprit(known, s.Finding), sameCandidates:
		return sameParts
	case named:
		return another
	case !shareAPart(known, s.Finding):
		return another
	case known.Key() == s.Key():
		return sameKey
	default:
		return sharesAPart
	}
}

// isOutageOf reports whether a sighting may be the outage that a flap is having. Until that is over, it is not known to be a blip.
func isOutageOf(s, flap *Sighting, m *Moment) bool {
	return flap.Kind == classify.KindFlapping && !s.Lasted(m.Interval)
}

// adjoins reports whether a dated sighting is near enough in time to be of the entry's fault.
func (e *entry) adjoins(s *Sighting, m *Moment) bool {
	gap := e.linger(m)
	stillFlaps := e.known().Kind == classify.KindFlapping && s.Kind == classify.KindFlapping
	if e.known().Culprit != nil && s.Culprit == nil && !stillFlaps {
		gap = 0 // a repaired part must not lend its name to the next fault
	}
	if !e.latest.dated() {
		gap = m.intervals(QuietIntervals)
	}
	return !s.Since.After(e.alive.Add(gap)) && !s.LastLoss.Before(e.since.Add(-gap))
}

// sameTrouble reports whether two kinds can be accounts of one fault.
func sameTrouble(a, b classify.Finding) bool {
	if a.Kind == b.Kind {
		return true
	}
	one, _ := a.Kind.Entry()
	other, _ := b.Kind.Entry()
	if one.EndsLoss || other.EndsLoss {
		return (one.EndsLoss || one.Symptom != "") && (other.EndsLoss || other.Symptom != "")
	}
	return one.Symptom != "" && one.Symptom == other.Symptom ||
		slices.Contains(one.ExplainedBy, b.Kind) || slices.Contains(other.ExplainedBy, a.Kind)
}

func equal(a, b classify.Part) bool { return a.String() == b.String() }

func sameCulprit(a, b classify.Finding) bool {
	return a.Culprit != nil && b.Culprit != nil && equal(*a.Culprit, *b.Culprit)
}

func shareAPart(a, b classify.Finding) bool {
	return slices.ContainsFunc(a.Parts(), func(p classify.Part) bool { return p.Within(b.Parts()) }) ||
		slices.ContainsFunc(b.Parts(), func(p classify.Part) bool { return p.Within(a.Parts()) })
}
