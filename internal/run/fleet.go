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
	r := &snapshot.Result{Source: snapshot.FleetSource, Nodes: []snapshot.NodeSays{}, Switches: f.Switches, Links: f.Links, Notes: f.Notes}
	r.Status = snapshot.Status{
		Version: f.Version, Time: f.Time, Health: f.Health, Verdict: f.Verdict, Expect: f.Expect, Pending: f.Pending, Findings: f.Findings, Rails: []snapshot.Rail{},
	}
	for _, n := range f.Nodes {
		r.Nodes = append(r.Nodes, snapshot.NodeSays{Name: n.Name, Judgement: classify.Judgement{Verdict: n.Verdict}, Health: n.Health, Leaves: n.Leaves})
	}
	return r
}
