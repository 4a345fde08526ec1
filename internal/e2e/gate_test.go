//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// A gate is Slurm with the shipped scripts, on nodes whose exporters have TLS on as the manual says.
type gate struct {
	*clos
	folder string
}

func newGate(t *testing.T, c *clos) gate {
	t.Helper()
	g, names, top := gate{c, t.TempDir()}, c.nameNodes(t), sh(t, "realpath %s", root)
	sh(t, "mount -t tmpfs default /etc/default")
	t.Cleanup(func() { sh(t, "umount /etc/default") })
	sh(t, `cd %s
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab -addext subjectAltName=DNS:railscope \
	-keyout node.key -out node.crt
echo 'tls_server_config: {cert_file: node.crt, key_file: node.key,
  client_ca_file: node.crt, client_auth_type: RequireAndVerifyClientCert}' >web.yml
echo 'tls_config: {ca_file: node.crt, cert_file: node.crt, key_file: node.key, server_name: railscope}' >peer.yml
printf 'RAILSCOPE_PEER=gpu[001-128] other\nRAILSCOPE_WEB_CONFIG_FILE=%%s\nRAILSCOPE_PEER_HTTP_CONFIG="%%s"\n' $PWD/web.yml $PWD/peer.yml \
	>/etc/default/railscope
printf '#!/bin/sh\necho "$@" >>%%s/syslog\n' $PWD >logger; chmod 755 logger`, g.folder)
	c.start(t, "--probe.interval", "1s", "--probe.timeout", "300ms", "--web.config.file", g.folder+"/web.yml",
		"--peer.http-config", g.folder+"/peer.yml")
	startSlurm(t, "198.19.10", names, fmt.Sprintf("Prolog=%[1]s/railscope-prolog\nHealthCheckProgram=%[1]s/railscope-healthcheck\n"+
		"HealthCheckInterval=2\nSchedulerParameters=bf_interval=1", top+"/deploy/slurm"))
	sh(t, `echo 'export PATH=%[1]s:%[2]s/bin:$PATH SLURM_CONF=%[3]s RAILSCOPE_HOLD_FAIL=2s RAILSCOPE_HOLD_RECOVER=1s
GATE_TEXTFILE=%[1]s/$SLURMD_NODENAME.prom' >/etc/default/railscope-health`, g.folder, top, os.Getenv("SLURM_CONF"))
	return g
}

// await waits until the drained nodes and their reasons match, and each other node has been asked twice more.
func (g gate) await(t *testing.T, patterns ...string) {
	t.Helper()
	drained := func() error {
		return lacks(sh(t, "sinfo --noheader --Node --states drain --format '%%N %%E'"), patterns)
	}
	eventually(t, patience, drained)
	for range 2 {
		sh(t, "rm -f %s/*.prom", g.folder)
		g.awaitReports(t, "1")
	}
	if err := drained(); err != nil {
		t.Error(err)
	}
}

func (g gate) awaitReports(t *testing.T, value string) {
	t.Helper()
	eventually(t, patience, func() error {
		each := fmt.Sprintf("^(railscope_gate_working %s ?){%d}$", value, len(g.nodes))
		return lacks(sh(t, "cat %s/*.prom || true", g.folder), []string{each})
	})
}

// awaitFit waits until some nodes say that they are.
func (g gate) awaitFit(t *testing.T, nodes ...int) {
	t.Helper()
	for _, n := range nodes {
		eventually(t, patience, func() error {
			_, err := shell(fmt.Sprintf("ip netns exec %s %s health --hold.recover 1s", nodeName(n), binary))
			return err
		})
	}
}

func (g gate) fleet(t *testing.T, args string) string {
	t.Helper()
	return sh(t, "%s fleet %s --peer %s --peer.http-config %s/peer.yml %s 2>&1 || true", binary, noDNS, g.everyNode(), g.folder, args)
}

