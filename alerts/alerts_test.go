// Package alerts holds Prometheus rule files. promtool tests what they do, under
// make e2e; this tests that they, the dashboards and the runbook fit together.
package alerts

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/railscope/railscope/collector"
	"github.com/railscope/railscope/internal/fleet"
)

type rule struct {
	Alert, Record       string
	Labels, Annotations map[string]string
}

func read(t *testing.T, pattern string) (contents []string) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		contents = append(contents, string(content))
	}
	if len(contents) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return contents
}

func rules(t *testing.T) (all []rule) {
	t.Helper()
	for _, content := range read(t, "*.yml") {
		var file struct{ Groups []struct{ Rules []rule } }
		if err := yaml.Unmarshal([]byte(content), &file); err != nil {
			t.Fatal(err)
		}
		for _, group := range file.Groups {
			all = append(all, group.Rules...)
		}
	}
	return all
}

func TestRulesAndPanelsUseMetricsThatExist(t *testing.T) {
	exists := map[string]bool{"railscope_gate_working": true} // the Slurm scripts write it
	for _, m := range collector.Reference() {
		exists[m.Name], exists[m.Name+"_bucket"] = true, m.Type == "histogram"
	}
	for _, m := range fleet.Metrics() {
		exists[m.Name] = true
	}
	for _, r := range rules(t) {
		exists[r.Record] = true
	}
	for _, content := range append(read(t, "*.yml"), read(t, "../dashboards/*.json")...) {
		for _, name := range regexp.MustCompile(`[\w:]*railscope_[\w:]+`).FindAllString(content, -1) {
			if !exists[name] {
				t.Errorf("there is no metric %s", name)
			}
		}
	}
}

// On sharded Prometheus the alerts run in one place, which must not read every node's series.
func TestAlertsReadOnlyWhatShardsRecord(t *testing.T) {
	for _, name := range regexp.MustCompile(`[\w:]*railscope_[\w:]+`).FindAllString(read(t, "railscope.alerts.yml")[0], -1) {
		if !strings.Contains(name, ":") && !strings.HasPrefix(name, "railscope_finding") && !strings.HasPrefix(name, "railscope_fleet_") &&
			name != "railscope_audit_timestamp_seconds" && name != "railscope_gate_working" {
			t.Errorf("an alert reads %s", name)
		}
	}
}

func TestEveryAlertIsComplete(t *testing.T) {
	runbook, tests := read(t, "../docs/runbook.md")[0], strings.Join(read(t, "tests/*.yml"), "")
	for _, r := range rules(t) {
		if r.Alert == "" {
			continue
		}
		query := `alertname="` + r.Alert + `", alertstate="firing"}\)\n\s*exp_samples:`
		for what, has := range map[string]bool{
			"a severity":            r.Labels["severity"] != "",
			"a summary":             r.Annotations["summary"] != "",
			"a description":         r.Annotations["description"] != "",
			"a kind and a part":     r.Annotations["kind"] != "" && r.Annotations["part"] != "",
			"the nodes affected":    r.Annotations["affected"] != "",
			"a next step":           r.Annotations["next_step"] != "",
			"a link to its page":    r.Annotations["page_url"] != "",
			"a link to its runbook": strings.HasSuffix(r.Annotations["runbook_url"], "/docs/runbook.md#"+strings.ToLower(r.Alert)),
			"a runbook section":     strings.Contains(runbook, "\n## "+r.Alert+"\n"),
			"a test that it fires":  regexp.MustCompile(query + `(\n\s*- \{.*)*severity="` + r.Labels["severity"]).MatchString(tests),
			"a test that it rests":  regexp.MustCompile(query + ` \[\]`).MatchString(tests),
		} {
			if !has {
				t.Errorf("%s (%s) lacks %s", r.Alert, r.Labels["severity"], what)
			}
		}
	}
}
