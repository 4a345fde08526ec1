package run

import (
	"cmp"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

func factsOf(n classify.Node) *snapshot.Evidence {
	e := &snapshot.Evidence{Node: n.Name}
	for _, r := range n.Rails {
		e.Rails = append(e.Rails, snapshot.PortFacts{State: r.State, Gateway: r.Gateway, Model: r.Model, Firmware: r.Firmware, MTU: r.MTU, RateGbps: r.RateGbps})
	}
	return e
}

// peersOf returns what a node has heard of its peers' ports.
func peersOf(n snapshot.NodeRun) (peers []*snapshot.Evidence) {
	for _, p := range n.Evidence.Peers {
		peers = append(peers, factsOf(p.Node))
	}
	return peers
}

// listPortsWithoutFlows counts the matrices' probes instead, for a run of the first release or of mori.
func (r reading) listPortsWithoutFlows() {
	all := &snapshot.FleetReading{}
	known := map[string]bool{}
	for _, n := range r.run.Nodes {
		e := factsOf(n.Evidence.Node)
		for _, p := range n.Evidence.Peers {
			for _, m := range p.Matrices {
				for at, c := range m.All {
					if probes := (snapshot.Losses{int32(max(1, c.Sent)), int32(max(0, min(c.Lost, c.Sent)))}); m.Method.RDMA() && c.Result == classify.Pass {
						flow := snapshot.Flow{Small: snapshot.WindowLosses{snapshot.Long: probes}}
						e.Cells = append(e.Cells, snapshot.CellFlows{Peer: p.Name, Src: at.Src, Dst: at.Dst, Flows: []snapshot.Flow{flow}})
					}
				}
			}
		}
		e.Verdict, all.Nodes, known[e.Node] = classify.FullMesh, append(all.Nodes, e), true
	}
	for _, n := range r.run.Nodes {
		for _, e := range peersOf(n) {
			if !known[e.Node] {
				all.Nodes, known[e.Node] = append(all.Nodes, e), true
			}
		}
	}
	r.listPorts(fabric.Map(all).Describe(r.Findings))
}

// listPorts gives the result its table of ports, and its coverage.
func (r reading) listPorts(f *snapshot.Fleet) {
	type port struct {
		node string
		rail int
	}
	// A slow port delays every round trip, and a busy host only some.
	fastest := map[port]time.Duration{}
	for _, m := range r.Matrices {
		for at, c := range m.All {
			for _, end := range []port{{m.Node, at.Src}, {m.Peer, at.Dst}} {
				if m.Method == classify.UD && c.RTT > 0 {
					fastest[end] = min(c.RTT, cmp.Or(fastest[end], c.RTT))
				}
			}
		}
	}
	names := slices.Concat(r.run.NotProbed, r.run.Missing)
	for _, n := range f.Nodes {
		names = append(names, n.Name)
	}
	for i, p := range f.Ports {
		f.Ports[i].RTT = fastest[port{p.Node, p.Rail}]
	}
	if r.Switches == nil {
		f.Links = nil // one node's traces make no map
	}
	r.Ports, r.Coverage = f.Ports, new(fabric.PathsOf(f).Coverage(slices.Compact(slices.SortedFunc(slices.Values(names), natural.Compare))))
	if r.Verdict.Below(r.Expect) { // the bound leaves out the cells that fail everywhere
		r.Coverage.LossBound = 0
	}
}
