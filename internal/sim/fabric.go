// Package sim is a simulated cluster, for the demo and for tests. Real agents run on
// it; only the hardware and the network are made up. Its switches forward packets
// hop by hop, with ECMP, and know nothing of the classifier's rules. None of its
// addresses ever reaches a socket.
package sim

import (
	"math/rand/v2"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// Design is how the switches are meant to forward.
type Design uint8

// The designs.
const (
	FullMesh Design = iota
	RailOnly
	// TwoPlanes joins the even rails, and the odd ones.
	TwoPlanes
)

// Layout is the cluster's hardware.
type Layout struct {
	Nodes, Rails int
	// NodesPerLeaf nodes in a row share a leaf on each rail. Zero means all.
	NodesPerLeaf int
	// Spines is the number of spines above each leaf.
	Spines int
	// GroupsPerPod groups of leaves in a row share their spines, and spine s of every pod
	// hangs from core s. Zero means one pod, and no cores.
	GroupsPerPod int
	// Partitioned gives each set of rails that reach each other its own spines.
	Partitioned bool
	// SilentRouters never answer traceroute.
	SilentRouters bool
	// BackgroundLoss is the chance that a healthy fabric loses a packet.
	BackgroundLoss float64
	// TClasses are the jobs' traffic classes.
	TClasses []uint8
	// InfiniBand gives the NICs LIDs and partitions, and no IP.
	InfiniBand bool
	Seed       uint64
}

// FaultKind is what is broken.
type FaultKind uint8

// The kinds of fault, with the fields of Fault that each reads.
const (
	PortLoss       FaultKind = iota // Node, Rail, Loss, Way, and Period and For if it comes and goes
	LinkDown                        // Node, Rail
	SlowPort                        // Node, Rail, Delay
	Swapped                         // Node, Rail, OtherRail
	LeafLoss                        // Node (any under the leaf), Rail, Loss
	LinkLoss                        // Node (any under the leaf), Rail, Spine, Loss
	LinkShut                        // Node (any under the leaf), Rail, Spine: routes leave the link out
	LinkQueue                       // Node (any under the leaf), Rail, Spine, Delay: of what goes up
	DeadSpine                       // Spine, Silent, Node (any in its pod), and Rail where spines are partitioned
	SpineOff                        // Spine, Node (any in its pod): routes leave the spine out
	DeadCore                        // Spine, Silent
	CutOff                          // Node: all of its ports drop everything
	RoCEFilter                      // Spares: all spines drop UDP 4791
	SmallMTU                        // all spines drop packets over 1500 bytes
	OneSmallMTU                     // Spine: that one of each pod does
	DropsClass                      // Spine, Node (any in its pod): that one, or EverySpine, passes only class 0
	LeafRewrites                    // Node (any under the leaf), Rail: what hosts send gets class 0
	NoRoutes                        // Node
	WrongEgress                     // Node
	StrictRPFilter                  // Node
	ARPFlux                         // Node, Rail: the next rail's NIC takes its packets
	FullNeighbours                  // Node
	// These need InfiniBand.
	NoManager      // Node, Rail
	SymbolErrors   // Node, Rail
	OtherMaster    // Node
	RestlessMaster // Node
	OtherPartition // Node
	OtherSubnet    // Node, Rail
	LimitedMember  // Node
)

// EveryNode is the Fault.Node of a fault that all hosts have.
const EveryNode = -1

// EverySpine is the Fault.Spine of one that all spines have.
const EverySpine = -1

// Way is the direction in which a port loses packets.
type Way uint8

// The ways.
const (
	BothWays Way = iota
	Sending
	Receiving
)

// Fault is one broken thing.
type Fault struct {
	Kind                         FaultKind
	Node, Rail, OtherRail, Spine int
	Loss                         float64
	Way                          Way
	Delay                        time.Duration
	// With a Period, the fault holds For so long in each.
	Period, For time.Duration
	// Silent keeps a dead switch from answering traceroute.
	Silent bool
	// Spares is a traffic class that passes all the same.
	Spares uint8
}

// Fabric is the switches and cables, with the nodes that hang from them.
type Fabric struct {
	Layout
	state atomic.Pointer[state]
	nodes []*Node
	// spines holds their numbers.
	spines []int
	byName map[string]*Node

	managementDelay atomic.Int64

	mu     sync.Mutex
	random *rand.Rand
}

type state struct {
	design Design
	faults []Fault
}

// New returns a healthy full mesh whose nodes are not yet running.
func New(layout Layout) *Fabric {
	if layout.NodesPerLeaf == 0 {
		layout.NodesPerLeaf = layout.Nodes
	}
	f := &Fabric{Layout: layout, byName: map[string]*Node{}, random: rand.New(rand.NewPCG(layout.Seed, 1))}
	f.Set(FullMesh)
	for spine := range layout.Spines {
		f.spines = append(f.spines, spine)
	}
	for i := range layout.Nodes {
		f.nodes = append(f.nodes, &Node{fabric: f, index: i, born: time.Now()})
		f.byName[f.nodes[i].Name()] = f.nodes[i]
	}
	return f
}

// Set replaces the design and all faults.
func (f *Fabric) Set(design Design, faults ...Fault) { f.state.Store(&state{design, faults}) }

// Node returns a node by its index from 0. Its name counts from 1.
func (f *Fabric) Node(index int) *Node { return f.nodes[index] }

// Group returns which set of leaves a node hangs from.
func (f *Fabric) Group(node int) int { return node / f.NodesPerLeaf }

// Pod returns which set of spines a group of leaves hangs from.
func (l Layout) Pod(group int) int {
	if l.GroupsPerPod == 0 {
		return 0
	}
	return group / l.GroupsPerPod
}

// drops reports whether a lossy fault takes this packet.
func (f *Fabric) drops(fault Fault) bool {
	holds := fault.Period == 0 || time.Duration(time.Now().UnixNano())%fault.Period < fault.For
	return holds && f.chance(fault.Loss)
}

func (f *Fabric) chance(p float64) bool {
	if p <= 0 || p >= 1 {
		return p >= 1
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.random.Float64() < p
}

func (f *Fabric) newPorts() uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return uint64(f.random.Uint32())
}

func (s *state) has(kind FaultKind, node int) bool {
	for _, fault := range s.faults {
		if fault.Kind == kind && (fault.Node == node || fault.Node == EveryNode) {
			return true
		}
	}
	return false
}

func (s *state) hasOn(kind FaultKind, node, rail int) bool {
	for _, fault := range s.faults {
		if fault.Kind == kind && fault.Node == node && fault.Rail == rail {
			return true
		}
	}
	return false
}

// cabledTo returns the rail of the leaf that a NIC is plugged into, and the reverse.
func (s *state) cabledTo(node, rail int) int {
	for _, fault := range s.faults {
		if fault.Kind == Swapped && fault.Node == node && (rail == fault.Rail || rail == fault.OtherRail) {
			return fault.Rail + fault.OtherRail - rail
		}
	}
	return rail
}

// Addresses are 10.(100+rail).group.(4×place+2), and the leaf is one below. They
// follow the cable, as with DHCP.
func (f *Fabric) address(s *state, node, rail int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(100 + s.cabledTo(node, rail)), byte(f.Group(node)), byte(4*(node%f.NodesPerLeaf) + 2)})
}

