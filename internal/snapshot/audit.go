package snapshot

import (
	"time"

	"github.com/railscope/railscope/classify"
)

// Audit is what InfiniBand operator files show.
type Audit struct {
	Version int             `json:"version"`
	Time    time.Time       `json:"time,omitzero"`
	Health  classify.Health `json:"health"`
	Inputs  []Input         `json:"inputs"`
	Fabric  *Fabric         `json:"fabric,omitempty"`
	// OtherFabrics holds the smaller ones, where the topologies are of several.
	OtherFabrics []*Fabric   `json:"other_fabrics,omitempty"`
	Managers     []Manager   `json:"subnet_managers,omitempty"`
	Features     []Feature   `json:"routing,omitempty"`
	Partitions   []Partition `json:"partitions,omitempty"`
	// Counters holds those of the last reading that are not 0.
	Counters []CounterRise      `json:"counters,omitempty"`
	Notes    []string           `json:"notes,omitempty"`
	Findings []classify.Finding `json:"findings"`
}

// Input is one kind of content in one file.
type Input struct {
	Path string    `json:"path"`
	Kind InputKind `json:"kind"`
}

// InputKind is the tool or file that a text comes from.
type InputKind string

// The kinds of input.
const (
	TopologyInput   InputKind = "ibnetdiscover"
	CountersInput   InputKind = "ibqueryerrors"
	LogInput        InputKind = "OpenSM's log"
	ManagersInput   InputKind = "subnet managers"
	OptionsInput    InputKind = "opensm.conf"
	PartitionsInput InputKind = "partitions.conf"
)

// Layout is how hosts are cabled to leaves.
type Layout string

// The layouts.
const (
	RailAligned Layout = "rail_aligned" // a leaf has the same adapter of many hosts
	NodeAligned Layout = "node_aligned" // a leaf has all adapters of a few hosts
	SingleRail  Layout = "single_rail"  // hosts have one adapter
	NoLayout    Layout = "unknown"
)

// Fabric is an InfiniBand topology.
type Fabric struct {
	// Complete is false when a capture is cut short.
	Complete bool   `json:"complete"`
	Layout   Layout `json:"layout"`
	Subnets  int    `json:"subnets"`
	Tiers    int    `json:"tiers"`
	// Rails names the adapter of each rail.
	Rails []string `json:"rails,omitempty"`
	// OtherRails holds the names that some hosts give the same rails.
	OtherRails [][]string `json:"other_rails,omitempty"`
	// Captured is the date in the capture's heading, which has no time zone.
	Captured string `json:"captured,omitempty"`
	// Hosts have most of the rails, and OtherHosts do not, as management hosts.
	Hosts            int `json:"hosts"`
	OtherHosts       int `json:"other_hosts"`
	Adapters         int `json:"adapters"`
	UnnamedAdapters  int `json:"unnamed_adapters"`
	AggregationNodes int `json:"aggregation_nodes"`
	Leaves           int `json:"leaves"`
	Spines           int `json:"spines"`
	// LIDs is how many the fullest subnet uses, of LIDLimit.
	LIDs          int           `json:"lids_used"`
	LIDLimit      int           `json:"lid_limit"`
	Switches      []Switch      `json:"switches"`
	Miscabled     []Miscabled   `json:"miscabled,omitempty"`
	MissingLeaves []MissingLeaf `json:"missing_leaves,omitempty"`
}

// MissingLeaf is that of one rail, in the group of the leaves that it should be beside.
type MissingLeaf struct {
	Rail   int      `json:"rail"`
	Beside []string `json:"beside"`
}

// Switch is one switch chip. Tier 1 is a leaf.
type Switch struct {
	Name string `json:"name"`
	GUID string `json:"guid"`
	Tier int    `json:"tier"`
	// Rail is the one that a leaf serves, and Group numbers the leaves that share hosts.
	Rail  *int `json:"rail,omitempty"`
	Group *int `json:"group,omitempty"`
	// Downlinks lead to adapters or a lower tier, and Uplinks to a higher one.
	Downlinks int `json:"downlinks"`
	Uplinks   int `json:"uplinks"`
	// Oversubscription is a leaf's bandwidth down over that up, or 0 with no uplinks.
	Oversubscription float64 `json:"oversubscription,omitempty"`
	// Above counts the uplinks to each switch, by its index in Fabric.Switches.
	Above map[int]int `json:"-"`
}

// Miscabled is an adapter on the wrong leaf.
type Miscabled struct {
	Host      string `json:"host"`
	Adapter   string `json:"adapter"`
	Rail      int    `json:"rail"`
	Leaf      string `json:"leaf"`
	Port      int    `json:"port"`
	BelongsOn string `json:"belongs_on"`
	// Instruction is the same for two adapters whose cables are swapped.
	Instruction string `json:"instruction"`
}

// Manager is a subnet manager, as it was last seen.
type Manager struct {
	GUID     string `json:"guid,omitempty"`
	LID      int    `json:"lid"`
	Name     string `json:"name,omitempty"`
	State    string `json:"state"`
	Priority *int   `json:"priority,omitempty"`
	Embedded bool   `json:"embedded,omitempty"`
}

// Feature says whether a routing feature is in effect.
type Feature struct {
	Name   string       `json:"name"`
	State  FeatureState `json:"state"`
	Reason string       `json:"reason"`
}

// FeatureState is on, off or unknown.
type FeatureState string

// The states of a feature.
const (
	On        FeatureState = "on"
	Off       FeatureState = "off"
	Uncertain FeatureState = "unknown"
)

// Partition says who is in one, and who can talk in it.
type Partition struct {
	Name string `json:"name"`
	// PKey is empty where OpenSM picks one.
	PKey    string   `json:"pkey,omitempty"`
	Full    []string `json:"full,omitempty"`
	Limited []string `json:"limited,omitempty"`
	Talk    string   `json:"talk"`
}

// Fabrics returns all that the audit has read, the largest first.
func (a *Audit) Fabrics() []*Fabric {
	if a.Fabric == nil {
		return nil
	}
	return append([]*Fabric{a.Fabric}, a.OtherFabrics...)
}
