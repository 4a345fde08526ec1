package classify

import (
	"fmt"
	"net/netip"
	"slices"
)

// roceFilter says where RoCE stops on a fabric that carries other IP across rails.
func (q *inquiry) roceFilter() []Finding {
	// Nodes under other leaves lose even the same rail, and with it the controls.
	cutOff := func(w witness) bool { return w.rdma.m.Shape() == ShapeDead && matrixOf(w.Matrices, UDP).anyPass() }
	filtered := func(peer string, p Pair) bool {
		return slices.ContainsFunc(q.peers, func(w witness) bool {
			return w.Name == peer && w.rdma.m.fails(p.Src, p.Dst) && matrixOf(w.Matrices, UDP).passes(p.Src, p.Dst) && (w.rdma.m.Controlled(p) || cutOff(w))
		})
	}
	anyCutOff := slices.ContainsFunc(q.peers, cutOff)
	if q.Verdict != RDMARailOnly && !anyCutOff {
		return nil
	}
	f := Finding{
		Kind: KindRoCEFiltered, Severity: q.designSeverity(), Tier: TierUnknown,
		Summary:  "IP crosses rails and RoCE does not, and traceroute has not shown where it stops.",
		NextStep: "Try the jobs' traffic class with --probe.tclass, then ask for the filters that match UDP 4791 between rails.",
	}
	stop, located := q.whereItStops(RoCE, KindRoCEFiltered, filtered)
	if anyCutOff {
		f.Severity = Critical // no design does that
	}
	if !located && q.Verdict != RDMARailOnly {
		return nil
	}
	if located {
		f.Tier, f.Suspect = stop.tier(), stop.router.String()
		f.Summary = fmt.Sprintf("Packets to UDP 4791 get as far as %s, hop %d, and no further, while those to an ordinary port go on.", stop.router, stop.hop+1)
		f.NextStep = "Ask for the filters that match UDP 4791 on that router, on its peers in the tier, and on the way into the next hop."
	}
	return []Finding{f}
}

// A stop is the last router that a kind of packet reaches.
type stop struct {
	hop    int
	router netip.Addr
}

func (s stop) tier() Tier {
	if s.hop == 0 {
		return TierLeaf
	}
	return TierSpine
}

// whereItStops compares traces of one kind of packet with ordinary ones on the
// same cells. Silence counts only at a hop that answers ordinary packets.
func (q *inquiry) whereItStops(packet Packet, kind Kind, affected func(peer string, p Pair) bool) (stop, bool) {
	const enoughFlows = 3
	var special, ordinary []Trace
	deepest := -1
	for _, t := range q.Traces {
		switch {
		case t.Stale || !affected(t.Peer, Pair{t.Src, t.Dst}):
		case t.Packet == Ordinary:
			ordinary = append(ordinary, t)
		case t.Packet == packet:
			special = append(special, t)
			for hop, router := range t.Hops {
				if router.IsValid() {
					deepest = max(deepest, hop)
				}
			}
		}
	}
	if deepest < 0 {
		return stop{}, false
	}
	var routers []netip.Addr
	for _, t := range special {
		control := slices.ContainsFunc(ordinary, func(o Trace) bool {
			return o.Peer == t.Peer && o.Src == t.Src && o.Dst == t.Dst && o.hop(deepest+1).IsValid()
		})
		if control && len(t.Hops) > deepest+1 && t.hop(deepest).IsValid() {
			routers = append(routers, t.hop(deepest))
		}
	}
	// Every router of the tier stops it, and the finding keeps to one of them.
	for _, before := range q.namedBefore(kind) {
		if slices.Contains(routers, before) {
			return stop{deepest, before}, true
		}
	}
	if len(routers) < enoughFlows {
		return stop{}, false
	}
	return stop{deepest, slices.MinFunc(routers, netip.Addr.Compare)}, true
}
