package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// A stored series holds from one second to another, and answers the queries that have its word.
type stored struct {
	word     string
	from, to int64
	labels   string
}

// A store evaluates on a grid of its own, as Thanos does. The queries themselves meet a real Prometheus in the lab.
type store struct {
	prometheus.API
	series   []stored
	warnings prometheus.Warnings
}

func (s store) QueryRange(_ context.Context, query string, r prometheus.Range, _ ...prometheus.Option) (
	model.Value, prometheus.Warnings, prometheus.Infos, error,
) {
	var matrix model.Matrix
	for _, one := range s.series {
		stream := &model.SampleStream{Metric: model.Metric{}}
		for label := range strings.FieldsSeq(one.labels) {
			name, value, _ := strings.Cut(label, "=")
			stream.Metric[model.LabelName(name)] = model.LabelValue(value)
		}
		step, back := int64(r.Step.Seconds()), int64(0)
		if strings.Contains(query, "max_over_time") {
			back = step - 1
		}
		for at := r.Start.Unix() / step * step; at <= r.End.Unix(); at += step {
			if at >= one.from && at-back <= one.to {
				stream.Values = append(stream.Values, model.SamplePair{Timestamp: model.TimeFromUnix(at), Value: 1})
			}
		}
		chosen := !strings.Contains(query, `cluster="`) || strings.Contains(query, fmt.Sprintf("cluster=%q", stream.Metric["cluster"]))
		if strings.Contains(query, one.word) && chosen {
			matrix = append(matrix, stream) // with no values too
		}
	}
	return matrix, s.warnings, nil, nil
}

func TestThePast(t *testing.T) {
	const start, end, always = 100_003, 700_000, 1_000_000 // a week
	verdict := func(labels string) stored { return stored{"verdict", 0, always, labels} }
	nodes, fleet := []stored{verdict("nodename=a.example"), verdict("nodename=b")}, stored{"nodes_read", 0, always, ""}
	with := func(more ...stored) []stored { return slices.Concat(nodes, []stored{fleet}, more) }
	leaf := func(from, to int64) stored {
		return stored{"node_finding", from, to, "nodename=b kind=leaf_dead severity=critical fault_tier=leaf suspect=leaf02"}
	}
	ofFleet := func(labels string) stored { return stored{"node_finding", 0, always, labels} }
	ofNode := func(suspect string) stored {
		return stored{"railscope_finding", 0, always, "nodename=a kind=port_dead severity=critical fault_tier=nic suspect=" + suspect}
	}
	const core, link = " kind=spine_lossy severity=warning fault_tier=core suspect=c spared=pod", "nodename=a kind=link_withdrawn " +
		"severity=warning fault_tier=link suspect=l"
	run := func(from, to int64, nodes ...string) Run {
		return Run{Nodes: nodes, Start: time.Unix(from, 0), End: time.Unix(to, 0)}
	}
	twoClusters := []stored{
		verdict("nodename=a cluster=x"), verdict("nodename=b cluster=x"), verdict("nodename=b cluster=y"),
		{"nodes_read", 0, always, "cluster=x"}, {"node_finding", 0, always, leaf(0, 0).labels + " cluster=y"},
	}
	for name, test := range map[string]struct {
		store
		runs          []Run
		cluster, want string
	}{
		"the fleet decides":       {store: store{series: with(ofNode("a"))}, want: "no ok []"},
		"a brief fault":           {store: store{series: with(leaf(300_001, 300_020))}, want: "yes failed [leaf_dead]"},
		"in the last seconds":     {store: store{series: with(leaf(end-10, end))}, want: "yes failed [leaf_dead]"},
		"found after the end":     {store: store{series: with(leaf(end+40, end+60))}, want: "yes failed [leaf_dead]"},
		"found well after":        {store: store{series: with(leaf(end+200, always))}, want: "no ok []"},
		"over before the start":   {store: store{series: with(leaf(0, start-30))}, want: "no ok []"},
		"a series with no values": {store: store{series: with(leaf(always, always))}, want: "no ok []"},
		"in one pod":              {store: store{series: with(ofFleet("nodename=a"+core), ofFleet("nodename=b"+core))}, want: "no ok []"},
		"old firmware": {
			store: store{series: with(ofFleet("nodename=a kind=firmware_advisory severity=warning fault_tier=host suspect=a"))},
			want:  "no ok [firmware_advisory]",
		},
		"a little capacity": {store: store{series: with(ofFleet(link + " minor=true"))}, want: "no ok [link_withdrawn]"},
		"much capacity":     {store: store{series: with(ofFleet(link))}, want: "yes degraded [link_withdrawn]"},
		"a node is missing": {store: store{series: []stored{nodes[0], fleet}}, want: "not_known unknown []"},
		"for half the time": {
			store: store{series: []stored{nodes[0], {"verdict", 0, 400_000, "nodename=b"}, fleet}}, want: "not_known unknown []",
		},
		"a node that moved": {
			store: store{series: []stored{
				nodes[0], {"verdict", 0, 400_000, "nodename=b instance=1"}, {"verdict", 399_000, always, "nodename=b instance=2"}, fleet,
			}},
			want: "no ok []",
		},
		"no fleet":        {store: store{series: append(nodes[:2:2], ofNode("b"))}, want: "yes failed [port_dead]"},
		"a peer's port":   {store: store{series: append(nodes[:2:2], ofNode("z"))}, want: "no ok []"},
		"a store is down": {store: store{series: with(), warnings: []string{"partial response"}}, want: "not_known unknown []"},
		"two clusters":    {store: store{series: twoClusters}, want: `the clusters "x" and "y" both have a node b`},
		"one of them":     {store: store{series: twoClusters}, cluster: "x", want: "no ok []"},
		"with no label": {
			store: store{series: with(verdict("nodename=b instance=other"))}, want: `the targets "" and "other" are both called b`,
		},
		"the run that failed": {
			store: store{series: with(leaf(1900, 2100))}, runs: []Run{run(1000, 2000, "b"), run(9000, 9500, "a")}, want: "yes failed [leaf_dead]",
		},
		"another task's time": {
			store: store{series: with(leaf(2500, 2900))}, runs: []Run{run(1000, 2000, "b"), run(1500, 3000, "a")}, want: "no ok []",
		},
	} {
		if test.runs == nil {
			test.runs = []Run{run(start, end, "a", "b")}
		}
		f, err := History{API: test.store, Cluster: test.cluster, Runs: test.runs}.Read(t.Context())
		got := fmt.Sprint(err)
		if err == nil {
			var kinds []string
			for _, one := range f.Findings {
				kinds = append(kinds, string(one.Kind))
			}
			got = fmt.Sprint(f.For.Answer, " ", f.Health, " ", kinds)
		}
		if !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: %s", name, got)
		}
	}
}
