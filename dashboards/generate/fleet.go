package main

import "github.com/grafana/grafana-foundation-sdk/go/dashboard"

// fleet aggregates everything: no panel draws a line for each node. What spans
// time, or every cell, comes from the recording rules.
func fleet() *dashboard.DashboardBuilder {
	const s scope = `cluster=~"$cluster"`
	return board("railscope-fleet", "Railscope / Fleet").
		Description("Whether every rail reaches every other, across the cluster.").
		WithPanel(s.healthNow("How many nodes report each health. A node that sees a peer's fault reports it too.").Span(6)).
		WithPanel(s.verdictNow("How many nodes hold each verdict.").Span(6)).
		WithPanel(s.figure("Confirmed", "The share of nodes on which two RDMA methods agree.",
			`avg(railscope_fabric_verdict_confirmed{@})`).Span(4).Unit("percentunit").Thresholds(steps(partial, step(0.9, good)))).
		WithPanel(s.figure("Suspects", "Distinct suspects and rails in findings of severity warning and above.",
			`count(count by (cluster, suspect, rail) (railscope_finding{@, severity!="info"})) or vector(0)`).Span(4).Thresholds(steps(good,
			step(1, bad)))).
		WithPanel(s.figure("Rails down", "Ports that are not ACTIVE, and missing NICs.",
			`sum(1 - railscope_rail_up{@})`).Span(4).Thresholds(steps(good, step(1, bad)))).
		WithPanel(s.matrix("IP", "cell:railscope_cell_reachable_ratio:avg", "udp")).
		WithPanel(s.matrix("RDMA", "cell:railscope_cell_reachable_ratio:avg", "ud", "rc")).
		WithPanel(s.verdictOverTime("verdict:railscope_fabric_verdict:sum")).
		WithPanel(s.graph("RDMA probes lost", "percentunit",
			`sum by (scope) (scope:railscope_probes_lost:rate5m{@}) / sum by (scope) (scope:railscope_probes:rate5m{@})`, "{{scope}}")).
		WithPanel(s.list("Suspects", "Each finding once, with how many nodes report it. A switch has another address on each link.",
			`sort_desc(count by (severity, kind, fault_tier, suspect, rail) (railscope_finding{@}))`,
			"reported by", "severity", "kind", "fault_tier", "suspect", "rail").Span(16).OverrideByName("suspect", toNode())).
		WithPanel(s.list("Nodes", "Up to 200 nodes, those without a full mesh first.",
			`topk(200, group by (nodename, verdict) ((railscope_fabric_verdict{@, verdict!="full_mesh"} == 1)`+named+`) * 2`+
				` or group by (nodename, verdict) ((railscope_fabric_verdict{@, verdict="full_mesh"} == 1)`+named+`))`,
			"", "nodename", "verdict").Span(8).OverrideByName("nodename", toNode())).
		WithPanel(s.list("Firmware", "More than one row for a model is drift.",
			`count by (model, version, driver, driver_version) (railscope_rail_firmware_info{@})`, "rails", "model", "version", "driver",
			"driver_version")).
		WithPanel(s.list("The jobs' class", "More than one row means that nodes measure different things.",
			`count by (tclass, sl, tclass_from) (railscope_probe_class_info{@, role="jobs"})`, "nodes", "tclass", "sl", "tclass_from")).
		WithPanel(s.list("Lossless settings", "More than one row is drift. A setting that cannot be read is empty.",
			`count by (pfc, trust, global_pause, dcqcn) (railscope_rail_qos_info{@})`, "rails", "pfc", "trust", "global_pause", "dcqcn")).
		WithPanel(s.list("MTU", "More than one row is drift.", `count_values("bytes", railscope_rail_mtu_bytes{@})`, "rails", "bytes").Span(6)).
		WithPanel(s.list("GID index", "More than one row is drift.", `count_values("index", railscope_rail_gid_index{@})`, "rails",
			"index").Span(6))
}
