package fabric

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/natural"
	"github.com/railscope/railscope/internal/snapshot"
)

// A fabricMap is the ports and switches that the nodes' evidence shows.
type fabricMap struct {
	ports    []*port
	byNode   map[string][]*port
	cells    []cell
	switches []*device
	upper    map[linkEnd]*device
	// blurred is set when there are traces, and they do not tell the spines apart.
	blurred bool
}

// newMap takes the nodes in the order of their names.
func newMap(nodes []*snapshot.Evidence, names Names) *fabricMap {
	m := &fabricMap{byNode: map[string][]*port{}, upper: map[linkEnd]*device{}}
	for _, n := range nodes {
		for rail, facts := range n.Rails {
			p := m.port(n.Node, rail)
			p.gateway, p.state = facts.Gateway, facts.State
		}
	}
	for _, n := range nodes {
		for i := range n.Cells {
			c := &n.Cells[i]
			m.cells = append(m.cells, cell{c, m.port(n.Node, c.Src), m.port(c.Peer, c.Dst)})
		}
	}
	m.findLeaves()
	m.findUpperSwitches()
	order := map[classify.Tier]int{classify.TierSpine: 1, classify.TierCore: 2}
	compare := func(a, b *device) int { return cmp.Or(order[a.tier]-order[b.tier], natural.Compare(a.id, b.id)) }
	slices.SortFunc(m.switches, compare)
	for _, d := range m.switches {
		slices.SortFunc(d.above, compare)
		slices.SortFunc(d.addresses, netip.Addr.Compare)
		d.addresses = slices.Compact(d.addresses)
		d.name = names.of(d.addresses)
	}
	return m
}

func (m *fabricMap) port(node string, rail int) *port {
	for len(m.byNode[node]) <= rail {
		p := &port{node: node, rail: len(m.byNode[node]), index: len(m.ports)}
		m.byNode[node], m.ports = append(m.byNode[node], p), append(m.ports, p)
	}
	return m.byNode[node][rail]
}

// known reports whether anything shows where a switch is. Each port that nothing places has a leaf of its own.
func (d *device) known() bool { return len(d.ports) != 1 || d.ports[0].placed }

func (m *fabricMap) describe(f *snapshot.Fleet) {
	f.Switches, f.Links = []snapshot.FleetSwitch{}, []snapshot.FleetLink{}
	for _, d := range m.switches {
		if d.known() {
			f.Switches = append(f.Switches, snapshot.FleetSwitch{ID: d.id, Name: d.name, Tier: d.tier, Addresses: append([]netip.Addr{}, d.addresses...)})
		}
		for _, upper := range d.above {
			f.Links = append(f.Links, snapshot.FleetLink{Switches: [2]string{d.id, upper.id}})
		}
	}
	crosses := slices.ContainsFunc(m.cells, func(c cell) bool { return c.Hops > 2 })
	switch {
	case m.blurred:
		f.Notes = append(f.Notes, "Traces do not tell the spines apart, as when routers answer from the way back or flows are not pinned to a path. Faults above the leaves get candidates.")
	case crosses && len(m.upper) == 0:
		f.Notes = append(f.Notes, "No router above the leaves has answered a trace of a probe's flow, so faults there get candidates.")
	case len(m.cells) > 0 && len(f.Switches) == 0:
		f.Notes = append(f.Notes, "Probes show no hop counts, as on InfiniBand, so a port cannot be told from its leaf.")
	}
}

func (m *fabricMap) leavesOf(node string) (ids []string) {
	for _, p := range m.byNode[node] {
		if ids = append(ids, ""); p.leaf.known() {
			ids[p.rail] = p.leaf.id
		}
	}
	return ids
}
