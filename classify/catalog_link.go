package classify

// Findings about the jobs' class, the settings for lossless RoCE, the health of a link, and what a node was built to have.
const (
	KindClassDropped         Kind = "class_dropped"
	KindClassRewritten       Kind = "class_rewritten"
	KindClassNotLossless     Kind = "class_not_lossless"
	KindQoSDiffers           Kind = "qos_differs"
	KindCNPPaused            Kind = "cnp_on_paused_priority"
	KindCongestionControlOff Kind = "congestion_control_off"
	KindLinkFlapping         Kind = "link_flapping"
	KindUncorrectedErrors    Kind = "uncorrected_errors"
	KindPauseStorm           Kind = "pause_storm"
	KindCounterSaturated     Kind = "counter_saturated"
	KindFirmwareAdvisory     Kind = "firmware_advisory"
	KindGPUDirectInDoubt     Kind = "gpudirect_in_doubt"
	KindRailsUnexpected      Kind = "rails_unexpected"
	KindRateUnexpected       Kind = "rate_unexpected"
	KindMTUUnexpected        Kind = "mtu_unexpected"
	KindFirmwareUnexpected   Kind = "firmware_unexpected"
)

func classKinds() []Entry {
	anywhere := []Tier{TierUnknown, TierNIC, TierHost, TierLeaf, TierLink, TierSpine, TierCore}
	return []Entry{{
		Kind: KindClassDropped, Severities: []Severity{Critical}, Tiers: anywhere, Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Symptom: SmallLost, ExplainedBy: []Kind{KindClassDropped},
		Meaning: "Probes in the jobs' traffic class are lost, on paths that pass the same probes in class 0.",
		NextStep: "Look at " + ThePart + " for a filter or a policer that matches the class, " +
			"and for a queue of its priority that is paused or has no buffer.",
	}, {
		Kind: KindClassRewritten, Severities: []Severity{Warning}, Tiers: anywhere, Owner: OwnerFabric, Patience: afterPeersSeeIt,
		Symptom: ClassRewritten, ExplainedBy: []Kind{KindClassRewritten},
		Meaning: "Probes arrive with another DSCP than they were sent with, or without their ECN bits. They then miss the lossless queue, " +
			"or congestion control.",
		NextStep: "Have " + ThePart + " trust DSCP on every port, and remove any policy that remarks the class.",
	}, {
		Kind: KindClassNotLossless, Severities: []Severity{Warning, Info}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: afterOneRound,
		Standing: true, Setting: true,
		Meaning: "The jobs' class lands on a priority without PFC, on a port that has PFC on another. " +
			"It is information if their class is not known, and class 0 would.",
		NextStep: "Set NCCL_IB_TC to 4 times a DSCP of the lossless priority, plus 2, or correct the port's trust and DSCP map.",
	}, {
		Kind: KindQoSDiffers, Severities: []Severity{Warning}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: afterOneRound,
		Standing: true,
		Meaning: "PFC, trust, ETS, global pause or DCQCN differs between a node's rails, or from the rest of the fleet. " +
			"A setting that cannot be read is not compared.",
		NextStep: "Apply the site's QoS settings to the port again. A restart of the driver resets them.",
	}, {
		Kind: KindCNPPaused, Severities: []Severity{Warning}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: afterOneRound,
		Standing: true, Setting: true,
		Meaning:  "Congestion notifications travel on a priority with PFC, so they wait behind the congestion that they report.",
		NextStep: "Give them a DSCP of a strict priority without PFC, usually 48, in ecn/roce_np/cnp_dscp.",
	}, {
		Kind: KindCongestionControlOff, Severities: []Severity{Warning}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: afterOneRound,
		Standing: true, Setting: true,
		Meaning: "DCQCN is off on the priority of the jobs' class.",
		NextStep: "Unless the NIC runs another congestion control, write 1 to ecn/roce_rp/enable/N and ecn/roce_np/enable/N of the " +
			"interface, for that priority.",
	}}
}

func linkKinds() []Entry {
	return []Entry{{
		Kind: KindLinkFlapping, Severities: []Severity{Critical}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: atOnce,
		Meaning:  "By the port's own count, the link has gone down three times or more in 15 minutes, however briefly.",
		NextStep: "Clean and reseat the cable at both ends, and replace it or its optics if that goes on.",
	}, {
		Kind: KindUncorrectedErrors, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: atOnce,
		Meaning:  "Errors that FEC could not correct have risen more than once in 15 minutes, while the link stayed up.",
		NextStep: "Clean and reseat the cable at both ends, and compare the FEC mode with the leaf port's.",
	}, {
		Kind: KindPauseStorm, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC}, Owner: OwnerUnknown, Patience: atOnce,
		Meaning: "The NIC's firmware has reported a pause storm within 15 minutes, or a priority was paused for most of the last minute.",
		NextStep: "If the port sends the pauses, look for a slow PCIe link or a hung NIC. If it receives them, " +
			"follow them from the leaf to the port that starts them.",
	}, {
		Kind: KindCounterSaturated, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC, TierLink}, Owner: OwnerNode, Patience: atOnce,
		Standing: true,
		Meaning:  "An error counter is stuck at its maximum. The link has had that many errors, and further ones go unseen.",
		NextStep: "Clear the port's counters, with perfquery -R on InfiniBand, and see whether they rise again.",
	}, {
		Kind: KindFirmwareAdvisory, Severities: []Severity{Warning, Info, Critical}, Tiers: []Tier{TierHost},
		Owner: OwnerNode, Patience: atOnce,
		Standing: true, Setting: true,
		Meaning:  "The firmware is known to be bad, or is below a minimum, by the built-in table or that of `--firmware.table`.",
		NextStep: "Update the firmware. If the reason does not apply here, accept the version in the file of --firmware.table.",
	}, {
		Kind: KindGPUDirectInDoubt, Severities: []Severity{Info, Warning}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: atOnce,
		Standing: true, Setting: true,
		Meaning: "Something may keep the NIC from reaching GPU memory directly, or slow that down. " +
			"It is a warning only where that is certain.",
		NextStep: "Run a job with NCCL_DEBUG=INFO, and look for GDRDMA in the lines that describe its channels.",
	}, {
		Kind: KindRailsUnexpected, Severities: []Severity{Critical, Warning}, Tiers: []Tier{TierHost},
		Owner: OwnerNode, Patience: afterOneRound,
		Standing: true, Setting: true,
		Meaning:  "The node has fewer rails than `--expect.rails`. With more, it is a warning.",
		NextStep: "Look for the NICs in lspci and rdma link. railscope inventory lists the ports that it does not take for rails, and why.",
	}, {
		Kind: KindRateUnexpected, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: afterOneRound,
		Setting:  true,
		Meaning:  "A link is slower than `--expect.rate`.",
		NextStep: "Check the cable's rating and the leaf port's settings, then reseat or replace the cable.",
	}, {
		Kind: KindMTUUnexpected, Severities: []Severity{Warning}, Tiers: []Tier{TierHost}, Owner: OwnerNode, Patience: afterOneRound,
		Standing: true, Setting: true,
		Meaning:  "The MTU is not that of `--expect.mtu`.",
		NextStep: "Set the interface's MTU, and keep it in the host's network configuration.",
	}, {
		Kind: KindFirmwareUnexpected, Severities: []Severity{Warning}, Tiers: []Tier{TierNIC}, Owner: OwnerNode, Patience: afterOneRound,
		Standing: true, Setting: true,
		Meaning:  "The firmware is none of those of `--expect.firmware`. An unreadable version is not compared.",
		NextStep: "Install the expected firmware. It takes effect after a reset of the NIC.",
	}}
}
