//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestCulprits(t *testing.T) {
	t.Parallel()
	l := newLab(t, mlx5, 3, 4, 3)
	pager := startPager(t, l.nodes[0].address+":14791", l.nodes[1].address+":14791", l.nodes[2].address+":14791")
	deadPort := sim.Fault{Kind: sim.PortLoss, Node: 1, Rail: 3, Loss: 1}
	node2 := func(*guest) string {
		return `fault_tier="nic",kind="port_dead",rail="3",severity="critical",suspect="node2"`
	}
	leaf := func(kind, severity string) func(*guest) string {
		return func(g *guest) string {
			return fmt.Sprintf(`fault_tier="leaf",kind="%s",rail="5",severity="%s",suspect="10\.105\.%d\.1"`, kind, severity, g.number)
		}
	}
	spine := func(kind, severity, which string) func(*guest) string {
		return func(*guest) string {
			return fmt.Sprintf(`fault_tier="spine",kind="%s",rail="",severity="%s",suspect="10\.20%s\.\d\.1"`, kind, severity, which)
		}
	}
	l.run(t, []situation{
		{"dead leaf", func(t *testing.T, l *lab) {
			l.inject(t, l.deadLeaf(5))
			l.names(t, leaf("leaf_dead", "critical"))
			l.matchesSimulator(t, sim.FullMesh, sim.Fault{Kind: sim.LeafLoss, Rail: 5, Loss: 1})
			pager.expect(t, "RailscopeLeafFinding")
		}},
		{"dead spine", func(t *testing.T, l *lab) {
			l.inject(t, l.deadSpine(1))
			l.names(t, spine("spine_drops_flows", "critical", "1"))
			l.matchesSimulator(t, sim.FullMesh, sim.Fault{Kind: sim.DeadSpine, Spine: 1})
			l.forbid(t, `msg=finding `) // it keeps to the address that it has named
			pager.expect(t, "RailscopeSpineFinding")
		}},
		{"UDP 4791 filter", func(t *testing.T, l *lab) {
			repair := l.inject(t, l.roceFilter())
			l.names(t, spine("roce_filtered", "info", "[01]"))
			l.matchesSimulator(t, sim.FullMesh, sim.Fault{Kind: sim.RoCEFilter})
			pager.expect(t, "RailscopeFabricRegression")
			repair()
			pager.await(t, "firing", "resolved")
		}},
		// The pager's cases come first, as an alert outlasts its fault by a minute.
		{"dead port on a full mesh", func(t *testing.T, l *lab) {
			l.inject(t, l.deadPort(2, 3))
			l.names(t, node2)
			l.matchesSimulator(t, sim.FullMesh, deadPort)
		}},
		{"leaf with 20% loss", func(t *testing.T, l *lab) {
			l.inject(t, l.lossyLeaf(5, 20))
			l.names(t, leaf("leaf_lossy", "critical"))
			l.matchesSimulator(t, sim.FullMesh, sim.Fault{Kind: sim.LeafLoss, Rail: 5, Loss: 0.2})
		}},
		{"1500-byte spines", func(t *testing.T, l *lab) {
			l.inject(t, l.smallMTU())
			l.names(t, spine("large_packets_lost", "critical", "[01]"))
			l.matchesSimulator(t, sim.FullMesh, sim.Fault{Kind: sim.SmallMTU})
			eventually(t, patience, func() error {
				if s := l.nodes[0].status(t); !regexp.MustCompile(`passes has 1500 bytes`).MatchString(s.Findings[0].Summary) {
					return fmt.Errorf("the size is not in %q", s.Findings[0].Summary)
				}
				return nil
			})
		}},
		{"missing host routes", func(t *testing.T, l *lab) {
			routeByDestination(t, l.nodes[1])
			l.names(t, func(*guest) string {
				return `fault_tier="host",kind="(no_route|peer_set_aside)",rail="",severity="\w+",suspect="node2"`
			})
			l.nodes[0].await(t, patience, verdict("full_mesh"), finding(`kind="no_route"`))
			l.matchesSimulator(t, sim.FullMesh, sim.Fault{Kind: sim.NoRoutes, Node: 1})
		}},
		{"dead port on a rail-only fabric", func(t *testing.T, l *lab) {
			l.inject(t, l.nothingUpward())
			const regression = `kind="reach_lost"` // the lab began as a full mesh
			l.await(t, patience, verdict("rail_only"), finding(regression))
			l.matchesSimulator(t, sim.RailOnly)
			l.inject(t, l.deadPort(2, 3))
			l.await(t, patience, finding(node2(nil)), finding(regression))
			l.names(t, func(g *guest) string { return node2(g) + "|" + regression })
			l.matchesSimulator(t, sim.RailOnly, deadPort)
		}},
	})
}

// names waits until every node shows a finding with the labels, and no other. The
// faulty node sees the fault as local, and the others as remote.
func (l *lab) names(t *testing.T, labels func(*guest) string) {
	t.Helper()
	began := time.Now()
	// Not even for a moment may a healthy node be blamed.
	l.forbid(t, `msg=finding .*suspect=node[13] `)
	for _, g := range l.nodes {
		pattern := regexp.MustCompile(labels(g))
		g.await(t, patience, func(m metrics) error {
			if all := m.match("finding"); len(all) == 0 ||
				slices.ContainsFunc(all, func(line string) bool { return !pattern.MatchString(line) }) {
				return fmt.Errorf("the findings are not just %s", pattern)
			}
			return nil
		})
	}
	t.Logf("named in %.0f s", time.Since(began).Seconds())
}

func (g *guest) status(t *testing.T) (s *snapshot.Status) {
	t.Helper()
	text, err := get(g.url() + "/api/v1/status")
	if err == nil {
		err = json.Unmarshal([]byte(text), &s)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// matchesSimulator checks that the simulator gives node1 the lab's udp and ud matrices.
func (l *lab) matchesSimulator(t *testing.T, design sim.Design, faults ...sim.Fault) {
	t.Helper()
	cells := func(s *snapshot.Status) (all []string) {
		for _, m := range s.Matrices {
			for p, c := range m.All {
				if m.Method != classify.RC {
					all = append(all, fmt.Sprintln(m.Peer, m.Method, p, c.Result))
				}
			}
		}
		return slices.Sorted(slices.Values(all))
	}
	fabric := sim.New(sim.Layout{Nodes: len(l.nodes), Rails: labRails, Spines: labSpines})
	fabric.Set(design, faults...)
	for i := range fabric.Nodes {
		fabric.Node(i).Start(sim.Options{Interval: time.Second, Timeout: 100 * time.Millisecond})
		defer fabric.Node(i).Stop()
	}
	// The lab's source ports are random. The odds are about 1 in 300 that all 16 flows of some cell cross the dead spine.
	mayDiffer := 0
	if slices.ContainsFunc(faults, func(f sim.Fault) bool { return f.Kind == sim.DeadSpine }) {
		mayDiffer = 2
	}
	eventually(t, patience, func() error {
		measured, simulated := cells(l.nodes[0].status(t)), cells(fabric.Node(0).Status())
		if want := 2 * 2 * labRails * labRails; len(measured) != want || len(simulated) != want {
			return fmt.Errorf("the lab has %d cells and the simulator %d, want %d", len(measured), len(simulated), want)
		}
		if differ := slices.DeleteFunc(measured, func(c string) bool { return slices.Contains(simulated, c) }); len(differ) > mayDiffer {
			return fmt.Errorf("only the lab has %v", differ)
		}
		return nil
	})
}
