package cabling

import (
	"slices"

	"github.com/railscope/railscope/classify"
)

// This file compares the cables of hosts.

func (c *comparer) compareHostCables() {
	// listed is how many more of a leaf's ports the plan has than lacks.
	listed := map[*Device]int{}
	hosts := c.ofTier(classify.TierHost)
	for _, host := range hosts {
		for _, cable := range host.up {
			c.believeHeard(&cable.Upper)
			if c.hostCables[cable] != nil {
				listed[cable.Upper.Device]++
			} else {
				listed[cable.Upper.Device]--
			}
		}
	}
	var wrong []*Cable
	for _, host := range hosts {
		for _, cable := range host.up {
			l, leaf := c.hostCables[cable], cable.Upper.Device
			if l != nil {
				cable.Planned = &l.PlannedCable
			}
			switch {
			case !cable.InUse:
			case leaf == nil || leaf.Piece:
				c.unlisted++
			case l == nil && leaf.planned != nil && listed[leaf] > 0 && c.isFree(cable):
				cable.Surplus, wrong = true, append(wrong, cable)
			case l == nil:
				c.unlisted++
			case c.isElsewhere(cable, l):
				cable.Differs, wrong = true, append(wrong, cable)
			}
		}
		c.addMissingOfHost(host)
	}
	c.describe(wrong)
}

// believeHeard goes by a cable's own word. A port in the wrong leaf often passes nothing, and so keeps its old place on the map.
func (c *comparer) believeHeard(e *End) {
	if p := c.plan.named(e.Heard); p != nil && (e.Device == nil || e.Device.Piece || e.Device.planned != p) {
		e.Device = &Device{Tier: classify.TierLeaf, PlannedName: p.name, Rack: p.rack, planned: p}
	}
}

// isFree reports whether the plan has no cable that one which it does not seem to list could be, under another name.
func (c *comparer) isFree(cable *Cable) bool {
	host, leaf := cable.Lower.Device, cable.Upper.Device
	return !slices.ContainsFunc(leaf.planned.leads, func(l *lead) bool {
		if same, known := samePort(cable.Upper.Port, l.Ends[0].Port); known {
			return same
		}
		if l.far == host.planned {
			return !slices.ContainsFunc(host.up, func(other *Cable) bool {
				return c.hostCables[other] != nil && c.hostCables[other].Ends[0] == l.Ends[1]
			})
		}
		return host.planned == nil && l.far.host && c.found[l.far] == nil
	})
}

// isElsewhere reports whether a host's cable is known to go to another leaf or socket than its planned one.
func (c *comparer) isElsewhere(cable *Cable, l *lead) bool {
	leaf, right := cable.Upper.Device, c.found[l.far]
	switch {
	case leaf.planned == l.far:
		same, known := samePort(cable.Upper.Port, l.Ends[1].Port)
		if !known {
			c.sockets++
		}
		return known && !same
	case leaf.planned != nil, right != nil && c.Apart(leaf, right[0]):
		return true
	default:
		c.unlisted++
		return false
	}
}

// addMissingOfHost is only for a capture. A node lists only its rails, and says itself if it lacks one.
func (c *comparer) addMissingOfHost(host *Device) {
	if !c.Whole || host.planned == nil || slices.ContainsFunc(host.up, func(cable *Cable) bool { return cable.Planned == nil }) {
		return
	}
	for _, l := range host.planned.leads {
		there := slices.ContainsFunc(host.up, func(cable *Cable) bool { return c.hostCables[cable] == l })
		if !there && c.found[l.far] == nil && slices.ContainsFunc(l.far.leads, c.leadsToASpine) {
			leaf := &Device{Label: l.far.name, Tier: classify.TierLeaf, Absent: true}
			c.match(leaf, l.far)
			c.Absent = append(c.Absent, leaf)
		}
		if leaves := c.found[l.far]; !there && leaves != nil {
			c.Missing = append(c.Missing, &Cable{Lower: End{Device: host, Rail: -1}, Upper: End{Device: leaves[0]}, Planned: &l.PlannedCable})
		}
	}
}

// leadsToASpine tells a leaf of this fabric from one of the host's other networks.
func (c *comparer) leadsToASpine(l *lead) bool {
	return c.found[l.far] != nil && c.found[l.far][0].Tier == classify.TierSpine
}
