package run

import (
	"cmp"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
)

func classifyFleet(reading *snapshot.FleetReading, expect classify.Verdict) *snapshot.Fleet {
	own := *reading
	own.Expect = cmp.Or(expect, reading.Expect)
	return diagnose.Reading(&own)
}

// FleetResult returns a fleet's result as that of a run.
func FleetResult(f *snapshot.Fleet) *snapshot.Result {
	r := &snapshot.Result{
		Source: snapshot.FleetSource, Nodes: []snapshot.NodeSays{}, Switches: f.Switches, Links: f.Links, Notes: f.Notes, Ports: f.Ports,
	}
	r.Status = snapshot.Status{
		Version: f.Version, Time: f.Time, Health: f.Health, Verdict: f.Verdict, Expect: f.Expect, Pending: f.Pending, Unmeasured: f.Unmeasured,
		Mapping: f.Mapping,
		Classes: f.Classes, Findings: f.Findings, Rails: []snapshot.Rail{},
	}
	var names []string
	for _, n := range f.Nodes {
		names = append(names, n.Name)
		r.Nodes = append(r.Nodes, snapshot.NodeSays{
			Name: n.Name, Judgement: classify.Judgement{Verdict: n.Verdict}, Health: n.Health, Leaves: n.Leaves, SeesQueues: n.SeesQueues,
		})
	}
	r.Coverage = new(topology.PathsOf(f).Coverage(names))
	return r
}

// asReading returns a check's flows as a fleet would have read them when the last node stopped probing.
func (r reading) asReading() *snapshot.FleetReading {
	all, known := &snapshot.FleetReading{Expect: r.Expect, Records: r.run.Records}, map[string]bool{}
	add := func(e *snapshot.Evidence) {
		if !known[e.Node] {
			judged := *e
			judged.Verdict, judged.Planes = r.Verdict, r.Planes
			all.Nodes, known[e.Node] = append(all.Nodes, &judged), true
		}
	}
	for _, n := range r.run.Nodes {
		e := n.Flows
		if e == nil || e.Flows == nil {
			e = fromMatrices(n.Evidence.Node, linksOf(n.Evidence), r.Time)
		}
		loaded := *e
		loaded.Bandwidth = &n.Evidence.Bandwidth
		add(&loaded)
		if until := e.Flows.Until.Add(e.Flows.Skew).UTC(); until.After(all.Time) {
			all.Time = until
		}
	}
	if len(r.run.Nodes) > 1 && r.hasFlows() {
		return all
	}
	// What a node alone has heard of its peers helps to place its own losses.
	for _, n := range r.run.Nodes {
		for _, e := range n.Neighbours {
			add(e)
		}
		for _, p := range n.Evidence.Peers {
			if n.Flows == nil {
				add(fromMatrices(p.Node, p.View.Links, r.Time))
			}
			add(factsOf(p.Node))
		}
	}
	all.Time = cmp.Or(all.Time, time.Now())
	return all
}

func (r reading) hasFlows() bool {
	return slices.ContainsFunc(r.run.Nodes, func(n snapshot.NodeRun) bool { return n.Flows != nil })
}

// DiagnoseSoFar takes the evidence of a check that is under way.
func DiagnoseSoFar(nodes []*snapshot.Evidence, records snapshot.Records, goal snapshot.Goal) *diagnose.Diagnosis {
	reading := &snapshot.FleetReading{Nodes: nodes, Records: records}
	for _, e := range nodes {
		if until := e.Flows.Until.Add(e.Flows.Skew).UTC(); until.After(reading.Time) {
			reading.Time = until
		}
	}
	c := diagnose.Open(reading, nil)
	c.Goal, c.Final = goal, true
	return c.Diagnose()
}

// locate has the run diagnosed as a node's or a fleet's evidence is.
func (r reading) locate() {
	c := diagnose.Open(r.asReading(), nil)
	c.Goal, c.Final, c.Direct = r.run.Goal, true, classify.HasNoSwitch(r.Findings)
	if len(r.run.Nodes) == 1 {
		c.Self = r.Node
	}
	own := diagnose.Own{Findings: r.Findings, Verdict: r.Verdict, Expect: r.Expect}
	for _, n := range r.run.Nodes {
		own.SizeSentence = cmp.Or(own.SizeSentence, n.Evidence.LargestPacketSentence())
	}
	f := c.Diagnose().Once(own)
	r.Findings, r.Unmeasured = f.Findings, f.Unmeasured
	if len(r.run.Nodes) > 1 && r.hasFlows() {
		r.Switches, r.Links, r.Notes = f.Switches, f.Links, f.Notes
	} else {
		r.Notes = c.Map.PlanNotes
	}
	r.listPorts(f)
	byName := map[string]snapshot.FleetNode{}
	for _, n := range f.Nodes {
		byName[n.Name] = n
	}
	for i := 0; i < len(r.Nodes) && r.hasFlows(); i++ {
		n := &r.Nodes[i]
		n.Health, n.Leaves = byName[n.Name].Health, byName[n.Name].Leaves
	}
}
