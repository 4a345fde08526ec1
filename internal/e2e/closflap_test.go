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

// awaitFlapping waits for the one finding, which must then outlast a period.
func (s *service) awaitFlapping(t *testing.T, f flap, part string) classify.Finding {
	t.Helper()
	const periods = 8 // three outages make a flap, and not every one meets enough probes
	found := s.await(t, periods*f.period+patience, "flapping "+part).Findings[0]
	t.Log(found.Severity, found.Summary)
	s.hold(t, f.period)
	return found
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
		f := s.awaitFlapping(t, outages, "among")
		if candidates := s.candidates(s.status(t), f); !slices.Contains(candidates, theLink) &&
			!slices.Contains(candidates, "leaf1r2 "+classify.AnySpine) {
			t.Errorf("the candidates are %q", candidates)
		}
	})
}

// candidates returns a finding's, by the routers' own names.
func (c *clos) candidates(fleet snapshot.Fleet, f classify.Finding) (names []string) {
	for _, p := range f.Candidates {
		names = append(names, c.trueName(fleet, p))
	}
	return names
}
