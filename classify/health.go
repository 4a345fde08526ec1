package classify

import "slices"

// Health answers "is this node, or this cluster, fine?".
type Health string

// The states of health.
const (
	HealthOK       Health = "ok"
	HealthDegraded Health = "degraded" // a warning, or another design than the expected one
	HealthFailed   Health = "failed"   // a critical finding, or less reach than expected
	HealthUnknown  Health = "unknown"  // nothing is known to be wrong, and too little to be right
)

// Healths lists every state of health.
func Healths() []Health { return []Health{HealthOK, HealthDegraded, HealthFailed, HealthUnknown} }

// Condition is all that health depends on.
type Condition struct {
	// Verdict is empty where nothing is probed, as in an inventory or an audit.
	Verdict, Expect Verdict
	Findings        []Finding
	// Incomplete is set when more may be wrong than Findings shows: a run was cut short,
	// or a critical finding has not yet lasted long enough to be shown.
	Incomplete bool
}

// Health is the one source of every headline, exit status and health metric.
func (c Condition) Health() Health {
	has := func(severity Severity) bool {
		return slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Severity == severity })
	}
	switch {
	case has(Critical), c.Verdict.Below(c.Expect):
		return HealthFailed
	case has(Warning), c.Verdict.Conclusive() && c.Expect != "" && c.Verdict != c.Expect:
		return HealthDegraded
	case c.Incomplete, c.Verdict != "" && !c.Verdict.Conclusive():
		return HealthUnknown
	default:
		return HealthOK
	}
}
