package fabric

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file says which flows cross which parts. Flows are gathered in groups, and a part is crossed
// by all of some groups, and by a share of others: a flow with no trace may have taken any path.

// A flow is one of a cell's.
type flow struct {
	*snapshot.Flow
	cell cell
	// between holds the switches between its leaves, as far as they are known.
	between [3]*device
	// excuse is the chance that it crosses a part that is already taken to be at fault.
	excuse float64
}

type direction int

const (
	upward direction = iota // or a port's sending
	downward
)

// A group is flows that have a stretch in common.
type group struct {
	flows []*flow
	// sample is the group as one window shows it.
	sample *sample
}

type groupKind int

const (
	throughPort groupKind = iota
	throughSwitch
	throughLink
	// The flows that leave or reach a leaf by its uplinks: all, those whose spine is not known, and
	// of these the ones that cross a core.
	byUplinks
	byUnknownSpine
	byUnknownSpineAndACore
	// The flows through a spine whose core is not known.
	byUnknownCore
	// The flows that cross any spine, or any core.
	byAnySpine
	byAnyCore
)

type groupKey struct {
	kind         groupKind
	direction    direction
	port         *port
	lower, upper *device
}

// A term says that a share of a group's flows cross a part.
type term struct {
	*group
	share float64
}

// A part is something that can be at fault.
type part struct {
	classify.Part
	tier classify.Tier
	// port, or lower with upper for a link, say what it is on the map.
	port         *port
	lower, upper *device
	// sides holds the terms of each direction that can fail by itself.
	sides [][]term
	// vague is set where it stands for one of several, which traces do not tell apart.
	vague bool
	// members are the smaller parts that, failing together, would look like it.
	members []*part
}

type model struct {
	*fabricMap
	flows  []*flow
	groups map[groupKey]*group
	parts  []*part
}

// newModel leaves out the cells that the fabric is not built to carry.
func newModel(m *fabricMap, carried func(src, dst int) bool) *model {
	mo := &model{fabricMap: m, groups: map[groupKey]*group{}}
	for _, c := range m.cells {
		for i := 0; i < len(c.Flows) && carried(c.Src, c.Dst); i++ {
			f := &flow{Flow: &c.Flows[i], cell: c, between: fillGaps(c, m.between(c, c.Flows[i].Path))}
			mo.flows = append(mo.flows, f)
			mo.file(f)
		}
	}
	mo.listParts()
	return mo
}

// fillGaps adds each switch of a three-tier path that is the only one on the map between its two neighbours.
func fillGaps(c cell, s [3]*device) [3]*device {
	if s[1] == nil && s[2] == nil {
		return s
	}
	only := func(these, those []*device) *device {
		if both := slices.DeleteFunc(slices.Clone(these), func(d *device) bool { return !slices.Contains(those, d) }); len(both) == 1 {
			return both[0]
		}
		return nil
	}
	if s[1] == nil && s[0] != nil && s[2] != nil {
		s[1] = only(s[0].above, s[2].above)
	}
	for place, leaf := range map[int]*device{0: c.src.leaf, 2: c.dst.leaf} {
		if s[1] != nil && s[place] == nil {
			s[place] = only(leaf.above, s[1].below)
		}
	}
	return s
}

func (mo *model) file(f *flow) {
	in := func(key groupKey) {
		if mo.groups[key] == nil {
			mo.groups[key] = &group{}
		}
		mo.groups[key].flows = append(mo.groups[key].flows, f)
	}
	src, dst := f.cell.src, f.cell.dst
	in(groupKey{kind: throughPort, direction: upward, port: src})
	in(groupKey{kind: throughPort, direction: downward, port: dst})
	if in(groupKey{kind: throughSwitch, lower: src.leaf}); src.leaf == dst.leaf {
		return
	}
	in(groupKey{kind: throughSwitch, lower: dst.leaf})
	in(groupKey{kind: byAnySpine})
	const threeTiers = 6 // hops
	high := f.cell.Hops == threeTiers
	leaves, spines, core := [2]*device{src.leaf, dst.leaf}, [2]*device{f.between[0], f.between[0]}, f.between[1]
	if high {
		spines[downward] = f.between[2]
		if in(groupKey{kind: byAnyCore}); core != nil {
			in(groupKey{kind: throughSwitch, lower: core})
		}
	}
	for way := range downward + 1 {
		leaf, spine := leaves[way], spines[way]
		in(groupKey{kind: byUplinks, direction: way, lower: leaf})
		if spine == nil {
			if in(groupKey{kind: byUnknownSpine, direction: way, lower: leaf}); high {
				in(groupKey{kind: byUnknownSpineAndACore, direction: way, lower: leaf})
			}
			continue
		}
		if in(groupKey{kind: throughLink, direction: way, lower: leaf, upper: spine}); way == upward || high {
			in(groupKey{kind: throughSwitch, lower: spine})
		}
		if high && core != nil {
			in(groupKey{kind: throughLink, direction: way, lower: spine, upper: core})
		} else if high {
			in(groupKey{kind: byUnknownCore, direction: way, lower: spine})
		}
	}
}

// terms returns none for a group with no flows.
func (mo *model) terms(share float64, keys ...groupKey) (terms []term) {
	for _, key := range keys {
		if g := mo.groups[key]; g != nil {
			terms = append(terms, term{g, share})
		}
	}
	return terms
}

