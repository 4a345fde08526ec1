package agent

import (
	"github.com/go-kit/log/level"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/snapshot"
)

// recordChanges logs how a status differs from the one before, and adds that to its events.
func (a *Agent) recordChanges(before, after *snapshot.Status, tracked track.Result) {
	var events []snapshot.Event
	add := func(what snapshot.EventType, f *classify.Finding) {
		events = append(events, snapshot.Event{Time: after.Time, Type: what, Health: after.Health, Verdict: after.Verdict, Confirmed: after.Confirmed, Finding: f})
	}
	if before.Verdict != after.Verdict || before.Confirmed != after.Confirmed {
		add(snapshot.VerdictChanged, nil)
		_ = level.Info(a.Logger).Log("msg", "verdict", "verdict", after.Verdict, "confirmed", after.Confirmed, "was", before.Verdict)
	}
	for _, f := range tracked.Raised {
		add(snapshot.FindingRaised, &f)
		a.logFinding("finding", f, f.Severity.AtLeast(classify.Warning))
	}
	for _, f := range tracked.Cleared {
		add(snapshot.FindingCleared, &f)
		a.logFinding("finding cleared", f, false)
	}
	if before.Health != after.Health {
		add(snapshot.HealthChanged, nil)
		_ = level.Info(a.Logger).Log("msg", "health", "health", after.Health, "was", before.Health)
	}
	after.Events = snapshot.WithEvents(before.Events, events)
}

func (a *Agent) logFinding(message string, f classify.Finding, warn bool) {
	logger := level.Info(a.Logger)
	if warn {
		logger = level.Warn(a.Logger)
	}
	_ = logger.Log("msg", message, "kind", f.Kind, "severity", f.Severity, "tier", f.Tier, "suspect", f.Suspect, "rail", f.Key().Rail, "summary", f.Summary)
}
