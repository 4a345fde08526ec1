package classify

import (
	"net/netip"
	"slices"
)

// Topology is what the node has seen of the fabric beyond its own NICs.
type Topology struct {
	// Rails is indexed by rail number.
	Rails     []RailTopology `json:"rails,omitempty"`
	SpineTier SpineTier      `json:"spine_tier,omitempty"`
	// Plan is the addressing plan, if the addresses follow one.
	Plan *Plan `json:"addressing_plan,omitempty"`
	// RDMASpansGroups names a peer in another group of the plan that RDMA reaches
	// on the same rail, which shows that the upper tier forwards RoCE.
	RDMASpansGroups string `json:"rdma_spans_groups,omitempty"`
}

// RailTopology holds the routers that answered traces from one rail.
type RailTopology struct {
	Leaf   netip.Addr   `json:"leaf,omitzero"`
	Spines []netip.Addr `json:"spines,omitempty"`
}

// SpineTier says whether the rails' leaves hang from the same spines. It is empty
// when nothing is known.
type SpineTier string

// The states of the spine tier.
const (
	// Shared is measured: a packet crossed rails, or two rails saw one spine.
	Shared SpineTier = "shared"
	// Disjoint is no proof of a partitioned tier, as one router may answer from a
	// different address on each link.
	Disjoint SpineTier = "disjoint_addresses"
)

func (a *analysis) topology() Topology {
	const spineHop = spineTier - 1 // on the way up, however high the path climbs
	t := Topology{Plan: DecodePlan(a.nodes())}
	seenBy := map[netip.Addr]int{}
	var crossed, overlap bool
	for number, r := range a.Node.Rails {
		rail := RailTopology{Leaf: r.Gateway}
		for _, trace := range a.Traces {
			if trace.Src != number {
				continue
			}
			if !rail.Leaf.IsValid() {
				rail.Leaf = trace.hop(0)
			}
			crossed = crossed || trace.Src != trace.Dst && trace.Arrived == Pass && a.tracedCell(trace).topTier() >= spineTier
			if spine := trace.hop(spineHop); spine.IsValid() && len(trace.Hops) > spineHop+1 && !slices.Contains(rail.Spines, spine) {
				first, seen := seenBy[spine]
				overlap = overlap || seen && first != number
				seenBy[spine] = number
				rail.Spines = append(rail.Spines, spine)
			}
		}
		slices.SortFunc(rail.Spines, netip.Addr.Compare)
		t.Rails = append(t.Rails, rail)
	}
	if crossed || overlap {
		t.SpineTier = Shared
	} else if len(seenBy) > 1 && len(a.Node.Rails) > 1 {
		t.SpineTier = Disjoint
	}
	if t.Plan != nil {
		t.RDMASpansGroups = a.spansGroups(t.Plan)
	}
	return t
}

func (a *analysis) spansGroups(plan *Plan) string {
	ours, placed := plan.Groups[a.Node.Name]
	for i, w := range a.peers {
		// Hops, where known, outrank what the addresses suggest.
		theirs, ok := plan.Groups[w.Name]
		if placed && ok && theirs != ours && len(w.rdma.healthy) > 0 && a.links[i].near != Pass {
			return w.Name
		}
	}
	return ""
}
