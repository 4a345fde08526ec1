package check

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Status is the exit status of a one-shot command.
type Status int

// The statuses.
const (
	Passed       Status = 0
	Problem      Status = 1 // a verdict other than the expected one, or a warning
	Unusable     Status = 2 // bad usage or unreadable input
	Inconclusive Status = 3
)

// StatusOf returns the first status that applies to any of the results. A partial run never passes.
func StatusOf(results ...*snapshot.Result) Status {
	status := Passed
	for _, r := range results {
		switch {
		case r.Verdict.Conclusive() && r.Expect != "" && r.Verdict != r.Expect, StatusOfFindings(r.Findings) == Problem:
			return Problem
		case !r.Verdict.Conclusive() || r.Partial:
			status = Inconclusive
		}
	}
	return status
}

// StatusOfFindings is the status of a command that gives no verdict.
func StatusOfFindings(findings []classify.Finding) Status {
	if slices.ContainsFunc(findings, func(f classify.Finding) bool { return f.Severity.AtLeast(classify.Warning) }) {
		return Problem
	}
	return Passed
}
