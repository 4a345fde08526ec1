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
	// Classes holds the jobs' class of each node, once, with the commonest first.
	Classes   []classify.Class `json:"classes,omitempty"`
	Simulated bool             `json:"simulated,omitempty"`
	// Pending is set while probes are lost, and the fault has not yet lasted long enough to be placed.
	Pending  bool               `json:"pending,omitempty"`
	Nodes    []FleetNode        `json:"nodes"`
	Switches []FleetSwitch      `json:"switches"`
	Links    []FleetLink        `json:"links"`
	Findings []classify.Finding `json:"findings"`
	// Episodes holds the open and the recent ones of a fleet that is being watched, oldest first. It has all since EpisodesSince.
	Episodes      []Episode `json:"episodes,omitzero"`
	EpisodesSince time.Time `json:"episodes_since,omitzero"`
	// Due is when the next reading of a fleet that is being watched is late.
	Due time.Time `json:"-"`
	// Unmeasured is set while a node that answers has no fresh evidence, or if a check has not shown all that it was to.
	Unmeasured bool `json:"unmeasured,omitempty"`
	// Mapping is set in the first seconds after many nodes have started, when the map is not yet whole.
	Mapping bool `json:"mapping,omitempty"`
	// Captured is the time of the last whole capture, where InfiniBand's are followed.
	Captured time.Time `json:"captured,omitzero"`
	// For is set where the result is kept to some nodes.
	For *Scope `json:"for,omitempty"`
	// Ports is served only as part of a run's Result.
	Ports []Port `json:"-"`
	// Events are the recent changes of a fleet that is being watched. They are served on a route of their own.
	Events []Event `json:"-"`
	// UnmappedUplinks counts the planned ones that are not among the links, as no switch above them was found.
	UnmappedUplinks int `json:"unmapped_uplinks,omitempty"`
	// Notes say what makes the map or the findings coarser than they could be.
	Notes []string `json:"notes,omitempty"`
}

// Condition returns what the fleet's health depends on.
func (f *Fleet) Condition() classify.Condition {
	return classify.Condition{Verdict: f.Verdict, Expect: f.Expect, Findings: f.Findings, Incomplete: f.Pending || f.Unmeasured || f.Mapping}
}

// Search is what a fleet's page is kept to.
type Search struct {
	Text string
	// Result is nil if there is no text, or if it matches nothing. Switches holds the ids of those that it matches.
	Result   *Fleet
	Switches []string
	// Unknown is a host list of those that it names, and the fleet lacks.
	Unknown string
}

// Failed reports whether the text matches nothing.
func (s Search) Failed() bool { return s.Text != "" && s.Result == nil }

// FleetNode is one node of a fleet. Its health is that of the findings that name it.
type FleetNode struct {
	Name    string           `json:"name"`
	Verdict classify.Verdict `json:"verdict"`
	Health  classify.Health  `json:"health"`
	// Host is what it was asked for by, where that is not its name.
	Host string `json:"host,omitempty"`
	// Page is the URL of its status page.
	Page string `json:"page_url,omitempty"`
	// Error says why it could not be read.
	Error string `json:"error,omitempty"`
	// Unmeasured is set if it answers, and is stalled or needs upgrading.
	Unmeasured bool `json:"unmeasured,omitempty"`
	// OnlyCaptured is set if no exporter was asked, and only a capture has it.
	OnlyCaptured bool `json:"only_captured,omitempty"`
	// SeesQueues is set if its probes would show congestion.
	SeesQueues bool `json:"judges_congestion,omitempty"`
	// Leaves holds the id of each rail's leaf, or "" where that is not known.
	Leaves []string `json:"leaves,omitempty"`
}

// FleetSwitch is one switch of the map.
type FleetSwitch struct {
	ID        string        `json:"id"`
	Name      string        `json:"name,omitempty"`
	Tier      classify.Tier `json:"tier"`
	Rack      string        `json:"rack,omitempty"`
	Addresses []netip.Addr  `json:"addresses"`
	// Bridged is set for a "leaf" that may be several, with switches between them that answer no trace.
	Bridged bool `json:"bridged,omitempty"`
	// Probes counts those of the last 36 intervals that are known to have crossed it, without the flows that lose probes at another part.
	Probes Losses `json:"probes,omitzero"`
}

// FleetLink joins two switches, the lower one first. Parallel cables are one link.
type FleetLink struct {
	Switches [2]string    `json:"switches"`
	Cables   []FleetCable `json:"cables"`
	// Probes counts those that are known to have crossed it, as for a Port, and Traces the flows that were traced over it.
	Probes Losses `json:"probes,omitzero"`
	Traces int    `json:"traces,omitempty"`
	// Stale is as for a Port.
	Stale bool `json:"stale,omitempty"`
}

// Count returns how many of the link's cables are in a state.
func (l FleetLink) Count(state CableState) (count int) {
	for _, c := range l.Cables {
		if c.State == state {
			count++
		}
	}
	return count
}

// Measured reports whether one of the link's cables counts as covered.
func (l FleetLink) Measured(c FleetCable) bool {
	return c.State == CableUp && c.Probes.Sent() > 0 && !l.Stale && c.Result != PortNotMeasured
}

// FleetCable is one that is there, or should be.
type FleetCable struct {
	Ends  [2]classify.End `json:"ends"`
	State CableState      `json:"state"`
	Label string          `json:"label,omitempty"`
	// Result, Findings and Probes are as for a Port.
	Result   PortResult      `json:"result,omitempty"`
	Findings []classify.Kind `json:"findings,omitempty"`
	Probes   Losses          `json:"probes,omitzero"`
	// Gbps is what a check has seen it carry, in its slower direction.
	Gbps float64 `json:"bandwidth_gbps,omitempty"`
}

// CableState says whether a cable carries flows.
type CableState string

// The states.
const (
	CableUp        CableState = "up"
	CableWithdrawn CableState = "withdrawn"
	// CableUnknown is that of one which too few flows could have met.
	CableUnknown CableState = "unknown"
)

// FleetReading is all that was read of a fleet, with no conclusion.
type FleetReading struct {
	Time   time.Time        `json:"time"`
	Expect classify.Verdict `json:"expected_verdict,omitempty"`
	Nodes  []*Evidence      `json:"nodes"`
	Silent []SilentNode     `json:"silent,omitempty"`
	// Findings are about the reading itself.
	Findings []classify.Finding `json:"findings,omitempty"`
	Records
}

// SilentNode is a node that could not be read.
type SilentNode struct {
	Name  string `json:"name"`
	Error string `json:"error"`
}
