package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/natural"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file takes over what the nodes have found by themselves, once each.

// fromNodes returns the nodes' own findings that the flows cannot replace, and whether it left out a critical one.
func fromNodes(nodes []*snapshot.Evidence, d design, faults []fault) (findings []classify.Finding, leftOut bool) {
	for _, n := range nodes {
		for _, f := range n.Findings {
			// These describe the design, or a method that the flows are not of.
			apart := f.Kind == classify.KindRoCEFiltered && d.verdict != classify.FullMesh ||
				len(faults) == 0 && slices.Contains([]classify.Kind{classify.KindNothingEchoes, classify.KindMethodsDisagree, classify.KindPeerSetAside}, f.Kind)
			switch {
			case f.Kind == classify.KindPeerUnreachable: // the fleet has asked that node itself
			case comparedByFleet(f):
			case !located(f), apart, n.Cells == nil && len(faults) == 0:
				findings = append(findings, f)
			default:
				leftOut = leftOut || f.Severity == classify.Critical
			}
		}
	}
	return findings, leftOut
}

// located reports whether a node's finding is one that the fleet works out better from the flows.
func located(f classify.Finding) bool {
	return slices.Contains([]classify.Kind{
		classify.KindNodeIsolated, classify.KindPortDead, classify.KindPortLossy, classify.KindLeafDead, classify.KindLeafLossy,
		classify.KindRailIsolated, classify.KindSpineDrops, classify.KindLargeLost, classify.KindPathDead, classify.KindPathLossy,
		classify.KindRagged, classify.KindPeersDisagree, classify.KindPeerSetAside, classify.KindMethodsDisagree,
		classify.KindNothingEchoes, classify.KindRoCEFiltered,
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
