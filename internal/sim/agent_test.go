package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

// A cluster runs real agents with default flags, in the fake time of synctest.
type cluster struct {
	*sim.Fabric
	t *testing.T
}

func run(t *testing.T, layout sim.Layout, options sim.Options, test func(cluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := cluster{sim.New(layout), t}
		for i := range c.Nodes {
			c.Node(i).Start(options)
			defer c.Node(i).Stop()
			time.Sleep(700 * time.Millisecond)
		}
		time.Sleep(20 * time.Second)
		test(c)
	})
}

// during checks every running node twice a second.
func (c cluster) during(d time.Duration, check func(*snapshot.Status) error) {
	c.t.Helper()
	for end := time.Now().Add(d); ; time.Sleep(500 * time.Millisecond) {
		for i := range c.Nodes {
			if s := c.Node(i).Status(); s != nil {
				if err := check(s); err != nil {
					c.t.Fatalf("%s, %s before the end: %v\n%v", s.Node, time.Until(end), err, s.Findings)
				}
			}
		}
		if !time.Now().Before(end) {
			return
		}
	}
}

func verdictIn(allowed ...classify.Verdict) func(*snapshot.Status) error {
	return func(s *snapshot.Status) error {
		if !slices.Contains(allowed, s.Verdict) {
			return fmt.Errorf("the verdict is %s", s.Verdict)
		}
		return nil
	}
}

func quietly(allowed ...classify.Verdict) func(*snapshot.Status) error {
	return func(s *snapshot.Status) error {
		if len(s.Findings) > 0 && s.Findings[0].Severity != classify.Info {
			return fmt.Errorf("a %s finding", s.Findings[0].Kind)
		}
		return verdictIn(allowed...)(s)
	}
}

func keys(s *snapshot.Status) (lines []string) {
	for _, f := range s.Findings {
		suspect := f.Suspect
		if f.Tier == classify.TierSpine && suspect != "" {
			suspect = suspect[:len("10.200")] // each leaf knows a spine by another address
		}
		if f.Kind == classify.KindRoCEFiltered || f.Kind == classify.KindLargeLost {
			suspect = suspect[:min(len(suspect), len("10.20"))] // either spine will do
		}
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(f.Kind, f.Tier, suspect, f.Key().Rail)), " "))
	}
	return lines
}

type conclusion struct {
	verdict  classify.Verdict
	findings []string
}

func scenarioResults() map[string]conclusion {
	return map[string]conclusion{
		"full-mesh":        {classify.FullMesh, nil},
		"rail-only":        {classify.RailOnly, []string{"reach_lost unknown"}},
		"rdma-rail-only":   {classify.RDMARailOnly, []string{"roce_filtered spine 10.20"}},
		"planes":           {classify.Planes, []string{"reach_lost unknown"}},
		"dead-port":        {classify.FullMesh, []string{"port_dead nic node2 3"}},
		"lossy-port":       {classify.FullMesh, []string{"port_lossy nic node2 3"}},
		"link-down":        {classify.FullMesh, []string{"rail_down nic node2 3"}},
		"isolated-node":    {classify.FullMesh, []string{"node_isolated host node2"}},
		"dead-link":        {classify.FullMesh, []string{"link_dead link 10.105.0.1 to 10.201.0.1 5"}},
		"dead-leaf":        {classify.FullMesh, []string{"leaf_dead leaf 10.105.0.1 5"}},
		"lossy-leaf":       {classify.FullMesh, []string{"leaf_lossy leaf 10.105.0.1 5"}},
		"dead-spine":       {classify.FullMesh, []string{"spine_drops_flows spine 10.201"}},
		"small-mtu":        {classify.FullMesh, []string{"large_packets_lost spine 10.20"}},
		"no-host-routes":   {classify.RailOnly, []string{"no_route host node1"}},
		"wrong-egress":     {classify.FullMesh, []string{"peer_set_aside host node2", "wrong_egress host node2"}},
		"strict-rp-filter": {classify.FullMesh, []string{"strict_rp_filter host node1"}},
		"arp-flux":         {classify.FullMesh, []string{"arp_flux host node2 3"}},
		"neighbour-table":  {classify.FullMesh, []string{"neighbour_table_full host node1"}},
		"swapped-cables":   {classify.FullMesh, []string{"rails_swapped nic node2 2", "rails_swapped nic node2 3"}},
		"slow-port":        {classify.FullMesh, []string{"rtt_outlier nic node2 3"}},
	}
}

// long keeps a test out of make test, which must stay quick.
func long(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("make test-long runs it")
	}
}

