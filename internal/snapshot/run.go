package snapshot

import (
	"time"

	"github.com/railscope/railscope/classify"
)

// RunVersion is the version of run.json. Every later release opens every earlier version.
const RunVersion = 2

// Source is the tool that measured a run.
type Source string

// The sources.
const (
	Railscope Source = "railscope"
	Mori      Source = "mori"
	// FleetSource is a reading of running exporters.
	FleetSource Source = "fleet"
)

// Run is the evidence of one check or one reading of a fleet, with no conclusion: run.json.
type Run struct {
	Version int       `json:"version"`
	Source  Source    `json:"source"`
	Release string    `json:"release,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Partial is set for a run that was cut short, and Missing names the nodes that gave nothing.
	Partial bool     `json:"partial,omitempty"`
	Missing []string `json:"missing,omitempty"`
	// Absent counts the nodes that did not come to a rendezvous.
	// NotProbed names them where that is known, or else the listed exporters that were left out.
	Absent    int      `json:"absent,omitempty"`
	NotProbed []string `json:"not_probed,omitempty"`
	// Settings holds flags.
	Settings []Setting `json:"settings,omitempty"`
	Nodes    []NodeRun `json:"nodes"`
	// Records are a check's. A fleet's run has them in its reading.
	Records Records `json:"records,omitzero"`
	// Goal is what a check was asked to show.
	Goal Goal `json:"goal,omitzero"`
	// Fleet is what a fleet's run has in the place of Nodes.
	Fleet *FleetReading `json:"fleet,omitempty"`
	// Gaps are what the measuring tool left open, beyond what the evidence shows.
	Gaps []Question `json:"gaps,omitempty"`
}

// Goal is what each port and cable must be shown to do, for a check to pass.
type Goal struct {
	// Loss is the ratio that a thorough check is to rule out, or 0.
	Loss float64 `json:"loss,omitempty"`
	// Bandwidth is set if it is measured, and Gbps if the least is given.
	Bandwidth bool    `json:"bandwidth,omitempty"`
	Gbps      float64 `json:"gbps,omitempty"`
}

// NodeRun is what one node measured.
type NodeRun struct {
	Evidence classify.Evidence `json:"evidence"`
	// Flows is absent from mori's runs. Neighbours holds the evidence of the exporters that a node alone has probed.
	Flows      *Evidence   `json:"flows,omitempty"`
	Neighbours []*Evidence `json:"neighbours,omitempty"`
	Partial    bool        `json:"partial,omitempty"`
	Rails      []Rail      `json:"rails"`
	Excluded   []NIC       `json:"excluded,omitempty"`
	GPUs       []GPU       `json:"gpus,omitempty"`
	// SL and TClass are those of the probes outside the sweeps.
	SL     uint8 `json:"sl"`
	TClass uint8 `json:"tclass"`
	// Skipped says why a method did not run.
	Skipped map[classify.Method]string `json:"skipped,omitempty"`
	// Management says, by peer, whether RDMA passes between the management NICs.
	Management map[string]classify.Result `json:"management,omitempty"`
	// Memlock is the limit in bytes, -1 for none, or nil if unknown.
	Memlock *int64    `json:"memlock_bytes,omitempty"`
	Before  HostState `json:"before,omitzero"`
	After   HostState `json:"after,omitzero"`
}

// HostState is a host's network state, a line for each entry, much as iproute2 writes it.
type HostState struct {
	Time       time.Time `json:"time"`
	Addresses  []string  `json:"addresses,omitempty"`
	Routes     []string  `json:"routes,omitempty"`
	Rules      []string  `json:"rules,omitempty"`
	Neighbours []string  `json:"neighbours,omitempty"`
	// Interfaces holds each one's counters.
	Interfaces map[string]map[string]uint64 `json:"interfaces,omitempty"`
	// Errors lists what could not be read, or was cut.
	Errors []string `json:"errors,omitempty"`
}

// Question is something that a run leaves open, with the experiment that would close it.
type Question struct {
	Date       string `json:"date,omitempty"`
	Question   string `json:"question"`
	Experiment string `json:"experiment"`
}

// Result is the conclusion from a run. Its rails are those of the first node.
type Result struct {
	Status
	Name        string      `json:"name,omitempty"`
	Source      Source      `json:"source"`
	Partial     bool        `json:"partial,omitempty"`
	Nodes       []NodeSays  `json:"nodes"`
	Sweeps      []SweepSays `json:"sweeps,omitempty"`
	Bandwidth   []NodeRates `json:"bandwidth,omitempty"`
	Advice      Advice      `json:"advice"`
	Questions   []Question  `json:"open_questions,omitempty"`
	AskOperator []string    `json:"ask_operator,omitempty"`
	Release     string      `json:"release,omitempty"`
	Settings    []Setting   `json:"settings,omitempty"`
	Goal        Goal        `json:"goal,omitzero"`
	Coverage    *Coverage   `json:"coverage,omitempty"`
	Ports       []Port      `json:"ports,omitempty"`
	// These are as in a Fleet, for a run that has flows.
	Switches []FleetSwitch `json:"switches,omitzero"`
	Links    []FleetLink   `json:"links,omitzero"`
	Notes    []string      `json:"notes,omitempty"`
}

// Fleet returns the part of the result that a fleet has too.
func (r *Result) Fleet() *Fleet {
	f := &Fleet{
		Version: r.Version, Time: r.Time, Health: r.Health, Verdict: r.Verdict, Expect: r.Expect,
		Pending: r.Pending, Unmeasured: r.Unmeasured, Mapping: r.Mapping, Classes: r.Classes,
		Switches: r.Switches, Links: r.Links, Findings: r.Findings, Notes: r.Notes, Ports: r.Ports,
	}
	for _, n := range r.Nodes {
		f.Nodes = append(f.Nodes, FleetNode{Name: n.Name, Verdict: n.Verdict, Health: n.Health, Leaves: n.Leaves, SeesQueues: n.SeesQueues})
	}
	return f
}

// NodeSays is one node's own verdict.
type NodeSays struct {
	Name string `json:"name"`
	classify.Judgement
	// These are as in a FleetNode, for a run that has flows.
	Health     classify.Health `json:"health,omitempty"`
	Leaves     []string        `json:"leaves,omitempty"`
	SeesQueues bool            `json:"judges_congestion,omitempty"`
}

// SweepSays is a sweep with its outcome.
type SweepSays struct {
	Node string `json:"node"`
	classify.Sweep
	Outcome classify.Outcome `json:"outcome"`
	Summary string           `json:"summary"`
}

// NodeRates is one node's bandwidth.
type NodeRates struct {
	Node string `json:"node"`
	classify.Bandwidth
}

// Advice is what a result means for jobs.
type Advice struct {
	// Avoid says what jobs must keep away from until it is repaired.
	Avoid        []string `json:"avoid,omitempty"`
	AllToAll     string   `json:"all_to_all"`
	PointToPoint string   `json:"point_to_point"`
	// Settings are environment variables, and Notes say what goes with them.
	Settings []Setting `json:"settings,omitempty"`
	Notes    []string  `json:"notes,omitempty"`
	Limits   []string  `json:"limits,omitempty"`
	// Management prices the management NIC as a fallback.
	Management string `json:"management,omitempty"`
	// Affinity pairs each of the first node's NICs with the remote ones that it reaches.
	Affinity []Affinity `json:"rail_affinity,omitempty"`
}

// Setting is an environment variable for jobs, or a flag.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Affinity is a pair of NICs between which RDMA has passed.
type Affinity struct {
	Rail       int    `json:"rail"`
	Device     string `json:"device"`
	Peer       string `json:"peer"`
	PeerRail   int    `json:"peer_rail"`
	PeerDevice string `json:"peer_device,omitempty"`
	Address    string `json:"peer_address,omitempty"`
}
