package agent

import (
	"github.com/go-kit/log/level"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/snapshot"
)

// recordChanges logs how a status differs from the one before, and adds that to its events.
func (a *Agent) recordChanges(before, after *snapshot.Status, tracked *track.Result) {
	state := func(s *snapshot.Status) track.State {
		return track.State{Health: s.Health, Verdict: s.Verdict, Confirmed: s.Confirmed}
	}
	events := tracked.Events(after.Time, state(before), state(after))
	for _, e := range events {
		switch e.Type {
		case snapshot.VerdictChanged:
			_ = level.Info(a.Logger).Log("msg", "verdict", "verdict", after.Verdict, "confirmed", after.Confirmed, "was", before.Verdict)
		case snapshot.FindingRaised, snapshot.FindingChanged:
			a.logFinding("finding", *e.Finding, e.Finding.Severity.AtLeast(classify.Warning))
		case snapshot.FindingCleared:
			a.logFinding("finding cleared", *e.Finding, false)
		case snapshot.HealthChanged:
			_ = level.Info(a.Logger).Log("msg", "health", "health", after.Health, "was", before.Health)
		}
	}
	after.Events = snapshot.WithEvents(before.Events, events)
}

func (a *Agent) logFinding(message string, f classify.Finding, warn bool) {
	logger := level.Info(a.Logger)
	if warn {
		logger = level.Warn(a.Logger)
	}
	_ = logger.Log("msg", message, "kind", f.Kind, "severity", f.Severity, "tier", f.Tier, "suspect", f.Suspect, "rail", f.Key().Rail,
		"summary", f.Summary)
}
