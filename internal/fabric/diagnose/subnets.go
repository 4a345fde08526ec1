package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/subnet"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file makes findings of what InfiniBand's captures show.

// A capturedCable is one of a capture, as a part of the map.
type capturedCable struct {
	*subnet.Cable
	part
	// host is set for an adapter's.
	host *topology.HostCable
	// current is as for a switch.
	current bool
}

func (d *Diagnosis) capturedCables(yield func(capturedCable) bool) {
	for i := range d.Map.HostCables {
		c := &d.Map.HostCables[i]
		if !yield(capturedCable{c.Cable, part{tier: classify.TierNIC, node: c.Node, port: c.Port}, c, c.Leaf.Current}) {
			return
		}
	}
	for _, l := range d.Map.Links {
		for _, c := range l.Cables {
			if c.Captured != nil && !yield(capturedCable{c.Captured, partOf(topology.Element{Cable: c}), nil, l.Lower.Current}) {
				return
			}
		}
	}
}

// onCable names a cable as the culprit, and says where to find it.
func (d *Diagnosis) onCable(f classify.Finding, c capturedCable) classify.Finding {
	d.blame(&f, c.part)
	if c.host != nil {
		f.Culprit = new(c.host.Part())
	}
	if cable := f.Culprit.Cable(); cable != "" {
		f.Summary += " It is the cable " + cable + "."
	}
	return f
}

// findingsOfCaptures returns all but the withdrawals between switches.
func (d *Diagnosis) findingsOfCaptures() (findings []classify.Finding) {
	state := d.Map.Subnets()
	if state == nil {
		return nil
	}
	for c := range d.capturedCables {
		if c.Flaps() {
			findings = append(findings, d.onCable(flapping("The cable", &c.Presence), c))
		} else if c.Present() && c.current {
			findings = append(findings, d.degraded(c)...)
		}
	}
	for _, s := range d.Map.Switches {
		if s.Captured != nil && s.Captured.Flaps() {
			f := flapping("The switch "+s.Label(), &s.Captured.Presence)
			d.blame(&f, part{tier: s.Tier, lower: s})
			f.NextStep = "Read the switch's log, and check its power and cooling."
			findings = append(findings, f)
		}
	}
	for _, t := range d.troubles {
		if !slices.ContainsFunc(d.faults, func(f *fault) bool { return d.speaksFor(f, t) }) {
			findings = append(findings, d.onCable(t.Finding, t.cable))
		}
	}
	findings = append(findings, d.unpluggedHosts()...)
	return slices.Concat(findings, d.ofTheAudit(findings), state.Congestion(), d.doubts)
}

func flapping(subject string, p *subnet.Presence) classify.Finding {
	f := classify.NewFinding(classify.KindFlapping, fmt.Sprintf("%s keeps going and coming back: it has gone %d times since %s UTC.",
		subject, len(p.Outages), p.Outages[0].UTC().Format(time.TimeOnly)))
	f.Since = p.Outages[0]
	return f
}

// degraded holds a cable against what it has been, or else against its like.
func (d *Diagnosis) degraded(c capturedCable) []classify.Finding {
	var than string
	switch {
	case c.Rate.Gbps == 0:
		return nil
	case c.Rate.Gbps < c.Best.Gbps:
		than = "and ran at " + c.Best.Name + " before"
	case c.Rate.Gbps < c.Usual.Gbps:
		than = "against the usual " + c.Usual.Name
	default:
		return nil
	}
	f := classify.NewFinding(classify.KindLinkDegraded, fmt.Sprintf("The link runs at %s, %s.", c.Rate.Name, than))
	f.Since = c.Slowed
	return []classify.Finding{d.onCable(f, c)}
}

// unpluggedHosts returns a finding for each cable that has gone from a running host, and one for all hosts that have gone whole.
func (d *Diagnosis) unpluggedHosts() (findings []classify.Finding) {
	running, silent := map[string]bool{}, map[string]bool{}
	for _, c := range d.Map.HostCables {
		running[c.Node] = running[c.Node] || c.Present()
	}
	for _, n := range d.reading.Silent {
		silent[n.Name] = true
	}
	var away []classify.Finding
	for c := range d.capturedCables {
		if c.host == nil || c.Present() || c.Flaps() || !c.host.Leaf.Captured.Present() || slices.Contains(d.reading.Removed, c.node) {
			continue
		}
		f := classify.NewFinding(classify.KindLinkWithdrawn, "A cable of "+c.node+" has gone from the subnet.")
		f.Since = c.Seen
		f.NextStep = "Check that the host is running, and run ibstat on it. Then check the cable. If it is out for good, " +
			"name the host in --fabric.removed."
		f = d.onCable(f, c)
		switch {
		case running[c.node] && c.port != nil:
			f.Severity = classify.Critical
			findings = append(findings, f)
		case running[c.node]:
			findings = append(findings, f)
		case !silent[c.node]:
			away = append(away, f)
		}
	}
	if len(away) < 2 {
		return append(findings, away...)
	}
	all := foldedInto(away)
	all.Rail, all.Summary = nil, "All cables of "+all.Affected+" have gone from the subnet, as when a host is switched off."
	return append(findings, all)
}