func TestScenarios(t *testing.T) {
	want := scenarioResults()
	for _, scenario := range sim.Scenarios() {
		t.Run(scenario.Name, func(t *testing.T) {
			t.Parallel()
			run(t, sim.Layout{Nodes: 4, Rails: 6, Spines: 2}, sim.Options{}, func(c cluster) {
				c.Set(scenario.Design, scenario.Faults...)
				time.Sleep(time.Minute)
				expected := want[scenario.Name]
				c.during(30*time.Second, func(s *snapshot.Status) error {
					if diff := cmp.Diff(expected.findings, keys(s)); s.Node == "node1" &&
						(diff != "" || s.Verdict != expected.verdict || !s.Confirmed) {
						return fmt.Errorf("%s, confirmed %t; findings (-want +got):\n%s", s.Verdict, s.Confirmed, diff)
					}
					return nil
				})
				if s := c.Node(0).Status(); scenario.Name == "small-mtu" && !strings.Contains(s.Findings[0].Summary, "1500 bytes") {
					t.Error(s.Findings[0].Summary)
				}
				c.Set(sim.FullMesh)
				time.Sleep(75 * time.Second)
				c.during(0, quietly(classify.FullMesh))
			})
		})
	}
}

func TestTheVerdictFollowsWithinAnIntervalAndThreeTimeouts(t *testing.T) {
	for _, rails := range []int{2, 8} {
		run(t, sim.Layout{Nodes: 2, Rails: rails, Spines: 2}, sim.Options{}, func(c cluster) {
			for range 5 {
				c.Set(sim.RailOnly)
				c.during(8*time.Second, verdictIn(classify.FullMesh, classify.RailOnly))
				c.during(1300*time.Millisecond, verdictIn(classify.RailOnly))
				c.Set(sim.FullMesh)
				c.during(8*time.Second, verdictIn(classify.FullMesh, classify.RailOnly))
				c.during(0, verdictIn(classify.FullMesh))
			}
		})
	}
}

func TestAPeerInTroubleGivesNoEvidence(t *testing.T) {
	run(t, sim.Layout{Nodes: 2, Rails: 4, Spines: 2}, sim.Options{}, func(c cluster) {
		peer, harmless := c.Node(1), quietly(classify.FullMesh, classify.Inconclusive)
		for pause := 300 * time.Millisecond; pause < 8*time.Second; pause += 700 * time.Millisecond {
			peer.Freeze()
			c.during(pause, harmless)
			peer.Thaw()
			c.during(3*time.Second, harmless)
			peer.Stop()
			c.during(pause, harmless)
			peer.Start(sim.Options{})
			c.during(3*time.Second, harmless)
		}
		peer.Freeze()
		time.Sleep(30 * time.Second) // the frozen node's own verdict expires too
		c.during(0, verdictIn(classify.Inconclusive))
		peer.Thaw()
		time.Sleep(10 * time.Second)
		c.during(0, quietly(classify.FullMesh))
	})
}

func TestLosingTheManagementNetworkBlindsNobody(t *testing.T) {
	run(t, sim.Layout{Nodes: 3, Rails: 4, Spines: 2}, sim.Options{}, func(c cluster) {
		c.DelayManagement(time.Hour)
		c.during(time.Minute, verdictIn(classify.FullMesh))
		if got := keys(c.Node(0).Status()); !slices.Equal(got, []string{"management_unreachable unknown"}) {
			t.Errorf("findings: %v", got)
		}
		c.Set(sim.RailOnly)
		time.Sleep(15 * time.Second)
		c.during(0, verdictIn(classify.RailOnly))
	})
}

func TestABusyPeerIsNotALostManagementNetwork(t *testing.T) {
	run(t, sim.Layout{Nodes: 3, Rails: 4, Spines: 2}, sim.Options{}, func(c cluster) {
		c.DelayManagement(3 * time.Second)
		c.during(2*time.Minute, quietly(classify.FullMesh))
	})
}

func TestABriefOutageMakesNoFinding(t *testing.T) {
	run(t, sim.Layout{Nodes: 3, Rails: 4, Spines: 2}, sim.Options{}, func(c cluster) {
		for _, outage := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
			c.Set(sim.FullMesh, sim.Fault{Kind: sim.LeafLoss, Rail: 1, Loss: 1})
			time.Sleep(outage)
			c.Set(sim.FullMesh)
			c.during(71*time.Second, quietly(classify.FullMesh))
		}
	})
}

