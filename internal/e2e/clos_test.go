//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

// A closLayout has groups × rails leaves. Each pod has its own spines, and spine s of every pod hangs from core s.
type closLayout struct {
	groups, size, rails, spines, pods int
	// rdma gives the nodes mlx5 NICs. Without, they probe over IP alone.
	rdma bool
	// ipv6 is for the rails and the routers. Management stays on IPv4.
	ipv6 bool
	// bgp routes with FRR in the place of static routes. loopbacks has routers answer traces from one address.
	bgp, loopbacks bool
	// parallel doubles the leaves' uplinks. The second cable's interfaces end in b.
	parallel bool
	// bridged makes one network of each rail, with VXLAN between its leaves. Rails then do not cross.
	bridged bool
}

func thirtyTwoNodes(pods int) closLayout {
	return closLayout{groups: 4, size: 8, rails: 4, spines: 4, pods: pods}
}

// A clos is a rail-optimised fabric of Linux routers in network namespaces, with a /31 or a /127 on every link.
// An interface is named after what is at its other end, and a node's after its rail.
type clos struct {
	closLayout
	// ports holds each router's interfaces, and owner the router of each address.
	ports map[string][]string
	owner map[string]string
	// commands holds what iproute2 is to do in each namespace, "" being the test's own.
	commands map[string][]string
	// afterwards is a script for when those have run.
	afterwards string
	links      int
	// far holds the address at the other end of each router's cables, by its interface.
	far map[string]map[string]string
	// loopback holds each router's own address.
	loopback map[string]string
	nodes    []*closNode
}

func nodeName(n int) string          { return fmt.Sprintf("gpu%03d", n) }
func leafName(group, r int) string   { return fmt.Sprintf("leaf%dr%d", group, r) }
func spineName(pod, s int) string    { return fmt.Sprintf("spine%ds%d", pod, s) }
func managementAddress(n int) string { return fmt.Sprint("198.19.10.", n) }

func (l closLayout) groupOf(n int) int   { return (n - 1) / l.size }
func (l closLayout) podOf(group int) int { return group * l.pods / l.groups }

// address returns 10.a.b.c, or the IPv6 address that ends in the same bytes.
func (l closLayout) address(a, b, c int) string {
	if l.ipv6 {
		return netip.MustParseAddr(fmt.Sprintf("fd00::10.%d.%d.%d", a, b, c)).String()
	}
	return fmt.Sprintf("10.%d.%d.%d", a, b, c)
}

// prefix returns an address with the length that leaves so many bits to hosts.
func prefix(address string, hostBits int) netip.Prefix {
	a := netip.MustParseAddr(address)
	return netip.PrefixFrom(a, a.BitLen()-hostBits)
}

func (l closLayout) leafNetwork(group, rail int) netip.Prefix {
	return prefix(l.address(100+rail, group, 0), 8)
}

func (l closLayout) network() netip.Prefix { return prefix(l.address(0, 0, 0), 24) }

// railAddresses returns a node's address on a rail, and its gateway.
func (l closLayout) railAddresses(n, rail int) (own, gateway string) {
	last := 2*((n-1)%l.size) + 10
	return l.address(100+rail, l.groupOf(n), last+1), l.address(100+rail, l.groupOf(n), last)
}

