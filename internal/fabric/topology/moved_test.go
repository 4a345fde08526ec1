package topology_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
)

// ring returns nodes of two rails that each probe the next.
// A link gives its cells by rows: + is near and passes, and - was near a minute ago.
func ring(links ...string) (nodes []*snapshot.Evidence) {
	now := flows.At(time.Unix(1_800_000_000, 0))
	for n, link := range links {
		p := flows.Peer{Name: fmt.Sprint("n", (n+1)%len(links)), Rows: 2, Columns: 2, Hops: make([]int, len(link))}
		before, lately := flows.Burst{}, flows.Burst{Span: flows.Span{From: now, To: now}}
		before.From, before.To = now.Add(-time.Minute), now.Add(-time.Minute)
		for cell, state := range link {
			passed := flows.Run{First: uint16(cell), Count: 1, Sent: 1}
			if state != '.' {
				p.Hops[cell], before.Runs = 2, append(before.Runs, passed)
			}
			if state == '+' {
				lately.Runs = append(lately.Runs, passed)
			}
		}
		p.Series = map[flows.Kind]flows.Series{flows.Small: {before, lately}}
		nodes = append(nodes, &snapshot.Evidence{
			Node: fmt.Sprint("n", n), Interval: 5 * time.Second, Rails: make([]snapshot.PortFacts, 2),
			Flows: &flows.Report{Time: now, Until: now, Peers: []flows.Peer{p}},
		})
	}
	return nodes
}

func TestMovedCablesJoinNoLeaves(t *testing.T) {
	for name, test := range map[string]struct {
		links []string
		want  string // the leaves of n1
	}{
		"a swap that n0 has not seen yet":   {[]string{"-..-", ".++.", "+..+", "+..+"}, "[leaf-r1-n0 leaf-r0-n0]"},
		"a repair that n0 has not seen yet": {[]string{".--.", "+..+", "+..+", "+..+"}, "[leaf-r0-n0 leaf-r1-n0]"},
		"a leaf of two rails":               {[]string{"++++", "++++", "++++", "++++"}, "[leaf-r0-n0 leaf-r0-n0]"},
		"the same, with a dead port":        {[]string{"+-+-", "++--", "++++", "++++"}, "[leaf-r0-n0 leaf-r0-n0]"},
		"the same, with stalled nodes":      {[]string{"----", "++++", "----", "++++"}, "[leaf-r0-n0 leaf-r0-n0]"},
		"the same, all dead":                {[]string{"----", "----", "----", "----"}, "[leaf-r0-n0 leaf-r0-n0]"},
	} {
		if got := fmt.Sprint(topology.New(ring(test.links...), snapshot.Records{}, nil).LeavesOf("n1")); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
