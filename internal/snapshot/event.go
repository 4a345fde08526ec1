package snapshot

import (
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
)

// History is a node's last changes, oldest first: /api/v1/changes.
type History struct {
	Version int     `json:"version"`
	Node    string  `json:"node"`
	Changes []Event `json:"changes"`
}

// Event is one change, with the node's health and verdict after it.
type Event struct {
	Time      time.Time         `json:"time"`
	Type      EventType         `json:"type"`
	Health    classify.Health   `json:"health"`
	Verdict   classify.Verdict  `json:"verdict"`
	Confirmed bool              `json:"confirmed"`
	Finding   *classify.Finding `json:"finding,omitempty"`
}

// WithEvents returns a history with more events, and without its oldest if it is too long.
func WithEvents(history, events []Event) []Event {
	const kept = 200
	if len(events) == 0 {
		return history
	}
	all := slices.Concat(history, events)
	return all[max(0, len(all)-kept):]
}

// An Episode is one fault, from its start to its end. It has the last kind and parts that its finding had.
type Episode struct {
	classify.Finding
	// Ended is zero until it is over.
	Ended time.Time `json:"ended,omitzero"`
}

// EventType says what has changed.
type EventType string

// The types of event.
const (
	HealthChanged  EventType = "health"
	VerdictChanged EventType = "verdict"
	FindingRaised  EventType = "finding_raised"
	// FindingChanged is a fault that goes on, with another kind, severity or culprit.
	FindingChanged EventType = "finding_changed"
	FindingCleared EventType = "finding_cleared"
)
