package bandwidth

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

// A bench runs the loads of a check on a map, whose parts carry 400 Gb/s unless limited says less.
type bench struct {
	*topology.Map
	nodes   []*snapshot.Evidence
	limited func(stretch) float64
}

func newBench(c *synthetic.Clos) *bench {
	nodes := c.Reading(3 * time.Minute).Nodes
	return &bench{Map: topology.New(nodes, snapshot.Records{}, nil), nodes: nodes}
}

func (b *bench) carries(stretches []stretch) float64 {
	gbps := 400.0
	for _, one := range stretches {
		gbps = min(gbps, b.limited(one))
	}
	return gbps
}

func (b *bench) run(t *testing.T, expected float64) *Survey {
	t.Helper()
	s := New(b.Map, nil, expected)
	for i, n := range b.nodes {
		n.Bandwidth = &classify.Bandwidth{Peer: b.nodes[(i+1)%len(b.nodes)].Node}
		for rail, p := range b.ByNode[n.Node] {
			n.Bandwidth.Rails = append(n.Bandwidth.Rails, b.carries(s.stretchesOf(p, b.ByNode[n.Bandwidth.Peer][rail], nil)))
			if n.Bandwidth.Rails[rail] == 0 {
				n.Bandwidth.Failed = append(n.Bandwidth.Failed, rail)
			}
		}
	}
	for range MostTurns {
		orders, _ := New(b.Map, b.nodes, expected).Schedule()
		inUse := map[string]bool{}
		for _, n := range b.nodes {
			for _, o := range orders[n.Node].Loads {
				load := classify.Load{Peer: o.Peer, Src: o.Src, Dst: o.Dst}
				peer := n.Flows.Peers[slices.IndexFunc(n.Flows.Peers, func(p flows.Peer) bool { return p.Name == o.Peer })]
				for _, path := range peer.Paths {
					if o.Routers > 0 && path.Flow == peer.Flow(o.Src*peer.Columns+o.Dst, o.Way) {
						load.Routers = path.Routers
					}
				}
				src, dst := b.ByNode[n.Node][o.Src], b.ByNode[o.Peer][o.Dst]
				stretches := s.stretchesOf(src, dst, b.Resolver().Crossings(src, dst, load.Routers))
				for _, one := range stretches {
					key := fmt.Sprint(o.Slot, one)
					if inUse[key] && (one.Port != nil || one.Cable != nil) {
						t.Errorf("two loads of slot %d share %s", o.Slot, nameOf(one.Part))
					}
					inUse[key] = true
				}
				load.Gbps = b.carries(stretches)
				n.Bandwidth.Loads = append(n.Bandwidth.Loads, load)
			}
		}
	}
	return New(b.Map, b.nodes, expected)
}

func nameOf(p Part) string {
	switch {
	case p.Port != nil:
		return p.Port.Part().String()
	case p.Cable != nil:
		return p.Cable.Part().String()
	case p.Switch != nil:
		return p.Switch.ID
	default:
		return p.Node
	}
}

func named(s *Survey) string {
	var all []string
	for _, b := range s.Bottlenecks(func(Part) bool { return false }) {
		var names []string
		for _, p := range b.Candidates {
			names = append(names, nameOf(p))
		}
		all = append(all, "["+strings.Join(names, " or ")+"]")
	}
	slices.Sort(all)
	return strings.Join(all, "")
}

func TestEveryCableIsLoadedBothWays(t *testing.T) {
	for pods := 1; pods <= 2; pods++ {
		b := newBench(synthetic.Small(1, pods))
		b.limited = func(stretch) float64 { return 400 }
		s := b.run(t, 0)
		for _, l := range b.Links {
			if c := (Part{Cable: l.Cables[0]}); !s.cleared[stretch{c, false}] || !s.cleared[stretch{c, true}] {
				t.Errorf("%s has not been loaded", l.Part())
			}
		}
		if loads := len(s.Loads) - len(b.Ports); named(s) != "" || loads > 2*len(b.Links) {
			t.Errorf("%d loads for %d links name %s", loads, len(b.Links), named(s))
		}
	}
}

func TestEachSlowPartIsNamedOnce(t *testing.T) {
	for seed := range uint64(6) {
		b := newBench(synthetic.Small(seed, 1))
		cable, port := Part{Cable: b.Links[5*seed].Cables[0]}, Part{Port: b.Ports[7+13*seed]}
		host, spine := Part{Node: fmt.Sprint("n", 23+seed)}, Part{Switch: b.Switches[len(b.Switches)-1]}
		for _, slow := range [][]Part{{cable}, {port}, {host}, {spine}, {cable, port, host}} {
			for _, gbps := range []float64{0, 200} {
				b.limited = func(one stretch) float64 {
					if slices.Contains(slow, one.Part) && (seed%2 == 0 || !one.down) {
						return gbps
					}
					return 400
				}
				var want []string
				for _, p := range slow {
					want = append(want, "["+nameOf(p)+"]")
				}
				slices.Sort(want)
				if got := named(b.run(t, 0)); got != strings.Join(want, "") {
					t.Errorf("seed %d: %s at %v Gb/s gives %s", seed, want, gbps, got)
				}
			}
		}
	}
}

func TestAFabricThatIsSlowThroughoutNamesNoPart(t *testing.T) {
	b := newBench(synthetic.Small(1, 1))
	for _, slow := range []func(stretch) bool{func(stretch) bool { return true }, func(one stretch) bool { return one.Cable != nil }} {
		b.limited = func(one stretch) float64 {
			if slow(one) {
				return 100
			}
			return 400
		}
		if without, with := named(b.run(t, 0)), named(b.run(t, 360)); without != "" || with != "[]" {
			t.Errorf("it gives %q, and %q where more is expected", without, with)
		}
	}
}
