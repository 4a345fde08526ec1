package snapshot

import "github.com/railscope/railscope/classify"

// OwnFaults is what a node knows against itself: /api/v1/faults.
type OwnFaults struct {
	Version int              `json:"version"`
	Node    string           `json:"node"`
	Verdict classify.Verdict `json:"verdict"`
	Stale   bool             `json:"stale,omitempty"`
	// Rails is how many are up.
	Rails  int        `json:"rails"`
	Faults []OwnFault `json:"faults"`
}

// OwnFault is a finding that names the node, one of its ports or one of its leaves, or that may come to.
type OwnFault struct {
	Kind     classify.Kind     `json:"kind"`
	Severity classify.Severity `json:"severity"`
	Rail     *int              `json:"rail,omitempty"`
	Device   string            `json:"device,omitempty"`
	// Leaf is the id of the rail's leaf, if that is the culprit.
	Leaf string `json:"leaf,omitempty"`
	// Unsure is set while the finding is too new to be shown, has candidates elsewhere, or may be the work of a busy CPU.
	Unsure bool `json:"unsure,omitempty"`
	// Began is how long ago it was first seen, and Ended how long ago it cleared, or 0.
	Began Age `json:"began"`
	Ended Age `json:"ended,omitempty"`
}
