package classify

// Findings that a node works out from probes.
const (
	KindNodeIsolated    Kind = "node_isolated"
	KindPortDead        Kind = "port_dead"
	KindPortLossy       Kind = "port_lossy"
	KindRailsSwapped    Kind = "rails_swapped"
	KindSlowPath        Kind = "rtt_outlier"
	KindStrictRPFilter  Kind = "strict_rp_filter"
	KindARPFlux         Kind = "arp_flux"
	KindLeafDead        Kind = "leaf_dead"
	KindLeafLossy       Kind = "leaf_lossy"
	KindRailIsolated    Kind = "rail_isolated"
	KindSpineDrops      Kind = "spine_drops_flows"
	KindRoCEFiltered    Kind = "roce_filtered"
	KindReachLost       Kind = "reach_lost"
	KindLargeLost       Kind = "large_packets_lost"
	KindPathDead        Kind = "path_dead"
	KindPathLossy       Kind = "path_lossy"
	KindNothingEchoes   Kind = "nothing_echoes"
	KindRagged          Kind = "ragged_unexplained"
	KindPeerSetAside    Kind = "peer_set_aside"
	KindPeersDisagree   Kind = "peers_disagree"
	KindMethodsDisagree Kind = "methods_disagree"
	KindPeerUnreachable Kind = "peer_unreachable"
	KindManagementLost  Kind = "management_unreachable"
	KindSettingCrosses  Kind = "setting_crosses_rails"
	KindBandwidthLow    Kind = "bandwidth_low"
)

