package topology

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
)

// An Element is a switch above the leaves, or else a cable between two switches.
type Element struct {
	Switch *Switch
	Cable  *Cable
}

// Part returns the element as findings name it.
func (e Element) Part() classify.Part {
	if e.Cable != nil {
		return e.Cable.Part()
	}
	return classify.SwitchPart(e.Switch.ID)
}

func (e Element) use() *use {
	if e.Cable != nil {
		return &e.Cable.use
	}
	return &e.Switch.use
}

// Crossed returns when a trace last got through, or 0.
func (e Element) Crossed() flows.Time { return e.use().crossed }

// switches returns the element itself, or those at its ends.
func (e Element) switches() []*Switch {
	if e.Cable != nil {
		return []*Switch{e.Cable.Link.Lower, e.Cable.Link.Upper}
	}
	return []*Switch{e.Switch}
}

func (e Element) removed() bool {
	return e.Cable != nil && e.Cable.Removed || slices.ContainsFunc(e.switches(), func(s *Switch) bool { return s.Removed })
}

// elements yields the spines, the cores, and then the cables from the leaves up.
func (m *Map) elements(yield func(Element) bool) {
	for _, s := range m.Switches {
		if s.Tier != classify.TierLeaf && !yield(Element{Switch: s}) {
			return
		}
	}
	for _, s := range m.Switches {
		for _, l := range s.Uplinks {
			for _, c := range l.Cables {
				if !yield(Element{Cable: c}) {
					return
				}
			}
		}
	}
}

// Remove marks the parts that are out on purpose, unless they carry flows. A switch goes by its id or name,
// a link by "A to B", and a cable by the address of either end, or as "A to B at port N".
func (m *Map) Remove(names []string) {
	if len(names) == 0 {
		return
	}
	named := func(name string) bool { return slices.Contains(names, name) }
	for _, s := range m.Switches {
		s.Removed = (named(s.ID) || named(s.Label())) && !s.carries && (s.Ports == nil || s.Captured != nil)
		for _, l := range s.Uplinks {
			link := named(s.ID+" to "+l.Upper.ID) || named(s.Label()+" to "+l.Upper.Label())
			for _, c := range l.Cables {
				socket := named(s.Label() + " to " + l.Upper.Label() + " at port " + c.Ports[0])
				c.Removed = !c.carries && (c.Removed || link || socket || slices.ContainsFunc(c.Part().Addresses(), named))
			}
		}
	}
}

// Expected returns the link's cables that have not been removed on purpose.
func (l *Link) Expected() []*Cable {
	return slices.DeleteFunc(slices.Clone(l.Cables), func(c *Cable) bool { return Element{Cable: c}.removed() })
}

// Leaves returns those at or below a switch.
func (s *Switch) Leaves() (leaves []*Switch) {
	if s.Tier == classify.TierLeaf {
		return []*Switch{s}
	}
	for _, lower := range s.Below {
		if compareSwitches(lower.Tier, s.Tier, "", "") < 0 {
			leaves = append(leaves, lower.Leaves()...)
		}
	}
	slices.SortFunc(leaves, func(a, b *Switch) int { return a.Index - b.Index })
	return slices.Compact(leaves)
}
