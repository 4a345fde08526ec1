package classify

import (
	"net/netip"
	"time"
)

// Evidence is all that one node knows at one moment.
type Evidence struct {
	Node  Node   `json:"node"`
	Peers []Peer `json:"peers,omitempty"`
	// PeerListError is why the list of peers is out of date, if it is.
	PeerListError string `json:"peer_list_error,omitempty"`
	// SharedNames holds the names that the node has met on two hosts.
	SharedNames []string `json:"shared_names,omitempty"`
	// Traces are the node's traceroutes, oldest first.
	Traces []Trace `json:"traces,omitempty"`
	// LargestPacket is the largest IP packet seen to pass where full-size ones
	// are lost, or 0.
	LargestPacket int `json:"largest_packet,omitempty"`
	// Sweeps and Bandwidth come from a check.
	Sweeps    []Sweep   `json:"sweeps,omitempty"`
	Bandwidth Bandwidth `json:"bandwidth,omitzero"`
	// Classes holds those that were probed. The matrices are of the first, the jobs'.
	Classes []Class `json:"classes,omitempty"`
	Order   Order   `json:"order,omitzero"`
	// Expect is the verdict that the fabric is designed to have, or empty.
	Expect Verdict `json:"expect,omitempty"`
	// Previous is the last report. With it, a verdict stays confirmed and a
	// finding keeps its suspect for as long as they last.
	Previous Report `json:"-"`
}

// Node is what a host says about itself.
type Node struct {
	Name string `json:"name"`
	// Rails is indexed by rail number.
	Rails []Rail `json:"rails"`
	// RailGuess says what is uncertain about which ports are rails, if anything.
	RailGuess string `json:"rail_guess,omitempty"`
	// Obstacles are what keeps the node from probing.
	Obstacles []Obstacle `json:"obstacles,omitempty"`
	// Neighbours is the size of the fuller neighbour table, NeighbourLimit its
	// gc_thresh3, and NeighbourSetting the name of that sysctl.
	Neighbours       int    `json:"neighbours,omitempty"`
	NeighbourLimit   int    `json:"neighbour_limit,omitempty"`
	NeighbourSetting string `json:"neighbour_setting,omitempty"`
	// Lag is how long the node's own scheduling has lately held up a probe.
	Lag time.Duration `json:"lag_ns,omitempty"`
}

// RailState says whether a rail can carry traffic.
type RailState string

// The states of a rail.
const (
	Up           RailState = "up"
	Down         RailState = "down"
	Initializing RailState = "initializing" // linked, and waiting for a subnet manager
	NoAddress    RailState = "no_address"   // up, without a usable GID or address
	Missing      RailState = "missing"      // the NIC should be there and is not
	Absent       RailState = "absent"       // the node is built without this rail
	Unreadable   RailState = "unreadable"   // the device does not answer
)

// Rail holds the facts about one rail that rules read. Zero means unknown.
type Rail struct {
	State RailState `json:"state"`
	// Stalled is set while the port takes RDMA sends and does not finish them.
	Stalled bool   `json:"stalled,omitempty"`
	Device  string `json:"device,omitempty"`
	// Port is set where the device has several.
	Port     int        `json:"port,omitempty"`
	Netdev   string     `json:"netdev,omitempty"`
	Address  netip.Addr `json:"address,omitzero"`
	Model    string     `json:"model,omitempty"`
	Firmware string     `json:"firmware,omitempty"`
	MTU      int        `json:"mtu,omitempty"`
	RateGbps float64    `json:"rate_gbps,omitempty"`
	// PCIeWidth is in lanes, and PCIeSpeed in gigatransfers a second.
	PCIeWidth int     `json:"pcie_width,omitempty"`
	PCIeSpeed float64 `json:"pcie_speed,omitempty"`
	// PCIeBestWidth and PCIeBestSpeed are the most that both the NIC and its slot can do.
	PCIeBestWidth int     `json:"pcie_best_width,omitempty"`
	PCIeBestSpeed float64 `json:"pcie_best_speed,omitempty"`
	// GIDIndex is the RoCE GID in use, and GIDChoices how many were as good.
	GIDIndex   *int `json:"gid_index,omitempty"`
	GIDChoices int  `json:"gid_choices,omitempty"`
	// ForeignGIDs is set when the only addresses on the port are those of other network namespaces.
	ForeignGIDs bool `json:"foreign_gids,omitempty"`
	// BondDown lists the members of a bonded rail that have no link.
	BondDown []string `json:"bond_down,omitempty"`
	// CountersHidden is set when sysfs shows no counters for the port.
	CountersHidden bool `json:"counters_hidden,omitempty"`
	// Gateway is the rail's first router, and GatewayAnswer whether it has
	// answered traceroute since the fabric last changed.
	Gateway       netip.Addr `json:"gateway,omitzero"`
	GatewayAnswer Result     `json:"gateway_answer,omitzero"`
	// GatewayHeard is set if it has ever answered, so that its silence means something.
	GatewayHeard bool   `json:"gateway_heard,omitempty"`
	Subnet       Subnet `json:"subnet,omitzero"`
	// A node knows these of its own rails only.
	AnswersAnyARP     bool       `json:"answers_any_arp,omitempty"`
	QoS               QoS        `json:"qos,omitzero"`
	Link              LinkEvents `json:"link,omitzero"`
	FirmwareAdvisory  Advisory   `json:"firmware_advisory,omitzero"`
	GPUDirectAdvisory Advisory   `json:"gpudirect_advisory,omitzero"`
}

