package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim"
)

func TestInfiniBand(t *testing.T) {
	layout := sim.Layout{Nodes: 3, Rails: 3, Spines: 2, InfiniBand: true}
	for name, c := range map[string]struct {
		fault sim.Fault
		conclusion
	}{
		"no manager": {
			sim.Fault{Kind: sim.NoManager, Node: 1, Rail: 2}, conclusion{classify.FullMesh, []string{"no_subnet_manager subnet 2"}},
		},
		"two masters":    {sim.Fault{Kind: sim.OtherMaster, Node: 1}, conclusion{classify.FullMesh, []string{"masters_differ subnet"}}},
		"another tenant": {sim.Fault{Kind: sim.OtherPartition, Node: 1}, conclusion{classify.FullMesh, []string{"no_shared_pkey subnet"}}},
		"another subnet": {
			sim.Fault{Kind: sim.OtherSubnet, Node: 1, Rail: 2}, conclusion{classify.FullMesh, []string{"other_subnet nic node2 2"}},
		},
		"one is limited": {sim.Fault{Kind: sim.LimitedMember, Node: 1}, conclusion{classify.FullMesh, nil}},
		"all are limited": {
			sim.Fault{Kind: sim.LimitedMember, Node: sim.EveryNode}, conclusion{classify.Inconclusive, []string{"limited_members subnet"}},
		},
		"symbol errors": {sim.Fault{Kind: sim.SymbolErrors, Rail: 1}, conclusion{classify.FullMesh, []string{"symbol_errors nic node1 1"}}},
		"a restless master": {sim.Fault{Kind: sim.RestlessMaster, Node: sim.EveryNode},
			conclusion{classify.FullMesh, []string{"master_keeps_changing subnet"}}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, layout, sim.Options{}, func(cluster cluster) {
				cluster.during(0, quietly(classify.FullMesh))
				cluster.Set(sim.FullMesh, c.fault)
				time.Sleep(3*time.Minute + 10*time.Second)
				if s := cluster.Node(0).Status(); s.Verdict != c.verdict || !slices.Equal(keys(s), c.findings) {
					t.Errorf("%s, %v", s.Verdict, s.Findings)
				}
				cluster.Set(sim.FullMesh)
				time.Sleep(time.Hour)
				cluster.during(0, quietly(classify.FullMesh))
			})
		})
	}
}

func TestASubnetForEachRailIsADesign(t *testing.T) {
	run(t, sim.Layout{Nodes: 3, Rails: 4, Spines: 2, InfiniBand: true}, sim.Options{}, func(c cluster) {
		c.Set(sim.RailOnly)
		time.Sleep(20 * time.Second)
		c.during(time.Minute, quietly(classify.RailOnly))
	})
}
