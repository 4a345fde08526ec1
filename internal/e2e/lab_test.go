//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	labRails  = 8
	labSpines = 2
)

// A nicKind says what a lab's nodes are.
type nicKind string

const (
	// softRoCE nodes are QEMU guests with a real kernel's RDMA, and need most of a core each.
	softRoCE nicKind = "Soft-RoCE"
	// systemd nodes have Soft-RoCE too, and systemd, but no Railscope yet. The first is amd64, and the second arm64.
	systemd nicKind = "systemd"
	// mlx5 nodes are namespaces with the real provider on a modelled NIC, and need next to nothing.
	mlx5 nicKind = "mlx5"
)

// A lab is a rail-optimised RoCE cluster. Each node has one RDMA
// device a rail. Each rail has a leaf, and two spines join the leaves with ECMP.
// The switches are network namespaces.
type lab struct {
	nics   nicKind
	id     int // keeps labs that run side by side apart
	family int // 4 or 6
	nodes  []*guest
	// shared is the folder that every guest has at /shared.
	shared string
}

func newLab(t *testing.T, nics nicKind, id, family, nodes int) *lab {
	t.Helper()
	l := &lab{nics: nics, id: id, family: family, shared: t.TempDir()}
	sh(t, "chmod 1777 %s", l.shared)
	sh(t, "ip link add %[1]s type bridge; ip address add 198.18.%d.254/24 dev %[1]s; ip link set %[1]s up", l.name("mgmt"), id)
	l.buildSwitches(t)
	for number := 1; number <= nodes; number++ {
		l.nodes = append(l.nodes, l.addNode(t, number))
	}
	var ready sync.WaitGroup
	errs := make([]error, nodes)
	for i, g := range l.nodes {
		ready.Go(func() { errs[i] = g.configure(nodes) })
	}
	ready.Wait()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
	return l
}

func (l *lab) name(thing string) string { return fmt.Sprintf("l%d%s", l.id, thing) }
func (l *lab) leaf(rail int) string     { return l.name(fmt.Sprint("leaf", rail)) }
func (l *lab) spine(n int) string       { return l.name(fmt.Sprint("spine", n)) }
func (l *lab) port(node, rail int) string {
	return l.name(fmt.Sprintf("n%dr%d", node, rail))
}

// address returns an address on a link: 10.a.b.end or fd00:a:b::end. A node's link
// is (100+rail, node), and an uplink is (200+spine, rail). The upper end is 1.
func (l *lab) address(a, b, end int) string {
	if l.family == 6 {
		return fmt.Sprintf("fd00:%d:%d::%d", a, b, end)
	}
	return fmt.Sprintf("10.%d.%d.%d", a, b, end)
}

func (l *lab) onLink(a, b, end int) string {
	return l.address(a, b, end) + map[int]string{4: "/24", 6: "/64"}[l.family]
}

func (l *lab) plane(rail int) string {
	return l.address(100+rail, 0, 0) + map[int]string{4: "/16", 6: "/32"}[l.family]
}

func (l *lab) buildSwitches(t *testing.T) {
	t.Helper()
	var script strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&script, format+"\n", args...) }
	for _, name := range l.switches() {
		// Routers keep the kernel's ICMP rate limit, of about one answer a second.
		add("ip netns add %[1]s; ip -n %[1]s link set lo up", name)
		add("ip netns exec %s sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 net.ipv6.conf.default.accept_dad=0"+
			" net.ipv4.fib_multipath_hash_policy=1 net.ipv6.fib_multipath_hash_policy=1 net.ipv4.conf.all.rp_filter=0"+
			" net.ipv4.conf.default.rp_filter=0 net.ipv4.icmp_errors_use_inbound_ifaddr=1", name)
		// Without a seed, which kernels before 6.11 lack, the hash changes at each boot. Some put nearly all 16 flows of
		// a cell on one spine, so that the cell fails with it. This one leaves each cell of four nodes three on either.
		add("ip netns exec %s sysctl -qew net.ipv4.fib_multipath_hash_seed=6", name)
	}
	for rail := range labRails {
		hops := ""
		for s := range labSpines {
			leaf, spine := l.leaf(rail), l.spine(s)
			add("ip -n %s link add up%d mtu 9000 type veth peer name down%d mtu 9000 netns %s", leaf, s, rail, spine)
			add("ip -n %[1]s address add %s dev up%[3]d; ip -n %[1]s link set up%[3]d up", leaf, l.onLink(200+s, rail, 2), s)
			add("ip -n %[1]s address add %s dev down%[3]d; ip -n %[1]s link set down%[3]d up", spine, l.onLink(200+s, rail, 1), rail)
			add("ip -n %s route add %s via %s", spine, l.plane(rail), l.address(200+s, rail, 2))
			hops += " nexthop via " + l.address(200+s, rail, 1)
		}
		add("ip -%d -n %s route add default%s", l.family, l.leaf(rail), hops)
	}
	sh(t, "%s", script.String())
}

func (l *lab) switches() (names []string) {
	for s := range labSpines {
		names = append(names, l.spine(s))
	}
	for rail := range labRails {
		names = append(names, l.leaf(rail))
	}
	return names
}

