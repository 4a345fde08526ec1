package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
	"github.com/railscope/railscope/internal/text/sanitize"
)

const (
	// foundWithin is how long after a run a finding still counts against it. The fault that ends a job takes up to half a minute
	// to be found, and then waits for a reading of the fleet and for a scrape.
	foundWithin = 2 * time.Minute
	// MostOfTheTime is for how much of a run its nodes must have been measured.
	MostOfTheTime = 0.9
)

// History answers for some runs in the past, from what Prometheus has scraped.
type History struct {
	API prometheus.API
	// Cluster is the value of that label, or empty for any.
	Cluster string
	// Runs is oldest first, and each has an end.
	Runs []Run
}

// A review is the answer for the runs so far.
type review struct {
	*snapshot.Fleet
	findings map[classify.Key]*pastFinding
	// measured and asked are sums over the nodes of each run.
	measured, asked time.Duration
	unmeasured      map[string]bool
	withoutFleet    bool
}

// Read takes the fleet's findings where a fleet was scraped throughout, and the nodes' own too where not.
func (h History) Read(ctx context.Context) (*snapshot.Fleet, error) {
	nodes := nodesOf(h.Runs)
	r := &review{findings: map[classify.Key]*pastFinding{}, unmeasured: map[string]bool{}, Fleet: &snapshot.Fleet{
		Version: snapshot.Version, Time: endOf(h.Runs), Nodes: []snapshot.FleetNode{}, Switches: []snapshot.FleetSwitch{},
		Links: []snapshot.FleetLink{},
		For:   &snapshot.Scope{Nodes: natural.HostList(nodes), Answer: snapshot.No, From: h.Runs[0].Start, To: endOf(h.Runs)},
	}}
	var warnings []string
	for _, runs := range stretches(h.Runs) {
		s, err := h.scrape(ctx, nodesOf(runs), runs[0].Start, endOf(runs))
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			r.judge(run, s)
		}
		warnings = append(warnings, s.warnings...)
	}
	r.conclude(nodes)
	if len(h.Runs) > 1 {
		r.Notes = append(r.Notes, fmt.Sprintf("That is %d runs, each judged on its own nodes and in its own time.", len(h.Runs)))
	}
	if warnings != nil {
		Doubt(r.Fleet, warningNote(warnings))
	}
	settle(r.Fleet)
	return r.Fleet, nil
}

func warningNote(warnings []string) string {
	const longest = 200
	return "Prometheus warns that its answer may lack something: " + sanitize.Text(warnings[0], longest)
}

func endOf(runs []Run) time.Time {
	return slices.MaxFunc(runs, func(a, b Run) int { return a.End.Compare(b.End) }).End
}

// stretches groups the runs that follow each other closely, such as an array's, so that one set of queries serves them.
func stretches(runs []Run) (groups [][]Run) {
	const longestGap = 10 * time.Minute
	var end time.Time
	for _, run := range runs {
		if groups == nil || run.Start.Sub(end) > longestGap {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], run)
		if run.End.After(end) {
			end = run.End
		}
	}
	return groups
}

func (r *review) judge(run Run, s scraped) {
	verdicts := map[string][]model.SamplePair{}
	for _, series := range s.verdicts {
		node := asked(run.Nodes, series.Metric["nodename"])
		verdicts[node] = append(verdicts[node], series.Values...)
	}
	length := max(time.Second, run.End.Sub(run.Start))
	for _, node := range run.Nodes {
		measured := share(verdicts[node], run.Start, run.End, s.step)
		r.measured, r.asked = r.measured+time.Duration(measured*float64(length)), r.asked+length
		r.unmeasured[node] = r.unmeasured[node] || measured == 0
	}
	var readings []model.SamplePair
	for _, series := range s.fleets {
		readings = append(readings, series.Values...)
	}
	guilty := r.addFindings(run, s.ofFleet, true)
	if !guilty && share(readings, run.Start, run.End, s.step) < MostOfTheTime {
		r.withoutFleet = true
		r.addFindings(run, s.ofNodes, false)
	}
}

