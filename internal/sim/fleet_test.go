package sim_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

func (c cluster) fleet() *snapshot.Fleet {
	f, _ := fleet.Reader{Fetch: c.Evidence}.Read(c.t.Context(), c.Names())
	return f
}

// culprits gives each finding as its kind and its parts. A switch above the leaves is its tier and number.
func culprits(layout sim.Layout, f *snapshot.Fleet) string {
	var lines, names []string
	for _, s := range f.Switches {
		if s.Tier != classify.TierLeaf {
			names = append(names, s.ID+" ", fmt.Sprint(s.Tier, layout.RouterAt(s.Addresses[0]).Index, " "))
		}
	}
	for _, finding := range f.Findings {
		line := string(finding.Kind)
		for i, p := range finding.Parts() {
			if i > 0 {
				line += " or"
			}
			line += " " + p.String()
		}
		lines = append(lines, strings.TrimSpace(strings.NewReplacer(names...).Replace(line+" ")))
	}
	return strings.Join(lines, "; ")
}

// The fleet's search is developed on made-up evidence. Here it meets that of real agents.
func TestTheFleetNamesEachScenario(t *testing.T) {
	long(t)
	want := map[string]string{
		"dead-port": "port_dead node2 rail 3", "isolated-node": "node_isolated host node2", "arp-flux": "arp_flux node2 rail 3",
		"dead-leaf": "leaf_dead leaf-r5-node1", "dead-spine": "spine_drops_flows spine1", "dead-core": "spine_drops_flows core1",
		"dead-link": "link_dead link leaf-r5-node1 to spine1", "lossy-link": "link_lossy link leaf-r5-node1 to spine1",
		"flapping-port": "flapping node2 rail 3", "rdma-rail-only": "roce_filtered spines", "link-down": "rail_down node2 rail 3", "planes": "",
		"rewritten-class": "class_rewritten leaf-r5-node1",
	}
	layout := sim.Layout{Nodes: 12, Rails: 6, Spines: 2, NodesPerLeaf: 2, GroupsPerPod: 2, TClasses: []uint8{106}}
	for _, s := range slices.Concat(sim.Scenarios(), sim.FleetScenarios()) {
		if _, listed := want[s.Name]; !listed {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			run(t, layout, sim.Options{}, func(c cluster) {
				time.Sleep(20 * time.Second)
				c.Set(s.Design, s.Faults...)
				toShow := 35 * time.Second
				if s.Name == "lossy-link" || s.Name == "flapping-port" {
					toShow = 90 * time.Second
				}
				time.Sleep(toShow)
				if got := culprits(layout, c.fleet()); got != want[s.Name] {
					c.t.Errorf("got %q, want %q", got, want[s.Name])
				}
			})
		})
	}
}

func TestANodeAloneFindsSlightLossAndFlappingOnItsOwnPorts(t *testing.T) {
	for name, test := range map[string]struct {
		fault sim.Fault
		want  string
	}{
		"sending":   {sim.Fault{Loss: 0.01, Way: sim.Sending}, "port_lossy"},
		"receiving": {sim.Fault{Loss: 0.01, Way: sim.Receiving}, "port_lossy"},
		"flapping":  {sim.Fault{Loss: 1, Period: 20 * time.Second, For: 6 * time.Second}, "flapping"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, sim.Layout{Nodes: 8, Rails: 4, Spines: 2, NodesPerLeaf: 4}, sim.Options{}, func(c cluster) {
				test.fault.Kind, test.fault.Node, test.fault.Rail = sim.PortLoss, 3, 1 // the last of its group
				c.Set(sim.FullMesh, test.fault)
				want := []string{test.want + " nic node4 1"}
				c.await(15*time.Minute, func() bool { return slices.Equal(keys(c.Node(3).Status()), want) })
				c.Set(sim.FullMesh)
				// One port has few probes, so a slight loss may count as going on until it is forgotten.
				c.await(31*time.Minute, func() bool { return len(c.Node(3).Status().Findings) == 0 })
			})
		})
	}
}

