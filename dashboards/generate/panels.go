package main

import (
	"fmt"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// Blue and orange stay apart under every common colour blindness.
const (
	good    = "blue"
	partial = "yellow"
	bad     = "dark-orange"
	neutral = "#808080"
)

// options is the free-form part of a transformation or override.
type options = map[string]any

func source() common.DataSourceRef {
	return common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}
}

// board starts a dashboard with the variables that all share. "All" clusters also
// matches series without the label.
func board(uid, title string) *dashboard.DashboardBuilder {
	return dashboard.NewDashboardBuilder(title).Uid(uid).Tags([]string{"railscope"}).
		Time("now-6h", "now").Refresh("30s").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Link(dashboard.NewDashboardLinkBuilder("Railscope").Type(dashboard.DashboardLinkTypeDashboards).
			Tags([]string{"railscope"}).IncludeVars(true).KeepTime(true)).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(variable("cluster", "label_values(railscope_node_info, cluster)").Label("Cluster").IncludeAll(true).AllValue(".*"))
}

func variable(name, query string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(name).Datasource(source()).Query(dashboard.StringOrMap{String: &query}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc)
}

// A scope is the label matchers of a dashboard. They take the place of each @ in a query.
type scope string

// query sets the least step, of which $__rate_interval is four. Grafana would else assume a scrape every 15 s.
func (s scope) query(expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().Datasource(source()).RefId("A").Interval("1m").Expr(strings.ReplaceAll(expr, "@", string(s)))
}

// roundTrip is a quantile of the round trips, whether or not Prometheus has converted the histogram to a native one.
func roundTrip(quantile float64, by string, rate func(metric string) string) string {
	return fmt.Sprintf("histogram_quantile(%[1]g, sum by (%[2]s, le) (%[3]s)) or histogram_quantile(%[1]g, sum by (%[2]s) (%[4]s))",
		quantile, by, rate("railscope_probe_rtt_seconds_bucket"), rate("railscope_probe_rtt_seconds"))
}

func (s scope) figure(title, description, expr string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Description(description).Datasource(source()).Height(4).
		WithTarget(s.query(expr).Instant()).Unit("none").GraphMode(common.BigValueGraphModeNone).
		ColorMode(common.BigValueColorModeBackground).Thresholds(steps(neutral))
}

// verdictColours gives each verdict the same colour in every panel.
func verdictColours[B interface {
	OverrideByName(string, []dashboard.DynamicConfigValue) B
}](builder B) B {
	for _, v := range [][2]string{{"full_mesh", good}, {"planes", partial}, {"rdma_rail_only", bad}, {"rail_only", "dark-purple"},
		{"inconclusive", neutral}} {
		builder = builder.OverrideByName(v[0], fixedColour(v[1]))
	}
	return builder
}

// countBy shows how many nodes have each value of a label.
func (s scope) countBy(title, description, label, metric string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Description(description).Datasource(source()).Height(4).
		WithTarget(s.query("sum by (" + label + ") (" + metric + "{@}) > 0").Instant().LegendFormat("{{" + label + "}}")).Unit("none").
		GraphMode(common.BigValueGraphModeNone).ColorMode(common.BigValueColorModeBackground).TextMode(common.BigValueTextModeValueAndName)
}

func (s scope) verdictNow(description string) *stat.PanelBuilder {
	return verdictColours(s.countBy("Verdict", description, "verdict", "railscope_fabric_verdict"))
}

func (s scope) healthNow(description string) *stat.PanelBuilder {
	panel := s.countBy("Health", description, "health", "railscope_health")
	for _, h := range [][2]string{{"ok", good}, {"degraded", partial}, {"failed", bad}, {"unknown", neutral}} {
		panel = panel.OverrideByName(h[0], fixedColour(h[1]))
	}
	return panel
}

func fixedColour(colour string) []dashboard.DynamicConfigValue {
	return []dashboard.DynamicConfigValue{{Id: "color", Value: options{"mode": "fixed", "fixedColor": colour}}}
}

func (s scope) verdictOverTime(metric string) *timeseries.PanelBuilder {
	return verdictColours(s.graph("Verdict over time", "none", `sum by (verdict) (`+metric+`{@})`, "{{verdict}}").
		Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal)).FillOpacity(70).LineWidth(0).Decimals(0).
		LineInterpolation(common.LineInterpolationStepAfter))
}

