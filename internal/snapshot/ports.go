package snapshot

import (
	"math"
	"time"

	"github.com/railscope/railscope/classify"
)

// PortResult is what a run says of one port or cable.
type PortResult string

// The results.
const (
	PortPasses      PortResult = "pass"
	PortWarns       PortResult = "warning"
	PortFails       PortResult = "fail"
	PortNotMeasured PortResult = "not_measured"
)

// Port is one row of a run's table of ports.
type Port struct {
	Node   string     `json:"node"`
	Rail   int        `json:"rail"`
	Result PortResult `json:"result"`
	// Findings holds the kinds of those that name the port, its host or its leaf.
	Findings []classify.Kind `json:"findings,omitempty"`
	// Leaf is a switch's id.
	Leaf string `json:"leaf,omitempty"`
	PortFacts
	// Probes counts those from and to the port that the nodes remember, without the flows that lose probes at another culprit.
	Probes Losses `json:"probes"`
	// Stale is set if none of them is recent, so that they say nothing of now.
	Stale bool `json:"stale,omitempty"`
	// Ends and Label are those of its cable, as in a finding.
	Ends  []classify.End `json:"ends,omitempty"`
	Label string         `json:"label,omitempty"`
	// Gbps is as for a FleetCable.
	Gbps float64 `json:"bandwidth_gbps,omitempty"`
	// RTT is the fastest RDMA round trip from or to the port. Only a check has it.
	RTT time.Duration `json:"rtt_ns,omitempty"`
}

// Measured reports whether the port counts as covered.
func (p Port) Measured() bool { return p.Probes.Sent() > 0 && !p.Stale && p.Result != PortNotMeasured }

// Coverage says how much of some nodes was measured.
type Coverage struct {
	// Measured and NotMeasured are host lists.
	Measured    string `json:"measured"`
	NotMeasured string `json:"not_measured,omitempty"`
	Ports       Share  `json:"ports"`
	Links       Share  `json:"links"`
	// Missed names the first of the ports and cables that should be there, and are not among those measured.
	Missed []string `json:"missed,omitempty"`
	// LossBound is the most that any measured port or link may lose, with 95% confidence.
	LossBound float64 `json:"loss_bound,omitempty"`
}

// LoosestBound is the highest that rules out anything. Above it, a part that loses every other probe could pass for sound.
const LoosestBound = 0.5

// Share is how many of some parts have carried probes.
type Share struct {
	Measured int `json:"measured"`
	All      int `json:"all"`
}

// Bound returns the loss ratio that the counts rule out with 95% confidence.
func (t Losses) Bound() float64 { return min(1, t.MostLost()/float64(max(1, t.Sent()))) }

// MostLost returns how many losses were to be expected at most, with that confidence.
func (t Losses) MostLost() float64 {
	const noneLost = 3 // the "rule of three"
	lost := float64(t.Lost())
	return lost + 2*math.Sqrt(lost) + noneLost
}

// Answer is that to "is it the network?".
type Answer string

// The answers.
const (
	Yes      Answer = "yes"
	No       Answer = "no"
	NotKnown Answer = "not_known"
)

// Or returns the answer for two things together.
func (a Answer) Or(other Answer) Answer {
	if a == Yes || other == No {
		return a
	}
	return other
}

// Aspect is a way in which a network can fail a job.
type Aspect string

// The aspects.
const (
	Loss       Aspect = "loss"
	Capacity   Aspect = "capacity"
	Congestion Aspect = "congestion"
)

// Scope is what a fleet's result says of some nodes alone.
type Scope struct {
	// Nodes is a host list.
	Nodes    string   `json:"nodes"`
	Answer   Answer   `json:"answer"`
	Coverage Coverage `json:"coverage"`
	// Judged holds what the answer is about. It says nothing of the other aspects.
	Judged []Aspect `json:"judged"`
	// From and To are set for a question about the past, and TimeMeasured is the share of it in which the nodes had a verdict.
	From         time.Time `json:"from,omitzero"`
	To           time.Time `json:"to,omitzero"`
	TimeMeasured float64   `json:"time_measured_ratio,omitempty"`
	// Log is set where a job's output was read.
	Log *JobLog `json:"log,omitempty"`
}
