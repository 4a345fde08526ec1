package diagnose

import (
	"hash/maphash"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/fabric/topology"
)

// This file lists the parts that can be at fault, with the groups of flows that cross each.

// A part is something that can be at fault.
type part struct {
	tier classify.Tier
	// A host has a node, and a port has both. A switch is lower, and a link has upper too.
	node         string
	port         *topology.Port
	lower, upper *topology.Switch
	// cable is set for one of several that a link has.
	cable *topology.Cable
	// unmapped is set where it stands for any of several that traces do not tell apart: the uplinks
	// of the leaf that is lower, or else anything of its tier or above.
	unmapped bool
}

// The modes of a host, a port or a link. A switch has only the first.
const (
	bothWays = iota
	upwardOnly
	downwardOnly
)

func (p part) id() classify.Part {
	switch {
	case p.port != nil:
		return p.port.PartWithEnds()
	case p.node != "":
		return classify.HostPart(p.node)
	case p.lower == nil && p.tier == classify.TierCore:
		return classify.SwitchPart(classify.AnyCore)
	case p.lower == nil:
		return classify.SwitchPart(classify.AnySpine)
	case p.unmapped:
		return classify.LinkPart(p.lower.ID, classify.AnySpine)
	case p.cable != nil:
		return p.cable.Part()
	case p.upper != nil:
		return p.lower.Uplink(p.upper).Part()
	default:
		return classify.SwitchPart(p.lower.ID)
	}
}

func partOf(e topology.Element) part {
	if e.Cable == nil {
		return part{tier: e.Switch.Tier, lower: e.Switch}
	}
	p := part{tier: classify.TierLink, lower: e.Cable.Link.Lower, upper: e.Cable.Link.Upper}
	if len(e.Cable.Link.Cables) > 1 {
		p.cable = e.Cable
	}
	return p
}

// elements returns the switch above the leaves, or the cables, that a part is.
func (p part) elements() (all []topology.Element) {
	switch {
	case p.unmapped || !p.aboveTheLeaves():
	case p.cable != nil:
		all = append(all, topology.Element{Cable: p.cable})
	case p.upper != nil:
		for _, c := range p.lower.Uplink(p.upper).Cables {
			all = append(all, topology.Element{Cable: c})
		}
	default:
		all = append(all, topology.Element{Switch: p.lower})
	}
	return all
}

// siblings returns the members of the ECMP group that a link or a switch above the leaves is one of.
func (p part) siblings() (members []part) {
	switch {
	case p.unmapped || !p.aboveTheLeaves():
	case p.upper != nil:
		for _, upper := range p.lower.Above {
			members = append(members, part{tier: p.tier, lower: p.lower, upper: upper})
		}
	case len(p.lower.Below) > 0:
		for _, member := range p.lower.Below[0].Above {
			members = append(members, part{tier: member.Tier, lower: member})
		}
	}
	return members
}

// includes reports whether a part is another, or may be.
func (p part) includes(other part) bool {
	switch {
	case p.unmapped && p.lower == nil:
		return other.aboveTheLeaves() && (p.tier == classify.TierSpine || other.lower != nil && other.lower.Tier != classify.TierLeaf)
	case p.unmapped:
		return other.tier == classify.TierLink && other.lower == p.lower
	case p.cable == nil:
		other.cable = nil
	}
	return p == other
}

// holds reports whether another part is one of a host's or a switch's ports or links.
func (p part) holds(other part) bool {
	switch {
	case p.tier == classify.TierHost:
		return other.port != nil && other.port.Node == p.node
	case !p.isSwitch():
		return false
	case other.port != nil:
		return other.port.Leaf == p.lower
	default:
		return other.upper != nil && (other.lower == p.lower || other.upper == p.lower)
	}
}

// share returns how many of a switch's flows go to each switch above it. One that
// has shown a single uplink may have another that is dead.
func share(s *topology.Switch) float64 {
	const most = 0.9
	return min(most, 1/float64(members(s)))
}

// with adds a term to a mode, unless the group has no flows.
func with(mode locate.Mode, g *locate.Group, share float64) locate.Mode {
	if g.Clean == nil && g.Lossy == nil {
		return mode
	}
	return append(mode, locate.Term{Group: g, Share: share})
}

// directed returns the modes of a part whose two directions can fail apart.
func directed(sides [directions]locate.Mode) []locate.Mode {
	return []locate.Mode{bothWays: slices.Concat(sides[:]...), upwardOnly: sides[upward], downwardOnly: sides[downward]}
}

