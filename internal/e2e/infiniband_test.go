//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

// A subnet is a fabric in ibsim: two groups of four hosts with four rails, under two spines.
type subnet struct{ folder, environment string }

// newSubnet takes the rail of the leaf that each adapter is plugged into.
func newSubnet(t *testing.T, cabled func(host, rail int) int) subnet {
	t.Helper()
	ports := map[string][]string{}
	connect := func(a, b string) {
		x, y := len(ports[a])+1, len(ports[b])+1
		ports[a], ports[b] = append(ports[a], fmt.Sprintf("[%d]\t%q[%d]\n", x, b, y)), append(ports[b], fmt.Sprintf("[%d]\t%q[%d]\n", y, a, x))
	}
	for host := range 8 {
		for rail := range 4 {
			connect(fmt.Sprintf("gpu%d mlx5_%d", host, rail), fmt.Sprintf("leaf%d%d", host/4, cabled(host, rail)))
			connect(fmt.Sprintf("leaf%d%d", host/4, rail), fmt.Sprint("spine", host%2))
		}
	}
	var description strings.Builder
	for _, name := range slices.Sorted(maps.Keys(ports)) { // the order gives the GUIDs
		links, kind := ports[name], "Switch"
		if len(links) == 1 {
			kind = "Hca"
		}
		fmt.Fprintf(&description, "%s\t%d %q\n%s\n", kind, len(links), name, strings.Join(links, ""))
	}
	s := subnet{folder: t.TempDir()}
	socket := "IBSIM_SOCKNAME=" + fmt.Sprintf("%x", t.Name()[len(t.Name())-4:])
	s.environment = fmt.Sprintf("cd %s; export %s LD_PRELOAD=%s OSM_CACHE_DIR=. OSM_TMP_DIR=. SIM_HOST='gpu0 mlx5_0'; ", s.folder, socket,
		sh(t, "dpkg -L libumad2sim0 | grep 'so$'"))
	// Under ibsim, ibqueryerrors crashes in one run of eighty unless it skips its query for service levels.
	tools := t.TempDir()
	sh(t, `printf '#!/bin/sh\nexec %%s --skip-sl "$@"\n' "$(command -v ibqueryerrors)" >%s/ibqueryerrors; chmod +x %[1]s/*`, tools)
	s.environment += "export PATH=" + tools + ":$PATH; "
	sh(t, "mkfifo %s/console", s.folder)
	daemon(t, "env", socket, "sh", "-c",
		fmt.Sprintf("exec ibsim --start %s <>%s/console", writeFile(t, "net", description.String()), s.folder))
	s.await(t, "ibnetdiscover", "leaf13")
	return s
}

func (s subnet) await(t *testing.T, command, text string) (out string) {
	t.Helper()
	eventually(t, patience, func() (err error) {
		if out, err = shell(s.environment + "timeout 20 " + command); err == nil && !strings.Contains(out, text) {
			err = fmt.Errorf("%s does not show %q:\n%s", command, text, out)
		}
		return err
	})
	return out
}

// order types a line into ibsim's console, and waits for a command to show its effect.
func (s subnet) order(t *testing.T, line, command, effect string) {
	t.Helper()
	sh(t, "echo '%s' >%s/console", line, s.folder)
	s.await(t, command, effect)
}

func (s subnet) manage(t *testing.T, adapter, flags string) {
	t.Helper()
	daemon(t, "sh", "-c", fmt.Sprintf("%sSIM_HOST=%q exec opensm --log_file %q %s", s.environment, adapter, adapter+".log", flags))
}

// audit pipes commands into railscope audit, and returns the result with its warnings.
func (s subnet) audit(t *testing.T, commands string) (a snapshot.Audit, warnings string) {
	t.Helper()
	out := sh(t, "(set +e; %s%s) 2>&1 | %s audit --format json || test $? = 1", s.environment, commands, binary)
	if err := json.Unmarshal([]byte(out), &a); err != nil {
		t.Fatal(err)
	}
	var kinds []string
	for _, f := range a.Findings {
		if f.Severity != "info" {
			kinds = append(kinds, strings.TrimSpace(string(f.Kind)+" "+f.Suspect))
		}
	}
	return a, strings.Join(kinds, ", ")
}

