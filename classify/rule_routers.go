package classify

import (
	"fmt"
	"slices"
)

// droppingRouters names the routers through which no traced flow arrives. It needs only traces over
// plain UDP, so it also works on the NICs whose RDMA flows cannot be traced.
func (a *analysis) droppingRouters() (findings []Finding) {
	peers := a.peersLosing(func(c Cell) int { return c.Lost })
	if peers == nil {
		return nil
	}
	for _, r := range a.mostDeadRouters() {
		f := r.blame(NewFinding(KindSpineDrops, "").against(peers...))
		f.Summary = fmt.Sprintf("Flows that go by the %s %s never arrive, wherever they are going, while those by others do.", f.Tier,
			r.address)
		f.NextStep = fmt.Sprintf("Drain that %s. It may answer other leaves from other addresses.", f.Tier)
		findings = append(findings, f)
	}
	return findings
}

// mostDeadRouters takes the view of the rail that sees the most.
func (a *analysis) mostDeadRouters() (routers []router) {
	before := a.routersNamedBefore(KindSpineDrops)
	for rail := range a.Node.Rails {
		dead := a.deadRouters(rail)
		named := slices.ContainsFunc(dead, func(r router) bool { return slices.Contains(before, r) })
		if len(dead) > len(routers) || len(dead) == len(routers) && named {
			routers = dead
		}
	}
	// Another rail's address for a router is no news, so a name stays until its router is seen to work.
	if standing := slices.DeleteFunc(before, a.carries); len(standing) >= max(1, len(routers)) {
		return standing
	}
	return routers
}

// peersLosing returns those against which cells that pass have lost more than a stray probe.
func (a *analysis) peersLosing(lost func(Cell) int) (peers []string) {
	const strays = 2
	for _, l := range a.ownLinks() {
		total := 0
		for _, m := range []Matrix{l.main, l.ip} {
			for _, c := range m.All {
				total += lost(c)
			}
		}
		if total > strays {
			peers = append(peers, l.to)
		}
	}
	return peers
}
