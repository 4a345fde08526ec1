//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A flap drops what matches for some seconds of each period.
type flap struct {
	match        string
	down, period time.Duration
}

// on has it do so with what arrives at some interfaces of a router, until the test ends.
func (f flap) on(t *testing.T, router string, ports ...string) {
	t.Helper()
	rules := writeFile(t, "rules", arrivalRules(f.match+" drop", ports))
	t.Cleanup(func() { sh(t, "ip netns exec %s nft flush ruleset", router) }) // this runs once the loop has ended
	daemon(t, "ip", "netns", "exec", router, "sh", "-c", fmt.Sprintf(
		"for i in $(seq 100); do nft --file %s; sleep %g; nft flush ruleset; sleep %g; done",
		rules, f.down.Seconds(), (f.period-f.down).Seconds()))
}

// awaitFlapping waits for one finding, which must then stay for a period. It names the part, or has it among its candidates.
func (s *service) awaitFlapping(t *testing.T, f flap, part string) (found classify.Finding) {
	t.Helper()
	const periods = 5 // three outages make a flap, and not every one meets enough probes
	began := time.Now()
	flaps := func() error {
		status := s.status(t)
		all := s.named(status)
		for _, one := range all {
			s.expectFaulty(t, one, part)
		}
		if len(all) != 1 || status.Findings[0].Kind != classify.KindFlapping {
			return fmt.Errorf("the fleet is %s, and finds %q", status.Health, all)
		}
		found = status.Findings[0]
		if !slices.ContainsFunc(found.Parts(), func(p classify.Part) bool { return s.standsFor(status, p, part) }) {
			t.Fatalf("the candidates do not hold %s: %s\n%s", part, all[0], s.save(t))
		}
		return nil
	}
	eventually(t, periods*f.period+patience, flaps)
	t.Logf("after %.0f s, it is %s on %s: %s", time.Since(began).Seconds(), found.Severity, found.Parts(), found.Summary)
	for end := time.Now().Add(f.period + blip); time.Now().Before(end); time.Sleep(time.Second) {
		if err := flaps(); err != nil {
			t.Fatal(err)
		}
	}
	return found
}

// standsFor reports whether a candidate is a true part, or all uplinks of its leaf.
func (c *clos) standsFor(f snapshot.Fleet, candidate classify.Part, part string) bool {
	leaf, _, _ := strings.Cut(part, " ")
	name := c.trueName(f, candidate)
	return name == part || name == leaf+" "+classify.AnySpine
}

// An outage of this length meets every node's round, and is too brief to be shown by itself.
const blip = 5 * time.Second

func TestFleetOnAPortThatDropsOnceAMinute(t *testing.T) {
	s := servedFleet(t, sixteenNodes(), twoTierMap)
	slow := flap{down: blip, period: time.Minute}
	slow.on(t, "leaf1r3", "gpu006")
	if f := s.awaitFlapping(t, slow, "gpu006 rail 3"); f.Severity != classify.Critical {
		t.Errorf("the finding is %+v", f)
	}
}

func TestFleetOnBurstsOfLoss(t *testing.T) {
	s := servedFleet(t, sixteenNodes(), twoTierMap)
	s.episode(t, "a link loses 30%", func(t *testing.T) {
		bursts := flap{"numgen random mod 100 < 30", blip, 20 * time.Second}
		bursts.on(t, "leaf1r2", "spine0s3")
		bursts.on(t, "spine0s3", "leaf1r2")
		if f := s.awaitFlapping(t, bursts, theLink); f.Severity != classify.Critical || !strings.Contains(f.Summary, "for some seconds") {
			t.Errorf("the finding is %+v", f)
		}
	})
	t.Run("a spine loses 5%", func(t *testing.T) {
		bursts := flap{"numgen random mod 100 < 5", blip, 30 * time.Second}
		bursts.on(t, "spine0s1", s.ports["spine0s1"]...)
		if f := s.awaitFlapping(t, bursts, "spine0s1"); f.Severity != classify.Warning {
			t.Errorf("the finding is %+v", f)
		}
	})
}

func TestFleetOnAFlapThatTracesCannotPlace(t *testing.T) {
	s := choosingFleet(t, "numgen random")
	s.episode(t, "a link", func(t *testing.T) {
		outages := flap{down: 6 * time.Second, period: 20 * time.Second}
		outages.on(t, "leaf1r2", "spine0s3")
		outages.on(t, "spine0s3", "leaf1r2")
		if f := s.awaitFlapping(t, outages, theLink); f.Culprit != nil || f.Severity != classify.Critical {
			t.Errorf("the finding is %+v", f)
		}
	})
}