func TestTheGateUnderSlurm(t *testing.T) {
	g := newGate(t, newClos(t, closLayout{groups: 2, size: 3, rails: 2, spines: 2, pods: 1, rdma: true}))
	const underTheLeaf = `^(gpu00[123] railscope: FAIL leaf_dead rail 1 mlx5_1 at leaf-r1-gpu00[123] for \w+ ?){3}$`
	for _, step := range []struct {
		name string
		test func(t *testing.T)
	}{
		{"a dead leaf", func(t *testing.T) {
			g.breakRouter(t, "leaf0r1", "")
			g.await(t, `^(gpu00[123] railscope: FAIL \w+_dead rail 1 mlx5_1 [^g]*(gpu00[123] for \w+)? ?){3}$`)
			eventually(t, patience, func() error {
				return lacks(sh(t, "for n in 1 2 3; do echo gpu00$n railscope: $(ip netns exec gpu00$n %s health --hold.fail 1s); done", binary),
					[]string{underTheLeaf})
			})
		}},
		{"a leaf whose ports are all down", func(t *testing.T) {
			set := func(state string) { sh(t, "for n in 1 2 3; do ip -n leaf0r1 link set gpu00$n %s; done", state) }
			set("down")
			defer set("up")
			g.await(t, underTheLeaf)
		}},
		{"a port that loses 40%", func(t *testing.T) {
			g.drop(t, "leaf1r0", "numgen random mod 100 < 40", "gpu005")
			g.await(t, `^gpu005 railscope: FAIL port_lossy rail 0 mlx5_0 for \w+$`)
			if err := lacks(g.fleet(t, ""), []string{"^Health: failed", "CRITICAL port_lossy"}); err != nil {
				t.Error(err)
			}
		}},
		{"a dead link", func(t *testing.T) {
			g.breakLink(t, "leaf1r0", "spine0s1")
			eventually(t, patience, func() error { return lacks(g.fleet(t, ""), []string{"CRITICAL link_dead"}) })
			g.await(t, "^$")
			// Only the first component of the job is under that leaf.
			job := sh(t, "sbatch --parsable --output /dev/null --nodelist gpu004 : --nodelist gpu001 --wrap 'sleep 300'")
			defer sh(t, "scancel %s", job)
			eventually(t, patience, func() error { return lacks(g.fleet(t, "--job "+job), []string{`for gpu\[001,004\]\? Yes`}) })
		}},
		{"three changes of channels", func(t *testing.T) {
			before := sh(t, "ip netns exec gpu002 cat /sys/class/net/rail0/carrier_down_count")
			sh(t, "for n in 2 1 2 1; do ip netns exec gpu002 ethtool --set-channels rail0 rx $n tx $n; done")
			if sh(t, "ip netns exec gpu002 cat /sys/class/net/rail0/carrier_down_count") == before {
				t.Fatal("the carrier has not dropped")
			}
			g.await(t, "^$")
			g.awaitFit(t, 2)
		}},
		{"a gate that cannot ask", func(t *testing.T) {
			sh(t, "mv /etc/default/railscope /etc/default/aside")
			defer sh(t, "mv /etc/default/aside /etc/default/railscope")
			g.awaitReports(t, "0")
			log := sh(t, "cat %s/syslog", g.folder)
			if !strings.Contains(log, "gpu006 is not checked: UNKNOWN no answer from the exporter: it uses TLS") {
				t.Error(log)
			}
		}},
	} {
		g.awaitFit(t, 1, 2, 3, 4, 5, 6)
		g.await(t, "^$")
		t.Run(step.name, step.test)
	}
}

func TestTheGateOfANodeWithItsNICsInAnotherOrder(t *testing.T) {
	g := newGate(t, unrouted(t, 4, 4, subnetForEachRail(3)))
	g.await(t, `^gpu003 railscope: FAIL rails_swapped rail [01] mlx5_[01] for \w+$`)
	g.awaitFit(t, 1, 2, 4)
}
