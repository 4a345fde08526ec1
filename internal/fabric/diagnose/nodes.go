package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// This file takes over what the nodes have found by themselves, once each, and says which nodes cannot be judged.

// withTheNodes adds their findings. It leaves out what a node has found from a few peers, where the fleet has asked them all.
func (d *Diagnosis) withTheNodes(own []classify.Finding) []classify.Finding {
	findings := slices.Clone(own)
	for _, n := range d.nodes {
		if n.Flows != nil {
			findings = append(findings, n.Findings...)
		}
	}
	return slices.DeleteFunc(findings, func(f classify.Finding) bool {
		told := slices.ContainsFunc(d.reading.Findings, func(o classify.Finding) bool { return o.Key() == f.Key() })
		return f.Kind == classify.KindPeerUnreachable && !d.Final || comparedByFleet(f) || told
	})
}

// absentNodes returns one finding for the nodes that could not be read, one for those that stall, and one for those that are too old.
func (d *Diagnosis) absentNodes() (findings []classify.Finding) {
	var silent, stalled, outdated []string
	for _, s := range d.reading.Silent {
		silent = append(silent, s.Name)
	}
	for _, n := range d.nodes {
		switch {
		case d.Final:
			continue
		case n.Flows == nil:
			outdated = append(outdated, n.Node)
		case d.stalled(n):
			stalled = append(stalled, n.Node)
		default:
			continue
		}
		d.unmeasured[n.Node] = true
	}
	add := func(kind classify.Kind, nodes []string, summary string) {
		if len(nodes) == 0 {
			return
		}
		f := classify.NewFinding(kind, "")
		f.Affected = natural.HostList(nodes)
		f.Summary = strings.Replace(summary, "NODES", f.Affected, 1)
		if len(nodes) == 1 {
			f.Suspect = nodes[0]
		}
		if len(nodes) == 1 && kind == classify.KindNodeUnreachable {
			f.Culprit = new(classify.HostPart(nodes[0]))
		}
		for _, node := range nodes {
			d.absent[node] = true
		}
		findings = append(findings, f)
	}
	if len(silent) > 0 {
		first := d.reading.Silent[0]
		add(classify.KindNodeUnreachable, silent,
			fmt.Sprintf("No answer from NODES. For %s, the error is: %s.", first.Name, strings.TrimSuffix(cmp.Or(first.Error, "none"), ".")))
	}
	add(classify.KindNodeStalled, stalled, "The exporter is stalled on NODES, so nothing is known of the ports there.")
	add(classify.KindNodeOutdated, outdated, "Railscope needs upgrading on NODES, and nothing is known of the ports there until then.")
	return findings
}

// stalled reports whether a node has stopped reporting, by its own pace, or has been stalled for much of the last few rounds.
func (d *Diagnosis) stalled(n *snapshot.Evidence) bool {
	const (
		// A node that probes has reported up to lateIntervals ago, and the longest round before that.
		lateIntervals, longestRound = 3, 30 * time.Second
		// Of the last latelyIntervals, it may have been stalled for stalledIntervals.
		latelyIntervals, stalledIntervals = 6, 2
	)
	now := d.clock.Now.Add(-n.Flows.Skew)
	if now.Sub(n.Flows.Until) > lateIntervals*n.Interval+longestRound {
		return true
	}
	var stalled time.Duration
	lately := flows.Span{From: now.Add(-latelyIntervals * n.Interval), To: now}
	for _, s := range n.Flows.Stalls {
		if s.Overlaps(lately) {
			stalled += s.To.Sub(max(s.From, lately.From))
		}
	}
	last := len(n.Flows.Stalls) - 1
	return stalled >= stalledIntervals*n.Interval && last >= 0 && n.Flows.Stalls[last].To > now.Add(-n.Interval)
}

// foldDownLeaves replaces the findings of ports that are down by one for their leaf, if it has no other port.
func (d *Diagnosis) foldDownLeaves(findings []classify.Finding) []classify.Finding {
	for _, leaf := range d.Map.Switches {
		// A capture tells a leaf that has gone from one whose hosts have.
		up := func(p *topology.Port) bool { return p.State != classify.Down }
		if len(leaf.Ports) < 2 || slices.ContainsFunc(leaf.Ports, up) || leaf.Captured != nil && !slices.ContainsFunc(leaf.Ports, d.wasRead) {
			continue
		}
		nodes := leaf.Nodes()
		f := classify.NewFinding(classify.KindLeafDead,
			fmt.Sprintf("The leaf %s has lost its links to all %d nodes under it.", leaf.Label(), len(nodes)))
		f.Suspect, f.Rail, f.Culprit, f.Affected = leaf.Label(), new(leaf.Rail), new(classify.SwitchPart(leaf.ID)), natural.HostList(nodes)
		f.NextStep = "Check that the leaf has power and is running. Until then, drain " + f.Affected + "."
		findings = slices.DeleteFunc(findings, func(o classify.Finding) bool {
			under := o.Kind == classify.KindRailDown && o.Rail != nil && *o.Rail == leaf.Rail && slices.Contains(nodes, o.Suspect)
			if under && (f.Since.IsZero() || o.Since.Before(f.Since)) {
				f.Since = o.Since
			}
			return under || o.Kind == f.Kind && o.Culprit != nil && o.Culprit.String() == leaf.ID
		})
		findings = append(findings, f)
	}
	return findings
}

func (d *Diagnosis) wasRead(p *topology.Port) bool {
	return slices.ContainsFunc(d.nodes, func(n *snapshot.Evidence) bool { return n.Node == p.Node })
}

// foldFilters makes one finding of the nodes' findings that RoCE stops above the leaves, each of which names the routers that it has seen.
func foldFilters(findings []classify.Finding) []classify.Finding {
	isFilter := func(f classify.Finding) bool { return f.Kind == classify.KindRoCEFiltered }
	filters := slices.DeleteFunc(slices.Clone(findings), func(f classify.Finding) bool { return !isFilter(f) })
	if len(filters) < 2 {
		return findings
	}
	one := classify.NewFinding(classify.KindRoCEFiltered,
		"Plain UDP passes between the leaves, and RoCE does not. Traces of RoCE packets stop at several routers.")
	one.Severity, one.Since = filters[0].Severity, filters[0].Since
	one.Candidates = []classify.Part{classify.SwitchPart(classify.AnyLeaf), classify.SwitchPart(classify.AnySpine)}
	if slices.ContainsFunc(filters, func(f classify.Finding) bool { return f.Tier == classify.TierSpine }) {
		one.Tier, one.Candidates = classify.TierSpine, one.Candidates[1:]
	}
	return append(slices.DeleteFunc(findings, isFilter), one)
}
