// Package snapshot holds the evidence that the other packages pass around, and
// with it the schemas of the node API and of JSON output. A value is never
// changed once it has been handed on.
package snapshot

import (
	"fmt"
	"net/netip"

	"github.com/railscope/railscope/classify"
)

// MaxRails is the most rails that a node may have.
const MaxRails = 64

// Transport is how a port carries RDMA.
type Transport string

// The transports. RDMA is probed on RoCE and InfiniBand only.
const (
	RoCE       Transport = "roce"
	InfiniBand Transport = "infiniband"
	EFA        Transport = "efa"
	IWARP      Transport = "iwarp"
	IPOnly     Transport = "ip" // a plain interface
)

// NIC is one port of an RDMA device, or a plain interface. Zero means unknown.
type NIC struct {
	Device string `json:"device,omitempty"`
	Port   int    `json:"port,omitempty"`
	// DevicePorts is how many ports the device has, if several.
	DevicePorts int       `json:"device_ports,omitempty"`
	Transport   Transport `json:"transport,omitempty"`
	NodeGUID    string    `json:"node_guid,omitempty"`
	LinkLayer   string    `json:"link_layer,omitempty"`
	// State and PhysState are the kernel's words, such as ACTIVE and LinkUp.
	State     string  `json:"state,omitempty"`
	PhysState string  `json:"phys_state,omitempty"`
	RateGbps  float64 `json:"rate_gbps,omitempty"`

	Netdev  string     `json:"netdev,omitempty"`
	IfIndex int        `json:"ifindex,omitempty"`
	Address netip.Addr `json:"address,omitzero"`
	MTU     int        `json:"mtu,omitempty"`
	// PathMTU is the device's own figure, or derived from MTU as the kernel does.
	PathMTU  int      `json:"path_mtu,omitempty"`
	InVRF    bool     `json:"in_vrf,omitempty"`
	Bonded   bool     `json:"bonded,omitempty"`
	BondDown []string `json:"bond_down,omitempty"`

	GID      netip.Addr `json:"gid,omitzero"`
	GIDIndex *int       `json:"gid_index,omitempty"`
	GIDType  string     `json:"gid_type,omitempty"`
	// GIDs holds every usable GID, and GIDChoices counts those as good as the chosen.
	GIDs       []GID `json:"gids,omitempty"`
	GIDChoices int   `json:"gid_choices,omitempty"`
	// ForeignGIDs is set when the only addresses on the port are those of other network namespaces.
	ForeignGIDs bool `json:"foreign_gids,omitempty"`

	Subnet

	PCI           string `json:"pci,omitempty"`
	NUMA          *int   `json:"numa,omitempty"`
	PCIe          PCIe   `json:"pcie,omitzero"`
	GPU           string `json:"gpu_pci,omitempty"`
	Model         string `json:"model,omitempty"`
	Board         string `json:"board,omitempty"`
	Firmware      string `json:"firmware,omitempty"`
	Driver        string `json:"driver,omitempty"`
	DriverVersion string `json:"driver_version,omitempty"`

	CountersHidden bool `json:"counters_hidden,omitempty"`
	// Unreadable is set while the device does not answer reads in time.
	Unreadable bool `json:"unreadable,omitempty"`

	// Excluded says why the port is no rail.
	Excluded string `json:"excluded,omitempty"`
	// Management is set for the port that holds the default route.
	Management bool `json:"management,omitempty"`

	Local
}

// Local holds the facts about a port that no peer needs. They are in the status and in saved
// runs, and never in an advert, so a new fact belongs here.
type Local struct {
	// Slot is the most that the bridge above the NIC can do.
	Slot PCIeSlot     `json:"pcie_slot,omitzero"`
	QoS  classify.QoS `json:"qos,omitzero"`
	Link Link         `json:"link,omitzero"`
	// Unknown lists what could not be read of those two.
	Unknown          []Unknown         `json:"unknown,omitempty"`
	GPUDirect        GPUDirect         `json:"gpudirect,omitzero"`
	FirmwareAdvisory classify.Advisory `json:"firmware_advisory,omitzero"`
	// AnswersAnyARP is set if the interface answers ARP for the addresses of the host's others too, as Linux does by default.
	AnswersAnyARP bool `json:"answers_any_arp,omitempty"`
	// Physical holds the interfaces with the cables: the one below a VLAN, or a bond's members.
	Physical []string `json:"-"`
	// Gap marks a rail number that the operator has left out.
	Gap bool `json:"-"`
	// Spare is set for an excluded port that may yet become a rail, if it comes
	// up or the peers have a rail in its place.
	Spare bool `json:"-"`
	// SymbolErrors is an InfiniBand rail's counter, as of the last minute.
	SymbolErrors *uint64 `json:"-"`
}

