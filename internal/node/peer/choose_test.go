package peer

import (
	"flag"
	"fmt"
	"math/bits"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "25") // the command line may still override them
	m.Run()
}

func usable(string) State { return Usable }

// graph returns whom each node probes.
func graph(all []string, count int) map[string][]string {
	orders, probes := arrange(all, count), map[string][]string{}
	for _, self := range all {
		probes[self] = orders.from(self, len(all)-1).Choose(usable)
	}
	return probes
}

func checkRings(t rapid.TB, pattern string, size, count, leaver int) {
	all, _ := Parse([]string{fmt.Sprintf(pattern, size)}, 1)
	probes, probers, far := graph(all, count), map[string]int{}, 0
	place := map[string]int{}
	for i, self := range all {
		place[self] = i
	}
	for i, self := range all {
		// Each probes the next in the list, which makes one cycle through all.
		if chosen := probes[self]; len(chosen) != min(count, size-1) || chosen[0] != all[(i+1)%size] || slices.Contains(chosen, self) {
			t.Fatalf("%s of %d chooses %v", self, size, chosen)
		}
		if slices.ContainsFunc(probes[self], func(p string) bool { return (place[p]-i+size+size/16)%size > size/8 }) {
			far++
		}
		for _, peer := range probes[self] {
			probers[peer]++
		}
	}
	spread := count
	if size > 50 {
		spread = 2
	}
	for _, node := range all {
		if probers[node] < max(1, min(count, size-1)-spread) || probers[node] > count+spread {
			t.Fatalf("%s of %d has %d probers", node, size, probers[node])
		}
	}
	if count >= 3 && size >= 100 && far < size*9/10 {
		t.Fatalf("only %d of %d nodes have a peer over a sixteenth of the list away", far, size)
	}
	changed := 0
	for self, chosen := range graph(slices.Delete(slices.Clone(all), leaver, leaver+1), count) {
		changed += len(slices.DeleteFunc(chosen, func(p string) bool { return slices.Contains(probes[self], p) }))
	}
	if changed > 2*count+1 {
		t.Fatalf("when one of %d leaves, or joins, %d pairs change", size, changed)
	}
	if got := NewRings(all, "", func(a string) bool { return a == all[leaver] }, count).Choose(usable); !slices.Equal(got,
		probes[all[leaver]]) {
		t.Fatalf("a node by itself chooses %v", got)
	}
}

func TestCoverageAndStability(t *testing.T) {
	for _, size := range []int{2, 3, 4, 5, 16384} {
		checkRings(t, "gpu[1-%d]", size, 3, size/2)
	}
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(2, 1<<rapid.IntRange(2, 13).Draw(t, "magnitude")).Draw(t, "size")
		pattern := rapid.SampledFrom([]string{"gpu[00001-%d].lab", "n[1-%d]"}).Draw(t, "pattern")
		checkRings(t, pattern, size, rapid.IntRange(1, 4).Draw(t, "count"), rapid.IntRange(0, size-1).Draw(t, "leaver"))
	})
}

func TestADrainedRackIsStoodInFor(t *testing.T) {
	all, _ := Parse([]string{"n[1-16384]"}, 1)
	rings := NewRings(all, "n1", func(a string) bool { return a == all[0] }, 3)
	down := func(rack []string) func(string) State {
		return func(address string) State { return stateIf(slices.Contains(rack, address), Down) }
	}
	chosen := rings.Choose(down(all[1:65]))
	if left := slices.DeleteFunc(slices.Clone(chosen), func(a string) bool { return down(all[1:65])(a) == Down }); len(left) != 3 ||
		len(chosen) > 20 {
		t.Errorf("chose %v", chosen)
	}
	if tried := len(rings.Choose(down(all))); tried > 3*(8+bits.Len(16384)) {
		t.Errorf("with every node down, %d are tried", tried)
	}
}

func TestNodesThatAreNotListedSpreadOut(t *testing.T) {
	all, _ := Parse([]string{"alias[1-100]"}, 1)
	probers := map[string]int{}
	for n := range 100 {
		for _, peer := range NewRings(all, fmt.Sprint("gpu", n), func(string) bool { return false }, 3).Choose(usable) {
			probers[peer]++
			if probers[peer] > 25 {
				t.Fatalf("all choose %s", peer)
			}
		}
	}
}

func TestEachNodeSettlesOnANearPeerAndAFarOne(t *testing.T) {
	for _, cluster := range []struct{ nodes, group, mostWithoutFar int }{{32, 8, 0}, {32, 16, 2}, {1024, 32, 0}, {16, 16, 16}} {
		all, _ := Parse([]string{fmt.Sprintf("gpu[1-%d]", cluster.nodes)}, 1)
		orders, withoutFar := arrange(all, 3), 0
		for i, self := range all {
			rings, learnt := orders.from(self, len(all)-1), map[string]State{}
			state := func(address string) State { return learnt[address] }
			var chosen []string
			for range 5 {
				chosen = rings.Choose(state)
				for _, address := range chosen {
					learnt[address] = Far
					if slices.Index(all, address)/cluster.group == i/cluster.group {
						learnt[address] = Near
					}
				}
			}
			has := func(s State) bool { return slices.ContainsFunc(chosen, func(a string) bool { return state(a) == s }) }
			if !has(Near) || len(chosen) != 3 || chosen[0] != all[(i+1)%len(all)] || !slices.Equal(chosen, rings.Choose(state)) {
				t.Fatalf("%+v: %s has %v", cluster, self, chosen)
			}
			if !has(Far) {
				withoutFar++
			}
		}
		if withoutFar > cluster.mostWithoutFar {
			t.Errorf("%+v: %d nodes have no far peer", cluster, withoutFar)
		}
	}
}

// stateIf returns a state for the peers that match. Nothing is known of the others.
func stateIf(matches bool, s State) (state State) {
	if matches {
		state = s
	}
	return state
}
