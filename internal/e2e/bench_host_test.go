//go:build e2e && bench

package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/internal/node/host"
	"github.com/railscope/railscope/internal/node/host/hosttest"
	"github.com/railscope/railscope/internal/report/server"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

// mlx5Tree is the sysfs of node 1 of a plainCluster, had it ConnectX-7 NICs.
func mlx5Tree(t *testing.T) string {
	t.Helper()
	tree, devices := hosttest.Node(t, 8)
	for rail, d := range devices {
		tree.Write(fmt.Sprint("class/net/rail", rail), "mtu", "1500")
		d.Counters()
	}
	return tree.Root
}

// cpu returns the time that all threads of a process have run.
func cpu(t *testing.T, pid int) (total time.Duration) {
	t.Helper()
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range threads {
		if content, err := os.ReadFile(path); err == nil {
			total += time.Duration(number(t, strings.Fields(string(content))[0]))
		}
	}
	return total
}

func procField(t *testing.T, pid int, file, name string) float64 {
	t.Helper()
	return number(t, sh(t, "awk '/^%s:/ { print $2 }' /proc/%d/%s", name, pid, file))
}

// setUnitsTimerSlack gives the processes that the test starts from now on the timer slack of the systemd unit.
func setUnitsTimerSlack(t *testing.T) {
	t.Helper()
	runtime.LockOSThread() // the setting is this thread's, which ends with the test
	if err := unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(2*time.Millisecond), 0, 0, 0); err != nil {
		t.Fatal(err)
	}
}

// A target is an exporter under measurement.
type target struct {
	pid int
	url string
}

func spawn(t *testing.T, program string, args ...string) target {
	t.Helper()
	address := freeAddress(t)
	cmd := exec.CommandContext(t.Context(), program, append(args, "--web.listen-address", address)...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return target{cmd.Process.Pid, "http://" + address + "/metrics"}
}

func nodeExporter(t *testing.T, tree string) target {
	t.Helper()
	// Debian's is too old to read the vendor's counters.
	return spawn(t, filepath.Join(cacheDir(), "node_exporter"), "--path.sysfs", tree, "--collector.disable-defaults",
		"--collector.infiniband")
}

func (e target) await(t *testing.T, text string) (body string) {
	t.Helper()
	eventually(t, patience, func() (err error) {
		if body, err = get(e.url); err == nil && !strings.Contains(body, text) {
			err = fmt.Errorf("no %s yet", text)
		}
		return err
	})
	return body
}

// scrape asks as Prometheus does, and returns the milliseconds of CPU and the reads of one scrape.
func (e target) scrape(t *testing.T, times int) (ms, reads float64) {
	t.Helper()
	before, read := cpu(t, e.pid), procField(t, e.pid, "io", "syscr")
	sh(t, `curl --silent --fail --noproxy '*' --rate 50/s -H 'Accept-Encoding: gzip' -H 'Accept: `+
		`application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5' '%s?[1-%d]' >/dev/null`, e.url, times)
	return (cpu(t, e.pid) - before).Seconds() * 1000 / float64(times), (procField(t, e.pid, "io", "syscr") - read) / float64(times)
}

func TestBenchScrape(t *testing.T) {
	tree := mlx5Tree(t)
	peer := nodeExporter(t, tree)
	setUnitsTimerSlack(t)
	alone := spawn(t, binary, "--path.sysfs", tree, "--probe.interval", "1h")

	// Only a simulated agent has all three methods beside an mlx5 tree, so this one runs in the test.
	fabric, counters := sim.New(sim.DemoLayout()), host.NewCounters(tree)
	var rails []snapshot.Rail
	for i := range 8 {
		rails = append(rails, snapshot.Rail{
			Number: i, NIC: snapshot.NIC{Device: fmt.Sprint("mlx5_", i), Port: 1, Netdev: fmt.Sprint("rail", i), Transport: snapshot.RoCE},
		})
	}
	options := sim.Options{Interval: time.Hour, Timeout: time.Second}
	for i := 1; i < fabric.Nodes; i++ {
		fabric.Node(i).Start(options)
		defer fabric.Node(i).Stop()
		eventually(t, patience, func() error {
			_, err := fabric.Advert(t.Context(), fabric.Node(i).Name(), 0)
			return err
		})
	}
	s := server.New(fabric.Node(0).Start(options), func(ctx context.Context, _ []snapshot.Rail) ([]snapshot.Counters, bool) {
		return counters.Read(ctx, rails)
	}, nil)
	defer fabric.Node(0).Stop()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = s.Serve(listener) }()
	defer s.Close()
	full := target{os.Getpid(), "http://" + listener.Addr().String() + "/metrics"}
	full.await(t, "railscope_fabric_verdict_confirmed 1")

	for name, e := range map[string]target{"no peers": alone, "three peers": full} {
		series := strings.Count(e.await(t, `railscope_rail_events_total{class="error",counter="symbol_error",rail="7"}`), "\nrailscope_")
		t.Logf("node_exporter has %d series", strings.Count(peer.await(t, "node_infiniband_out_of_sequence"), "\nnode_infiniband_"))
		var ours, theirs []float64
		var ourReads, theirReads float64
		for range 5 {
			var ms float64
			ms, ourReads = e.scrape(t, 60)
			ours = append(ours, ms)
			ms, theirReads = peer.scrape(t, 60)
			theirs = append(theirs, ms)
		}
		row(t, "a scrape, %s, %d series: %.1f ms and %.0f reads, against %.1f ms and %.0f: %.2f×",
			name, series, median(ours), ourReads, median(theirs), theirReads, median(ours)/median(theirs))
	}
}