func (r *review) conclude(nodes []string) {
	const longestList = 1 << 16
	scope := r.For
	scope.TimeMeasured = float64(r.measured) / float64(r.asked)
	var measured, unmeasured []string
	for _, node := range nodes {
		if r.unmeasured[node] {
			unmeasured = append(unmeasured, node)
		} else {
			measured = append(measured, node)
		}
	}
	scope.Coverage.Measured, scope.Coverage.NotMeasured = natural.HostList(measured), natural.HostList(unmeasured)
	if scope.TimeMeasured < MostOfTheTime || scope.Coverage.NotMeasured != "" {
		scope.Answer = scope.Answer.Or(snapshot.NotKnown)
	}
	scope.Judged = []snapshot.Aspect{snapshot.Loss, snapshot.Capacity}
	if r.withoutFleet {
		scope.Judged = []snapshot.Aspect{snapshot.Loss}
		r.Notes = append(r.Notes, "No fleet was scraped for all of that time, so these are the nodes' own findings, which name no link.")
	}
	var findings []classify.Finding
	for key, p := range r.findings {
		f := p.finding(key)
		f.Affected = sanitize.Text(natural.HostList(slices.Collect(maps.Keys(p.reach))), longestList)
		findings = append(findings, f)
	}
	r.Findings = classify.Merge(findings)
}

// A pastFinding is one with the nodes that had its series.
type pastFinding struct {
	reach       topology.Reach
	first, last model.Time
	// decides is set unless it was a standing warning, or a slight loss of capacity, throughout.
	decides bool
}

func (p *pastFinding) add(other *pastFinding) *pastFinding {
	p = cmp.Or(p, &pastFinding{reach: topology.Reach{}, first: other.first})
	maps.Copy(p.reach, other.reach)
	p.first, p.last, p.decides = min(p.first, other.first), max(p.last, other.last), p.decides || other.decides
	return p
}

func findingsDuring(run Run, all model.Matrix) map[classify.Key]*pastFinding {
	past := map[classify.Key]*pastFinding{}
	for _, s := range all {
		node, values := asked(run.Nodes, s.Metric["nodename"]), between(s.Values, run.Start, run.End.Add(foundWithin+finestStep))
		if len(values) == 0 || !slices.Contains(run.Nodes, node) {
			continue
		}
		label := func(name model.LabelName) string { return labelOf(s.Metric, name) }
		key := classify.Key{
			Kind: classify.Kind(label("kind")), Severity: classify.Severity(label("severity")), Tier: classify.Tier(label("fault_tier")),
			Suspect: label("suspect"), Rail: label("rail"),
		}
		past[key] = past[key].add(&pastFinding{
			reach: topology.Reach{node: label("spared")}, first: values[0].Timestamp, last: values[len(values)-1].Timestamp,
			decides: label("minor") == "" && decides(classify.Finding{Kind: key.Kind, Severity: key.Severity}),
		})
	}
	return past
}

// addFindings reports whether one of them makes the answer yes.
func (r *review) addFindings(run Run, all model.Matrix, ofFleet bool) (guilty bool) {
	for key, p := range findingsDuring(run, all) {
		ofNodes := key.Tier == classify.TierHost || key.Tier == classify.TierNIC
		onNode := ofNodes && key.Suspect != "" && key.Kind != classify.KindAddressShared
		ours := slices.Contains(run.Nodes, asked(run.Nodes, model.LabelValue(key.Suspect)))
		if !p.reach.Touches(run.Nodes) || onNode && !ours {
			continue
		}
		r.findings[key] = r.findings[key].add(p)
		// A node also reports the faults of its peers' leaves, which most of these would not see.
		sure := ours || ofFleet && (ofNodes || key.Suspect != "") || 2*len(p.reach) > len(run.Nodes)
		switch {
		case !p.decides:
		case sure && key.Kind != classify.KindNodeUnreachable:
			r.For.Answer, guilty = snapshot.Yes, true
		default:
			r.For.Answer = r.For.Answer.Or(snapshot.NotKnown)
		}
	}
	return guilty
}

func (p *pastFinding) finding(key classify.Key) classify.Finding {
	entry, _ := key.Kind.Entry()
	f := classify.NewFinding(key.Kind, fmt.Sprintf("%s It was last seen at %s UTC.", entry.Meaning,
		p.last.Time().UTC().Format(time.DateTime)))
	f.Severity, f.Tier, f.Suspect, f.Since = key.Severity, key.Tier, key.Suspect, p.first.Time().UTC().Truncate(time.Second)
	if rail, err := strconv.Atoi(key.Rail); err == nil {
		f.Rail = &rail
	}
	return f
}
