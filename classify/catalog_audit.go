package classify

// Findings of an audit of InfiniBand files, which may also give KindNoManager.
const (
	KindMiscabled            Kind = "miscabled"
	KindAdapterMissing       Kind = "adapter_missing"
	KindLeafMissing          Kind = "leaf_missing"
	KindLinkDegraded         Kind = "link_degraded"
	KindLinkErrors           Kind = "link_errors"
	KindRoutingFallback      Kind = "routing_fallback"
	KindUplinksUneven        Kind = "uplinks_uneven"
	KindOversubscribed       Kind = "oversubscribed"
	KindDuplicateLID         Kind = "duplicate_lid"
	KindDuplicateGUID        Kind = "duplicate_guid"
	KindLIDUnassigned        Kind = "lid_unassigned"
	KindLIDBudget            Kind = "lid_budget"
	KindTwoMasters           Kind = "two_masters"
	KindMasterChanged        Kind = "master_changed"
	KindManyManagers         Kind = "too_many_managers"
	KindEmbeddedMaster       Kind = "embedded_master"
	KindAdaptiveOff          Kind = "adaptive_routing_off"
	KindAdaptivePartial      Kind = "adaptive_routing_partial"
	KindShieldOff            Kind = "shield_off"
	KindNotificationsDropped Kind = "pfrn_dropped"
	KindLevelDropped         Kind = "sl_dropped"
	KindLanesMissing         Kind = "lanes_beyond_max"
	KindFatTreeLMC           Kind = "fat_tree_with_lmc"
	KindPartitionSyntax      Kind = "partition_syntax"
	KindLimitedOnly          Kind = "partition_limited_only"
	KindTenantsJoined        Kind = "tenants_joined"
	KindCaptureCut           Kind = "capture_cut_short"
)

