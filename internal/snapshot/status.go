package snapshot

import (
	"time"

	"github.com/railscope/railscope/classify"
)

// Version is the version of JSON output and of the node API. Later releases add
// keys, and readers ignore those that they do not know.
const Version = 1

// Status is a node's state after a round: JSON output, and /api/v1/status.
type Status struct {
	Version int    `json:"version"`
	Node    string `json:"node,omitempty"`
	// Simulated is set when the fabric is not real.
	Simulated bool `json:"simulated,omitempty"`
	// Time is when the last round ended. It is zero before the first.
	Time     time.Time     `json:"time,omitzero"`
	Interval time.Duration `json:"interval_ns,omitempty"`

	// Stale is set when the last round is too long ago to say anything about now.
	Stale bool `json:"stale,omitempty"`
	// Pending is set while cells fail, and their finding has not yet lasted long enough to be shown.
	Pending bool `json:"pending,omitempty"`

	// Unmeasured is set while the node's process stalls, or in a fleet's result as in a Fleet.
	Unmeasured bool `json:"unmeasured,omitempty"`
	// Mapping is as in a Fleet.
	Mapping bool `json:"mapping,omitempty"`

	Health    classify.Health  `json:"health"`
	Verdict   classify.Verdict `json:"verdict,omitempty"`
	Confirmed bool             `json:"confirmed"`
	Planes    [][]int          `json:"planes,omitempty"`
	Expect    classify.Verdict `json:"expected_verdict,omitempty"`
	Changed   Change           `json:"verdict_changed,omitzero"`
	// Classes holds those that are probed. The verdict and the matrices are of the first, the jobs'.
	Classes []classify.Class `json:"classes,omitempty"`

	Rails    []Rail                `json:"rails"`
	Excluded []NIC                 `json:"excluded,omitempty"`
	GPUs     []GPU                 `json:"gpus,omitempty"`
	Counters []Counters            `json:"counters,omitempty"`
	Peers    []classify.PeerReport `json:"peers,omitempty"`
	Matrices []Matrix              `json:"matrices,omitempty"`
	Findings []classify.Finding    `json:"findings"`
	Topology classify.Topology     `json:"topology,omitzero"`

	// Episodes and EpisodesSince are as in a Fleet.
	Episodes      []Episode `json:"episodes,omitzero"`
	EpisodesSince time.Time `json:"episodes_since,omitzero"`

	// PeerPages holds the URL of each peer's page, by its name.
	PeerPages map[string]string `json:"-"`
	// Held are the findings that have not lasted long enough to be shown.
	Held []classify.Finding `json:"-"`
	// Events are served on a route of their own. Totals and Evidence are for the collectors and for saved runs.
	Events []Event `json:"-"`
	// Shared holds the findings that the fleet is told of.
	Shared   []classify.Finding `json:"-"`
	Totals   Totals             `json:"-"`
	Evidence classify.Evidence  `json:"-"`
}

// Condition returns what the status's health is read from.
func (s *Status) Condition() classify.Condition {
	return classify.Condition{Verdict: s.Verdict, Expect: s.Expect, Findings: s.Findings, Incomplete: s.Pending || s.Unmeasured || s.Mapping}
}

// Change is when the verdict last changed, and from what.
type Change struct {
	At   time.Time        `json:"at"`
	From classify.Verdict `json:"from"`
}

// Matrix is a matrix with its peer and shape.
type Matrix struct {
	// Node is set only where a status holds the matrices of several nodes.
	Node  string         `json:"node,omitempty"`
	Peer  string         `json:"peer"`
	Shape classify.Shape `json:"shape"`
	classify.Matrix
}

// Matrices returns those of a node's evidence, peer by peer.
func Matrices(e classify.Evidence) (all []Matrix) {
	for _, p := range e.Peers {
		for _, m := range p.Matrices {
			all = append(all, Matrix{Peer: p.Name, Shape: m.Shape(), Matrix: m})
		}
	}
	return all
}

// Totals counts what the agent has done since it started.
type Totals struct {
	Rounds        uint64
	RoundDuration time.Duration
	// Probes is indexed by rail number.
	Probes map[classify.Method][]RailTotals
	// RCFailures counts, by rail, the RC connections that failed at either end.
	RCFailures []uint64
	PeersKnown int
	// Classes counts the probes of each class but the jobs'.
	Classes []ClassTally
}

// ClassTally counts the probes of one class, on cells that pass in the jobs'.
type ClassTally struct {
	TClass, SL uint8
	Tally
}

// RailTotals counts one method's probes from one rail.
type RailTotals struct {
	SameRail, CrossRail Tally
	RTT                 Histogram
	// Marked counts those that arrived with a mark of congestion.
	Marked uint64
}

// Tally counts probes whose fate is known.
type Tally struct{ Sent, Lost uint64 }

// Histogram counts round trips. Buckets[i] holds those within RTTBounds()[i] and
// no earlier bound.
type Histogram struct {
	Buckets [10]uint64
	Count   uint64
	Sum     time.Duration
}

// RTTBounds returns the upper bounds of a Histogram's buckets.
func RTTBounds() [10]time.Duration {
	const us = time.Microsecond
	return [...]time.Duration{5 * us, 10 * us, 20 * us, 50 * us, 200 * us, 800 * us, 3200 * us, 12800 * us, 51200 * us, 204800 * us}
}

// Observe adds a round trip.
func (h *Histogram) Observe(rtt time.Duration) {
	h.Count++
	h.Sum += rtt
	for i, bound := range RTTBounds() {
		if rtt <= bound {
			h.Buckets[i]++
			return
		}
	}
}
