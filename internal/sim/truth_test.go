//go:build accuracy

package sim_test

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim"
)

// This file works out the truth about a trial from its topology and faults alone.

func label(f sim.Fault) string {
	name := []string{
		sim.PortLoss: "port", sim.LinkDown: "link down", sim.SlowPort: "slow port", sim.Swapped: "swapped cables", sim.LeafLoss: "leaf",
		sim.DeadSpine: "dead spine", sim.RoCEFilter: "RoCE filter", sim.SmallMTU: "small MTU", sim.NoRoutes: "no routes",
		sim.WrongEgress: "wrong egress", sim.StrictRPFilter: "strict rp_filter", sim.ARPFlux: "ARP flux", sim.FullNeighbours: "neighbour table",
	}[f.Kind]
	switch {
	case f.Kind != sim.PortLoss && f.Kind != sim.LeafLoss:
		return name
	case f.Loss == 1:
		return "dead " + name
	default:
		return "lossy " + name
	}
}

func routesByDestination(f sim.Fault) bool {
	return f.Kind == sim.NoRoutes || f.Kind == sim.WrongEgress
}

// reach returns what a job between two nodes gets.
func (c *trial) reach(a, b int, faults []sim.Fault) classify.Verdict {
	switch {
	case c.Rails == 1:
		return classify.FullMesh
	case c.design == sim.RailOnly, slices.ContainsFunc(faults, func(f sim.Fault) bool { return routesByDestination(f) && (f.Node == a || f.Node == b) }):
		return classify.RailOnly
	case slices.ContainsFunc(faults, func(f sim.Fault) bool { return f.Kind == sim.RoCEFilter }):
		return classify.RDMARailOnly
	case c.design == sim.TwoPlanes:
		return classify.Planes
	default:
		return classify.FullMesh
	}
}

// A place is something that can fail.
type place struct {
	tier        string
	where, rail int
}

func (c *trial) place(f sim.Fault) place {
	switch f.Kind {
	case sim.PortLoss, sim.LinkDown, sim.SlowPort, sim.ARPFlux:
		return place{"port", f.Node, f.Rail}
	case sim.LeafLoss:
		return place{"leaf", f.Node / c.NodesPerLeaf, f.Rail}
	case sim.DeadSpine:
		if c.Partitioned {
			return place{"spines", 0, c.plane(f.Rail)}
		}
		return place{"spines", 0, -1}
	case sim.RoCEFilter, sim.SmallMTU:
		return place{"spines", int(f.Kind), -1}
	default:
		return place{"host", f.Node, -1}
	}
}

func (c *trial) plane(rail int) int {
	return []int{sim.FullMesh: 0, sim.RailOnly: rail, sim.TwoPlanes: rail % 2}[c.design]
}

// A route is one probed cell, with the rails of the leaves that it joins.
type route struct{ a, b, i, j int }

func (c *trial) cabled(node, rail int) int {
	for _, f := range c.faults {
		if f.Kind == sim.Swapped && f.Node == node && (rail == f.Rail || rail == f.OtherRail) {
			return f.Rail + f.OtherRail - rail
		}
	}
	return rail
}

func (c *trial) crosses(r route, p place) bool {
	from, to := r.a/c.NodesPerLeaf, r.b/c.NodesPerLeaf
	climbs := from != to || r.i != r.j
	switch p.tier {
	case "port":
		return p == place{"port", r.a, c.cabled(r.a, r.i)} || p == place{"port", r.b, c.cabled(r.b, r.j)}
	case "leaf", "uplinks":
		return (p.tier == "leaf" || climbs) && (p.where == from && p.rail == r.i || p.where == to && p.rail == r.j)
	case "spines":
		return climbs && (p.rail < 0 || p.rail == c.plane(r.i))
	default:
		return (p.where == r.a || p.where == r.b) && r.i != r.j
	}
}

func stopsIP(f sim.Fault) bool {
	return (f.Kind == sim.PortLoss || f.Kind == sim.LeafLoss) && f.Loss == 1 || f.Kind == sim.LinkDown || f.Kind == sim.ARPFlux || routesByDestination(f)
}

// routes returns the probed cells that would pass but for one fault.
func (c *trial) routes(but sim.Fault) (routes []route) {
	traced := c.place(but).tier == "spines" // a spine is named over IP
	for _, pair := range c.pairs {
		for k := range c.Rails * c.Rails {
			r := route{pair[0], pair[1], k / c.Rails, k % c.Rails}
			if c.plane(r.i) == c.plane(r.j) && !slices.ContainsFunc(c.faults, func(f sim.Fault) bool {
				return f != but && (stopsIP(f) || traced && f.Kind == sim.StrictRPFilter) && c.crosses(r, c.place(f))
			}) {
				routes = append(routes, r)
			}
		}
	}
	return routes
}

// distinguishable reports whether the probed cells that a fault touches are its
// alone: some exist, and no other place is on exactly those. A router must also
// answer traceroute to be named.
func (c *trial) distinguishable(f sim.Fault) bool {
	routes, own := c.routes(f), c.place(f)
	touched := func(p place) []route {
		return slices.DeleteFunc(slices.Clone(routes), func(r route) bool { return !c.crosses(r, p) })
	}
	signature := touched(own)
	switch {
	case f.Kind == sim.LinkDown, f.Kind == sim.FullNeighbours:
		return true // the host says so itself
	case f.Kind == sim.Swapped:
		// It takes a third node under the same leaves, and both rails at work.
		return c.NodesPerLeaf >= 3 && !slices.ContainsFunc(c.faults, func(o sim.Fault) bool {
			return o != f && (stopsIP(o) && (o.Rail == f.Rail || o.Rail == f.OtherRail || routesByDestination(o)) || o.Kind == sim.Swapped)
		})
	case len(signature) == 0, own.tier == "spines" && c.SilentRouters:
		return false
	case own.tier == "host", f.Kind == sim.ARPFlux:
		return true
	case f.Kind == sim.SlowPort && !slices.ContainsFunc(routes, func(r route) bool { return r.i != f.Rail && r.j != f.Rail }):
		return false // there is no sibling to be slower than
	case own.tier == "spines":
		return true // traceroute tells a spine from a leaf's uplinks
	}
	for k := range c.Nodes * c.Rails {
		node, rail := k/c.Rails, k%c.Rails
		for _, rival := range []place{{"port", node, rail}, {"leaf", node / c.NodesPerLeaf, rail}, {"uplinks", node / c.NodesPerLeaf, rail}, {"spines", 0, c.plane(rail)}} {
			sameBox := own.tier == "leaf" && rival == place{"uplinks", own.where, own.rail}
			// Between dead ports and leaves, the gateways' answers decide.
			answered := stopsIP(f) && !c.SilentRouters && own.tier == "port"
			if rival != own && !sameBox && !answered && slices.Equal(touched(rival), signature) {
				return false
			}
		}
	}
	return true
}
