//go:build e2e && bench

package e2e

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"
)

var soakFor = flag.Duration("soak", 20*time.Minute, "how long the soak lasts")

// levels returns what an exporter holds, each at its lowest over a while.
func (g *guest) levels(t *testing.T) map[string]float64 {
	t.Helper()
	lowest := map[string]float64{}
	for range 12 {
		text := string(g.rounds(t, 3))
		now := map[string]float64{}
		for name, metric := range map[string]string{"goroutines": "go_goroutines", "threads": "go_threads", "descriptors": "process_open_fds",
			"live heap bytes": "go_gc_heap_live_bytes"} {
			now[name] = number(t, regexp.MustCompile(`(?m)^` + metric + ` (\S+)`).FindStringSubmatch(text)[1])
		}
		// The kernel counts every verbs object of a control group, address handles among them.
		fields := strings.Fields(g.run(t, `awk '/^VmPin/ { print $2 }' /proc/%s/status; rdma resource show qp | grep -c pid
			sed 's/.*hca_object=//' /groups/soak/rdma.current | awk '{ sum += $1 } END { print sum }'`, g.pid))
		now["locked kB"], now["queue pairs"], now["verbs objects"] = number(t, fields[0]), number(t, fields[1]), number(t, fields[2])
		for name, value := range now {
			if low, known := lowest[name]; !known || value < low {
				lowest[name] = value
			}
		}
	}
	return lowest
}

func TestSoak(t *testing.T) {
	l := newLab(t, softRoCE, 1, 4, 2)
	t.Run("IPv4", func(t *testing.T) { soak(t, l) }) // the guests must outlive its checks of their logs
}

func soak(t *testing.T, l *lab) {
	const flags = "--probe.interval 100ms"
	us, peer := l.nodes[0], l.nodes[1]
	us.start(t, "mkdir /groups; mount -t cgroup2 none /groups; echo +rdma >/groups/cgroup.subtree_control; mkdir /groups/soak; "+
		"echo 0 >/groups/soak/cgroup.procs", flags)
	peer.start(t, "", flags)
	l.forbid(t, anyRailOnly+"|fatal error|SIGSEGV")
	settle := func() map[string]float64 {
		l.await(t, 2*patience, verdict("full_mesh"), confirmed(), shape("udp", "full"), shape("ud", "full"), func(m metrics) error {
			// An address that has moved may really keep another GID index.
			if len(m.match("finding")) > len(m.match("finding", `kind="gid_index_differs"`)) {
				return errors.New("findings remain")
			}
			return nil
		})
		us.rounds(t, 40) // until every flow has its address handle
		return us.levels(t)
	}
	us.rounds(t, 600) // a minute, in which the store of traces fills
	before := settle()

	random, counts, slowestDeletion := rand.New(rand.NewPCG(1, 2)), map[string]int{}, time.Duration(0)
	for end := time.Now().Add(*soakFor); time.Now().Before(end); {
		g, rail, pause := l.nodes[random.IntN(2)], random.IntN(labRails), fmt.Sprintf("sleep %.1f\n", 0.1+4*random.Float64())
		mishaps := []struct {
			name string
			do   func()
		}{
			{"ports flapped", func() { g.run(t, "ip link set %s down\n%s%s", netdev(rail), pause, g.ip(g.railUp(rail)...)) }},
			{"addresses moved", func() {
				own, other := l.onLink(100+rail, g.number, 2)+" dev "+netdev(rail), l.onLink(100+rail, g.number, 9)+" dev "+netdev(rail)
				g.run(t, "%s", g.ip("address delete "+own, "address add "+other)+pause+g.ip("address delete "+other)+g.ip(g.railUp(rail)...))
			}},
			{"devices deleted", func() {
				began := time.Now()
				g.run(t, "rdma link delete rxe%d", rail)
				slowestDeletion = max(slowestDeletion, time.Since(began))
				g.run(t, "%s%s", pause, addDevice(rail))
			}},
			{"peers killed", func() { peer.stop(t); peer.start(t, pause, flags) }},
			{"freezes", func() { g.run(t, "kill -STOP %s\n%skill -CONT %[1]s", g.pid, pause) }},
			{"CPUs starved", func() {
				g.run(t, "hogs=; for hog in 1 2 3 4; do dash -c 'while :; do :; done' & renice -n -5 $!; hogs=\"$hogs $!\"; "+
					"done\n%s%[1]skill $hogs", pause)
			}},
		}
		m := mishaps[random.IntN(len(mishaps))]
		m.do()
		counts[m.name]++
		if random.IntN(3) == 0 { // at other times the next one strikes during the recovery
			us.await(t, patience, verdict("full_mesh"), shape("ud", "full"))
		}
	}
	row(t, "%s of %v; the slowest deletion of a device took %.1f s", *soakFor, counts, slowestDeletion.Seconds())

	after := settle()
	// Go keeps the threads that it has made, and a responder remembers up to 256 probers.
	slack := map[string]float64{
		"goroutines": 4, "threads": 12, "descriptors": 2, "live heap bytes": before["live heap bytes"] / 5, "verbs objects": 16,
	}
	for name, was := range before {
		row(t, "%s: %.0f before, %.0f after", name, was, after[name])
		if was == 0 || after[name] > was+slack[name] {
			t.Errorf("the %s have not returned to their level", name)
		}
	}
	took := us.run(t, "now() { cut -d' ' -f1 /proc/uptime; }; began=$(now); kill -TERM %s; while [ -d /proc/%[1]s ]; do sleep 0.05; done; "+
		"awk \"BEGIN { print $(now) - $began }\"", us.pid)
	row(t, "SIGTERM ended it in %s s", took)
	if number(t, took) > 2 {
		t.Error("that is over 2 s")
	}
}