// newClos builds the fabric until the test ends. There can be one at a time.
func newClos(t *testing.T, layout closLayout) *clos {
	t.Helper()
	c := &clos{
		closLayout: layout, ports: map[string][]string{}, owner: map[string]string{}, commands: map[string][]string{},
		far: map[string]map[string]string{}, loopback: map[string]string{},
	}
	c.ip("", "link add closmgmt up type bridge\naddress add 198.19.10.254/24 dev closmgmt")
	for group := range c.groups {
		for rail := range c.rails {
			c.addLeaf(group, rail)
		}
	}
	for pod := 0; pod < c.pods && c.pods > 1; pod++ {
		c.joinToCores(pod)
	}
	for rail := 0; rail < c.rails && c.bridged; rail++ {
		c.bridgeRail(rail)
	}
	for n := 1; n <= c.groups*c.size; n++ {
		c.plug(n)
	}

	spaces := slices.Sorted(maps.Keys(c.commands))[1:]
	script := fmt.Sprintf("for name in %s; do ip netns add $name; done\n", strings.Join(spaces, " "))
	t.Cleanup(func() {
		// The kernel takes a namespace's interfaces away later, and the next fabric needs the names.
		sh(t, "for n in $(seq %d); do echo link delete closm$n; done | ip -batch -; ip link delete closmgmt", len(c.nodes))
		sh(t, "for name in %s; do ip netns delete $name; done", strings.Join(spaces, " "))
	})
	script += "ip -batch " + writeFile(t, "links", strings.Join(c.commands[""], "\n")+"\n") + "\n"
	// Routers hash the five-tuple. Over IPv4 they answer from the way in; over IPv6, Linux can only answer from the way back.
	family, routing := "-4", "net.ipv4.ip_forward=1 net.ipv4.conf.all.rp_filter=0 net.ipv4.icmp_errors_use_inbound_ifaddr=1"+
		" net.ipv4.fib_multipath_hash_policy=3 net.ipv4.fib_multipath_hash_fields=0x37"
	if c.ipv6 {
		family, routing = "-6", "net.ipv6.conf.all.forwarding=1 net.ipv6.fib_multipath_hash_policy=3 net.ipv6.fib_multipath_hash_fields=0x37"
	}
	if c.loopbacks {
		routing += " net.ipv4.icmp_errors_use_inbound_ifaddr=0"
	}
	for k, space := range spaces {
		script += fmt.Sprintf("ip %s -n %s -batch - <<END\nlink set lo up\n%s\nEND\n", family, space, strings.Join(c.commands[space], "\n"))
		if c.ports[space] != nil {
			// Each hashes in its own way where the kernel can. The seed is for both families.
			script += fmt.Sprintf("ip netns exec %s sysctl -qew %s net.ipv4.fib_multipath_hash_seed=%d\n", space, routing, 7919*(k+1))
		}
	}
	sh(t, "sh -e %s", writeFile(t, "build", script+c.afterwards))
	if c.bgp {
		c.startBGP(t)
	}
	return c
}

func (c *clos) ip(space, format string, args ...any) {
	c.commands[space] = append(c.commands[space], fmt.Sprintf(format, args...))
}

func (c *clos) addPort(router, name, address string) {
	c.ip(router, "address add %s dev %s\nlink set %[2]s up", prefix(address, 1), name)
	c.ports[router], c.owner[address] = append(c.ports[router], name), router
}

// addRouter gives one its own address, the first time.
func (c *clos) addRouter(router string) {
	if c.far[router] != nil {
		return
	}
	address := c.address(250, 0, 1+len(c.far))
	c.far[router], c.loopback[router], c.owner[address] = map[string]string{}, address, router
	if c.loopbacks || c.bridged {
		c.ip(router, "address add %s dev lo", prefix(address, 0))
	}
}

// cable joins two routers. The suffix is for the names of its interfaces.
func (c *clos) cable(lower, upper, suffix string) {
	address := func(end int) string { return c.address(200+c.links/128, 0, 2*(c.links%128)+end) }
	lowerEnd, upperEnd := address(0), address(1)
	c.links++
	c.addRouter(lower)
	c.addRouter(upper)
	c.ip("", "link add %s netns %s mtu 9000 type veth peer name %s netns %s mtu 9000", upper+suffix, lower, lower+suffix, upper)
	c.addPort(lower, upper+suffix, lowerEnd)
	c.addPort(upper, lower+suffix, upperEnd)
	c.far[lower][upper+suffix], c.far[upper][lower+suffix] = upperEnd, lowerEnd
}

// route adds a static one by some interfaces, unless BGP is to bring it.
func (c *clos) route(router string, to netip.Prefix, interfaces ...string) {
	if c.bgp {
		return
	}
	ways := ""
	if c.loopbacks {
		ways = " src " + c.loopback[router]
	}
	for _, name := range interfaces {
		ways += " nexthop via " + c.far[router][name]
	}
	c.ip(router, "route add %s%s", to, ways)
}

func (c *clos) addLeaf(group, rail int) {
	leaf, suffixes := leafName(group, rail), []string{""}
	if c.parallel {
		suffixes = append(suffixes, "b")
	}
	var uplinks []string
	for s := range c.spines {
		spine := spineName(c.podOf(group), s)
		var downlinks []string
		for _, suffix := range suffixes {
			c.cable(leaf, spine, suffix)
			uplinks, downlinks = append(uplinks, spine+suffix), append(downlinks, leaf+suffix)
		}
		c.route(spine, c.leafNetwork(group, rail), downlinks...)
		if c.bridged {
			c.route(spine, prefix(c.loopback[leaf], 0), downlinks...)
		}
	}
	c.route(leaf, c.network(), uplinks...)
}

