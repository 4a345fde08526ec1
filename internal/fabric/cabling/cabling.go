// Package cabling holds a fabric, as traces or a capture have shown it, against its cabling plan. It is pure.
package cabling

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A Device is a host or a switch that has been found, or a switch that only the plan has.
type Device struct {
	// Name is a host's, or what another source than the plan calls a switch. Label is for a switch that the plan does not name.
	Name, Label string
	Tier        classify.Tier
	Addresses   []netip.Addr
	// Piece is set if the evidence may show only a part of it, or several as one. Nothing is then held against it.
	Piece bool

	// PlannedName and Rack are set once it is known which planned device it is.
	PlannedName, Rack string
	// Absent is set if only the plan has it.
	Absent bool

	planned *planned
	// standIn is set if it is only known to be one of several planned switches that are cabled alike.
	standIn bool
	// byPorts is set for a leaf that only the ports under it identify.
	byPorts bool
	up      []*Cable
}

func (d *Device) title() string { return cmp.Or(d.PlannedName, d.Name, d.Label) }

// An End is where a cable that was found meets a device.
type End struct {
	Device *Device
	// Port is a switch's, where it is known. A host's has its Aliases too, and its Rail.
	Port    string
	Aliases []string
	Rail    int
	// Heard is the name that the switch gives on this very cable.
	Heard   string
	Address netip.Addr
}

// A Cable is one that was found, or was there before.
type Cable struct {
	Lower, Upper End
	// InUse is set if it is known to be there now, and Bundle if it may stand for several between the same two switches.
	InUse, Bundle bool
	// Planned is the plan's row for it, with the lower end first, and Differs is set if it is not where that has it.
	Planned *snapshot.PlannedCable
	Differs bool
	// Surplus is set if the plan lists the cables of its switch, and not this one.
	Surplus bool
}

// A Fabric is what has been found.
type Fabric struct {
	Devices []*Device
	Cables  []*Cable
	// Apart reports whether two leaves are known not to be one.
	Apart func(a, b *Device) bool
	// Whole is set if all cables of its switches were seen, as in a capture.
	Whole bool
}

// A Comparison is what the plan says of a fabric, beyond what Compare has set in its devices and cables.
type Comparison struct {
	// Missing holds the planned cables that were not found, and Absent the devices that only they lead to.
	Missing []*Cable
	Absent  []*Device
	// Planned holds the switches whose uplinks the plan lists.
	Planned []*Device
	// Unmapped counts the planned uplinks of which not even the far switch is known.
	Unmapped int
	// Differences holds the cables that are not as planned.
	Differences []Difference
	// Notes say what could not be verified.
	Notes []string
}

// A Difference is one mistake, which may be on many cables.
type Difference struct {
	Cables               []*Cable
	Summary, Instruction string
}

type comparer struct {
	Fabric
	Comparison
	plan *plan
	// found holds the devices that each planned one has been found as.
	found map[*planned][]*Device
	// hostCables holds the planned cable of each host's port that has just one.
	hostCables map[*Cable]*lead
	// These count what could not be verified.
	sockets, unlisted, bundled int
}

// Compare matches the fabric's devices and cables to a plan's.
func Compare(rows []snapshot.PlannedCable, f Fabric) Comparison {
	c := &comparer{Fabric: f, plan: index(rows), found: map[*planned][]*Device{}, hostCables: map[*Cable]*lead{}}
	for _, cable := range f.Cables {
		cable.Lower.Device.up = append(cable.Lower.Device.up, cable)
	}
	c.matchHosts()
	c.matchByIdentity()
	c.matchLeaves()
	c.compareHostCables()
	for _, tier := range []classify.Tier{classify.TierLeaf, classify.TierSpine} {
		c.compareUplinks(tier)
	}
	c.addNotes()
	return c.Comparison
}

func (c *comparer) match(d *Device, p *planned) {
	d.planned, d.PlannedName, d.Rack = p, p.name, p.rack
	c.found[p] = append(c.found[p], d)
}

func (c *comparer) ofTier(tier classify.Tier) []*Device {
	return slices.DeleteFunc(slices.Clone(c.Devices), func(d *Device) bool { return d.Tier != tier })
}

func (c *comparer) addNotes() {
	matched := func(d *Device) bool { return d.planned != nil && d.Tier != classify.TierHost }
	if len(c.hostCables) == 0 && !slices.ContainsFunc(c.Devices, matched) {
		c.Notes = []string{"NOTHING was verified against the plan, as it has none of these ports or switches under their names or addresses."}
		return
	}
	var byPorts, standIns int
	for _, d := range c.Devices {
		if d.byPorts {
			byPorts++
		} else if d.standIn {
			standIns++
		}
	}
	var gaps []string
	for _, gap := range []struct {
		count int
		what  string
	}{
		{c.unlisted, "the cables of %d ports, which the plan lacks or whose leaf is not known"},
		{c.sockets, "which socket of its leaf each of %d ports is in, as nothing names it as the plan does"},
		{byPorts, "the names of %d leaves, which follow only from the ports under them"},
		{standIns, "which is which of %d switches above the leaves, as the plan has no addresses for them"},
		{c.Unmapped, "%d uplinks, as no switch above them was found"},
		{c.bundled, "%d parallel cables, which traces do not tell apart"},
	} {
		if gap.count > 0 {
			gaps = append(gaps, fmt.Sprintf(gap.what, gap.count))
		}
	}
	if gaps != nil {
		c.Notes = []string{"Not verified against the plan: " + enumerate(gaps, "; ") + "."}
	}
}
