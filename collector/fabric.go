package collector

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

const maxFindings, maxCandidates = 50, 16

type fabric struct {
	node, health, stale, verdict, confirmed, expected, changed, shape, reachable, finding, candidate, nextStep family
}

func newFabric(c *catalog) fabric {
	return fabric{
		node:      c.gauge("node_info", "1, with the name that the peer and suspect labels use for this node.", "nodename"),
		health:    c.gauge("health", "1 for the node's health, 0 for each other: ok, degraded, failed or unknown.", "health"),
		stale:     c.gauge("status_stale", "1 when no round has ended for so long that there is no verdict and no finding."),
		verdict:   c.gauge("fabric_verdict", "1 for the current verdict, 0 for each other.", "verdict"),
		confirmed: c.gauge("fabric_verdict_confirmed", "1 when two RDMA methods agree on the verdict, each with its control."),
		expected:  c.gauge("fabric_expected_verdict", "1 for the verdict given to --fabric.expect.", "verdict"),
		changed:   c.gauge("fabric_verdict_changed_timestamp_seconds", "When the verdict last changed."),
		shape:     c.gauge("matrix_shape", "1 for the current shape of a peer's matrix, 0 for each other.", "peer", "method", "shape"),
		reachable: c.gauge("cell_reachable_ratio", "Passes over known results for a cell, across peers. Absent with none.", "method",
			"src_rail", "dst_rail"),
		finding: findingFamily(c),
		nextStep: c.gauge("finding_kind_info", "1 for the kinds of the worst few findings, with the usual next step, which alerts quote.",
			"kind", "next_step"),
		candidate: c.gauge("finding_candidate", "1 for each node or leaf address that could be the suspect of a path_dead, path_lossy "+
			"or unplaced flapping on one rail. The fault label numbers the findings.",
			"kind", "rail", "fault", "suspect"),
	}
}

func findingFamily(c *catalog) family {
	return c.gauge("finding", "1 while a finding holds. At most 50, worst first.", "kind", "severity", "fault_tier", "suspect", "rail")
}

func collectFindings(f family, findings []classify.Finding, out chan<- prometheus.Metric) {
	exported := map[classify.Key]bool{}
	for _, finding := range findings {
		// Faults with no suspect may have the same labels.
		if k := finding.Key(); !exported[k] && len(exported) < maxFindings {
			exported[k] = true
			out <- f.of(1, string(k.Kind), string(k.Severity), string(k.Tier), k.Suspect, k.Rail)
		}
	}
}

func (f fabric) collectKinds(findings []classify.Finding, out chan<- prometheus.Metric) {
	const most = 6
	seen := map[classify.Kind]bool{}
	for _, finding := range findings {
		if finding.Severity.AtLeast(classify.Warning) && !seen[finding.Kind] && len(seen) < most {
			entry, _ := finding.Kind.Entry()
			seen[finding.Kind] = true
			out <- f.nextStep.of(1, string(finding.Kind), entry.NextStep)
		}
	}
}

func collectHealth(f family, health classify.Health, out chan<- prometheus.Metric) {
	for _, h := range classify.Healths() {
		out <- f.of(truth(h == health), string(h))
	}
}

// collectCandidates lets an alert rule tell whether a culprit that another node has named
// accounts for an unplaced finding. It exports all of them or none, as a rule must not take a
// finding that is left out for one that is explained.
func (f fabric) collectCandidates(s *snapshot.Status, out chan<- prometheus.Metric) {
	var all []prometheus.Metric
	for number, finding := range s.Findings {
		if finding.Rail == nil || !finding.Unplaced() {
			continue
		}
		for _, suspect := range possibleSuspects(s.Evidence, finding) {
			all = append(all, f.candidate.of(1, string(finding.Kind), finding.Key().Rail, strconv.Itoa(number), suspect))
		}
	}
	if len(all) <= maxCandidates {
		for _, m := range all {
			out <- m
		}
	}
}

// possibleSuspects returns what a finding's candidates would be called as suspects. A leaf
// goes by the gateway of a node under it.
func possibleSuspects(e classify.Evidence, f classify.Finding) []string {
	nodes := []classify.Node{e.Node}
	for _, p := range e.Peers {
		nodes = append(nodes, p.Node)
	}
	var suspects []string
	for _, part := range f.Parts() {
		for _, n := range nodes {
			if *f.Rail < len(n.Rails) && n.Rails[*f.Rail].Gateway.IsValid() && part.String() == fmt.Sprintf("leaf-r%d-%s", *f.Rail, n.Name) {
				suspects = append(suspects, n.Rails[*f.Rail].Gateway.String())
			}
		}
		if part.Type == classify.PartPort {
			suspects = append(suspects, part.Node)
		}
	}
	if suspects == nil {
		return []string{""} // so that the finding is known to be unexplained
	}
	return slices.Compact(slices.Sorted(slices.Values(suspects)))
}

func (f fabric) collect(s *snapshot.Status, out chan<- prometheus.Metric) bool {
	out <- f.node.of(1, s.Node)
	collectHealth(f.health, s.Health, out)
	out <- f.stale.of(truth(s.Stale))
	for _, v := range classify.Verdicts() {
		out <- f.verdict.of(truth(v == s.Verdict), string(v))
	}
	out <- f.confirmed.of(truth(s.Confirmed))
	if s.Expect != "" {
		out <- f.expected.of(1, string(s.Expect))
	}
	if !s.Changed.At.IsZero() {
		out <- f.changed.of(float64(s.Changed.At.UnixMilli()) / 1000)
	}
	collectFindings(f.finding, s.Findings, out)
	f.collectCandidates(s, out)
	f.collectKinds(s.Findings, out)
	f.collectMatrices(s.Matrices, out)
	return true
}

func (f fabric) collectMatrices(matrices []snapshot.Matrix, out chan<- prometheus.Metric) {
	type cell struct {
		method classify.Method
		classify.Pair
	}
	type votes struct{ passed, known float64 }
	cells := map[cell]votes{}
	for _, m := range matrices {
		for _, shape := range classify.Shapes() {
			out <- f.shape.of(truth(shape == m.Shape), m.Peer, string(m.Method), string(shape))
		}
		for p, c := range m.All {
			if key := (cell{m.Method, p}); c.Result != classify.Unknown {
				cells[key] = votes{cells[key].passed + truth(c.Result == classify.Pass), cells[key].known + 1}
			}
		}
	}
	for c, v := range cells {
		out <- f.reachable.of(v.passed/v.known, string(c.method), strconv.Itoa(c.Src), strconv.Itoa(c.Dst))
	}
}
