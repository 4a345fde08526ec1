//go:build e2e

package e2e

import (
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
)

const (
	passes = `!exit status`
	fails  = `\[exit status 1\]`
)

// A site is 16 nodes with all that the manual's five questions need: Slurm, a fleet, Prometheus and Alertmanager.
type site struct {
	*clos
	folder string
}

// TestTheDailyQuestions follows the five pages. They share their faults, which take a minute or two to be acted on.
func TestTheDailyQuestions(t *testing.T) {
	s := newSite(t)
	page := func(name string) *manualPage { return followPage(t, "docs/"+name+".md", s.folder) }
	fit := page("node-fitness")
	network := page("is-it-the-network")
	accept := page("acceptance")
	changed := page("what-changed")
	alert := page("acting-on-alerts")

	fit.run(t, "railscope health", "^OK 4 rails up", passes)
	t.Run("getting started", func(t *testing.T) { getStarted(t, followPage(t, "docs/getting-started.md", s.folder)) })
	t.Run("a pod is accepted", func(t *testing.T) { s.accept(t, accept) })
	// Eight thorough checks take all of a small machine. The faults below are to meet no loss from that time.
	s.start(t)
	s.awaitHealthy(t)
	eventually(t, 5*time.Minute, func() error {
		alerts, err := get("http://127.0.0.1:9090/api/v1/alerts")
		if strings.Contains(alerts, "RailscopeFleetFinding") {
			return fmt.Errorf("a healthy fleet has alerts: %s", alerts)
		}
		return err
	})
	t.Run("a dead port, and then a dead leaf", func(t *testing.T) {
		var began time.Time
		s.compare(t, changed, func() { began = time.Now(); s.breakPort(t, 11, 2) })
		network.run(t, "sbatch", "Submitted batch job 4711")
		network.await(t, patience, "railscope fleet --peer 'gpu[001-016]' --job 4711", `for gpu\[001-004\]\? No\.`, "16 of 16 ports", "!gpu011",
			passes)
		s.breakRouter(t, "leaf0r3", "")
		network.await(t, patience, "railscope fleet --peer 'gpu[001-016]' --job 4711", `\? Yes\.`, "CRITICAL leaf_dead", "!gpu011", fails)
		network.await(t, patience, "railscope fleet --peer 'gpu[001-016]' --for", `gpu\[013-016\]\? No\.`, "!CRITICAL", passes)
		s.drainOnlyWhatLacksARail(t, fit)
		alert.await(t, 2*patience, "amtool alert query", "(RailscopeFleetFinding.*){2}", "!(Railscope.*){3}")
		eventually(t, patience, func() error { _, err := os.Stat(s.folder + "/port_dead.json"); return err })
		alert.run(t, "amtool template render", "critical: port_dead at gpu011 rail 2 Affected: gpu011 Next: Check the leaf port",
			"Page: http://fleet:14792/ Runbook: https:.*#railscopefleetfinding")
		eventually(t, patience, func() error { _, err := os.Stat(s.folder + "/leaf_dead.json"); return err })
		alert.run(t, "amtool template render", `leaf_dead at leaf-r3-gpu001 rail 3 Affected: gpu\[001-004\] Next: \w`)
		alert.run(t, "amtool silence add nodename=gpu011", passes)
		alert.run(t, "amtool alert query", "RailscopeFleetFinding", "!(Railscope.*){2}")
		s.onlyDrained(t, "gpu001 gpu002 gpu003 gpu004 gpu011 gpu016")
		for _, f := range s.raisedSince(t, began) {
			if f.Culprit != nil && f.Culprit.Node != "" && f.Culprit.String() != "gpu011 rail 2" {
				t.Errorf("a sound node is named: %s", describe([]classify.Finding{f}))
			}
		}
	})

	sh(t, "scancel 4711")
	fit.await(t, patience, "railscope health", "^FAIL port_dead rail 2 mlx5_2, gone for only", fails)
	fit.await(t, 2*patience, "sinfo", "^fan gpu016$")
	network.await(t, patience, "railscope fleet --job 4711 --prometheus.url", `gpu\[001-004\] from .* UTC\? Yes\.`, "leaf_dead", "!gpu011",
		fails)
	network.run(t, "railscope fleet --for 'gpu[013-016]' --prometheus.url", `\? No\.`, passes)
}

func getStarted(t *testing.T, page *manualPage) {
	t.Helper()
	page.await(t, patience, "railscope demo", "Health: failed", "CRITICAL port_dead", "node2, rail 3")
	page.run(t, "railscope inventory", "Health: ok", "gpu001: 4 rails", "mlx5_3")
	page.run(t, "railscope check", "Health: ok", "Verdict: full_mesh, confirmed")
	page.await(t, patience, "railscope fleet", "Health: ok", "Nodes: 16. Leaves: 16. Spines: 2. Cores: 0. Links between switches: 32.",
		passes)
}

