package topology_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

// shape counts a map's parts, and fails if any of its switches is truly several.
func shape(t *testing.T, c *synthetic.Clos, m *topology.Map) string {
	t.Helper()
	tiers, f := map[classify.Tier]int{}, &snapshot.Fleet{}
	for _, s := range m.Switches {
		tiers[s.Tier]++
		f.Switches = append(f.Switches, snapshot.FleetSwitch{ID: s.ID, Addresses: s.Addresses})
		if name := c.TrueName(f, classify.SwitchPart(s.ID)); strings.Contains(name, "+") {
			t.Errorf("%s is %s", s.ID, name)
		}
	}
	return fmt.Sprintf("%d %d %d, %d links, %d notes", tiers["leaf"], tiers["spine"], tiers["core"], len(m.Links), len(m.Notes()))
}

const twoTiers, threeTiers, leaves = "16 4 0, 64 links, 0 notes", "16 8 4, 72 links, 0 notes", "16 0 0, 0 links, 1 notes"

func TestTheMap(t *testing.T) {
	for name, each := range map[string]struct {
		change func(*synthetic.Clos)
		want   string
	}{
		"two tiers":                 {func(*synthetic.Clos) {}, twoTiers},
		"three tiers":               {func(c *synthetic.Clos) { c.Pods = 2 }, threeTiers},
		"two cores for each spine":  {func(c *synthetic.Clos) { c.Pods, c.Cores = 2, 2 }, "16 8 8, 80 links, 0 notes"},
		"IPv6":                      {func(c *synthetic.Clos) { c.Pods, c.IPv6 = 2, true }, threeTiers},
		"unnumbered links":          {func(c *synthetic.Clos) { c.Pods, c.Answers = 2, synthetic.FromALoopback }, threeTiers},
		"parallel links":            {func(c *synthetic.Clos) { c.Parallel = true }, twoTiers},
		"answers from the way back": {func(c *synthetic.Clos) { c.Answers = synthetic.FromTheWayBack }, leaves},
		"silent routers":            {func(c *synthetic.Clos) { c.Answers = synthetic.Never }, leaves},
	} {
		c := synthetic.Small(1, 1)
		each.change(c)
		m := topology.New(c.Reading(2*time.Minute).Nodes, nil, nil)
		if got := shape(t, c, m); got != each.want || m.LeavesOf("n9")[1] != "leaf-r1-n8" {
			t.Errorf("%s: %s, %v", name, got, m.LeavesOf("n9"))
		}
	}
}

func TestARouteThatChangesDuringATraceJoinsNoSpines(t *testing.T) {
	c := synthetic.Small(1, 1)
	r := c.Reading(2 * time.Minute)
	p := &r.Nodes[0].Flows.Peers[0]
	paths := slices.DeleteFunc(slices.Clone(p.Paths), func(path flows.Path) bool {
		return p.Pair(p.Cell(path.Flow)).Dst != 0 || slices.Contains(path.Routers, netip.Addr{})
	})
	other := slices.IndexFunc(paths, func(path flows.Path) bool { return path.Routers[0] != paths[0].Routers[0] })
	paths[0].Routers[1] = paths[other].Routers[1]
	if got := shape(t, c, topology.New(r.Nodes, nil, nil)); got != twoTiers {
		t.Error(got)
	}
}

func TestAShortTraceHasTheOnlyRouteThatFits(t *testing.T) {
	r := synthetic.Small(1, 2).Reading(2 * time.Minute)
	whole := topology.New(r.Nodes, nil, nil)
	for _, p := range r.Nodes[15].Flows.Peers {
		for _, path := range p.Paths {
			clear(path.Routers[1:])
		}
	}
	completed := 0
	for i, s := range topology.New(r.Nodes, nil, nil).Sessions {
		for k, route := range s.Routes {
			if s.From.Node != "n15" || route[1] == nil {
				continue
			}
			completed++
			if want := whole.Sessions[i].Routes[k]; route[1].ID != want[1].ID || route[2].ID != want[2].ID {
				t.Errorf("a route has %s and %s, not %s and %s", route[1].ID, route[2].ID, want[1].ID, want[2].ID)
			}
		}
	}
	if completed < 20 {
		t.Errorf("only %d routes are completed", completed)
	}
}

func TestANodesIDsLeadToTheMapsSwitches(t *testing.T) {
	m := topology.New(synthetic.Small(1, 1).Reading(2*time.Minute).Nodes, nil, nil)
	spine, r := m.Switches[len(m.Switches)-1], m.Resolver()
	for id, want := range map[string]string{
		"leaf-r2-n13": "leaf-r2-n8", "spine-" + spine.Addresses[3].String(): spine.ID,
		"spines": "spines", "leaf-r9-n13": "leaf-r9-n13", "spine-nowhere": "spine-nowhere",
	} {
		if got := r.Part(classify.SwitchPart(id)).String(); got != want {
			t.Errorf("%s is %s", id, got)
		}
	}
}

// A node maps from a few others' traces, so it sees some addresses of a subnet and not their mates.
func TestAMapFromFewNodesJoinsNoSpines(t *testing.T) {
	for seed := range uint64(4) {
		c := synthetic.Small(seed, 1)
		nodes := c.Reading(20 * time.Second).Nodes
		for first := range nodes[:8] {
			shape(t, c, topology.New([]*snapshot.Evidence{nodes[first], nodes[first+8], nodes[first+16]}, nil, nil))
		}
	}
}