// problem lists the same parts in the same order for every symptom.
func (mo *model) problem(m *topology.Map) *locate.Problem {
	mo.parts = nil
	p := &locate.Problem{Bins: len(mo.clock.bins), Exact: mo.clock.exact, Samples: []*locate.Group{&mo.spines.all}}
	p.Holds = func(whole, one int) bool { return mo.parts[whole].holds(mo.parts[one]) }
	addPart := func(one part, modes locate.Part) { mo.parts, p.Parts = append(mo.parts, one), append(p.Parts, modes) }
	add := func(one part, modes ...locate.Mode) { addPart(one, locate.Part{Modes: modes}) }
	for i, modes := range mo.switchModes(m) {
		add(part{tier: m.Switches[i].Tier, lower: m.Switches[i]}, modes...)
		p.Samples = append(p.Samples, &mo.switches[i].through)
	}
	for _, port := range m.Ports {
		add(portPart(port), mo.portModes(port)...)
		if siblings := m.ByNode[port.Node]; port.Rail == 0 && len(siblings) > 1 {
			add(part{tier: classify.TierHost, node: port.Node}, mo.portModes(siblings...)...)
		}
	}
	for _, l := range m.Links {
		whole := part{tier: classify.TierLink, lower: l.Lower, upper: l.Upper}
		modes := mo.linkModes(l)
		if len(l.Cables) == 1 {
			addPart(whole, locate.Part{Modes: append(modes, scaled(modes[bothWays], hiddenCable)), Unusual: 1})
			continue
		}
		add(whole, modes...)
		for _, c := range l.Cables {
			add(partOf(topology.Element{Cable: c}), mo.cableModes(c)...)
		}
	}
	mo.addUnmapped(m, addPart)
	return p
}

// hiddenCable is the share of a link's flows that one cable of a bundle is taken to carry, where traces do not tell them apart.
const hiddenCable = 0.5

// scaled returns a mode that has only a share of another's flows. Any of them may be among those, whatever its trace says.
func scaled(mode locate.Mode, share float64) locate.Mode {
	mode = slices.Clone(mode)
	for i := range mode {
		mode[i].Share *= share
	}
	return mode
}

func (mo *model) portModes(ports ...*topology.Port) []locate.Mode {
	var sides [directions]locate.Mode
	for _, p := range ports {
		for side := range directions {
			sides[side] = with(sides[side], &mo.ports[p.Index][side], 1)
		}
	}
	return directed(sides)
}

// switchModes gives each switch the flows that are known to cross it, and its share of those that may.
func (mo *model) switchModes(m *topology.Map) [][]locate.Mode {
	all := make([][]locate.Mode, len(m.Switches))
	for i, s := range m.Switches {
		all[i] = []locate.Mode{with(nil, &mo.switches[i].through, 1)}
		if mo.symptom == classify.ClassRewritten && len(s.Ports) > 1 { // a leaf that does not trust its hosts changes only what they send
			all[i] = append(all[i], mo.portModes(s.Ports...)[upwardOnly])
		}
	}
	for i, s := range m.Switches {
		for _, upper := range slices.Concat(s.Above, s.PerhapsAbove) {
			mode := with(all[upper.Index][bothWays], &mo.switches[i].uplinks[upward].unknown, share(s))
			mode = with(mode, &mo.switches[i].unknownUplinkAndCore[downward], share(s))
			for _, leaf := range s.Below {
				mode = with(mode, &mo.switches[leaf.Index].unknownUplinkAndCore[upward], share(leaf)*share(s))
			}
			all[upper.Index][bothWays] = mode
		}
	}
	for i := range all {
		all[i][bothWays] = mo.merged(all[i][bothWays])
	}
	return all
}

func (mo *model) linkModes(l *topology.Link) []locate.Mode {
	var sides [directions]locate.Mode
	for side := range directions {
		sides[side] = append(with(nil, &mo.links[l.Index][side], 1), mo.perhapsOver(l, side)...)
	}
	return directed(sides)
}

// perhapsOver returns the flows that may cross a link, as no trace shows their way there.
func (mo *model) perhapsOver(l *topology.Link, side direction) locate.Mode {
	mode := with(nil, &mo.switches[l.Lower.Index].uplinks[side].unknown, share(l.Lower))
	for _, leaf := range l.Lower.Below {
		mode = with(mode, &mo.switches[leaf.Index].unknownUplinkAndCore[side], share(leaf)*share(l.Lower))
	}
	return mo.merged(mode)
}

// merged makes one term of many with the same share. All spines of a pod have one for each of its leaves, and then share the work on them.
func (mo *model) merged(mode locate.Mode) (terms locate.Mode) {
	const many = 8
	for len(mode) >= many {
		share, rest := mode[0].Share, mode[:0]
		var alike locate.Mode
		var hash maphash.Hash
		hash.SetSeed(mo.seed)
		for _, term := range mode {
			if term.Share == share {
				alike = append(alike, term)
				maphash.WriteComparable(&hash, term.Group)
			} else {
				rest = append(rest, term)
			}
		}
		if len(alike) >= many {
			if mo.unions[hash.Sum64()] == nil {
				mo.unions[hash.Sum64()] = locate.Union(alike)
			}
			alike = locate.Mode{{Group: mo.unions[hash.Sum64()], Share: share}}
		}
		terms, mode = append(terms, alike...), rest
	}
	return append(terms, mode...)
}

func (mo *model) cableModes(c *topology.Cable) []locate.Mode {
	var sides [directions]locate.Mode
	for side := range directions {
		perhaps := append(with(nil, &mo.unknownCable[c.Link][side], 1), mo.perhapsOver(c.Link, side)...)
		sides[side] = append(with(nil, &mo.cables[c][side], 1), scaled(perhaps, 1/float64(len(c.Link.Cables)))...)
	}
	return directed(sides)
}

func portPart(p *topology.Port) part { return part{tier: classify.TierNIC, node: p.Node, port: p} }
