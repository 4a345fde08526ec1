package fabric

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// This file is about the jobs' class: which it is, what drops it alone, and what rewrites it.

// jobsClasses returns that of each node once, the commonest first.
func jobsClasses(nodes []*snapshot.Evidence) (classes []classify.Class) {
	counts := map[classify.Class]int{}
	for _, n := range nodes {
		if len(n.Classes) > 0 {
			if counts[n.Classes[0]]++; counts[n.Classes[0]] == 1 {
				classes = append(classes, n.Classes[0])
			}
		}
	}
	slices.SortStableFunc(classes, func(a, b classify.Class) int { return counts[b] - counts[a] })
	return classes
}

// dropsOnlyTheClass reports whether class 0 passes in the flows that the part loses.
func (f fault) dropsOnlyTheClass() bool {
	const leastTries = 8
	cells, trials := map[*cell]bool{}, snapshot.Losses{}
	for flow := range f.view.losing(f.fit) {
		if !cells[flow.cell] && flow.known.sure == 0 {
			cells[flow.cell], trials = true, trials.Add(flow.cell.ClassTrials)
		}
	}
	return f.dead && trials.Sent() >= leastTries && 5*trials.Lost() >= 4*trials.Sent()
}

// rewrites places what rewrites the class as if it lost those probes, and reports whether any node has seen that.
func (fa *Fabric) rewrites(d design) (findings []classify.Finding, seen bool) {
	if !slices.ContainsFunc(fa.nodes, func(n *snapshot.Evidence) bool { return n.Rewrites != nil }) {
		return nil, false
	}
	var nodes []*snapshot.Evidence
	for _, n := range fa.nodes {
		nodes = append(nodes, &snapshot.Evidence{Node: n.Node, Rails: n.Rails, Cells: rewritesOf(n)})
	}
	m := newMap(nodes, fa.reading.Cabling)
	m.nameSwitches(fa.reading)
	mo := newModel(m, d)
	mo.ofRewrites = true
	mo.listLeafIngress()
	// A switch rewrites all of the class or none, so anything less is the start or the end of that.
	// It also does so in every round. Flows are probed in turn, so some look rewritten for long after a repair.
	faults, _ := mo.search()
	lastRound := latestArrival(nodes) + 5*d.interval/4
	faults = slices.DeleteFunc(faults, func(f fault) bool { return !f.dead || f.newest > lastRound })
	for _, f := range faults {
		found := f.finding(fa.reading.Time, classify.Class{})
		found.Kind, found.LossRatio, found.Summary = classify.KindClassRewritten, 0, f.rewriteSummary()
		like := classify.NewFinding(found.Kind, "")
		found.Severity, found.NextStep = like.Severity, like.NextStep
		findings = append(findings, found)
	}
	const many = 8
	if len(findings) > many { // then it is the fabric's policy
		one := classify.NewFinding(classify.KindClassRewritten, fmt.Sprintf("%s So do %d other parts.", findings[0].Summary, len(findings)-1))
		one.Since, one.Candidates = findings[0].Since, &classify.List[classify.Part]{switchPart("leaves"), switchPart("spines")}
		affected := map[string]bool{}
		for _, f := range faults {
			maps.Copy(affected, f.nodes)
		}
		one.Affected, findings = natural.HostList(slices.Collect(maps.Keys(affected))), nil
		findings = append(findings, one)
	}
	return findings, true
}

// latestArrival returns the age of the last probe that arrived anywhere, or an hour.
func latestArrival(nodes []*snapshot.Evidence) time.Duration {
	age := time.Hour
	for _, n := range nodes {
		for _, c := range n.Cells {
			for i := range c.Flows {
				if at := c.Flows[i].LastArrival; at > 0 {
					age = min(age, at.Duration())
				}
			}
		}
	}
	return age
}

// rewritesOf returns a node's flows as Rewrites has them. Where it has none, all that arrived kept their class.
func rewritesOf(n *snapshot.Evidence) []snapshot.CellFlows {
	if n.Rewrites != nil {
		return n.Rewrites
	}
	cells := slices.Clone(n.Cells)
	for k := range cells {
		c := &cells[k]
		c.Flows = slices.Clone(c.Flows)
		for i, f := range c.Flows {
			c.Flows[i] = snapshot.Flow{Count: f.Count, Path: f.Path}
			if arrived := func(w snapshot.Window) snapshot.Losses { return snapshot.Losses{f.Small[w][0] - f.Small[w][1], 0} }; !c.ClassUnknown {
				c.Flows[i].Small, c.Flows[i].LastArrival = snapshot.WindowLosses{arrived(snapshot.Short), arrived(snapshot.Medium), arrived(snapshot.Medium)}, f.LastArrival
			}
		}
	}
	return cells
}

// listLeafIngress adds each leaf as something that affects only what its own ports send. That is what a leaf does that does not trust its hosts.
func (mo *model) listLeafIngress() {
	for _, d := range mo.switches {
		if len(d.ports) < 2 {
			continue
		}
		ingress := &part{tier: classify.TierLeaf, lower: d}
		for _, p := range d.ports {
			ingress.cross(upward, &p.flows[upward], 1)
		}
		mo.parts = append(mo.parts, ingress)
	}
}

func (f fault) rewriteSummary() string {
	var how classify.Rewrite
	for flow := range f.view.losing(f.fit) {
		how = flow.cell.Rewrite
	}
	if !f.named() {
		return fmt.Sprintf("Something %s, and several parts would account for the %d flows that it does so in.", how, f.losses)
	}
	return fmt.Sprintf("%s %s. No other part accounts for the %d flows among %d nodes that arrive so.", f.subject(), how, f.losses, len(f.nodes))
}
