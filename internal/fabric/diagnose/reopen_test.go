package diagnose

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/sim/synthetic"
)

func TestAMapThatIsKeptGivesWhatANewOneDoes(t *testing.T) {
	for _, answers := range []synthetic.Answers{synthetic.FromTheWayIn, synthetic.FromALoopback} {
		c := &synthetic.Clos{Groups: 4, Size: 4, Rails: 4, Spines: 2, Pods: 2, Cores: 2, Answers: answers, Seed: 3}
		c.Faults = []synthetic.Fault{{
			Part: synthetic.Part{Kind: synthetic.Uplink}, Loss: 1, Start: time.Minute, End: 3 * time.Minute,
			Routed: true, HoldTime: 30 * time.Second,
		}}
		c.Pauses = []synthetic.Pause{{Node: 9, Start: 2 * time.Minute, End: 140 * time.Second, Restarts: true}}
		player, kept, kinds := c.Play(time.Unix(1_800_000_000, 0)), 0, map[classify.Kind]bool{}
		var earlier *Case
		var memory *topology.Memory
		for at := 10 * time.Second; at < 5*time.Minute; at += 10 * time.Second {
			r := player.Reading(at)
			want, next := Open(r, memory).Diagnose().Once(Own{}), Reopen(earlier, r, memory)
			if earlier != nil && next.Map == earlier.Map {
				kept++
			}
			d := next.Diagnose()
			got := d.Once(Own{})
			if fmt.Sprint(got.Switches, got.Links, got.Ports) != fmt.Sprint(want.Switches, want.Links, want.Ports) ||
				!reflect.DeepEqual(got.Findings, want.Findings) {
				t.Fatalf("%s, after %s: %+v, for %+v", answers, at, got.Findings, want.Findings)
			}
			for _, f := range got.Findings {
				kinds[f.Kind] = true
			}
			earlier, memory = next, d.Memory()
		}
		if kept < 10 || !kinds[classify.KindLinkWithdrawn] {
			t.Errorf("%s: the map was kept %d times, and has shown %v", answers, kept, kinds)
		}
	}
}
