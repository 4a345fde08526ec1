package agent

import (
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
)

// steady holds a finding back until it has lasted, and keeps it a little after it
// has gone, so that alerts neither flap nor name a passing suspect.
type steady map[classify.Key]*sighted

type sighted struct {
	classify.Finding
	first, last time.Time
	shown       bool
}

// update takes the findings of the moment, and returns those to show. A beat is
// the time of one round.
func (s steady) update(findings []classify.Finding, now time.Time, beat time.Duration) []classify.Finding {
	for _, f := range findings {
		known := s[f.Key()]
		if known == nil {
			known = &sighted{first: s.refined(f, findings, now)}
			s[f.Key()] = known
		}
		known.Finding, known.last = f, now
		// Rounds vary in length, and one that is a little early should still count.
		known.shown = known.shown || now.Sub(known.first) >= time.Duration(f.Kind.Patience())*beat-beat/4
	}
	var shown []classify.Finding
	for key, known := range s {
		linger := beat / 2
		if known.shown {
			linger += beat
		}
		if now.Sub(known.last) > linger {
			delete(s, key)
		} else if known.shown {
			shown = append(shown, known.Finding)
		}
	}
	return classify.Merge(shown)
}

func (s steady) shows(f classify.Finding) bool { return s[f.Key()] != nil && s[f.Key()].shown }

// refined returns when a finding began. One that has only gained a suspect or
// changed its severity takes the place, and the age, of what it was.
func (s steady) refined(f classify.Finding, current []classify.Finding, now time.Time) time.Time {
	fresh := f.Key()
	for old, known := range s {
		same := old.Kind == fresh.Kind && old.Tier == fresh.Tier && old.Rail == fresh.Rail && (old.Suspect == "" || old.Suspect == fresh.Suspect)
		if same && !slices.ContainsFunc(current, func(c classify.Finding) bool { return c.Key() == old }) {
			delete(s, old)
			return known.first
		}
	}
	return now
}
