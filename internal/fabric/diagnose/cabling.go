package diagnose

import (
	"fmt"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/text/natural"
)

// This file finds the cables that are in the wrong place: by the plan, or else by what the neighbours do.

func (d *Diagnosis) planDifferences() (findings []classify.Finding) {
	for i := 0; i < len(d.Map.Differences) && !d.mapping; i++ {
		difference := d.Map.Differences[i]
		var parts []part
		var nodes []string
		for _, p := range difference.Ports {
			parts, nodes = append(parts, portPart(p)), append(nodes, p.Node)
		}
		for _, c := range difference.Cables {
			parts = append(parts, partOf(topology.Element{Cable: c}))
			for _, leaf := range c.Link.Lower.Leaves() {
				nodes = append(nodes, leaf.Nodes()...)
			}
		}
		f := classify.NewFinding(classify.KindPlanDiffers, difference.Summary)
		d.blame(&f, parts[0])
		if len(parts) > 1 {
			f.Culprit, f.Suspect, f.Rail = nil, "", nil
			for _, p := range parts {
				f.Culprits = append(f.Culprits, p.id())
			}
		}
		f.NextStep, f.Affected = difference.Instruction, natural.HostList(nodes)
		findings = append(findings, f)
	}
	return findings
}

// addMiscabled adds a finding for each port on another rail's or rack's leaf, in the place of those for the swaps that nodes have seen.
// A port that is in the plan is held against that alone.
func (d *Diagnosis) addMiscabled(findings []classify.Finding) []classify.Finding {
	if d.mapping { // a leaf may still be in pieces
		return findings
	}
	miscabled := func(p *topology.Port, summary string) classify.Finding {
		f := classify.NewFinding(classify.KindPortMiscabled, summary)
		f.Suspect, f.Rail, f.Affected, f.Culprit = p.Node, new(p.Rail), p.Node, new(p.Part())
		return f
	}
	for _, p := range d.Map.Miscabled() {
		if p.OnlyCaptured { // the audit judges those
			continue
		}
		f := miscabled(p, fmt.Sprintf("Rail %d of %s hangs on %s, a leaf of rail %d.", p.Rail, p.Node, p.Leaf.Label(), p.Leaf.Rail))
		onIt := func(o classify.Finding) bool {
			return o.Kind == classify.KindRailsSwapped && f.Culprit.Within(o.Parts())
		}
		switch {
		case p.Planned != nil:
			findings = slices.DeleteFunc(findings, func(o classify.Finding) bool { return onIt(o) && o.Culprit == nil })
		case slices.ContainsFunc(findings, func(o classify.Finding) bool { return onIt(o) && o.Culprit != nil }): // that node has said more
		default:
			findings = append(slices.DeleteFunc(findings, onIt), f)
		}
	}
	for _, p := range d.Map.Misplaced() {
		if p.Planned == nil && !p.OnlyCaptured {
			f := miscabled(p.Port, fmt.Sprintf(
				"Rail %d of %s hangs on %s. The nodes that share its other leaves use %s.", p.Rail, p.Node, p.Leaf.Label(), p.Usual.Label()))
			f.NextStep = "Move the cable to " + p.Usual.Label() + "."
			findings = append(findings, f)
		}
	}
	return findings
}

// withEnds says where to find the cable of each port that a host's or a matrix's finding names.
func (d *Diagnosis) withEnds(findings []classify.Finding) []classify.Finding {
	for i, f := range findings {
		if f.Culprit == nil || f.Culprit.Rail == nil || f.Culprit.Ends != nil {
			continue
		}
		if ports, rail := d.Map.ByNode[f.Culprit.Node], *f.Culprit.Rail; rail >= 0 && rail < len(ports) {
			findings[i].Culprit = new(ports[rail].PartWithEnds())
		}
	}
	return findings
}
