package snapshot

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
)

// Evidence is what a node tells the fleet.
type Evidence struct {
	Version int    `json:"version"`
	Node    string `json:"node"`
	// Process is a random number for each exporter, or 0.
	Process  uint32             `json:"process,omitempty"`
	Verdict  classify.Verdict   `json:"verdict"`
	Planes   [][]int            `json:"planes,omitempty"`
	Findings []classify.Finding `json:"findings"`
	Classes  []classify.Class   `json:"classes,omitempty"`
	Rails    []PortFacts        `json:"rails"`
	Interval time.Duration      `json:"interval_ns"`
	// Cells is nil from a node that keeps no flows.
	Cells []CellFlows `json:"cells"`
	// Rewrites holds the same flows, with a probe counted as lost when it arrived in another class. It is nil while none does.
	Rewrites []CellFlows `json:"rewrites,omitempty"`
}

// PortFacts is what the fleet needs to know of a rail. Where a Rail has the same fact, it has the same key.
type PortFacts struct {
	State    classify.RailState `json:"status"`
	Gateway  netip.Addr         `json:"gateway,omitzero"`
	GUID     string             `json:"port_guid,omitempty"`
	Model    string             `json:"model,omitempty"`
	Firmware string             `json:"firmware,omitempty"`
	MTU      int                `json:"mtu,omitempty"`
	RateGbps float64            `json:"rate_gbps,omitempty"`
	LLDP     SwitchPort         `json:"lldp,omitzero"`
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
			Settings: r.QoS.Settings(jobs), Counters: r.Link.Sentence(),
		})
	}
	return ports
}

// CellFlows holds the one-way results from one of the node's rails to one of a peer's.
type CellFlows struct {
	Peer string `json:"peer"`
	Src  int    `json:"src"`
	Dst  int    `json:"dst"`
	// Hops is one more than the routers on the way, or 0 if that is not known.
	Hops  int    `json:"hops,omitempty"`
	Flows []Flow `json:"flows"`
	// IP counts the round trips over plain UDP in the short window, for a cell that has lost RDMA probes in it.
	IP Losses `json:"ip,omitzero"`
	// ClassTrials counts, for such a cell, the tries of its losing flows beside class 0, and those in which only the jobs' class was lost.
	ClassTrials Losses `json:"class_trials,omitzero"`
	// ClassUnknown is set where no echo says which class arrived.
	ClassUnknown bool `json:"class_unknown,omitempty"`
	// Rewrite is how the class was last changed, among an Evidence's Rewrites.
	Rewrite classify.Rewrite `json:"rewrite,omitzero"`
}

// A Flow is the probes with one five-tuple, which ECMP keeps to one path.
type Flow struct {
	// Count is set where this sums up several flows that have no loss and no trace.
	Count int32        `json:"count,omitempty"`
	Small WindowLosses `json:"small"`
	Large WindowLosses `json:"large,omitzero"`
	// Repeats counts those of the medium window's small probes that were sent because the flow had lost one.
	Repeats Losses `json:"repeats,omitzero"`
	// Of the medium window's bursts with several probes in this flow, Outages counts those that lost all
	// after the flow had come back from an earlier loss, and PartialLosses those that lost some.
	Outages       int16 `json:"outages,omitempty"`
	PartialLosses int16 `json:"partial_losses,omitempty"`
	// Path holds the routers after the node's own leaf, with the zero address for one that has never answered.
	Path []netip.Addr `json:"path,omitempty"`
	// Reached is how far along Path the latest trace got an answer.
	Reached int32 `json:"reached,omitempty"`

	// These are ages, or 0 for never. FirstLoss is that of the start of the latest run of losses.
	FirstLoss   Age `json:"first_loss,omitempty"`
	LastLoss    Age `json:"last_loss,omitempty"`
	LastArrival Age `json:"last_arrival,omitempty"`
	Traced      Age `json:"traced,omitempty"`
	// EarliestLoss is that of the oldest loss in each window.
	EarliestLoss [Windows]Age `json:"earliest_loss,omitzero"`
}

// Age is how many milliseconds ago something was. Nodes give ages, as their clocks may differ.
type Age int32

// AgeOf converts a duration. Ages end at 24 days.
func AgeOf(d time.Duration) Age { return Age(min(max(1, d.Milliseconds()), math.MaxInt32)) }

// Duration converts the age.
func (a Age) Duration() time.Duration { return time.Duration(a) * time.Millisecond }

// HasLoss reports whether the flow has lost a probe in any window.
func (f *Flow) HasLoss() bool {
	lost := int32(0)
	for w := range Windows {
		lost |= f.Small[w][1] | f.Large[w][1]
	}
	return lost != 0
}

// Window is a length of the recent past. A dead part shows in the short one, and slight loss in the long one.
type Window int

// The windows.
const (
	Short Window = iota
	Medium
	Long
	Windows
)

// Intervals returns the window's length in probe intervals.
func (w Window) Intervals() int { return [Windows]int{6, 36, 360}[w] }

// WindowLosses holds the losses of each window.
type WindowLosses [Windows]Losses

// Losses is how many probes were sent, and how many of them did not arrive.
// A fleet holds millions, so they are small.
type Losses [2]int32

// Sent returns the first.
func (t Losses) Sent() int { return int(t[0]) }

// Lost returns the second.
func (t Losses) Lost() int { return int(t[1]) }

// Add returns the sum of two counts.
func (t Losses) Add(o Losses) Losses { return Losses{t[0] + o[0], t[1] + o[1]} }

// FoldPlain sums up the flows that have no loss and no trace.
func FoldPlain(flows []Flow) (kept []Flow) {
	var plain Flow
	for _, f := range flows {
		switch {
		case f.HasLoss() || f.Path != nil:
			kept = append(kept, f)
		case f.LastArrival > 0:
			plain.Count, plain.LastArrival = plain.Count+1, min(cmp.Or(plain.LastArrival, f.LastArrival), f.LastArrival)
			for w := range Windows {
				plain.Small[w], plain.Large[w] = plain.Small[w].Add(f.Small[w]), plain.Large[w].Add(f.Large[w])
			}
		}
	}
	if plain.Count > 0 {
		kept = append(kept, plain)
	}
	return kept
}
