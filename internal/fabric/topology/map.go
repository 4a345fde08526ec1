// Package topology maps a fabric from its nodes' evidence: the ports, the switches, and the links between them. It is pure.
package topology

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/subnet"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// Hop counts are one more than the routers on the way.
const (
	noRouter  = 1
	oneRouter = 2
	twoTiers  = 4
	// ThreeTiers is that of a path through a core.
	ThreeTiers = 6
)

// A Map is the ports and switches that the nodes' evidence shows.
type Map struct {
	Ports    []*Port
	ByNode   map[string][]*Port
	Switches []*Switch
	Links    []*Link
	// Unpinned is set if a flow's traces differ from one to the next, so that they say nothing of its probes' path.
	Unpinned bool
	Sessions []*Session
	// Differences holds what is not as the plan has it, and UnmappedUplinks is as in a snapshot.Fleet.
	Differences     []Difference
	UnmappedUplinks int
	// PlanNotes say what could not be verified against it.
	PlanNotes  []string
	HostCables []HostCable

	nodes  []*snapshot.Evidence
	cells  []cell
	traces []trace
	// addresses holds the routers' by their numbers, of which 0 is silence.
	addresses []netip.Addr
	numbers   map[netip.Addr]int32
	// misfits counts the traces that speak against the leaves or the spines.
	misfits int
	// upper holds the switch above the leaves at each link end, where that is known.
	upper []*Switch
	// blurred is set when there are traces, and they do not tell the spines apart.
	blurred bool
	// unnumbered is set if routers answer from one address on all of their links, and parallel if any link has several cables.
	unnumbered, parallel bool
	// cablesApart is set if traces tell the cables of one link apart.
	cablesApart bool
	// farLeaves holds the pairs of one rail between which probes cross a spine. It is made when needed.
	farLeaves map[[2]*Switch]bool
	// tangled is set if the evidence of some leaves contradicts itself beyond repair.
	tangled bool
	// cableAt is by the number of an address.
	cableAt []*Cable
	memory  *Memory
}

// A Port is one rail of one node.
type Port struct {
	snapshot.PortFacts
	Node string
	Rail int
	// Index is its place in the map's list, as with switches and links.
	Index int
	Leaf  *Switch
	// OnlyCaptured is set if neither an exporter nor a probe has shown it.
	OnlyCaptured bool
	// placed is set once a hop count or the cabling has said anything of its leaf.
	placed bool
	// Planned is its row in the plan, with the host's end first, and differs is set if its cable goes elsewhere. Rack is the host's.
	Planned *snapshot.PlannedCable
	differs bool
	Rack    string
}

// A Switch is a leaf, a spine or a core.
type Switch struct {
	ID, Name, Rack string
	Index          int
	Tier           classify.Tier
	Addresses      []netip.Addr
	// Rail and Ports are a leaf's.
	Rail  int
	Ports []*Port
	// Above and Below hold the switches that it has links to. Uplinks is in the order of Above.
	Above, Below []*Switch
	Uplinks      []*Link
	// PerhapsAbove holds those that its siblings have links to, and that no trace of its own has shown.
	PerhapsAbove []*Switch
	// OneWay is set if no link is known to enter and leave it. Its other direction may be on the map as another switch.
	OneWay bool
	// Unread is set for a leaf that is known only from the probes that others send there. It may be a piece of a leaf.
	Unread bool
	// Bridged is set for a "leaf" that may be a whole bridged network, with switches that lower no time to live.
	Bridged bool
	// Removed is set if it is out on purpose.
	Removed bool
	// Captured is set for one of InfiniBand. Current is set if its last capture was new, so that what that lacks is missing.
	Captured *subnet.Switch
	Current  bool

	use
	// plannedName is what the plan calls it. onlyPlanned is set if nothing else has shown it, and uplinksPlanned if the plan lists those.
	plannedName                 string
	onlyPlanned, uplinksPlanned bool
	// remembered is its entry in the memory, if it has one.
	remembered *RememberedSwitch
	// changes holds, for a leaf, the times within which its routes have changed, oldest first.
	changes []flows.Span
}

