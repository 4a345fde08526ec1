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

// standingQueue keeps 40 to 90 ms of packets waiting at one interface, until the test ends. The load goes to the far end of its cable.
func (c *clos) standingQueue(t *testing.T, space, port, to string) {
	t.Helper()
	sh(t, "tc -n %s qdisc add dev %s root tbf rate 8mbit burst 10k limit 4m", space, port)
	t.Cleanup(func() { sh(t, "tc -n %s qdisc del dev %s root", space, port) })
	// The sender blocks while its buffer is full, so the queue neither drains nor overflows. Each packet takes 1 ms.
	daemon(t, "ip", "netns", "exec", space, "python3", "-c", `import socket, sys
s = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
s.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, sys.argv[1].encode())
s.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 100_000)
for _ in range(600_000):
    s.sendto(bytes(958), (sys.argv[2], 9))`, port, to)
}

func TestFleetOnQueues(t *testing.T) {
	c := mappedFleet(t, closLayout{groups: 2, size: 4, rails: 4, spines: 4, pods: 1}, "8 leaves, 4 spines, 0 cores, 32 links")
	c.awaitTraces(t)
	own, _ := c.railAddresses(6, 3)
	c.standingQueue(t, "leaf0r1", "spine0s2", c.far["leaf0r1"]["spine0s2"])
	c.standingQueue(t, "leaf1r3", "gpu006", own)
	c.onArrival(t, "spine0s0", "udp dport 4791 ip ecn != 0 numgen random mod 2 0 ip ecn set ce", "leaf1r2")
	began, want := time.Now(), []string{"congested gpu006 rail 3", "congested leaf0r1 spine0s2", "congested leaf1r2 spine0s0"}
	eventually(t, 2*time.Minute, func() error {
		f := c.readFleet(t)
		if !slices.ContainsFunc(f.Findings, func(o classify.Finding) bool { return o.Kind == classify.KindCongested && !isFault(o) }) {
			return fmt.Errorf("it first has %s, and notes %q", describe(f.Findings), f.Notes)
		}
		return nil
	})
	t.Logf("information after %.0f s", time.Since(began).Seconds())
	c.awaitFleet(t, 4*time.Minute, want, nil)
	out := strings.Join(strings.Fields(sh(t, "%s fleet %s --peer %s --for 'gpu[001-004]' || test $? = 1", binary, noDNS, c.everyNode())), " ")
	c.nameNodes(t)
	followPage(t, "docs/congestion.md", t.TempDir()).await(t, patience, "railscope fleet", "marks about", "holds probes")
	// Other work on the lab's machine delays the hosts themselves, and the answer must then name one of those asked about.
	const judged = `Judged: loss, capacity and congestion|NOT judged: congestion\..* too large to judge queues on gpu\[?00[1-4]`
	if err := lacks(out, []string{`\? Yes\.`, judged, `takes about [4-8]\d ms`}); err != nil {
		t.Error(err)
	}
}