func (c *clos) joinToCores(pod int) {
	for s := range c.spines {
		spine, core := spineName(pod, s), fmt.Sprint("core", s)
		c.cable(spine, core, "")
		c.route(spine, c.network(), core)
		for group := range c.groups {
			for rail := 0; rail < c.rails && c.podOf(group) == pod; rail++ {
				c.route(core, c.leafNetwork(group, rail), spine)
			}
		}
	}
}

// bridgeRail joins a rail's leaves as EVPN would with a layer-2 VNI, but by flooding and learning.
func (c *clos) bridgeRail(rail int) {
	for group := range c.groups {
		leaf := leafName(group, rail)
		c.ip(leaf, "link add rail up type bridge\nlink add vni mtu 8900 master rail up type vxlan id %d local %s dstport 4789",
			1+rail, c.loopback[leaf])
		for other := range c.groups {
			if other != group {
				c.afterwards += fmt.Sprintf("bridge -n %s fdb append 00:00:00:00:00:00 dev vni dst %s\n", leaf, c.loopback[leafName(other, rail)])
			}
		}
	}
}

func (c *clos) plug(n int) {
	name := nodeName(n)
	c.nodes = append(c.nodes, &closNode{guest: guest{number: n, name: name, address: managementAddress(n)}, fabric: c})
	c.ip("", "link add closm%d master closmgmt up type veth peer name eth0 netns %s", n, name)
	c.ip("", "netns exec %s ip address add %s/24 dev eth0", name, managementAddress(n))
	c.ip(name, "link set eth0 up")
	for rail := range c.rails {
		leaf := leafName(c.groupOf(n), rail)
		own, gateway := c.railAddresses(n, rail)
		c.ip("", "link add %s netns %s mtu 9000 type veth peer name rail%d netns %[1]s mtu 9000", name, leaf, rail)
		if c.bridged {
			c.ip(leaf, "link set %s master rail up", name)
			c.ip(name, "address add %s dev rail%d\nlink set rail%[2]d mtu 8900 up", prefix(own, 16), rail)
			continue
		}
		c.addPort(leaf, name, gateway)
		c.ip(name, "address add %[5]s dev rail%[2]d\nlink set rail%[2]d up\nroute add default via %[3]s dev rail%[2]d table %[4]d\n"+
			"rule add from %[1]s table %[4]d\nrule add oif rail%[2]d table %[4]d", own, rail, gateway, 100+rail, prefix(own, 1))
	}
}

// drop makes interfaces of a namespace drop what arrives and matches, until the test ends.
func (c *clos) drop(t *testing.T, space, match string, ports ...string) {
	t.Helper()
	c.onArrival(t, space, match+" drop", ports...)
}

// onArrival has interfaces of a namespace apply an nftables rule, until the test ends.
func (*clos) onArrival(t *testing.T, space, rule string, ports ...string) {
	t.Helper()
	sh(t, "ip netns exec %s nft --file %s", space, writeFile(t, "rules", arrivalRules(rule, ports)))
	t.Cleanup(func() { sh(t, "ip netns exec %s nft flush ruleset", space) })
}

func arrivalRules(rule string, ports []string) string {
	rules := "add table netdev fault\n"
	for _, port := range ports {
		rules += fmt.Sprintf("add chain netdev fault %[1]s { type filter hook ingress device %[1]q priority 0; "+
			"}\nadd rule netdev fault %[1]s %s\n", port, rule)
	}
	return rules
}

func (c *clos) breakRouter(t *testing.T, router, match string) {
	t.Helper()
	c.drop(t, router, match, c.ports[router]...)
}

func (c *clos) breakLink(t *testing.T, a, b string) {
	t.Helper()
	c.drop(t, a, "", b)
	c.drop(t, b, "", a)
}

func (c *clos) breakPort(t *testing.T, n, rail int) {
	t.Helper()
	c.drop(t, leafName(c.groupOf(n), rail), "", nodeName(n))
	c.drop(t, nodeName(n), "", fmt.Sprint("rail", rail))
}
