package classify

// Findings that a node reads from a host: its own, or a peer's.
const (
	KindNoRails          Kind = "no_rails"
	KindProbeUnavailable Kind = "probe_unavailable"
	KindRailsGuessed     Kind = "rails_guessed"
	KindPortStalled      Kind = "port_stalled"
	KindRailDown         Kind = "rail_down"
	KindRailMissing      Kind = "rail_missing"
	KindRailUnreadable   Kind = "rail_unreadable"
	KindNoGID            Kind = "no_usable_gid"
	KindGIDAmbiguous     Kind = "gid_ambiguous"
	KindBondDegraded     Kind = "bond_degraded"
	KindCountersHidden   Kind = "counters_not_visible"
	KindMTUDiffers       Kind = "mtu_differs"
	KindRateDiffers      Kind = "rate_differs"
	KindPCIeDiffers      Kind = "pcie_link_differs"
	KindPCIeDegraded     Kind = "pcie_link_degraded"
	KindGIDIndexDiffers  Kind = "gid_index_differs"
	KindFirmwareDiffers  Kind = "firmware_differs"
	KindNoRoute          Kind = "no_route"
	KindWrongEgress      Kind = "wrong_egress"
	KindNeighbourTable   Kind = "neighbour_table_full"
	KindRailsUnmatched   Kind = "rails_unmatched"
	KindPeerListStale    Kind = "peer_list_stale"
	KindNameShared       Kind = "name_shared"
	KindAddressShared    Kind = "address_shared"
	KindNoSwitch         Kind = "no_switch"
)

