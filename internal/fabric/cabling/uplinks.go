package cabling

import (
	"maps"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// This file compares the cables between switches, one tier at a time. A plan does not say what its devices are. It also
// has power, management and border cables, and leaves whose hosts it leaves out, so only some cables count as uplinks.

func (c *comparer) compareUplinks(tier classify.Tier) {
	lowers := slices.DeleteFunc(c.ofTier(tier), func(d *Device) bool { return d.planned == nil })
	uppers := map[*planned]footprint{}
	for _, lower := range lowers {
		for _, l := range c.leadsUp(lower) {
			if uppers[l.far] == nil {
				uppers[l.far] = footprint{}
			}
			uppers[l.far][lower.planned] = true
		}
	}
	c.matchByPorts(slices.DeleteFunc(slices.Clone(lowers), func(d *Device) bool { return d.standIn }))
	c.matchByFootprint(lowers, uppers)
	c.addAbsent(uppers, tier)
	var wrong []*Cable
	for _, lower := range lowers {
		leads := c.leadsUp(lower)
		switch {
		case len(leads) == 0, lower.Piece && len(c.found[lower.planned]) > 1:
		case len(lower.up) == 0 && tier == classify.TierLeaf && !c.Whole:
			c.Unmapped += len(leads)
		case len(lower.up) > 0 && (!lower.standIn || c.cabledAlike(lower)):
			c.Planned = append(c.Planned, lower)
			wrong = append(wrong, c.compareSwitch(lower, slices.DeleteFunc(leads, func(l *lead) bool { return c.found[l.far] == nil }))...)
		}
	}
	c.describe(wrong)
}

// cabledAlike is false for a spine that may be any of several, as each has other cores.
func (c *comparer) cabledAlike(spine *Device) bool {
	return !slices.ContainsFunc(spine.up, func(cable *Cable) bool {
		upper := cable.Upper.Device
		return upper.standIn || !slices.ContainsFunc(spine.planned.leads, func(l *lead) bool { return l.far == upper.planned })
	})
}

// leadsUp returns the planned cables that may lead from a switch to the next tier.
func (c *comparer) leadsUp(lower *Device) (leads []*lead) {
	// The ports for power and management are named in another way than most.
	stems, usual := map[string]int{}, ""
	for _, l := range lower.planned.leads {
		stem, _ := splitPort(l.Ends[0].Port)
		stems[stem]++
		if stems[stem] > stems[usual] {
			usual = stem
		}
	}
	for _, l := range lower.planned.leads {
		stem, _ := splitPort(l.Ends[0].Port)
		if found := c.found[l.far]; found != nil {
			if rank(found[0].Tier) > rank(lower.Tier) {
				leads = append(leads, l)
			}
		} else if stem == usual && !l.far.host && !l.far.hasHosts() {
			leads = append(leads, l)
		}
	}
	return leads
}

func rank(tier classify.Tier) int {
	return slices.Index([]classify.Tier{classify.TierHost, classify.TierLeaf, classify.TierSpine, classify.TierCore}, tier)
}

// addAbsent adds each planned switch that was not found, if it is cabled like one that was.
func (c *comparer) addAbsent(uppers map[*planned]footprint, below classify.Tier) {
	const leastLikeness = 2.0 / 3
	tier := classify.TierSpine
	if below == tier {
		tier = classify.TierCore
	}
	all := slices.SortedFunc(maps.Keys(uppers), func(a, b *planned) int { return natural.Compare(a.name, b.name) })
	for _, p := range all {
		if c.found[p] != nil {
			continue
		}
		names, hasSibling := []string{p.name}, false
		for _, other := range all {
			if found := c.found[other]; found != nil && uppers[p].likeness(uppers[other]) >= leastLikeness {
				hasSibling = hasSibling || !found[0].Absent
				if found[0].standIn {
					names = append(names, other.name)
				}
			}
		}
		if !hasSibling {
			continue
		}
		d := &Device{Label: p.name, Tier: tier, Absent: true}
		c.match(d, p)
		if len(names) > 1 {
			d.standIn, d.PlannedName, d.Rack = true, "one of "+natural.HostList(names), ""
		}
		c.Absent = append(c.Absent, d)
	}
}

// compareSwitch pairs a switch's uplinks with its planned ones, and returns those that are wrong.
func (c *comparer) compareSwitch(lower *Device, leads []*lead) (wrong []*Cable) {
	planned, cables := len(leads), slices.Clone(lower.up)
	pair := func(fits func(*Cable, *lead) bool, then func(*Cable, *lead)) {
		cables = slices.DeleteFunc(cables, func(cable *Cable) bool {
			k := slices.IndexFunc(leads, func(l *lead) bool { return fits(cable, l) })
			if k >= 0 {
				then(cable, leads[k])
				leads = slices.Delete(leads, k, k+1)
			}
			return k >= 0
		})
	}
	rightSwitch := func(cable *Cable, l *lead) bool { return cable.Upper.Device.planned == l.far }
	take := func(cable *Cable, l *lead) { cable.Planned = &l.PlannedCable }
	differs := func(cable *Cable, l *lead) {
		cable.Planned, cable.Differs, wrong = &l.PlannedCable, true, append(wrong, cable)
	}
	pair(func(cable *Cable, l *lead) bool {
		return rightSwitch(cable, l) && sharesAnEnd(cable, l) && !contradicts(cable, l)
	}, take)
	pair(func(cable *Cable, l *lead) bool { return rightSwitch(cable, l) && !contradicts(cable, l) }, func(cable *Cable, l *lead) {
		parallel := slices.ContainsFunc(leads, func(other *lead) bool { return other != l && other.far == l.far })
		if !parallel && !cable.Upper.Device.standIn && !lower.standIn && !sharesItsLink(cable) {
			take(cable, l)
		}
	})
	known := func(cable *Cable) bool {
		return cable.InUse && !lower.standIn && !cable.Upper.Device.standIn && !cable.Upper.Device.Piece
	}
	pair(func(cable *Cable, l *lead) bool { return known(cable) && sharesAnEnd(cable, l) }, differs)
	pair(func(cable *Cable, l *lead) bool { return known(cable) && rightSwitch(cable, l) }, differs)
	// A switch that nothing identifies may be on the map in pieces, so only the number of cables counts.
	unidentified := func(cable *Cable) bool { return cable.Upper.Device.planned == nil || cable.Upper.Device.standIn }
	inUse := len(slices.DeleteFunc(slices.Clone(lower.up), func(cable *Cable) bool { return !cable.InUse }))
	for _, cable := range cables {
		switch {
		case unidentified(cable) && inUse <= planned && !c.Whole && cable.InUse:
			leads = leads[:max(0, len(leads)-1)]
		case cable.Upper.Device.Piece:
		default:
			cable.Surplus = true
			if cable.InUse {
				wrong = append(wrong, cable)
			}
		}
	}
	c.addMissing(lower, leads)
	return wrong
}

func (c *comparer) addMissing(lower *Device, leads []*lead) {
	for _, l := range leads {
		upper := c.found[l.far][0]
		if slices.ContainsFunc(lower.up, func(cable *Cable) bool { return cable.Bundle && cable.Upper.Device.planned == l.far }) {
			c.bundled++
			continue
		}
		missing := &Cable{Lower: End{Device: lower}, Upper: End{Device: upper}}
		if !upper.standIn && !lower.standIn {
			missing.Planned = &l.PlannedCable
		}
		c.Missing = append(c.Missing, missing)
	}
}

// sharesItsLink reports whether another cable between the same switches has no row yet, so that either could have this one's.
func sharesItsLink(cable *Cable) bool {
	return slices.ContainsFunc(cable.Lower.Device.up, func(other *Cable) bool {
		return other != cable && other.Upper.Device == cable.Upper.Device && other.Planned == nil
	})
}

// sharesAnEnd reports whether a cable is in a planned one's socket, at either end.
func sharesAnEnd(cable *Cable, l *lead) bool {
	in := func(end End, planned snapshot.PlannedEnd) bool {
		same, _ := samePort(end.Port, planned.Port)
		return same || end.Address.IsValid() && end.Address == planned.Address
	}
	return in(cable.Lower, l.Ends[0]) || cable.Upper.Device.planned == l.far && in(cable.Upper, l.Ends[1])
}

// contradicts reports whether a cable is known to be in another socket than a planned one. Addresses may have been dealt out anew.
func contradicts(cable *Cable, l *lead) bool {
	for i, end := range []End{cable.Lower, cable.Upper} {
		if same, known := samePort(end.Port, l.Ends[i].Port); known && !same && !cable.Upper.Device.standIn && !cable.Lower.Device.standIn {
			return true
		}
	}
	return false
}
