package fleet

import (
	"cmp"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// withChanges gives a result the events of the one before, which may be nil, and how it differs from that.
func withChanges(before, after *snapshot.Fleet) *snapshot.Fleet {
	before = cmp.Or(before, &snapshot.Fleet{Health: classify.HealthUnknown, Verdict: classify.Inconclusive})
	var events []snapshot.Event
	add := func(what snapshot.EventType, f *classify.Finding) {
		events = append(events, snapshot.Event{Time: after.Time, Type: what, Health: after.Health, Verdict: after.Verdict, Finding: f})
	}
	onlyIn := func(these, those []classify.Finding, what snapshot.EventType) {
		known := map[classify.Key]bool{}
		for _, f := range those {
			known[f.Key()] = true
		}
		for _, f := range these {
			if !known[f.Key()] {
				add(what, &f)
			}
		}
	}
	if before.Verdict != after.Verdict {
		add(snapshot.VerdictChanged, nil)
	}
	onlyIn(before.Findings, after.Findings, snapshot.FindingCleared)
	onlyIn(after.Findings, before.Findings, snapshot.FindingRaised)
	if before.Health != after.Health {
		add(snapshot.HealthChanged, nil)
	}
	after.Events = snapshot.WithEvents(before.Events, events)
	return after
}
