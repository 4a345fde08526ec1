package classify

import (
	"maps"
	"slices"
)

// findDirectCables reports whether the nodes are cabled to each other with no switch. Each port then has a
// route to one other port at most, with no router on the way, and some node's ports lead to different nodes.
func (a *analysis) findDirectCables() bool {
	type port struct {
		node string
		rail int
	}
	farEnd, neighbours := map[port]port{}, map[string][]string{}
	join := func(near, far port) bool {
		known, cabled := farEnd[near]
		farEnd[near], neighbours[near.node] = far, distinct(append(neighbours[near.node], far.node))
		return !cabled || known == far
	}
	for _, l := range a.links {
		for p, c := range l.ip.All {
			if c.Result != Pass && (c.Result != Fail || !c.Reason.inNetwork()) {
				continue
			}
			from, to := port{l.from, p.Src}, port{l.to, p.Dst}
			if c.Hops > 1 || !join(from, to) || !join(to, from) {
				return false
			}
		}
	}
	// With a switch, the rails of a node that lacks some peers' subnets would still have the same numbers at both ends.
	crossed := false
	for near, far := range farEnd {
		crossed = crossed || near.rail != far.rail
	}
	return crossed && slices.ContainsFunc(slices.Collect(maps.Values(neighbours)), func(nodes []string) bool { return len(nodes) > 1 })
}

// noSwitch describes that design, which accounts for all cells with no route.
func (a *analysis) noSwitch() []Finding {
	if !a.direct {
		return nil
	}
	for _, w := range a.peers {
		a.accountFor(w, func(_ Pair, c Cell) bool { return c.Reason == NoRoute || c.Reason == PeerNoRoute })
	}
	return []Finding{NewFinding(KindNoSwitch, "The nodes are cabled to each other with no switch, and each port leads to one other.")}
}

// HasNoSwitch reports whether some findings say so.
func HasNoSwitch(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Kind == KindNoSwitch })
}
