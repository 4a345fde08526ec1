//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

// follow is how soon the verdict must follow the fabric. Timers set it, not speed:
// one interval and three time-outs are 8 s.
const follow = 15 * time.Second

// TestVerdicts runs its labs side by side, as their cases mostly wait for timers.
func TestVerdicts(t *testing.T) {
	t.Parallel()
	for id, family := range []int{4, 6} {
		t.Run(fmt.Sprint("IPv", family), func(t *testing.T) {
			t.Parallel()
			newLab(t, mlx5, 1+id, family, 2).run(t, []situation{
				{"spines drop RoCE", testRoCEFilter},
				{"leaves forward nothing upward", testNothingUpward},
				{"hosts route by destination", testRouteByDestination},
				{"dead port", testDeadPort},
				{"dead spine", testDeadSpine},
				{"spines drop large packets", testSmallMTU},
				{"peer killed, frozen and restarting", testPeerTrouble},
				{"management network lost", testManagementLost},
			})
		})
	}
}

// TestKernelRDMA has the cases that need a real kernel's RDMA, or a machine of their own.
func TestKernelRDMA(t *testing.T) {
	t.Parallel()
	newLab(t, softRoCE, 8, 4, 2).run(t, []situation{
		{"healthy", testHealthy},
		{"DCB, FEC and statistics", testLosslessReaders},
		{"busy CPU", testBusyCPU},
		{"an address comes back", testAddressComesBack},
		{"NIC down or removed", testNICLost},
		{"NIC lost before the start", testNICLostEarly},
		{"GID index moves", testGIDMoves},
		{"no RDMA for this user", testObstacles},
		{"probes leave by their source rail", testEgress},
		{"flood of requests for queue pairs", testQueuePairFlood},
		{"rc alone", testRCAlone},
		{"dead spine with two rails", testTwoRails},
	})
}

func (l *lab) follows(t *testing.T, claims ...claim) {
	t.Helper()
	began := time.Now()
	l.await(t, follow, claims...)
	t.Logf("followed in %.1f s", time.Since(began).Seconds())
}

func testHealthy(t *testing.T, l *lab) {
	l.forbid(t, anyWarning+"|"+notFullMesh)
	l.await(t, patience, confirmed(), shape("rc", "full"))
	g := l.nodes[0]
	m := g.rounds(t, 2)
	sh(t, "promtool check metrics <%s", writeFile(t, "metrics", string(m)))
	g.await(t, 0, is(labRails, "rail_up"), is(0, "probes_lost_total"), is(0, "rail_rc_failures_total"),
		is(0, "rail_events_total", `class="error"`), is(0, "rail_errors_total"), is(labRails*4096, "rail_path_mtu_bytes"))
	if m.sum("rail_transmit_packets_total", `rail="7"`) == 0 {
		t.Error("the device's own counters show no RDMA packet")
	}
	pinned, _ := strconv.Atoi(g.run(t, "awk '/^VmPin/ { print $2 }' /proc/%s/status", g.pid))
	t.Logf("%d KiB are locked", pinned)
	if pinned == 0 || pinned >= 4096 {
		t.Errorf("locked memory is %d KiB", pinned)
	}

	var inventory snapshot.Status
	if err := json.Unmarshal([]byte(g.run(t, "%s /railscope inventory --format json", asNobody)), &inventory); err != nil ||
		len(inventory.Rails) != labRails {
		t.Fatalf("inventory has %d rails: %v", len(inventory.Rails), err)
	}
	for i, r := range inventory.Rails {
		if r.Device != fmt.Sprint("rxe", i) || r.Address.String() != l.address(100+i, 1, 2) || r.GIDType != "RoCE v2" || r.MTU != 9000 {
			t.Errorf("rail %d is %+v", i, r)
		}
	}
}

