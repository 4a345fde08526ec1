package snapshot

// CounterClass sorts the counters of all vendors by what a rise means.
type CounterClass string

// The classes.
const (
	// ErrorCounter rises with a bad link. No probe and no job raises one.
	ErrorCounter CounterClass = "error"
	// RetryCounter rises when an RDMA operation is repeated, as a failed rc probe is.
	RetryCounter CounterClass = "retry"
	// JobCounter rises when an operation ends in an error, which a job's own mistake or its end can cause.
	JobCounter CounterClass = "job"
	// DiscardCounter rises when a packet has nowhere to go, as a probe may.
	DiscardCounter    CounterClass = "discard"
	CongestionCounter CounterClass = "congestion"
	OtherCounter      CounterClass = "other"
)

// SummedClasses lists the classes whose rises are added up for each rail.
func SummedClasses() []CounterClass { return []CounterClass{ErrorCounter, RetryCounter} }

// Counter is one of a port's counters, under the vendor's name.
type Counter struct {
	Name  string       `json:"name"`
	Class CounterClass `json:"class"`
	Value uint64       `json:"value"`
	// Max is where a narrow counter stops, or 0.
	Max uint64 `json:"max,omitempty"`
}

// Traffic names a count that vendors keep under different names.
type Traffic string

// The traffic counts.
const (
	TransmitBytes            Traffic = "transmit_bytes"
	ReceiveBytes             Traffic = "receive_bytes"
	TransmitPackets          Traffic = "transmit_packets"
	ReceivePackets           Traffic = "receive_packets"
	InterfaceTransmitPackets Traffic = "interface_transmit_packets"
)

// Counters is one reading of one rail. What could not be read is left out.
type Counters struct {
	Rail    int                `json:"rail"`
	Traffic map[Traffic]uint64 `json:"traffic,omitempty"`
	Vendor  []Counter          `json:"counters,omitempty"`
	// Risen is by how much the counters of each summed class have risen since their first reading.
	Risen map[CounterClass]uint64 `json:"-"`
}