func (f *Fabric) locate(a netip.Addr) (node, leafRail int) {
	b := a.As4()
	return int(b[2])*f.NodesPerLeaf + int(b[3])/4, int(b[1]) - 100
}

// uplink returns the spine's address on its link to a leaf. The leaf's is the next.
func uplink(spine, group, rail int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(200 + spine), byte(group), byte(4*rail + 1)})
}

// coreLink returns the core's address on its link to a pod's spine. The spine's is the next.
func coreLink(spine, pod int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(230 + spine), byte(pod), 1})
}

// Router is a switch. Tier 1 is a leaf.
type Router struct {
	Tier int
	// Group and Rail place a leaf, Pod and Index a spine, and Index a core.
	Group, Rail, Pod, Index int
}

// RouterAt returns the switch that has an address.
func (l Layout) RouterAt(a netip.Addr) Router {
	switch b := a.As4(); {
	case b[1] < 200:
		return Router{Tier: 1, Group: int(b[2]), Rail: int(b[1]) - 100}
	case b[1] >= 230 && b[3] == 1:
		return Router{Tier: 3, Index: int(b[1]) - 230}
	case b[1] >= 230:
		return Router{Tier: 2, Pod: int(b[2]), Index: int(b[1]) - 230}
	case b[3]%4 == 1:
		return Router{Tier: 2, Pod: l.Pod(int(b[2])), Index: int(b[1]) - 200}
	default:
		return Router{Tier: 1, Group: int(b[2]), Rail: int(b[3]) / 4}
	}
}
