//go:build accuracy

package sim_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim"
)

// This file works out the truth about a trial from its topology and faults alone.

func label(f sim.Fault) string {
	name := map[sim.FaultKind]string{
		sim.PortLoss: "port", sim.LinkDown: "link down", sim.SlowPort: "slow port", sim.Swapped: "swapped cables", sim.LeafLoss: "leaf",
		sim.LinkLoss: "uplink", sim.DeadSpine: "dead spine", sim.DeadCore: "dead core", sim.CutOff: "isolated node",
		sim.RoCEFilter: "RoCE filter",
		sim.SmallMTU:   "small MTU", sim.OneSmallMTU: "small MTU", sim.NoRoutes: "host setting", sim.WrongEgress: "host setting",
		sim.StrictRPFilter: "host setting", sim.ARPFlux: "host setting", sim.FullNeighbours: "host setting",
	}[f.Kind]
	switch {
	case f.Kind != sim.PortLoss && f.Kind != sim.LeafLoss && f.Kind != sim.LinkLoss:
		return name
	case f.Period > 0:
		return name + ", intermittent"
	case f.Loss == 1:
		return name + ", dead"
	case f.Loss < 0.1:
		return name + ", 1 to 5% loss"
	default:
		return name + ", 10 to 30% loss"
	}
}

// reach returns what a job between two nodes gets.
func (c *trial) reach(a, b int, faults []sim.Fault) classify.Verdict {
	switch {
	case c.Rails == 1:
		return classify.FullMesh
	case c.design == sim.RailOnly, slices.ContainsFunc(faults, func(f sim.Fault) bool {
		return (f.Kind == sim.NoRoutes || f.Kind == sim.WrongEgress) && (f.Node == a || f.Node == b)
	}):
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
		return place{"leaf", c.group(f.Node), f.Rail}
	case sim.LinkLoss:
		return place{"uplink", c.group(f.Node), f.Rail}
	case sim.DeadSpine, sim.DeadCore: // two could cut all paths, which is another design
		return place{tier: "spine"}
	case sim.RoCEFilter:
		return place{tier: "filter"}
	case sim.SmallMTU, sim.OneSmallMTU:
		return place{tier: "MTU"}
	default:
		return place{tier: "host", where: f.Node}
	}
}

// cutAllPaths is true of two faults that could leave a leaf no way up, which is another design.
func (c *trial) cutAllPaths(a, b sim.Fault) bool {
	return c.Spines == 2 && c.place(a).tier == "uplink" && c.place(b).tier == "spine"
}

func (c *trial) group(node int) int { return node / c.NodesPerLeaf }

// blames reports whether all that a finding names is the faulty part.
func (c *trial) blames(f classify.Finding, fault sim.Fault) bool {
	address, err := netip.ParseAddr(f.Suspect)
	if err != nil || f.Tier == classify.TierLeaf {
		return slices.ContainsFunc(f.Parts(), func(p classify.Part) bool { return c.holds(p, fault, true) })
	}
	switch r := c.RouterAt(address); fault.Kind {
	case sim.DeadSpine:
		return f.Kind == classify.KindSpineDrops && r == sim.Router{Tier: 2, Pod: c.Pod(c.group(fault.Node)), Index: fault.Spine}
	case sim.DeadCore:
		return f.Kind == classify.KindSpineDrops && r == sim.Router{Tier: 3, Index: fault.Spine}
	case sim.RoCEFilter:
		return f.Kind == classify.KindRoCEFiltered && r.Tier > 1
	default:
		return f.Kind == classify.KindLargeLost && r.Tier > 1 &&
			(fault.Kind == sim.SmallMTU || fault.Kind == sim.OneSmallMTU && r.Index == fault.Spine)
	}
}

// considers reports whether the faulty part is among a finding's candidates, and could be its cause.
func (c *trial) considers(f classify.Finding, fault sim.Fault) bool {
	own, special := map[sim.FaultKind]classify.Kind{
		sim.RoCEFilter: classify.KindRoCEFiltered, sim.SmallMTU: classify.KindLargeLost, sim.OneSmallMTU: classify.KindLargeLost,
		sim.SlowPort: classify.KindSlowPath, sim.Swapped: classify.KindRailsSwapped,
	}[fault.Kind]
	loss := slices.Contains([]classify.Kind{
		classify.KindPathDead, classify.KindPathLossy, classify.KindSpineDrops, classify.KindRagged, classify.KindNothingEchoes,
	}, f.Kind)
	return (f.Kind == own || !special && loss && fault.Kind != sim.FullNeighbours) &&
		slices.ContainsFunc(f.Parts(), func(p classify.Part) bool { return c.holds(p, fault, false) })
}

// holds reports whether a part is the faulty one or, unless that must be exact, takes it in.
func (c *trial) holds(p classify.Part, fault sim.Fault, exact bool) bool {
	switch at := c.place(fault); at.tier {
	case "port":
		return index(p.Node) == fault.Node && (p.Rail != nil && *p.Rail == fault.Rail || p.Rail == nil && (!exact || fault.Kind == sim.ARPFlux))
	case "host":
		return index(p.Node) == fault.Node && (fault.Kind != sim.Swapped || p.Rail != nil &&
			(*p.Rail == fault.Rail || *p.Rail == fault.OtherRail))
	case "leaf":
		return p.Type == classify.PartSwitch && (c.isLeaf(p.Switches[0], at) || !exact && p.Switches[0] == "leaves")
	case "uplink":
		return p.Type == classify.PartLink && c.isLeaf(p.Switches[0], at)
	default:
		return !exact && p.Type == classify.PartSwitch && c.standsFor(p.Switches[0], fault)
	}
}

func (c *trial) isLeaf(id string, at place) bool {
	var rail, node int
	if _, err := fmt.Sscanf(id, "leaf-r%d-node%d", &rail, &node); err != nil || c.group(node-1) != at.where {
		return false
	}
	// A swapped cable takes a rail to another's leaf.
	return rail == at.rail || slices.ContainsFunc(c.faults, func(o sim.Fault) bool {
		return o.Kind == sim.Swapped && c.group(o.Node) == at.where && rail == o.Rail+o.OtherRail-at.rail
	})
}

// standsFor reports whether an id such as "spines" or "cores-r0-node1" takes in the faulty switch.
func (c *trial) standsFor(id string, fault sim.Fault) bool {
	words := strings.Split(id, "-")
	switch {
	case words[0] == "cores":
		return fault.Kind != sim.DeadSpine
	case words[0] != "spines":
		return false
	case len(words) < 3:
		return true
	default:
		return fault.Kind != sim.DeadCore && (fault.Kind != sim.DeadSpine || c.Pod(c.group(index(words[2]))) == c.Pod(c.group(fault.Node)))
	}
}