// TestSoakOfAFleet looks for leaks in a node and in a second fleet service, which both run throughout.
func TestSoakOfAFleet(t *testing.T) {
	const lasting = "127.0.0.1:14793"
	c := mappedFleet(t, thirtyTwoNodes(1), twoTierMap)
	daemon(t, binary, "fleet", "--serve", noDNS, "--peer", c.everyNode(), "--web.listen-address", lasting)
	served(t, lasting)
	levels := func() map[string]float64 {
		lowest := map[string]float64{}
		for range 4 {
			c.node(1).rounds(t, 1)
			for who, url := range map[string]string{"node": c.node(1).url(), "fleet": "http://" + lasting} {
				text, _ := get(url + "/metrics")
				for _, metric := range []string{"go_goroutines", "process_open_fds", "go_gc_heap_live_bytes"} {
					value := number(t, regexp.MustCompile(`(?m)^` + metric + ` (\S+)`).FindStringSubmatch(text)[1])
					lowest[who+" "+metric] = min(value, cmp.Or(lowest[who+" "+metric], value))
				}
			}
		}
		return lowest
	}
	// The first third fills the stores of flows, traces and changes.
	spin(t)
	c.killInTurn(t, *soakFor/3)
	before := levels()
	c.killInTurn(t, *soakFor*2/3)
	for name, now := range levels() {
		row(t, "%s: %.0f before, %.0f after", name, before[name], now)
		if now > 1.25*before[name] {
			t.Errorf("%s has grown by over a quarter", name)
		}
	}
}

// TestSoakOfFaults breaks and repairs one part after another under BGP, and fails if the service ever names a sound one.
func TestSoakOfFaults(t *testing.T) {
	layout := thirtyTwoNodes(1)
	layout.bgp = true
	s, random := servedFleet(t, layout, twoTierMap), rand.New(rand.NewPCG(1, 2))
	began, faults := time.Now(), 0
	var heaps []float64
	// Counts are kept for half an hour, and paths a little longer. The soak proper begins once faults have filled that time.
	const filling = 33 * time.Minute
	for stage := range 4 {
		var samples []float64
		for end := filling + *soakFor*time.Duration(stage)/3; samples == nil || time.Since(began) < end; faults++ {
			node, rail, spine := 1+random.IntN(len(s.nodes)), random.IntN(s.rails), fmt.Sprint("spine0s", random.IntN(s.spines))
			leaf, port := fmt.Sprintf("leaf%dr%d", s.groupOf(node), rail), fmt.Sprintf("%s rail %d", nodeName(node), rail)
			named := t.Run("broken", func(t *testing.T) {
				var want string
				switch faults % 5 {
				case 0:
					s.breakPort(t, node, rail)
					want = "port_dead " + port
				case 1:
					s.breakLink(t, leaf, spine)
					want = "link_withdrawn " + leaf + " " + spine
				case 2:
					s.drop(t, leaf, fivePercent, nodeName(node))
					want = "port_lossy " + port
				case 3:
					s.unplug(t, spine, s.ports[spine]...)
					want = "switch_withdrawn " + spine
				default:
					s.drop(t, spine, fivePercent, leaf)
					want = "link_lossy " + leaf + " " + spine
				}
				s.await(t, 4*time.Minute, want)
			})
			// A failure does not end the soak, as what leads to the next one takes an hour to play again.
			if cleared := t.Run("repaired", func(t *testing.T) { s.await(t, 6*time.Minute) }); !named || !cleared {
				t.Logf("the episodes are %+v\n%s", s.status(t).Episodes, s.save(t))
			}
			text, _ := get(servedAt + "/metrics")
			heap := number(t, regexp.MustCompile(`(?m)^go_gc_heap_live_bytes (\S+)`).FindStringSubmatch(text)[1])
			t.Logf("after %s the live heap has %.1f MB", time.Since(began).Round(time.Second), heap/1e6)
			samples = append(samples, heap/1e6)
		}
		// The heap is that of the last collection, which may have fallen within a reading or between two.
		heaps = append(heaps, median(samples))
	}
	row(t, "%d faults in %s; the median live heap of the filling and of each third has %.1f MB; the peak of all memory is %.0f MB",
		faults,
		time.Since(began).Round(time.Second), heaps, procField(t, s.cmd.Process.Pid, "status", "VmHWM")/1000)
	if heaps[3] > 1.1*heaps[1] {
		t.Error("the heap has grown by over a tenth")
	}
}
