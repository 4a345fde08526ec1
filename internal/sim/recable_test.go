package sim_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/sim"
)

// A recabling is the repair of some nodes whose first two rails are swapped.
type recabling struct {
	design sim.Design
	nodes  []int
	// switchedOff is set if the nodes are off meanwhile, and not only their two links down.
	switchedOff bool
}

func (r recabling) faults(kind sim.FaultKind, rail int) (faults []sim.Fault) {
	for _, node := range r.nodes {
		faults = append(faults, sim.Fault{Kind: kind, Node: node, Rail: rail, OtherRail: 1})
	}
	return faults
}

func TestMovedCablesChangeNothingElseOnTheMap(t *testing.T) {
	long(t)
	for name, r := range map[string]recabling{
		"a full mesh":             {sim.FullMesh, []int{2}, false},
		"a full mesh, with boots": {sim.FullMesh, []int{2}, true},
		"rail-only":               {sim.RailOnly, []int{2}, false},
		"rail-only, with boots":   {sim.RailOnly, []int{2}, true},
		"planes, two at once":     {sim.TwoPlanes, []int{0, 2}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, r.play)
		})
	}
}

func (r recabling) play(t *testing.T) {
	c := cluster{sim.New(sim.Layout{Nodes: 12, Rails: 4, Spines: 2, NodesPerLeaf: 6}), t}
	c.Set(r.design, r.faults(sim.Swapped, 0)...)
	defer c.Stop()
	for i := range c.Nodes {
		c.Node(i).Start(sim.Options{})
		time.Sleep(400 * time.Millisecond) // their rounds are out of step
	}
	time.Sleep(30 * time.Second)
	switches := len(c.fleet().Switches)
	service := &fleet.Watcher{Reader: fleet.Reader{Fetch: c.Evidence}, Addresses: c.Names, Every: time.Second}
	follow := func(seconds int, allowed func(classify.Part) bool) {
		for range seconds {
			time.Sleep(time.Second)
			service.Update(t.Context())
			f := service.Latest()
			wrong := func(one classify.Finding) bool { return one.Culprit != nil && !allowed(*one.Culprit) }
			if len(f.Switches) != switches || slices.ContainsFunc(f.Findings, wrong) {
				t.Fatalf("%d of %d switches, and %q", len(f.Switches), switches, culprits(c.Layout, f))
			}
		}
	}
	recabled := func(p classify.Part) bool { return p.Node != "" && slices.Contains(r.nodes, index(p.Node)) }
	follow(5, recabled)

	c.Set(r.design, slices.Concat(r.faults(sim.Swapped, 0), r.faults(sim.LinkDown, 0), r.faults(sim.LinkDown, 1))...)
	for i := 0; i < len(r.nodes) && r.switchedOff; i++ {
		c.Node(r.nodes[i]).Stop()
	}
	follow(20, recabled)
	c.Set(r.design)
	for i := 0; i < len(r.nodes) && r.switchedOff; i++ {
		c.Node(r.nodes[i]).Start(sim.Options{})
	}
	follow(45, recabled)
	if got := culprits(c.Layout, service.Latest()); got != "" {
		t.Fatalf("after the repair: %q", got)
	}

	// The ports of a dead leaf are placed by what was seen of them before.
	c.Set(r.design, sim.Fault{Kind: sim.LeafLoss, Rail: 1, Loss: 1})
	time.Sleep(30 * time.Second)
	if f := c.fleet(); len(f.Switches) != switches || culprits(c.Layout, f) != "leaf_dead leaf-r1-node1" {
		t.Errorf("%d of %d switches, and %q", len(f.Switches), switches, culprits(c.Layout, f))
	}
}
