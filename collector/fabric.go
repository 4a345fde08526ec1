package collector

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

const maxFindings = 50

type fabric struct {
	node, verdict, confirmed, expected, changed, shape, reachable, finding family
}

func newFabric(c *catalog) fabric {
	return fabric{
		node:      c.gauge("node_info", "1, with the name that the peer and suspect labels use for this node.", "nodename"),
		verdict:   c.gauge("fabric_verdict", "1 for the current verdict, 0 for each other.", "verdict"),
		confirmed: c.gauge("fabric_verdict_confirmed", "1 when two RDMA methods agree on the verdict, each with its control."),
		expected:  c.gauge("fabric_expected_verdict", "1 for the verdict given to --fabric.expect.", "verdict"),
		changed:   c.gauge("fabric_verdict_changed_timestamp_seconds", "When the verdict last changed."),
		shape:     c.gauge("matrix_shape", "1 for the current shape of a peer's matrix, 0 for each other.", "peer", "method", "shape"),
		reachable: c.gauge("cell_reachable_ratio", "Passes over known results for a cell, across peers. Absent with none.", "method", "src_rail", "dst_rail"),
		finding:   findingFamily(c),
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

func (f fabric) collect(s *snapshot.Status, out chan<- prometheus.Metric) bool {
	out <- f.node.of(1, s.Node)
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
