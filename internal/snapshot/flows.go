package snapshot

import (
	"net/netip"
	"time"

	"github.com/railscope/railscope/classify"
)

// Evidence is what a node tells the fleet.
type Evidence struct {
	Version  int                `json:"version"`
	Node     string             `json:"node"`
	Health   classify.Health    `json:"health"`
	Verdict  classify.Verdict   `json:"verdict"`
	Planes   [][]int            `json:"planes,omitempty"`
	Findings []classify.Finding `json:"findings"`
	Rails    []PortFacts        `json:"rails"`
	Interval time.Duration      `json:"interval_ns"`
	// Cells is nil from a node that keeps no flows.
	Cells []CellFlows `json:"cells"`
}

// PortFacts is what the fleet needs to know of a rail.
type PortFacts struct {
	State   classify.RailState `json:"status"`
	Gateway netip.Addr         `json:"gateway,omitzero"`
}

// CellFlows holds the one-way results from one of the node's rails to one of a peer's.
type CellFlows struct {
	Peer string `json:"peer"`
	Src  int    `json:"src"`
	Dst  int    `json:"dst"`
	// Hops is one more than the routers on the way, or 0 if that is not known.
	Hops  int    `json:"hops,omitempty"`
	Flows []Flow `json:"flows"`
}

// A Flow is the probes with one five-tuple, which ECMP keeps to one path.
type Flow struct {
	// Count is set where this sums up several flows that have no loss and no trace.
	Count int          `json:"count,omitempty"`
	Small WindowLosses `json:"small"`
	Large WindowLosses `json:"large,omitzero"`
	// Path holds the routers after the node's own leaf, with the zero address for one that has never answered.
	Path []netip.Addr `json:"path,omitempty"`
	// Reached is how far along Path the latest trace got an answer.
	Reached int `json:"reached,omitempty"`

	// These are ages, or 0 for never. FirstLoss is that of the start of the latest run of losses.
	FirstLoss   Age `json:"first_loss,omitempty"`
	LastLoss    Age `json:"last_loss,omitempty"`
	LastArrival Age `json:"last_arrival,omitempty"`
	Traced      Age `json:"traced,omitempty"`
	// EarliestLoss is that of the oldest loss in each window.
	EarliestLoss [Windows]Age `json:"earliest_loss,omitzero"`
}

// Age is how many milliseconds ago something was. Nodes give ages, as their clocks may differ.
type Age int64

// AgeOf returns the age of a time, which may be zero.
func AgeOf(t, now time.Time) Age {
	if t.IsZero() {
		return 0
	}
	return Age(max(1, now.Sub(t).Milliseconds()))
}

// Duration converts the age.
func (a Age) Duration() time.Duration { return time.Duration(a) * time.Millisecond }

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
type Losses [2]int

// Sent returns the first.
func (t Losses) Sent() int { return t[0] }

// Lost returns the second.
func (t Losses) Lost() int { return t[1] }

// Add returns the sum of two counts.
func (t Losses) Add(o Losses) Losses { return Losses{t[0] + o[0], t[1] + o[1]} }
