package check

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/bandwidth"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/run"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file is the leader's part in a thorough check. It diagnoses what all nodes have so far, and shares out what is lacking.

const (
	// tracesPerTurn are added on each rail, for as long as a leaf's uplinks are in doubt.
	tracesPerTurn = 16
	// enoughTraces on each known uplink of a leaf leave one chance in 3,000 that another has been missed.
	enoughTraces = 8
	// mostQuotas is how many times the probes of a clean part one that loses some may get.
	mostQuotas = 10
	// portion is what one flow is given at a time.
	portion = 64
)

// A shortfall holds how many probes each port and cable still needs.
type shortfall struct {
	ports  map[*topology.Port]int
	cables map[*topology.Cable]int
}

// needed returns how many more probes would bound a part's loss, if they all arrived.
func needed(result snapshot.PortResult, probes snapshot.Losses, loss float64) int {
	if result == snapshot.PortFails || result == snapshot.PortWarns && probes.Lost() > 0 {
		return 0
	}
	enough := math.Ceil(min(probes.MostLost(), mostQuotas*snapshot.Losses{}.MostLost()) / loss)
	return max(0, int(enough)-probes.Sent())
}

func shortfallOf(m *topology.Map, f *snapshot.Fleet, loss float64) shortfall {
	s := shortfall{map[*topology.Port]int{}, map[*topology.Cable]int{}}
	for _, row := range f.Ports {
		s.ports[m.ByNode[row.Node][row.Rail]] = needed(row.Result, row.Probes, loss)
	}
	byEnds := map[[2]classify.End]int{}
	for _, l := range f.Links {
		for _, row := range l.Cables {
			byEnds[row.Ends] = needed(row.Result, row.Probes, loss)
		}
	}
	for _, l := range m.Links {
		for _, c := range l.Cables {
			s.cables[c] = byEnds[c.Ends()]
		}
	}
	return s
}

// short counts the cables and the ports of a flow that need more.
func (s shortfall) short(f topology.Flow) (cables, ports int) {
	for _, c := range f.Crossings {
		cables += min(1, max(0, s.cables[c.Cable]))
	}
	return cables, min(1, max(0, s.ports[f.Src])) + min(1, max(0, s.ports[f.Dst]))
}

// shareOut gives the flows that count for several parts their portions first.
func (s shortfall) shareOut(working []topology.Flow, orders map[string]flows.Orders) {
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(working), func(i, j int) { working[i], working[j] = working[j], working[i] })
	counts := make([]int, len(working))
	for _, least := range []struct{ cables, ports int }{{2, 2}, {2, 0}, {1, 0}, {0, 2}, {0, 1}} {
		for given := true; given; {
			given = false
			for i, f := range working {
				// The udp flows beside RDMA flows that cannot be traced count for the links alone.
				if cables, ports := s.short(f); cables >= least.cables && ports >= least.ports && (cables > 0 || !f.Session.BesideRDMA) {
					s.credit(f)
					counts[i], given = counts[i]+portion, true
				}
			}
		}
	}
	for i, f := range working {
		if own := orders[f.Src.Node]; counts[i] > 0 {
			order := flows.ProbeOrder{Peer: f.Dst.Node, BesideRDMA: f.Session.BesideRDMA, Flow: f.Number, Count: counts[i]}
			own.Probes = append(own.Probes, order)
			orders[f.Src.Node] = own
		}
	}
}

func (s shortfall) credit(f topology.Flow) {
	for _, c := range f.Crossings {
		s.cables[c.Cable] -= portion
	}
	if !f.Session.BesideRDMA {
		s.ports[f.Src] -= portion
		s.ports[f.Dst] -= portion
	}
}

// inDoubt returns the nodes under the switches that have an uplink which is neither known to be up nor to be withdrawn, or may have.
func inDoubt(m *topology.Map) (nodes []string) {
	for _, s := range m.Switches {
		doubted := func(l *topology.Link) bool {
			unknown := slices.ContainsFunc(l.Expected(), func(c *topology.Cable) bool { return c.State == snapshot.CableUnknown })
			return unknown || l.Traces > 0 && l.Traces < enoughTraces
		}
		if !s.Unread && slices.ContainsFunc(s.Uplinks, doubted) {
			for _, leaf := range s.Leaves() {
				nodes = append(nodes, leaf.Nodes()...)
			}
		}
	}
	return nodes
}

// A director gives the orders of one check.
type director struct {
	records snapshot.Records
	goal    snapshot.Goal
	// traces is how many flows of each rail have been asked for, and mostTraces how many may be.
	traces, mostTraces int
}

// trace returns the orders for more traces, if the map is not yet settled.
func (d *director) trace(diagnosis *diagnose.Diagnosis) map[string]flows.Orders {
	nodes := inDoubt(diagnosis.Map)
	if d.traces == 0 {
		nodes = slices.Collect(maps.Keys(diagnosis.Map.ByNode))
	}
	if nodes == nil || d.traces >= d.mostTraces {
		return nil
	}
	d.traces += tracesPerTurn
	orders := map[string]flows.Orders{}
	for _, node := range nodes {
		orders[node] = flows.Orders{Traces: d.traces}
	}
	return orders
}

// bound returns the orders of a thorough check's next turn: traces until the map is settled, and then probes.
func (d *director) bound(nodes []*snapshot.Evidence) map[string]flows.Orders {
	diagnosis := run.DiagnoseSoFar(nodes, d.records, d.goal)
	orders := d.trace(diagnosis)
	if orders == nil && d.goal.Loss > 0 {
		orders = map[string]flows.Orders{}
		shortfallOf(diagnosis.Map, diagnosis.Once(diagnose.Own{}), d.goal.Loss).shareOut(diagnosis.Map.WorkingFlows(), orders)
	}
	return toAll(nodes, orders, 0)
}

// load returns the orders of a turn of loads.
func (d *director) load(nodes []*snapshot.Evidence) map[string]flows.Orders {
	orders, slots := bandwidth.New(run.DiagnoseSoFar(nodes, d.records, d.goal).Map, nodes, d.goal.Gbps).Schedule()
	return toAll(nodes, orders, slots)
}

// toAll has the nodes with no orders of their own keep in step with the others.
func toAll(nodes []*snapshot.Evidence, orders map[string]flows.Orders, slots int) map[string]flows.Orders {
	for i := 0; i < len(nodes) && len(orders) > 0; i++ {
		own := orders[nodes[i].Node]
		own.More, own.Slots = true, slots
		orders[nodes[i].Node] = own
	}
	return orders
}