func TestBenchIdle(t *testing.T) {
	const rails, scrapes, idle = 8, 8, time.Minute
	plainCluster(t, 4, "b", 4, rails)
	setUnitsTimerSlack(t)
	tree, log := mlx5Tree(t), filepath.Join(t.TempDir(), "log")
	us := startExporter(t, "b1", "198.19.4.1", log, tree, "--peer", "198.19.4.[1-4]", "--probe.methods", "udp")
	for n := 2; n <= 4; n++ {
		startExporter(t, fmt.Sprint("b", n), fmt.Sprint("198.19.4.", n), log, t.TempDir(), "--peer", "198.19.4.[1-4]",
			"--rail.devices", "rail0,rail1,rail2,rail3,rail4,rail5,rail6,rail7")
	}
	us.await(t, patience, is(3, "matrix_shape", `shape="full"`), noWarning())
	ours, peer := target{us.cmd.Process.Pid, us.url() + "/metrics"}, nodeExporter(t, tree)
	peer.await(t, "node_infiniband")
	// The fabric settles, and traceroute slows down, while both are scraped.
	for range scrapes {
		ours.scrape(t, 5)
		peer.scrape(t, 5)
		time.Sleep(10 * time.Second)
	}
	sent := func() float64 {
		return number(t, sh(t, "ip netns exec b1 cat /sys/class/net/rail0/statistics/tx_bytes"))
	}
	before, bytes := cpu(t, ours.pid), sent()
	time.Sleep(idle)
	row(t, "CPU between scrapes: %.3f%% of a core", 100*(cpu(t, ours.pid)-before).Seconds()/idle.Seconds())
	bits := 8 * (sent() - bytes) / idle.Seconds()
	row(t, "udp probes and echoes on one rail: %.1f kb/s, %.7f%% of 400 Gb/s", bits/1000, 100*bits/400e9)
	ours.scrape(t, 5)
	peer.scrape(t, 5)
	resident, theirs := procField(t, ours.pid, "status", "VmRSS"), procField(t, peer.pid, "status", "VmRSS")
	row(t, "resident memory: %.1f MB, against %.1f MB: %.2f×", resident/1000, theirs/1000, resident/theirs)
	t.Log(sh(t, "grep ^Rss /proc/%d/status /proc/%d/status", ours.pid, peer.pid))
	us.await(t, 0, is(3, "matrix_shape", `shape="full"`), noWarning())
}
