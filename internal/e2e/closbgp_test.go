//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// This file routes a clos with FRR's eBGP, as SONiC and Cumulus do.

// holdTime is after how long a router gives up a neighbour that has fallen silent. A third of it may have passed already.
const holdTime = 30 * time.Second

// asNumber gives each leaf its own, one to the spines of each pod, and one to the cores. No path then goes down and up again.
func (c *clos) asNumber(router string) int {
	var a, b int
	if _, err := fmt.Sscanf(router, "leaf%dr%d", &a, &b); err == nil {
		return 65100 + a*c.rails + b
	}
	if _, err := fmt.Sscanf(router, "spine%ds%d", &a, &b); err == nil {
		return 65001 + a
	}
	return 65000
}

func (c *clos) bgpConfig(router string) string {
	text := fmt.Sprintf("frr defaults datacenter\nrouter bgp %d\nbgp router-id %s\n", c.asNumber(router), c.loopback[router]) +
		fmt.Sprintf("bgp bestpath as-path multipath-relax\nno bgp network import-check\ntimers bgp %.0f %.0f\n",
			holdTime.Seconds()/3, holdTime.Seconds())
	for _, address := range c.far[router] {
		text += fmt.Sprintf("neighbor %[1]s remote-as external\nneighbor %[1]s timers connect 2\n", address)
	}
	var group, rail int
	if _, err := fmt.Sscanf(router, "leaf%dr%d", &group, &rail); err == nil {
		text += fmt.Sprintf("address-family ipv4 unicast\nnetwork %s\n", c.leafNetwork(group, rail))
	}
	return text
}

// startBGP returns once every leaf has a route by each spine to every other.
func (c *clos) startBGP(t *testing.T) {
	t.Helper()
	routers := slices.Sorted(maps.Keys(c.far))
	sh(t, "mount -t tmpfs frr /var/tmp") // where it keeps its crash logs
	t.Cleanup(func() { sh(t, "rm -r /run/frr; umount --lazy /var/tmp") })
	// FRR 8.4 does not put a next hop that returns back into the kernel's groups.
	zebra := writeFile(t, "zebra.conf", "no zebra nexthop kernel enable\n")
	for _, router := range routers {
		sh(t, "install -d -o frr -g frr /run/frr /run/frr/%[1]s; install -o frr %[2]s %[3]s /run/frr/%[1]s",
			router, zebra, writeFile(t, "bgpd.conf", c.bgpConfig(router)))
	}
	for _, program := range []string{"zebra", "bgpd"} {
		for _, router := range routers {
			daemon(t, "ip", "netns", "exec", router, "/usr/lib/frr/"+program, "--pathspace", router, "--vty_port", "0",
				"--config_file", fmt.Sprintf("/run/frr/%s/%s.conf", router, program))
		}
		eventually(t, patience, func() error {
			_, err := shell(fmt.Sprintf("for r in %s; do test -S /run/frr/$r/%s.vty; done", strings.Join(routers, " "), program))
			return err
		})
	}
	want := strconv.Itoa((c.groups*c.rails - 1) * c.spines)
	for _, leaf := range routers[slices.Index(routers, leafName(0, 0)):][:c.groups*c.rails] {
		eventually(t, 2*patience, func() error {
			if got := sh(t, "ip -n %s route show | grep -c nexthop || true", leaf); got != want {
				return fmt.Errorf("%s has %s next hops, not %s", leaf, got, want)
			}
			return nil
		})
	}
}

// unplug takes interfaces of a router down, until the test ends.
func (c *clos) unplug(t *testing.T, router string, ports ...string) {
	t.Helper()
	set := func(state string) {
		sh(t, "for port in %s; do echo link set $port %s; done | ip -n %s -batch -", strings.Join(ports, " "), state, router)
	}
	set("down")
	t.Cleanup(func() { set("up") })
}
