package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim"
)

func TestADroppedClassIsAFindingOfItsOwn(t *testing.T) {
	for name, test := range map[string]struct {
		classes     []uint8
		faults      []sim.Fault
		verdict     classify.Verdict
		node, fleet string
	}{
		"by every spine": {
			[]uint8{106}, []sim.Fault{{Kind: sim.DropsClass, Spine: sim.EverySpine}}, classify.RailOnly, "class_dropped", "class_dropped spines",
		},
		"by one spine": {
			[]uint8{106}, []sim.Fault{{Kind: sim.DropsClass, Spine: 1}}, classify.FullMesh, "class_dropped", "class_dropped spine1",
		},
		"beside a dead port": {
			[]uint8{106}, []sim.Fault{{Kind: sim.DropsClass, Spine: 1}, {Kind: sim.PortLoss, Node: 1, Rail: 3, Loss: 1}},
			classify.FullMesh, "class_dropped port_dead", "class_dropped spine1; port_dead node2 rail 3",
		},
		"as the second of a list": {
			[]uint8{0, 106}, []sim.Fault{{Kind: sim.DropsClass, Spine: 1}}, classify.FullMesh, "class_dropped", "class_dropped leaves or spines",
		},
		"not by loss at random": {
			[]uint8{106}, []sim.Fault{{Kind: sim.PortLoss, Node: 1, Rail: 3, Loss: .3}}, classify.FullMesh, "port_lossy",
			"port_lossy node2 rail 3",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			layout := sim.Layout{Nodes: 4, Rails: 4, Spines: 2, TClasses: test.classes}
			run(t, layout, sim.Options{}, func(c cluster) {
				time.Sleep(20 * time.Second)
				c.Set(sim.FullMesh, test.faults...)
				time.Sleep(time.Minute)
				s := c.Node(0).Status()
				var kinds []string
				for _, f := range s.Findings {
					kinds = append(kinds, string(f.Kind))
				}
				if fleet := culprits(layout, c.fleet()); s.Verdict != test.verdict || strings.Join(kinds, " ") != test.node || fleet != test.fleet {
					c.t.Errorf("%s; the node has %v, and the fleet %s", s.Verdict, s.Findings, fleet)
				}
				c.Set(sim.FullMesh)
				time.Sleep(90 * time.Second)
				c.during(0, quietly(classify.FullMesh))
			})
		})
	}
}

func TestACheckFindsADroppedClass(t *testing.T) {
	for spine, want := range map[int]string{sim.EverySpine: "class_dropped spines", 1: "class_dropped spine1"} {
		if r := surveyOf(t, sim.Layout{Nodes: 3, Rails: 4, Spines: 2, TClasses: []uint8{106}}, sim.FullMesh,
			sim.Fault{Kind: sim.DropsClass, Spine: spine}); culprits(sim.Layout{}, r.Fleet()) != want {
			t.Errorf("got %s, want %s", culprits(sim.Layout{}, r.Fleet()), want)
		}
	}
}