func hostKinds() []Entry {
	return []Entry{{
		Kind: KindNoRails, Severities: []Severity{Info, Warning}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: atOnce,
		Standing: true, Setting: true,
		Meaning: "The node has no RDMA rails. It is a warning with `--fabric.expect`.",
		NextStep: "If it should have some, load the NIC's RDMA driver, or name the rails with --rail.devices. " +
			"To judge other nodes from here, use railscope fleet.",
	}, {
		Kind: KindRailsGuessed, Severities: []Severity{Info}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: atOnce,
		Setting:  true,
		Meaning:  "The host does not show for certain which ports jobs use.",
		NextStep: "If the choice is wrong, name the rails with --rail.devices. railscope inventory lists every port.",
	}, {
		Kind: KindProbeUnavailable, Severities: []Severity{Warning, Info}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: atOnce,
		Standing: true, Setting: true,
		Meaning: "A method cannot run, for want of libibverbs, access to the device, lockable memory, queue pairs or a free port. " +
			"It is info for NICs that have no UD at all.",
		NextStep: "Run railscope inventory on the node: it names the cause and its fix.",
	}, {
		Kind: KindRailDown, Severities: []Severity{Critical}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: afterPeersSeeIt,
		Meaning:  "The port is not ACTIVE.",
		NextStep: "Check that the interface is up, then the cable and the leaf port.",
	}, {
		Kind: KindPortStalled, Severities: []Severity{Critical}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: afterOneRound,
		Meaning: "The port accepts RDMA sends and does not transmit them, as in a storm of pause frames.",
		NextStep: "Read the pause counters of the port (ethtool -S) and of its leaf port. If they do not rise, " +
			"look for a hung NIC in the kernel log.",
	}, {
		Kind: KindRailMissing, Severities: []Severity{Critical}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: afterOneRound,
		Meaning:  "The NIC of a rail is gone.",
		NextStep: "Look for the NIC in lspci and rdma link, and for its driver in the kernel log.",
	}, {
		Kind: KindRailUnreadable, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: afterOneRound,
		Meaning:  "The device does not answer reads of its sysfs files.",
		NextStep: "Look for firmware time-outs in the kernel log.",
	}, {
		Kind: KindNoGID, Severities: []Severity{Critical, Warning}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: afterOneRound,
		Standing: true,
		Meaning:  "The port is up, without a usable RoCE v2 GID. It is a warning if only pods have addresses on it.",
		NextStep: "Give the interface an IPv4 or global IPv6 address, and check --rail.gid-index if it is set.",
	}, {
		Kind: KindGIDAmbiguous, Severities: []Severity{Info}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: atOnce,
		Setting:  true,
		Meaning:  "A port has several usable GIDs, and the lowest index is in use.",
		NextStep: "If jobs use another, give its index or its network to --rail.gid-index.",
	}, {
		Kind: KindBondDegraded, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: afterOneRound,
		Meaning:  "A member of a bonded rail is down.",
		NextStep: "Check that member's cable and leaf port.",
	}, {
		Kind: KindCountersHidden, Severities: []Severity{Info}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: atOnce,
		Setting:  true,
		Meaning:  "sysfs shows no counters, as in a pod without the host's network.",
		NextStep: "In a container, use the host network, or mount the host's /sys and set --path.sysfs.",
	}, {
		Kind: KindMTUDiffers, Severities: []Severity{Warning}, Tiers: []Tier{TierHost, TierUnknown},
		Owner: OwnerNode, Patience: afterOneRound,
		Standing: true,
		Meaning:  "The MTU differs from that of the node's other rails, or of its peers.",
		NextStep: "Set the same MTU on every rail and leaf port.",
	}, {
		Kind: KindRateDiffers, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: afterOneRound,
		Meaning:  "The link is slower than on other rails or peers with the same model of NIC.",
		NextStep: "The link trained below its width or speed: reseat or replace the cable, and check the leaf port's settings.",
	}, {
		Kind: KindPCIeDiffers, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: afterOneRound,
		Meaning:  "The PCIe link is narrower or slower than on other rails or peers with the same model of NIC.",
		NextStep: "Compare LnkSta with LnkCap in lspci -vv, and reseat the card.",
	}, {
		Kind: KindPCIeDegraded, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: afterOneRound,
		Setting: true,
		Meaning: "The PCIe link is narrower or slower than both the NIC and its slot allow, even if all NICs are alike.",
		NextStep: "Compare LnkSta with LnkCap in lspci -vv, for the NIC and the bridge above it. " +
			"Check the BIOS's bifurcation and speed settings, then the riser.",
	}, {
		Kind: KindGIDIndexDiffers, Severities: []Severity{Warning}, Tiers: []Tier{TierHost, TierUnknown},
		Owner: OwnerNode, Patience: afterOneRound,
		Standing: true,
		Meaning:  "The GID index differs from that of the node's other rails, or of its peers.",
		NextStep: "A job with one NCCL_IB_GID_INDEX fails here. Remove stale addresses, and add the rail's address again while no job runs.",
	}, {
		Kind: KindFirmwareDiffers, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC, TierUnknown},
		Owner: OwnerNode, Patience: afterOneRound,
		Standing: true,
		Meaning:  "The firmware differs from that of other NICs of the same model. An unreadable version is not compared.",
		NextStep: "Bring NICs of one model to one firmware version.",
	}, {
		Kind: KindNoRoute, Severities: byDesign(), Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: atOnce,
		Setting: true,
		Meaning: "The host has no route from one rail to another. It is critical for the same rail.",
		NextStep: "Give each rail a routing table with a default route by its own gateway, " +
			"and select it with `ip rule add from ADDRESS table N` and `ip rule add oif INTERFACE table N`.",
	}, {
		Kind: KindWrongEgress, Severities: byDesign(), Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: atOnce,
		Setting: true,
		Meaning: "The host's route from a rail leaves by another interface.",
		NextStep: "Give each rail a routing table with a default route by its own gateway, " +
			"and select it with `ip rule add from ADDRESS table N` and `ip rule add oif INTERFACE table N`.",
	}, {
		Kind: KindNeighbourTable, Severities: []Severity{Warning}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: afterOneRound,
		Standing: true,
		Meaning:  "The ARP or ND table is at 80% of `gc_thresh3`.",
		NextStep: "Raise gc_thresh3, and gc_thresh1 and gc_thresh2 with it.",
	}, {
		Kind: KindRailsUnmatched, Severities: []Severity{Warning}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: afterOneRound,
		ExplainedBy: []Kind{KindRailsUnmatched},
		Standing:    true,
		Meaning:     "Two nodes cannot agree on rail numbers.",
		NextStep:    "Look for a missing NIC with railscope inventory, or list the rails in order with --rail.devices.",
	}, {
		Kind: KindPeerListStale, Severities: []Severity{Warning}, Tiers: []Tier{TierHost}, Owner: OwnerCluster, Patience: afterOneRound,
		Standing: true,
		Meaning:  "A file or DNS name of peers cannot be read, and the last good list is in use, or a DNS answer is too long to be whole.",
		NextStep: "Correct the file of --peer.file, or the name of --peer.dns. Replace a file by renaming, so that it is never half written.",
	}, {
		Kind: KindNameShared, Severities: []Severity{Warning}, Tiers: []Tier{TierHost}, Owner: OwnerCluster, Patience: afterOneRound,
		Standing: true,
		Meaning:  "Two hosts have the same name, so one of them is left out.",
		NextStep: "Give each host a name of its own, or set --node.name.",
	}, {
		Kind: KindAddressShared, Severities: []Severity{Critical}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: afterOneRound,
		Meaning:  "Ports of several nodes have the same address, which is the suspect.",
		NextStep: "Give each port an address of its own, and look at what hands them out. No cable or NIC is at fault.",
	}, {
		Kind: KindNoSwitch, Severities: []Severity{Info}, Tiers: []Tier{TierUnknown}, Owner: OwnerCluster, Patience: atOnce,
		Meaning:  "The nodes are cabled to each other, with a subnet for each cable. Such a cluster has no rails in common, and so no verdict.",
		NextStep: "Set NCCL_IB_SUBNET_AWARE_ROUTING=1, so that NCCL chooses the port by the peer's subnet, and do not set NCCL_CROSS_NIC to 0.",
	}}
}