// Label returns the switch's name, or else its id.
func (s *Switch) Label() string { return cmp.Or(s.Name, s.ID) }

// Known reports whether anything shows where a switch is. Each port that nothing places has a leaf of its own.
func (s *Switch) Known() bool { return len(s.Ports) != 1 || s.Ports[0].placed }

// Nodes returns those under a leaf.
func (s *Switch) Nodes() (nodes []string) {
	for _, p := range s.Ports {
		nodes = append(nodes, p.Node)
	}
	return nodes
}

// Uplink returns the link to a switch above, or nil.
func (s *Switch) Uplink(upper *Switch) *Link {
	if k := slices.Index(s.Above, upper); k >= 0 {
		return s.Uplinks[k]
	}
	return nil
}

// A Link is the cables between two switches.
type Link struct {
	Lower, Upper *Switch
	Index        int
	Traces       int
	// Cables has at least one.
	Cables []*Cable

	seenUp, seenDown bool
}

// Part returns the link as findings name it.
func (l *Link) Part() classify.Part {
	if len(l.Cables) == 1 {
		return l.Cables[0].Part()
	}
	return classify.LinkPart(l.Lower.ID, l.Upper.ID)
}

// A Session is the flows from one node to one of its peers.
type Session struct {
	*flows.Peer
	From     *snapshot.Evidence
	Src, Dst []*Port
	// Routes is in the order of the paths.
	Routes []Route
	// Cables is too, and is nil unless the map has parallel ones.
	Cables []Cables

	// held is when each path can be relied on, by the node's clock.
	held []flows.Span
}

// A Route holds the switches between two leaves, with nil for those that are not known: a spine, or a spine, a core and a spine.
type Route [3]*Switch

// Cables holds those of a route in their order, with nil for those that are not known.
type Cables [4]*Cable

// A cell joins two ports.
type cell struct {
	src, dst *Port
	hops     int
	// odd is set if it is near where most others like it between the two nodes are far, or the reverse.
	odd bool
	// outdated is set if its hop count and traces may be of a leaf that one of its ports has left.
	outdated bool
}

// New takes the nodes in the order of their names. The memory may be nil.
func New(nodes []*snapshot.Evidence, records snapshot.Records, memory *Memory) *Map {
	m := &Map{ByNode: map[string][]*Port{}, memory: cmp.Or(memory, &Memory{}), addresses: []netip.Addr{{}}}
	m.numbers = map[netip.Addr]int32{{}: 0}
	for _, n := range nodes {
		for rail, p := range m.portsOf(n.Node, len(n.Rails)) {
			p.PortFacts = n.Rails[rail]
		}
	}
	m.listSessions(nodes)
	m.plugInHosts(nodes)
	m.listCellsAndTraces()
	m.findLeaves()
	m.dropStrays()
	m.findUpperSwitches()
	m.addCapturedSwitches()
	m.recall()
	m.dropSharedSockets()
	m.nameCablePorts()
	if records.Plan != nil {
		m.NameSwitches(records.Names) // the plan may have the same names
		m.followPlan(records.Plan)
	}
	m.expectLikeSiblings()
	slices.SortFunc(m.Switches, func(a, b *Switch) int { return compareSwitches(a.Tier, b.Tier, a.ID, b.ID) })
	for i, s := range m.Switches {
		slices.SortFunc(s.Addresses, netip.Addr.Compare)
		s.Index, s.Addresses = i, slices.Compact(s.Addresses)
	}
	m.NameSwitches(records.Names)
	m.guessUplinks()
	m.followTraces()
	return m
}

