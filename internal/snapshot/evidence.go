package snapshot

import (
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
)

// Evidence is what a node tells the fleet.
type Evidence struct {
	Version int    `json:"version"`
	Node    string `json:"node"`
	// Process is a random number for each exporter, or 0.
	Process uint32           `json:"process,omitempty"`
	Verdict classify.Verdict `json:"verdict"`
	Planes  [][]int          `json:"planes,omitempty"`
	// Findings are those that the node has read from its host and its matrices. What flows show is left to the reader.
	Findings []classify.Finding `json:"findings"`
	// Digest stands for the classes, rails and addresses, which a reader that has them does not get again.
	Digest  uint64           `json:"digest,omitempty,string"`
	Classes []classify.Class `json:"classes,omitempty"`
	Rails   []PortFacts      `json:"rails,omitzero"`
	// Addresses are all the host's own, by which a job's log may know it.
	Addresses []netip.Addr  `json:"addresses,omitempty"`
	Interval  time.Duration `json:"interval_ns"`
	// Flows is nil from a node whose release has no timed evidence.
	Flows *flows.Report `json:"flows,omitempty"`
	// Bandwidth is set only within a check.
	Bandwidth *classify.Bandwidth `json:"bandwidth,omitempty"`
}

// MaxAddresses bounds those of a host or a port. A host may have one for each of a cluster's services.
const MaxAddresses = 64

// A Cursor says how much of one exporter's flows a reader has. The zero value is none.
type Cursor struct {
	Process  uint32
	Revision uint64
	Digest   uint64
}

// PortFacts is what the fleet needs to know of a rail. Where a Rail has the same fact, it has the same key.
type PortFacts struct {
	State   classify.RailState `json:"status"`
	Device  string             `json:"device,omitempty"`
	Netdev  string             `json:"netdev,omitempty"`
	Address netip.Addr         `json:"address,omitzero"`
	// GIDs holds the port's others, which a job may use.
	GIDs     []netip.Addr `json:"other_gids,omitempty"`
	Gateway  netip.Addr   `json:"gateway,omitzero"`
	GUID     string       `json:"port_guid,omitempty"`
	Model    string       `json:"model,omitempty"`
	Firmware string       `json:"firmware,omitempty"`
	MTU      int          `json:"mtu,omitempty"`
	RateGbps float64      `json:"rate_gbps,omitempty"`
	LLDP     SwitchPort   `json:"lldp,omitzero"`
	// Socket is the interface that the leaf has named in its answer to a trace.
	Socket string `json:"socket,omitempty"`
	// Settings are those of QoS in words, and Counters is a sentence on what the port's own counters show.
	Settings map[string]string `json:"settings,omitempty"`
	Counters string            `json:"counters_show,omitempty"`
}

// SwitchPort is the far end of a cable, as LLDP names it.
type SwitchPort struct {
	Switch string `json:"switch"`
	Port   string `json:"port,omitempty"`
}

// Ports returns the facts of a node's rails. The first class is the jobs'.
func Ports(rails []Rail, classes []classify.Class) []PortFacts {
	jobs := append(slices.Clip(classes), classify.Class{})[0]
	ports := []PortFacts{}
	for i, r := range Node("", rails).Rails {
		ports = append(ports, PortFacts{
			State: r.State, Gateway: r.Gateway, GUID: rails[i].GUID, Model: r.Model, Firmware: r.Firmware, MTU: r.MTU, RateGbps: r.RateGbps,
			Address: r.Address, Settings: r.QoS.Settings(jobs), Counters: r.Link.Sentence(),
			Device: rails[i].Name(), Netdev: rails[i].Netdev,
		})
		for _, g := range rails[i].GIDs {
			if gid := g.GID.Unmap(); gid != r.Address && !slices.Contains(ports[i].GIDs, gid) && len(ports[i].GIDs) < MaxAddresses {
				ports[i].GIDs = append(ports[i].GIDs, gid)
			}
		}
	}
	return ports
}

// Age is how many milliseconds ago something was. Nodes give ages, as their clocks may differ.
type Age int32

// AgeOf converts a duration. Ages end at 24 days.
func AgeOf(d time.Duration) Age { return Age(min(max(1, d.Milliseconds()), math.MaxInt32)) }

// Duration converts the age.
func (a Age) Duration() time.Duration { return time.Duration(a) * time.Millisecond }

// Losses is how many probes were sent, and how many of them did not arrive.
type Losses [2]int

// Sent returns the first.
func (t Losses) Sent() int { return t[0] }

// Lost returns the second.
func (t Losses) Lost() int { return t[1] }

// Add returns the sum of two counts.
func (t Losses) Add(o Losses) Losses { return Losses{t[0] + o[0], t[1] + o[1]} }
