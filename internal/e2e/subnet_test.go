//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

// A watchedSubnet has the timer's script, a fleet with no exporters, and a Prometheus that scrapes both.
type watchedSubnet struct {
	subnet
	fleet, prometheus string
}

const secretKey = "0x5ec2e75ec2e7"

func (s watchedSubnet) capture(t *testing.T) {
	t.Helper()
	sh(t, `%sPATH=%s/bin:$PATH STATE_DIRECTORY=. AUDIT_TEXTFILE=text/audit.prom AUDIT_FILES=opensm.conf AUDIT_LOG='gpu0 mlx5_0.log' `+
		`%[2]s/deploy/systemd/railscope-audit`, s.environment, sh(t, "realpath "+root))
}

// expect captures once, and waits for the fleet to have just some warnings.
func (s watchedSubnet) expect(t *testing.T, want ...string) {
	t.Helper()
	s.capture(t)
	eventually(t, patience, func() error {
		var f snapshot.Fleet
		body, err := get("http://" + s.fleet + "/api/v1/status")
		if err != nil {
			return err
		}
		if err := json.Unmarshal([]byte(body), &f); err != nil {
			return err
		}
		var got []string
		for _, found := range f.Findings {
			if isFault(found) {
				got = append(got, strings.TrimSpace(fmt.Sprint(found.Kind, " ", found.Suspect)))
			}
		}
		if !slices.Equal(got, want) || len(f.Nodes) != 8 || f.Unmeasured {
			return fmt.Errorf("the fleet has %d nodes and %s", len(f.Nodes), describe(f.Findings))
		}
		return nil
	})
}

func (s watchedSubnet) awaitAlerts(t *testing.T, expr string) {
	t.Helper()
	eventually(t, 3*time.Minute, func() error {
		_, err := query(s.prometheus, expr)
		return err
	})
}

func TestAFleetFollowsASubnet(t *testing.T) {
	aside(t)
	s := watchedSubnet{subnet: newSubnet(t, func(_, rail int) int { return rail }), fleet: freeAddress(t)}
	sh(t, `printf 'routing_engine ftree\nsa_key %s # is %[1]s\n' >%s/opensm.conf`, secretKey, s.folder)
	s.manage(t, "gpu0 mlx5_0", "--routing_engine ftree --debug 2 --sweep 1 --dump_files_dir .")
	routed := func(engine string) {
		s.await(t, "grep -a 'tables configured' 'gpu0 mlx5_0.log' | tail -n 1", engine)
	}
	routed("ftree")
	s.await(t, "sminfo", "SMINFO_MASTER")
	s.order(t, `PerformanceSet "leaf03"[2] PortCounters.SymbolErrorCounter=500`, "ibqueryerrors || true", "== 500")
	s.capture(t)
	textfiles := freeAddress(t)
	daemon(t, binary, "fleet", "--serve", "--fabric.map", s.folder+"/capture", "--web.listen-address", s.fleet, "--probe.interval", "2s")
	daemon(t, "prometheus-node-exporter", "--web.listen-address", textfiles, "--collector.disable-defaults", "--collector.textfile",
		"--collector.textfile.directory", s.folder+"/text")
	s.prometheus = startPrometheus(t, fmt.Sprintf("  - targets: [%s, %s]", s.fleet, textfiles))
	s.expect(t)

	s.order(t, `Unlink "leaf12"[2]`, "iblinkinfo", "Down")
	s.order(t, `PerformanceSet "leaf01"[2] PortCounters.SymbolErrorCounter=900`, "ibqueryerrors || true", "== 900")
	routed("minhop")
	time.Sleep(2 * time.Second) // the timer's runs are apart, and a rate needs that
	const erring = "link_errors leaf01 to spine0 at port 2"
	s.expect(t, erring, "link_withdrawn leaf12 to spine0 at port 2", "routing_fallback")
	page := followPage(t, "docs/subnets.md", s.folder)
	page.run(t, "railscope fleet", "risen by 900", "from leaf01 port 2 to spine0 port 2", "3 of 4 uplinks", "in the place of ftree", fails)
	page.run(t, "railscope fleet", `\? Yes\.`, fails)
	page.run(t, "railscope audit", `leaf01 port 2 SymbolErrorCounter 900 900 \d`)
	listed := sh(t, "%s fleet --fabric.map %s/opensm-subnet.lst || test $? = 1", binary, s.folder)
	if !strings.Contains(listed, "leaf12 to spine0") {
		t.Errorf("OpenSM's own list gives %s", listed)
	}
	s.awaitAlerts(t, `count(ALERTS{alertstate="firing"}) == 3 `+
		`and on () count(ALERTS{alertstate="firing", alertname="RailscopeFleetFinding"}) == 2 `+
		`and on () ALERTS{alertstate="firing", kind="routing_fallback"}`)

	s.order(t, `ReLink "leaf12"[2]`, "ibnetdiscover --ports | grep -c \"'leaf12' - 'spine0'\"", "2")
	routed("ftree")
	s.expect(t, erring)

	s.order(t, `Unlink "spine1"`, "ibswitches | wc -l", "9")
	s.expect(t, "switch_withdrawn spine1", erring)
	s.awaitAlerts(t, `ALERTS{alertstate="firing", severity="critical", kind="switch_withdrawn", suspect="spine1"}`)
	// The alert of the cable that has returned ends.
	s.awaitAlerts(t, `ALERTS{kind="switch_withdrawn"} unless on () ALERTS{kind="link_withdrawn"}`)
	if leaks := sh(t, "cd %s; grep -il %s capture text/* || true", s.folder, secretKey[2:]); leaks != "" {
		t.Errorf("the key is in %s", leaks)
	}
}