func TestAuditOfAHealthySubnet(t *testing.T) {
	aside(t)
	s := newSubnet(t, func(_, rail int) int { return rail })
	if _, warnings := s.audit(t, "sminfo; ibnetdiscover"); warnings != "no_subnet_manager" {
		t.Errorf("with no manager, the warnings are %s", warnings)
	}
	s.manage(t, "gpu0 mlx5_0", "--priority 5")
	first := s.await(t, "sminfo", "SMINFO_MASTER")
	for _, form := range []string{"", "-p", "-g", "-f"} {
		a, warnings := s.audit(t, "ibnetdiscover "+form+"; sminfo; saquery SMIR; saquery -s")
		if f := a.Fabric; warnings != "" || f.Layout != snapshot.RailAligned || f.Hosts != 8 || f.Leaves != 8 || f.Spines != 2 ||
			len(a.Managers) != 1 || a.Managers[0].Name != "gpu0 mlx5_0" {
			t.Errorf("ibnetdiscover %s gives %s: %+v, %+v", form, warnings, f, a.Managers)
		}
	}

	// It has a lower priority, as OpenSM can fail to sweep after a handover that comes while it starts.
	s.manage(t, "gpu5 mlx5_1", "--priority 3")
	s.await(t, "saquery SMIR", "SMState...............2")
	if a, warnings := s.audit(t, "saquery SMIR; sminfo"); warnings != "" || len(a.Managers) != 2 {
		t.Errorf("a master and a standby give %s: %+v", warnings, a.Managers)
	}
	t.Run("another master", func(t *testing.T) {
		later := newSubnet(t, func(_, rail int) int { return rail })
		later.manage(t, "gpu5 mlx5_1", "")
		later.await(t, "sminfo", "SMINFO_MASTER")
		if _, warnings := later.audit(t, "echo '"+first+"'; sminfo"); warnings != "master_changed" {
			t.Errorf("two captures give %s", warnings)
		}
	})
}

func TestAuditOfOtherTools(t *testing.T) {
	aside(t)
	s := newSubnet(t, func(_, rail int) int { return rail })
	s.manage(t, "gpu0 mlx5_0", "")
	s.await(t, "sminfo", "SMINFO_MASTER")
	s.await(t, "ibstat", "Active")
	for _, form := range []string{"iblinkinfo", "iblinkinfo --line"} {
		a, warnings := s.audit(t, form)
		if f := a.Fabric; warnings != "" || f.Layout != snapshot.RailAligned || f.Hosts != 8 || f.Leaves != 8 || f.Spines != 2 {
			t.Errorf("%s gives %s: %+v", form, warnings, f)
		}
	}
	for _, tool := range []string{"ibswitches", "ibhosts", "ibnodes", "perfquery", "smpquery portinfo 1", "ibroute -D 0,1",
		"saquery", "ibstat"} {
		said := sh(t, "%s audit %s 2>&1 || echo status $?", binary, writeFile(t, "output", s.await(t, tool+" || true", "")))
		if name, _, _ := strings.Cut(tool, " "); !strings.HasSuffix(said, "status 2") ||
			!strings.Contains(strings.Split(said, ", and not ")[0], name) {
			t.Errorf("the output of %s gives: %s", tool, said)
		}
	}
}