func (mo *model) add(p *part) *part {
	if slices.ContainsFunc(p.sides, func(side []term) bool { return len(side) > 0 }) {
		mo.parts = append(mo.parts, p)
	}
	return p
}

// share returns how many of a switch's flows go to each switch above it. One that
// has shown a single uplink may have another that is dead.
func (d *device) share() float64 { return min(nearlyAll, 1/float64(len(d.above))) }

const nearlyAll = 0.99

func (mo *model) listParts() {
	switches, hosts := map[*device]*part{}, map[string]*part{}
	for _, d := range mo.switches {
		crossing := mo.terms(1, groupKey{kind: throughSwitch, lower: d})
		if d.tier == classify.TierCore {
			for _, spine := range d.below {
				for _, leaf := range spine.below {
					crossing = append(crossing, mo.terms(leaf.share()*spine.share(), groupKey{kind: byUnknownSpineAndACore, direction: upward, lower: leaf})...)
				}
			}
		}
		switches[d] = &part{Part: switchPart(d.id), tier: d.tier, lower: d, sides: [][]term{crossing}}
	}
	for _, p := range mo.ports {
		one := mo.add(&part{Part: classify.Part{Type: classify.PartPort, Node: p.node, Rail: &p.rail}, tier: classify.TierNIC, port: p, sides: [][]term{
			mo.terms(1, groupKey{kind: throughPort, direction: upward, port: p}), mo.terms(1, groupKey{kind: throughPort, direction: downward, port: p}),
		}})
		if hosts[p.node] == nil {
			hosts[p.node] = &part{Part: classify.Part{Type: classify.PartHost, Node: p.node}, tier: classify.TierHost, sides: make([][]term, 2)}
		}
		host := hosts[p.node]
		host.sides[upward], host.sides[downward] = append(host.sides[upward], one.sides[upward]...), append(host.sides[downward], one.sides[downward]...)
		if host.members = append(host.members, one); len(host.members) == len(mo.byNode[p.node]) && len(host.members) > 1 {
			mo.add(host)
		}
		switches[p.leaf].members = append(switches[p.leaf].members, one)
	}
	var above []*part // all that the vague parts stand for
	for _, d := range mo.switches {
		links := mo.listLinks(d, switches)
		if mo.add(switches[d]); d.tier == classify.TierLeaf {
			mo.listVague(classify.Part{Type: classify.PartLink, Switches: []string{d.id, "spines"}}, d, links,
				groupKey{kind: byUplinks, direction: upward, lower: d}, groupKey{kind: byUplinks, direction: downward, lower: d})
		} else {
			above = append(above, switches[d])
		}
		above = append(above, links...)
	}
	mo.listVague(switchPart("spines"), nil, above, groupKey{kind: byAnySpine})
	mo.listVague(switchPart("cores"), nil, above, groupKey{kind: byAnyCore})
}

// listLinks adds a switch's uplinks, and lets the flows that may take them count for the switches above.
func (mo *model) listLinks(d *device, switches map[*device]*part) (links []*part) {
	unknown := byUnknownCore
	if d.tier == classify.TierLeaf {
		unknown = byUnknownSpine
	}
	for _, upper := range d.above {
		link := &part{Part: classify.Part{Type: classify.PartLink, Switches: []string{d.id, upper.id}}, tier: classify.TierLink, lower: d, upper: upper}
		for way := range downward + 1 {
			link.sides = append(link.sides, append(mo.terms(1, groupKey{kind: throughLink, direction: way, lower: d, upper: upper}),
				mo.terms(d.share(), groupKey{kind: unknown, direction: way, lower: d})...))
			for _, leaf := range d.below {
				link.sides[way] = append(link.sides[way], mo.terms(leaf.share()*d.share(), groupKey{kind: byUnknownSpineAndACore, direction: way, lower: leaf})...)
			}
		}
		top := switches[upper]
		top.sides[0] = append(top.sides[0], mo.terms(d.share(), groupKey{kind: unknown, direction: upward, lower: d}, groupKey{kind: byUnknownSpineAndACore, direction: downward, lower: d})...)
		top.members, switches[d].members, links = append(top.members, link), append(switches[d].members, link), append(links, mo.add(link))
	}
	return links
}

// listVague adds a part that traces have not shown, once for each share of flows that it may carry.
func (mo *model) listVague(id classify.Part, leaf *device, members []*part, sides ...groupKey) {
	for _, share := range []float64{1, 1. / 2, 1. / 4, 1. / 8, 1. / 16, 1. / 64} {
		p := &part{Part: id, tier: classify.TierUnknown, lower: leaf, vague: true, members: members}
		for _, key := range sides {
			p.sides = append(p.sides, mo.terms(share, key))
		}
		mo.add(p)
	}
}

func switchPart(id string) classify.Part {
	return classify.Part{Type: classify.PartSwitch, Switches: []string{id}}
}

// crossing yields each flow that may cross the part, with the chance that it does.
func (p *part) crossing(yield func(*flow, float64) bool) {
	for _, side := range p.sides {
		for _, t := range side {
			for _, f := range t.flows {
				if !yield(f, t.share) {
					return
				}
			}
		}
	}
}