// PCIeSlot is a bridge's side of a link.
type PCIeSlot struct {
	MaxSpeed float64 `json:"max_speed,omitempty"`
	MaxWidth int     `json:"max_width,omitempty"`
}

// GID is one usable entry of a port's GID table.
type GID struct {
	Index  int        `json:"index"`
	GID    netip.Addr `json:"gid"`
	Netdev string     `json:"netdev,omitempty"`
}

// Subnet is an InfiniBand port's place in its subnet.
type Subnet struct {
	GUID   string `json:"port_guid,omitempty"`
	Prefix string `json:"subnet_prefix,omitempty"`
	LID    uint16 `json:"lid,omitempty"`
	LMC    int    `json:"lmc,omitempty"`
	SMLID  uint16 `json:"sm_lid,omitempty"`
	PKeys  []PKey `json:"pkeys,omitempty"`
	// RoutableGID is how other subnets address the port, where routers join them.
	RoutableGID netip.Addr `json:"routable_gid,omitzero"`
}

// PKey is one entry of a port's partition table.
type PKey struct {
	Index int `json:"index"`
	// Key is the low 15 bits, and Full the top one.
	Key  uint16 `json:"key"`
	Full bool   `json:"full"`
}

// PCIe is a device's link. Speeds are in gigatransfers a second.
type PCIe struct {
	Speed    float64 `json:"speed,omitempty"`
	MaxSpeed float64 `json:"max_speed,omitempty"`
	Width    int     `json:"width,omitempty"`
	MaxWidth int     `json:"max_width,omitempty"`
}

// GPU is one accelerator.
type GPU struct {
	PCI    string `json:"pci"`
	Vendor string `json:"vendor"`
	NUMA   *int   `json:"numa,omitempty"`
}

// Inventory is a host's hardware at one moment.
type Inventory struct {
	// NICs are in rail order, the excluded ones among them.
	NICs []NIC
	GPUs []GPU
	// Ordered is set when the operator has named the rails.
	Ordered bool
	// Guess says what is uncertain about the choice of rails, if anything.
	Guess      string
	Neighbours NeighbourTable
	// Classes holds those to probe, the jobs' first.
	Classes []classify.Class
}

// NeighbourTable is how full the kernel's ARP or ND table is.
type NeighbourTable struct {
	Entries, Limit int
	Setting        string
}

// Name returns "mlx5_0", "mlx4_0:2" for a further port, or a plain interface's name.
func (n NIC) Name() string {
	switch {
	case n.Device == "":
		return n.Netdev
	case n.Port > 1:
		return fmt.Sprintf("%s:%d", n.Device, n.Port)
	default:
		return n.Device
	}
}

// Active reports whether the port's state is ACTIVE.
func (n NIC) Active() bool { return n.State == "ACTIVE" }

// Condition says whether the port can carry traffic.
func (n NIC) Condition() classify.RailState {
	switch {
	case n.Gap:
		return classify.Absent
	case n.Unreadable:
		return classify.Unreadable
	case n.Transport == "":
		return classify.Missing
	case n.State == "":
		return classify.Unreadable
	case n.Transport == InfiniBand && n.PhysState == "LinkUp" && (n.State == "INIT" || n.State == "ARMED"):
		return classify.Initializing
	case !n.Active():
		return classify.Down
	case (n.Transport == RoCE || n.Transport == IPOnly) && !n.Address.IsValid():
		return classify.NoAddress
	default:
		return classify.Up
	}
}

// Route is how the kernel would send from one rail to one address.
type Route struct {
	// Problem is empty when the packet would leave by the rail.
	Problem classify.Reason
	// NextHop is the gateway, or the destination itself when OnLink.
	NextHop netip.Addr
	OnLink  bool
	// Filtered is set when strict rp_filter drops what that address sends to the rail.
	Filtered bool
}

// Neighbour is the state of a next hop's link-layer address.
type Neighbour uint8

// The states.
const (
	Unresolved Neighbour = iota
	Resolved
	Unanswered
)
