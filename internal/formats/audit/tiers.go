package audit

import (
	"cmp"
	"slices"

	"github.com/railscope/railscope/internal/fabric/disjoint"
	"github.com/railscope/railscope/internal/text/natural"
)

// rank gives each switch its tier, and returns how many there are. A tier is the distance from the
// adapters, but for switches that have no host below them yet: those are reached from above.
func (f *fabric) rank() (tiers int) {
	level, joined := f.leavesWithHosts(), newIslands(f.switches)
	for _, s := range level {
		f.tier[s] = 1
	}
	leaves, top, depth := level, 0, 0
	for ; len(level) > 0; level = f.nextLevel(level) {
		depth++
		if top == 0 && depth > 2 {
			// One that joins nothing, while the leaves are still apart, hangs below the last level.
			level = slices.DeleteFunc(level, func(s *node) bool {
				below := joined.count(f.neighbours(s, depth-1)) < 2
				if below {
					f.tier[s] = depth - 2
				}
				return below
			})
		}
		for _, s := range level {
			if depth > 1 {
				joined.join(s, f.neighbours(s, depth-1))
			}
		}
		if top == 0 && depth > 1 && joined.count(leaves) <= len(f.captures) {
			top = depth
		}
	}
	if top == 0 {
		top = depth
	}
	top = max(top, depth/2+1)
	for _, s := range f.switches {
		if f.tier[s] > top {
			f.tier[s] = max(1, 2*top-f.tier[s])
		}
		tiers = max(tiers, f.tier[s])
	}
	slices.SortFunc(f.switches, func(a, b *node) int {
		return cmp.Or(cmp.Compare(f.tier[a], f.tier[b]), natural.Compare(a.name, b.name))
	})
	return tiers
}

func (f *fabric) leavesWithHosts() (leaves []*node) {
	adapters := map[*node]int{}
	for _, s := range f.switches {
		for _, l := range s.links {
			if l.to.isAdapter() {
				adapters[s]++
			}
		}
	}
	for _, s := range f.switches {
		// A spine with a management host on it is no leaf: its neighbours have far more.
		neighbours, fuller := map[*node]bool{}, 0
		for _, l := range s.links {
			if l.to.kind == switchNode && !neighbours[l.to] {
				neighbours[l.to] = true
				if adapters[l.to] > adapters[s] {
					fuller++
				}
			}
		}
		if adapters[s] > 0 && (fuller < 2 || 2*fuller <= len(neighbours)) {
			leaves = append(leaves, s)
		}
	}
	return leaves
}

func (f *fabric) nextLevel(level []*node) (next []*node) {
	for _, s := range level {
		for _, other := range f.neighbours(s, 0) {
			if f.tier[other] == 0 { // it may be listed twice
				f.tier[other], next = f.tier[s]+1, append(next, other)
			}
		}
	}
	return next
}

// neighbours returns the switch at the far end of each cable, if it is of a tier.
func (f *fabric) neighbours(s *node, tier int) (found []*node) {
	for _, l := range s.links {
		if l.to.kind == switchNode && f.tier[l.to] == tier {
			found = append(found, l.to)
		}
	}
	return found
}

// islands are the sets of switches that reach each other.
type islands struct {
	sets  disjoint.Sets
	place map[*node]int
}

func newIslands(switches []*node) islands {
	i := islands{disjoint.New(len(switches)), map[*node]int{}}
	for place, s := range switches {
		i.place[s] = place
	}
	return i
}

func (i islands) join(n *node, others []*node) {
	for _, other := range others {
		i.sets.Join(i.place[n], i.place[other])
	}
}

func (i islands) count(nodes []*node) int {
	roots := map[int]bool{}
	for _, n := range nodes {
		roots[i.sets.Find(i.place[n])] = true
	}
	return len(roots)
}
