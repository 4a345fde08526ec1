// Package fabric turns the evidence of many nodes into a map of switches and links, and names
// each fault once. Like package classify it is pure: it does no I/O, and reads no clock.
package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/natural"
	"github.com/railscope/railscope/internal/snapshot"
)

// Input is all that was read of a fleet.
type Input struct {
	Time   time.Time
	Nodes  []*snapshot.Evidence
	Silent []Silent
	Expect classify.Verdict
	Names  Names
}

// Silent is a node that could not be read.
type Silent struct{ Name, Error string }

// Classify returns the fleet's map, verdict and findings.
func Classify(in Input) *snapshot.Fleet {
	nodes := slices.SortedFunc(slices.Values(in.Nodes), func(a, b *snapshot.Evidence) int { return natural.Compare(a.Node, b.Node) })
	design, interval := designOf(nodes)
	m := newMap(nodes, in.Names)
	faults, pending := newModel(m, design.carries).search(interval)

	fleet := &snapshot.Fleet{Version: snapshot.Version, Time: in.Time, Verdict: design.verdict, Expect: in.Expect, Pending: pending}
	m.describe(fleet)
	findings := silentNodes(in.Silent)
	for _, f := range faults {
		findings = append(findings, f.finding(in.Time))
	}
	told, leftOut := fromNodes(nodes, design, faults)
	fleet.Findings = classify.Merge(m.foldDownLeaves(append(findings, told...)))
	// Nodes see a fault that nothing here accounts for.
	fleet.Pending = fleet.Pending || leftOut && len(faults) == 0
	fleet.Health = classify.Condition{Verdict: fleet.Verdict, Expect: in.Expect, Findings: fleet.Findings, Incomplete: fleet.Pending}.Health()
	fleet.Nodes = describeNodes(nodes, in.Silent, m, fleet.Findings)
	if without := slices.DeleteFunc(slices.Clone(nodes), func(n *snapshot.Evidence) bool { return n.Cells != nil }); len(without) > 0 {
		fleet.Notes = append(fleet.Notes, fmt.Sprintf("%d of %d nodes run a release that keeps no flows. Their own findings are shown where the others' flows show none.", len(without), len(nodes)))
	}
	return fleet
}

// A design is the reach that most conclusive nodes have.
type design struct {
	verdict classify.Verdict
	planes  [][]int
}

func designOf(nodes []*snapshot.Evidence) (usual design, interval time.Duration) {
	votes, most, voters := map[string]int{}, 0, 0
	for _, n := range nodes {
		if interval = max(interval, n.Interval); !n.Verdict.Conclusive() {
			continue
		}
		key := fmt.Sprint(n.Verdict, n.Planes)
		if votes[key], voters = votes[key]+1, voters+1; votes[key] > most {
			usual, most = design{n.Verdict, n.Planes}, votes[key]
		}
	}
	if 2*most <= voters {
		usual = design{verdict: classify.Inconclusive}
	}
	return usual, cmp.Or(interval, 5*time.Second)
}

func (d design) carries(src, dst int) bool {
	return src == dst || d.verdict == classify.FullMesh ||
		slices.ContainsFunc(d.planes, func(plane []int) bool { return slices.Contains(plane, src) && slices.Contains(plane, dst) })
}

// fromNodes returns the nodes' own findings that the flows cannot replace, and whether it left out a critical one.
func fromNodes(nodes []*snapshot.Evidence, d design, faults []fault) (findings []classify.Finding, leftOut bool) {
	for _, n := range nodes {
		for _, f := range n.Findings {
			// These describe the design, or a method that the flows are not of.
			apart := f.Kind == classify.KindRoCEFiltered && d.verdict != classify.FullMesh ||
				len(faults) == 0 && slices.Contains([]classify.Kind{classify.KindNothingEchoes, classify.KindMethodsDisagree, classify.KindPeerSetAside}, f.Kind)
			switch {
			case f.Kind == classify.KindPeerUnreachable: // the fleet has asked that node itself
			case !located(f), apart, n.Cells == nil && len(faults) == 0:
				findings = append(findings, f)
			default:
				leftOut = leftOut || f.Severity == classify.Critical
			}
		}
	}
	return findings, leftOut
}

func describeNodes(nodes []*snapshot.Evidence, silent []Silent, m *fabricMap, findings []classify.Finding) []snapshot.FleetNode {
	own := map[string][]classify.Finding{}
	for _, f := range findings {
		if f.Culprit != nil {
			own[f.Culprit.Node] = append(own[f.Culprit.Node], f)
		}
	}
	all := []snapshot.FleetNode{}
	for _, n := range nodes {
		health := classify.Condition{Verdict: cmp.Or(n.Verdict, classify.Inconclusive), Findings: own[n.Node]}.Health()
		all = append(all, snapshot.FleetNode{Name: n.Node, Verdict: cmp.Or(n.Verdict, classify.Inconclusive), Health: health, Leaves: m.leavesOf(n.Node)})
	}
	for _, s := range silent {
		all = append(all, snapshot.FleetNode{Name: s.Name, Verdict: classify.Inconclusive, Health: classify.HealthUnknown})
	}
	slices.SortStableFunc(all, func(a, b snapshot.FleetNode) int { return natural.Compare(a.Name, b.Name) })
	return all
}