func testRoCEFilter(t *testing.T, l *lab) {
	l.forbid(t, ` verdict=(rail_only|planes)`)
	// The connections that confirm the full mesh would fail too, if they were still under way.
	l.await(t, patience, confirmed(), shape("rc", "full"))
	repair := l.inject(t, l.roceFilter())
	l.follows(t, verdict("rdma_rail_only"), shape("udp", "full"), shape("ud", "diagonal"))
	l.await(t, follow, verdict("rdma_rail_only"), confirmed())
	// Confirming costs two failed connections, and keeping the verdict costs none.
	if failures := l.nodes[0].rounds(t, 2).sum("probes_lost_total", `method="rc"`); failures != 2 {
		t.Errorf("%g rc probes failed", failures)
	}
	repair()
	l.follows(t, verdict("full_mesh"))
}

func testNothingUpward(t *testing.T, l *lab) {
	l.forbid(t, ` verdict=rdma_rail_only`)
	repair := l.inject(t, l.nothingUpward())
	l.follows(t, verdict("rail_only"), shape("udp", "diagonal"), shape("ud", "diagonal"))
	l.await(t, follow, verdict("rail_only"), confirmed())
	repair()
	l.follows(t, verdict("full_mesh"))
}

func testRouteByDestination(t *testing.T, l *lab) {
	// With one end alone, the other learns from the responder why nothing returns.
	for _, g := range []*guest{l.nodes[1], l.nodes[0]} {
		routeByDestination(t, g)
		l.follows(t, verdict("rail_only"))
		l.nodes[0].await(t, follow, finding(`fault_tier="host"`, label("suspect", g.name)))
	}
	l.forbid(t, ` verdict=full_mesh`)
	l.nodes[0].start(t, "")
	kind := map[int]string{4: "no_route", 6: "wrong_egress"}[l.family]
	l.await(t, patience, verdict("rail_only"), finding(`fault_tier="host"`, label("kind", kind)))
}

func testDeadPort(t *testing.T, l *lab) {
	l.forbid(t, notFullMesh)
	l.inject(t, l.deadPort(2, 3))
	l.await(t, patience, verdict("full_mesh"), shape("ud", "ragged"), shape("udp", "ragged"))
}

func testDeadSpine(t *testing.T, l *lab) {
	// In one lab of 300, all 16 ways of some cell hash to that spine, which is rightly inconclusive.
	l.forbid(t, anyRailOnly+"| verdict=planes")
	before := l.nodes[0].await(t, 0).sum("probes_lost_total", `method="ud"`)
	l.inject(t, l.deadSpine(0))
	if l.nodes[0].rounds(t, 5).sum("probes_lost_total", `method="ud"`) < before+10 {
		t.Error("the dead spine cost no probes")
	}
}

func testSmallMTU(t *testing.T, l *lab) {
	l.forbid(t, notFullMesh)
	l.inject(t, l.smallMTU())
	l.await(t, patience, verdict("full_mesh"), finding(`kind="large_packets_lost"`, `severity="critical"`))
}

func testPeerTrouble(t *testing.T, l *lab) {
	us, peer := l.nodes[0], l.nodes[1]
	l.forbid(t, anyRailOnly+"|"+anyWarning)
	peer.stop(t)
	us.await(t, follow, verdict("inconclusive"), shape("ud", "unknown"))
	peer.start(t, "")
	l.await(t, patience, healthy()...)

	peer.run(t, "kill -STOP %s", peer.pid)
	us.await(t, follow, verdict("inconclusive"), shape("ud", "unknown"))
	peer.run(t, "kill -CONT %s", peer.pid)
	l.await(t, patience, healthy()...)

	// Short stalls and quick restarts land at every point of a round.
	peer.run(t, "for pause in 0.4 1.1 1.7 2.3; do kill -STOP %[1]s; sleep $pause; kill -CONT %[1]s; sleep 0.3; done", peer.pid)
	for range 3 {
		peer.start(t, "")
		peer.rounds(t, 1)
	}
	l.await(t, patience, healthy()...)
}

func testManagementLost(t *testing.T, l *lab) {
	l.forbid(t, notFullMesh)
	us, peer := l.nodes[0], l.nodes[1]
	us.run(t, "ip route add blackhole %s", peer.address)
	defer us.run(t, "ip route del blackhole %s", peer.address)
	us.await(t, patience, verdict("full_mesh"), finding(`kind="management_unreachable"`))
}

