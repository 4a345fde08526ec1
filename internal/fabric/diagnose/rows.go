package diagnose

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/bandwidth"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file gives each port and each cable its result. Nothing passes that was not measured.

// ports returns a row for each, with the worst of the findings on it, its host or its leaf.
func (c *culprits) ports() []snapshot.Port {
	rows := make([]snapshot.Port, 0, len(c.Map.Ports))
	for i, p := range c.Map.Ports {
		cable := p.PartWithEnds()
		row := snapshot.Port{Node: p.Node, Rail: p.Rail, PortFacts: p.PortFacts, Ends: cable.Ends, Label: cable.Label}
		row.Probes, row.Stale = c.probes(c.small, both(&c.small.ports[i]), 0, c.port[i])
		row.Stale = row.Stale || c.unmeasured[p.Node]
		if p.Leaf.Known() && !p.Leaf.Unread {
			row.Leaf = p.Leaf.ID
		}
		var loaded bool
		row.Gbps, loaded = c.loads.Carried(bandwidth.Part{Port: p})
		row.Result = c.measured(row.Probes, !row.Stale && (loaded || !c.Goal.Bandwidth))
		// Heavy loss that no finding accounts for yet, or any longer, is no pass.
		if row.Probes.Sent() > 0 && !row.Stale && c.losesHeavily(i) {
			row.Result = snapshot.PortWarns
		}
		if len(c.on) > 0 {
			row.Result, row.Findings = c.judge(row.Result, p.Part().String(), classify.HostPart(p.Node).String(), row.Leaf)
		}
		if p.State != classify.Absent {
			rows = append(rows, row)
		}
	}
	return rows
}

func (c *culprits) cableRow(cable *topology.Cable, link snapshot.FleetLink, culprit bool) snapshot.FleetCable {
	l := cable.Link
	row := snapshot.FleetCable{Ends: cable.Ends(), State: cable.State, Label: cable.Label, Probes: link.Probes}
	if len(l.Cables) > 1 {
		row.Probes = snapshot.Losses{}
		for _, mo := range []*model{c.small, c.udp} {
			if mo != nil && row.Probes.Sent() == 0 {
				row.Probes, _ = c.probes(mo, both(mo.cables[cable]), 0, culprit)
			}
		}
	}
	var loaded bool
	row.Gbps, loaded = c.loads.Carried(bandwidth.Part{Cable: cable})
	row.Result = c.measured(row.Probes, !link.Stale && cable.State == snapshot.CableUp && (loaded || !c.Goal.Bandwidth || !c.loadsCables()))
	if len(c.on) > 0 {
		anyUplink := classify.LinkPart(l.Lower.ID, classify.AnySpine).String()
		parts := slices.Compact([]string{cable.Part().String(), l.Part().String(), anyUplink, l.Lower.ID, l.Upper.ID})
		row.Result, row.Findings = c.judge(row.Result, parts...)
	}
	if cable.State == snapshot.CableWithdrawn {
		row.Result = snapshot.PortFails
	}
	return row
}

// loadsCables is false where a connection cannot be traced.
func (d *Diagnosis) loadsCables() bool { return d.udp == nil && !d.Map.Unpinned }

// missesTheGoal reports whether a check was to show more than it has. Where no flow keeps to a cable, no check could.
func (d *Diagnosis) missesTheGoal(f *snapshot.Fleet) bool {
	if d.Goal.Loss == 0 && !d.Goal.Bandwidth {
		return false
	}
	missed := slices.ContainsFunc(f.Ports, func(p snapshot.Port) bool { return p.Result == snapshot.PortNotMeasured })
	if d.Self != "" || d.Map.Unpinned {
		return missed
	}
	return missed || f.UnmappedUplinks > 0 || slices.ContainsFunc(f.Links, func(l snapshot.FleetLink) bool {
		return slices.ContainsFunc(l.Cables, func(c snapshot.FleetCable) bool { return c.Result == snapshot.PortNotMeasured })
	})
}

// measured returns the result of a part that no finding has. In a thorough check, its loss must be bounded.
func (c *culprits) measured(probes snapshot.Losses, inOtherWays bool) snapshot.PortResult {
	if probes.Sent() == 0 || !inOtherWays || c.Goal.Loss > 0 && probes.Bound() > c.Goal.Loss {
		return snapshot.PortNotMeasured
	}
	return snapshot.PortPasses
}

// losesHeavily reports whether a port's probes of the last rounds, or of all of a check, show loss that no job survives.
func (c *culprits) losesHeavily(port int) bool {
	const leastLost = 8
	from := c.clock.ago(track.QuietIntervals)
	if c.Final {
		from = 0
	}
	probes, _ := c.probes(c.small, both(&c.small.ports[port]), from, c.port[port])
	return probes.Lost() >= leastLost && float64(probes.Lost()) >= classify.CriticalLoss*float64(probes.Sent())
}

// judge adds the findings on some parts to a result. It fails none for being one of several candidates.
func (c *culprits) judge(result snapshot.PortResult, parts ...string) (_ snapshot.PortResult, kinds []classify.Kind) {
	for _, p := range parts {
		for _, f := range c.on[p] {
			kinds = append(kinds, f.Kind)
			if f.Severity == classify.Critical && f.Named() != nil {
				result = snapshot.PortFails
			} else if result != snapshot.PortFails {
				result = snapshot.PortWarns
			}
		}
	}
	return result, kinds
}
