package main

import "github.com/grafana/grafana-foundation-sdk/go/dashboard"

// infiniband sets what the exporters see beside what the audit's timer has found.
func infiniband() *dashboard.DashboardBuilder {
	const s scope = `cluster=~"$cluster"`
	const ofInfiniBand = ` and on (cluster, instance, rail) railscope_rail_subnet_info{@}`
	return board("railscope-infiniband", "Railscope / InfiniBand").
		Description("Subnet managers, partitions, cabling and routing. The lower half needs the timer of railscope audit.").
		WithPanel(s.verdictNow("How many nodes hold each verdict.").Span(9)).
		WithPanel(s.figure("Masters on one rail",
			"The most master LIDs that the ports of one rail name. More than one is a fault, unless that rail spans several subnets.",
			`max(count by (cluster, rail) (count_values by (cluster, rail) ("lid", railscope_rail_sm_lid{@})))`).Span(5).Thresholds(steps(good,
			step(2, bad)))).
		WithPanel(s.figure("Ports with no manager", "They have their link, and are still Initializing.",
			`count(railscope_rail_state_info{@, state=~"INIT|ARMED"}) or vector(0)`).Span(5).Thresholds(steps(good, step(1, bad)))).
		WithPanel(s.figure("Last audit", "Its age.",
			`time() - min(railscope_audit_timestamp_seconds{@})`).Span(5).Unit("s").Thresholds(steps(good, step(3600, bad)))).
		WithPanel(s.list("Findings", "From the exporters and from the audit.",
			`sort_desc(count by (severity, kind, fault_tier, suspect, rail) (railscope_finding{@}))`,
			"reported by", "severity", "kind", "fault_tier", "suspect", "rail").Span(24).OverrideByName("suspect", toNode())).
		WithPanel(s.graph("Ports whose master changed", "none", `sum(increase(railscope_rail_sm_changes_total{@}[$__rate_interval]))`,
			"changes").Span(8)).
		WithPanel(s.graph("Ports whose LID changed", "none", `sum(increase(railscope_rail_lid_changes_total{@}[$__rate_interval]))`,
			"changes").Span(8)).
		WithPanel(s.graph("Symbol errors", "cps",
			`sum by (rail) (rate(railscope_rail_events_total{@, counter="symbol_error"}[$__rate_interval]))`, "rail {{rail}}").Span(8)).
		WithPanel(s.list("Partitions", "How many ports are in each.", `count by (pkey, membership) (railscope_rail_pkey_info{@})`, "ports",
			"pkey", "membership").Span(8)).
		WithPanel(s.list("Masters", "The LID that ports name.", `count_values by (rail) ("lid", railscope_rail_sm_lid{@})`, "ports", "rail",
			"lid").Span(8)).
		WithPanel(s.list("Link rates", "More than one row is a link below its width or speed, or a mix of NICs.",
			`count_values("gbps", 8 * railscope_rail_link_rate_bytes_per_second{@} / 1e9`+ofInfiniBand+`)`, "ports", "gbps").Span(8)).
		WithPanel(s.list("Subnet managers", "As the audit last saw them.",
			`group by (manager, description, state) (railscope_audit_subnet_manager_info{@})`, "", "state", "description", "manager").Span(10)).
		WithPanel(s.list("Routing", "1 where opensm.conf puts it in effect.", `min by (feature) (railscope_audit_feature_enabled{@})`, "on",
			"feature").Span(7)).
		WithPanel(s.list("Topology", "What ibnetdiscover lists.", `sum by (part) (railscope_audit_parts{@})`, "count", "part").Span(7)).
		WithPanel(s.list("Oversubscription", "The 20 worst leaves.", `topk(20, max by (leaf) (railscope_audit_leaf_oversubscription_ratio{@}))`,
			"down over up", "leaf").Span(17)).
		WithPanel(s.figure("LIDs used", "In the fullest subnet.",
			`max(railscope_audit_lids_used_ratio{@})`).Span(7).Height(8).Unit("percentunit").Thresholds(steps(good, step(0.8, bad))))
}
