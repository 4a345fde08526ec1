//go:build e2e && bench

package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

// TestBenchReading has the real command read made-up nodes, each from a port of its own on loopback.
func TestBenchReading(t *testing.T) {
	for _, nodes := range []int{1024, 4096} {
		c := synthetic.Large(nodes)
		list, size := serveEvidence(t, c.Reading(synthetic.LargeLength))
		for range 3 {
			out, cost := timed(t, "fleet", noDNS, "--format", "json", "--peer.file", list)
			var f snapshot.Fleet
			if err := json.Unmarshal(out, &f); err != nil || len(f.Nodes) != nodes || len(f.Findings) != len(c.Faults) {
				t.Fatalf("%d nodes and %s: %v", len(f.Nodes), describe(f.Findings), err)
			}
			t.Logf("%d nodes, %d MB of evidence: %s", nodes, size/1e6, cost)
		}
	}
}

func serveEvidence(t *testing.T, r *snapshot.FleetReading) (list string, size int) {
	t.Helper()
	var addresses []string
	for _, e := range r.Nodes {
		content, _ := json.Marshal(e)
		node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }))
		t.Cleanup(node.Close)
		addresses, size = append(addresses, node.Listener.Addr().String()), size+len(content)
	}
	return writeFile(t, "nodes", strings.Join(addresses, "\n")), size
}
