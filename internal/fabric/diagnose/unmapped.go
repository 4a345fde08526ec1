package diagnose

import (
	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/fabric/topology"
)

// This file lists the parts that stand for any one of several: an uplink of a leaf or of a pod, a spine, and a core.

func (mo *model) addUnmapped(m *topology.Map, add func(part, locate.Part)) {
	anySpine, anyCore := part{tier: classify.TierSpine, unmapped: true}, part{tier: classify.TierCore, unmapped: true}
	counts := map[classify.Tier]int{}
	for i, s := range m.Switches {
		counts[s.Tier]++
		if s.Tier != classify.TierLeaf || !s.Known() {
			continue
		}
		uplinks := &mo.switches[i].uplinks
		add(part{tier: classify.TierLink, lower: s, unmapped: true}, anyOf(members(s), true, &uplinks[upward], &uplinks[downward]))
	}
	add(anySpine, anyOf(counts[classify.TierSpine], false, &mo.spines))
	for i := range mo.pods {
		pod, uplinks := &mo.pods[i], 0
		for _, spine := range pod.leaf.Above {
			uplinks += members(spine)
		}
		add(anySpine, anyOf(members(pod.leaf), true, &pod.spines))
		add(anyCore, anyOf(uplinks, true, &pod.uplinks[upward], &pod.uplinks[downward]))
	}
	add(anyCore, anyOf(counts[classify.TierCore], false, &mo.cores))
}

// members counts the switches that one may choose among, on the way up.
func members(s *topology.Switch) int { return len(s.Above) + len(s.PerhapsAbove) }

// anyOf returns the modes of a part that stands for so many known ones. The first is all of them at once.
// Next comes one that no trace has shown, for each share that it may carry. In an even group, that is about as much as each known one does.
// The unusual modes are a known one, or one of its cables, where traces take other paths than probes.
func anyOf(known int, even bool, sides ...*tierGroups) (p locate.Part) {
	const fewest = 2
	add := func(share float64, group func(*tierGroups) *locate.Group) {
		var both locate.Mode
		for _, side := range sides {
			both = with(both, group(side), share)
		}
		p.Modes = append(p.Modes, both)
		for i := 0; i < len(sides) && len(sides) > 1; i++ {
			p.Modes = append(p.Modes, with(nil, group(sides[i]), share))
		}
	}
	all := func(t *tierGroups) *locate.Group { return &t.all }
	unknown := func(t *tierGroups) *locate.Group { return &t.unknown }
	add(1, all)
	for _, share := range []float64{1. / 2, 1. / 4, 1. / 8, 1. / 16, 1. / 32, 1. / 64} {
		if !even || known < fewest || share*float64(2*known) > 1 {
			add(share, unknown)
		}
	}
	usual := len(p.Modes)
	if known > 0 { // else no trace says anything
		add(1/float64(max(fewest, known)), all)
	}
	if known > 0 && len(sides) > 1 {
		p.Modes = append(p.Modes, scaled(p.Modes[usual], hiddenCable))
	}
	p.Unusual = len(p.Modes) - usual
	return p
}
