package main

import "github.com/grafana/grafana-foundation-sdk/go/dashboard"

// review ranks the parts over the dashboard's time, as "railscope fleet --from" does. It looks once a minute.
func review() *dashboard.DashboardBuilder {
	const s scope = `cluster=~"$cluster"`
	const part = "by (cluster, suspect, rail) "
	nodes := func(offset string) string {
		return `max ` + part + `(max_over_time(railscope_fleet_finding_nodes{@, suspect!=""}[1m]` + offset + `))`
	}
	starts := `(group ` + part + `(` + nodes("") + `) unless ` + nodes(" offset 1m") + `)`
	over := func(expr, window string) string { return `sum_over_time((` + expr + `)[` + window + `:1m])` }
	ranked := func(expr string) string { return `sort_desc(topk(50, sum by (suspect, rail) (` + expr + `)))` }
	return board("railscope-review", "Railscope / Review").Time("now-30d", "now").Refresh("").
		Description("The parts with the most faults. It needs railscope fleet --serve.").
		WithPanel(s.list("Episodes", "How often each part has had a fault.", ranked(over(starts, "$__range")), "episodes", "suspect", "rail")).
		WithPanel(s.list("Getting worse", "The episodes of the last week, less those of the week before.",
			ranked(`2 * `+over(starts, "1w")+` - `+over(starts, "2w")), "more episodes", "suspect", "rail")).
		WithPanel(s.list("Hours", "For how long each part has had a fault.",
			ranked(over(`group `+part+`(`+nodes("")+`)`, "$__range")+` / 60`), "hours", "suspect", "rail")).
		WithPanel(s.list("Node-hours", "The same, times the nodes whose traffic could meet the part.",
			ranked(over(nodes(""), "$__range")+` / 60`), "node-hours", "suspect", "rail"))
}
