package classify

import "slices"

// Kind names a class of finding. The names are stable.
type Kind string

// Owner says whose fault a kind of finding is.
type Owner string

// The owners.
const (
	OwnerNode    Owner = "node"    // one node, with its NICs and cables
	OwnerFabric  Owner = "fabric"  // the switches, or what manages them
	OwnerCluster Owner = "cluster" // a setting or a file that all nodes share
	OwnerUnknown Owner = "unknown"
)

// Entry describes one kind of finding.
type Entry struct {
	Kind Kind `json:"kind"`
	// Topic is the heading under which the kind is listed.
	Topic string `json:"topic"`
	// Severities and Tiers hold those that a finding may have, the usual one first.
	Severities []Severity `json:"severities"`
	Tiers      []Tier     `json:"tiers"`
	Owner      Owner      `json:"owner"`
	// Patience is for how many probe intervals a finding must last before it is shown.
	// Half of that will do for a part that flows name, as they date its fault. An audit shows its findings at once.
	Patience int    `json:"hold_down_rounds"`
	Meaning  string `json:"meaning"`
	// NextStep is the usual one. A finding may have a more exact one.
	NextStep string `json:"next_step"`
	// ExplainedBy lists the kinds whose culprit can be the cause of such a finding, which is then left out.
	ExplainedBy []Kind `json:"explained_by,omitempty"`
	// Symptom is set if the finding rests on nothing else. A fault that flows show in the same probes then accounts for it.
	Symptom Symptom `json:"symptom,omitempty"`
	// Standing is set for a setting or a version, which every job meets alike. As a warning, it does not decide for one of them.
	Standing bool `json:"standing,omitempty"`
	// Setting is set for what is often wrong on many nodes alike, which is then one finding.
	Setting bool `json:"-"`
	// EndsLoss is set if the finding is what becomes of a part that lost probes, and so goes on with that episode.
	EndsLoss bool `json:"-"`
}

// Symptom is what has happened to probes.
type Symptom string

// The symptoms.
const (
	SmallLost      Symptom = "probes_lost"
	LargeLost      Symptom = "large_probes_lost"
	ClassRewritten Symptom = "class_rewritten"
	Queued         Symptom = "probes_queued"
)

// Loses reports whether the probes do not arrive.
func (s Symptom) Loses() bool { return s == SmallLost || s == LargeLost }

// CriticalLoss is the share of packets from which loss is critical, as no job survives it. A connection fails when one packet or its
// acknowledgement is lost eight times in a row. At this rate that is one in 600,000, and a port sends millions in a second.
const CriticalLoss = 0.1

// ofLoss holds the severities of a part that loses some probes.
func ofLoss() []Severity { return []Severity{Warning, Critical} }

// portCauses returns what a host can see to be wrong with a port that loses probes, and more.
func portCauses(more ...Kind) []Kind {
	return append(more, KindRailDown, KindPortStalled, KindLinkFlapping, KindARPFlux, KindAddressShared)
}

// pathCauses returns all that can stop a path.
func pathCauses() []Kind {
	return portCauses(KindNodeIsolated, KindPortDead, KindLeafDead, KindRailIsolated, KindSpineDrops, KindRoCEFiltered, KindClassDropped,
		KindStrictRPFilter)
}

// The values of Entry.Patience.
const (
	atOnce = 0
	// afterOneRound lets a change that is under way finish.
	afterOneRound = 1
	// afterPeersSeeIt is for an inference. Until every peer has seen the fault too,
	// their older results clear the real culprit.
	afterPeersSeeIt = 3
	// afterBursts outlasts a job's collective, or a check's load.
	afterBursts = 12
)

// Catalog lists every kind of finding, topic by topic.
func Catalog() (all []Entry) {
	add := func(topic string, entries []Entry) {
		for _, e := range entries {
			e.Topic = topic
			all = append(all, e)
		}
	}
	add("Read from a host", hostKinds())
	add("Worked out from probes", probeKinds())
	add("Classes and lossless settings", classKinds())
	add("Links, firmware and what a node should have", linkKinds())
	add("From a fleet", fleetKinds())
	add("On InfiniBand", infiniBandKinds())
	add("From an audit", auditKinds())
	return all
}

// Entry returns the kind's entry in the catalogue.
func (k Kind) Entry() (Entry, bool) {
	all := Catalog()
	if i := slices.IndexFunc(all, func(e Entry) bool { return e.Kind == k }); i >= 0 {
		return all[i], true
	}
	return Entry{}, false
}

// EndsLoss returns that field of the kind's entry.
func (k Kind) EndsLoss() bool {
	entry, _ := k.Entry()
	return entry.EndsLoss
}

// Patience returns for how many probe intervals a finding of this kind should
// last before it is shown.
func (k Kind) Patience() int {
	e, _ := k.Entry()
	return e.Patience
}

// NewFinding returns a finding with the usual severity, tier and next step of its kind.
func NewFinding(kind Kind, summary string) Finding {
	f := Finding{Kind: kind, Summary: summary}
	if e, ok := kind.Entry(); ok {
		f.Severity, f.Tier, f.NextStep = e.Severities[0], e.Tiers[0], e.NextStep
	}
	return f
}

// byDesign holds the severities of a finding that explains why rails do not cross.
func byDesign() []Severity { return []Severity{Info, Warning, Critical} }