func TestAuditOfAMiscabledSubnet(t *testing.T) {
	aside(t)
	s := newSubnet(t, func(host, rail int) int {
		if host == 6 && rail < 2 {
			return 1 - rail
		}
		return rail
	})
	s.manage(t, "spine0", "")
	s.await(t, "sminfo", "SMINFO_MASTER")
	for _, form := range []string{"", "-p", "-g", "-f"} {
		a, warnings := s.audit(t, "ibnetdiscover "+form+"; saquery SMIR")
		if warnings != "embedded_master, miscabled gpu6, miscabled gpu6" ||
			!strings.HasPrefix(a.Findings[1].Summary, "gpu6, mlx5_0, is on leaf leaf11 port 5, belongs on leaf leaf10") {
			t.Errorf("ibnetdiscover %s gives %v", form, a.Findings)
		}
	}

	// The timer's script feeds node_exporter, and with it our alerts and dashboard.
	// The host is a fresh one of Red Hat's: it has no folder for the file, and OpenSM's settings are in /etc/rdma.
	textfiles, project := t.TempDir()+"/new", sh(t, "realpath "+root)
	sh(t, `%sPATH=%s/bin:$PATH STATE_DIRECTORY=. AUDIT_TEXTFILE=%s/audit.prom unshare --mount sh -ec '
		mount -t tmpfs etc /etc; mkdir /etc/rdma; echo routing_engine ar_updn >/etc/rdma/opensm.conf; %[2]s/deploy/systemd/railscope-audit'
		promtool check metrics <%[3]s/audit.prom; grep ^railscope_audit_feature_enabled %[3]s/audit.prom`, s.environment, project, textfiles)
	address := freeAddress(t)
	daemon(t, "prometheus-node-exporter", "--web.listen-address", address, "--collector.disable-defaults", "--collector.textfile",
		"--collector.textfile.directory", textfiles)
	_, nodes := simulated(t, sim.Layout{Nodes: 2, Rails: 4, InfiniBand: true})
	prometheus := startPrometheus(t, fmt.Sprintf("  - targets: [%s, %s]", address, strings.Join(nodes, ", ")))
	askPanels(t, prometheus, "infiniband", ".*", "", 0)
	ask(t, prometheus, `count(ALERTS{alertname="RailscopeNodeFinding", suspect="gpu6"}) == 2 and on () `+
		`ALERTS{alertname="RailscopeSubnetFinding", kind="embedded_master"}`)
}

// The audit must predict what OpenSM makes of a partitions.conf.
func TestAuditAgreesWithOpenSM(t *testing.T) {
	aside(t)
	for i, config := range []string{
		"Default=0x7fff: ALL=limi, SELF=full;\na=0x8001, defmember=full:\n  ALL_CAS;\n",
		"a=0x0001: ALL; b=0x8001: ALL=both;\nc=2: ALL=unknown;\n",
		"Default=0x7fff: ALL=limited;\na=0x0001: gpu1, gpu2;\nb=2: ALL;\n",
		"Default=0x7fff: ALL=limited\na=0x0001: ALL;\n",
		"# nothing\n",
	} {
		t.Run(fmt.Sprint("file", i), func(t *testing.T) {
			s := newSubnet(t, func(_, rail int) int { return rail })
			path := filepath.Join(s.folder, "partitions.conf")
			if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
				t.Fatal(err)
			}
			var a snapshot.Audit
			if err := json.Unmarshal([]byte(sh(t, "%s audit --format json %s || test $? = 1", binary, path)), &a); err != nil {
				t.Fatal(err)
			}
			var want []string
			for _, p := range a.Partitions {
				var key int
				if _, err := fmt.Sscan(p.PKey, &key); err != nil {
					t.Fatal(err)
				}
				if slices.Contains(p.Full, "ALL") {
					key |= 0x8000
				}
				want = append(want, fmt.Sprintf("0x%04x", key))
			}
			sh(t, "%stimeout 60 opensm --once --log_file log --Pconfig %s", s.environment, path)
			got := strings.Fields(sh(t, `%sSIM_HOST='gpu3 mlx5_1' smpquery --Direct pkeys 0 | grep -o '0x[0-9a-f]*' | grep -v 0x0000`,
				s.environment))
			slices.Sort(got)
			if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Errorf("OpenSM gives %v, and the audit %v, for\n%s", got, want, config)
			}
		})
	}
}
