package classify

import (
	"fmt"
	"slices"
)

// isolatedNodes names the nodes on which no rail works, although they live.
func (a *analysis) isolatedNodes() (findings []Finding) {
	for _, node := range a.isolated {
		var peers []string
		for _, w := range a.peers {
			if w.Name == node || node == a.Node.Name {
				a.accountFor(w, everyCell)
				peers = append(peers, w.Name)
			}
		}
		summary := fmt.Sprintf("%s is running, but nothing passes any of its rails, while other nodes reach each other.", node)
		findings = append(findings, NewFinding(KindNodeIsolated, summary).onNode(node, nil).against(peers...))
	}
	return findings
}

// fewestRails is how many must fail at a node alone for it to be isolated. One is a dead port.
const fewestRails = 2

// findIsolated returns ourselves, or the peers, that no probe reaches or leaves.
func (a *analysis) findIsolated() (nodes []string) {
	for _, l := range a.ownLinks() {
		if l.main.rails() < fewestRails || !l.dead() || a.swapped(l.to) {
			continue
		}
		for _, ends := range [][2]string{{l.from, l.to}, {l.to, l.from}} {
			if !slices.Contains(nodes, ends[0]) && !a.reachesAny(ends[0]) && a.clearsTheWay(l, ends[0], ends[1]) {
				nodes = append(nodes, ends[0])
			}
		}
	}
	group := a.wiring.groups.first
	return slices.DeleteFunc(slices.Clone(nodes), func(node string) bool {
		// A rail that is dead for its neighbours too says nothing against it.
		if working := a.railsWorkingUnderLeavesOf(node); working > 0 {
			return working < fewestRails
		}
		// Where all that we know of a group is gone, its leaves may be.
		return slices.ContainsFunc(nodes, func(other string) bool { return other != node && group(other) == group(node) })
	})
}

func (l link) dead() bool {
	return !l.main.anyPass() && !l.ip.anyPass() && l.main.Shape() == ShapeDead && l.main.failsInNetwork()
}

func (l link) works() bool { return !l.outdated && (l.main.anyPass() || l.ip.anyPass()) }

func (a *analysis) reachesAny(node string) bool {
	return slices.ContainsFunc(a.links, func(l link) bool { return (l.from == node || l.to == node) && l.works() })
}

func (a *analysis) railsWorkingUnderLeavesOf(node string) int {
	group, working := a.wiring.groups.first, map[int]bool{}
	for _, l := range a.links {
		for _, m := range []Matrix{l.main, l.ip} {
			for p, c := range m.All {
				if c.Result != Pass || l.outdated {
					continue
				}
				if group(l.from) == group(node) {
					working[p.Src] = true
				}
				if group(l.to) == group(node) {
					working[p.Dst] = true
				}
			}
		}
	}
	return len(working)
}

// clearsTheWay reports whether other paths clear what lies between the ends of a dead link.
func (a *analysis) clearsTheWay(dead link, node, otherEnd string) bool {
	if !a.reachesAny(otherEnd) {
		return false
	}
	if dead.near == Pass {
		return true
	}
	// A gateway that still answers shows that the node's ports work.
	if slices.ContainsFunc(a.node(node).Rails, func(r Rail) bool { return r.GatewayAnswer == Pass }) {
		return false
	}
	return slices.ContainsFunc(a.links, func(l link) bool {
		return l.works() && l.highestTier(Pass) >= dead.highestTier(Fail) && (l.near != Pass || l.main.count(Pass) > 0)
	})
}

// highestTier returns how far the link's cells with a result climb, or 0 if that is unknown.
func (l link) highestTier(result Result) (tier int) {
	for _, c := range l.ip.All {
		if c.Result == result {
			tier = max(tier, c.topTier())
		}
	}
	return tier
}
