package snapshot

import (
	"net/netip"

	"github.com/railscope/railscope/classify"
)

// Rail is a numbered NIC. A slice of rails is indexed by number, and holds a
// placeholder where a NIC is missing.
type Rail struct {
	Number int                `json:"rail"`
	Status classify.RailState `json:"status"`
	NIC
	Endpoints     map[classify.Method]Endpoint `json:"endpoints,omitempty"`
	Gateway       netip.Addr                   `json:"gateway,omitzero"`
	GatewayAnswer classify.Result              `json:"gateway_answer,omitzero"`
	GatewayHeard  bool                         `json:"gateway_heard,omitempty"`
	// Changes counts what has moved under the rail since the process started.
	Changes Changes `json:"changes,omitzero"`
	Recent  Recent  `json:"recent,omitzero"`
	Limits  Limits  `json:"limits,omitzero"`
	// Borrowed marks a copy of a rail that uses another of its GIDs.
	Borrowed bool `json:"-"`
}

// With returns the rail as it would be with another of its GIDs.
func (r Rail) With(g GID) Rail {
	r.Borrowed = r.Borrowed || g.GID != r.GID
	r.GID, r.GIDIndex, r.Address, r.Netdev = g.GID, &g.Index, g.GID.Unmap(), g.Netdev
	return r
}

// Recent is what has lately happened to an InfiniBand port, as classify.Subnet has it.
type Recent struct {
	SMChanges    int    `json:"sm_changes,omitempty"`
	SymbolErrors uint64 `json:"symbol_errors,omitempty"`
}

// Limits are the most that a device offers.
type Limits struct {
	QueuePairs  int    `json:"max_qp,omitempty"`
	CQEntries   int    `json:"max_cqe,omitempty"`
	Regions     int    `json:"max_mr,omitempty"`
	RegionBytes uint64 `json:"max_mr_size,omitempty"`
}

// Changes counts changes of a rail's properties.
type Changes struct {
	State    int `json:"state,omitempty"`
	GIDIndex int `json:"gid_index,omitempty"`
	LID      int `json:"lid,omitempty"`
	SM       int `json:"sm,omitempty"`
}

// Endpoint is where one method listens on one rail.
type Endpoint struct {
	// Port is the UDP or RDMA CM port.
	Port uint16 `json:"port,omitempty"`
	// SourcePort is that of the first way of udp. It stands for those of all, as they are drawn anew together.
	SourcePort uint16 `json:"source_port,omitempty"`
	// Queues holds the UD queue pair of each partition. RoCE has one.
	Queues []QP `json:"qps,omitempty"`
	// MTU is the largest payload of one packet.
	MTU int `json:"mtu,omitempty"`
	// OneFlow is set where probes are not known to take different ECMP paths.
	OneFlow bool `json:"one_flow,omitempty"`
	// Stalled is set while the port takes sends and does not finish them.
	Stalled bool   `json:"stalled,omitempty"`
	Limits  Limits `json:"-"`
}

// Stalled reports whether any method has found that the port does not transmit.
func (r *Rail) Stalled() bool {
	for _, e := range r.Endpoints {
		if e.Stalled {
			return true
		}
	}
	return false
}

// QP is a UD queue pair that receives probes.
type QP struct {
	Number uint32 `json:"qpn"`
	PKey   uint16 `json:"pkey,omitempty"`
}

// Node returns what the rules need to know about a node with these rails.
func Node(name string, rails []Rail) classify.Node {
	n := classify.Node{Name: name, Rails: make([]classify.Rail, len(rails))}
	for i, r := range rails {
		n.Rails[i] = classify.Rail{
			State: r.Status, Stalled: r.Stalled(), Device: r.Device, Netdev: r.Netdev, Address: r.Address,
			Model: r.Model, Firmware: r.Firmware, MTU: r.MTU, RateGbps: r.RateGbps,
			PCIeWidth: r.PCIe.Width, PCIeSpeed: r.PCIe.Speed,
			PCIeBestWidth: min(r.PCIe.MaxWidth, r.Slot.MaxWidth), PCIeBestSpeed: min(r.PCIe.MaxSpeed, r.Slot.MaxSpeed),
			BondDown: r.BondDown, CountersHidden: r.CountersHidden,
			Gateway: r.Gateway, GatewayAnswer: r.GatewayAnswer, GatewayHeard: r.GatewayHeard, AnswersAnyARP: r.AnswersAnyARP,
			QoS: r.QoS, Link: r.Link.Events, FirmwareAdvisory: r.FirmwareAdvisory, GPUDirectAdvisory: r.GPUDirect.Advisory,
		}
		if r.Port > 1 || r.DevicePorts > 1 {
			n.Rails[i].Port = r.Port
		}
		switch r.Transport {
		case RoCE:
			n.Rails[i].GIDIndex, n.Rails[i].GIDChoices = r.GIDIndex, r.GIDChoices
			n.Rails[i].ForeignGIDs = r.ForeignGIDs
		case EFA:
			n.Rails[i].Firmware = ""
		case InfiniBand:
			n.Rails[i].Subnet = classify.Subnet{
				Prefix: r.Prefix, ManagerLID: int(r.SMLID), ManagerChanges: r.Recent.SMChanges, SymbolErrors: r.Recent.SymbolErrors,
			}
			if !r.Address.IsValid() {
				n.Rails[i].MTU = 0 // an idle IPoIB interface says nothing about the rail
			}
		}
	}
	return n
}
