//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
)

// TestNICs has what real NICs do, and Soft-RoCE does not.
func TestNICs(t *testing.T) {
	t.Parallel()
	newLab(t, mlx5, 7, 4, 4).run(t, []situation{
		{"a port that does not transmit", testStalledPort},
		{"an address comes back", testAddressComesBack},
		{"pages of 64 KiB", testLargePages},
		{"one scatter-gather entry", testOneSGE},
		{"a queue pair is refused", testRefusedQP},
		{"the driver restarts on an old kernel", testDriverRestart},
		{"the provider refuses the driver", testWrongABI},
	})
}

func (g *guest) says(t *testing.T, text string) {
	t.Helper()
	if status, err := get(g.url() + "/api/v1/status"); !strings.Contains(status, text) {
		t.Errorf("the status of %s does not say %q: %v", g.name, text, err)
	}
}

func testStalledPort(t *testing.T, l *lab) {
	l.forbid(t, anyRailOnly+`|msg=finding .*suspect=node[234] `)
	began := time.Now()
	l.nodes[0].setSwitch(t, 1, "stall", "")
	stalled := finding(`kind="port_stalled"`, `severity="critical"`, `suspect="node1"`, `rail="1"`)
	l.await(t, 30*time.Second, stalled, is(1, "health", `health="failed"`))
	t.Logf("named on every node in %.0f s", time.Since(began).Seconds())

	l.inject(t, l.deadPort(1, 3))
	l.await(t, patience, stalled, finding(`kind="port_dead"`, `suspect="node1"`, `rail="3"`), is(2, "finding"), verdict("full_mesh"))
}

func testAddressComesBack(t *testing.T, l *lab) {
	l.forbid(t, anyRailOnly+"|gid_index_differs")
	g := l.nodes[1]
	before := g.await(t, 0).sum("rail_gid_index")
	for rail, gap := range []string{"0.05", "0.2"} {
		g.run(t, "ip address delete %s dev %s; sleep %s\n%s", l.onLink(100+rail, g.number, 2), netdev(rail), gap, g.ip(g.railUp(rail)...))
	}
	l.rounds(t, 2)
	l.await(t, patience, healthy()...)
	g.await(t, 0, is(before, "rail_gid_index"), is(0, "rail_gid_index_changes_total"))
}

func testLargePages(t *testing.T, l *lab) {
	const pages = "export MLX5_RIG_PAGE_SIZE=65536 MLX5_RIG_MEMLOCK=1000000"
	l.forbid(t, anyRailOnly+"|probe_unavailable")
	for _, g := range l.nodes {
		g.start(t, pages)
	}
	l.await(t, patience, append(healthy(), confirmed(), shape("rc", "full"))...)
	// A check asks for more connections than anything else does, and holds those that fail the longest.
	l.inject(t, l.deadPort(2, 6))
	check := l.nodes[0].run(t, "%s; %s check --peer node[1-4] >/dev/null 2>&1 & echo $!; wait $! || true", pages, l.nodes[0].railscope())
	for g, pids := range map[*guest][]string{l.nodes[0]: {check, l.nodes[0].pid}, l.nodes[1]: {l.nodes[1].pid},
		l.nodes[2]: {l.nodes[2].pid}} {
		for _, pid := range pids {
			var now, peak float64
			_, err := fmt.Sscan(sh(t, "cat %s/locked/%s", nicState(g.space), pid), &now, &peak)
			t.Logf("%s has locked %.2f MiB, and %.2f MiB at most", g.name, now/(1<<20), peak/(1<<20))
			if err != nil || peak < 1<<20 || peak > 8<<20 {
				t.Errorf("that is not within 1 to 8 MiB: %v", err)
			}
		}
	}
	l.start(t)
}

func testOneSGE(t *testing.T, l *lab) {
	l.forbid(t, anyWarning)
	g := l.nodes[0]
	for rail := range labRails {
		g.setSwitch(t, rail, "max_sge", "1")
	}
	g.start(t, "export MLX5_RIG_MEMLOCK=8192")
	g.await(t, patience, append(healthy(), confirmed(), shape("rc", "full"))...)
	large := func(m classify.Matrix) (sent int) {
		for _, c := range m.All {
			sent += c.LargeSent - c.LargeLost
		}
		return sent
	}
	eventually(t, patience, func() error {
		for _, m := range g.status(t).Matrices {
			if m.Method == classify.UD && large(m.Matrix) == 0 {
				return fmt.Errorf("no probe of full size has come back from %s", m.Peer)
			}
		}
		return nil
	})
}

func testRefusedQP(t *testing.T, l *lab) {
	g := l.nodes[0]
	for rail, method := range map[int]string{2: "rc", 5: "ud"} {
		undo := g.setSwitch(t, rail, "refuse_qp", method)
		g.start(t, "")
		g.await(t, patience, finding(`kind="probe_unavailable"`, `severity="warning"`, label("rail", rail)))
		g.says(t, "with "+method+" (create a queue pair: cannot allocate memory)")
		g.says(t, "memlock")
		undo()
	}
}

func testDriverRestart(t *testing.T, l *lab) {
	l.forbid(t, anyRailOnly)
	g := l.nodes[0]
	open := func() string { return g.run(t, "ls -l /proc/%s/fd | grep -c /dev/infiniband/[uac] || true", g.pid) }
	if open() == "0" {
		t.Fatal("no verbs file is open")
	}
	var repairs []func()
	for rail := range labRails {
		repairs = append(repairs, g.setSwitch(t, rail, "removed", "eio"))
	}
	eventually(t, patience, func() error {
		if count := open(); count != "0" {
			return fmt.Errorf("%s verbs files are still open", count)
		}
		return nil
	})
	for _, repair := range slices.Backward(repairs) {
		repair()
	}
	g.await(t, patience, append(healthy(), confirmed())...)
}

func testWrongABI(t *testing.T, l *lab) {
	g := l.nodes[0]
	const version = "/sys/class/infiniband_verbs/uverbs4/abi_version"
	g.run(t, "echo 8 >"+version)
	defer g.run(t, "echo 1 >"+version)
	if out := g.run(t, "%s inventory || true", g.railscope()); !strings.Contains(strings.Join(strings.Fields(out), " "),
		"provider that came with the kernel's driver") {
		t.Errorf("the inventory says\n%s", out)
	}
}
