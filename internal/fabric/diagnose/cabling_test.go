package diagnose

import (
	"fmt"
	"math/rand/v2"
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

func TestAPortOnAnotherRailsLeaf(t *testing.T) {
	c := synthetic.Small(10, 1)
	r := c.Reading(length)
	// The cables of rails 1 and 2 of the group's first node change places.
	swapped := []int{0, 2, 1, 3}
	r.Nodes[8].Rails[1], r.Nodes[8].Rails[2] = r.Nodes[8].Rails[2], r.Nodes[8].Rails[1]
	for _, n := range r.Nodes {
		for p := range peersOf(n) {
			moveFlows(p, func(cell classify.Pair) classify.Pair {
				if n.Node == "n8" {
					cell.Src = swapped[cell.Src]
				} else if p.Name == "n8" {
					cell.Dst = swapped[cell.Dst]
				}
				return cell
			})
		}
	}
	f := Reading(r)
	if describe(c, f) != "port_miscabled n8r1; port_miscabled n8r2" ||
		f.Findings[0].Summary != "Rail 1 of n8 hangs on leaf-r2-n9, a leaf of rail 2." {
		t.Errorf("%s: %+v", describe(c, f), f.Findings)
	}

	for _, n := range r.Nodes {
		n.Flows.Mapping = true
	}
	if f := Reading(r); len(f.Findings) > 0 {
		t.Errorf("cables are judged while the map is being made: %s", describe(c, f))
	}
}

// youngReading has nodes that have met only some peers, and have had answers to few traces.
func youngReading(c *synthetic.Clos, age time.Duration) *snapshot.FleetReading {
	r, random := c.Reading(age), rand.New(rand.NewPCG(c.Seed, 0))
	met, traced := random.Float64(), random.Float64()/8
	for _, n := range r.Nodes {
		n.Flows.Peers = slices.DeleteFunc(n.Flows.Peers, func(flows.Peer) bool { return random.Float64() > met })
		for p := range peersOf(n) {
			p.Paths = slices.DeleteFunc(p.Paths, func(flows.Path) bool { return random.Float64() > traced })
		}
	}
	return r
}

// The first few traces cannot show that a spine answers all leaves from one address.
func TestAYoungMapJoinsNoLeavesAndNamesNoSoundPart(t *testing.T) {
	for seed := range uint64(150) {
		c := &synthetic.Clos{Groups: 4, Size: 4, Rails: 4, Spines: 4, Pods: 1, Cores: 1, Answers: synthetic.FromALoopback, Seed: seed}
		d := Open(youngReading(c, 5*time.Second), nil).Diagnose()
		if f := d.Once(Own{}); len(f.Findings) > 0 || !f.Mapping {
			t.Errorf("seed %d: mapping is %t, with %s", seed, f.Mapping, describe(c, f))
		}
		if p := slices.IndexFunc(d.Map.Ports, func(p *topology.Port) bool { return p.Rail != p.Leaf.Rail }); p >= 0 {
			t.Errorf("seed %d: %s is under %s", seed, d.Map.Ports[p].Part(), d.Map.Ports[p].Leaf.ID)
		}
		c.Faults = []synthetic.Fault{{Part: synthetic.Part{Kind: synthetic.Spine, Spine: 1}, Loss: 1}}
		f := Reading(youngReading(c, 10*time.Second))
		for _, found := range f.Findings {
			if found.Named() != nil && found.Tier != classify.TierSpine {
				t.Errorf("seed %d: a dead spine gives %s", seed, describe(c, f))
			}
		}
	}
}

// moveFlows gives each cell's hops and paths to another.
func moveFlows(p *flows.Peer, to func(classify.Pair) classify.Pair) {
	moved := func(cell int) int { return to(p.Pair(cell)).Src*p.Columns + to(p.Pair(cell)).Dst }
	for cell, hops := range slices.Clone(p.Hops) {
		p.Hops[moved(cell)] = hops
	}
	for i, path := range p.Paths {
		p.Paths[i].Flow = p.Flow(moved(p.Cell(path.Flow)), p.Way(path.Flow))
	}
	flows.SortPaths(p.Paths)
}

// infiniBand takes away what only IP shows, and returns a capture with one spine.
func infiniBand(c *synthetic.Clos, r *snapshot.FleetReading) *snapshot.Captures {
	t := snapshot.Topology{Time: r.Time, Switches: []snapshot.CapturedSwitch{{GUID: "0xff", Name: "the spine", Level: 2}}}
	for i, leaf := range c.Parts(synthetic.Leaf) {
		t.Switches = append(t.Switches, snapshot.CapturedSwitch{GUID: fmt.Sprint("0x", i), Name: leaf.String(), Level: 1})
		t.Cables = append(t.Cables, snapshot.CapturedCable{Ends: [2]snapshot.Socket{{GUID: fmt.Sprint("0x", i)}, {GUID: "0xff"}}})
	}
	for k, n := range r.Nodes {
		for rail := range n.Rails {
			n.Rails[rail].Gateway, n.Rails[rail].GUID = netip.Addr{}, fmt.Sprintf("0xa%x0%x", k, rail)
			ends := [2]snapshot.Socket{{GUID: n.Rails[rail].GUID}, {GUID: fmt.Sprint("0x", k/c.Size*c.Rails+rail)}}
			t.Cables = append(t.Cables, snapshot.CapturedCable{Ends: ends, Host: n.Node})
		}
		for p := range peersOf(n) {
			clear(p.Hops)
		}
	}
	return &snapshot.Captures{Topologies: []snapshot.Topology{t}, Time: r.Time}
}

func TestACaptureTellsAPortFromItsLeaf(t *testing.T) {
	for part, want := range map[string]string{"n3r1": "port_dead n3", "leaf1r2": "leaf_dead leaf1r2"} {
		c := synthetic.Small(11, 1)
		c.Answers, c.Faults = never, []synthetic.Fault{faultOn(c, part, 1)}
		r := c.Reading(length)
		r.Captures = infiniBand(c, r)
		f := Reading(r)
		if len(f.Findings) != 1 || fmt.Sprint(f.Findings[0].Kind, " ", f.Findings[0].Suspect) != want || len(f.Switches) != 17 ||
			len(f.Links) != 16 {
			t.Errorf("%s gives %d switches, %d links and %+v", part, len(f.Switches), len(f.Links), f.Findings)
		}
	}
}

func TestTheOperatorsNamesGoBeforeLLDPs(t *testing.T) {
	c := synthetic.Small(1, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "n9r1", 1)}
	r := c.Reading(length)
	r.Nodes[0].Rails[0].LLDP.Switch, r.Nodes[0].Rails[1].LLDP.Switch = "heard", "twin"
	r.Nodes[9].Rails[1].LLDP = snapshot.SwitchPort{Switch: "twin", Port: "swp9"}
	r.Nodes[0].Rails[2].LLDP.Switch, r.Nodes[1].Rails[2].LLDP.Switch = "this", "that"
	r.Names = []snapshot.SwitchName{{Network: netip.PrefixFrom(r.Nodes[3].Rails[0].Gateway, 32), Name: "listed"}}
	unnamed, f := len(Open(r, nil).Map.Unnamed()), Reading(r)
	got := fmt.Sprint(unnamed, " ", f.Switches[0].Name, "; ", f.Switches[4].Name, "; ", f.Switches[8].Name)
	if got != "17 listed; twin (leaf-r1-n0); " || !strings.HasSuffix(f.Findings[0].Summary, "from n9 port rail 1 to twin port swp9.") {
		t.Errorf("%s: %s", got, f.Findings[0].Summary)
	}
}
