package collector

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// audit exports one result of railscope audit.
type audit struct {
	catalog
	result                                                                            *snapshot.Audit
	finding, health, time, findings, layout, parts, lids, ratio, uplinks, manager, on family
}

func newAudit(result *snapshot.Audit) *audit {
	a := &audit{result: result}
	a.finding = findingFamily(&a.catalog)
	a.health = a.gauge("audit_health", "1 for the health that the audit shows, 0 for each other.", "health")
	a.time = a.gauge("audit_timestamp_seconds", "When the audit ran.")
	a.findings = a.gauge("audit_findings", "How many findings the audit has, including those beyond the 50 exported.", "severity")
	a.layout = a.gauge("audit_layout_info", "1, with how hosts are cabled to leaves.", "layout")
	a.parts = a.gauge("audit_parts", "How many hosts, adapters, leaves and spines a whole topology has.", "part")
	a.lids = a.gauge("audit_lids_used_ratio", "The share of unicast LIDs that the fullest subnet uses.")
	a.ratio = a.gauge("audit_leaf_oversubscription_ratio", "A leaf's bandwidth to adapters over that to spines.", "leaf")
	a.uplinks = a.gauge("audit_leaf_uplinks", "A leaf's links to spines.", "leaf")
	a.manager = a.gauge("audit_subnet_manager_info", "1 for each subnet manager.", "manager", "description", "state")
	a.on = a.gauge("audit_feature_enabled", "1 when opensm.conf puts a routing feature in effect. Absent where it does not say.", "feature")
	return a
}

// Textfile returns an audit in the text format, for node_exporter's textfile collector.
func Textfile(result *snapshot.Audit) (string, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(newAudit(result))
	families, err := registry.Gather()
	var b strings.Builder
	for _, f := range families {
		if err == nil {
			_, err = expfmt.MetricFamilyToText(&b, f)
		}
	}
	return b.String(), err
}

func (a *audit) Collect(out chan<- prometheus.Metric) {
	r := a.result
	out <- a.time.of(float64(r.Time.Unix()))
	collectHealth(a.health, r.Health, out)
	collectFindings(a.finding, r.Findings, out)
	counts := map[classify.Severity]float64{classify.Info: 0, classify.Warning: 0, classify.Critical: 0}
	for _, f := range r.Findings {
		counts[f.Severity]++
	}
	for severity, count := range counts {
		out <- a.findings.of(count, string(severity))
	}
	for _, m := range r.Managers {
		if m.GUID == "" {
			m.GUID = fmt.Sprint("LID ", m.LID)
		}
		out <- a.manager.of(1, m.GUID, m.Name, m.State)
	}
	for _, f := range r.Features {
		if f.State != snapshot.Uncertain {
			out <- a.on.of(truth(f.State == snapshot.On), f.Name)
		}
	}
	if r.Fabric == nil || slices.ContainsFunc(r.Fabrics(), func(f *snapshot.Fabric) bool { return !f.Complete }) {
		return
	}
	var switches []snapshot.Switch
	lids, parts := 0.0, map[string]int{"hosts": r.Fabric.Hosts} // the same hosts are in every fabric
	for _, f := range r.Fabrics() {
		switches, lids = append(switches, f.Switches...), max(lids, float64(f.LIDs)/float64(f.LIDLimit))
		parts["adapters"] += f.Adapters
		parts["leaves"] += f.Leaves
		parts["spines"] += f.Spines
	}
	out <- a.layout.of(1, string(r.Fabric.Layout))
	out <- a.lids.of(lids)
	for part, count := range parts {
		out <- a.parts.of(float64(count), part)
	}
	for _, s := range switches {
		if s.Tier == 1 {
			out <- a.uplinks.of(float64(s.Uplinks), s.Name)
		}
		if s.Oversubscription > 0 {
			out <- a.ratio.of(s.Oversubscription, s.Name)
		}
	}
}
