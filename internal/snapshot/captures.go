package snapshot

import (
	"time"

	"github.com/railscope/railscope/classify"
)

// Captures is what InfiniBand's own tools have written of some subnets. The lists have the oldest first.
type Captures struct {
	Topologies []Topology       `json:"topologies,omitempty"`
	Counters   []CounterReading `json:"counters,omitempty"`
	// Findings are the audit's, but for those that the fleet makes itself. Time is that of the newest file.
	Findings []classify.Finding `json:"findings,omitempty"`
	Time     time.Time          `json:"time,omitzero"`
	Notes    []string           `json:"notes,omitempty"`
	// Error is set while the files cannot be read again. The rest is then what they last held.
	Error string `json:"error,omitempty"`
}

// Topology is one capture of one subnet. One that is cut short has nothing but its time.
type Topology struct {
	Time     time.Time        `json:"time,omitzero"`
	Cut      bool             `json:"cut_short,omitempty"`
	Switches []CapturedSwitch `json:"switches,omitempty"`
	Cables   []CapturedCable  `json:"cables,omitempty"`
}

// CapturedSwitch is one switch chip.
type CapturedSwitch struct {
	GUID string `json:"guid"`
	Name string `json:"name"`
	// Level is 1 for a leaf, 2 for a spine, and more above.
	Level int `json:"level"`
	// Short is set for a leaf that has fewer uplinks than its like, and too few for its hosts.
	Short bool `json:"short_of_uplinks,omitempty"`
}

// Tier returns that of the switch's level.
func (s CapturedSwitch) Tier() classify.Tier {
	switch {
	case s.Level == 1:
		return classify.TierLeaf
	case s.Level > 2:
		return classify.TierCore
	default:
		return classify.TierSpine
	}
}

// A Socket is a port of a switch or an adapter. Port is 0 where it is not known.
type Socket struct {
	GUID string `json:"guid"`
	Port int    `json:"port,omitempty"`
}

// CapturedCable joins two switches, or an adapter, which is then the first end, and a switch.
type CapturedCable struct {
	Ends [2]Socket `json:"ends"`
	// Usual is the rate of the cables that are like it.
	Rate  LinkRate `json:"rate,omitzero"`
	Usual LinkRate `json:"usual_rate,omitzero"`
	// Host is set for an adapter's: its host's name, or else its GUID. Rail is set if the host is one with rails.
	Host    string `json:"host,omitempty"`
	Adapter string `json:"adapter,omitempty"`
	Rail    *int   `json:"rail,omitempty"`
}

// LinkRate is one such as 4xNDR. Gbps is 0 where it is not known.
type LinkRate struct {
	Name string  `json:"name"`
	Gbps float64 `json:"gbps"`
}

// CounterReading is one run of ibqueryerrors. It lists only the counters that are not 0.
type CounterReading struct {
	Time time.Time `json:"time,omitzero"`
	// Beside is the GUID of a switch whose topology is in the same file.
	Beside string `json:"beside,omitempty"`
	// Checked is the number of ports that it has asked, or 0 if it is cut short.
	Checked int            `json:"ports_checked"`
	Ports   []PortCounters `json:"ports,omitempty"`
}

// PortCounters holds those of one port. Name is that of its switch or adapter.
type PortCounters struct {
	Socket
	Name   string `json:"name"`
	Counts Counts `json:"counts"`
}

// Counts holds the values of a port's counters.
type Counts map[PortCounter]uint64

// PortCounter is the name that ibqueryerrors gives one.
type PortCounter string

// CounterRise is how one counter has changed from one reading to the last.
type CounterRise struct {
	Socket
	Name    string      `json:"name"`
	Counter PortCounter `json:"counter"`
	Value   uint64      `json:"value"`
	Rise    uint64      `json:"rise"`
	// PerMinute is 0 where the readings have no times of their own.
	PerMinute float64 `json:"per_minute,omitempty"`
}
