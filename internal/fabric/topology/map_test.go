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
		m := topology.New(c.Reading(2*time.Minute).Nodes, snapshot.Records{}, nil)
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
	if got := shape(t, c, topology.New(r.Nodes, snapshot.Records{}, nil)); got != twoTiers {
		t.Error(got)
	}
}

func TestARouteThatChangesDuringATraceAddsNoLinkToACore(t *testing.T) {
	c := synthetic.Small(1, 2)
	c.Answers = synthetic.FromALoopback
	r := c.Reading(2 * time.Minute)
	var high []flows.Path
	for _, p := range r.Nodes[15].Flows.Peers {
		high = append(high, slices.DeleteFunc(slices.Clone(p.Paths), func(path flows.Path) bool {
			return p.Hops[p.Cell(path.Flow)] != topology.ThreeTiers || slices.Contains(path.Routers, netip.Addr{})
		})...)
	}
	other := slices.IndexFunc(high, func(path flows.Path) bool { return path.Routers[0] != high[0].Routers[0] })
	high[0].Routers[0] = high[other].Routers[0]
	if got := shape(t, c, topology.New(r.Nodes, snapshot.Records{}, nil)); got != threeTiers {
		t.Error(got)
	}
}

func TestAShortTraceHasTheOnlyRouteThatFits(t *testing.T) {
	r := synthetic.Small(1, 2).Reading(2 * time.Minute)
	whole := topology.New(r.Nodes, snapshot.Records{}, nil)
	for _, p := range r.Nodes[15].Flows.Peers {
		for _, path := range p.Paths {
			clear(path.Routers[1:])
		}
	}
	completed := 0
	for i, s := range topology.New(r.Nodes, snapshot.Records{}, nil).Sessions {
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
	m := topology.New(synthetic.Small(1, 1).Reading(2*time.Minute).Nodes, snapshot.Records{}, nil)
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
			shape(t, c, topology.New([]*snapshot.Evidence{nodes[first], nodes[first+8], nodes[first+16]}, snapshot.Records{}, nil))
		}
	}
}

// ringNeighbour returns the flows from the last node of the first rack to the first of the second.
func ringNeighbour(r *snapshot.FleetReading) *flows.Peer {
	peers := r.Nodes[7].Flows.Peers
	return &peers[slices.IndexFunc(peers, func(p flows.Peer) bool { return p.Name == "n8" })]
}

// rename has the nodes that probe one know it by another name.
func rename(r *snapshot.FleetReading, from, to string) {
	for _, n := range r.Nodes {
		for i := range n.Flows.Peers {
			if n.Flows.Peers[i].Name == from {
				n.Flows.Peers[i].Name = to
			}
		}
	}
	r.Nodes = slices.DeleteFunc(r.Nodes, func(n *snapshot.Evidence) bool { return n.Node == from })
}

func TestOneOddReportChangesNothingForTheOthers(t *testing.T) {
	for name, change := range map[string]func(*snapshot.FleetReading){
		"a far cell is near":      func(r *snapshot.FleetReading) { ringNeighbour(r).Hops[5] = 2 },
		"two rails are near":      func(r *snapshot.FleetReading) { ringNeighbour(r).Hops[1] = 1 },
		"a near cell is far":      func(r *snapshot.FleetReading) { r.Nodes[0].Flows.Peers[0].Hops[0] = 4 },
		"two nodes have one name": func(r *snapshot.FleetReading) { rename(r, "n20", "n3") },
	} {
		for _, answers := range []synthetic.Answers{synthetic.FromTheWayIn, synthetic.FromALoopback} {
			c := synthetic.Small(1, 1)
			c.Answers = answers
			r := c.Reading(time.Minute)
			change(r)
			m := topology.New(r.Nodes, snapshot.Records{}, nil)
			if got := shape(t, c, m); got != twoTiers || m.LeavesOf("n3")[1] != "leaf-r1-n0" || m.Misplaced() != nil {
				t.Errorf("%s, with answers %s: %s, %v", name, answers, got, m.LeavesOf("n3"))
			}
		}
	}
}

