package timeline

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

// simulated returns a fault as the agents' simulator has it, if it does.
func (t Timeline) simulated(f synthetic.Fault) (_ sim.Fault, known bool) {
	as := sim.Fault{Node: f.Group * t.Size, Rail: f.Rail, Spine: f.Spine, Loss: f.Loss}
	if f.Flapping {
		as.Period, as.For = 20*time.Second, 6*time.Second
	}
	plain := !f.LargeOnly && !f.RoCEOnly && (!f.OneWay || f.Kind == synthetic.Port)
	dead := plain && f.Loss == 1 && !f.Flapping
	switch f.Kind {
	case synthetic.Host:
		as.Kind, as.Node = sim.CutOff, f.Node
		return as, dead
	case synthetic.Port:
		as.Kind, as.Node = sim.PortLoss, f.Node
		if f.OneWay {
			as.Way = sim.Sending
		}
	case synthetic.Leaf:
		as.Kind = sim.LeafLoss
	case synthetic.Uplink:
		as.Kind = sim.LinkLoss
	case synthetic.Spine:
		as.Kind, as.Node = sim.DeadSpine, f.Pod*t.Nodes()/t.Pods
		return as, dead
	case synthetic.Core:
		as.Kind = sim.DeadCore
		return as, dead && !f.Routed
	default:
		return as, false
	}
	return as, plain
}

// PlayWithAgents runs a real agent on each node. It takes the timeline's length, so call it in simulated time.
func (t Timeline) PlayWithAgents(ctx context.Context) *Score {
	fabric := sim.New(sim.Layout{
		Nodes: t.Nodes(), Rails: t.Rails, NodesPerLeaf: t.Size, Spines: t.Spines, GroupsPerPod: t.Groups / t.Pods % t.Groups,
		BackgroundLoss: t.Background, Seed: t.Seed,
	})
	defer fabric.Stop()
	var events sync.WaitGroup
	defer events.Wait()
	schedule := func(at time.Duration, event func()) {
		events.Go(func() {
			time.Sleep(at)
			event()
		})
	}
	const startUp = 5 * time.Second // spreads the nodes' rounds over an interval
	for n := range t.Nodes() {
		schedule(startUp*time.Duration(n)/time.Duration(t.Nodes()), func() { fabric.Node(n).Start(sim.Options{}) })
	}
	for _, f := range t.Faults {
		for _, at := range []time.Duration{f.Start, f.Start + f.HoldTime, f.End} {
			schedule(at, func() { fabric.Set(sim.FullMesh, t.faultsAt(at)...) })
		}
	}
	for _, p := range t.Pauses {
		node := fabric.Node(p.Node)
		if p.Restarts {
			schedule(p.Start, node.Stop)
			schedule(p.End, func() {
				node.Stop()
				node.Start(sim.Options{})
			})
		} else {
			schedule(p.Start, node.Freeze)
			schedule(p.End, node.Thaw)
		}
	}
	score, began := newScore(t), time.Now()
	for at := range readings {
		time.Sleep(at - time.Since(began))
		f := readOnce(ctx, fabric)
		score.add(time.Since(began), f, func(p classify.Part) string { return trueName(fabric.Layout, f, p) })
	}
	return score
}

func readOnce(ctx context.Context, fabric *sim.Fabric) *snapshot.Fleet {
	const patience = 5 * time.Second // as the command has for a node
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	f, _ := fleet.Reader{Fetch: fabric.Evidence}.Read(ctx, fabric.Names())
	return f
}

func (t Timeline) faultsAt(at time.Duration) (faults []sim.Fault) {
	for _, f := range t.Faults {
		if f.Start <= at && (f.End == 0 || at < f.End) {
			as, _ := t.simulated(f)
			if f.Routed && at >= f.Start+f.HoldTime {
				as.Kind = sim.LinkShut
				if f.Kind == synthetic.Spine {
					as.Kind = sim.SpineOff
				}
			}
			faults = append(faults, as)
		}
	}
	return faults
}

// trueName words a part of the agents' map as package synthetic does.
func trueName(layout sim.Layout, f *snapshot.Fleet, p classify.Part) string {
	var node int
	if _, err := fmt.Sscanf(p.Node, "node%d", &node); err == nil && p.Rail != nil {
		return synthetic.Part{Kind: synthetic.Port, Node: node - 1, Rail: *p.Rail}.String()
	} else if err == nil {
		return synthetic.Part{Kind: synthetic.Host, Node: node - 1}.String()
	}
	names := slices.Clone(p.Switches)
	for i, id := range names {
		k := slices.IndexFunc(f.Switches, func(s snapshot.FleetSwitch) bool { return s.ID == id })
		if k < 0 || len(f.Switches[k].Addresses) == 0 {
			continue
		}
		r := layout.RouterAt(f.Switches[k].Addresses[0])
		kind := []synthetic.Kind{synthetic.Leaf, synthetic.Spine, synthetic.Core}[r.Tier-1]
		names[i] = synthetic.Part{Kind: kind, Group: r.Group, Rail: r.Rail, Pod: r.Pod, Spine: r.Index}.String()
	}
	return strings.Join(names, " ")
}
