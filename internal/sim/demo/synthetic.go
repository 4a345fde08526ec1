package demo

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

// history is how long the made-up nodes have run.
const history = 4 * time.Minute

// syntheticFleet makes up the evidence of more nodes than one machine can run, in whole pods of 512.
func syntheticFleet(nodes int) stagedFleet {
	clos := synthetic.Large((nodes + 511) / 512 * 512)
	clos.Name = func(n int) string { return fmt.Sprint("node", n+1) }
	var staged stagedFleet
	for n := range clos.Nodes() {
		staged.names = append(staged.names, clos.Name(n))
	}
	staged.obstacle = func(s sim.Scenario) string {
		if s.Design != sim.FullMesh || len(syntheticFaults(s)) < len(s.Faults) {
			return fmt.Sprintf("needs a fleet of at most %d nodes", mostAgents)
		}
		return ""
	}
	var evidence atomic.Pointer[map[string]*snapshot.Evidence]
	var current string
	staged.set = func(s sim.Scenario) {
		if s.Name == current {
			return
		}
		current, clos.Faults = s.Name, syntheticFaults(s)
		byName := map[string]*snapshot.Evidence{}
		for _, e := range clos.Reading(history).Nodes {
			byName[e.Node] = e
		}
		evidence.Store(&byName)
	}
	staged.reader.Fetch = func(_ context.Context, name string, _ snapshot.Cursor) (*snapshot.Evidence, error) {
		e := *(*evidence.Load())[name]
		e.Flows = new(*e.Flows) // the reader aligns it, and so makes it that of now
		return &e, nil
	}
	return staged
}

// syntheticFaults leaves out those that take a running agent.
func syntheticFaults(s sim.Scenario) (faults []synthetic.Fault) {
	for _, f := range s.Faults {
		part, known := map[sim.FaultKind]synthetic.Part{
			sim.PortLoss: {Kind: synthetic.Port, Node: f.Node, Rail: f.Rail}, sim.CutOff: {Kind: synthetic.Host, Node: f.Node},
			sim.LeafLoss: {Kind: synthetic.Leaf, Rail: f.Rail}, sim.LinkLoss: {Kind: synthetic.Uplink, Rail: f.Rail, Spine: f.Spine},
			sim.DeadSpine: {Kind: synthetic.Spine, Spine: f.Spine}, sim.DeadCore: {Kind: synthetic.Core, Spine: f.Spine},
			sim.LinkShut: {Kind: synthetic.Uplink, Rail: f.Rail, Spine: f.Spine}, sim.SpineOff: {Kind: synthetic.Spine, Spine: f.Spine},
		}[f.Kind]
		if known {
			faults = append(faults, synthetic.Fault{
				Part: part, Loss: cmp.Or(f.Loss, 1), Start: history - 3*time.Minute, Flapping: f.Period > 0,
				Routed: f.Kind == sim.LinkShut || f.Kind == sim.SpineOff,
			})
		}
	}
	return faults
}
