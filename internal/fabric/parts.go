package fabric

import (
	"math"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
)

// This file lists the parts that can be at fault. A part is crossed by all flows of some
// groups, and by a share of others: a flow with no trace may have taken any path.

// A term says that a share of a group's flows cross a part.
type term struct {
	*group
	share float64
}

// A part is something that can be at fault.
type part struct {
	tier classify.Tier
	// A host has a node, and a port has both. A switch is lower, and a link has upper too.
	node         string
	port         *port
	lower, upper *device
	// wholes are the host and leaf of a port, or the ends of a link.
	wholes [2]*part
	// sides holds the terms of each direction that can fail by itself.
	sides [2][]term
	// vague is set where it stands for one of several, which traces do not tell apart: an uplink
	// of the leaf that is lower, or else anything of its tier or above.
	vague bool
}

type model struct {
	*fabricMap
	interval time.Duration
	// ofRewrites is set where a loss stands for a probe that arrived in another class.
	ofRewrites bool
	// These hold all flows that cross a tier, and those whose switch there is not known.
	byAnySpine, byAnyCore, byUnknownSpine, byUnknownCore group
	parts                                                []*part
	// prior is the score that a fault needs. The more parts there are, the more of them lose by chance.
	prior float64
	// assumed holds the flows with a known loss, and assumptions counts how often that has changed.
	assumed     []*flow
	assumptions int
}

func newModel(m *fabricMap, d design) *model {
	mo := &model{fabricMap: m, interval: d.interval}
	mo.gather(d.carries)
	mo.guessUplinks()
	mo.listParts()
	mo.prior = math.Log(float64(max(1000, len(mo.parts)))) + 7
	return mo
}

func (p *part) id() classify.Part {
	switch {
	case p.port != nil:
		return classify.Part{Type: classify.PartPort, Node: p.node, Rail: &p.port.rail}
	case p.node != "":
		return classify.Part{Type: classify.PartHost, Node: p.node}
	case p.lower == nil:
		return switchPart(string(p.tier) + "s")
	case p.vague:
		return classify.Part{Type: classify.PartLink, Switches: []string{p.lower.id, "spines"}}
	case p.upper != nil:
		return classify.Part{Type: classify.PartLink, Switches: []string{p.lower.id, p.upper.id}}
	default:
		return switchPart(p.lower.id)
	}
}

func switchPart(id string) classify.Part {
	return classify.Part{Type: classify.PartSwitch, Switches: []string{id}}
}

// same is true of the vague parts that differ only in their share, too.
func (p *part) same(o *part) bool {
	return p.tier == o.tier && p.node == o.node && p.port == o.port && p.lower == o.lower && p.upper == o.upper
}

// contains reports whether o is one of the smaller parts that, failing together, would look like p.
func (p *part) contains(o *part) bool {
	switch {
	case p.same(o), p.port != nil, p.upper != nil:
		return false
	case o.port != nil:
		return p.node == o.node || p.tier == classify.TierLeaf && p.lower == o.port.leaf
	case p.node != "", o.lower == nil, o.tier == classify.TierLeaf:
		return false
	case p.lower != nil:
		return o.tier == classify.TierLink && (o.lower == p.lower || o.upper == p.lower)
	default:
		return p.tier == classify.TierSpine || o.tier == classify.TierCore || o.lower.tier == classify.TierSpine
	}
}

// cross adds a term to a side, unless the group has no flows.
func (p *part) cross(way direction, g *group, share float64) {
	if !g.empty() {
		p.sides[way] = append(p.sides[way], term{g, share})
	}
}

// share returns how many of a switch's flows go to each switch above it. One that
// has shown a single uplink may have another that is dead.
func (d *device) share() float64 { return min(0.9, 1/float64(len(d.above)+len(d.perhapsAbove))) }

// guessUplinks gives each switch the uplinks that its neighbours have, and that no trace of its own has shown.
func (m *fabricMap) guessUplinks() {
	beside := map[*device][]*device{}
	for _, d := range m.switches {
		for _, upper := range d.above {
			if len(d.above) > len(beside[upper]) {
				beside[upper] = d.above
			}
		}
	}
	for _, d := range m.switches {
		if len(d.above) > 0 {
			d.perhapsAbove = slices.DeleteFunc(slices.Clone(beside[d.above[0]]), func(upper *device) bool { return slices.Contains(d.above, upper) })
		}
	}
}