// numbered claims that every rail but one has the device of its number.
func numbered(except int) claim {
	return func(m metrics) error {
		for rail := range labRails {
			if err := is(1, "rail_info", label("rail", rail), label("netdev", netdev(rail)))(m); err != nil && rail != except {
				return err
			}
		}
		return nil
	}
}

// nicFaults returns scripts that take rail 2 away, each with its repair.
func (g *guest) nicFaults() [][2]string {
	return [][2]string{{"ip link set eth3 down", g.ip(g.railUp(2)...)}, {"rdma link delete rxe2", addDevice(2)}}
}

func (l *lab) awaitLostRail(t *testing.T) {
	t.Helper()
	l.await(t, patience, verdict("full_mesh"), shape("ud", "ragged"), numbered(2), finding(`suspect="node2"`, `rail="2"`, `fault_tier="nic"`))
}

func testNICLost(t *testing.T, l *lab) {
	l.forbid(t, notFullMesh)
	g := l.nodes[1]
	for _, scripts := range g.nicFaults() {
		g.run(t, "%s", scripts[0])
		l.awaitLostRail(t)
		g.run(t, "%s", scripts[1])
		l.await(t, patience, append(healthy(), numbered(-1))...)
	}
}

func testNICLostEarly(t *testing.T, l *lab) {
	l.forbid(t, anyRailOnly+"|planes|rails_swapped")
	g := l.nodes[1]
	for _, scripts := range g.nicFaults() {
		g.stop(t)
		g.start(t, scripts[0])
		g.rounds(t, 1)
		l.awaitLostRail(t)
		g.run(t, "%s", scripts[1])
		l.await(t, patience, append(healthy(), numbered(-1))...)
	}
}

func testGIDMoves(t *testing.T, l *lab) {
	l.forbid(t, notFullMesh)
	g := l.nodes[1]
	before := g.await(t, 0).sum("rail_gid_index", `rail="4"`)
	// A link-local address takes the free slot, so the rail's own comes back in another.
	own, squatter := "address delete "+l.onLink(104, 2, 2)+" dev eth5", "ip address %s fe80::99/64 dev eth5\n"
	// The slot is free only once the exporter has let go of it, and the kernel fills slots in the background.
	takeSlot := fmt.Sprintf(`gids=/sys/class/infiniband/rxe4/ports/1/gids
placed() { grep -qs ':0099$' $gids/[0-7]; }
for try in $(seq 100); do
	%s	for look in $(seq 100); do placed && break; done
	grep -qs ':0099$' $gids/%g && break
	%s	for look in $(seq 100); do placed || break; done
done
`, fmt.Sprintf(squatter, "add"), before, fmt.Sprintf(squatter, "delete"))
	g.run(t, "%s", g.ip(own)+takeSlot+g.ip(g.railUp(4)...))
	g.await(t, patience, func(m metrics) error {
		if now := m.sum("rail_gid_index", `rail="4"`); now == before || now == 0 {
			return fmt.Errorf("the GID index is %g", now)
		}
		return nil
	}, numbered(-1), shape("ud", "full"), finding(`kind="gid_index_differs"`, `rail="4"`), is(1, "rail_gid_index_changes_total"))
	l.await(t, patience, verdict("full_mesh"), shape("ud", "full"))
	g.run(t, "%s", g.ip(own)+fmt.Sprintf(squatter, "delete")+g.ip(g.railUp(4)...))
}

