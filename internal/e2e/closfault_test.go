//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A closCase breaks a healthy fabric, and waits for what must follow. It returns what
// every finding that any node has shown meanwhile must be like.
type closCase struct {
	name string
	test func(*testing.T, *clos) (allowed func(classify.Finding) bool)
}

func (c *clos) run(t *testing.T, cases ...closCase) {
	t.Helper()
	for _, each := range cases {
		// New exporters forget the last fault sooner than old ones would.
		t.Run(each.name, func(t *testing.T) {
			c.start(t, "--probe.interval", "2s", "--probe.timeout", "500ms")
			c.awaitHealthy(t)
			began := time.Now()
			allowed := each.test(t, c)
			c.nodes[0].rounds(t, 6) // for the slowest node's hold-down
			raised := c.raisedSince(t, began)
			t.Logf("%d findings in %.0f s", len(raised), time.Since(began).Seconds())
			if slices.ContainsFunc(raised, func(f classify.Finding) bool { return !allowed(f) }) {
				t.Errorf("the nodes must not have shown %s", describe(slices.DeleteFunc(raised, allowed)))
			}
		})
	}
}

func TestTwoTiers(t *testing.T) {
	newClos(t, thirtyTwoNodes(1)).run(t,
		closCase{"a dead link is named, or a candidate", testDeadLink},
		closCase{"a spine that answers and forwards nothing is named", testSpineForwardsNothing("spine0s2")},
		closCase{"a node with no working port is one finding", testIsolatedNode},
		closCase{"one spine with a small MTU", testOneSmallMTU},
	)
}

func TestThreeTiers(t *testing.T) {
	newClos(t, thirtyTwoNodes(2)).run(t,
		closCase{"a dead core is no spine's fault", testDeadCore},
		closCase{"a spine of one pod is named", testSpineForwardsNothing("spine1s2")},
	)
}

func namesNobody(f classify.Finding) bool { return f.Suspect == "" && f.Culprit == nil }

func hasCandidate(f classify.Finding, wanted func(part string) bool) bool {
	return slices.ContainsFunc(f.Candidates, func(p classify.Part) bool { return wanted(p.String()) })
}

func testDeadLink(t *testing.T, c *clos) func(classify.Finding) bool {
	c.breakLink(t, "leaf1r2", "spine0s3")
	holdsTheLink := func(f classify.Finding) bool {
		return slices.ContainsFunc(f.Parts(), func(p classify.Part) bool {
			var n int
			var above string
			_, err := fmt.Sscanf(p.String(), "link leaf-r2-gpu%d to %s", &n, &above)
			return err == nil && c.groupOf(n) == 1 && (above == classify.AnySpine || c.owner[strings.TrimPrefix(above, "spine-")] == "spine0s3")
		})
	}
	for n := 9; n <= 16; n++ {
		c.node(n).awaitFault(t, patience, func(f classify.Finding) bool { return holdsTheLink(f) && f.Severity == classify.Critical })
	}
	return holdsTheLink
}

func testDeadCore(t *testing.T, c *clos) func(classify.Finding) bool {
	c.breakRouter(t, "core1", "")
	named := func(f classify.Finding) bool { return c.owner[f.Suspect] == "core1" }
	// Nodes 16 and 32 have their next node in the other pod.
	for _, n := range []int{16, 32} {
		c.node(n).awaitFault(t, patience, func(f classify.Finding) bool {
			return named(f) || hasCandidate(f, func(part string) bool { return strings.HasPrefix(part, "core") })
		})
	}
	return func(f classify.Finding) bool { return named(f) || namesNobody(f) }
}

func testSpineForwardsNothing(spine string) func(*testing.T, *clos) func(classify.Finding) bool {
	return func(t *testing.T, c *clos) func(classify.Finding) bool {
		new(lab).inject(t, fault{{spine, "forward", ""}})
		named := func(f classify.Finding) bool { return f.Kind == classify.KindSpineDrops && c.owner[f.Suspect] == spine }
		c.node(25).awaitFault(t, patience, named)
		return func(f classify.Finding) bool { return named(f) || namesNobody(f) }
	}
}

func testIsolatedNode(t *testing.T, c *clos) func(classify.Finding) bool {
	observers := append(c.probers(t, 11), c.node(11))
	for rail := range c.rails {
		c.breakPort(t, 11, rail)
	}
	named := func(f classify.Finding) bool {
		return f.Kind == classify.KindNodeIsolated && f.Severity == classify.Critical && f.Suspect == "gpu011" &&
			f.Culprit.String() == "host gpu011"
	}
	for _, n := range observers {
		n.awaitFault(t, patience, named)
		if len(n.faults(t)) != 1 || n.status(t).Health != classify.HealthFailed {
			t.Errorf("%s is %s, with %s", n.name, n.status(t).Health, describe(n.faults(t)))
		}
	}
	// The ports are broken one after another.
	return func(f classify.Finding) bool { return named(f) || f.Suspect == "gpu011" }
}

func testOneSmallMTU(t *testing.T, c *clos) func(classify.Finding) bool {
	setMTU := func(mtu int) {
		sh(t, "for port in %s; do echo link set $port mtu %d; done | ip -n spine0s1 -batch -", strings.Join(c.ports["spine0s1"], " "), mtu)
	}
	setMTU(2000)
	t.Cleanup(func() { setMTU(9000) })
	rightSize := func(f classify.Finding) bool { return strings.Contains(f.Summary, "passes has 2000 bytes") }
	for _, n := range []int{1, 12, 30} {
		c.node(n).awaitFault(t, 2*patience, rightSize)
	}
	return func(f classify.Finding) bool {
		return f.Kind == classify.KindLargeLost && (rightSize(f) || !strings.Contains(f.Summary, "passes has")) &&
			(namesNobody(f) || c.owner[f.Suspect] == "spine0s1")
	}
}

// The exporters' last round is from before the fault, so their views say that the port works.
func TestACheckRightAfterAPortDies(t *testing.T) {
	t.Parallel() // the only Clos that is
	c := newClos(t, closLayout{groups: 1, size: 4, rails: 4, spines: 2, pods: 1})
	c.start(t, "--probe.interval", "10m")
	c.awaitHealthy(t)
	c.breakPort(t, 2, 1)
	out, _ := c.node(1).command(t, "check", "--peer", c.everyNode(), "--format", "json").Output()
	var result snapshot.Result
	if err := json.Unmarshal(out, &result); err != nil {
		t.Fatal(err)
	}
	if f := result.Findings; len(f) != 1 || f[0].Kind != classify.KindPortDead || f[0].Culprit.String() != "gpu002 rail 1" ||
		result.Health != classify.HealthFailed {
		t.Errorf("the check is %s, with %s", result.Health, describe(f))
	}
}
