//go:build e2e && bench

package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/railscope/railscope/internal/run"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

// timed runs the command, and returns its output and its cost.
func timed(t *testing.T, args ...string) (out []byte, cost string) {
	t.Helper()
	// A child's peak memory starts at its parent's, unless another process stands between them.
	cmd := exec.CommandContext(t.Context(), "time", append([]string{"--format", "%e s, %U s of user CPU, %M KiB", binary}, args...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, _ = cmd.Output()
	lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
	return out, lines[len(lines)-1]
}

var reportNodes = flag.Int("report-nodes", 256, "the size of the check that report reads; simulating 1,024 nodes takes over 18 GB")

func TestBenchReport(t *testing.T) {
	var saved *snapshot.Run
	synctest.Test(t, func(*testing.T) {
		fabric := sim.New(sim.Layout{Nodes: *reportNodes, NodesPerLeaf: 32, Rails: 8, Spines: 4})
		fabric.Set(sim.FullMesh, sim.Fault{Kind: sim.DeadSpine, Spine: 1})
		saved = fabric.Check()
	})
	run.Compact(saved)
	store, err := run.Claim(t.TempDir(), saved)
	if err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(filepath.Join(store.Folder, "run.json"))
	if err != nil {
		t.Fatal(err)
	}
	for range 3 {
		out, cost := timed(t, "report", store.Folder)
		if !strings.Contains(string(out), "spine_d") {
			t.Fatalf("the spine is not named in\n%.2000s", out)
		}
		t.Logf("report of %d nodes with a dead spine, %d MB: %s", *reportNodes, info.Size()/1e6, cost)
	}
}

// No host is called: the mistake in the last entry ends the command once all else has been read.
func TestBenchPeerFile(t *testing.T) {
	const hosts = 1 << 17
	for name, entry := range map[string]string{"one group": "  - %s\n",
		"a group for each host": "- targets: [%s]\n  labels: {rack: r12, pod: p3}\n"} {
		var text strings.Builder
		text.WriteString("- targets:\n  - gpu000000.invalid\n")
		for i := 2; i < hosts; i++ {
			fmt.Fprintf(&text, entry, fmt.Sprintf("gpu%06d.invalid", i))
		}
		fmt.Fprintf(&text, entry, "gpu.invalid:0")
		path := writeFile(t, "peers.yml", text.String())
		if out, _ := exec.CommandContext(t.Context(), binary, "fleet", "--peer.file", path).CombinedOutput(); !strings.Contains(string(out),
			`port "0"`) {
			t.Fatalf("got %.500s", out)
		}
		for range 3 {
			_, cost := timed(t, "fleet", "--peer.file", path)
			t.Logf("%d hosts in YAML, %s: %s", hosts, name, cost)
		}
	}
}
