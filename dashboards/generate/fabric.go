package main

import "github.com/grafana/grafana-foundation-sdk/go/dashboard"

// fabric shows what "railscope fleet --serve" has found. Each query takes the greatest, as several copies may run.
func fabric() *dashboard.DashboardBuilder {
	const s scope = `cluster=~"$cluster"`
	const finding = "severity, kind, fault_tier, suspect, rail"
	switchLoss := func(tiers string) string {
		return `topk(10, max by (switch, name) (railscope_fleet_switch_loss_ratio{@, switch_tier=~"` + tiers + `"}))`
	}
	return board("railscope-fabric", "Railscope / Fabric").
		Description("The switches and links, and their faults. It needs railscope fleet --serve.").
		WithPanel(s.figure("Faults", "Findings of severity warning and above. It is empty while the fleet has no result.",
			`count(group by (cluster, `+finding+`) (railscope_fleet_finding{@, severity!="info"}))`+
				` or 0 * max(railscope_fleet_health{@, health!="unknown"} == 1)`).Span(8).Thresholds(steps(good, step(1, bad)))).
		WithPanel(s.figure("Nodes read", "How many nodes have answered the fleet.",
			`sum(max by (cluster) (railscope_fleet_nodes_read{@}))`).Span(8).Thresholds(steps(good))).
		WithPanel(s.figure("Switches", "Leaves, spines and cores on the map.",
			`count(group by (cluster, switch) (railscope_fleet_switch_info{@}))`).Span(8).Thresholds(steps(good))).
		WithPanel(s.list("Faults now", "Each fault once. The loss is in percent, and 0 for a fault that is not one of loss.",
			`sort_desc(100 * max by (`+finding+`) (railscope_fleet_finding_loss_ratio{@}) or 0 * max by (`+finding+
				`) (railscope_fleet_finding{@}))`,
			"loss", "severity", "kind", "fault_tier", "suspect", "rail")).
		WithPanel(s.graph("Loss at each faulty part", "percentunit", `max by (kind, suspect, rail) (railscope_fleet_finding_loss_ratio{@})`,
			"{{kind}} {{suspect}} {{rail}}")).
		WithPanel(s.graph("Leaves that lose most themselves", "percentunit", switchLoss("leaf"), "{{name}} {{switch}}")).
		WithPanel(s.graph("Spines and cores that lose most themselves", "percentunit", switchLoss("spine|core"),
			"{{name}} {{switch}}")).
		WithPanel(s.graph("Uplinks left, of the 10 leaves with the fewest", "percentunit",
			`bottomk(10, min by (switch, name) (railscope_fleet_leaf_uplinks{@} / railscope_fleet_leaf_uplinks_expected{@}))`,
			"{{name}} {{switch}}")).
		WithPanel(s.list("Uplinks withdrawn", "How many cables from each leaf to the spines should be there, and carry no flow.",
			`topk(200, max by (switch, name) (railscope_fleet_leaf_uplinks_expected{@} - railscope_fleet_leaf_uplinks{@}))`,
			"withdrawn", "switch", "name")).
		WithPanel(s.list("Ports under each leaf",
			"A leaf with fewer ports than its neighbours has lost one to a wrong cable, or to a node that is down.",
			`sort(count by (switch, name) (group by (cluster, switch, nodename, rail) (railscope_fleet_port_info{@})`+
				` * on (cluster, switch) group_left (name) topk by (cluster, switch) (1, railscope_fleet_switch_info{@})))`, "ports", "switch",
			"name").Span(24))
}
