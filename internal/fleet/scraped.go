package fleet

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// This file asks Prometheus what it has scraped of some nodes, in one stretch of time.

const (
	// mostSteps bounds the points of a series in one answer, and finestStep is an exporter's usual interval.
	mostSteps  = 500
	finestStep = 5 * time.Second
)

// withName joins a node's series to its name. A target has two of those for a while after its labels have changed.
const withName = ` * on (cluster, job, instance) group_left (nodename) group by (cluster, job, instance, nodename) ` +
	`(topk by (cluster, job, instance) (1, timestamp(railscope_node_info{CLUSTER, NODES})))`

const findingLabels = "cluster, nodename, kind, severity, fault_tier, suspect, rail, spared, minor"

// scraped holds the series of one stretch. Each has at least one value.
type scraped struct {
	// verdicts and fleets have a point in each step.
	verdicts, fleets model.Matrix
	step             time.Duration
	// ofFleet and ofNodes are the findings.
	ofFleet, ofNodes model.Matrix
	// warnings say that the answers may lack something.
	warnings []string
}

// A scraper fills in what is scraped. After an error it asks no more.
type scraper struct {
	History
	scraped
	nodes []string
	err   error
}

func (h History) scrape(ctx context.Context, nodes []string, from, to time.Time) (scraped, error) {
	s := &scraper{History: h, nodes: nodes}
	whole := rangeOf(from, to)
	s.step = whole.Step
	s.verdicts = s.query(ctx, whole,
		`group by (cluster, instance, nodename) ((railscope_fabric_verdict{CLUSTER, verdict!="inconclusive"} == 1)`+withName+`)`)
	s.fleets = s.query(ctx, whole, `group by (cluster) (railscope_fleet_nodes_read{CLUSTER} > 0)`)
	for _, part := range withFineEnds(from, to) {
		s.ofFleet = append(s.ofFleet, s.query(ctx, part,
			`group by (`+findingLabels+`) (`+anyTime(`railscope_fleet_node_finding{CLUSTER, NODES}`)+`)`)...)
		s.ofNodes = append(s.ofNodes, s.query(ctx, part,
			`group by (`+findingLabels+`) ((`+anyTime(`railscope_finding{CLUSTER, severity!="info"}`)+`)`+withName+`)`)...)
	}
	if s.err != nil {
		return scraped{}, s.err
	}
	return s.scraped, s.keepToOneCluster(whole)
}

// anyTime leaves out no sample between two steps.
func anyTime(selector string) string { return selector + " or max_over_time(" + selector + "[RANGE])" }

func rangeOf(from, to time.Time) prometheus.Range {
	return prometheus.Range{Start: from, End: to, Step: max(finestStep, to.Sub(from)/mostSteps).Round(time.Second)}
}

// withFineEnds covers a time and the wait for its last findings. Prometheus evaluates nothing after the last whole step, and
// some of its front ends move both ends onto a grid of their own, so the ends are asked for again in fine steps.
func withFineEnds(from, to time.Time) []prometheus.Range {
	to = to.Add(foundWithin)
	step := rangeOf(from, to).Step
	if step == finestStep {
		return []prometheus.Range{rangeOf(from, to.Add(step))}
	}
	margin := 3 * step
	return []prometheus.Range{
		rangeOf(from, from.Add(margin)), {Start: from.Add(margin), End: to.Add(-step), Step: step}, rangeOf(to.Add(-margin), to),
	}
}

func (s *scraper) query(ctx context.Context, within prometheus.Range, expr string) model.Matrix {
	if s.err != nil {
		return nil
	}
	var names []string
	for _, name := range s.nodes {
		names = append(names, regexp.QuoteMeta(name))
	}
	cluster := `cluster=~".*"`
	if s.Cluster != "" {
		cluster = "cluster=" + strconv.Quote(s.Cluster)
	}
	expr = strings.NewReplacer("CLUSTER", cluster, "NODES", "nodename=~"+strconv.Quote("("+strings.Join(names, "|")+`)(\..*)?`),
		"RANGE", model.Duration(within.Step).String()).Replace(expr)
	value, warnings, _, err := s.API.QueryRange(ctx, expr, within)
	s.err, s.warnings = err, append(s.warnings, warnings...)
	matrix, _ := value.(model.Matrix)
	return slices.DeleteFunc(matrix, func(series *model.SampleStream) bool { return series == nil || len(series.Values) == 0 })
}

// asked returns the name that a node was asked for by, or else its own.
func asked(nodes []string, name model.LabelValue) string {
	if short, _, _ := strings.Cut(string(name), "."); slices.Contains(nodes, short) {
		return short
	}
	return string(name)
}

// keepToOneCluster refuses a name that stands for several nodes, and drops the fleets of other clusters.
func (s *scraper) keepToOneCluster(whole prometheus.Range) error {
	clusterOf, clusters := map[string]model.LabelValue{}, map[model.LabelValue]bool{"": true}
	for _, series := range slices.Concat(s.verdicts, s.ofFleet, s.ofNodes) {
		node, cluster := asked(s.nodes, series.Metric["nodename"]), series.Metric["cluster"]
		if other, known := clusterOf[node]; known && other != cluster && other != "" && cluster != "" {
			return fmt.Errorf("the clusters %q and %q both have a node %s; choose one with --prometheus.cluster",
				min(other, cluster), max(other, cluster), node)
		}
		if cluster != "" {
			clusterOf[node], clusters[cluster] = cluster, true
		}
	}
	// A node may move to another address, and is then at each for a part of the time.
	targets := map[string][]model.LabelValue{}
	for _, series := range s.verdicts {
		if node := asked(s.nodes, series.Metric["nodename"]); share(series.Values, whole.Start, whole.End, whole.Step) >= MostOfTheTime {
			targets[node] = append(targets[node], series.Metric["instance"])
		}
	}
	for _, node := range slices.Sorted(maps.Keys(targets)) {
		if both := targets[node]; len(both) > 1 && both[0] != both[1] {
			return fmt.Errorf("the targets %q and %q are both called %s; give each cluster's targets a label cluster, and "+
				"choose one with --prometheus.cluster", both[0], both[1], node)
		}
	}
	if len(clusters) > 1 {
		s.fleets = slices.DeleteFunc(s.fleets, func(series *model.SampleStream) bool { return !clusters[series.Metric["cluster"]] })
	}
	return nil
}

// between returns the values from one time to another.
func between(values []model.SamplePair, from, to time.Time) []model.SamplePair {
	return slices.DeleteFunc(slices.Clone(values), func(v model.SamplePair) bool {
		return v.Timestamp.Time().Before(from) || v.Timestamp.Time().After(to)
	})
}

// share returns how many of the steps of some time have a value. A time that is shorter than a step has the one before it.
func share(values []model.SamplePair, from, to time.Time, step time.Duration) float64 {
	steps := map[model.Time]bool{}
	for _, v := range between(values, from.Add(time.Millisecond-step), to) {
		steps[v.Timestamp] = true
	}
	return min(1, float64(len(steps))/float64(1+to.Sub(from)/step))
}
