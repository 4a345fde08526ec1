// Package run saves and loads the evidence of a check, and draws the conclusions from it,
// whether it is fresh or saved.
package run

import (
	"cmp"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A reading is a run with what has been concluded from it so far.
type reading struct {
	*snapshot.Result
	run *snapshot.Run
	// first is the node whose rails the advice is for.
	first snapshot.NodeRun
}

// Conclude classifies a run afresh. An expected verdict overrides the saved one.
func Conclude(run *snapshot.Run, expect classify.Verdict) *snapshot.Result {
	if run.Source == snapshot.FleetSource {
		result := FleetResult(classifyFleet(run.Fleet, expect))
		result.Release = run.Release
		return result
	}
	r := reading{
		run: run, Result: &snapshot.Result{
			Source: run.Source, Partial: run.Partial, Release: run.Release, Settings: run.Settings, Goal: run.Goal,
			Nodes: []snapshot.NodeSays{},
		},
	}
	if len(run.Nodes) > 0 {
		r.first = run.Nodes[0]
	}
	expect = cmp.Or(expect, r.first.Evidence.Expect)
	var evidence []classify.Evidence
	for _, n := range run.Nodes {
		n.Evidence.Expect = expect
		evidence = append(evidence, n.Evidence)
	}
	all, each := classify.Combine(evidence)
	r.Status = snapshot.Status{
		Version: snapshot.Version, Node: r.first.Evidence.Node.Name, Time: cmp.Or(run.Ended, run.Started),
		Verdict: all.Verdict, Confirmed: all.Confirmed, Planes: all.Planes, Expect: expect, Classes: r.classes(), Findings: all.Findings,
		Rails: append([]snapshot.Rail{}, r.first.Rails...), Excluded: r.first.Excluded, GPUs: r.first.GPUs,
	}
	for i, e := range evidence {
		if i == 0 {
			r.Peers, r.Topology = each[0].Peers, each[0].Topology
		}
		r.add(e, each[i].Judgement)
	}
	r.locate()
	for i := range r.Findings {
		r.Findings[i].Since = run.Started // a run cannot tell how much older a fault is
	}
	condition := r.Condition()
	condition.Incomplete = condition.Incomplete || run.Partial
	r.Health = condition.Health()
	r.Advice, r.Questions, r.AskOperator = r.advice(), r.questions(), r.askOperator()
	return r.Result
}

func (r reading) add(e classify.Evidence, says classify.Judgement) {
	name := e.Node.Name
	r.Nodes = append(r.Nodes, snapshot.NodeSays{Name: name, Judgement: says})
	for _, m := range snapshot.Matrices(e) {
		m.Node = name
		r.Matrices = append(r.Matrices, m)
	}
	for _, s := range e.Sweeps {
		r.Sweeps = append(r.Sweeps, snapshot.SweepSays{Node: name, Sweep: s, Outcome: s.Outcome(), Summary: s.Sentence()})
	}
	if e.Bandwidth.Peer != "" {
		r.Bandwidth = append(r.Bandwidth, snapshot.NodeRates{Node: name, Bandwidth: e.Bandwidth})
	}
}

// working returns a value of the knob with which RDMA crosses rails.
func (r reading) working(knob classify.Knob) (value int, ok bool) {
	if slices.ContainsFunc(r.Findings, func(f classify.Finding) bool { return f.Kind == classify.KindClassDropped }) {
		return 0, false // the jobs' class needs a repair, and no other class has its queue
	}
	for _, s := range r.Sweeps {
		if s.Knob == knob && s.Outcome == classify.Works && r.Verdict.Below(classify.FullMesh) {
			return s.Values(classify.Pass)[0], true
		}
	}
	return 0, false
}

// classes returns those that the first node probed. The first release saved one, and not where it came from.
func (r reading) classes() []classify.Class {
	if r.first.Evidence.Classes != nil || r.run.Source != snapshot.Railscope {
		return r.first.Evidence.Classes
	}
	return []classify.Class{{TClass: r.first.TClass, SL: r.first.SL}}
}
