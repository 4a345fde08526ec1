package classify

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
)

// spineHop is the index of the spine in a trace: leaf, spine, leaf.
const spineHop = 1

// spineFindings names the spines whose flows never arrive.
func (q *inquiry) spineFindings(s suspicion) (findings []Finding) {
	// A spine answers each leaf from another address, so one rail's view is used:
	// there, two addresses are two spines.
	var suspects []netip.Addr
	before := q.namedBefore(KindSpineDrops)
	for rail := range q.Node.Rails {
		if !slices.ContainsFunc(s.paths, func(p path) bool { return p.own && p.Src == rail }) {
			continue
		}
		dead := q.deadSpines(rail)
		named := slices.ContainsFunc(dead, func(a netip.Addr) bool { return slices.Contains(before, a) })
		if len(dead) > len(suspects) || len(dead) == len(suspects) && named {
			suspects = dead
		}
	}
	// Another rail's address for a spine is no news, so a name stays until its spine is seen to work.
	if standing := slices.DeleteFunc(before, q.carries); len(standing) >= max(1, len(suspects)) {
		suspects = standing
	}
	for _, spine := range suspects {
		findings = append(findings, Finding{
			Kind: KindSpineDrops, Severity: Critical, Tier: TierSpine, Suspect: spine.String(),
			Summary: fmt.Sprintf("%s of round trips through the spines are lost. Flows that go by %s never arrive, while those by other spines do.",
				percent(s.loss), spine),
			NextStep: "Drain that spine. It may answer other leaves from other addresses.",
		})
	}
	return findings
}

// deadSpines returns the spines, as one rail sees them, that dropped their last
// flows while another carried its own.
func (q *inquiry) deadSpines(rail int) (dead []netip.Addr) {
	const enoughFlows = 3
	lostInARow := map[netip.Addr]int{}
	arrived := 0
	for _, t := range q.Traces {
		spine := t.hop(spineHop)
		if t.Stale || t.Src != rail || t.Packet != Ordinary || !spine.IsValid() || !q.climbsAndPasses(t) {
			continue
		}
		switch t.Arrived {
		case Pass:
			lostInARow[spine] = -enoughFlows // a spine that just worked takes twice the proof
			arrived++
		case Fail:
			lostInARow[spine]++
		}
	}
	for _, spine := range slices.SortedFunc(maps.Keys(lostInARow), netip.Addr.Compare) {
		if lostInARow[spine] >= enoughFlows && arrived >= enoughFlows {
			dead = append(dead, spine)
		}
	}
	return dead
}

// carries reports whether the latest flow through a spine arrived.
func (q *inquiry) carries(spine netip.Addr) bool {
	for _, t := range slices.Backward(q.Traces) {
		if !t.Stale && t.Packet == Ordinary && t.hop(spineHop) == spine && t.Arrived != Unknown {
			return t.Arrived == Pass
		}
	}
	return false
}

// climbsAndPasses reports whether a trace followed a cell that works, by way of a spine.
func (q *inquiry) climbsAndPasses(t Trace) bool {
	c := q.tracedCell(t)
	return c.Result == Pass && c.Hops > spineHop+2
}

func (q *inquiry) tracedCell(t Trace) Cell {
	for _, l := range q.links[:len(q.peers)] {
		if l.to == t.Peer {
			return l.ip.At(t.Src, t.Dst)
		}
	}
	return Cell{}
}

// namedBefore returns the routers that the last report blamed for a kind of fault.
func (q *inquiry) namedBefore(kind Kind) (routers []netip.Addr) {
	for _, f := range q.Previous.Findings {
		if a, err := netip.ParseAddr(f.Suspect); err == nil && f.Kind == kind {
			routers = append(routers, a)
		}
	}
	return routers
}
