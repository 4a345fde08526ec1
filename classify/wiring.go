package classify

import (
	"cmp"
	"slices"
)

// Tiers are counted from the hosts. There may be any number.
const (
	leafTier = 1 + iota
	spineTier
	coreTier
)

// topTier returns the highest tier that the cell's path climbs to, or 0 if that is unknown.
func (c Cell) topTier() int {
	const highest = 8 // a peer may claim any number of hops
	return min(highest, (max(c.Hops, 0)+1)/2)
}

// A leaf is the first switch of one rail, for the group of nodes that share it.
type leaf struct {
	// group is the first of those nodes by name.
	group string
	rail  int
}

func (l leaf) compare(o leaf) int {
	return cmp.Or(cmp.Compare(l.group, o.group), cmp.Compare(l.rail, o.rail))
}

// A wiring is what hop counts show of the fabric: which nodes share their leaves, and
// which leaves share the switches of each higher tier.
type wiring struct {
	links  []link
	groups disjointSets[string]
	// blocks holds, by tier, the leaves that reach each other without climbing higher. It is
	// built on first use, with tiers, the highest that any path climbs to.
	blocks map[int]disjointSets[leaf]
	tiers  int
	// separations is filled on first use too, by tier.
	separations map[int]separation
}

func newWiring(links []link) *wiring {
	w := &wiring{links: links, groups: disjointSets[string]{}, separations: map[int]separation{}}
	for _, l := range links {
		if l.near == Pass {
			w.groups.join(l.from, l.to, cmp.Compare)
		}
	}
	return w
}

func (w *wiring) leafOf(node string, rail int) leaf { return leaf{w.groups.first(node), rail} }

// climbs yields the two leaves of each cell whose hops are known, with the cell's top tier.
func (w *wiring) climbs(yield func(ends [2]leaf, tier int) bool) {
	for _, l := range w.links {
		for p, c := range l.ip.All {
			if c.topTier() > 0 && !yield([2]leaf{w.leafOf(l.from, p.Src), w.leafOf(l.to, p.Dst)}, c.topTier()) {
				return
			}
		}
	}
}

func (w *wiring) findBlocks() {
	if w.blocks != nil {
		return
	}
	w.blocks = map[int]disjointSets[leaf]{}
	for _, tier := range w.climbs {
		w.tiers = max(w.tiers, tier)
	}
	for tier := leafTier; tier <= w.tiers; tier++ {
		w.blocks[tier] = disjointSets[leaf]{}
		for ends, top := range w.climbs {
			if top <= tier {
				w.blocks[tier].join(ends[0], ends[1], leaf.compare)
			}
		}
	}
}

// blockOf returns the first of the leaves that are known to share this one's switches of a tier.
func (w *wiring) blockOf(l leaf, tier int) leaf {
	w.findBlocks()
	return w.blocks[tier].first(l)
}

func (w *wiring) hasCores() bool {
	w.findBlocks()
	return w.tiers >= coreTier
}

// A separation is what the paths show of the switches of one tier.
type separation struct {
	// apart holds the pairs of blocks between which a path climbs above the tier.
	apart       map[[2]leaf]bool
	sharedRails map[[2]int]bool
}

func (w *wiring) separationAt(tier int) separation {
	s, known := w.separations[tier]
	if known {
		return s
	}
	s = separation{map[[2]leaf]bool{}, map[[2]int]bool{}}
	for ends, top := range w.climbs {
		if x, y := w.blockOf(ends[0], tier), w.blockOf(ends[1], tier); top > tier && x != y {
			s.apart[[2]leaf{x, y}], s.apart[[2]leaf{y, x}] = true, true
		} else if top == leafTier {
			s.sharedRails[[2]int{ends[0].rail, ends[1].rail}], s.sharedRails[[2]int{ends[1].rail, ends[0].rail}] = true, true
		}
	}
	w.separations[tier] = s
	return s
}

// countApart returns how many of the leaves are known to hang from different switches of a
// tier. Two that merely have not been seen together may still share them.
func (w *wiring) countApart(leaves []leaf, tier int) int {
	s := w.separationAt(tier)
	var counted []leaf
	for _, l := range leaves {
		if !slices.ContainsFunc(counted, func(o leaf) bool {
			// Each rail has leaves of its own, unless two rails were seen to share one somewhere.
			otherRail := tier == leafTier && l.rail != o.rail && !s.sharedRails[[2]int{l.rail, o.rail}]
			return !otherRail && !s.apart[[2]leaf{w.blockOf(l, tier), w.blockOf(o, tier)}]
		}) {
			counted = append(counted, l)
		}
	}
	return len(counted)
}

// disjointSets maps each member of a set, but the first, to an earlier one.
type disjointSets[T comparable] map[T]T

func (s disjointSets[T]) first(member T) T {
	earlier, ok := s[member]
	if !ok {
		return member
	}
	s[member] = s.first(earlier)
	return s[member]
}

func (s disjointSets[T]) join(x, y T, compare func(T, T) int) {
	switch x, y = s.first(x), s.first(y); {
	case compare(x, y) < 0:
		s[y] = x
	case compare(x, y) > 0:
		s[x] = y
	}
}