// Subnet holds what an active InfiniBand port knows. Zero means unknown.
type Subnet struct {
	Prefix string `json:"prefix,omitempty"`
	// ManagerLID is the master subnet manager's address, and ManagerChanges how often
	// that has changed in the last hour.
	ManagerLID     int `json:"sm_lid,omitempty"`
	ManagerChanges int `json:"sm_changes,omitempty"`
	// SymbolErrors is the count of the last quarter of an hour, if it rose more than once.
	SymbolErrors uint64 `json:"symbol_errors,omitempty"`
}

// Cause is the kind of an Obstacle.
type Cause string

// The causes.
const (
	NoLibrary      Cause = "no_library"  // libibverbs does not load
	NoProvider     Cause = "no_provider" // libibverbs does not list the device
	NoAccess       Cause = "no_access"
	NoLockedMemory Cause = "no_locked_memory"
	PortInUse      Cause = "port_in_use"
	WrongProvider  Cause = "wrong_provider" // no provider accepts the ABI of the kernel's driver
	NoDeviceFile   Cause = "no_device_file"
	DeviceFiltered Cause = "device_filtered" // by systemd, or a container's runtime
	NoBindToDevice Cause = "no_bind_to_device"
	NoSocket       Cause = "no_socket"
	NoResources    Cause = "no_resources" // ENOMEM under a memlock limit that should be enough
	Unsupported    Cause = "unsupported"  // the device has no such queue pairs
	OtherCause     Cause = "other"
)

// Obstacle is an error that keeps a method from running on a rail.
type Obstacle struct {
	Method Method `json:"method"`
	Rail   int    `json:"rail"`
	Cause  Cause  `json:"cause"`
	Error  string `json:"error"`
}

// Peer is another node, and our measurements of it.
type Peer struct {
	Node
	Matrices []Matrix `json:"matrices,omitempty"`
	// APIError is why the peer's node API does not answer, if it does not.
	APIError string `json:"api_error,omitempty"`
	// Unmatched is set when the two nodes cannot agree on rail numbers.
	Unmatched bool `json:"unmatched,omitempty"`
	// RCFailures counts RC probes in a row that failed where UD loses nothing.
	RCFailures  int          `json:"rc_failures,omitempty"`
	ClassTrials []ClassTrial `json:"class_trials,omitempty"`
	Rewrites    []Rewrite    `json:"rewrites,omitempty"`
	// View is what the peer sees of others, if that is fresh.
	View View `json:"view,omitzero"`
	// ViewOutdated is set when the view was measured before our own cells began to
	// fail. What passed then clears nothing.
	ViewOutdated bool `json:"view_outdated,omitempty"`
}

// View is a node's own results, as it shares them with those who probe it.
type View struct {
	Verdict Verdict `json:"verdict,omitempty"`
	Links   []Link  `json:"links,omitempty"`
	// Findings are about the node itself and its own leaves.
	Findings []Finding `json:"findings,omitempty"`
}

// Link is a node's matrices against one of its peers.
type Link struct {
	Peer     string   `json:"peer"`
	Matrices []Matrix `json:"matrices"`
}

// Trace is one flow's way through the routers.
type Trace struct {
	Peer string `json:"peer"`
	Src  int    `json:"src_rail"`
	Dst  int    `json:"dst_rail"`
	// Packet is what was sent.
	Packet Packet `json:"packet"`
	// Hops holds each router's address, or the zero address where none answered.
	Hops []netip.Addr `json:"hops"`
	// Arrived says whether the peer echoed the flow. RoCE traces stop short of it.
	Arrived Result `json:"arrived"`
	// Stale marks a trace from before the fabric last changed.
	Stale bool `json:"stale,omitempty"`
}

// Packet is the kind of packet that a trace sends.
type Packet string

// The kinds of packet.
const (
	Ordinary Packet = "ordinary" // small, to the probe port
	RoCE     Packet = "roce"     // small, to UDP 4791
	Large    Packet = "large"    // of full path MTU, to the probe port
)

func (n Node) rail(number int) Rail {
	if number < 0 || number >= len(n.Rails) {
		return Rail{}
	}
	return n.Rails[number]
}

func (t Trace) hop(index int) netip.Addr {
	if index >= len(t.Hops) {
		return netip.Addr{}
	}
	return t.Hops[index]
}
