package classify

// Findings that need the evidence of many nodes.
const (
	KindLinkDead        Kind = "link_dead"
	KindLinkLossy       Kind = "link_lossy"
	KindLinkWithdrawn   Kind = "link_withdrawn"
	KindSwitchWithdrawn Kind = "switch_withdrawn"
	KindSpineLossy      Kind = "spine_lossy"
	KindNodeLossy       Kind = "node_lossy"
	KindFlapping        Kind = "flapping"
	KindPortMiscabled   Kind = "port_miscabled"
	KindPlanDiffers     Kind = "plan_differs"
	KindCongested       Kind = "congested"
	KindNodeUnreachable Kind = "node_unreachable"
	KindNodeStalled     Kind = "node_stalled"
	KindNodeOutdated    Kind = "node_outdated"
	KindCaptureOld      Kind = "capture_old"
)

func fleetKinds() []Entry {
	return []Entry{{
		Kind: KindLinkDead, Severities: []Severity{Critical}, Tiers: []Tier{TierLink}, Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Symptom:  SmallLost,
		Meaning:  "Routes still use the link between two switches, and nothing passes it, one way or both.",
		NextStep: "Shut the link, so that ECMP leaves it out. Then check its ports, optics and cable.",
	}, {
		Kind: KindLinkLossy, Severities: ofLoss(), Tiers: []Tier{TierLink}, Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Symptom:  SmallLost,
		Meaning:  "The link between two switches loses probes.",
		NextStep: "Read the error counters at both ends of the link, and clean or replace its cable or optics.",
	}, {
		Kind: KindLinkWithdrawn, Severities: []Severity{Warning, Critical}, Tiers: []Tier{TierLink, TierNIC}, Owner: OwnerFabric,
		Patience: atOnce, EndsLoss: true, ExplainedBy: []Kind{KindRailDown, KindPortDead, KindNodeIsolated},
		Meaning: "A cable should be there, and carries no flow or has gone from the captures. Between switches nothing is lost, and jobs " +
			"have less bandwidth. It is critical once half of the uplinks are gone, or if a running host lacks a rail.",
		NextStep: "Check the link's state and its routing session at both ends, and then its optics and cable. " +
			"The finding ends when probes cross it again. If it is out for good, name it in --fabric.removed.",
	}, {
		Kind: KindSwitchWithdrawn, Severities: []Severity{Warning, Critical}, Tiers: []Tier{TierSpine, TierCore, TierLeaf}, Owner: OwnerFabric,
		Patience: atOnce, EndsLoss: true, ExplainedBy: []Kind{KindLeafDead},
		Meaning: "A switch should be there, and carries no flow or has gone from the captures. Above the leaves nothing is lost, and jobs " +
			"have less bandwidth. It is critical once half of the uplinks are gone, or for a leaf.",
		NextStep: "Check that the switch has power, is running and has not been drained. " +
			"The finding ends when probes cross it again. If it is out for good, name it in --fabric.removed.",
	}, {
		Kind: KindSpineLossy, Severities: ofLoss(), Tiers: []Tier{TierSpine, TierCore},
		Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Symptom:  SmallLost,
		Meaning:  "A switch above the leaves loses probes on many of its links.",
		NextStep: "Read the switch's drop and error counters, or take it out of ECMP.",
	}, {
		Kind: KindNodeLossy, Severities: ofLoss(), Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: afterPeersSeeIt,
		Symptom: SmallLost, ExplainedBy: []Kind{KindStrictRPFilter},
		Meaning:  "All rails of one node lose probes.",
		NextStep: "Read the discard counters of the node's NICs, and look for PCIe errors in its kernel log.",
	}, {
		Kind: KindFlapping, Severities: []Severity{Critical, Warning}, Owner: OwnerUnknown,
		Tiers:   []Tier{TierNIC, TierHost, TierLeaf, TierLink, TierSpine, TierCore, TierUnknown},
		Symptom: SmallLost, ExplainedBy: portCauses(),
		Patience: afterPeersSeeIt,
		Meaning:  "A port, link or switch passes everything for a while, and then nothing or only a part, again and again.",
		NextStep: "Look for link or routing changes in the switch's log. Reseat or replace the cable and optics, " +
			"and keep the part out of service until then.",
	}, {
		Kind: KindPortMiscabled, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: afterPeersSeeIt,
		Standing: true,
		Meaning:  "A port hangs on the leaf of another rail or rack, so traffic on its own rail crosses the spines.",
		NextStep: "Move the cable to the leaf that the node's neighbours use for that rail.",
	}, {
		Kind: KindPlanDiffers, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC, TierLink}, Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Standing: true,
		Meaning:  "A cable goes to another switch or socket than in `--fabric.plan`, or is in no plan.",
		NextStep: "Move the cable to where the plan has it, or correct the plan.",
	}, {
		Kind: KindCongested, Severities: []Severity{Info, Warning},
		Tiers: []Tier{TierUnknown, TierNIC, TierHost, TierLeaf, TierLink, TierSpine, TierCore}, Owner: OwnerFabric, Patience: afterBursts,
		Symptom: Queued,
		Meaning: "Probes through a part wait in a queue, or are marked as congested. Jobs fill queues by design, " +
			"so it is a warning only once the part has stood far above its siblings for two minutes.",
		NextStep: "Read the queues, pauses and speed of the ports at " + ThePart + ". If no job sends through it, " +
			"look for a link at a lower speed, a shaper or a pause storm.",
	}, {
		Kind: KindNodeUnreachable, Severities: []Severity{Warning}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: atOnce,
		Meaning:  "The exporters of some nodes could not be read, so nothing is known of their own ports.",
		NextStep: "Check that the nodes are up and that their exporters run, or take them off the list.",
	}, {
		Kind: KindNodeStalled, Severities: []Severity{Info}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: atOnce,
		Meaning: "The exporters of some nodes do not get to run, or have stopped probing. Their silence counts against no part, " +
			"and the health is unknown.",
		NextStep: "Look on those nodes for a CPU limit on the exporter, for busy CPUs, and for swapping.",
	}, {
		Kind: KindNodeOutdated, Severities: []Severity{Info}, Tiers: []Tier{TierHost}, Owner: OwnerCluster, Patience: atOnce,
		Meaning:  "Some nodes run a release whose evidence has no times. They are not judged, and the health is unknown.",
		NextStep: "Upgrade Railscope on those nodes.",
	}, {
		Kind: KindCaptureOld, Severities: []Severity{Info}, Tiers: []Tier{TierUnknown}, Owner: OwnerUnknown, Patience: atOnce,
		Meaning:  "The capture of `--fabric.map` is over 10 minutes old. It still gives the map, and withdraws nothing.",
		NextStep: "Run journalctl -u railscope-audit on the host that captures, and check that its file reaches the fleet.",
	}}
}
