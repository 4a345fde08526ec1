package classify

import (
	"maps"
	"net/netip"
	"slices"
)

// This file reads traces for the router that drops flows.
//
// A router that answers for a flow, which then gets no further, is not yet the culprit: the
// link after it or the next switch may be. It is named only at the top of the path, and only
// if it loses flows towards several switches below it, as no other one part is on all those ways.

// enoughFlows is how many traces it takes to believe that flows are lost: a router may leave any one unanswered.
const enoughFlows = 3

// A router is one that answered at the top of a path.
type router struct {
	address netip.Addr
	tier    int
}

func (r router) compare(o router) int { return r.address.Compare(o.address) }

// blame names the router in a finding.
func (r router) blame(f Finding) Finding {
	f.Tier, f.Suspect, f.Rail, f.Candidates = TierSpine, r.address.String(), nil, nil
	if r.tier > spineTier {
		f.Tier = TierCore
	}
	f.Culprit = new(SwitchPart(string(f.Tier) + "-" + f.Suspect))
	return f
}

// tracedCell returns the IP cell that a trace followed.
func (a *analysis) tracedCell(t Trace) Cell {
	for _, l := range a.ownLinks() {
		if l.to == t.Peer {
			return l.ip.At(t.Src, t.Dst)
		}
	}
	return Cell{}
}

// topRouter returns the router at which a trace of a working cell turned from up to down.
func (a *analysis) topRouter(t Trace) (router, bool) {
	c := a.tracedCell(t)
	r := router{tier: c.topTier()}
	if c.Result != Pass || r.tier < spineTier || c.Hops != 2*r.tier {
		return r, false
	}
	r.address = t.hop(r.tier - 1)
	return r, r.address.IsValid()
}

// lastHop returns the index of the last router that answered, or -1.
func (t Trace) lastHop() int {
	for hop, address := range slices.Backward(t.Hops) {
		if address.IsValid() {
			return hop
		}
	}
	return -1
}

// waysDown counts the different switches below a tier that the traces were on their way to.
func (a *analysis) waysDown(traces []Trace, tier int) int {
	var leaves []leaf
	for _, t := range traces {
		leaves = append(leaves, a.wiring.leafOf(t.Peer, t.Dst))
	}
	return a.wiring.countApart(leaves, tier-1)
}

// deadRouters returns the routers, as one rail sees them, that dropped their last flows while
// another carried its own. A router answers each rail from another address, so only within one
// rail's view are two addresses two routers.
func (a *analysis) deadRouters(rail int) (dead []router) {
	lost, worked := map[router][]Trace{}, map[router]bool{}
	var all []Trace
	arrived := 0
	for _, t := range a.Traces {
		r, ok := a.topRouter(t)
		if t.Stale || t.Src != rail || t.Packet != Ordinary || !ok || t.Arrived == Unknown {
			continue
		}
		all = append(all, t)
		if t.Arrived == Pass {
			arrived++
		}
		if t.Arrived == Pass || t.lastHop() >= r.tier {
			lost[r], worked[r] = nil, true
		} else {
			lost[r] = append(lost[r], t)
		}
	}
	for _, r := range slices.SortedFunc(maps.Keys(lost), router.compare) {
		needed := enoughFlows
		if worked[r] {
			needed *= 2
		}
		// Two dead links of one spine are rare, but a third way rules out even that.
		if len(lost[r]) >= needed && arrived >= enoughFlows && a.waysDown(lost[r], r.tier) >= max(2, min(3, a.waysDown(all, r.tier))) {
			dead = append(dead, r)
		}
	}
	return dead
}

// carries reports whether the latest flow through a router arrived.
func (a *analysis) carries(r router) bool {
	for _, t := range slices.Backward(a.Traces) {
		if !t.Stale && t.Packet == Ordinary && slices.Contains(t.Hops, r.address) && t.Arrived != Unknown {
			return t.Arrived == Pass
		}
	}
	return false
}

// routersNamedBefore returns the routers that the last report blamed for a kind of fault.
func (a *analysis) routersNamedBefore(kind Kind) (routers []router) {
	for _, f := range a.Previous.Findings {
		tier := map[Tier]int{TierSpine: spineTier, TierCore: coreTier}[f.Tier]
		if address, err := netip.ParseAddr(f.Suspect); err == nil && f.Kind == kind && tier > 0 {
			routers = append(routers, router{address, tier})
		}
	}
	return routers
}

// A stop is where one kind of packet ends, while ordinary ones go on.
type stop struct {
	// last is the last router that one such packet reached, at the index hop.
	last netip.Addr
	hop  int
	// culprit is valid if that router is known to be the one that drops them.
	culprit router
}

// whereItStops compares traces of one kind of packet with ordinary ones on the
// same cells. Silence counts only at a hop that answers ordinary packets.
func (a *analysis) whereItStops(packet Packet, kind Kind, affected func(Trace) bool) (stop, bool) {
	var special, ordinary []Trace
	deepest := -1
	for _, t := range a.Traces {
		switch {
		case t.Stale || !affected(t):
		case t.Packet == Ordinary:
			ordinary = append(ordinary, t)
		case t.Packet == packet:
			special, deepest = append(special, t), max(deepest, t.lastHop())
		}
	}
	stopped := slices.DeleteFunc(slices.Clone(special), func(t Trace) bool {
		last := t.lastHop()
		controlled := slices.ContainsFunc(ordinary, func(o Trace) bool {
			return o.Peer == t.Peer && o.Src == t.Src && o.Dst == t.Dst && o.hop(last+1).IsValid()
		})
		passedOn := slices.ContainsFunc(special, func(o Trace) bool { return last >= 0 && o.hop(last) == t.Hops[last] && o.lastHop() > last })
		return last < 0 || last+1 == len(t.Hops) || !controlled || passedOn
	})
	if r, ok := a.stoppingRouter(stopped, deepest, kind); ok {
		return stop{r.address, r.tier - 1, r}, true
	}
	stopped = slices.DeleteFunc(stopped, func(t Trace) bool { return t.lastHop() < deepest })
	if len(stopped) < enoughFlows {
		return stop{}, false
	}
	return stop{last: stopped[0].Hops[deepest], hop: deepest}, true
}

// stoppingRouter returns one router that stops the packets. Often all of its tier do,
// and the finding keeps to the one that it has named.
func (a *analysis) stoppingRouter(stopped []Trace, deepest int, kind Kind) (router, bool) {
	at := map[router][]Trace{}
	for _, t := range stopped {
		if r, ok := a.topRouter(t); ok && t.lastHop() == r.tier-1 {
			at[r] = append(at[r], t)
		}
	}
	for _, before := range a.routersNamedBefore(kind) {
		if len(at[before]) > 0 {
			return before, true
		}
	}
	for _, r := range slices.SortedFunc(maps.Keys(at), router.compare) {
		// Where no such packet gets further by any router, all traces are evidence.
		believed := len(at[r]) >= enoughFlows || len(stopped) >= enoughFlows && deepest == r.tier-1
		if believed && a.waysDown(at[r], r.tier) >= 2 {
			return r, true
		}
	}
	return router{}, false
}
