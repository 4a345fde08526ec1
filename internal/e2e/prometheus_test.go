//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func freeAddress(t *testing.T) string {
	t.Helper()
	l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	return l.Addr().String()
}

// startPrometheus runs Prometheus with the shipped rules, and returns its URL. The
// extra text ends its configuration, and starts in the list of target groups.
func startPrometheus(t *testing.T, extra string) string {
	t.Helper()
	return startPrometheusEvery(t, "5s", "5s", extra)
}

func startPrometheusEvery(t *testing.T, scrape, evaluate, extra string) string {
	t.Helper()
	return startPrometheusAt(t, freeAddress(t), scrape, evaluate, extra)
}

func startPrometheusAt(t *testing.T, address, scrape, evaluate, extra string) string {
	t.Helper()
	return runPrometheus(t, []string{"prometheus"}, address, scrape, evaluate, extra)
}

// version3 returns the folder of Prometheus 3's programs. Those on the PATH are of version 2.
func version3(t *testing.T) string {
	t.Helper()
	return sh(t, "cd %s/.cache/prometheus3/usr/bin; ./prometheus --version 2>&1 | grep -q 'version 3'; pwd", root)
}

// startPrometheus3 has it convert histograms to native ones.
func startPrometheus3(t *testing.T, groups string) string {
	t.Helper()
	command := []string{version3(t) + "/prometheus", "--enable-feature=native-histograms"}
	return runPrometheus(t, command, freeAddress(t), "5s", "5s",
		groups+"\n  convert_classic_histograms_to_nhcb: true\n  scrape_protocols: [PrometheusText0.0.4]")
}

func runPrometheus(t *testing.T, command []string, address, scrape, evaluate, extra string) string {
	t.Helper()
	rules, _ := filepath.Abs(root + "/alerts/railscope.*.yml")
	config := fmt.Sprintf(`
global: {scrape_interval: %s, scrape_timeout: %[1]s, evaluation_interval: %[2]s}
rule_files: [%q]
scrape_configs:
- job_name: railscope
  static_configs:
%s`, scrape, evaluate, rules, extra)
	daemon(t, command[0], append(command[1:], "--config.file", writeFile(t, "prometheus.yml", config), "--storage.tsdb.path", t.TempDir(),
		"--web.listen-address", address)...)
	eventually(t, patience, func() error {
		_, err := get("http://" + address + "/-/ready")
		return err
	})
	return "http://" + address
}

// A pager is Prometheus and Alertmanager, with a webhook that keeps what it is sent.
type pager struct {
	expected []string

	mu            sync.Mutex
	notifications []notification
}

type notification struct {
	Status string
	Alerts []struct{ Labels, Annotations map[string]string }
}

func startPager(t *testing.T, targets ...string) *pager {
	t.Helper()
	p := &pager{}
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var n notification
		if err := json.NewDecoder(r.Body).Decode(&n); err != nil {
			t.Error(err)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.notifications = append(p.notifications, n)
	}))
	t.Cleanup(webhook.Close)
	// No grouping at all, so that the rules alone must make one fault one notification.
	config := fmt.Sprintf(`
route: {receiver: webhook, group_by: ['...'], group_wait: 0s, group_interval: 2s}
receivers: [{name: webhook, webhook_configs: [{url: %q}]}]`, webhook.URL)
	address := freeAddress(t)
	daemon(t, "prometheus-alertmanager", "--config.file", writeFile(t, "alertmanager.yml", config), "--storage.path", t.TempDir(),
		"--web.listen-address", address, "--cluster.listen-address", "")
	startPrometheus(t, fmt.Sprintf("  - targets: [%s]\nalerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}\n",
		strings.Join(targets, ", "), address))
	return p
}

// expect waits for one more notification: this alert firing.
func (p *pager) expect(t *testing.T, alert string) {
	t.Helper()
	p.expected = append(p.expected, alert+" critical")
	p.await(t, "firing")
}

// await waits until each expected alert, and no other, has been sent once with each status.
func (p *pager) await(t *testing.T, statuses ...string) {
	t.Helper()
	want := slices.Sorted(slices.Values(p.expected))
	eventually(t, 2*patience, func() error {
		p.mu.Lock()
		defer p.mu.Unlock()
		got := map[string][]string{}
		for _, n := range p.notifications {
			for _, a := range n.Alerts {
				got[n.Status] = append(got[n.Status], a.Labels["alertname"]+" "+a.Labels["severity"])
			}
		}
		for _, status := range statuses {
			slices.Sort(got[status])
			if !slices.Equal(got[status], want) {
				return fmt.Errorf("the notifications are %q, want %s %q", got, status, want)
			}
		}
		return nil
	})
}

func TestRules(t *testing.T) {
	aside(t)
	promtools := []string{"promtool", version3(t) + "/promtool"}
	for _, promtool := range promtools {
		sh(t, "cd %s/alerts; %s check rules --lint=all --lint-fatal railscope.*.yml", root, promtool)
	}
	files, _ := filepath.Glob(root + "/alerts/tests/*.yml")
	if len(files) == 0 {
		t.Error("the rules have no tests")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			for _, promtool := range promtools {
				if out := sh(t, "%s test rules %s", promtool, file); !strings.Contains(out, "SUCCESS") {
					t.Errorf("%s says %s", promtool, out)
				}
			}
		})
	}
}