func (m *Map) listSessions(nodes []*snapshot.Evidence) {
	m.nodes, m.Sessions = nodes, nil
	for _, n := range nodes {
		for i := 0; n.Flows != nil && i < len(n.Flows.Peers); i++ {
			p := &n.Flows.Peers[i]
			m.Sessions = append(m.Sessions, &Session{
				Peer: p, From: n, Src: m.portsOf(n.Node, p.Rows), Dst: m.portsOf(p.Name, p.Columns), Routes: make([]Route, len(p.Paths)),
			})
		}
	}
}

// followTraces works out what changes from one reading to the next, while the switches and cables stay.
func (m *Map) followTraces() {
	m.findChanges()
	m.noteUse()
	for i := range m.traces {
		m.traces[i].completeRoute()
	}
}

// tiers returns those of switches, from the lowest up.
func tiers() []classify.Tier {
	return []classify.Tier{classify.TierLeaf, classify.TierSpine, classify.TierCore}
}

func compareSwitches(tier, otherTier classify.Tier, id, otherID string) int {
	order := tiers()
	return cmp.Or(slices.Index(order, tier)-slices.Index(order, otherTier), natural.Compare(id, otherID))
}

// portsOf returns the first ports of a node, and adds those that it lacks.
func (m *Map) portsOf(node string, count int) []*Port {
	ports := m.ByNode[node]
	for len(ports) < count {
		p := &Port{Node: node, Rail: len(ports), Index: len(m.Ports)}
		ports = append(ports, p)
		m.ByNode[node], m.Ports = ports, append(m.Ports, p)
	}
	return ports[:count]
}

// guessUplinks gives each switch the uplinks that its siblings have, and that no trace of its own has shown.
func (m *Map) guessUplinks() {
	beside := map[*Switch][]*Switch{}
	for _, s := range m.Switches {
		for _, upper := range s.Above {
			if len(s.Above) > len(beside[upper]) {
				beside[upper] = s.Above
			}
		}
	}
	for _, s := range m.Switches {
		if len(s.Above) > 0 && s.Captured == nil {
			s.PerhapsAbove = slices.DeleteFunc(slices.Clone(beside[s.Above[0]]), func(upper *Switch) bool { return s.Uplink(upper) != nil })
		}
	}
}

// CountsHops is false on InfiniBand.
func (m *Map) CountsHops() bool {
	return slices.ContainsFunc(m.cells, func(c cell) bool { return c.hops > 0 })
}

// Notes say what makes the map coarser than it could be.
func (m *Map) Notes() (notes []string) {
	crosses := slices.ContainsFunc(m.cells, func(c cell) bool { return c.hops > oneRouter })
	switch {
	case m.blurred:
		notes = append(notes, "Traces do not tell the spines apart, as when routers answer from the way back or flows are not pinned to "+
			"a path. Faults above the leaves get candidates.")
	case m.Unpinned:
		notes = append(notes, "A flow's traces differ from one to the next, as under dynamic load balancing or spraying. "+
			"A fault above the leaves is named only where traces themselves stop, and else gets candidates.")
	case slices.ContainsFunc(m.Switches, func(s *Switch) bool { return s.Bridged }):
		notes = append(notes, "Rails are bridged, and switches that only bridge answer no trace. What is shown as one leaf may be several, "+
			"with spines between them. --lldp.file on the nodes settles that.")
	case crosses && !slices.ContainsFunc(m.Switches, func(s *Switch) bool { return s.Tier != classify.TierLeaf }):
		notes = append(notes, "No router above the leaves has answered a trace of a probe's flow, so faults there get candidates.")
	case len(m.cells) > 0 && !slices.ContainsFunc(m.Switches, (*Switch).Known):
		notes = append(notes, "Probes show no hop counts, as on InfiniBand, so a port cannot be told from its leaf without --fabric.map.")
	}
	return append(notes, m.PlanNotes...)
}

// LeavesOf returns the id of each rail's leaf, or "" where that is not known.
func (m *Map) LeavesOf(node string) (ids []string) {
	for _, p := range m.ByNode[node] {
		id := ""
		if p.Leaf.Known() {
			id = p.Leaf.ID
		}
		ids = append(ids, id)
	}
	return ids
}
