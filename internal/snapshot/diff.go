package snapshot

import (
	"time"

	"github.com/railscope/railscope/classify"
)

// Diff is what has changed between two runs.
type Diff struct {
	Version int `json:"version"`
	// Worse is set if any difference is.
	Worse bool `json:"worse"`
	// Unmeasured is set if the later run has not looked at a fault of the earlier one, or has measured nothing.
	Unmeasured  bool         `json:"unmeasured,omitempty"`
	Before      DiffSide     `json:"before"`
	After       DiffSide     `json:"after"`
	Differences []Difference `json:"differences"`
	// Findings holds the later run's that are new or worse, and Remaining its other faults.
	Findings  []classify.Finding `json:"findings,omitempty"`
	Remaining []classify.Finding `json:"remaining,omitempty"`
}

// NotMeasured is what a finding has become that the later run has not looked at.
const NotMeasured = "not measured"

// DiffSide is one of the runs.
type DiffSide struct {
	Name   string          `json:"name"`
	Time   time.Time       `json:"time,omitzero"`
	Health classify.Health `json:"health"`
}

// Trend says whether a difference is for the worse.
type Trend string

// The trends, in the order in which differences are listed.
const (
	Worse   Trend = "worse"
	Changed Trend = "changed"
	Better  Trend = "better"
)

// Difference is one thing that has changed.
type Difference struct {
	Trend Trend `json:"trend"`
	// What is finding, verdict, node, link, loss, latency, cabling, firmware, mtu, rate, or a setting's name.
	What string `json:"what"`
	// Where is a part, or a host list with rails.
	Where string `json:"where,omitempty"`
	// Before is empty for what is new, and After for what has gone.
	Before string `json:"before"`
	After  string `json:"after"`
}