func (l *lab) addNode(t *testing.T, number int) *guest {
	t.Helper()
	g := &guest{lab: l, number: number, name: fmt.Sprint("node", number), address: fmt.Sprintf("198.18.%d.%d", l.id, number)}
	if l.nics == mlx5 {
		l.startNamespace(t, g)
	} else {
		l.boot(t, g)
	}
	for rail := range labRails {
		sh(t, "ip -n %[2]s address add %[3]s dev %[1]s; ip -n %[2]s link set %[1]s mtu 9000 up", l.port(number, rail), l.leaf(rail),
			l.onLink(100+rail, number, 1))
	}
	return g
}

func (l *lab) boot(t *testing.T, g *guest) {
	t.Helper()
	machine := []string{"qemu-system-x86_64"}
	number, image, console := g.number, cacheDir(), "ttyS0"
	if l.nics == systemd {
		image = cacheDir() + "/amd64"
		if number == 2 {
			image = cacheDir() + "/arm64"
			machine = []string{"qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72"}
			console = "ttyAMA0"
		}
	}
	args := []string{
		// Without room for a second CPU, QEMU leaves out the guest's memory barriers, and a virtio queue can stall for good.
		"-smp", "1,maxcpus=2",
		"-m", "640", "-accel", "tcg", "-nographic", "-monitor", "none", "-no-reboot",
		"-virtfs", "local,mount_tag=shared,security_model=passthrough,path=" + l.shared,
		"-kernel", image + "/kernel", "-initrd", image + "/initrd",
		"-append", "console=" + console + " quiet panic=-1 mitigations=off no_timer_check possible_cpus=1" +
			" systemd.getty_auto=no address=" + g.address,
	}
	taps := []string{l.name(fmt.Sprintf("n%dm", number))}
	for rail := range labRails {
		taps = append(taps, l.port(number, rail))
	}
	for i, tap := range taps {
		args = append(args, "-netdev", fmt.Sprintf("tap,id=net%d,ifname=%s,script=no,downscript=no", i, tap),
			"-device", fmt.Sprintf("virtio-net-pci,netdev=net%d,romfile=,mac=02:00:00:%02x:%02x:%02x", i, l.id, number, i))
	}
	// The guests have timers to keep, so they come before whatever runs beside them.
	daemon(t, "nice", slices.Concat([]string{"-n", "-15"}, machine, args)...)
	// QEMU makes the taps here, and keeps them when they move to their leaves.
	eventually(t, time.Minute, func() error {
		_, err := shell("ip link show " + taps[len(taps)-1])
		return err
	})
	sh(t, "ip link set %s master %s up", taps[0], l.name("mgmt"))
	for rail, tap := range taps[1:] {
		sh(t, "ip link set %s netns %s", tap, l.leaf(rail))
	}
}

// A fault makes switches drop packets, until heal.
type fault []drop

type drop struct {
	router string
	// hook is forward, or prerouting to silence the router's own answers too.
	hook, match string
}

func (l *lab) onSpines(match string) (f fault) {
	for s := range labSpines {
		f = append(f, drop{l.spine(s), "forward", match})
	}
	return f
}

func (l *lab) roceFilter() fault { return l.onSpines("udp dport 4791") }
func (l *lab) smallMTU() fault   { return l.onSpines("meta length > 1500") }

func (l *lab) nothingUpward() (f fault) {
	for rail := range labRails {
		f = append(f, drop{l.leaf(rail), "forward", `oifname "up*"`})
	}
	return f
}

func (l *lab) deadPort(node, rail int) fault {
	return fault{{l.leaf(rail), "prerouting", "iifname " + l.port(node, rail)}, {l.leaf(rail), "forward", "oifname " + l.port(node, rail)}}
}

func (l *lab) deadLeaf(rail int) fault { return fault{{l.leaf(rail), "prerouting", ""}} }
func (l *lab) deadSpine(n int) fault   { return fault{{l.spine(n), "forward", ""}} }

func (l *lab) lossyLeaf(rail, percent int) fault {
	return fault{{l.leaf(rail), "forward", fmt.Sprint("numgen random mod 100 < ", percent)}}
}

// inject adds a fault until the test ends, or until the returned function repairs it.
func (l *lab) inject(t *testing.T, f fault) (repair func()) {
	t.Helper()
	table := fmt.Sprint("inet fault", time.Now().UnixNano())
	var add, remove strings.Builder
	for _, d := range f {
		fmt.Fprintf(&add, "ip netns exec %s nft 'add table %s; add chain %[2]s %[3]s { type filter hook %[3]s priority 0; }; "+
			"add rule %[2]s %[3]s %[4]s drop' &\n",
			d.router, table, d.hook, d.match)
		fmt.Fprintf(&remove, "ip netns exec %s nft 'add table %[2]s; delete table %[2]s' &\n", d.router, table)
	}
	// The switches change together, and any complaint of theirs fails the test.
	apply := func(script string) {
		if out := sh(t, "exec 2>&1\n%swait", script); out != "" {
			t.Fatal(out)
		}
	}
	apply(add.String())
	repair = sync.OnceFunc(func() { apply(remove.String()) })
	t.Cleanup(repair)
	return repair
}
