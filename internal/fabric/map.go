package fabric

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// A fabricMap is the ports and switches that the nodes' evidence shows.
type fabricMap struct {
	ports    []*port
	byNode   map[string][]*port
	cells    []cell
	switches []*device
	// traces is in the order of the cells. addresses holds the routers' by their numbers, of which 0 is silence.
	traces    []trace
	addresses []netip.Addr
	// upper holds the switch above the leaves at each link end, where that is known.
	upper []*device
	// blurred is set when there are traces, and they do not tell the spines apart.
	blurred bool
}

// A port is one rail of one node.
type port struct {
	snapshot.PortFacts
	node string
	rail int
	// index is its place in the map's list.
	index int
	leaf  *device
	// placed is set once a hop count or the cabling has said anything of its leaf.
	placed bool
	// culprit is set if a finding names it, its host or its leaf.
	culprit bool
	flows   [2]group
}

// A device is a switch.
type device struct {
	id, name  string
	tier      classify.Tier
	addresses []netip.Addr
	// rail and ports are a leaf's.
	rail  int
	ports []*port
	// above and below hold the switches that it has links to. uplinks is in the order of above.
	above, below, perhapsAbove []*device
	uplinks                    []*link
	// half is set for a switch that no link is known to enter and leave. Its other direction may be on the map as another switch.
	half    bool
	culprit bool
	switchFlows
}

func (d *device) label() string { return cmp.Or(d.name, d.id) }

// known reports whether anything shows where a switch is. Each port that nothing places has a leaf of its own.
func (d *device) known() bool { return len(d.ports) != 1 || d.ports[0].placed }

// A link is the cables between two switches.
type link struct {
	seen    [2]bool
	culprit bool
	traces  int
	flows   [2]group
}

func (d *device) linkTo(upper *device) *link {
	if k := slices.Index(d.above, upper); k >= 0 {
		return d.uplinks[k]
	}
	d.above, d.uplinks, upper.below = append(d.above, upper), append(d.uplinks, &link{}), append(upper.below, d)
	return d.uplinks[len(d.uplinks)-1]
}

// A cell is a node's results between two ports.
type cell struct {
	*snapshot.CellFlows
	src, dst *port
}

// fits reports whether a path is one of a Clos: spine and leaf, or spine, core, spine and leaf.
func (c *cell) fits(path []netip.Addr) bool {
	return (len(path) == 2 || len(path) == 4) && len(path) == c.Hops-2
}

// newMap takes the nodes in the order of their names.
func newMap(nodes []*snapshot.Evidence, cabling []snapshot.CabledSwitch) *fabricMap {
	m, cells := &fabricMap{byNode: map[string][]*port{}}, 0
	for _, n := range nodes {
		cells += len(n.Cells)
		for rail, facts := range n.Rails {
			m.port(n.Node, rail).PortFacts = facts
		}
	}
	m.cells = make([]cell, 0, cells)
	for _, n := range nodes {
		for i := range n.Cells {
			c := &n.Cells[i]
			m.cells = append(m.cells, cell{c, m.port(n.Node, c.Src), m.port(c.Peer, c.Dst)})
		}
	}
	m.numberTraces()
	m.findLeaves(cabling)
	m.findUpperSwitches()
	slices.SortFunc(m.switches, func(a, b *device) int { return compareSwitches(a.tier, b.tier, a.id, b.id) })
	for _, d := range m.switches {
		slices.SortFunc(d.addresses, netip.Addr.Compare)
		d.addresses = slices.Compact(d.addresses)
	}
	return m
}

func compareSwitches(tier, otherTier classify.Tier, id, otherID string) int {
	order := []classify.Tier{classify.TierLeaf, classify.TierSpine, classify.TierCore}
	return cmp.Or(slices.Index(order, tier)-slices.Index(order, otherTier), natural.Compare(id, otherID))
}

func (m *fabricMap) port(node string, rail int) *port {
	ports := m.byNode[node]
	for len(ports) <= rail {
		p := &port{node: node, rail: len(ports), index: len(m.ports)}
		ports = append(ports, p)
		m.byNode[node], m.ports = ports, append(m.ports, p)
	}
	return ports[rail]
}

func (m *fabricMap) describe(f *snapshot.Fleet) {
	f.Switches, f.Links = []snapshot.FleetSwitch{}, []snapshot.FleetLink{}
	for _, d := range m.switches {
		if d.known() {
			f.Switches = append(f.Switches, snapshot.FleetSwitch{
				ID: d.id, Name: d.name, Tier: d.tier, Addresses: append([]netip.Addr{}, d.addresses...), Probes: d.through.usualProbes(),
			})
		}
		for _, upper := range slices.SortedFunc(slices.Values(d.above), func(a, b *device) int { return natural.Compare(a.id, b.id) }) {
			l := d.linkTo(upper)
			probes := ownProbes(l.flows, l.culprit || d.culprit || upper.culprit)
			f.Links = append(f.Links, snapshot.FleetLink{Switches: [2]string{d.id, upper.id}, Probes: probes, Traces: l.traces})
		}
	}
	crosses := slices.ContainsFunc(m.cells, func(c cell) bool { return c.Hops > 2 })
	switch {
	case m.blurred:
		f.Notes = append(f.Notes, "Traces do not tell the spines apart, as when routers answer from the way back or flows are not pinned to a path. Faults above the leaves get candidates.")
	case crosses && !slices.ContainsFunc(m.switches, func(d *device) bool { return d.tier != classify.TierLeaf }):
		f.Notes = append(f.Notes, "No router above the leaves has answered a trace of a probe's flow, so faults there get candidates.")
	case len(m.cells) > 0 && len(f.Switches) == 0:
		f.Notes = append(f.Notes, "Probes show no hop counts, as on InfiniBand, so a port cannot be told from its leaf without --fabric.map.")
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
