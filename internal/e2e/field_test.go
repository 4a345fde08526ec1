//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A socket is where a node's port is plugged in. Ports on one wire hear each other: it is a cable, or a switch that does not route.
type socket struct{ wire, address string }

// unrouted builds nodes with mlx5 NICs and no router, until the test ends. Each answers ARP only for its own addresses.
func unrouted(t *testing.T, nodes, rails int, plug func(n, rail int) socket) *clos {
	t.Helper()
	c := &clos{closLayout: closLayout{rails: rails, rdma: true}}
	script := "ip netns add wires\nip link add closmgmt up type bridge\nip address add 198.19.10.254/24 dev closmgmt\n"
	spaces, wires := "wires", map[string]bool{}
	for n := 1; n <= nodes; n++ {
		name := nodeName(n)
		c.nodes = append(c.nodes, &closNode{guest: guest{number: n, name: name, address: managementAddress(n)}, fabric: c})
		spaces += " " + name
		script += fmt.Sprintf("ip netns add %[1]s\nip link add closm%[2]d master closmgmt up type veth peer name eth0 netns %[1]s\n"+
			"ip -n %[1]s address add %[3]s/24 dev eth0\nip -n %[1]s link set eth0 up\nip -n %[1]s link set lo up\n"+
			"ip netns exec %[1]s sysctl -qw net.ipv4.conf.all.arp_ignore=2 net.ipv4.conf.all.arp_announce=2\n", name, n, managementAddress(n))
		for rail := range rails {
			s := plug(n, rail)
			if !wires[s.wire] {
				script += fmt.Sprintf("ip -n wires link add %s mtu 9000 up type bridge\n", s.wire)
				wires[s.wire] = true
			}
			script += fmt.Sprintf("ip link add %[1]sr%[2]d netns wires mtu 9000 type veth peer name rail%[2]d netns %[1]s mtu 9000\n"+
				"ip -n wires link set %[1]sr%[2]d master %[3]s up\nip -n %[1]s address add %[4]s/24 dev rail%[2]d\n"+
				"ip -n %[1]s link set rail%[2]d up\n", name, rail, s.wire, s.address)
		}
	}
	t.Cleanup(func() {
		sh(t, "for n in $(seq %d); do ip link delete closm$n; done; ip link delete closmgmt", nodes)
		sh(t, "for name in %s; do ip netns delete $name; done", spaces)
	})
	sh(t, "sh -e %s", writeFile(t, "build", script))
	return c
}

// subnetForEachRail has some nodes' first two NICs in each other's place.
func subnetForEachRail(reordered ...int) func(n, rail int) socket {
	return func(n, rail int) socket {
		if slices.Contains(reordered, n) && rail < 2 {
			rail = 1 - rail
		}
		return socket{"switch", fmt.Sprintf("10.10.%d.%d", rail, n)}
	}
}

func expectFaults(t *testing.T, r *snapshot.Result, want string) {
	t.Helper()
	var got []string
	for _, f := range r.Findings {
		if isFault(f) {
			got = append(got, fmt.Sprint(f.Kind, f.Parts()))
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("want %s, got %s", want, describe(r.Findings))
	}
}

// These networks are rebuilt from their operators' public reports.
func TestNetworksFromTheField(t *testing.T) {
	t.Run("a triangle with no switch", func(t *testing.T) {
		r := unrouted(t, 3, 2, func(n, rail int) socket {
			cable := (n + 3 - rail) % 3
			return socket{fmt.Sprint("cable", cable), fmt.Sprintf("10.10.%d.%d", cable, n)}
		}).check(t)
		expectFaults(t, r, "")
		if !classify.HasNoSwitch(r.Findings) || r.Coverage.Ports.Measured != 6 ||
			fmt.Sprint(r.Advice.Settings) != "[{NCCL_IB_SUBNET_AWARE_ROUTING 1}]" {
			t.Errorf("%+v, %+v, %s", r.Coverage, r.Advice, describe(r.Findings))
		}
	})
	t.Run("one address on two nodes", func(t *testing.T) {
		r := unrouted(t, 2, 1, func(int, int) socket { return socket{"switch", "10.10.0.2"} }).check(t)
		expectFaults(t, r, "address_shared[gpu001 rail 0 gpu002 rail 0]")
	})
	t.Run("one address twice among four", func(t *testing.T) {
		r := unrouted(t, 4, 2, func(n, rail int) socket {
			if n == 4 && rail == 1 {
				n = 2
			}
			return socket{fmt.Sprint("switch", rail), fmt.Sprintf("10.10.%d.%d", rail, n)}
		}).check(t)
		expectFaults(t, r, "address_shared[gpu002 rail 1 gpu004 rail 1]")
	})
	t.Run("all rails in one subnet", func(t *testing.T) {
		c := unrouted(t, 3, 4, func(n, rail int) socket { return socket{"switch", fmt.Sprint("10.10.0.", 10*n+rail)} })
		everywhere := func(command string) { sh(t, "for n in 1 2 3; do ip netns exec gpu00$n %s; done", command) }
		everywhere("sysctl -qw net.ipv4.conf.all.arp_ignore=0 net.ipv4.conf.all.arp_announce=0")
		faults := slices.DeleteFunc(c.check(t).Findings, func(f classify.Finding) bool { return !isFault(f) })
		if len(faults) == 0 || slices.ContainsFunc(faults, func(f classify.Finding) bool { return f.Kind != classify.KindARPFlux }) {
			t.Error(describe(faults))
		}
		everywhere("sysctl -qw net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2")
		everywhere("ip neighbour flush all")
		if r := c.check(t); r.Health != classify.HealthOK || r.Verdict != classify.FullMesh {
			t.Errorf("after the cure it is %s, with %s", r.Verdict, describe(r.Findings))
		}
	})
	t.Run("NICs in another order", func(t *testing.T) {
		expectFaults(t, unrouted(t, 2, 4, subnetForEachRail(2)).check(t),
			"rails_swapped[gpu001 rail 0 gpu002 rail 0] rails_swapped[gpu001 rail 1 gpu002 rail 1]")
	})
}
