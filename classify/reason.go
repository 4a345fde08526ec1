package classify

// Reason says why a cell failed or is unknown.
type Reason string

// Reasons for a failed cell.
const (
	Timeout         Reason = "timeout"           // no echo, and no word on the direction
	LostOutbound    Reason = "lost_outbound"     // the probes never reached the peer
	LostReturn      Reason = "lost_return"       // the probes arrived, the echoes did not
	NoRoute         Reason = "no_route"          // we have no route from this rail
	WrongEgress     Reason = "wrong_egress"      // our route leaves by another interface
	NoNeighbour     Reason = "no_neighbour"      // the next hop does not answer ARP or ND
	ReversePath     Reason = "reverse_path"      // our strict rp_filter drops the echo
	WrongReturn     Reason = "wrong_return"      // the echo came in by another of our interfaces
	PeerNoRoute     Reason = "peer_no_route"     // the peer has no route back from its rail
	PeerWrongEgress Reason = "peer_wrong_egress" // the peer's route back leaves by another interface
	WrongArrival    Reason = "wrong_arrival"     // the probe came in by another of the peer's interfaces
	RailDown        Reason = "rail_down"         // our rail is down, missing or has no address
	PeerRailDown    Reason = "peer_rail_down"    // the same, at the peer
	Stalled         Reason = "stalled"           // our port takes sends and does not finish them
	PeerStalled     Reason = "peer_stalled"      // the same, at the peer
	Rejected        Reason = "rejected"          // the peer's kernel turned an RDMA CM request down
	OtherSubnet     Reason = "other_subnet"      // the ports have different subnet prefixes
	NoSharedPKey    Reason = "no_shared_pkey"    // the ports are in no common partition
	LimitedMembers  Reason = "limited_members"   // both ports are limited members of all they share
)

// Reasons for an unknown cell.
const (
	NoSuchRail      Reason = "no_such_rail"     // one end is built without this rail
	NotProbed       Reason = "not_probed"       // not yet, or not recently
	PeerSilent      Reason = "peer_silent"      // the peer is dead, frozen or restarting
	NoControl       Reason = "no_control"       // silent, but so were its controls at times
	Disturbed       Reason = "disturbed"        // one end stalled or dropped packets itself
	Unavailable     Reason = "unavailable"      // one end cannot run this method on its rail
	RailsUnmatched  Reason = "rails_unmatched"  // the two nodes' rail numbers may differ
	NeighbourBudget Reason = "neighbour_budget" // left out to spare the neighbour table
	OneFlow         Reason = "one_flow"         // silent, but too few paths were tried
)

// theirs reports whether the answering host's configuration is the cause.
func (r Reason) theirs() bool {
	return r == PeerNoRoute || r == PeerWrongEgress || r == WrongArrival
}

// inNetwork reports whether a failure leaves the network under suspicion.
func (r Reason) inNetwork() bool {
	return r == "" || r == Timeout || r == LostOutbound || r == LostReturn || r == NoNeighbour
}