// ofTheAudit leaves out what a host's exporter, or a part that was seen to go, says better.
func (d *Diagnosis) ofTheAudit(known []classify.Finding) []classify.Finding {
	told := map[string]bool{}
	for _, f := range known {
		for _, p := range f.Parts() {
			told[p.Node] = told[p.Node] || f.Kind == classify.KindLinkWithdrawn || f.Kind == classify.KindFlapping
		}
	}
	leafHasGone := false
	for _, c := range d.Map.HostCables {
		told[c.Host] = told[c.Host] || told[c.Node] || c.Port != nil && !c.Port.OnlyCaptured || slices.Contains(d.reading.Removed, c.Node)
		leafHasGone = leafHasGone || !c.Leaf.Captured.Present()
	}
	return slices.DeleteFunc(slices.Clone(d.Map.Subnets().Findings), func(f classify.Finding) bool {
		ofALeaf := f.Kind == classify.KindLeafMissing || f.Kind == classify.KindSwitchWithdrawn
		lacking := f.Kind == classify.KindAdapterMissing || f.Kind == classify.KindLinkWithdrawn
		return f.Culprit != nil && f.Culprit.Node != "" && told[f.Culprit.Node] ||
			leafHasGone && (ofALeaf || lacking) || ofALeaf && len(d.nodes) > 0
	})
}

// withCaptures adds the captures' findings, but for those that a node or the probes have reported.
func (d *Diagnosis) withCaptures(sightings []track.Sighting) []track.Sighting {
	others := sightings
	for _, f := range d.ofCaptures {
		explains := f.ExplainedByFunc()
		if !slices.ContainsFunc(others, func(s track.Sighting) bool {
			same := s.Kind == f.Kind && (f.Tier == classify.TierSubnet || f.Culprit != nil && f.Culprit.Within(s.Named()))
			shown := s.LastLoss.IsZero() || !s.Over && s.Lasted(d.design.interval)
			return shown && s.Severity.AtLeast(f.Severity) && (same || explains(s.Finding))
		}) {
			sightings = append(sightings, track.Sighting{Finding: f})
		}
	}
	return sightings
}

// capturedNodes returns the hosts that no exporter was asked about.
func (d *Diagnosis) capturedNodes(listed []snapshot.FleetNode, own map[string][]classify.Finding) (nodes []snapshot.FleetNode) {
	seen := map[string]bool{}
	for _, n := range listed {
		seen[n.Name] = true
	}
	for _, c := range d.Map.HostCables {
		if c.Port == nil || seen[c.Node] {
			continue
		}
		seen[c.Node] = true
		nodes = append(nodes, snapshot.FleetNode{
			Name: c.Node, Verdict: classify.Inconclusive, OnlyCaptured: true, Leaves: d.Map.LeavesOf(c.Node),
			Health: classify.Condition{Findings: own[c.Node], Incomplete: d.doubts != nil}.Health(),
		})
	}
	return nodes
}

// onlyCaptures reports whether there are no exporters to read.
func (d *Diagnosis) onlyCaptures() bool {
	return d.Map.Subnets() != nil && len(d.nodes)+len(d.reading.Silent) == 0
}

func (d *Diagnosis) captureNotes() (notes []string) {
	if d.Map.Subnets() == nil {
		return nil
	}
	if d.onlyCaptures() {
		notes = append(notes, "No exporter is read, so nothing is probed. The health is that of the captures alone.")
	}
	if d.reading.Captures.Counters == nil {
		notes = append(notes, "The captures hold no output of ibqueryerrors, so cables' errors are not judged.")
	}
	var lacking []*topology.Port
	for _, p := range d.Map.Ports {
		if p.Leaf.Captured == nil && p.GUID != "" {
			lacking = append(lacking, p)
		}
	}
	if lacking != nil {
		notes = append(notes, fmt.Sprintf("The capture lacks %d of the nodes' ports, such as rail %d of %s.", len(lacking), lacking[0].Rail,
			lacking[0].Node))
	}
	return slices.Concat(notes, d.Map.Subnets().Notes(), d.reading.Captures.Notes)
}