func TestADeadSpineIsNeverRailOnly(t *testing.T) {
	long(t)
	for name, options := range map[string]sim.Options{"flows vary": {}, "UD keeps to one path": {OneFlow: true}} {
		t.Run(name, func(t *testing.T) {
			for _, seed := range []uint64{0, 1, 2, 3, 4, 5, 6, 2270, 2412, 2719} {
				run(t, sim.Layout{Nodes: 2, Rails: 2, Spines: 2, Seed: seed}, options, func(c cluster) {
					c.Set(sim.FullMesh, sim.Fault{Kind: sim.DeadSpine})
					c.during(3*time.Minute, verdictIn(classify.FullMesh, classify.Inconclusive))
				})
			}
		})
	}
}

func TestRailOnlyEndsWhenOneSpineOfTwoComesBack(t *testing.T) {
	for seed := range uint64(10) {
		run(t, sim.Layout{Nodes: 2, Rails: 2, Spines: 2, Seed: seed}, sim.Options{OneFlow: true}, func(c cluster) {
			was, faults := classify.RailOnly, []sim.Fault{{Kind: sim.DeadSpine}, {Kind: sim.DeadSpine, Spine: 1}}
			if seed%2 == 1 {
				was, faults = classify.RDMARailOnly, []sim.Fault{{Kind: sim.RoCEFilter}}
			}
			c.Set(sim.FullMesh, faults...)
			time.Sleep(15 * time.Second)
			c.during(0, verdictIn(was))
			c.Set(sim.FullMesh, sim.Fault{Kind: sim.DeadSpine})
			c.during(2*time.Minute, verdictIn(was, classify.FullMesh, classify.Inconclusive))
			c.during(0, verdictIn(classify.FullMesh, classify.Inconclusive))
		})
	}
}

func TestRailOnlyShowsWhereUDKeepsToOnePath(t *testing.T) {
	run(t, sim.Layout{Nodes: 2, Rails: 4, Spines: 2}, sim.Options{OneFlow: true}, func(c cluster) {
		c.Set(sim.FullMesh, sim.Fault{Kind: sim.RoCEFilter})
		time.Sleep(9 * time.Second)
		c.during(0, verdictIn(classify.RDMARailOnly))
	})
}

func totals(s *snapshot.Status, method classify.Method) (all snapshot.Tally) {
	for _, rail := range s.Totals.Probes[method] {
		all.Sent += rail.SameRail.Sent + rail.CrossRail.Sent
		all.Lost += rail.SameRail.Lost + rail.CrossRail.Lost
	}
	return all
}

func TestASettledFabricCostsLittle(t *testing.T) {
	run(t, sim.Layout{Nodes: 4, Rails: 4, Spines: 2}, sim.Options{}, func(c cluster) {
		c.Set(sim.RailOnly)
		time.Sleep(time.Minute)
		before := c.Node(0).Status()
		time.Sleep(5 * time.Minute)
		after := c.Node(0).Status()
		rounds := after.Totals.Rounds - before.Totals.Rounds
		if sent := totals(after, classify.UD).Sent - totals(before, classify.UD).Sent; rounds != 60 || sent != rounds*3*16 {
			t.Errorf("%d ud probes in %d rounds, not one a cell", sent, rounds)
		}
		// Two failures confirmed the verdict, and one cell a minute and peer has passed since.
		if rc := totals(after, classify.RC); rc.Lost != 2 || rc.Sent-totals(before, classify.RC).Sent > 15 {
			t.Errorf("rc: %+v", rc)
		}
	})
}

func TestRCTakesOver(t *testing.T) {
	run(t, sim.Layout{Nodes: 2, Rails: 4, Spines: 2}, sim.Options{Methods: []classify.Method{classify.UDP, classify.RC}}, func(c cluster) {
		c.during(time.Minute, quietly(classify.FullMesh))
		c.Set(sim.FullMesh, sim.Fault{Kind: sim.RoCEFilter})
		time.Sleep(15 * time.Second)
		c.during(time.Minute, verdictIn(classify.RDMARailOnly))
		c.Set(sim.FullMesh)
		time.Sleep(15 * time.Second)
		c.during(0, verdictIn(classify.FullMesh))
	})
}

func TestAStandInReplacesADeadPeer(t *testing.T) {
	run(t, sim.Layout{Nodes: 12, Rails: 2, Spines: 2}, sim.Options{}, func(c cluster) {
		for _, p := range c.Node(0).Status().Peers {
			for i := range c.Nodes {
				if c.Node(i).Name() == p.Name {
					c.Node(i).Stop()
				}
			}
		}
		time.Sleep(30 * time.Second)
		c.during(0, quietly(classify.FullMesh))
	})
}
