//go:build accuracy

package sim_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

// A trial is one cluster, with its faults and what became of them.
type trial struct {
	sim.Layout
	design sim.Design
	faults []sim.Fault
	// upset is a node that stalls, or restarts, at some point.
	upset    int
	restarts bool
	at, span time.Duration

	falseRailOnly, falseMesh bool
	verdict                  classify.Verdict
	worst                    classify.Severity
	// final holds every node's findings at the deadline, and wrong, by node, those of any
	// moment that name a part with no fault.
	final []classify.Finding
	wrong map[int][]classify.Finding
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func draw(seed int) *trial {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	c := &trial{upset: -1, wrong: map[int][]classify.Finding{}, Layout: sim.Layout{
		Seed: uint64(seed), Nodes: pick(r, 2, 3, 3, 4, 4, 4, 6, 6, 8, 12), Rails: pick(r, 1, 2, 2, 3, 4, 4, 4, 4, 6, 8, 8),
		Spines: pick(r, 2, 2, 4), Partitioned: r.IntN(2) == 0, SilentRouters: r.IntN(5) == 0, BackgroundLoss: pick(r, 0, 0, 0.0001, 0.001),
	}}
	if r.IntN(40) == 0 && c.Nodes <= 4 {
		c.Rails = 9 + r.IntN(8)
	}
	switch c.NodesPerLeaf = c.Nodes; {
	case c.Nodes >= 8:
		c.NodesPerLeaf, c.GroupsPerPod = c.Nodes/4, pick(r, 0, 1, 2, 2)
	case c.Nodes == 6, c.Nodes == 4 && r.IntN(3) == 0:
		c.NodesPerLeaf = c.Nodes / 2
	}
	c.design = pick(r, sim.FullMesh, sim.FullMesh, sim.RailOnly, sim.TwoPlanes)
	if c.design == sim.TwoPlanes && c.Rails < 4 {
		c.design = sim.FullMesh
	}
	for count := pick(r, 0, 1, 1, 2, 2); len(c.faults) < count; {
		f := c.drawFault(r)
		repeats := slices.ContainsFunc(c.faults, func(o sim.Fault) bool {
			return c.place(o) == c.place(f) || c.cutAllPaths(o, f) || c.cutAllPaths(f, o)
		})
		if !repeats && (f.Kind != sim.Swapped || f.Rail != f.OtherRail) && (f.Kind != sim.DeadCore || c.GroupsPerPod > 0) {
			c.faults = append(c.faults, f)
		}
	}
	if r.IntN(3) == 0 {
		c.upset, c.restarts = r.IntN(c.Nodes), r.IntN(2) == 0
		c.at, c.span = time.Duration(r.IntN(25_000))*time.Millisecond, time.Duration(200+r.IntN(8000))*time.Millisecond
	}
	return c
}

func (c *trial) drawFault(r *rand.Rand) sim.Fault {
	f := sim.Fault{
		Node: r.IntN(c.Nodes), Rail: r.IntN(c.Rails), OtherRail: r.IntN(c.Rails), Spine: r.IntN(c.Spines), Delay: time.Millisecond, Loss: 1,
		Way: pick(r, sim.BothWays, sim.Sending, sim.Receiving), Silent: r.IntN(2) == 0,
		Kind: pick(r, sim.PortLoss, sim.PortLoss, sim.PortLoss, sim.PortLoss, sim.PortLoss, sim.LeafLoss, sim.LeafLoss, sim.LeafLoss,
			sim.LinkLoss, sim.LinkLoss,
			sim.DeadSpine, sim.DeadSpine, sim.DeadCore, sim.DeadCore, sim.CutOff, sim.LinkDown, sim.SlowPort, sim.Swapped, sim.RoCEFilter,
			pick(r, sim.SmallMTU, sim.OneSmallMTU), pick(r, sim.NoRoutes, sim.WrongEgress),
			pick(r, sim.StrictRPFilter, sim.ARPFlux, sim.FullNeighbours)),
	}
	switch r.IntN(5) {
	case 0:
		f.Loss = 0.1 + 0.2*r.Float64()
	case 1:
		f.Loss = 0.01 + 0.04*r.Float64()
	case 2:
		f.Period = time.Duration(15_000+r.IntN(15_000)) * time.Millisecond
		f.For = f.Period * 3 / 10
	}
	return f
}

// Faults strike a settled cluster, and what the nodes show 90 s later counts.
const warmUp, deadline = 10 * time.Second, 90 * time.Second

func (c *trial) run() {
	fabric := sim.New(c.Layout)
	fabric.Set(c.design)
	for i := range c.Nodes {
		fabric.Node(i).Start(sim.Options{})
		defer fabric.Node(i).Stop()
		time.Sleep(5 * time.Second / time.Duration(c.Nodes+1))
	}
	var upsetting sync.WaitGroup
	defer upsetting.Wait()
	if c.upset >= 0 {
		upsetting.Go(func() {
			n := fabric.Node(c.upset)
			begin, end := n.Freeze, n.Thaw
			if c.restarts {
				begin, end = n.Stop, func() { n.Start(sim.Options{}) }
			}
			time.Sleep(c.at)
			begin()
			time.Sleep(c.span)
			end()
		})
	}
	for elapsed := time.Duration(0); elapsed <= warmUp+deadline; elapsed += time.Second {
		if elapsed == warmUp {
			fabric.Set(c.design, c.faults...)
		}
		for i := range c.Nodes {
			if s := fabric.Node(i).Status(); s != nil {
				c.observeVerdict(i, s, elapsed-warmUp)
				c.observeFindings(i, s, elapsed-warmUp)
			}
		}
		time.Sleep(time.Second)
	}
}

// observeVerdict takes a verdict for false if it holds between the node and none of its conclusive peers.
func (c *trial) observeVerdict(node int, s *snapshot.Status, sinceFault time.Duration) {
	var truths []classify.Verdict
	for _, p := range s.Peers {
		// A verdict may lag the fabric by 15 s, and by as long as the node is stalled.
		if p.Verdict.Conclusive() && sinceFault < 15*time.Second+c.span {
			truths = append(truths, c.reach(node, index(p.Name), nil))
		}
		if p.Verdict.Conclusive() && sinceFault >= 0 {
			truths = append(truths, c.reach(node, index(p.Name), c.faults))
		}
	}
	railOnly := func(v classify.Verdict) bool { return v.Below(classify.Planes) }
	c.falseRailOnly = c.falseRailOnly || railOnly(s.Verdict) && !slices.ContainsFunc(truths, railOnly)
	c.falseMesh = c.falseMesh || s.Verdict == classify.FullMesh && !slices.Contains(truths, classify.FullMesh)
	if sinceFault == deadline && node == 0 {
		c.verdict = s.Verdict
	}
}

func (c *trial) observeFindings(node int, s *snapshot.Status, sinceFault time.Duration) {
	for _, f := range s.Findings {
		if f.Kind == classify.KindPeerUnreachable {
			continue
		}
		if f.Severity.AtLeast(c.worst) {
			c.worst = f.Severity
		}
		if names(f) && !slices.ContainsFunc(c.faults, func(fault sim.Fault) bool { return c.blames(f, fault) }) {
			c.wrong[node] = classify.Merge(append(c.wrong[node], f))
		}
		if sinceFault == deadline {
			c.final = append(c.final, f)
		}
	}
}

func names(f classify.Finding) bool { return f.Suspect != "" || f.Culprit != nil }

// What a cluster can end up saying about a fault.
const (
	namedByAll      = "named"
	namedBySome     = "named by some"
	amongCandidates = "candidate"
	unplaced        = "unplaced"
	missed          = "missed"
	misnamed        = "wrong"
)

// answer is "wrong" for every fault of a cluster in which any node ever names a healthy part. It is
// "named" only if no node is left with mere candidates.
func (c *trial) answer(fault sim.Fault) string {
	named := slices.ContainsFunc(c.final, func(f classify.Finding) bool { return names(f) && c.blames(f, fault) })
	candidate := slices.ContainsFunc(c.final, func(f classify.Finding) bool { return !names(f) && c.considers(f, fault) })
	switch {
	case len(c.wrong) > 0:
		return misnamed
	case named && !candidate:
		return namedByAll
	case named:
		return namedBySome
	case candidate:
		return amongCandidates
	case slices.ContainsFunc(c.final, func(f classify.Finding) bool {
		return !names(f) && !slices.ContainsFunc(c.faults, func(other sim.Fault) bool { return c.considers(f, other) })
	}):
		return unplaced
	default:
		return missed
	}
}

func (c *trial) String() string {
	text := fmt.Sprintf("seed %d: %d nodes, %d a leaf, %d groups a pod, %d rails, design %d, %d spines, partitioned %t, silent %t, upset %d:",
		c.Seed, c.Nodes, c.NodesPerLeaf, c.GroupsPerPod, c.Rails, c.design, c.Spines, c.Partitioned, c.SilentRouters, c.upset)
	for _, f := range c.faults {
		text += fmt.Sprintf(" [%s, node%d rail %d spine %d]", label(f), f.Node+1, f.Rail, f.Spine)
	}
	if c.falseMesh || c.falseRailOnly {
		text += " FALSE VERDICT"
	}
	for node, findings := range c.wrong {
		for _, f := range findings {
			text += fmt.Sprintf("\n    node%d: %s %s %v", node+1, f.Kind, f.Suspect, f.Parts())
		}
	}
	return text
}