func TestAPortOnAnotherRacksLeafIsMisplaced(t *testing.T) {
	var nodes []*snapshot.Evidence
	for n := range 8 {
		e := &snapshot.Evidence{Node: fmt.Sprint("n", n), Flows: &flows.Report{Peers: []flows.Peer{{Name: "n0", Rows: 3, Columns: 3}}}}
		for rail := range 3 {
			rack := n / 4
			if n == 1 && rail == 2 {
				rack = 1
			}
			e.Rails = append(e.Rails, snapshot.PortFacts{Gateway: netip.AddrFrom4([4]byte{10, byte(rail), byte(rack), 1})})
		}
		nodes = append(nodes, e)
	}
	if strays := topology.New(nodes, snapshot.Records{}, nil).Misplaced(); len(strays) != 1 || strays[0].Part().String() != "n1 rail 2" ||
		strays[0].Usual.ID != "leaf-r2-n0" {
		t.Errorf("the strays are %+v", strays)
	}
}

func TestTheMemoryKeepsIDsAndForgetsALeafThatHasLongGone(t *testing.T) {
	r := synthetic.Small(1, 1).Reading(time.Minute)
	memory := topology.New(r.Nodes, snapshot.Records{}, nil).Remember(r.Time, nil)
	// Only the first rack's nodes knew of it.
	later := r.Nodes[8:]
	for _, n := range later {
		n.Flows.Peers = slices.DeleteFunc(n.Flows.Peers, func(p flows.Peer) bool { return len(p.Name) == 2 && p.Name < "n8" })
	}
	m := topology.New(later, snapshot.Records{}, memory)
	for i, s := range m.Switches {
		if s.ID != memory.Switches[i].ID {
			t.Errorf("%s has become %s", memory.Switches[i].ID, s.ID)
		}
	}
	for days, want := range map[time.Duration]int{1: 20, 31: 16} {
		if got := len(m.Remember(r.Time.Add(days*24*time.Hour), nil).Switches); got != want {
			t.Errorf("after %d days, %d switches are kept", days, got)
		}
	}
}

func TestAWithdrawalThatHasEndedIsRememberedAsOver(t *testing.T) {
	const start, end = time.Minute, 2 * time.Minute
	c, began := synthetic.Small(1, 1), time.Unix(1_800_000_000, 0)
	c.Groups = 2
	c.Faults = []synthetic.Fault{{Part: synthetic.Part{Kind: synthetic.Spine}, Loss: 1, Routed: true, Start: start, End: end}}
	player := c.Play(began)
	var memory *topology.Memory
	var ends []flows.Time
	for _, each := range []struct {
		at, keptSince       time.Duration
		withdrawn, returned int
	}{
		{start, 0, 0, 0}, {end, 0, 1, 0}, {end + time.Minute, 0, 0, 1}, {end + 2*time.Minute, 0, 0, 1},
		{end + 3*time.Minute, end + 2*time.Minute, 0, 0}, {end + 4*time.Minute, 0, 0, 0},
	} {
		r := player.Reading(each.at)
		m := topology.New(r.Nodes, snapshot.Records{}, memory)
		withdrawn, returned := m.Withdrawals(flows.At(r.Time), true, nil, func(topology.Element) bool { return false })
		returned = slices.DeleteFunc(returned, func(w topology.Withdrawal) bool { return w.Ended < flows.At(began.Add(each.keptSince)) })
		if len(withdrawn) != each.withdrawn || len(returned) != each.returned {
			t.Fatalf("at %s, %d are withdrawn and %d have returned", each.at, len(withdrawn), len(returned))
		}
		for _, w := range returned {
			ends = append(ends, w.Ended)
		}
		memory = m.Remember(r.Time, append(withdrawn, returned...))
	}
	if ends[0] != ends[1] || ends[0] < flows.At(began.Add(end)) {
		t.Errorf("it has ended at %v", ends)
	}
}
