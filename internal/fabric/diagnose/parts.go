package diagnose

import (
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
		return p.port.Part()
	case p.node != "":
		return classify.HostPart(p.node)
	case p.lower == nil && p.tier == classify.TierCore:
		return classify.SwitchPart(classify.AnyCore)
	case p.lower == nil:
		return classify.SwitchPart(classify.AnySpine)
	case p.unmapped:
		return classify.LinkPart(p.lower.ID, classify.AnySpine)
	case p.upper != nil:
		return classify.LinkPart(p.lower.ID, p.upper.ID)
	default:
		return classify.SwitchPart(p.lower.ID)
	}
}

// share returns how many of a switch's flows go to each switch above it. One that
// has shown a single uplink may have another that is dead.
func share(s *topology.Switch) float64 {
	const most = 0.9
	return min(most, 1/float64(len(s.Above)+len(s.PerhapsAbove)))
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
	p := &locate.Problem{Bins: len(mo.clock.bins), Exact: mo.clock.exact, Samples: []*locate.Group{&mo.anySpine}}
	add := func(one part, modes ...locate.Mode) {
		mo.parts, p.Parts = append(mo.parts, one), append(p.Parts, locate.Part{Modes: modes})
	}
	for i, modes := range mo.switchModes(m) {
		add(part{tier: m.Switches[i].Tier, lower: m.Switches[i]}, modes...)
		p.Samples = append(p.Samples, &mo.switches[i].through)
	}
	for _, port := range m.Ports {
		add(part{tier: classify.TierNIC, node: port.Node, port: port}, mo.portModes(port)...)
		if siblings := m.ByNode[port.Node]; port.Rail == 0 && len(siblings) > 1 {
			add(part{tier: classify.TierHost, node: port.Node}, mo.portModes(siblings...)...)
		}
	}
	for _, l := range m.Links {
		add(part{tier: classify.TierLink, lower: l.Lower, upper: l.Upper}, mo.linkModes(l)...)
	}
	for i, leaf := range m.Switches {
		if leaf.Tier == classify.TierLeaf && leaf.Known() {
			add(part{tier: classify.TierLink, lower: leaf, unmapped: true}, unmappedUplinkModes(&mo.switches[i])...)
		}
	}
	add(part{tier: classify.TierSpine, unmapped: true}, unmappedModes(&mo.anySpine, &mo.unknownSpine)...)
	add(part{tier: classify.TierCore, unmapped: true}, unmappedModes(&mo.anyCore, &mo.unknownCore)...)
	return p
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
			mode := with(all[upper.Index][bothWays], &mo.switches[i].unknownUplink[upward], share(s))
			mode = with(mode, &mo.switches[i].unknownUplinkAndCore[downward], share(s))
			for _, leaf := range s.Below {
				mode = with(mode, &mo.switches[leaf.Index].unknownUplinkAndCore[upward], share(leaf)*share(s))
			}
			all[upper.Index][bothWays] = mode
		}
	}
	return all
}

func (mo *model) linkModes(l *topology.Link) []locate.Mode {
	var sides [directions]locate.Mode
	for side := range directions {
		mode := with(nil, &mo.links[l.Index][side], 1)
		mode = with(mode, &mo.switches[l.Lower.Index].unknownUplink[side], share(l.Lower))
		for _, leaf := range l.Lower.Below {
			mode = with(mode, &mo.switches[leaf.Index].unknownUplinkAndCore[side], share(leaf)*share(l.Lower))
		}
		sides[side] = mode
	}
	return directed(sides)
}

// unmappedModes takes all flows that cross a tier, and those with no known switch there. The first mode is
// the whole tier. The others are a part that no trace has shown, for each share that it may carry.
func unmappedModes(all, unknown *locate.Group) []locate.Mode {
	modes := []locate.Mode{with(nil, all, 1)}
	for _, share := range []float64{1. / 2, 1. / 4, 1. / 8, 1. / 16, 1. / 64} {
		modes = append(modes, with(nil, unknown, share))
	}
	return modes
}

func unmappedUplinkModes(leaf *switchGroups) (modes []locate.Mode) {
	up := unmappedModes(&leaf.uplinks[upward], &leaf.unknownUplink[upward])
	down := unmappedModes(&leaf.uplinks[downward], &leaf.unknownUplink[downward])
	for i := range up {
		modes = append(modes, directed([directions]locate.Mode{up[i], down[i]})...)
	}
	return modes
}
