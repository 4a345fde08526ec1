package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/cabling"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// This file holds a capture against a cabling plan.

// asFound makes one device of each host's adapters, and of the chips of a director switch.
func (f *fabric) asFound() cabling.Fabric {
	found := cabling.Fabric{Whole: true, Apart: func(a, b *cabling.Device) bool { return a != b }}
	f.rank()
	devices, byName := map[*node]*cabling.Device{}, map[string]*cabling.Device{}
	add := func(n *node, name string, tier classify.Tier) {
		if byName[name] == nil {
			byName[name] = &cabling.Device{Name: name, Label: name, Tier: tier}
			found.Devices = append(found.Devices, byName[name])
		}
		devices[n] = byName[name]
	}
	for _, s := range f.switches {
		name := s.name
		if strings.HasPrefix(s.description, "MF0;") && strings.Count(s.description, "/") > 1 {
			name = strings.TrimSuffix(name, " "+guidText(s.guid))
		}
		add(s, name, f.tierOf(s))
	}
	rails := findHosts(f.adapters, nil)
	for _, a := range f.adapters {
		name, adapter, named := a.split()
		if !named || len(a.links) == 0 || devices[a.links[0].to] == nil {
			continue
		}
		add(a, name, classify.TierHost)
		end, l := cabling.End{Device: devices[a], Port: adapter, Rail: -1}, a.links[0]
		if owner := rails.of[a]; owner != nil {
			end.Rail = slices.Index(owner.rails, a)
		}
		leaf := cabling.End{Device: devices[l.to], Port: strconv.Itoa(l.toPort)}
		found.Cables = append(found.Cables, &cabling.Cable{Lower: end, Upper: leaf, InUse: true})
	}
	for _, s := range f.switches {
		for _, l := range s.links {
			if l.to.kind == switchNode && f.tier[l.to] > f.tier[s] && devices[s] != devices[l.to] {
				found.Cables = append(found.Cables, &cabling.Cable{
					Lower: cabling.End{Device: devices[s], Port: strconv.Itoa(l.port)},
					Upper: cabling.End{Device: devices[l.to], Port: strconv.Itoa(l.toPort)}, InUse: true,
				})
			}
		}
	}
	return found
}

// followPlan puts the plan's findings in the place of those that only compare a part with its neighbours.
func (a *Auditor) followPlan(f *fabric) {
	if len(f.captures) == 0 || slices.ContainsFunc(f.captures, func(c *capture) bool { return c.cut }) {
		a.note("NOTHING was verified against the plan, as that takes a whole topology.")
		return
	}
	found := f.asFound()
	comparison := cabling.Compare(a.Plan, found)
	planned := map[string]bool{}
	for _, d := range comparison.Planned {
		planned[d.Name] = true
	}
	for _, c := range found.Cables {
		if c.Planned != nil && c.Lower.Device.Tier == classify.TierHost {
			planned[c.Lower.Device.Name] = true
		}
	}
	r := &a.result
	leafIsAbsent := slices.ContainsFunc(comparison.Absent, func(d *cabling.Device) bool { return d.Tier == classify.TierLeaf })
	r.Findings = slices.DeleteFunc(r.Findings, func(o classify.Finding) bool {
		byNeighbours := []classify.Kind{classify.KindMiscabled, classify.KindAdapterMissing, classify.KindUplinksUneven}
		return slices.Contains(byNeighbours, o.Kind) && planned[o.Suspect] || o.Kind == classify.KindLeafMissing && leafIsAbsent
	})
	for _, one := range r.Fabrics() {
		one.Miscabled = slices.DeleteFunc(one.Miscabled, func(m snapshot.Miscabled) bool { return planned[m.Host] })
	}
	for _, d := range comparison.Differences {
		finding := blameCables(classify.NewFinding(classify.KindPlanDiffers, d.Summary), d.Cables)
		finding.NextStep = d.Instruction
		r.Findings = append(r.Findings, finding)
	}
	r.Findings, r.Notes = append(r.Findings, withdrawals(found, comparison.Missing)...), append(r.Notes, comparison.Notes...)
}

func partOfCable(c *cabling.Cable) classify.Part {
	ends := c.Ends()
	part := classify.LinkPart(ends[0].Name, ends[1].Name)
	if c.Lower.Device.Tier == classify.TierHost {
		part = classify.HostPart(c.Lower.Device.Name)
		if c.Lower.Rail >= 0 {
			part = classify.PortPart(part.Node, c.Lower.Rail)
		}
	}
	part.Ends = ends[:]
	if c.Planned != nil {
		part.Label = c.Planned.Label
	}
	return part
}

// blameCables gives each finding a suspect of its own, as findings with the same one are merged.
func blameCables(f classify.Finding, cables []*cabling.Cable) classify.Finding {
	for _, c := range cables {
		f.Culprits = append(f.Culprits, partOfCable(c))
	}
	first := f.Culprits[0]
	f.Tier, f.Suspect = classify.TierLink, fmt.Sprintf("%s port %s", first.Ends[0].Name, first.Ends[0].Port)
	if first.Node != "" {
		f.Tier = classify.TierNIC
	}
	if first.Rail != nil {
		f.Suspect, f.Rail = first.Node, first.Rail
	}
	if len(cables) == 1 {
		f.Culprit, f.Culprits = &first, nil
	}
	return f
}

// withdrawals returns a finding for each planned cable that is missing, or one for a whole switch.
func withdrawals(found cabling.Fabric, missing []*cabling.Cable) (findings []classify.Finding) {
	present, lost, below := map[*cabling.Device]int{}, map[*cabling.Device]int{}, map[*cabling.Device][]string{}
	for _, c := range found.Cables {
		present[c.Lower.Device]++
	}
	for _, c := range missing {
		lost[c.Lower.Device]++
		below[c.Upper.Device] = append(below[c.Upper.Device], c.Lower.Device.Name)
	}
	for _, c := range missing {
		lower, upper := c.Lower.Device, c.Upper.Device
		f := blameCables(classify.NewFinding(classify.KindLinkWithdrawn, ""), []*cabling.Cable{c})
		f.Summary = fmt.Sprintf("The cable %s is planned, and is not in the capture.", cmp.Or(f.Culprit.Cable(), "to "+upper.PlannedName))
		f.NextStep = "Check that it is plugged in at both ends, and that neither port is disabled. Then check the cable."
		if upper.Absent && below[upper] == nil {
			continue
		} else if upper.Absent {
			f = classify.NewFinding(classify.KindSwitchWithdrawn, fmt.Sprintf("The switch %s is planned above %s, and is not in the capture.",
				upper.PlannedName, natural.HostList(below[upper])))
			f.Tier, f.Suspect, f.Culprit, below[upper] = upper.Tier, upper.PlannedName, new(classify.SwitchPart(upper.PlannedName)), nil
			f.NextStep = "Check that the switch has power and is running."
		}
		if lower.Tier != classify.TierHost {
			f.Summary += fmt.Sprintf(" %s is left with %d of %d uplinks.", cmp.Or(lower.PlannedName, lower.Name),
				present[lower], present[lower]+lost[lower])
		}
		if lower.Tier == classify.TierHost || lost[lower] >= present[lower] {
			f.Severity = classify.Critical
		}
		findings = append(findings, f)
	}
	return findings
}
