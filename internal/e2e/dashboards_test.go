//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/sim/demo"
)

type board struct {
	Panels []struct {
		Title, Type     string
		Targets         []struct{ Expr string }
		Transformations json.RawMessage
	}
	Templating struct {
		List []struct{ Type, Query string }
	}
}

func query(prometheus, expr string) (result []json.RawMessage, err error) {
	text, err := get(prometheus + "/api/v1/query?query=" + url.QueryEscape(expr))
	var answer struct {
		Data struct{ Result []json.RawMessage }
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &answer)
	}
	if err == nil && !slices.ContainsFunc(answer.Data.Result, func(r json.RawMessage) bool { return !strings.Contains(string(r), `"NaN"`) }) {
		err = errors.New("no data")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", expr, err)
	}
	return answer.Data.Result, nil
}

// simulated serves a simulated cluster, and returns its nodes' addresses.
func simulated(t *testing.T, layout sim.Layout, faults ...sim.Fault) (*sim.Fabric, []string) {
	t.Helper()
	layout.Spines = 2
	fabric := sim.New(layout)
	fabric.Set(sim.FullMesh, faults...)
	addresses, stop, err := demo.Serve(fabric, "127.0.0.1", 0, sim.Options{Interval: 2 * time.Second, Timeout: 500 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return fabric, addresses
}

// TestDashboards asks every query of Prometheus 2, for a cluster without a cluster
// label, and of Prometheus 3, for one with it, and has Grafana's library build each table.
func TestDashboards(t *testing.T) {
	aside(t)
	_, small := simulated(t, sim.Layout{Nodes: 2, Rails: 8}, sim.Fault{Kind: sim.RoCEFilter})
	_, large := simulated(t, sim.Layout{Nodes: 2, Rails: 16}, sim.Fault{Kind: sim.RoCEFilter})
	clusters := []struct {
		prometheus, variable, instance string
		rails                          int
	}{
		{startPrometheus(t, fmt.Sprintf("  - targets: [%s]", strings.Join(small, ", "))), ".*", small[0], 8},
		{startPrometheus3(t, fmt.Sprintf("  - {targets: [%s], labels: {cluster: a}}\n  - {targets: [%s], labels: {cluster: b}}",
			strings.Join(small, ", "), strings.Join(large, ", "))), "b", large[0], 16},
	}
	ask(t, clusters[1].prometheus, `histogram_count(railscope_probe_rtt_seconds) and on () absent(railscope_probe_rtt_seconds_bucket)`)
	for _, c := range clusters {
		ask(t, c.prometheus, fmt.Sprintf(`sum(railscope_fabric_verdict{cluster=~%q, verdict="rdma_rail_only"}) == 2`, c.variable))
		for _, name := range []string{"fleet", "node"} {
			if grids := askPanels(t, c.prometheus, name, c.variable, c.instance, c.rails); grids != 2 {
				t.Errorf("%d grids were checked in %s", grids, name)
			}
		}
	}
}

func TestTheFabricDashboardAndOneAlertForOneFault(t *testing.T) {
	aside(t)
	_, nodes := simulated(t, sim.Layout{Nodes: 4, Rails: 4}, sim.Fault{Kind: sim.LinkLoss, Rail: 1, Spine: 1, Loss: 1})
	const fleet = "127.0.0.1:14892"
	daemon(t, binary, "fleet", "--serve", noDNS, "--probe.interval=1s", "--web.listen-address="+fleet, "--peer="+strings.Join(nodes, ","))
	targets := fmt.Sprintf("  - targets: [%s, %s]", fleet, strings.Join(nodes, ", "))
	for _, prometheus := range []string{startPrometheus(t, targets), startPrometheus3(t, targets)} {
		ask(t, prometheus, `count(ALERTS{alertname=~".*Finding"}) == 1 and on () ALERTS{alertname="RailscopeFleetFinding", `+
			`kind="link_dead"} and on () railscope_finding`)
		askPanels(t, prometheus, "fabric", ".*", "", 0)
		askPanels(t, prometheus, "nodes", ".*", "", 0)
	}
}

func ask(t *testing.T, prometheus, expr string) (result []json.RawMessage) {
	t.Helper()
	eventually(t, patience, func() (err error) {
		result, err = query(prometheus, expr)
		return err
	})
	return result
}

func readBoard(t *testing.T, name string) (b board) {
	t.Helper()
	if content, err := os.ReadFile(root + "/dashboards/railscope-" + name + ".json"); err != nil || json.Unmarshal(content, &b) != nil {
		t.Fatalf("%s does not load: %v", name, err)
	}
	return b
}

// askPanels waits for data from every query of a dashboard, and returns how many grids it has checked.
func askPanels(t *testing.T, prometheus, name, cluster, instance string, rails int) (grids int) {
	t.Helper()
	b := readBoard(t, name)
	variables := strings.NewReplacer("$cluster", cluster, "$instance", instance, "$nodes", "node[1-4]", "$node", "node1",
		"$__rate_interval", "1m", "$__range", "1h")
	for _, v := range b.Templating.List {
		if parts := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(v.Query); v.Type == "query" {
			ask(t, prometheus, variables.Replace(fmt.Sprintf("group by (%s) (%s)", parts[2], parts[1])))
		}
	}
	for _, p := range b.Panels {
		if !slices.Contains([]string{"stat", "table", "timeseries"}, p.Type) || len(p.Targets) != 1 {
			t.Fatalf("%s is a %s with %d queries", p.Title, p.Type, len(p.Targets))
		}
		result := ask(t, prometheus, variables.Replace(p.Targets[0].Expr))
		if layer, isGrid := strings.CutSuffix(p.Title, ": rail to rail"); isGrid {
			grids++
			checkGrid(t, p.Transformations, result, rails, layer == "IP")
		}
	}
	return grids
}

// checkGrid leaves one cell out, as an unknown one is: that must not disturb the order.
func checkGrid(t *testing.T, transformations json.RawMessage, result []json.RawMessage, rails int, full bool) {
	t.Helper()
	result = slices.DeleteFunc(result, func(r json.RawMessage) bool { return strings.Contains(string(r), `{"dst_rail":"0","src_rail":"2"}`) })
	input, _ := json.Marshal(map[string]any{"transformations": transformations, "result": result})
	want := []string{"from"}
	for src := range rails {
		want[0] += fmt.Sprint(" ", src)
		row := fmt.Sprint(src)
		for dst := range rails {
			switch {
			case src == 2 && dst == 0:
				row += " ?"
			case full || src == dst:
				row += " 1"
			default:
				row += " 0"
			}
		}
		want = append(want, row)
	}
	got := sh(t, "node testdata/grafana/transform.cjs %s", writeFile(t, "panel.json", string(input)))
	if diff := cmp.Diff(want, strings.Split(got, "\n")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestDemoStack(t *testing.T) {
	aside(t)
	daemon(t, "env", "-C", root, "deploy/demo-stack", "--scenario", "dead-port")
	eventually(t, patience, func() error {
		_, err := query("http://127.0.0.1:9090", `count(nodename:railscope_fabric_verdict:reach == 3) == 4 and on () `+
			`ALERTS{alertname="RailscopeNodeFinding"}`)
		return err
	})
}
