package fabric

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/natural"
)

// kind returns the kind of a fault with a culprit.
func (f fault) kind() classify.Kind {
	if f.view.large {
		return classify.KindLargeLost
	}
	kinds := map[classify.Tier][2]classify.Kind{
		classify.TierHost:  {classify.KindNodeLossy, classify.KindNodeIsolated},
		classify.TierNIC:   {classify.KindPortLossy, classify.KindPortDead},
		classify.TierLeaf:  {classify.KindLeafLossy, classify.KindLeafDead},
		classify.TierLink:  {classify.KindLinkLossy, classify.KindLinkDead},
		classify.TierSpine: {classify.KindSpineLossy, classify.KindSpineDrops},
		classify.TierCore:  {classify.KindSpineLossy, classify.KindSpineDrops},
	}[f.tier]
	if f.rivals != nil || f.vague {
		kinds = [2]classify.Kind{classify.KindPathLossy, classify.KindPathDead}
	}
	if f.dead {
		return kinds[1]
	}
	return kinds[0]
}

func (f fault) finding(now time.Time) classify.Finding {
	found := classify.NewFinding(f.kind(), "")
	found.Since, found.LossRatio = now.Add(-f.began).Truncate(time.Second), f.rate()
	what := fmt.Sprintf("loses about %.3g%% of probes", 100*found.LossRatio)
	switch {
	case f.dead:
		what, found.LossRatio = "passes nothing", 1
	case f.view.large:
		what = "loses packets of full size, and passes small ones"
	}
	evidence := fmt.Sprintf("the losses of %d flows among %d nodes", f.flows, len(f.nodes))
	if found.Affected = natural.HostList(f.affected()); f.rivals != nil || f.vague {
		found.Tier, found.Candidates = classify.TierUnknown, new(classify.List[classify.Part](f.parts()))
		found.Summary = fmt.Sprintf("Something %s, and several parts would account for %s.", what, evidence)
		found.NextStep = "Read the drop and error counters of the candidates, or take them out of service one at a time."
		return found
	}
	found.Tier, found.Culprit, found.Suspect = f.tier, &f.Part, f.suspect()
	found.Summary = fmt.Sprintf("%s %s%s. No other part accounts for %s.", f.subject(), what, f.direction(), evidence)
	switch {
	case f.port != nil:
		found.Rail = &f.port.rail
	case f.lower != nil && f.lower.tier == classify.TierLeaf:
		found.Rail = &f.lower.rail
	}
	if f.tier == classify.TierLeaf {
		found.NextStep += " Until then, drain " + found.Affected + "."
	} else if f.kind() == classify.KindSpineDrops {
		found.NextStep = "Take the switch out of ECMP. Until then, jobs hang at random, as each connection keeps to one path."
	}
	return found
}

// affected returns the nodes at or under the part. Above the leaves, it is those whose flows it has hit.
func (f fault) affected() (nodes []string) {
	switch {
	case f.rivals != nil:
	case f.Node != "":
		return []string{f.Node}
	case f.lower != nil:
		for _, p := range f.lower.ports {
			nodes = append(nodes, p.node)
		}
	}
	if nodes == nil {
		return slices.Collect(maps.Keys(f.nodes))
	}
	return nodes
}

func (p *part) suspect() string {
	switch {
	case p.upper != nil:
		return p.lower.label() + " to " + p.upper.label()
	case p.lower != nil:
		return p.lower.label()
	default:
		return p.Node
	}
}

func (p *part) subject() string {
	switch {
	case p.port != nil:
		return fmt.Sprintf("Rail %d of %s", p.port.rail, p.Node)
	case p.upper != nil:
		return "The link from " + p.suspect()
	case p.lower != nil:
		return "The switch " + p.suspect()
	default:
		return "Every rail of " + p.Node
	}
}

// direction is given only for a dead part, as slight loss often misses one direction by chance.
func (f fault) direction() string {
	if !f.dead || len(f.sides) < 2 || min(f.rates[0], f.rates[1]) > 0 || len(f.sides[0]) == 0 || len(f.sides[1]) == 0 {
		return ""
	}
	words := [2]string{" outwards", " inwards"}
	if f.upper != nil {
		words = [2]string{" upwards", " downwards"}
	}
	if f.rates[upward] > 0 {
		return words[upward]
	}
	return words[downward]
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
		if len(leaf.ports) < 2 || slices.ContainsFunc(leaf.ports, func(p *port) bool { return p.state != classify.Down }) {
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
func silentNodes(silent []Silent) []classify.Finding {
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