// await fails if any node names a part other than rail 1 of node4 meanwhile.
func (c cluster) await(limit time.Duration, done func() bool) {
	c.t.Helper()
	for end := time.Now().Add(limit); !done(); {
		if time.Now().After(end) {
			c.t.Fatalf("after %s, node4 has %q", limit, keys(c.Node(3).Status()))
		}
		c.during(5*time.Second, func(s *snapshot.Status) error {
			if slices.ContainsFunc(s.Findings, func(f classify.Finding) bool {
				return f.Culprit != nil &&
					f.Culprit.String() != "node4 rail 1"
			}) {
				return errors.New("an innocent part is named")
			}
			return nil
		})
	}
}

// As a switch recovers, some of its links have not yet been probed again, and could look broken.
func TestARepairNamesNoOtherPart(t *testing.T) {
	long(t)
	layout := sim.Layout{Nodes: 9, Rails: 6, Spines: 4, NodesPerLeaf: 3, TClasses: []uint8{106}}
	for _, s := range slices.Concat(sim.Scenarios(), sim.FleetScenarios()) {
		if !slices.Contains([]string{"rewritten-class", "dead-leaf"}, s.Name) {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			run(t, layout, sim.Options{}, func(c cluster) {
				time.Sleep(30 * time.Second)
				c.Set(s.Design, s.Faults...)
				time.Sleep(35 * time.Second)
				broken := c.fleet().Findings
				if len(broken) != 1 || broken[0].Culprit == nil {
					c.t.Fatalf("before the repair: %q", culprits(layout, c.fleet()))
				}
				c.Set(s.Design)
				for second := range 20 {
					time.Sleep(time.Second)
					f := c.fleet()
					if slices.ContainsFunc(f.Findings, func(f classify.Finding) bool {
						return f.Culprit != nil && f.Culprit.String() != broken[0].Culprit.String()
					}) {
						c.t.Errorf("%d s after the repair: %q", second+1, culprits(layout, f))
					}
				}
			})
		})
	}
}

// Flows through both switches stop, come back and stop again, as those of a flapping port do.
func TestTwoFaultsInARowAreNotFlapping(t *testing.T) {
	long(t)
	const leaf = "leaf_dead leaf-r3-node1"
	// A switch that was dead for a part of the window counts as lossy.
	allowed := []string{"", "spine_drops_flows spine1", "spine_lossy spine1", leaf, "leaf_lossy leaf-r3-node1"}
	layout := sim.Layout{Nodes: 24, Rails: 4, Spines: 4, NodesPerLeaf: 8}
	for _, gap := range []time.Duration{10 * time.Second, 35 * time.Second, 50 * time.Second} {
		t.Run(gap.String(), func(t *testing.T) {
			t.Parallel()
			run(t, layout, sim.Options{}, func(c cluster) {
				time.Sleep(30 * time.Second)
				c.Set(sim.FullMesh, sim.Fault{Kind: sim.DeadSpine, Spine: 1})
				time.Sleep(25 * time.Second)
				c.Set(sim.FullMesh)
				time.Sleep(gap)
				c.Set(sim.FullMesh, sim.Fault{Kind: sim.LeafLoss, Rail: 3, Loss: 1})
				for second := 2; second <= 40; second += 2 {
					time.Sleep(2 * time.Second)
					named := c.fleet()
					named.Findings = slices.DeleteFunc(named.Findings, func(f classify.Finding) bool { return f.Culprit == nil })
					for got := range strings.SplitSeq(culprits(layout, named), "; ") {
						if !slices.Contains(allowed, got) {
							c.t.Errorf("%d s after the second fault: %q", second, got)
						}
					}
				}
				if got := culprits(layout, c.fleet()); got != leaf {
					c.t.Errorf("in the end: %q", got)
				}
			})
		})
	}
}
