//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
)

// The nodes take the jobs' class from NCCL's environment.
func TestClassesAndFlaps(t *testing.T) {
	t.Setenv("NCCL_IB_TC", "106")
	layout := thirtyTwoNodes(1)
	layout.rdma, layout.groups, layout.size = true, 3, 3
	c := newClos(t, layout)
	c.start(t)
	c.awaitHealthy(t)
	c.awaitTraces(t)
	const jobs, within = "ip dscp 26", 90 * time.Second
	var repaired []string
	for _, each := range []fleetCase{
		{name: "a spine rewrites the DSCP", want: []string{"class_rewritten spine0s2"}, inject: func(t *testing.T, c *clos) {
			c.onArrival(t, "spine0s2", jobs+" ip dscp set 0", c.ports["spine0s2"]...)
		}},
		{name: "a leaf clears the ECN bits of its hosts", want: []string{"class_rewritten leaf1r2"}, inject: func(t *testing.T, c *clos) {
			c.onArrival(t, "leaf1r2", "ip ecn set 0", "gpu004", "gpu005", "gpu006")
		}},
		{name: "a link drops the class", want: []string{"class_dropped leaf0r1 spine0s3"}, inject: func(t *testing.T, c *clos) {
			c.drop(t, "spine0s3", jobs, "leaf0r1")
		}},
		{name: "ten drops of 0.3 s", want: []string{"link_flapping gpu008 rail 3"}, inject: testShortFlaps},
	} {
		t.Run(each.name, func(t *testing.T) {
			each.inject(t, c)
			c.awaitFleet(t, within, each.want, repaired)
			t.Log(sh(t, "%s fleet %s --peer %s || test $? = 1", binary, noDNS, c.everyNode()))
			repaired = each.want
		})
	}
}

func testShortFlaps(t *testing.T, c *clos) {
	n := c.node(8)
	before := n.await(t, 0).sum("rail_state_changes_total")
	sh(t, "for i in $(seq 10); do ip -n leaf2r3 link set gpu008 down; sleep 0.3; ip -n leaf2r3 link set gpu008 up; sleep 0.7; done")
	eventually(t, patience, func() error {
		// A drop between the readings of the port's state and of the kernel's count is counted twice.
		if changes := n.await(t, 0).sum("rail_state_changes_total") - before; changes != 20 && changes != 22 {
			return fmt.Errorf("there are %g changes", changes)
		}
		return nil
	})
}

func TestACheckOfSpinesThatDropTheJobsClass(t *testing.T) {
	layout := thirtyTwoNodes(1)
	layout.rdma, layout.groups, layout.size = true, 2, 2
	c := newClos(t, layout)
	for s := range layout.spines {
		c.breakRouter(t, spineName(0, s), "ip dscp 26")
	}
	// Congestion marks are no fault.
	c.onArrival(t, "leaf0r0", "ip ecn ect0 ip ecn set ce", "gpu001")
	c.start(t, "--probe.tclass=106")
	c.node(1).await(t, patience)
	c.node(1).awaitFault(t, patience, func(f classify.Finding) bool {
		return f.Kind == classify.KindClassDropped && f.Severity == classify.Critical
	})
	c.awaitFleet(t, patience, []string{"class_dropped among [spines]"}, nil)
	if m := c.node(1).await(t, 0); m.sum("probes_congestion_marked_total", label("src_rail", 0)) == 0 ||
		m.sum("finding", label("kind", "class_rewritten")) > 0 {
		t.Error("the marks of congestion are not counted, or are taken for a fault")
	}
	out, err := c.node(1).command(t, "check", "--verbose", "--peer", c.everyNode(), "--probe.tclass=106").Output()
	text := strings.Join(strings.Fields(string(out)), " ")
	if fmt.Sprint(err) != "exit status 1" || !strings.Contains(text, "CRITICAL class_dropped") ||
		!strings.Contains(text, "DSCP 26 (traffic class 106), from --probe.tclass") {
		t.Errorf("%v:\n%s", err, out)
	}
}
