package snapshot

import (
	"net/netip"
	"time"

	"github.com/railscope/railscope/classify"
)

// Fleet is the result of reading many nodes.
type Fleet struct {
	Version int              `json:"version"`
	Time    time.Time        `json:"time"`
	Health  classify.Health  `json:"health"`
	Verdict classify.Verdict `json:"verdict"`
	Expect  classify.Verdict `json:"expected_verdict,omitempty"`
	// Pending is set while probes are lost, and the fault has not yet lasted long enough to be placed.
	Pending  bool               `json:"pending,omitempty"`
	Nodes    []FleetNode        `json:"nodes"`
	Switches []FleetSwitch      `json:"switches"`
	Links    []FleetLink        `json:"links"`
	Findings []classify.Finding `json:"findings"`
	// Notes say what makes the map or the findings coarser than they could be.
	Notes []string `json:"notes,omitempty"`
}

// FleetNode is one node of a fleet. Its health is that of the findings that name it.
type FleetNode struct {
	Name    string           `json:"name"`
	Verdict classify.Verdict `json:"verdict"`
	Health  classify.Health  `json:"health"`
	// Leaves holds the id of each rail's leaf, or "" where that is not known.
	Leaves []string `json:"leaves,omitempty"`
}

// FleetSwitch is one switch of the map.
type FleetSwitch struct {
	ID        string        `json:"id"`
	Name      string        `json:"name,omitempty"`
	Tier      classify.Tier `json:"tier"`
	Addresses []netip.Addr  `json:"addresses"`
}

// FleetLink joins two switches, the lower one first. Parallel cables are one link.
type FleetLink struct {
	Switches [2]string `json:"switches"`
}
