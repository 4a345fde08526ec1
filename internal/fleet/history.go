package fleet

import (
	"cmp"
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

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// History answers for some nodes and a time in the past, from what Prometheus has scraped.
type History struct {
	API      prometheus.API
	Nodes    []string
	From, To time.Time
}

// step keeps an answer within 500 points a series.
func (h History) step() time.Duration {
	return max(5*time.Second, h.To.Sub(h.From)/500).Round(time.Second)
}

// query replaces NODES by a matcher, and RANGE by one that leaves no sample between two steps out.
func (h History) query(ctx context.Context, expr string) (model.Matrix, error) {
	var names []string
	for _, name := range h.Nodes {
		names = append(names, regexp.QuoteMeta(name))
	}
	matcher := "nodename=~" + strconv.Quote("("+strings.Join(names, "|")+`)(\..*)?`)
	expr = strings.NewReplacer("NODES", matcher, "RANGE", model.Duration(h.step()).String()).Replace(expr)
	value, _, _, err := h.API.QueryRange(ctx, expr, prometheus.Range{Start: h.From, End: h.To, Step: h.step()})
	matrix, _ := value.(model.Matrix)
	return matrix, err
}

// Read takes the fleet's findings where a fleet was scraped throughout, and the nodes' own too where not.
func (h History) Read(ctx context.Context) (*snapshot.Fleet, error) {
	const named = ` * on (cluster, job, instance) group_left (nodename) railscope_node_info{NODES}`
	const labels = "nodename, kind, severity, fault_tier, suspect, rail, spared"
	var results [4]model.Matrix
	for i, expr := range []string{
		`group by (nodename) ((railscope_fabric_verdict{verdict!="inconclusive"} == 1)` + named + `)`,
		`group(railscope_fleet_nodes_read > 0)`,
		`group by (` + labels + `) (railscope_fleet_node_finding{NODES} or max_over_time(railscope_fleet_node_finding{NODES}[RANGE]))`,
		`group by (` + labels + `) ((railscope_finding{severity!="info"} or max_over_time(railscope_finding{severity!="info"}[RANGE]))` +
			named + `)`,
	} {
		var err error
		if results[i], err = h.query(ctx, expr); err != nil {
			return nil, err
		}
	}
	f := &snapshot.Fleet{
		Version: snapshot.Version, Time: h.To, Nodes: []snapshot.FleetNode{}, Switches: []snapshot.FleetSwitch{}, Links: []snapshot.FleetLink{},
		Findings: []classify.Finding{},
		For:      &snapshot.Scope{Nodes: natural.HostList(h.Nodes), Answer: snapshot.No, From: h.From, To: h.To},
	}
	const mostOfTheTime = 0.9
	h.cover(f.For, results[0])
	if f.For.TimeMeasured < mostOfTheTime || f.For.Coverage.NotMeasured != "" {
		f.For.Answer = snapshot.NotKnown
	}
	h.addFindings(f, results[2], true)
	if f.For.Answer != snapshot.Yes && h.share(results[1]) < mostOfTheTime {
		f.Notes = append(f.Notes, "No fleet was scraped for all of that time, so these are the nodes' own findings, which name no link.")
		h.addFindings(f, results[3], false)
	}
	f.Findings = classify.Merge(f.Findings)
	setHealth(f)
	return f, nil
}

// share returns for how much of the time there are samples, summed over the series.
func (h History) share(series model.Matrix) (sum float64) {
	for _, s := range series {
		sum += float64(len(s.Values)) / float64(1+h.To.Sub(h.From)/h.step())
	}
	return sum
}

// asked returns the name that a node was asked for by, or else its own.
func (h History) asked(name model.LabelValue) string {
	if short, _, _ := strings.Cut(string(name), "."); slices.Contains(h.Nodes, short) {
		return short
	}
	return string(name)
}

func (h History) cover(scope *snapshot.Scope, verdicts model.Matrix) {
	var measured []string
	for _, s := range verdicts {
		measured = append(measured, h.asked(s.Metric["nodename"]))
	}
	scope.TimeMeasured = min(1, h.share(verdicts)/float64(len(h.Nodes)))
	scope.Coverage.Measured = sanitize.Text(natural.HostList(measured), 1<<16)
	scope.Coverage.NotMeasured = natural.HostList(slices.DeleteFunc(slices.Clone(h.Nodes), func(name string) bool {
		return slices.Contains(measured, name)
	}))
}

// A pastFinding is one with the nodes that had its series.
type pastFinding struct {
	reach       topology.Reach
	first, last model.Time
}

func (h History) addFindings(f *snapshot.Fleet, series model.Matrix, ofFleet bool) {
	past := map[classify.Key]*pastFinding{}
	for _, s := range series {
		label := func(name model.LabelName) string { return sanitize.Text(string(s.Metric[name]), 253) }
		key := classify.Key{
			Kind: classify.Kind(label("kind")), Severity: classify.Severity(label("severity")), Tier: classify.Tier(label("fault_tier")),
			Suspect: label("suspect"), Rail: label("rail"),
		}
		first, last := s.Values[0].Timestamp, s.Values[len(s.Values)-1].Timestamp
		p := cmp.Or(past[key], &pastFinding{topology.Reach{}, first, last})
		past[key], p.first, p.last, p.reach[h.asked(s.Metric["nodename"])] = p, min(p.first, first), max(p.last, last), label("spared")
	}
	for key, p := range past {
		onNode := key.Suspect != "" && (key.Tier == classify.TierHost || key.Tier == classify.TierNIC)
		ours := slices.Contains(h.Nodes, h.asked(model.LabelValue(key.Suspect)))
		if !p.reach.Touches(h.Nodes) || onNode && !ours {
			continue
		}
		f.Findings = append(f.Findings, p.finding(key))
		// A node also reports the faults of its peers' leaves, which most of these would not see.
		if sure := ours || ofFleet && key.Suspect != "" || 2*len(p.reach) > len(h.Nodes); sure && key.Kind != classify.KindNodeUnreachable {
			f.For.Answer = snapshot.Yes
		} else if f.For.Answer == snapshot.No {
			f.For.Answer = snapshot.NotKnown
		}
	}
}

func (p *pastFinding) finding(key classify.Key) classify.Finding {
	entry, _ := key.Kind.Entry()
	f := classify.NewFinding(key.Kind, fmt.Sprintf("%s It was last seen at %s UTC.", entry.Meaning,
		p.last.Time().UTC().Format(time.DateTime)))
	f.Severity, f.Tier, f.Suspect, f.Since = key.Severity, key.Tier, key.Suspect, p.first.Time().UTC().Truncate(time.Second)
	if rail, err := strconv.Atoi(key.Rail); err == nil {
		f.Rail = &rail
	}
	f.Affected = sanitize.Text(natural.HostList(slices.Collect(maps.Keys(p.reach))), 1<<16)
	return f
}
