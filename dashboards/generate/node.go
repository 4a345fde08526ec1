package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

func node() *dashboard.DashboardBuilder {
	const s scope = `cluster=~"$cluster", instance=~"$instance"`
	rate := func(metric, matchers string) string {
		return fmt.Sprintf("rate(railscope_%s{@%s}[$__rate_interval])", metric, matchers)
	}
	loss := func(method string) string {
		only := fmt.Sprintf(", method=%q", method)
		return "sum by (src_rail, scope) (" + rate("probes_lost_total", only) + ") / sum by (src_rail, scope) (" +
			rate("probes_total", only) + ")"
	}
	latency := func(quantile float64) string {
		return roundTrip(quantile, "src_rail", func(metric string) string { return "rate(" + metric + `{@, method="ud"}[$__rate_interval])` })
	}
	return board("railscope-node", "Railscope / Node").
		Description("One node's matrices, peers, findings and rails.").
		WithVariable(variable("node", `label_values(railscope_node_info{cluster=~"$cluster"}, nodename)`).Label("Node")).
		// A pod has a new address after each restart, so a node can be several instances.
		WithVariable(variable("instance", `label_values(railscope_node_info{cluster=~"$cluster", nodename="$node"}, instance)`).
			Multi(true).IncludeAll(true).Hide(dashboard.VariableHideHideVariable).Current(everything())).
		WithPanel(s.healthNow("Whether this node, and all that it probes, is fine.").Span(6).TextMode("name")).
		WithPanel(s.verdictNow("What a job on this node would get.").Span(6).TextMode("name")).
		WithPanel(s.figure("Confirmed", "1 when two RDMA methods agree.",
			`max(railscope_fabric_verdict_confirmed{@})`).Span(4).Thresholds(steps(partial, step(1, good)))).
		WithPanel(s.figure("Rails down", "Ports that are not ACTIVE, and missing NICs.",
			`sum(1 - railscope_rail_up{@})`).Span(4).Thresholds(steps(good, step(1, bad)))).
		WithPanel(s.figure("Last round", "The age of the evidence.",
			`max(railscope_round_age_seconds{@})`).Span(4).Unit("s").Thresholds(steps(good, step(60, bad)))).
		WithPanel(s.matrix("IP", "railscope_cell_reachable_ratio", "udp")).
		WithPanel(s.matrix("RDMA", "railscope_cell_reachable_ratio", "ud", "rc")).
		WithPanel(s.list("Findings", "The node's status page has the evidence and the next step of each.",
			`group by (severity, kind, fault_tier, suspect, rail) (railscope_finding{@})`, "", "severity", "kind", "fault_tier", "suspect",
			"rail").
			OverrideByName("suspect", toNode())).
		WithPanel(s.list("Peers", "The shape of each matrix.",
			`group by (peer, method, shape) (railscope_matrix_shape{@} == 1)`, "", "peer", "method", "shape").OverrideByName("peer", toNode())).
		WithPanel(s.verdictOverTime("railscope_fabric_verdict").Span(24).Height(5)).
		WithPanel(s.graph("RDMA sent", "bps", "8 * sum by (rail) ("+rate("rail_transmit_bytes_total", "")+")", "rail {{rail}}")).
		WithPanel(s.graph("RDMA received", "bps", "8 * sum by (rail) ("+rate("rail_receive_bytes_total", "")+")", "rail {{rail}}")).
		WithPanel(s.graph("RDMA probes lost", "percentunit", loss("ud"), "rail {{src_rail}} {{scope}}")).
		WithPanel(s.graph("IP probes lost", "percentunit", loss("udp"), "rail {{src_rail}} {{scope}}")).
		WithPanel(s.graph("RDMA round trip, median", "s", latency(0.5), "rail {{src_rail}}")).
		WithPanel(s.graph("RDMA round trip, 99th percentile", "s", latency(0.99), "rail {{src_rail}}")).
		WithPanel(s.graph("Errors, retries and discards", "cps",
			"sum by (rail, class) ("+rate("rail_events_total", `, class=~"error|retry|discard"`)+")", "rail {{rail}} {{class}}")).
		WithPanel(s.graph("Congestion signals", "cps", "sum by (rail) ("+rate("rail_events_total", `, class="congestion"`)+")",
			"rail {{rail}}")).
		WithPanel(s.graph("Time paused by PFC", "percentunit", rate("rail_pause_seconds_total", ""),
			"rail {{rail}} priority {{priority}} {{direction}}")).
		WithPanel(s.graph("Probes marked with ECN", "cps", "sum by (src_rail) ("+rate("probes_congestion_marked_total", "")+")",
			"rail {{src_rail}}")).
		WithPanel(s.graph("Bit error ratio before FEC", "sci", "max by (rail) (railscope_rail_bit_error_ratio{@})", "rail {{rail}}")).
		WithPanel(s.graph("Errors that FEC could not correct", "cps", "sum by (rail) ("+rate("rail_fec_uncorrected_total", "")+")",
			"rail {{rail}}")).
		WithPanel(s.graph("Link drops in 15 minutes", "none", "sum by (rail) (increase(railscope_rail_link_drops_total{@}[15m]))",
			"rail {{rail}}")).
		WithPanel(s.graph("NIC temperature", "celsius", "max by (rail) (railscope_rail_temperature_celsius{@})", "rail {{rail}}")).
		WithPanel(s.list("Classes", "The verdict is that of the jobs' class.",
			`group by (role, tclass, sl, tclass_from) (railscope_probe_class_info{@})`, "", "role", "tclass", "sl", "tclass_from")).
		WithPanel(s.list("Lossless settings", "A setting that cannot be read is empty.",
			`group by (rail, pfc, trust, global_pause, dcqcn) (railscope_rail_qos_info{@})`, "", "rail", "pfc", "trust", "global_pause",
			"dcqcn")).
		WithPanel(s.list("Rails", "What each rail is made of.",
			`group by (rail, device, netdev, link_layer, gid, pci, numa, gpu_pci) (railscope_rail_info{@})`,
			"", "rail", "device", "netdev", "link_layer", "gid", "pci", "numa", "gpu_pci").Span(24))
}

func everything() dashboard.VariableOption {
	return dashboard.VariableOption{
		Text: dashboard.StringOrArrayOfString{String: new("All")}, Value: dashboard.StringOrArrayOfString{String: new("$__all")},
	}
}