func testObstacles(t *testing.T, l *lab) {
	l.forbid(t, anyRailOnly)
	g := l.nodes[1]
	library := g.run(t, "find /lib /usr -name libibverbs.so.1 | head -n 1")
	for _, obstacle := range []struct{ raise, remove, fix string }{
		{"mv " + library + " /hidden", "mv /hidden " + library, "install libibverbs"},
		{"chmod 600 /dev/infiniband/*", "chmod 666 /dev/infiniband/*", "write access to /dev/infiniband"},
		{"ulimit -l 0", "true", "memlock"},
	} {
		g.start(t, obstacle.raise)
		l.await(t, patience, verdict("inconclusive"), shape("udp", "full"), is(labRails, "rail_up"))
		g.await(t, patience, shape("udp", "full"), finding(`kind="probe_unavailable"`, `fault_tier="host"`, `suspect="node2"`))
		g.says(t, obstacle.fix)
		g.run(t, "%s", obstacle.remove)
	}
	// This is what the chart's rdma.ipcLock gives a container.
	g.stop(t)
	g.pid = g.run(t, "ulimit -l 64\nsetpriv --bounding-set -all,+ipc_lock /railscope --peer node1 >>/tmp/log 2>&1 &\necho $!")
	g.await(t, patience, healthy()...)
	g.start(t, "")
}

// testEgress leaves the peer one rail. Routed by destination, every probe would
// then leave by rail 0.
func testEgress(t *testing.T, l *lab) {
	us, peer := l.nodes[0], l.nodes[1]
	peer.start(t, "", "--rail.devices rxe0 --probe.interval 1h")
	defer peer.start(t, "")
	peer.await(t, patience, is(1, "rail_up"))
	before := us.rounds(t, 4)
	after := us.rounds(t, 3)
	for rail := 1; rail < labRails; rail++ {
		rise := func(name string, labels ...string) float64 {
			return after.sum(name, labels...) - before.sum(name, labels...)
		}
		probes := rise("probes_total", `scope="cross_rail"`, label("src_rail", rail))
		lost := rise("probes_lost_total", label("src_rail", rail))
		if sent := rise("rail_interface_transmit_packets_total", label("rail", rail)); probes < 4 || sent < probes || lost > 0 {
			t.Errorf("rail %d: %g cross-rail probes, %g lost, and its interface sent %g packets", rail, probes, lost, sent)
		}
	}
}

func testRCAlone(t *testing.T, l *lab) {
	l.start(t, "--probe.methods udp,rc --rail.devices rxe0,rxe1,rxe2")
	defer l.start(t)
	l.await(t, patience, verdict("full_mesh"), shape("rc", "full"))
	l.inject(t, l.roceFilter())
	l.await(t, patience, verdict("rdma_rail_only"), shape("rc", "diagonal"), is(0, "fabric_verdict_confirmed"))
}

func testTwoRails(t *testing.T, l *lab) {
	for _, g := range l.nodes {
		began := time.Now()
		g.signalAndWait(t, "TERM")
		t.Logf("SIGTERM ended %s in %.1f s", g.name, time.Since(began).Seconds())
		g.run(t, "for rail in 2 3 4 5 6 7; do rdma link delete rxe$rail; done")
	}
	l.forbid(t, anyRailOnly)
	l.inject(t, l.deadSpine(1))
	l.start(t)
	l.await(t, patience, verdict("full_mesh"), is(2, "rail_up"))
	l.nodes[0].rounds(t, 5)
}

func testBusyCPU(t *testing.T, l *lab) {
	l.forbid(t, anyWarning+"|"+anyRailOnly)
	g := l.nodes[1]
	hogs := g.run(t, "for hog in 1 2 3; do timeout 120 dash -c 'while :; do :; done' >/dev/null 2>&1 & printf '%%s ' $!; done")
	defer g.run(t, "kill %s || true", hogs)
	l.nodes[0].rounds(t, 9)
	l.await(t, patience, healthy()...)

	topology := l.nodes[0].status(t).Topology
	if plan := topology.Plan; plan == nil || !slices.Equal(plan.RailBytes, []int{1}) || !slices.Equal(plan.NodeBytes, []int{2}) {
		t.Errorf("the addressing plan is %+v", plan)
	}
	if seen := fmt.Sprintf("%s %v", topology.SpineTier, topology.Rails[2]); seen != "shared {10.102.1.1 [10.200.2.1 10.201.2.1]}" {
		t.Errorf("the switches seen are %s", seen)
	}
}
