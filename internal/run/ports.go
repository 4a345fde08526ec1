package run

import (
	"cmp"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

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
	r.Ports, r.Coverage = f.Ports, new(topology.PathsOf(f).Coverage(slices.Compact(slices.SortedFunc(slices.Values(names), natural.Compare))))
	if r.Verdict.Below(r.Expect) { // the bound leaves out the cells that fail everywhere
		r.Coverage.LossBound = 0
	}
}
