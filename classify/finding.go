package classify

import (
	"strconv"
	"time"
)

// Finding is one fault or oddity, with who is to blame and what to do next.
type Finding struct {
	Kind     Kind     `json:"kind"`
	Severity Severity `json:"severity"`
	Tier     Tier     `json:"tier"`
	// Suspect is a node's name or a router's address, or empty when the evidence
	// does not single one out.
	Suspect string `json:"suspect"`
	// Rail is the suspect's rail, or nil.
	Rail     *int   `json:"rail,omitempty"`
	Summary  string `json:"summary"`
	NextStep string `json:"next_step"`
	// Derived marks a finding that rests on inference as well as measurement.
	Derived bool `json:"derived,omitempty"`

	// Culprit is set when the evidence clears every other part. Otherwise each of
	// Candidates could alone account for the evidence. A setting of the whole
	// fabric has neither.
	Culprit    *Part  `json:"culprit,omitempty"`
	Candidates []Part `json:"candidates,omitempty"`
	// Culprits is set in the place of both where one mistake is on several nodes or ports. Each of them has it.
	Culprits []Part `json:"culprits,omitempty"`
	// SeenBy holds the nodes that report the finding, and Against the peers on which they measured it.
	SeenBy  []string `json:"seen_by,omitempty"`
	Against []string `json:"against,omitempty"`
	// LossRatio is the share of probes that the part loses, and Affected a host list of the nodes that it hits. Both come from flows.
	LossRatio float64 `json:"loss_ratio,omitempty"`
	Affected  string  `json:"affected,omitempty"`
	// CapacityLost is the largest share of any one leaf's or pod's uplinks that is withdrawn, with this part and others.
	CapacityLost float64 `json:"capacity_lost_ratio,omitempty"`
	// OwnLeaves holds the rail of each of its parts that is a leaf of the node that reports it, by the leaf's id.
	OwnLeaves map[string]int `json:"-"`
	// Since is when it began, or else when it was first seen. This package reads no clock, and leaves it zero.
	Since time.Time `json:"since,omitzero"`
}

// Key holds the labels of a finding's metric. Faults with no suspect may share one.
type Key struct {
	Kind     Kind
	Severity Severity
	Tier     Tier
	Suspect  string
	Rail     string // the number, or empty
}

// Key returns the finding's labels.
func (f Finding) Key() Key {
	k := Key{Kind: f.Kind, Severity: f.Severity, Tier: f.Tier, Suspect: f.Suspect}
	if f.Rail != nil {
		k.Rail = strconv.Itoa(*f.Rail)
	}
	return k
}

// Unplaced reports whether it is of lost probes that several parts could have caused.
func (f Finding) Unplaced() bool {
	return f.Kind == KindPathDead || f.Kind == KindPathLossy || f.Kind == KindFlapping && f.Tier == TierUnknown
}

// Named returns the parts that are known to be at fault.
func (f Finding) Named() []Part {
	if f.Culprit != nil {
		return []Part{*f.Culprit}
	}
	return f.Culprits
}

// Parts returns those, or else the candidates.
func (f Finding) Parts() []Part {
	if named := f.Named(); named != nil {
		return named
	}
	return f.Candidates
}

func (f Finding) rail() int {
	if f.Rail == nil {
		return -1
	}
	return *f.Rail
}

// onNode blames a node, or one of its ports.
func (f Finding) onNode(node string, rail *int) Finding {
	f.Suspect, f.Rail, f.Culprit = node, rail, new(HostPart(node))
	if rail != nil {
		f.Culprit = new(PortPart(node, *rail))
	}
	return f
}

// among names no culprit, and lists the parts that could be.
func (f Finding) among(candidates ...Part) Finding {
	f.Candidates = candidates
	return f
}

func (f Finding) against(peers ...string) Finding {
	f.Against = distinct(peers)
	return f
}
