package snapshot

import "github.com/railscope/railscope/classify"

// JobLog is what the errors in a job's output have in common.
type JobLog struct {
	Pattern LogPattern `json:"pattern"`
	// Part names the port, node or leaf. Culprit is set too for the first two.
	Part    string         `json:"part,omitempty"`
	Culprit *classify.Part `json:"culprit,omitempty"`
	// Decides is set if the log alone makes the answer yes.
	Decides  bool   `json:"decides,omitempty"`
	Summary  string `json:"summary"`
	NextStep string `json:"next_step,omitempty"`
	// Lines holds the few that it rests on.
	Lines []LogLine `json:"lines,omitempty"`
	// Errors counts the connections that have one, and Flushes the completions that only follow.
	Errors  int `json:"errors"`
	Flushes int `json:"flushes"`
	// Unknown holds the first of the UnknownCount addresses and names that no node has reported.
	Unknown      []string `json:"unknown,omitempty"`
	UnknownCount int      `json:"unknown_count,omitempty"`
}

// LogLine is one message, without its prefixes.
type LogLine struct {
	Number int    `json:"number"`
	Host   string `json:"host,omitempty"`
	Text   string `json:"text"`
}

// LogPattern is the shape of a log's errors.
type LogPattern string

// The patterns.
const (
	NoErrors    LogPattern = "no_errors"
	OnePort     LogPattern = "port"
	OneNode     LogPattern = "node"
	OneLeaf     LogPattern = "leaf"
	OnePair     LogPattern = "one_pair"
	AcrossRails LogPattern = "across_rails"
	OfAHost     LogPattern = "host"
	Scattered   LogPattern = "scattered"
)
