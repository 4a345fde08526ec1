package diagnose

import (
	"hash/maphash"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/fabric/topology"
)

// This file sorts flows into the groups that have a stretch in common.

type direction int

const (
	upward direction = iota // or a port's sending
	downward
	directions
)

// A model is the evidence of one symptom, as the locator takes it.
type model struct {
	symptom classify.Symptom
	clock   *clock
	// series is the one that shows the queues, if those are its symptom. background is then the share on a sound part.
	series     flows.Kind
	background float64
	// These hold, once it is solved, the first bin after the last fault that is over, for its groups and for its flows.
	repairedGroups map[*locate.Group]int
	repairedFlows  map[*locate.Flow]int
	// ports, links and switches are in the order of the map's.
	ports, links [][directions]locate.Group
	switches     []switchGroups
	// cables holds the groups of those that are one of several in their link, and unknownCable those of such links.
	cables       map[*topology.Cable]*[directions]locate.Group
	unknownCable map[*topology.Link]*[directions]locate.Group
	// spines and cores are the whole tiers. pods is empty where there is only one.
	spines, cores tierGroups
	pods          []podGroups
	// lossy is indexed by the flows' IDs.
	lossy []way
	parts []part
	// unions holds the groups that stand for several, by a hash of those.
	unions map[uint64]*locate.Group
	seed   maphash.Seed
}

// tierGroups hold all flows that cross one of some switches or links, and those of them of which no trace shows which.
type tierGroups struct{ all, unknown locate.Group }

func (t *tierGroups) appendTo(groups []*locate.Group, known bool) []*locate.Group {
	if known {
		return append(groups, &t.all)
	}
	return append(groups, &t.all, &t.unknown)
}

type podGroups struct {
	// leaf is any of its own.
	leaf    *topology.Switch
	spines  tierGroups
	uplinks [directions]tierGroups
}

type switchGroups struct {
	through locate.Group
	// pod is a leaf's, or nil.
	pod *podGroups
	// uplinks has the flows to and from the switches above. Only a leaf's holds all of them.
	uplinks [directions]tierGroups
	// unknownUplinkAndCore holds those of a leaf's unknown ones that go on to a core.
	unknownUplinkAndCore [directions]locate.Group
}

func (d *Diagnosis) newModel(symptom classify.Symptom) *model {
	m := d.Map
	mo := &model{
		symptom: symptom, clock: d.clock, unions: map[uint64]*locate.Group{}, seed: maphash.MakeSeed(),
		switches: make([]switchGroups, len(m.Switches)),
		ports:    make([][directions]locate.Group, len(m.Ports)), links: make([][directions]locate.Group, len(m.Links)),
		cables: map[*topology.Cable]*[directions]locate.Group{}, unknownCable: map[*topology.Link]*[directions]locate.Group{},
	}
	for _, l := range m.Links {
		for i := 0; i < len(l.Cables) && len(l.Cables) > 1; i++ {
			mo.cables[l.Cables[i]], mo.unknownCable[l] = new([directions]locate.Group), new([directions]locate.Group)
		}
	}
	mo.pods = make([]podGroups, len(d.pods))
	for i, leaves := range d.pods {
		mo.pods[i].leaf = leaves[0]
		for _, leaf := range leaves {
			mo.switches[leaf.Index].pod = &mo.pods[i]
		}
	}
	return mo
}

// appendGroups appends those that a way is in.
func (mo *model) appendGroups(groups []*locate.Group, w *way) []*locate.Group {
	return mo.appendHalf(mo.appendHalf(groups, w, upward), w, downward)
}

// appendHalf appends those of its way up, or down. With no route, they depend only on the port at that end and on how high it goes.
func (mo *model) appendHalf(groups []*locate.Group, w *way, side direction) []*locate.Group {
	port, spine, core := w.src, w.route[0], w.route[1]
	if side == downward {
		port = w.dst
	}
	if side == downward && w.high {
		spine = w.route[2]
	}
	leaf := &mo.switches[port.Leaf.Index]
	groups = append(groups, &mo.ports[port.Index][side])
	if side == upward {
		groups = mo.appendTiers(append(groups, &leaf.through), w)
	}
	if w.src.Leaf == w.dst.Leaf {
		return groups
	}
	if side == downward {
		groups = append(groups, &leaf.through)
	}
	groups = mo.appendUplink(append(groups, &leaf.uplinks[side].all), w, port.Leaf, spine, side)
	if leaf.pod != nil && (w.high || side == upward) {
		groups = leaf.pod.spines.appendTo(groups, spine != nil)
	}
	if leaf.pod != nil && w.high {
		groups = leaf.pod.uplinks[side].appendTo(groups, spine != nil && core != nil)
	}
	switch {
	case spine == nil && w.high:
		groups = append(groups, &leaf.unknownUplinkAndCore[side])
	case spine != nil && w.high:
		groups = mo.appendUplink(append(groups, &mo.switches[spine.Index].through), w, spine, core, side)
	case spine != nil && side == upward:
		groups = append(groups, &mo.switches[spine.Index].through)
	}
	return groups
}

// appendTiers appends the groups of the tiers that a way crosses, and that of its core.
func (mo *model) appendTiers(groups []*locate.Group, w *way) []*locate.Group {
	if w.src.Leaf == w.dst.Leaf && w.src.Leaf.Bridged { // it may cross spines that no trace shows
		return mo.spines.appendTo(groups, false)
	}
	if w.src.Leaf == w.dst.Leaf {
		return groups
	}
	groups = mo.spines.appendTo(groups, w.route[0] != nil && (!w.high || w.route[2] != nil))
	switch core := w.route[1]; {
	case !w.high:
		return groups
	case core == nil:
		return mo.cores.appendTo(groups, false)
	default:
		return append(mo.cores.appendTo(groups, true), &mo.switches[core.Index].through)
	}
}

func (mo *model) appendUplink(groups []*locate.Group, w *way, lower, upper *topology.Switch, side direction) []*locate.Group {
	link := lower.Uplink(upper)
	if link == nil {
		return append(groups, &mo.switches[lower.Index].uplinks[side].unknown)
	}
	groups = append(groups, &mo.links[link.Index][side])
	if len(link.Cables) == 1 {
		return groups
	}
	for i := 0; w.cables != nil && i < len(w.cables); i++ {
		if c := w.cables[i]; c != nil && c.Link == link {
			return append(groups, &mo.cables[c][side])
		}
	}
	return append(groups, &mo.unknownCable[link][side])
}

// cleanOf returns a group's counts, to be added to.
func (mo *model) cleanOf(g *locate.Group) []locate.Clean {
	if g.Clean == nil {
		g.Clean = make([]locate.Clean, len(mo.clock.bins))
	}
	return g.Clean
}