func (s site) accept(t *testing.T, accept *manualPage) {
	t.Helper()
	out := accept.run(t, "srun", "Health: ok", `Covered: gpu\[009-016\], 32 of 32 ports, and 16 of the 16 cables`,
		`None of those loses over (0\.1|0\.0\d+)%`)
	accept.run(t, "head", `node,rail,result,findings,leaf,rate_gbps,firmware,probes,lost,loss_ratio,\S+ `+
		`gpu009,0,pass,,leaf-r0-gpu009,\d+,[\d.]+,\d{4,},`)
	accept.run(t, "head", `leaf-r0-gpu009,\S*,pass,,\d{4,},0,`)
	var suite struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
	}
	if err := xml.Unmarshal([]byte(sh(t, "cat %s/runs/monday/junit.xml", s.folder)), &suite); err != nil || suite.Tests != 49 ||
		suite.Failures != 0 {
		t.Errorf("%+v, %v:\n%s", suite, err, out)
	}
	accept.run(t, "railscope check --peer", `Covered: gpu\S+, 16 of 16 ports\.`, "NOT covered: gpu")
	accept.run(t, "railscope check --peer", "has no RDMA rails", "use railscope fleet")
	sh(t, "touch /run/absent-gpu013")
	accept.run(t, "srun", "only 7 of 8 nodes came", "absent: gpu013", "NOT covered: gpu013", "The run is saved")
	sh(t, "rm /run/absent-gpu013")
}

func (s site) compare(t *testing.T, changed *manualPage, breakPort func()) {
	t.Helper()
	changed.run(t, "srun", "Health: ok")
	breakPort()
	changed.run(t, "srun", "Health: failed")
	changed.run(t, "railscope diff", "^Worse: ", "worse finding gpu011 rail 2 - critical port_dead", fails)
	changed.run(t, "railscope diff", "better finding gpu011 rail 2 critical port_dead -")
	pairs := func(run string) string {
		return sh(t, `cd %s; railscope report --format json runs/%s | python3 -c 'import json,sys; print(sorted({(m["node"], `+
			`m["peer"]) for m in json.load(sys.stdin)["matrices"]}))'`, s.folder, run)
	}
	if before, after := pairs("before"), pairs("after"); before != after || strings.Count(before, "(") != 8*3 {
		t.Errorf("the pairs were %s, and are %s", before, after)
	}
}

func (s site) drainOnlyWhatLacksARail(t *testing.T, fit *manualPage) {
	t.Helper()
	fit.await(t, patience, "railscope health", "^FAIL port_dead rail 2 mlx5_2 for", fails)
	fit.await(t, patience, "railscope health", `^FAIL leaf_dead rail 3 mlx5_3 at leaf-r3-gpu00\d for`, fails)
	fit.await(t, patience, "railscope health", "^OK", passes)
	for n := range s.nodes {
		// NHC gives its checks a function that fails the node.
		want := "^$"
		if n+1 == 11 || s.groupOf(n+1) == 0 {
			want = "^railscope: FAIL (port|leaf)_dead"
		}
		eventually(t, patience, func() error {
			return lacks(sh(t, `ip netns exec %s bash -c 'die() { echo "$2"; }; . %s/deploy/nhc/railscope.nhc; check_railscope || true'`,
				nodeName(n+1), root), []string{want})
		})
	}
	// The prolog is first, as the health check has no interval yet.
	sh(t, "scontrol update NodeName=gpu016 State=DRAIN Reason=fan; sbatch --quiet --output /dev/null --nodelist gpu011 --wrap true; "+
		"sbatch --quiet --wait --output /dev/null --nodelist gpu012 --wrap true")
	s.onlyDrained(t, "gpu011 gpu016")
	sh(t, "sinfo -R | grep 'railscope: FAIL'; scontrol update NodeName=gpu011 State=RESUME; echo HealthCheckInterval=5 >>$SLURM_CONF; "+
		"scontrol reconfigure")
	fit.await(t, patience, "sinfo", `railscope: FAIL port_dead rail 2 mlx5_2 for \w+ gpu011`, "fan gpu016",
		`FAIL leaf_dead .*gpu\[?00[1-4]`, `!gpu0(0[5-9]|1[02-5])`)
}

