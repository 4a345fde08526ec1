package cabling

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/text/natural"
)

// This file says which planned device each one that was found is. Names and addresses go before
// cables, as a mistake that is made on all cables of a switch shows only against those.

// A ballot counts the signs that devices are planned ones.
type ballot map[pairing]int

type pairing struct {
	found   *Device
	planned *planned
}

// surestFirst returns the pairings in an order that does not change from run to run.
func (b ballot) surestFirst() (pairings []pairing) {
	for p := range b {
		pairings = append(pairings, p)
	}
	slices.SortFunc(pairings, func(x, y pairing) int {
		if b[x] != b[y] {
			return b[y] - b[x]
		}
		return cmp.Or(natural.Compare(x.found.Label, y.found.Label), natural.Compare(x.planned.name, y.planned.name))
	})
	return pairings
}

func (c *comparer) matchHosts() {
	for _, host := range c.ofTier(classify.TierHost) {
		p := c.plan.named(host.Name)
		if p == nil {
			continue
		}
		c.match(host, p)
		p.host = true
		rails := 0
		for _, cable := range host.up {
			rails = max(rails, cable.Lower.Rail+1)
		}
		for _, cable := range host.up {
			if leads := p.leadsOf(cable.Lower, host, p.firstRail(rails)); len(leads) == 1 {
				c.hostCables[cable] = leads[0]
			}
		}
	}
}

// leadsOf returns those of a host's port. An interface that is called rail3 need not be rail 3, so names go before numbers.
func (d *planned) leadsOf(end End, host *Device, firstRail int) (leads []*lead) {
	calls := func(e End, port string) bool {
		return slices.ContainsFunc(append(slices.Clip(e.Aliases), e.Port), func(name string) bool {
			return name != "" && hostPort(name) == hostPort(port)
		})
	}
	for _, l := range d.leads {
		port := l.Ends[0].Port
		rail, numbered := railNumber(port)
		byNumber := numbered && end.Rail >= 0 && rail-firstRail == end.Rail &&
			!slices.ContainsFunc(host.up, func(other *Cable) bool { return calls(other.Lower, port) })
		if byNumber || calls(end, port) {
			leads = append(leads, l)
		}
	}
	return leads
}

// matchByIdentity lets several pieces be one planned switch.
func (c *comparer) matchByIdentity() {
	const byName = 1000 // outweighs all addresses
	owners, votes := map[netip.Addr]*Device{}, ballot{}
	for _, d := range c.Devices {
		for _, address := range d.Addresses {
			claim(owners, address, d)
		}
	}
	for _, d := range c.Devices {
		if d.Tier == classify.TierHost {
			continue
		}
		if p := c.plan.named(d.Name); p != nil {
			votes[pairing{d, p}] += byName
		}
		for _, address := range d.Addresses {
			if p := c.plan.byAddress[address]; p != nil && owners[address] == d { // many leaves may have one gateway address
				votes[pairing{d, p}]++
			}
		}
	}
	for _, p := range votes.surestFirst() {
		if p.found.planned == nil && !p.planned.host {
			c.match(p.found, p.planned)
		}
	}
}

// matchLeaves gives each planned leaf the one that has most of its ports.
func (c *comparer) matchLeaves() {
	votes := ballot{}
	for cable, l := range c.hostCables {
		if leaf := cable.Upper.Device; leaf != nil && cable.InUse && !leaf.Piece {
			votes[pairing{leaf, l.far}]++
		}
	}
	for _, p := range votes.surestFirst() {
		if p.found.planned == nil && c.found[p.planned] == nil && !p.planned.host {
			c.match(p.found, p.planned)
			p.found.byPorts = !c.Whole
		}
	}
}

// matchByPorts identifies the switches above some by the ports that their cables leave from.
func (c *comparer) matchByPorts(lowers []*Device) {
	votes, cables := ballot{}, map[*Device]int{}
	for _, lower := range lowers {
		for _, cable := range lower.up {
			for _, l := range lower.planned.leads {
				if same, _ := samePort(cable.Lower.Port, l.Ends[0].Port); same && !l.far.host {
					votes[pairing{cable.Upper.Device, l.far}]++
					cables[cable.Upper.Device]++
				}
			}
		}
	}
	for _, p := range votes.surestFirst() {
		if p.found.planned == nil && c.found[p.planned] == nil && 2*votes[p] > cables[p.found] {
			c.match(p.found, p.planned)
		}
	}
}

// A footprint holds the switches below one.
type footprint map[*planned]bool

// likeness returns the share of two footprints that they have in common.
func (f footprint) likeness(other footprint) float64 {
	common := 0
	for lower := range f {
		if other[lower] {
			common++
		}
	}
	return float64(common) / float64(max(1, len(f)+len(other)-common))
}

// matchByFootprint gives each switch that nothing else identifies a planned one over the same switches.
func (c *comparer) matchByFootprint(lowers []*Device, uppers map[*planned]footprint) {
	const leastLikeness, steps = 0.5, 1000
	footprints := map[*Device]footprint{}
	for _, lower := range lowers {
		for _, cable := range lower.up {
			if upper := cable.Upper.Device; upper.planned == nil && !upper.Piece {
				if footprints[upper] == nil {
					footprints[upper] = footprint{}
				}
				footprints[upper][lower.planned] = true
			}
		}
	}
	votes, choices, rivals := ballot{}, map[*Device]int{}, map[*planned]int{}
	for d, own := range footprints {
		for p, planned := range uppers {
			if likeness := own.likeness(planned); likeness >= leastLikeness && c.found[p] == nil {
				votes[pairing{d, p}] = int(steps * likeness)
				choices[d]++
				rivals[p]++
			}
		}
	}
	for _, p := range votes.surestFirst() {
		if p.found.planned != nil || c.found[p.planned] != nil {
			continue
		}
		c.match(p.found, p.planned)
		if choices[p.found] > 1 || rivals[p.planned] > 1 {
			p.found.standIn, p.found.PlannedName, p.found.Rack = true, "", ""
		}
	}
}
