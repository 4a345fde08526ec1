package classify

// Kind names a class of finding. The names are stable.
type Kind string

// Findings that a node reads from a host: its own, or a peer's.
const (
	KindNoRails          Kind = "no_rails"
	KindProbeUnavailable Kind = "probe_unavailable"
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
	KindGIDIndexDiffers  Kind = "gid_index_differs"
	KindFirmwareDiffers  Kind = "firmware_differs"
	KindNoRoute          Kind = "no_route"
	KindWrongEgress      Kind = "wrong_egress"
	KindNeighbourTable   Kind = "neighbour_table_full"
	KindRailsUnmatched   Kind = "rails_unmatched"
	KindPeerListStale    Kind = "peer_list_stale"
)

// Findings that a node works out from probes.
const (
	KindPeerUnreachable Kind = "peer_unreachable"
	KindManagementLost  Kind = "management_unreachable"
	KindPeerSetAside    Kind = "peer_set_aside"
	KindPeersDisagree   Kind = "peers_disagree"
	KindMethodsDisagree Kind = "methods_disagree"
	KindNothingEchoes   Kind = "nothing_echoes"
	KindRagged          Kind = "ragged_unexplained"
	KindStrictRPFilter  Kind = "strict_rp_filter"
	KindARPFlux         Kind = "arp_flux"
	KindRailsSwapped    Kind = "rails_swapped"
	KindPortDead        Kind = "port_dead"
	KindPortLossy       Kind = "port_lossy"
	KindLeafDead        Kind = "leaf_dead"
	KindLeafLossy       Kind = "leaf_lossy"
	KindRailIsolated    Kind = "rail_isolated"
	KindSpineDrops      Kind = "spine_drops_flows"
	KindPathDead        Kind = "path_dead"
	KindPathLossy       Kind = "path_lossy"
	KindRoCEFiltered    Kind = "roce_filtered"
	KindLargeLost       Kind = "large_packets_lost"
	KindSlowPath        Kind = "rtt_outlier"
	KindSettingCrosses  Kind = "setting_crosses_rails"
	KindBandwidthLow    Kind = "bandwidth_low"
)

// Findings about InfiniBand, from a running node.
const (
	KindNoManager      Kind = "no_subnet_manager"
	KindMasterChanging Kind = "master_keeps_changing"
	KindMastersDiffer  Kind = "masters_differ"
	KindNoSharedPKey   Kind = "no_shared_pkey"
	KindLimitedMembers Kind = "limited_members"
	KindSymbolErrors   Kind = "symbol_errors"
)

// Findings of an audit of InfiniBand files, which may also give KindNoManager.
const (
	KindCaptureCut           Kind = "capture_cut_short"
	KindMiscabled            Kind = "miscabled"
	KindAdapterMissing       Kind = "adapter_missing"
	KindLeafMissing          Kind = "leaf_missing"
	KindOversubscribed       Kind = "oversubscribed"
	KindUplinksUneven        Kind = "uplinks_uneven"
	KindLinkDegraded         Kind = "link_degraded"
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
)

// Patience returns for how many probe intervals a finding of this kind should
// last before it is shown. A fact needs none. An inference must wait until every
// peer has seen the fault too, or their older results clear the real culprit.
func (k Kind) Patience() int {
	switch k {
	case KindNoRails, KindProbeUnavailable, KindCountersHidden, KindGIDAmbiguous, KindNoRoute, KindWrongEgress:
		return 0
	case KindRailMissing, KindRailUnreadable, KindNoGID, KindBondDegraded, KindNeighbourTable, KindRailsUnmatched,
		KindPeerListStale, KindMasterChanging, KindSymbolErrors, KindMTUDiffers, KindRateDiffers, KindPCIeDiffers, KindGIDIndexDiffers, KindFirmwareDiffers:
		return 1
	case KindPortLossy:
		return 4 // until the peers have counted as much, a lossy leaf looks like this
	default:
		return 3
	}
}