func auditKinds() []Entry {
	return []Entry{{
		Kind: KindMiscabled, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC}, Owner: OwnerNode,
		Meaning:  "An adapter is on another leaf than the same adapter of the hosts beside it.",
		NextStep: "Move the cable, unless this host numbers its adapters differently. Until then its rail's traffic crosses the spines.",
	}, {
		Kind: KindAdapterMissing, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC}, Owner: OwnerNode,
		Meaning:  "A host lacks one of its rails.",
		NextStep: "Run ibstat on the host, and check that port's cable.",
	}, {
		Kind: KindLeafMissing, Severities: []Severity{Critical}, Tiers: []Tier{TierLeaf}, Owner: OwnerFabric,
		Meaning:  "A whole group of hosts lacks a rail.",
		NextStep: "Check that leaf's power and uplinks. If it is in another subnet, give that capture too.",
	}, {
		Kind: KindLinkDegraded, Severities: []Severity{Warning, Info}, Tiers: []Tier{TierNIC, TierLeaf, TierSpine, TierLink},
		Owner:    OwnerFabric,
		Meaning:  "A link carries less than the usual one of its sort, or in a fleet than it did before. It is info for a management host.",
		NextStep: "Reseat or replace the cable, and read both ends with mlxlink.",
	}, {
		Kind: KindLinkErrors, Severities: []Severity{Warning}, Tiers: []Tier{TierLink, TierNIC}, Owner: OwnerFabric, Patience: atOnce,
		ExplainedBy: []Kind{
			KindLinkLossy, KindLinkDead, KindPortLossy, KindPortDead, KindFlapping, KindLinkFlapping, KindSymbolErrors, KindSpineLossy,
			KindLeafLossy,
		},
		Meaning:  "The error counters at an end of a cable have risen between captures, by more than 10 in 10 minutes.",
		NextStep: "Clean and reseat the cable at both ends, and replace it or its optics if the errors go on. mlxlink shows its signal.",
	}, {
		Kind: KindRoutingFallback, Severities: []Severity{Warning}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric, Patience: atOnce,
		Meaning: "OpenSM could not use its routing engine, and has routed by another. One lost uplink does that to `ftree`.",
		NextStep: "Repair the cable or switch that has gone, and OpenSM returns to its engine. Its log gives the reason. " +
			"With root_guid_file, or with updn after ftree, one cable does less harm.",
	}, {
		Kind: KindUplinksUneven, Severities: []Severity{Warning, Info}, Tiers: []Tier{TierLeaf}, Owner: OwnerFabric,
		Meaning:  "A leaf has fewer uplinks than most. It is info if the leaf is not oversubscribed, or if they are only spread unevenly.",
		NextStep: "Look for uplinks that are down or on the wrong spine, with iblinkinfo.",
	}, {
		Kind: KindOversubscribed, Severities: []Severity{Info}, Tiers: []Tier{TierLeaf}, Owner: OwnerFabric,
		Meaning:  "Leaves have more bandwidth down than up.",
		NextStep: "If that is not the design, add uplinks. It slows all-to-all traffic most.",
	}, {
		Kind: KindDuplicateLID, Severities: []Severity{Critical}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "Two ports of a subnet have one LID.",
		NextStep: "Make sure that there is one master, then have it sweep with reassign_lids.",
	}, {
		Kind: KindDuplicateGUID, Severities: []Severity{Critical}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "One GUID is in two places.",
		NextStep: "Give one of the two devices a GUID of its own, with flint or in the virtual function's settings.",
	}, {
		Kind: KindLIDUnassigned, Severities: []Severity{Warning}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "Some ports have no LID.",
		NextStep: "Unless they had only just come up, read the subnet manager's log.",
	}, {
		Kind: KindLIDBudget, Severities: []Severity{Warning}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "80% of the unicast LIDs are in use.",
		NextStep: "Lower LMC, or split the subnet, before it grows.",
	}, {
		Kind: KindTwoMasters, Severities: []Severity{Critical}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning: "One listing has two masters.",
		NextStep: "Check that they have the same sm_key and can reach each other. Keep one master and one standby, " +
			"with different priorities, and turn the others off.",
	}, {
		Kind: KindMasterChanged, Severities: []Severity{Warning}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning: "Captures of one subnet name different masters.",
		NextStep: "Keep one master and one standby, with different priorities, and turn the others off. " +
			"If the captures are of separate subnets, give their topologies too, or audit each by itself.",
	}, {
		Kind: KindManyManagers, Severities: []Severity{Warning}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "A subnet has more than two subnet managers.",
		NextStep: "Keep one master and one standby, with different priorities, and turn the others off.",
	}, {
		Kind: KindEmbeddedMaster, Severities: []Severity{Warning}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "The master runs in a switch, which rules out adaptive routing, SHIELD, congestion control and SHARP.",
		NextStep: "If the fabric needs those, run the master on a host or in UFM, with a higher priority.",
	}, {
		Kind: KindAdaptiveOff, Severities: []Severity{Warning, Info}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "`opensm.conf` asks for adaptive routing, and prevents it. It is info if the file does not ask.",
		NextStep: "To have it, run NVIDIA's OpenSM with routing_engine ar_updn or ar_ftree, and ar_mode 3.",
	}, {
		Kind: KindAdaptivePartial, Severities: []Severity{Info, Warning}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "The masks leave some traffic out of adaptive routing. It is a warning for SL 0 or RC.",
		NextStep: "Check that jobs use a service level (NCCL_IB_SL) and a transport that it covers.",
	}, {
		Kind: KindShieldOff, Severities: []Severity{Warning, Info}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "`shield_mode` is 0. It is info without an adaptive routing engine.",
		NextStep: "Set shield_mode to 3, so that switches route around a failed link by themselves.",
	}, {
		Kind: KindNotificationsDropped, Severities: []Severity{Warning, Info}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "`pfrn_sl` is mapped to VL15, which drops. It is info while `qos` is FALSE.",
		NextStep: "Map that service level to a data lane in every sl2vl table.",
	}, {
		Kind: KindLevelDropped, Severities: []Severity{Warning, Info}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "A service level is mapped to VL15. It is info while `qos` is FALSE.",
		NextStep: "Map each service level that is in use to a data lane.",
	}, {
		Kind: KindLanesMissing, Severities: []Severity{Warning, Info}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning: "A service level is mapped to a lane that `max_op_vls` does not give. It is info for the stock table, " +
			"or while `qos` is FALSE.",
		NextStep: "Raise max_op_vls (3 gives four lanes, and 4 eight), or design for the lanes that there are.",
	}, {
		Kind: KindFatTreeLMC, Severities: []Severity{Warning}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "Fat-tree routing does not run with an LMC above 0.",
		NextStep: "Set lmc to 0.",
	}, {
		Kind: KindPartitionSyntax, Severities: []Severity{Critical}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "OpenSM discards `partitions.conf`, and opens the whole fabric.",
		NextStep: "Correct the file, and look for PARSE ERROR in OpenSM's log after it has read it again.",
	}, {
		Kind: KindLimitedOnly, Severities: []Severity{Warning}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "No two hosts can talk in a partition.",
		NextStep: "Give the members =full, or the partition defmember=full.",
	}, {
		Kind: KindTenantsJoined, Severities: []Severity{Warning, Info}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric,
		Meaning:  "Partitions that list their ports are joined by a full default partition. It is info for just one.",
		NextStep: "To keep tenants apart, write Default=0x7fff: ALL=limited, SELF=full;",
	}, {
		Kind: KindCaptureCut, Severities: []Severity{Warning, Info}, Tiers: []Tier{TierUnknown}, Owner: OwnerUnknown,
		Meaning:  "A file ends early. It is info for `partitions.conf`, which may be whole, and in a fleet.",
		NextStep: "Run the command again, and redirect all of its output to a file.",
	}}
}
