//go:build e2e && bench

package e2e

import (
	"fmt"
	"testing"
)

// TestSystemd installs the packages on an amd64 and an arm64 machine, which then probe each other.
func TestSystemd(t *testing.T) {
	l := newLab(t, systemd, 1, 4, 2)
	sh(t, "cp %s/dist/*.deb %s", root, l.shared)
	const install = "dpkg --install /shared/*_$(dpkg --print-architecture).deb"
	for _, g := range l.nodes {
		t.Cleanup(func() {
			if t.Failed() {
				t.Log(g.run(t, "journalctl --unit 'railscope*' --lines 60"))
			}
		})
		g.prints(t, "systemctl is-system-running | sed s/degraded/running/", "running")
		t.Log(g.run(t, "uname -mr; systemctl --version | head -n 1"))
		g.run(t, install+"; echo 'RAILSCOPE_PEER=node[1-2]' >>/etc/default/railscope; systemctl enable --now railscope")
	}
	l.await(t, 2*patience, append(healthy(), confirmed())...)
	amd, arm := l.nodes[0], l.nodes[1]

	t.Run("the fleet service", func(t *testing.T) {
		amd.run(t, "systemctl enable --now railscope-fleet")
		eventually(t, patience, func() error {
			text, _ := get("http://" + amd.address + ":14792/metrics")
			return lacks(text, []string{"railscope_fleet_nodes_read 2", `railscope_fleet_health{health="ok"} 1`})
		})
	})
	t.Run("every method on arm64", func(t *testing.T) {
		out := arm.run(t, "systemctl stop railscope; %s railscope check --peer node1 --probe.timeout 3s --format json", asNobody)
		if err := lacks(out, []string{`"verdict": "full_mesh"`, `"confirmed": true`, `"method": "udp"`, `"method": "ud"`, `"method": "rc"`,
			`"method": "cm"`, `"method": "icmp"`}); err != nil {
			t.Error(err)
		}
	})
	const state = "systemctl show --value --property ActiveState %[1]s; systemctl show --value --property NRestarts %[1]s"
	for _, unit := range []string{"railscope", "railscope-fleet"} {
		t.Run(unit+" restarts after a crash, and not for a wrong setting", func(t *testing.T) {
			amd.run(t, "systemctl kill --signal SEGV %s", unit)
			amd.prints(t, fmt.Sprintf(state, unit), "active\n1")
			amd.run(t, "echo RAILSCOPE_FABRIC_EXPECT=ful_mesh >>/etc/default/railscope; systemctl restart %s", unit)
			amd.prints(t, fmt.Sprintf(state, unit), "failed\n0")
			amd.run(t, "sed -i /ful_mesh/d /etc/default/railscope; systemctl start %s", unit)
		})
	}
	t.Run("it steps aside for the driver", func(t *testing.T) {
		amd.run(t, `printf '[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true\n' >/etc/systemd/system/openibd.service
			systemctl daemon-reload; systemctl start openibd; systemctl stop openibd`)
		amd.prints(t, fmt.Sprintf(state, "railscope"), "inactive\n0")
		amd.run(t, "systemctl start openibd")
		amd.prints(t, fmt.Sprintf(state, "railscope"), "active\n0")
	})
	t.Run("the audit on a fresh host", func(t *testing.T) {
		s := newSubnet(t, func(_, rail int) int { return rail })
		s.manage(t, "spine0", "")
		s.await(t, "sminfo", "SMINFO_MASTER")
		sh(t, "%sibnetdiscover >%s/ibnetdiscover; sminfo >%[2]s/sminfo; saquery SMIR >%[2]s/saquery", s.environment, l.shared)
		amd.run(t, `for tool in ibnetdiscover sminfo saquery; do printf '#!/bin/sh\ncat /shared/%%s\n' $tool >/usr/sbin/$tool; chmod +x /usr/sbin/$tool; done
			mkdir -p /etc/rdma; echo routing_engine ar_updn >/etc/rdma/opensm.conf
			systemctl start railscope-audit; grep ^railscope_audit_feature_enabled /var/lib/prometheus/node-exporter/railscope-audit.prom; test -d /sys/module/ib_umad`)
	})
	t.Run("an upgrade restarts it, and a removal stops it", func(t *testing.T) {
		amd.run(t, `pid() { systemctl show --value --property MainPID railscope; }; before=$(pid); %s; test $(pid) != $before -a $(pid) != 0
			dpkg --remove railscope; test $(pid) = 0`, install)
	})
}

// prints waits until a script prints exactly this.
func (g *guest) prints(t *testing.T, script, want string) {
	t.Helper()
	eventually(t, 2*patience, func() error {
		got, err := g.shell(script)
		if err == nil && got != want {
			err = fmt.Errorf("%s: %s prints %q, want %q", g.name, script, got, want)
		}
		return err
	})
}
