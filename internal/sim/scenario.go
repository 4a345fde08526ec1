package sim

import "time"

// Scenario is a state of the demo's fabric.
type Scenario struct {
	Name, Story string
	Design      Design
	Faults      []Fault
}

// DemoLayout is four nodes with eight rails, under two spines.
func DemoLayout() Layout { return Layout{Nodes: 4, Rails: 8, Spines: 2, TClasses: []uint8{106}} }

// Scenarios lists what the demo can show.
func Scenarios() []Scenario {
	return []Scenario{
		{Name: "full-mesh", Story: "The fabric is healthy."},
		{Name: "rail-only", Story: "The leaves forward nothing between rails.", Design: RailOnly},
		one("rdma-rail-only", "The spines drop UDP 4791.", Fault{Kind: RoCEFilter}),
		{Name: "planes", Story: "Even and odd rails form two planes.", Design: TwoPlanes},
		one("dead-port", "The leaf port of node2's rail 3 drops everything.", Fault{Kind: PortLoss, Node: 1, Rail: 3, Loss: 1}),
		one("lossy-port", "Rail 3 of node2 loses 20% of what it sends.", Fault{Kind: PortLoss, Node: 1, Rail: 3, Loss: 0.2, Way: Sending}),
		one("link-down", "Rail 3 of node2 has no link.", Fault{Kind: LinkDown, Node: 1, Rail: 3}),
		one("isolated-node", "Every leaf port of node2 drops everything.", Fault{Kind: CutOff, Node: 1}),
		one("dead-leaf", "The leaf of rail 5 drops everything.", Fault{Kind: LeafLoss, Rail: 5, Loss: 1}),
		one("lossy-leaf", "The leaf of rail 5 loses 10% of packets.", Fault{Kind: LeafLoss, Rail: 5, Loss: 0.1}),
		one("dead-spine", "One spine forwards nothing.", Fault{Kind: DeadSpine, Spine: 1}),
		one("dead-link", "The link from the leaf of rail 5 to one spine drops everything.", Fault{Kind: LinkLoss, Rail: 5, Spine: 1, Loss: 1}),
		one("small-mtu", "The spines drop packets over 1500 bytes.", Fault{Kind: SmallMTU}),
		one("no-host-routes", "No host has routes between rails.", Fault{Kind: NoRoutes, Node: EveryNode}),
		one("wrong-egress", "node2 routes by destination alone.", Fault{Kind: WrongEgress, Node: 1}),
		one("strict-rp-filter", "node1 has a strict rp_filter and no source rules.", Fault{Kind: StrictRPFilter}),
		one("arp-flux", "On node2, another NIC answers ARP for rail 3.", Fault{Kind: ARPFlux, Node: 1, Rail: 3}),
		one("neighbour-table", "The neighbour table of node1 is nearly full.", Fault{Kind: FullNeighbours}),
		one("swapped-cables", "The cables of node2's rails 2 and 3 are swapped.", Fault{Kind: Swapped, Node: 1, Rail: 2, OtherRail: 3}),
		one("slow-port", "Rail 3 of node2 adds a millisecond each way.", Fault{Kind: SlowPort, Node: 1, Rail: 3, Delay: time.Millisecond}),
	}
}

// FleetLayout has eight rails and four spines to a pod. From 24 nodes up, it has three or more pods under cores.
func FleetLayout(nodes int) Layout {
	l := Layout{Nodes: nodes, Rails: 8, Spines: 4, TClasses: []uint8{106}, NodesPerLeaf: min(16, max(4, nodes/8))}
	if groups := nodes / l.NodesPerLeaf; groups >= 6 {
		l.GroupsPerPod = max(2, groups/4)
	}
	return l
}

// SmallFleet is the fewest nodes on which every scenario can be shown.
const SmallFleet = 24

// FleetScenarios lists those that take many nodes to place.
func FleetScenarios() []Scenario {
	return []Scenario{
		one("lossy-link", "The link from node1's leaf of rail 5 to one spine loses 5% of packets.", Fault{
			Kind: LinkLoss, Rail: 5, Spine: 1, Loss: 0.05,
		}),
		one("withdrawn-link", "Routing has taken out the link from node1's leaf of rail 5 to one spine. That takes a minute to show.",
			Fault{Kind: LinkShut, Rail: 5, Spine: 1}),
		one("withdrawn-spine", "One spine is switched off, and routing has taken it out. That takes a minute to show.",
			Fault{Kind: SpineOff, Spine: 1}),
		one("congested-link", "The link from node1's leaf of rail 5 to one spine has a standing queue.", Fault{
			Kind: LinkQueue, Rail: 5, Spine: 1, Delay: 20 * time.Millisecond,
		}),
		one("dropped-class", "One spine drops the jobs' class, and passes class 0.", Fault{Kind: DropsClass, Spine: 1}),
		one("rewritten-class", "The leaf of node1's rail 5 does not trust DSCP.", Fault{Kind: LeafRewrites, Rail: 5}),
		one("dead-core", "One core forwards nothing.", Fault{Kind: DeadCore, Spine: 1}),
		one("flapping-port", "Rail 3 of node2 is down for 6 seconds in every 20.",
			Fault{Kind: PortLoss, Node: 1, Rail: 3, Loss: 1, Period: 20 * time.Second, For: 6 * time.Second}),
	}
}

func one(name, story string, fault Fault) Scenario {
	return Scenario{name, story, FullMesh, []Fault{fault}}
}