func (s scope) graph(title, unit, expr, legend string) *timeseries.PanelBuilder {
	return timeseries.NewPanelBuilder().Title(title).Datasource(source()).Span(12).Height(8).Unit(unit).Min(0).
		WithTarget(s.query(expr).Range().LegendFormat(legend)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).
			Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
}

func (s scope) table(title, description, expr string) *table.PanelBuilder {
	return table.NewPanelBuilder().Title(title).Description(description).Datasource(source()).Unit("none").ShowHeader(true).
		WithTarget(s.query(expr).Instant().Format(prometheus.PromQueryFormatTable))
}

// list shows the named labels in order. The value is shown if it is given a name.
func (s scope) list(title, description, expr, value string, labels ...string) *table.PanelBuilder {
	order := options{"Value": len(labels)}
	for i, label := range labels {
		order[label] = i
	}
	return s.table(title, description, expr).Span(12).Height(8).NoValue("-").
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: options{
			"excludeByName": options{"Time": true, "Value": value == ""}, "indexByName": order, "renameByName": options{"Value": value},
		}})
}

// matrix shows a layer's cells as a grid. Labels are text, and would sort 10 before 2.
func (s scope) matrix(layer, metric string, methods ...string) *table.PanelBuilder {
	var parts []string
	for _, method := range methods {
		parts = append(parts, fmt.Sprintf(`avg by (src_rail, dst_rail) (%s{@, method=%q})`, metric, method))
	}
	const corner = `src_rail\dst_rail`
	convert := func(field, to string) dashboard.DataTransformerConfig {
		return dashboard.DataTransformerConfig{
			Id: "convertFieldType", Options: options{"conversions": []options{{"targetField": field, "destinationType": to}}},
		}
	}
	sortBy := func(field string) dashboard.DataTransformerConfig {
		return dashboard.DataTransformerConfig{Id: "sortBy", Options: options{"sort": []options{{"field": field}}}}
	}
	return s.table(layer+": rail to rail", "The share of probed peers that each source rail (row) reaches on each destination rail (column).",
		strings.Join(parts, " or ")).
		Span(12).Height(13).MinWidth(50).Align(common.FieldTextAlignmentCenter).CellHeight(common.TableCellHeightSm).
		Transformations([]dashboard.DataTransformerConfig{
			convert("dst_rail", "number"), sortBy("dst_rail"), convert("dst_rail", "string"),
			{
				Id: "groupingToMatrix", Options: options{
					"rowField": "src_rail", "columnField": "dst_rail", "valueField": "Value", "emptyValue": "null",
				},
			},
			convert(corner, "number"), sortBy(corner),
			{Id: "organize", Options: options{"renameByName": options{corner: "from"}}},
		}).
		OverrideByRegexp(`/^\d+$/`, []dashboard.DynamicConfigValue{
			{Id: "unit", Value: "percentunit"},
			{Id: "decimals", Value: 0},
			{Id: "noValue", Value: "?"},
			{Id: "custom.cellOptions", Value: options{"type": "color-background", "mode": "basic"}},
		}).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdThresholds)).
		Thresholds(steps(neutral, step(0, bad), step(0.5, partial), step(1, good)))
}

func step(from float64, colour string) dashboard.Threshold {
	return dashboard.Threshold{Value: &from, Color: colour}
}

func steps(base string, rest ...dashboard.Threshold) cog.Builder[dashboard.ThresholdsConfig] {
	return dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(append([]dashboard.Threshold{{Color: base}},
		rest...))
}

// toNode makes a column of node names into links.
func toNode() []dashboard.DynamicConfigValue {
	return []dashboard.DynamicConfigValue{{Id: "links", Value: []options{{
		"title": "Open this node",
		"url":   "/d/railscope-node?${datasource:queryparam}&${cluster:queryparam}&var-node=${__value.text:percentencode}&${__url_time_range}",
	}}}}
}

// named joins a node's series to its name. A target has two of those for a while after its labels have changed.
const named = ` * on (cluster, job, instance) group_left (nodename) group by (cluster, job, instance, nodename) ` +
	`(topk by (cluster, job, instance) (1, timestamp(railscope_node_info{@})))`
