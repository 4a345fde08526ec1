package classify

import (
	"cmp"
	"fmt"
)

type componentKind uint8

const (
	portComponent   componentKind = iota // a NIC with its cable and leaf port
	leafComponent                        // the leaf of one rail, for one group of nodes
	uplinkComponent                      // that leaf's links to the spines
	upperComponent                       // switches above the leaves, or links between them
)

// A component is a part, or a set of parts, that paths can tell from all others.
type component struct {
	kind componentKind
	// For a port, the group is its own node. For an upper component with a tier, this is the
	// first leaf below it. Without a tier, the rail is the lowest of a plane, or everyRail.
	leaf
	// tier narrows an upper component to one tier's switches above some leaves, or with
	// uplinks to their links to the next tier.
	tier    int
	uplinks bool
}

const everyRail = -1

func (c component) compare(o component) int {
	rank := func(c component) int {
		if c.uplinks {
			return 2*c.tier + 1
		}
		return 2 * c.tier
	}
	if order := cmp.Or(cmp.Compare(c.kind, o.kind), c.leaf.compare(o.leaf)); order != 0 {
		return order
	}
	return cmp.Compare(rank(c), rank(o))
}

// tierName returns the plural for a tier's switches.
func tierName(tier int) string {
	switch tier {
	case spineTier:
		return AnySpine
	case coreTier:
		return AnyCore
	default:
		return fmt.Sprint(AnyCore, "-tier", tier)
	}
}

func (c component) part() Part {
	place := fmt.Sprintf("-r%d-%s", c.rail, c.group)
	switch {
	case c.kind == portComponent:
		return PortPart(c.group, c.rail)
	case c.kind == leafComponent:
		return SwitchPart("leaf" + place)
	case c.kind == uplinkComponent:
		return LinkPart("leaf"+place, AnySpine)
	case c.uplinks:
		return LinkPart(tierName(c.tier)+place, tierName(c.tier+1))
	case c.tier > 0:
		return SwitchPart(tierName(c.tier) + place)
	case c.rail != everyRail:
		return SwitchPart(fmt.Sprint(AnySpine, "-r", c.rail))
	default:
		return SwitchPart(AnySpine)
	}
}

func (c component) String() string {
	switch {
	case c.kind == portComponent:
		return fmt.Sprintf("the rail %d NIC of %s", c.rail, c.group)
	case c.kind == leafComponent:
		return fmt.Sprintf("the rail %d leaf of %s", c.rail, c.group)
	case c.kind == uplinkComponent:
		return fmt.Sprintf("the uplinks of the rail %d leaf of %s", c.rail, c.group)
	case c.uplinks:
		return fmt.Sprintf("the uplinks of the %s above %s", tierName(c.tier), c.group)
	case c.tier > 0:
		return fmt.Sprintf("the %s above %s", tierName(c.tier), c.group)
	case c.rail != everyRail:
		return fmt.Sprintf("the spines above rail %d", c.rail)
	default:
		return "the spines"
	}
}
