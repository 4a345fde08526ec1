package run

import (
	"cmp"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric"
	"github.com/railscope/railscope/internal/snapshot"
)

func classifyFleet(reading *snapshot.FleetReading, expect classify.Verdict) *snapshot.Fleet {
	own := *reading
	own.Expect = cmp.Or(expect, reading.Expect)
	return fabric.Map(&own).Classify()
}

// FleetResult returns a fleet's result as that of a run.
func FleetResult(f *snapshot.Fleet) *snapshot.Result {
	r := &snapshot.Result{Source: snapshot.FleetSource, Nodes: []snapshot.NodeSays{}, Switches: f.Switches, Links: f.Links, Notes: f.Notes, Ports: f.Ports}
	r.Status = snapshot.Status{
		Version: f.Version, Time: f.Time, Health: f.Health, Verdict: f.Verdict, Expect: f.Expect, Pending: f.Pending, Classes: f.Classes, Findings: f.Findings, Rails: []snapshot.Rail{},
	}
	var names []string
	for _, n := range f.Nodes {
		names = append(names, n.Name)
		r.Nodes = append(r.Nodes, snapshot.NodeSays{Name: n.Name, Judgement: classify.Judgement{Verdict: n.Verdict}, Health: n.Health, Leaves: n.Leaves})
	}
	r.Coverage = new(fabric.PathsOf(f).Coverage(names))
	return r
}

func flowsOf(run *snapshot.Run) (flows []*snapshot.Evidence) {
	for _, n := range run.Nodes {
		if n.Flows != nil {
			flows = append(flows, n.Flows)
		}
	}
	return flows
}

// locate has the flows of a rendezvous classified as a fleet's are. What the
// matrices have shown stays only where the flows do not account for it.
func (r reading) locate() {
	all := &snapshot.FleetReading{Time: r.Time, Expect: r.Expect}
	for _, e := range flowsOf(r.run) {
		judged := *e
		judged.Verdict, judged.Planes = r.Verdict, r.Planes
		all.Nodes = append(all.Nodes, &judged)
	}
	if len(all.Nodes) == 0 {
		r.listPortsWithoutFlows()
		return
	}
	var f *snapshot.Fleet
	if len(all.Nodes) == 1 { // a node's own matrices place more than its few flows do
		all.Nodes = append(all.Nodes, peersOf(r.first)...)
		f = fabric.Map(all).Describe(r.Findings)
	} else {
		f = fabric.Map(all).Conclude(r.Findings)
		r.Findings, r.Switches, r.Links, r.Notes = f.Findings, f.Switches, f.Links, f.Notes
	}
	r.listPorts(f)
	byName := map[string]snapshot.FleetNode{}
	for _, n := range f.Nodes {
		byName[n.Name] = n
	}
	for i, n := range r.Nodes {
		r.Nodes[i].Health, r.Nodes[i].Leaves = byName[n.Name].Health, byName[n.Name].Leaves
	}
}
