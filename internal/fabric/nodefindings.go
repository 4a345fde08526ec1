package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// This file takes over what the nodes have found by themselves, once each.

// fromNodes returns the nodes' own findings that the flows cannot replace, and whether it left out a critical one.
func (m *fabricMap) fromNodes(nodes []*snapshot.Evidence, d design, faults []fault) (findings []classify.Finding, leftOut bool) {
	for _, n := range nodes {
		for _, f := range n.Findings {
			switch {
			case f.Kind == classify.KindPeerUnreachable: // the fleet has asked that node itself
			case comparedByFleet(f):
			case apart(f, d, faults), n.Cells == nil && !m.accountedFor(f, faults):
				findings = append(findings, f)
			default:
				leftOut = leftOut || f.Severity == classify.Critical
			}
		}
	}
	return findings, leftOut
}

func (m *fabricMap) unaccounted(findings []classify.Finding, d design, faults []fault) []classify.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f classify.Finding) bool {
		return comparedByFleet(f) || !apart(f, d, faults) && m.accountedFor(f, faults)
	})
}

// apart reports whether a finding is about a host, the design, or a method that the flows are not of.
func apart(f classify.Finding, d design, faults []fault) bool {
	return !located(f) || f.Kind == classify.KindRoCEFiltered && d.verdict != classify.FullMesh ||
		len(faults) == 0 && slices.Contains([]classify.Kind{classify.KindNothingEchoes, classify.KindMethodsDisagree, classify.KindPeerSetAside}, f.Kind) ||
		f.Kind == classify.KindClassDropped && f.Derived
}

// accountedFor reports whether a finding of the matrices may be about one of the faults. One that
// names a host or a port is another fault, unless that part or its leaf is among the candidates.
func (m *fabricMap) accountedFor(f classify.Finding, faults []fault) bool {
	if f.Culprit == nil || f.Culprit.Node == "" {
		return len(faults) > 0
	}
	return slices.ContainsFunc(m.byNode[f.Culprit.Node], func(p *port) bool {
		return (f.Culprit.Rail == nil || *f.Culprit.Rail == p.rail) && slices.ContainsFunc(faults, func(one fault) bool {
			return slices.ContainsFunc(one.candidates(), func(c *part) bool { return c.port == p || c.contains(&part{node: p.node, port: p}) })
		})
	})
}

// located reports whether a node's finding is one that the fleet works out better from the flows.
func located(f classify.Finding) bool {
	return slices.Contains([]classify.Kind{
		classify.KindNodeIsolated, classify.KindPortDead, classify.KindPortLossy, classify.KindLeafDead, classify.KindLeafLossy,
		classify.KindRailIsolated, classify.KindSpineDrops, classify.KindLargeLost, classify.KindPathDead, classify.KindPathLossy,
		classify.KindRagged, classify.KindPeersDisagree, classify.KindPeerSetAside, classify.KindMethodsDisagree,
		classify.KindNothingEchoes, classify.KindRoCEFiltered, classify.KindNodeLossy, classify.KindFlapping, classify.KindClassDropped,
	}, f.Kind)
}

// foldDownLeaves replaces the findings of ports that are down by one for their leaf, if it has no other port.
func (m *fabricMap) foldDownLeaves(findings []classify.Finding) []classify.Finding {
	for _, leaf := range m.switches {
		if len(leaf.ports) < 2 || slices.ContainsFunc(leaf.ports, func(p *port) bool { return p.State != classify.Down }) {
			continue
		}
		var nodes []string
		for _, p := range leaf.ports {
			nodes = append(nodes, p.node)
		}
		f := classify.NewFinding(classify.KindLeafDead, fmt.Sprintf("The leaf %s has lost its links to all %d nodes under it.", leaf.label(), len(nodes)))
		f.Suspect, f.Rail, f.Culprit, f.Affected = leaf.label(), &leaf.rail, new(switchPart(leaf.id)), natural.HostList(nodes)
		f.NextStep = "Check that the leaf has power and is running. Until then, drain " + f.Affected + "."
		findings = slices.DeleteFunc(findings, func(o classify.Finding) bool {
			under := o.Kind == classify.KindRailDown && o.Rail != nil && *o.Rail == leaf.rail && slices.Contains(nodes, o.Suspect)
			if under && (f.Since.IsZero() || o.Since.Before(f.Since)) {
				f.Since = o.Since
			}
			return under || o.Kind == f.Kind && o.Culprit != nil && o.Culprit.String() == leaf.id
		})
		findings = append(findings, f)
	}
	return findings
}

// foldFilters makes one finding of the nodes' findings that RoCE stops above the leaves, each of which names the routers that it has seen.
func foldFilters(findings []classify.Finding) []classify.Finding {
	isFilter := func(f classify.Finding) bool { return f.Kind == classify.KindRoCEFiltered }
	filters := classify.Merge(slices.DeleteFunc(slices.Clone(findings), func(f classify.Finding) bool { return !isFilter(f) }))
	if len(filters) < 2 {
		return findings
	}
	one := classify.NewFinding(classify.KindRoCEFiltered, "Plain UDP passes between the leaves, and RoCE does not. Traces of RoCE packets stop at several routers.")
	one.Severity, one.Since, one.Candidates = filters[0].Severity, filters[0].Since, &classify.List[classify.Part]{switchPart("leaves"), switchPart("spines")}
	if slices.ContainsFunc(filters, func(f classify.Finding) bool { return f.Tier == classify.TierSpine }) {
		one.Tier, one.Candidates = classify.TierSpine, &classify.List[classify.Part]{switchPart("spines")}
	}
	return append(slices.DeleteFunc(findings, isFilter), one)
}

// withoutSymptoms takes findings with the worst first. It drops the losses whose cause a node has found, and
// a finding that another node has only graded lower.
func withoutSymptoms(findings []classify.Finding) []classify.Finding {
	var causes []classify.Part
	for _, f := range findings {
		switch f.Kind {
		case classify.KindARPFlux, classify.KindPortStalled, classify.KindRailDown, classify.KindLinkFlapping:
			causes = append(causes, f.Parts()...)
		case classify.KindRoCEFiltered:
			causes = append(causes, switchPart("spines"))
		}
	}
	graded := map[classify.Key]classify.Severity{}
	return slices.DeleteFunc(findings, func(f classify.Finding) bool {
		key := f.Key()
		key.Severity = ""
		graded[key] = cmp.Or(graded[key], f.Severity)
		losses := []classify.Kind{classify.KindPortDead, classify.KindPathDead, classify.KindPortLossy, classify.KindFlapping}
		symptom := f.LossRatio > 0 && slices.Contains(losses, f.Kind) &&
			slices.ContainsFunc(causes, func(cause classify.Part) bool { return cause.Within(f.Parts()) })
		return symptom || graded[key] != f.Severity
	})
}

// silentNodes returns one finding for all the nodes that could not be read.
func silentNodes(silent []snapshot.SilentNode) []classify.Finding {
	if len(silent) == 0 {
		return nil
	}
	var names []string
	for _, s := range silent {
		names = append(names, s.Name)
	}
	f := classify.NewFinding(classify.KindNodeUnreachable, "")
	f.Affected = natural.HostList(names)
	f.Summary = fmt.Sprintf("No answer from %s. For %s, the error is: %s.", f.Affected, silent[0].Name, strings.TrimSuffix(cmp.Or(silent[0].Error, "none"), "."))
	if len(silent) == 1 {
		f.Suspect, f.Culprit = names[0], &classify.Part{Type: classify.PartHost, Node: names[0]}
	}
	return []classify.Finding{f}
}
