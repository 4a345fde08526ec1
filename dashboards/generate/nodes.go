package main

import "github.com/grafana/grafana-foundation-sdk/go/dashboard"

// nodes shows a set of nodes, such as a job's, with the faults above them.
func nodes() *dashboard.DashboardBuilder {
	const s scope = `cluster=~"$cluster", nodename=~"$nodes"`
	const finding = "severity, kind, fault_tier, suspect, rail"
	const faults = `count by (` + finding + `) (group by (nodename, ` + finding + `) (railscope_fleet_node_finding{@}))`
	rate := func(metric string) string {
		return `rate(` + metric + `{cluster=~"$cluster", method="ud"}[$__rate_interval])` + named
	}
	return board("railscope-nodes", "Railscope / Set of nodes").
		Description("Is it the network, for these nodes? The faults of switches and links need railscope fleet --serve.").
		WithVariable(variable("nodes", `label_values(railscope_node_info{cluster=~"$cluster"}, nodename)`).Label("Nodes").Multi(true)).
		WithPanel(s.figure("Nodes", "How many of the chosen nodes are scraped.",
			`count(group by (cluster, nodename) (railscope_node_info{@}))`).Span(8)).
		WithPanel(s.figure("With a verdict", "A node with none says nothing about the network.",
			`count((railscope_fabric_verdict{cluster=~"$cluster", verdict!="inconclusive"} == 1)`+named+`) or vector(0)`).Span(8)).
		WithPanel(s.figure("Faults on their paths", "It is empty while no fleet has a result.",
			`count(`+faults+`) or 0 * max(railscope_fleet_health{cluster=~"$cluster", health!="unknown"} == 1)`).Span(8).Thresholds(steps(good,
			step(1, bad)))).
		WithPanel(s.list("Faults on their ports, or on the switches and links above them",
			"With how many of the chosen nodes send through each.",
			faults, "nodes", "severity", "kind", "fault_tier", "suspect", "rail")).
		WithPanel(s.graph("Those faults over time, in nodes", "none", faults, "{{kind}} {{suspect}} {{rail}}")).
		WithPanel(s.graph("RDMA probes lost, the worst 10 ports", "percentunit",
			`topk(10, sum by (nodename, src_rail) (`+rate("railscope_probes_lost_total")+`) / sum by (nodename, src_rail) (`+
				rate("railscope_probes_total")+`))`, "{{nodename}} rail {{src_rail}}")).
		WithPanel(s.graph("Median RDMA round trip, by rail", "s",
			roundTrip(0.5, "src_rail", rate), "rail {{src_rail}}")).
		WithPanel(s.list("Health of each node", "As the node itself sees it, which includes the faults of its peers.",
			`group by (nodename, health) ((railscope_health{cluster=~"$cluster"} == 1)`+named+`)`, "", "nodename",
			"health").OverrideByName("nodename", toNode()).Span(24))
}