func (site) onlyDrained(t *testing.T, nodes string) {
	t.Helper()
	eventually(t, patience, func() error {
		return lacks(sh(t, "sinfo --noheader --Node --states drain --format %%N"), []string{"^" + nodes + "$"})
	})
}

func newSite(t *testing.T) site {
	t.Helper()
	s := site{newClos(t, closLayout{groups: 4, size: 4, rails: 4, spines: 2, pods: 1, rdma: true}), t.TempDir()}
	s.start(t)
	targets, names := "fleet:14792", s.nameNodes(t)
	for _, name := range names {
		targets += ", " + name + ":14791"
	}
	sh(t, "mount -t tmpfs default /etc/default")
	t.Cleanup(func() { sh(t, "umount /etc/default") })

	// A check on a node gets that node's NICs.
	top, bin := sh(t, "realpath %s", root), t.TempDir()
	sh(t, "install %s %s/railscope", writeFile(t, "railscope", fmt.Sprintf(`#!/bin/sh
node=$(ip netns identify)
{ [ "$1" = check ] || [ "$1" = inventory ]; } && [ -n "$node" ] || exec %[1]s/bin/railscope "$@"
[ ! -e /run/absent-$node ] || exit 127
exec ip netns exec $node %[1]s/internal/e2e/testdata/mlx5/with-nics --cache /run/lib --state /run/mlx5/$node rail0,rail1,rail2,rail3 \
	-- %[1]s/bin/railscope "$@" --node.name $node
`, top)), bin)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	startSlurm(t, "198.19.10", names, fmt.Sprintf("FirstJobId=4707\nProlog=%[1]s/railscope-prolog\n"+
		"HealthCheckProgram=%[1]s/railscope-healthcheck", top+"/deploy/slurm"))
	sh(t, `echo "export PATH=$PATH SLURM_CONF=$SLURM_CONF RAILSCOPE_HOLD_RECOVER=5s" >/etc/default/railscope-health`)

	daemon(t, binary, "fleet", "--serve", "--peer", "gpu[001-016]")
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		content, _ := io.ReadAll(r.Body)
		for _, kind := range []string{"port_dead", "leaf_dead"} {
			if strings.Contains(string(content), `"groupLabels":{"alertname":"RailscopeFleetFinding","kind":"`+kind) {
				_ = os.WriteFile(s.folder+"/"+kind+".json", content, 0o600) // the test waits for it
			}
		}
	}))
	t.Cleanup(webhook.Close)
	alertmanager := startAlertmanager(t, s.folder, webhook.URL)
	startPrometheusAt(t, "127.0.0.1:9090", "5s", "5s",
		fmt.Sprintf("  - targets: [%s]\nalerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}\n", targets, alertmanager))
	s.awaitHealthy(t)
	return s
}

// startAlertmanager runs it with the shipped configuration, which is copied to a folder.
func startAlertmanager(t *testing.T, folder, pager string) string {
	t.Helper()
	const address = "127.0.0.1:9093"
	sh(t, `cp %s/deploy/alertmanager/* %s; sed -i 's/group_wait: .*/group_wait: 0s/; s|- name: page|- {name: page, webhook_configs: [{url: `+
		`"%s"}]}|' %[2]s/alertmanager.yml`, root, folder, pager)
	daemon(t, "prometheus-alertmanager", "--config.file", folder+"/alertmanager.yml", "--storage.path", t.TempDir(), "--web.listen-address",
		address, "--cluster.listen-address", "")
	eventually(t, patience, func() error { _, err := get("http://" + address + "/-/ready"); return err })
	return address
}

func TestAlertmanagerInhibitsOnlySymptoms(t *testing.T) {
	startAlertmanager(t, t.TempDir(), "http://127.0.0.1:1/")
	for _, labels := range []string{
		"RailscopeRailDown severity=critical nodename=a rail=1", "RailscopeRailFlapping severity=warning nodename=a rail=1",
		"RailscopeErrorCountersRising severity=warning nodename=a rail=2", "RailscopeCounterSaturated severity=warning nodename=b rail=1",
		"RailscopeFabricRegression severity=critical", "RailscopeProbeLoss severity=warning",
		"RailscopeInconclusive severity=warning cluster=other",
	} {
		sh(t, "amtool alert add %s", labels)
	}
	eventually(t, 10*time.Second, func() error {
		return lacks(sh(t, "amtool alert query --inhibited | grep -o 'Railscope[A-Za-z]*' | sort"), []string{
			"^RailscopeProbeLoss RailscopeRailFlapping$",
		})
	})
	if got := sh(t, "amtool config routes test severity=critical; amtool config routes test severity=warning"); got != "page\nticket" {
		t.Errorf("the receivers are %q", got)
	}
}