func probeKinds() []Entry {
	return []Entry{{
		Kind: KindNodeIsolated, Severities: []Severity{Critical}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: afterPeersSeeIt,
		Symptom: SmallLost, ExplainedBy: []Kind{KindRailsSwapped, KindAddressShared},
		Meaning:  "A node answers on its management network, and nothing passes any of its rails, while other nodes reach each other.",
		NextStep: "Drain the node. Check its firewall and its NIC driver, then whether its leaf ports were shut or moved to another VLAN.",
	}, {
		Kind: KindPortDead, Severities: []Severity{Critical}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: afterPeersSeeIt,
		Symptom: SmallLost, ExplainedBy: portCauses(KindRailsSwapped),
		Meaning:  "The link is up, and nothing passes the port, one way or both.",
		NextStep: "Check the leaf port's state and filters, then swap the cable, then the NIC.",
	}, {
		Kind: KindPortLossy, Severities: ofLoss(), Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: afterPeersSeeIt,
		Symptom: SmallLost, ExplainedBy: portCauses(),
		Meaning:  "The port loses some of its probes.",
		NextStep: "Read the error counters at both ends of the cable, and clean or replace the cable or its optics.",
	}, {
		Kind: KindRailsSwapped, Severities: []Severity{Critical}, Tiers: []Tier{TierNIC, TierUnknown},
		Owner: OwnerNode, Patience: afterPeersSeeIt,
		ExplainedBy: []Kind{KindRailsSwapped},
		Meaning:     "Cables are swapped, or NICs are ordered differently. There is one finding for each rail.",
		NextStep: "Swap the cables back. If they are right and the NICs are ordered differently, set --rail.devices, " +
			"and the jobs' device order.",
	}, {
		Kind: KindSlowPath, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC, TierUnknown},
		Owner: OwnerNode, Patience: afterPeersSeeIt,
		Symptom: Queued, ExplainedBy: []Kind{KindSlowPath},
		Meaning: "The fastest round trip of six rounds is four times that of other rails, " +
			"and exceeds it by 0.5 ms and by twice the hosts' scheduling delay.",
		NextStep: "Read the pause and congestion counters on that rail, and compare ib_write_lat there with another rail.",
	}, {
		Kind: KindStrictRPFilter, Severities: byDesign(), Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: afterPeersSeeIt,
		Setting:  true,
		Meaning:  "Strict `rp_filter` drops what other rails send.",
		NextStep: "Set net.ipv4.conf.all.rp_filter and each rail's rp_filter to 2, or add `ip rule add from ADDRESS table N` for each rail.",
	}, {
		Kind: KindARPFlux, Severities: []Severity{Critical, Warning}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: afterPeersSeeIt,
		Setting:  true,
		Meaning:  "The wrong NIC answers ARP. It is a warning if only cross-rail cells suffer, or none does for the moment.",
		NextStep: "Set net.ipv4.conf.all.arp_ignore to 1 or 2 and arp_announce to 2, then flush the neighbour tables.",
	}, {
		Kind: KindLeafDead, Severities: []Severity{Critical}, Tiers: []Tier{TierLeaf}, Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Symptom:  SmallLost,
		Meaning:  "Nothing passes the leaf, or the rail is down on all nodes under it.",
		NextStep: "Check that the leaf is running and forwarding.",
	}, {
		Kind: KindLeafLossy, Severities: ofLoss(), Tiers: []Tier{TierLeaf}, Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Symptom:  SmallLost,
		Meaning:  "The leaf loses probes, even between nodes under it.",
		NextStep: "Read the leaf's drop and error counters.",
	}, {
		Kind: KindRailIsolated, Severities: []Severity{Critical}, Tiers: []Tier{TierLeaf}, Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Symptom:  SmallLost,
		Meaning:  "The rail works under its leaf, and nothing passes any of the leaf's uplinks.",
		NextStep: "Check the leaf's uplinks and its routes to the spines.",
	}, {
		Kind: KindSpineDrops, Severities: []Severity{Critical}, Tiers: []Tier{TierSpine, TierCore},
		Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Symptom: SmallLost, ExplainedBy: []Kind{KindSpineDrops},
		Meaning:  "A switch above the leaves drops its share of flows, towards several leaves.",
		NextStep: "Compare the packets in and out of each switch of that tier, or drain them one at a time.",
	}, {
		Kind: KindRoCEFiltered, Severities: byDesign(), Tiers: []Tier{TierUnknown, TierSpine, TierCore},
		Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Symptom: SmallLost, ExplainedBy: []Kind{KindRoCEFiltered},
		Meaning:  "IP passes between rails and UDP 4791 does not. It is critical if it cuts off the same rail too.",
		NextStep: "Try the jobs' traffic class with --probe.tclass, then ask for the filters that match UDP 4791 between rails.",
	}, {
		Kind: KindReachLost, Severities: []Severity{Critical, Info}, Tiers: []Tier{TierUnknown}, Owner: OwnerFabric,
		Patience: afterPeersSeeIt,
		Meaning: "RDMA reaches fewer rails than `--fabric.expect` says, and no other finding gives the cause. " +
			"Without that flag it is information, where the node or the fleet has seen more reach since it started.",
		NextStep: "Hold jobs that cross rails, or set NCCL_CROSS_NIC=0. Then compare the leaves' routes, VRFs and filters " +
			"towards the other rails with those before the last change. On InfiniBand, compare the partitions.",
	}, {
		Kind: KindLargeLost, Severities: []Severity{Critical, Warning},
		Tiers: []Tier{TierUnknown, TierNIC, TierLeaf, TierSpine, TierCore, TierLink, TierHost},
		Owner: OwnerUnknown, Patience: afterPeersSeeIt,
		Symptom: LargeLost, ExplainedBy: []Kind{KindLargeLost},
		Meaning: "Packets of full path MTU are lost while small ones pass. It is a warning if only some are. " +
			"The summary has the largest size that passes every path.",
		NextStep: "Raise the MTU at " + ThePart + " to match the rails. Jobs connect, then hang on their first large message.",
	}, {
		Kind: KindPathDead, Severities: []Severity{Critical}, Tiers: []Tier{TierUnknown}, Owner: OwnerUnknown, Patience: afterPeersSeeIt,
		Symptom: SmallLost, ExplainedBy: pathCauses(),
		Meaning:  "Cells fail, or whole flows never arrive, and several parts could be the cause.",
		NextStep: "Probe a node under a third leaf from each of these leaves: the pair that still fails holds the fault.",
	}, {
		Kind: KindPathLossy, Severities: ofLoss(), Tiers: []Tier{TierUnknown},
		Owner: OwnerUnknown, Patience: afterPeersSeeIt,
		Symptom: SmallLost, ExplainedBy: pathCauses(),
		Meaning:  "Some probes are lost, and several parts could be the cause.",
		NextStep: "Probe a node under a third leaf from each of these leaves: the pair that still fails holds the fault.",
	}, {
		Kind: KindNothingEchoes, Severities: []Severity{Warning}, Tiers: []Tier{TierUnknown}, Owner: OwnerUnknown, Patience: afterPeersSeeIt,
		Symptom: SmallLost, ExplainedBy: []Kind{KindNodeIsolated, KindRoCEFiltered},
		Meaning:  "A live peer echoes no probe of one method, and either end could be the cause.",
		NextStep: "Check that firewalls pass the UDP port of --probe.port, then ping the peer's rail from the same rail.",
	}, {
		Kind: KindRagged, Severities: []Severity{Warning}, Tiers: []Tier{TierUnknown}, Owner: OwnerUnknown, Patience: afterPeersSeeIt,
		Symptom: SmallLost, ExplainedBy: pathCauses(),
		Meaning:  "Cells fail that neither the verdict nor any other finding accounts for.",
		NextStep: "Probe a third node: cells that fail there too point at this node or its leaves.",
	}, {
		Kind: KindPeerSetAside, Severities: []Severity{Warning, Info}, Tiers: []Tier{TierHost, TierUnknown},
		Owner: OwnerNode, Patience: afterPeersSeeIt,
		Symptom:  SmallLost,
		Meaning:  "A node has less reach than the others, through a fault of its own, and has no say in the verdict.",
		NextStep: "Open that node's status page, and compare its routes and leaf ports with those of a node that works.",
	}, {
		Kind: KindPeersDisagree, Severities: []Severity{Warning}, Tiers: []Tier{TierUnknown}, Owner: OwnerUnknown, Patience: afterPeersSeeIt,
		Symptom:  SmallLost,
		Meaning:  "Pairs of nodes give different verdicts, or different planes.",
		NextStep: "Probe one of those peers from another: that shows whether they, or the switches between, differ.",
	}, {
		Kind: KindMethodsDisagree, Severities: []Severity{Warning}, Tiers: []Tier{TierUnknown},
		Owner: OwnerUnknown, Patience: afterPeersSeeIt,
		Symptom:  SmallLost,
		Meaning:  "Two RDMA methods give different results for the same cell.",
		NextStep: "Try ibv_rc_pingpong, ibv_ud_pingpong and rping on that cell, and ask whether a switch treats RDMA transports differently.",
	}, {
		Kind: KindPeerUnreachable, Severities: []Severity{Info}, Tiers: []Tier{TierUnknown}, Owner: OwnerUnknown, Patience: afterPeersSeeIt,
		Meaning:  "A peer neither answers nor echoes.",
		NextStep: "If the node is meant to be in service, check that railscope runs there and that its web port is open.",
	}, {
		Kind: KindManagementLost, Severities: []Severity{Warning}, Tiers: []Tier{TierUnknown},
		Owner: OwnerUnknown, Patience: afterPeersSeeIt,
		Standing: true,
		Meaning:  "A peer echoes, and its node API does not answer.",
		NextStep: "Fetch /-/healthy of both nodes from a third one, to see whose management network is at fault.",
	}, {
		Kind: KindSettingCrosses, Severities: byDesign(), Tiers: []Tier{TierUnknown}, Owner: OwnerCluster, Patience: afterPeersSeeIt,
		Meaning:  "A check's sweep found a service level, MTU, traffic class or GID index with which RDMA crosses rails.",
		NextStep: "Run the check again with that setting to see the whole matrix, and give it to the jobs and the exporter.",
	}, {
		Kind: KindBandwidthLow, Severities: []Severity{Warning}, Tiers: []Tier{TierUnknown, TierNIC, TierHost, TierLink, TierSpine, TierCore},
		Owner: OwnerUnknown, Patience: afterPeersSeeIt,
		Meaning: "With `check --bandwidth`, a port, a node or a cable carries under 60% of the median of all nodes, " +
			"less than `--expect.bandwidth`, or nothing.",
		NextStep: "Check the speed and width of its links, on a node those of PCIe too, and that no job was using it.",
	}}
}
