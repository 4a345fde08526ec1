//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// pastPrometheus has six hours of two clusters that end at a time, behind a proxy that wants a token.
func pastPrometheus(t *testing.T, end int64) string {
	t.Helper()
	const hours6, every = 6 * 3600, 15
	var text strings.Builder
	series := func(name string, from, to int64) {
		for at := end + from; at <= end+to; at += every {
			fmt.Fprintf(&text, "%s 1 %d\n", name, at)
		}
	}
	for _, target := range []string{"x a", "x b", "x c", "y c"} {
		cluster, node, _ := strings.Cut(target, " ")
		labels := fmt.Sprintf(`cluster=%q,job="railscope",instance="%s.%[1]s"`, cluster, node)
		series(fmt.Sprintf(`railscope_fabric_verdict{%s,verdict="full_mesh"}`, labels), -hours6, 600)
		// Its labels change in the middle, with no stale marker.
		series(fmt.Sprintf(`railscope_node_info{%s,nodename=%q,pod="old"}`, labels, node), -hours6, -3600)
		series(fmt.Sprintf(`railscope_node_info{%s,nodename=%q,pod="new"}`, labels, node), -3600, 600)
	}
	const leaf = `railscope_fleet_node_finding{kind="leaf_dead",severity="critical",fault_tier="leaf",suspect="l",cluster=%q,nodename=%q}`
	series(`railscope_fleet_nodes_read{cluster="x"}`, -hours6, 600)
	series(fmt.Sprintf(leaf, "x", "a"), 15, 45)
	series(fmt.Sprintf(leaf, "y", "c"), -hours6, 600)
	data, address := t.TempDir(), freeAddress(t)
	sh(t, "promtool tsdb create-blocks-from openmetrics --max-block-duration 24h %s %s", writeFile(t, "past", text.String()+"# EOF\n"), data)
	daemon(t, "prometheus", "--config.file", writeFile(t, "prometheus.yml", "{}"), "--storage.tsdb.path", data,
		"--web.listen-address", address)
	eventually(t, patience, func() error { _, err := get("http://" + address + "/-/ready"); return err })
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer hunter2" {
			http.Error(w, "no token", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return front.URL
}

func TestThePastInARealPrometheus(t *testing.T) {
	aside(t)
	end := time.Now().Add(-4 * time.Hour).Truncate(time.Minute)
	command := fmt.Sprintf("%s fleet --prometheus.url %s --from '%s UTC' --to %d", binary, pastPrometheus(t, end.Unix()),
		end.Add(-6*time.Hour).UTC().Format(time.DateTime), end.Unix())
	token := " --prometheus.http-config " + writeFile(t, "token.yml", "authorization: {credentials: hunter2}")
	for args, want := range map[string]string{
		"--for a,b" + token:                      `\? Yes\..* leaf_dead.* 100% of that time`,
		"--for b" + token:                        `\? No\..* 100% of that time\. Judged: loss and capacity\.`,
		"--for c" + token:                        `the clusters "x" and "y" both have a node c`,
		"--for c --prometheus.cluster x" + token: `\? No\.`,
		"--for c --prometheus.cluster y" + token: `\? Yes\.`,
		"--for b":                                "401",
	} {
		if err := lacks(sh(t, "%s %s 2>&1 || true", command, args), []string{want}); err != nil {
			t.Error(args, err)
		}
	}
}

// The shipped routes run 60 times as fast. A second alert fires for 210 s, soon after the first has resolved.
func TestABriefSecondAlertPages(t *testing.T) {
	aside(t)
	var first, second atomic.Bool
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		content, _ := io.ReadAll(r.Body)
		first.Store(true)
		if strings.Contains(string(content), `"status":"firing","labels":{"alertname":"RailscopeFleetFinding","kind":"link_dead","severity":"critical","suspect":"second"`) {
			second.Store(true)
		}
	}))
	defer webhook.Close()
	folder, address := t.TempDir(), freeAddress(t)
	sh(t, `cp %s/deploy/alertmanager/* %s; sed -i -E 's/(group_\w+): 30s/\1: 500ms/; s/(group_\w+): ([0-9])m$/\1: \2s/; `+
		`s|- name: page|- {name: page, webhook_configs: [{url: "%s"}]}|' %[2]s/alertmanager.yml`, root, folder, webhook.URL)
	daemon(t, "prometheus-alertmanager", "--config.file", folder+"/alertmanager.yml", "--storage.path", t.TempDir(),
		"--web.listen-address", address, "--cluster.listen-address", "")
	eventually(t, patience, func() error { _, err := get("http://" + address + "/-/ready"); return err })
	fire := func(suspect string, length time.Duration) {
		sh(t, "amtool --alertmanager.url http://%s alert add RailscopeFleetFinding kind=link_dead severity=critical suspect=%s --end %s",
			address, suspect, time.Now().Add(length).Format(time.RFC3339Nano))
	}
	await := func(paged *atomic.Bool) {
		eventually(t, patience, func() error { return lacks(fmt.Sprint(paged.Load()), []string{"true"}) })
	}
	fire("first", time.Minute)
	await(&first)
	fire("first", 0)
	fire("second", 3500*time.Millisecond)
	await(&second)
}
