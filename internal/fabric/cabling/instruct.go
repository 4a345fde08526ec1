package cabling

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file puts the cables that are not as planned into words, with the instruction that mends them.

// Ends returns a cable's as they were found. The plan gives the ports that are not known, and its own word for a host's.
func (c *Cable) Ends() (ends [2]classify.End) {
	for i, e := range []End{c.Lower, c.Upper} {
		ends[i] = classify.End{Name: e.Device.title(), Port: e.Port, Rack: e.Device.Rack}
		if c.Planned != nil && (e.Device.Tier == classify.TierHost || e.Port == "" && !c.Differs) {
			ends[i].Port = c.Planned.Ends[i].Port
		}
	}
	return ends
}

func plannedEnd(e snapshot.PlannedEnd) classify.End {
	return classify.End{Name: e.Device, Port: e.Port, Rack: e.Rack}
}

// strayEnd returns 0 if only the lower end is in the wrong socket, and else 1.
func (c *Cable) strayEnd() int {
	upperSame, known := samePort(c.Upper.Port, c.Planned.Ends[1].Port)
	if c.Lower.Device.Tier != classify.TierHost && c.Upper.Device.PlannedName == c.Planned.Ends[1].Device && (upperSame || !known) {
		return 0
	}
	return 1
}

// between returns the switch that a wrong cable's stray end is on, and the one that it belongs on, in the order of their names.
func (c *Cable) between() [2]string {
	if c.Planned == nil {
		return [2]string{c.Upper.Device.title()}
	}
	is, belongs := c.Ends()[c.strayEnd()].Name, c.Planned.Ends[c.strayEnd()].Device
	return [2]string{min(is, belongs), max(is, belongs)}
}

// describe makes one difference of two cables that are swapped, and of many between the same two switches.
func (c *comparer) describe(wrong []*Cable) {
	const many = 3
	var order [][2]string
	alike := map[[2]string][]*Cable{}
	for _, cable := range wrong {
		key := cable.between()
		if alike[key] == nil {
			order = append(order, key)
		}
		alike[key] = append(alike[key], cable)
	}
	for _, key := range order {
		if cables := alike[key]; len(cables) >= many || len(cables) == 2 && swapped(cables[0], cables[1]) {
			c.Differences = append(c.Differences, difference(cables))
			continue
		}
		for _, cable := range alike[key] {
			c.Differences = append(c.Differences, difference([]*Cable{cable}))
		}
	}
}

func swapped(a, b *Cable) bool { return a != b && takesThePlaceOf(a, b) && takesThePlaceOf(b, a) }

func takesThePlaceOf(c, other *Cable) bool {
	if c.Planned == nil || other.Planned == nil {
		return false
	}
	is, belongs := c.Ends()[c.strayEnd()], other.Planned.Ends[other.strayEnd()]
	same, known := samePort(is.Port, belongs.Port)
	return is.Name == belongs.Device && (same || !known)
}

func (c *Cable) title() string {
	from := c.Ends()[0]
	if c.Planned != nil {
		from = c.Ends()[1-c.strayEnd()]
	}
	if c.Planned != nil && c.Planned.Label != "" {
		return "cable " + c.Planned.Label + " from " + from.String()
	}
	return "cable from " + from.String()
}

func difference(cables []*Cable) Difference {
	var facts, steps []string
	for i, c := range cables {
		if c.Planned == nil {
			facts = append(facts, fmt.Sprintf("The %s to %s is in no plan.", c.title(), c.Ends()[1]))
			steps = append(steps, fmt.Sprintf("Add the %s to the plan, or take it out.", c.title()))
			continue
		}
		is, belongs := c.Ends()[c.strayEnd()], plannedEnd(c.Planned.Ends[c.strayEnd()])
		facts = append(facts, fmt.Sprintf("The %s goes to %s, and is planned for %s.", c.title(), is, belongs))
		k := slices.IndexFunc(cables, func(other *Cable) bool { return swapped(c, other) })
		if k < 0 || len(cables) > 2 {
			steps = append(steps, fmt.Sprintf("Move the %s to %s.", c.title(), belongs))
		} else if k > i {
			other := cables[k]
			steps = append(steps, fmt.Sprintf("Swap the two: the %s goes to %s, and the %s to %s.", c.title(), belongs, other.title(),
				plannedEnd(other.Planned.Ends[other.strayEnd()])))
		}
	}
	if len(cables) > 2 {
		switches := cables[0].between()
		on := switches[0]
		if cmp.Or(switches[1], on) != on {
			on += " and " + switches[1]
		}
		facts = []string{fmt.Sprintf("%d cables on %s are not as planned.", len(cables), on), facts[0]}
	}
	return Difference{Cables: cables, Summary: enumerate(facts, " "), Instruction: enumerate(steps, " ")}
}
