package track

import (
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// State is what each event gives of its node or fleet.
type State struct {
	Health    classify.Health
	Verdict   classify.Verdict
	Confirmed bool
}

// Events returns all that has changed at a moment: the verdict, then the episodes, and then the health.
func (r *Result) Events(at time.Time, before, after State) (events []snapshot.Event) {
	if before.Verdict != after.Verdict || before.Confirmed != after.Confirmed {
		events = append(events, snapshot.Event{Type: snapshot.VerdictChanged})
	}
	events = append(events, r.changes...)
	if before.Health != after.Health {
		events = append(events, snapshot.Event{Type: snapshot.HealthChanged})
	}
	for i := range events {
		e := &events[i]
		e.Time, e.Health, e.Verdict, e.Confirmed = at, after.Health, after.Verdict, after.Confirmed
	}
	return events
}
