package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// This file ranks the parts by their episodes in Prometheus.

const (
	// A review has at most reviewSteps, none shorter than reviewStep. Prometheus gives at most 11,000 in one answer.
	reviewSteps, stepsInAQuery = 45_000, 10_000
	reviewStep                 = 15 * time.Second
)

// A record is when one part had a finding.
type record struct {
	snapshot.ReviewedPart
	// nodes holds how many it touched in each of those steps.
	nodes map[model.Time]float64
}

// Review takes the fleet's warnings and worse. Standing ones, such as old firmware, are no episodes of a part.
func (h History) Review(ctx context.Context, from, to time.Time) (*snapshot.Review, error) {
	const byFinding = "by (cluster, kind, fault_tier, suspect, rail) "
	step := max(reviewStep, to.Sub(from)/reviewSteps).Round(time.Second)
	s, records, measured := &scraper{History: h}, map[string]*record{}, map[model.Time]bool{}
	clusters := map[string]bool{}
	// The steps are counted back from the end, so that the last one says what is still open.
	first := to.Truncate(time.Second).Add(-to.Sub(from).Truncate(step))
	for start := first; !start.After(to); start = start.Add(stepsInAQuery * step) {
		within := prometheus.Range{Start: start, End: start.Add(min(to.Sub(start), (stepsInAQuery-1)*step)), Step: step}
		for _, series := range s.query(ctx, within, `group by (cluster) (railscope_fleet_health{CLUSTER, health!="unknown"} == 1)`) {
			clusters[labelOf(series.Metric, "cluster")] = true
			for _, v := range series.Values {
				measured[v.Timestamp] = true
			}
		}
		for _, series := range s.query(ctx, within, `max `+byFinding+`(max_over_time(railscope_fleet_finding_nodes{CLUSTER}[RANGE])) or `+
			`0 * max `+byFinding+`(`+anyTime(`railscope_fleet_finding{CLUSTER, severity!="info"}`)+`)`) {
			addRecord(records, series)
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	if names := slices.Sorted(maps.Keys(clusters)); len(names) > 1 {
		return nil, fmt.Errorf("it holds the fleets of the clusters %q and %q; choose one with --prometheus.cluster", names[0], names[1])
	}
	r := &snapshot.Review{Version: snapshot.Version, From: from, To: to, Parts: []snapshot.ReviewedPart{}}
	r.TimeMeasured = min(1, float64(len(measured))/float64(1+to.Sub(first)/step))
	for _, one := range records {
		r.Parts = append(r.Parts, one.sum(r, step, measured))
	}
	slices.SortFunc(r.Parts, func(a, b snapshot.ReviewedPart) int {
		return cmp.Or(b.Episodes-a.Episodes, cmp.Compare(b.NodeHours, a.NodeHours), natural.Compare(a.Part, b.Part))
	})
	if s.warnings != nil {
		r.Notes = append(r.Notes, warningNote(s.warnings))
	}
	return r, nil
}

// reviewed reports whether findings of a kind are episodes of a part.
func reviewed(kind classify.Kind) bool {
	entry, _ := kind.Entry()
	return !entry.Standing && kind != classify.KindNodeUnreachable
}

func addRecord(records map[string]*record, series *model.SampleStream) {
	kind, tier := classify.Kind(labelOf(series.Metric, "kind")), classify.Tier(labelOf(series.Metric, "fault_tier"))
	part, rail := labelOf(series.Metric, "suspect"), labelOf(series.Metric, "rail")
	if !reviewed(kind) {
		return
	}
	if part == "" {
		part = string(kind) + " at no one part"
	} else if rail != "" && (tier == classify.TierNIC || tier == classify.TierHost) {
		part += " rail " + rail
	}
	if records[part] == nil {
		records[part] = &record{snapshot.ReviewedPart{Part: part, Tier: tier}, map[model.Time]float64{}}
	}
	r := records[part]
	r.Kinds = slices.Compact(slices.Sorted(slices.Values(append(r.Kinds, kind))))
	for _, v := range series.Values {
		r.nodes[v.Timestamp] = max(r.nodes[v.Timestamp], float64(v.Value))
	}
}

// sum counts the episodes. Only a step in which the fleet had a result without the part ends one.
func (r *record) sum(review *snapshot.Review, step time.Duration, measured map[model.Time]bool) snapshot.ReviewedPart {
	var episodes, steps [2]int
	middle, end := model.TimeFromUnix(review.From.Add(review.To.Sub(review.From)/2).Unix()), model.TimeFromUnix(review.To.Unix())
	endedBefore := func(last, next model.Time) bool {
		for at := last.Add(step); at.Before(next); at = at.Add(step) {
			if measured[at] {
				return true
			}
		}
		return false
	}
	var last model.Time
	for i, at := range slices.Sorted(maps.Keys(r.nodes)) {
		half := 0
		if at.After(middle) {
			half = 1
		}
		if i == 0 || endedBefore(last, at) {
			episodes[half]++
		}
		steps[half]++
		r.NodeHours, last = r.NodeHours+r.nodes[at]*step.Hours(), at
	}
	r.Episodes, r.Hours = episodes[0]+episodes[1], float64(len(r.nodes))*step.Hours()
	r.LastSeen, r.Open = last.Time().UTC(), !endedBefore(last, end.Add(time.Second))
	switch more := func(half int) bool {
		return episodes[half] > episodes[1-half]+1 || episodes[half] >= episodes[1-half] && steps[half] >= 2*steps[1-half]
	}; {
	case r.Episodes == 1:
		r.Trend = snapshot.CourseOnce
	case more(1):
		r.Trend = snapshot.CourseWorse
	case more(0):
		r.Trend = snapshot.CourseBetter
	default:
		r.Trend = snapshot.CourseSteady
	}
	return r.ReviewedPart
}
