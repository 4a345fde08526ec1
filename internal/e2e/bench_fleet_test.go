//go:build e2e && bench

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/sim"
)

// fleetTemplate returns the metrics of a simulated node with a dead port among its peers, with mlx5's counters.
func fleetTemplate(t *testing.T) (text string) {
	t.Helper()
	t.Run("template", func(t *testing.T) {
		_, nodes := simulated(t, sim.DemoLayout(), sim.Fault{Kind: sim.PortLoss, Node: 1, Rail: 3, Loss: 1})
		probed := target{url: "http://" + nodes[0] + "/metrics"}.await(t, "port_dead")
		counted := spawn(t, binary, "--path.sysfs", mlx5Tree(t)).await(t, `counter="symbol_error",rail="7"`)
		ofCounters := regexp.MustCompile(`^railscope_rail_(events|errors|retries)_`)
		for i, body := range []string{probed, counted} {
			for line := range strings.Lines(body) {
				if line[0] != '#' && ofCounters.MatchString(line) == (i == 1) {
					text += line
				}
			}
		}
	})
	return text
}

// groupTimes describes so many evaluations of each rule group.
func groupTimes(t *testing.T, prometheus string, evaluations int) (lines []string) {
	t.Helper()
	took := map[string]map[time.Time]float64{}
	eventually(t, 10*time.Minute, func() (short error) {
		var rules struct {
			Data struct {
				Groups []struct {
					Name           string
					LastEvaluation time.Time
					EvaluationTime float64
					Rules          []struct{ Name, Health string }
				}
			}
		}
		if text, err := get(prometheus + "/api/v1/rules"); err != nil || json.Unmarshal([]byte(text), &rules) != nil ||
			len(rules.Data.Groups) == 0 {
			t.Fatalf("no rules: %v", err)
		}
		for _, g := range rules.Data.Groups {
			for _, r := range g.Rules {
				if r.Health != "ok" {
					t.Fatalf("%s is %s", r.Name, r.Health)
				}
			}
			if took[g.Name] == nil {
				took[g.Name] = map[time.Time]float64{}
			}
			took[g.Name][g.LastEvaluation.UTC()] = g.EvaluationTime
			if len(took[g.Name]) < evaluations {
				short = fmt.Errorf("%s has been evaluated too seldom", g.Name)
			}
		}
		return short
	})
	for _, name := range slices.Sorted(maps.Keys(took)) {
		lines = append(lines, fmt.Sprintf("%s: %.2f s", name, slices.Sorted(maps.Values(took[name]))))
	}
	return lines
}

// TestFleetCost scrapes every 10 s for five minutes, so that a range holds as many
// samples as one of half an hour would at the usual minute.
func TestFleetCost(t *testing.T) {
	const nodes, scrapes = 1024, 30
	// The probe counters must rise, or the share of lost probes has no value.
	template := regexp.MustCompile(`(?m)^(railscope_probes_total\S+) \S+$`).ReplaceAllString(fleetTemplate(t), "$1 NOW")
	var healthy strings.Builder
	for line := range strings.Lines(template) {
		if !strings.HasPrefix(line, "railscope_finding") {
			healthy.WriteString(line)
		}
	}
	fleet := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, text := r.URL.Path[1:], healthy.String()
		if strings.HasSuffix(name, "0") { // every tenth has a finding
			text = strings.ReplaceAll(template, `suspect="node2"`, `suspect="`+name+`"`)
		}
		text = strings.ReplaceAll(text, " NOW", fmt.Sprint(" ", time.Now().Unix()))
		_, _ = io.WriteString(w, strings.Replace(text, `nodename="node1"`, `nodename="`+name+`"`, 1))
	}))
	defer fleet.Close()
	var targets strings.Builder
	for n := range nodes {
		fmt.Fprintf(&targets, "  - {targets: [%s], labels: {__metrics_path__: /gpu%d, instance: gpu%[2]d, cluster: a}}\n",
			fleet.Listener.Addr(), n)
	}
	prometheus := startPrometheusEvery(t, "10s", "30s", targets.String())
	eventually(t, 15*time.Minute, func() error {
		_, err := query(prometheus, fmt.Sprintf("count(count_over_time(railscope_node_info[1h]) >= %d) == %d", scrapes, nodes))
		return err
	})

	for _, group := range groupTimes(t, prometheus, 10) {
		row(t, "rule group %s", group)
	}
	for _, p := range readBoard(t, "fleet").Panels {
		expr := strings.NewReplacer("$cluster", "a", "$__rate_interval", "2m").Replace(p.Targets[0].Expr)
		ask(t, prometheus, expr)
		path := "/api/v1/query?query=" + url.QueryEscape(expr)
		if p.Type == "timeseries" {
			path = fmt.Sprintf("/api/v1/query_range?start=%d&end=%d&step=30&query=%s", time.Now().Add(-6*time.Hour).Unix(), time.Now().Unix(),
				url.QueryEscape(expr))
		}
		var took []float64
		for range 3 {
			began := time.Now()
			if _, err := get(prometheus + path); err != nil {
				t.Fatal(err)
			}
			took = append(took, time.Since(began).Seconds())
		}
		row(t, "panel %s: %.3f s", p.Title, median(took))
	}
	for _, name := range []string{"prometheus_tsdb_head_series", "process_resident_memory_bytes"} {
		row(t, "%s", sh(t, "curl --silent --noproxy '*' %s/metrics | grep '^%s '", prometheus, name))
	}
	row(t, "recorded series: %s", ask(t, prometheus, `count({__name__=~".+:railscope_.+"})`)[0])
}
