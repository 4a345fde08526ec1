// Package fabric turns the evidence of many nodes into a map of switches and links, and names
// each fault once. Like package classify it is pure: it does no I/O, and reads no clock.
package fabric

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// Fabric is a reading with its map, whose switches can still be given names.
type Fabric struct {
	reading *snapshot.FleetReading
	nodes   []*snapshot.Evidence
	*fabricMap
}

// Map finds the switches and links of a reading.
func Map(r *snapshot.FleetReading) *Fabric {
	nodes := slices.SortedFunc(slices.Values(r.Nodes), func(a, b *snapshot.Evidence) int { return natural.Compare(a.Node, b.Node) })
	return &Fabric{r, nodes, newMap(nodes, r.Cabling)}
}

// Classify returns the map, the verdict and the findings. It can be called once.
func (fa *Fabric) Classify() *snapshot.Fleet { return fa.Conclude(nil) }

// Conclude is Classify for a check, which has no later reading to wait for. It takes the findings of
// the check's matrices, and keeps those that the flows do not account for.
func (fa *Fabric) Conclude(ofMatrices []classify.Finding) *snapshot.Fleet {
	r, design := fa.reading, designOf(fa.nodes)
	fa.nameSwitches(r)
	faults, pending := newModel(fa.fabricMap, design).search()

	fleet := &snapshot.Fleet{Version: snapshot.Version, Time: r.Time, Verdict: design.verdict, Expect: r.Expect, Classes: jobsClasses(fa.nodes)}
	rewrites, seen := fa.rewrites(design)
	findings := slices.Concat(r.Findings, silentNodes(r.Silent), drift(fa.nodes), rewrites)
	for _, f := range faults {
		findings = append(findings, f.finding(r.Time, append(slices.Clip(fleet.Classes), classify.Class{})[0]))
	}
	told, leftOut := fa.fromNodes(fa.nodes, design, faults)
	told = append(told, fa.unaccounted(ofMatrices, design, faults)...)
	told = slices.DeleteFunc(told, func(f classify.Finding) bool {
		return f.Kind == classify.KindClassRewritten && (rewrites != nil || seen && ofMatrices == nil)
	})
	fleet.Findings = withoutSymptoms(classify.Merge(fa.addMiscabled(fa.foldDownLeaves(foldFilters(append(findings, told...))))))
	// Nodes may see a fault that nothing here accounts for.
	fleet.Pending = pending || leftOut && len(faults) == 0
	fleet.Health = fleet.Condition().Health()
	fa.markCulprits(fleet.Findings)
	fa.describe(fleet)
	fa.describeCabling(fleet, r.Cabling)
	fleet.Ports = fa.describePorts(fleet.Findings)
	fleet.Nodes = describeNodes(fa.nodes, r.Silent, fa.fabricMap, fleet.Findings)
	if without := slices.DeleteFunc(slices.Clone(fa.nodes), func(n *snapshot.Evidence) bool { return n.Cells != nil }); len(without) > 0 {
		fleet.Notes = append(fleet.Notes, fmt.Sprintf("%d of %d nodes run a release that keeps no flows. Their own findings are shown where the others' flows show none.", len(without), len(fa.nodes)))
	}
	return fleet
}

// Describe returns the map and the ports with findings that were made elsewhere, and looks for no fault.
func (fa *Fabric) Describe(findings []classify.Finding) *snapshot.Fleet {
	newModel(fa.fabricMap, designOf(fa.nodes))
	fa.markCulprits(findings)
	fleet := &snapshot.Fleet{Findings: findings, Ports: fa.describePorts(findings), Nodes: describeNodes(fa.nodes, nil, fa.fabricMap, findings)}
	fa.describe(fleet)
	return fleet
}

// A design is the reach that most conclusive nodes have.
type design struct {
	verdict classify.Verdict
	planes  [][]int
	// interval is the longest of any node.
	interval time.Duration
	// inClass0 holds the pairs of rails between which class 0 passes where the jobs' class does not.
	inClass0 map[classify.Pair]bool
}

func designOf(nodes []*snapshot.Evidence) (usual design) {
	var interval time.Duration
	votes, most, voters := map[string]int{}, 0, 0
	for _, n := range nodes {
		if interval = max(interval, n.Interval); !n.Verdict.Conclusive() {
			continue
		}
		key := fmt.Sprint(n.Verdict, n.Planes)
		if votes[key], voters = votes[key]+1, voters+1; votes[key] > most {
			usual, most = design{verdict: n.Verdict, planes: n.Planes}, votes[key]
		}
	}
	if 2*most <= voters {
		usual = design{verdict: classify.Inconclusive}
	}
	usual.inClass0 = map[classify.Pair]bool{}
	for _, n := range nodes {
		for i := range n.Cells {
			if c := &n.Cells[i]; c.ClassTrials.Lost() > 0 {
				usual.inClass0[classify.Pair{Src: c.Src, Dst: c.Dst}] = true
			}
		}
	}
	usual.interval = cmp.Or(interval, 5*time.Second)
	return usual
}

func (d design) carries(src, dst int) bool {
	return src == dst || d.verdict == classify.FullMesh || d.inClass0[classify.Pair{Src: src, Dst: dst}] ||
		slices.ContainsFunc(d.planes, func(plane []int) bool { return slices.Contains(plane, src) && slices.Contains(plane, dst) })
}

func describeNodes(nodes []*snapshot.Evidence, silent []snapshot.SilentNode, m *fabricMap, findings []classify.Finding) []snapshot.FleetNode {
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
		all = append(all, snapshot.FleetNode{Name: s.Name, Verdict: classify.Inconclusive, Health: classify.HealthUnknown, Error: s.Error})
	}
	slices.SortStableFunc(all, func(a, b snapshot.FleetNode) int { return natural.Compare(a.Name, b.Name) })
	return all
}
