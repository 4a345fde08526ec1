// Package exit holds the exit statuses of the one-shot commands.
package exit

import "github.com/railscope/railscope/classify"

// Status is an exit status.
type Status int

// The statuses.
const (
	Passed       Status = 0
	Problem      Status = 1 // a verdict other than the expected one, or a warning
	Unusable     Status = 2 // bad usage or unreadable input
	Inconclusive Status = 3
)

// For returns the status that says the same as a health.
func For(health classify.Health) Status {
	switch health {
	case classify.HealthOK:
		return Passed
	case classify.HealthDegraded, classify.HealthFailed:
		return Problem
	default:
		return Inconclusive
	}
}
