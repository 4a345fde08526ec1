package topology

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/disjoint"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// This file finds the groups and pods that a scheduler or a drawing wants. Both go by majorities, so that a dead or
// miscabled port moves nobody, and a storage leaf that all nodes share joins nobody.

// A Group is the nodes that share a leaf on most rails.
type Group struct {
	Nodes []string
	// Leaves holds those that most of its nodes have, by rail, with "" for one that is not known.
	Leaves []string
	// Pod numbers the groups that hang from the same spines.
	Pod int
}

// Groups returns them in the order of their first nodes, and the nodes that have no known leaf.
func Groups(f *snapshot.Fleet) (groups []Group, unplaced []string) {
	var names []string
	var leaves [][]string
	byName := func(a, b snapshot.FleetNode) int { return natural.Compare(a.Name, b.Name) }
	for _, n := range slices.SortedFunc(slices.Values(f.Nodes), byName) {
		if slices.ContainsFunc(n.Leaves, func(leaf string) bool { return leaf != "" }) {
			names, leaves = append(names, n.Name), append(leaves, n.Leaves)
		} else {
			unplaced = append(unplaced, n.Name)
		}
	}
	numbers, usual := cluster(leaves)
	groups = make([]Group, len(usual))
	for i, number := range numbers {
		groups[number].Nodes, groups[number].Leaves = append(groups[number].Nodes, names[i]), usual[number]
	}
	above, spines := spinesAbove(f), make([][]string, len(groups))
	for i, g := range groups {
		for _, leaf := range g.Leaves {
			spines[i] = append(spines[i], above[leaf])
		}
	}
	pods, _ := cluster(spines)
	for i := range groups {
		groups[i].Pod = pods[i]
	}
	return groups, unplaced
}

// spinesAbove returns, for each leaf, one id for all the spines that leaves join.
func spinesAbove(f *snapshot.Fleet) map[string]string {
	places, joined, above := map[string]int{}, disjoint.New(len(f.Switches)), map[string]string{}
	for i, s := range f.Switches {
		places[s.ID] = i
	}
	ofLeaves := slices.DeleteFunc(slices.Clone(f.Links), func(l snapshot.FleetLink) bool {
		return f.Switches[places[l.Switches[0]]].Tier != classify.TierLeaf
	})
	for _, l := range ofLeaves {
		joined.Join(places[l.Switches[0]], places[l.Switches[1]])
	}
	for _, l := range ofLeaves {
		above[l.Switches[0]] = f.Switches[joined.Find(places[l.Switches[0]])].ID
	}
	return above
}

// cluster numbers the lists that have most of their items in common, in the order of their first, and returns
// the commonest list of each. An item that is "" counts for nothing.
func cluster(lists [][]string) (numbers []int, usual [][]string) {
	alike := map[string][]int{}
	for i, list := range lists {
		alike[strings.Join(list, "\n")] = append(alike[strings.Join(list, "\n")], i)
	}
	blanks := func(i int) int {
		return len(slices.DeleteFunc(slices.Clone(lists[i]), func(item string) bool { return item != "" }))
	}
	commonestFirst := func(a, b []int) int { return cmp.Or(len(b)-len(a), blanks(a[0])-blanks(b[0]), a[0]-b[0]) }
	// founders holds, for each list, the one that its cluster began with, and owners the founders that have each item.
	founders, owners := make([]int, len(lists)), map[string][]int{}
	for _, members := range slices.SortedFunc(maps.Values(alike), commonestFirst) {
		founder, joins := nearest(members[0], lists[members[0]], owners)
		for _, item := range lists[members[0]] {
			if !joins && !slices.Contains(owners[item], founder) {
				owners[item] = append(owners[item], founder)
			}
		}
		for _, member := range members {
			founders[member] = founder
		}
	}
	numbered := map[int]int{}
	for _, founder := range founders {
		if _, known := numbered[founder]; !known {
			numbered[founder], usual = len(usual), append(usual, lists[founder])
		}
		numbers = append(numbers, numbered[founder])
	}
	return numbers, usual
}

// nearest returns the founder that a list joins, or else its own place. Half will do if the other items are all of other clusters.
func nearest(own int, list []string, owners map[string][]int) (founder int, joins bool) {
	votes, known, owned := map[int]int{}, 0, 0
	for _, item := range list {
		if item == "" {
			continue
		}
		known, owned = known+1, owned+min(1, len(owners[item]))
		for _, owner := range owners[item] {
			votes[owner]++
		}
	}
	if len(votes) == 0 {
		return own, false
	}
	// Between equals, hosts are numbered by their racks.
	distance := func(i int) int {
		if i < own {
			return own - i
		}
		return own + i
	}
	best := slices.MaxFunc(slices.Collect(maps.Keys(votes)), func(a, b int) int { return cmp.Or(votes[a]-votes[b], distance(b)-distance(a)) })
	if 2*votes[best] > known || 2*votes[best] == known && owned == known {
		return best, true
	}
	return own, false
}
