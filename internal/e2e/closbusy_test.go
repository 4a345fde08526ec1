//go:build e2e

package e2e

import (
	"encoding/json"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestFleetOnABusyClusterFindsNoFabricFault(t *testing.T) {
	c := mappedFleet(t, thirtyTwoNodes(1), twoTierMap)
	spin(t)
	c.killInTurn(t, 40*time.Second)
}

// spin keeps every CPU busy until the test ends.
func spin(t *testing.T) {
	t.Helper()
	for range runtime.NumCPU() {
		daemon(t, "sh", "-c", "while :; do :; done")
	}
}

// killInTurn kills and restarts a node every 20 seconds, and the fleet's service every minute.
// The first node is spared. The service may find only that a node does not answer.
func (c *clos) killInTurn(t *testing.T, length time.Duration) {
	t.Helper()
	var service *exec.Cmd
	kill := func() { _, _ = service.Process.Kill(), service.Wait() }
	restarts, readings := 0, 0
	ticker := time.NewTicker(5 * time.Second)
	defer ticker.Stop()
	for began := time.Now(); time.Since(began) < length || readings%4 == 1; readings++ {
		switch n := c.node(2 + 7*restarts%(len(c.nodes)-1)); readings % 4 {
		case 0:
			n.stop()
		case 1:
			n.start(t)
			restarts++
		}
		if readings%12 == 0 {
			if service != nil {
				kill()
			}
			service = exec.CommandContext(t.Context(), binary, "fleet", "--serve", noDNS, "--peer", c.everyNode())
			if service.Start() != nil {
				t.Fatal("the fleet does not start")
			}
		}
		<-ticker.C
		for _, f := range served(t, "127.0.0.1:14792").Findings {
			if isFault(f) && f.Kind != classify.KindNodeUnreachable {
				t.Errorf("after %.0f s: %s", time.Since(began).Seconds(), describe([]classify.Finding{f}))
			}
		}
	}
	kill()
	t.Logf("%d readings, %d restarts of a node and %d of the fleet", readings, restarts, (readings-1)/12)
}

// served waits until a fleet's service has a result.
func served(t *testing.T, address string) (f snapshot.Fleet) {
	t.Helper()
	eventually(t, patience, func() error {
		text, err := get("http://" + address + "/api/v1/status")
		if err == nil {
			err = lacks(text, []string{`"name": ?"gpu001"`})
		}
		if err == nil {
			err = json.Unmarshal([]byte(text), &f)
		}
		return err
	})
	return f
}