func (mo *model) listParts() {
	hosts, switches := map[string]*part{}, map[*device]*part{}
	for _, d := range mo.switches {
		switches[d] = &part{tier: d.tier, lower: d}
		switches[d].cross(0, &d.through, 1)
		mo.parts = append(mo.parts, switches[d])
	}
	for _, p := range mo.ports {
		if hosts[p.node] == nil && len(mo.byNode[p.node]) > 1 {
			hosts[p.node] = &part{tier: classify.TierHost, node: p.node}
			mo.parts = append(mo.parts, hosts[p.node])
		}
		one := &part{tier: classify.TierNIC, node: p.node, port: p, wholes: [2]*part{hosts[p.node], switches[p.leaf]}}
		for way := range downward + 1 {
			one.cross(way, &p.flows[way], 1)
			if host := hosts[p.node]; host != nil {
				host.cross(way, &p.flows[way], 1)
			}
		}
		mo.parts = append(mo.parts, one)
	}
	for _, d := range mo.switches {
		if mo.listLinks(d, switches); d.tier == classify.TierLeaf && d.known() {
			mo.listVague(part{tier: classify.TierLink, lower: d}, [2]*group{&d.byUplinks[upward], &d.byUnknownUplink[upward]}, [2]*group{&d.byUplinks[downward], &d.byUnknownUplink[downward]})
		}
	}
	mo.listVague(part{tier: classify.TierSpine}, [2]*group{&mo.byAnySpine, &mo.byUnknownSpine})
	mo.listVague(part{tier: classify.TierCore}, [2]*group{&mo.byAnyCore, &mo.byUnknownCore})
}

// listLinks adds a switch's uplinks, and lets the flows that may take them count for the switches above.
func (mo *model) listLinks(d *device, switches map[*device]*part) {
	for k, upper := range d.above {
		link := &part{tier: classify.TierLink, lower: d, upper: upper, wholes: [2]*part{switches[d], switches[upper]}}
		for way := range downward + 1 {
			link.cross(way, &d.uplinks[k].flows[way], 1)
			link.cross(way, &d.byUnknownUplink[way], d.share())
			for _, leaf := range d.below {
				link.cross(way, &leaf.byUnknownUplinkAndACore[way], leaf.share()*d.share())
			}
		}
		mo.parts = append(mo.parts, link)
	}
	for _, upper := range slices.Concat(d.above, d.perhapsAbove) {
		top := switches[upper]
		top.cross(0, &d.byUnknownUplink[upward], d.share())
		top.cross(0, &d.byUnknownUplinkAndACore[downward], d.share())
		for _, leaf := range d.below {
			top.cross(0, &leaf.byUnknownUplinkAndACore[upward], leaf.share()*d.share())
		}
	}
}

// listVague takes, for each side, all flows and those with no known switch there. It adds a part that
// all cross, and one that traces have not shown for each share of the others that it may carry.
func (mo *model) listVague(like part, sides ...[2]*group) {
	for i, share := range []float64{1, 1. / 2, 1. / 4, 1. / 8, 1. / 16, 1. / 64} {
		p := like
		for way, groups := range sides {
			p.cross(direction(way), groups[min(i, 1)], share)
		}
		p.vague, mo.parts = true, append(mo.parts, &p)
	}
}

// inSeriesWith reports whether two parts follow each other on a path. Two spines, or two uplinks of a leaf, never do.
func (p *part) inSeriesWith(o *part) bool {
	switch {
	case p.lower == nil || o.lower == nil:
		return false
	case p.upper == nil && o.upper == nil:
		return slices.Contains(p.lower.above, o.lower) || slices.Contains(o.lower.above, p.lower)
	case p.upper != nil && o.upper != nil && p.lower == o.lower:
		return false
	default:
		return p.lower == o.lower || p.upper == o.lower || p.lower == o.upper || p.upper == o.upper
	}
}
