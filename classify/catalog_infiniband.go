package classify

// Findings about InfiniBand, from a running node.
const (
	KindNoManager      Kind = "no_subnet_manager"
	KindMasterChanging Kind = "master_keeps_changing"
	KindMastersDiffer  Kind = "masters_differ"
	KindOtherSubnet    Kind = "other_subnet"
	KindNoSharedPKey   Kind = "no_shared_pkey"
	KindLimitedMembers Kind = "limited_members"
	KindSymbolErrors   Kind = "symbol_errors"
)

func infiniBandKinds() []Entry {
	return []Entry{{
		Kind: KindNoManager, Severities: []Severity{Critical}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Meaning:  "The port is LinkUp and still Initializing. In an audit, no manager is master, or no port has a LID.",
		NextStep: "Run sminfo on a working node. Start a subnet manager, or read the master's log.",
	}, {
		Kind: KindMasterChanging, Severities: []Severity{Warning}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric, Patience: afterOneRound,
		Meaning:  "A port's SM LID has changed three times within an hour.",
		NextStep: "Run saquery SMIR | railscope audit -, and keep one master and one standby with different priorities.",
	}, {
		Kind: KindMastersDiffer, Severities: []Severity{Critical}, Tiers: []Tier{TierSubnet}, Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Meaning:  "Two ports reach each other, and name different masters.",
		NextStep: "Run sminfo on both nodes, and turn one of the two subnet managers off. Check that they have the same sm_key.",
	}, {
		Kind: KindOtherSubnet, Severities: []Severity{Critical, Warning}, Tiers: []Tier{TierSubnet, TierNIC},
		Owner: OwnerFabric, Patience: afterPeersSeeIt,
		ExplainedBy: []Kind{KindOtherSubnet},
		Meaning:     "Ports that should reach each other have different subnet prefixes. It is a warning if only cross-rail cells suffer.",
		NextStep: "Follow the port's cable with iblinkinfo: it may lead to another fabric. If not, " +
			"compare subnet_prefix in the managers' opensm.conf.",
	}, {
		Kind: KindNoSharedPKey, Severities: byDesign(), Tiers: []Tier{TierSubnet}, Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Meaning:  "Cells fail as the ports are in no common partition. It is critical for the same rail.",
		NextStep: "Run railscope audit on partitions.conf. If the nodes belong to different tenants, give each tenant its own list of peers.",
	}, {
		Kind: KindLimitedMembers, Severities: byDesign(), Tiers: []Tier{TierSubnet}, Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Meaning:  "Cells fail as both ports are limited members of every partition that they share. It is critical for the same rail.",
		NextStep: "Run railscope audit on partitions.conf. If the nodes belong to different tenants, give each tenant its own list of peers.",
	}, {
		Kind: KindSymbolErrors, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: afterOneRound,
		Meaning:  "The symbol error counter rose in two different minutes of the last 15.",
		NextStep: "Clean or replace the cable or its optics.",
	}}
}
