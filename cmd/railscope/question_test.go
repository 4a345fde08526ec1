package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/fleet"
)

func TestAJobIsAskedAboutForItsOwnTimes(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	first := fleet.Run{Nodes: []string{"a"}, Start: now.Add(-time.Hour), End: now.Add(-time.Minute)}
	brief := fleet.Run{Nodes: []string{"a"}, Start: now.Add(-time.Minute), End: now.Add(-time.Second)}
	running := fleet.Run{Nodes: []string{"b"}, Start: now.Add(-time.Minute)}
	for name, each := range map[string]struct {
		runs       []fleet.Run
		prometheus string
		want       string
	}{
		"running":                 {[]fleet.Run{running}, "url", "[b], 0 runs, 0 doubts"},
		"ended":                   {[]fleet.Run{first}, "url", "[a], 1 runs, 0 doubts"},
		"just ended":              {[]fleet.Run{brief}, "url", "[a], 1 runs, 1 doubts"},
		"requeued":                {[]fleet.Run{first, running}, "url", "[a b], 2 runs, 0 doubts"},
		"requeued, and no record": {[]fleet.Run{first, running}, "", "[b], 0 runs, 1 doubts"},
	} {
		q := question{prometheus: each.prometheus}
		q.takeJob(fleet.Job{Runs: each.runs}, now)
		if got := fmt.Sprintf("%v, %d runs, %d doubts", q.nodes, len(q.runs), len(q.doubts)); got != each.want {
			t.Errorf("%s: %s", name, got)
		}
	}
}
