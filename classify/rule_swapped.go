package classify

import (
	"fmt"
	"maps"
	"slices"
)

// A swap is a link whose rails meet under the wrong numbers.
type swap struct {
	link
	// meets maps a rail of one end to the rail of the other on the same leaf.
	meets map[int]int
	// culprit is the end that differs from a third node, or empty.
	culprit string
}

func (a *analysis) findSwaps() (swaps []swap) {
	for _, l := range a.links {
		if meets := permutation(l); len(meets) > 0 {
			swaps = append(swaps, swap{link: l, meets: meets})
		}
	}
	for i, s := range swaps {
		fromStraight, toStraight := a.straight(s.from, s, swaps), a.straight(s.to, s, swaps)
		switch {
		case fromStraight && !toStraight:
			swaps[i].culprit = s.to
		case toStraight && !fromStraight:
			swaps[i].culprit = s.from
		}
	}
	return swaps
}

// permutation returns the rails that meet another rail's number, if they form a
// closed set. Where rails are joined all cells pass, and only the hops tell.
func permutation(l link) map[int]int {
	meets, byHops := map[int]int{}, map[int]int{}
	railPerLeaf := true
	for i := range l.main.rails() {
		var passing []int
		for j := range l.main.rails() {
			if l.main.passes(i, j) && l.main.fails(i, i) && l.main.fails(j, j) {
				passing = append(passing, j)
			}
		}
		adjacent := l.adjacent(i)
		railPerLeaf = railPerLeaf && len(adjacent) <= 1
		if len(adjacent) == 1 && adjacent[0] != i {
			meets[i], byHops[i] = adjacent[0], adjacent[0]
		} else if len(passing) == 1 {
			meets[i] = passing[0]
		}
	}
	// The other half of a swap may be on a dead leaf.
	for i, j := range byHops {
		if _, known := meets[j]; !known && railPerLeaf && l.ip.fails(j, i) && len(l.adjacent(j)) == 0 {
			meets[j] = i
		}
	}
	// Two dead ports, one at each end, also leave a passing cell between failing
	// controls, but in one direction only.
	if !slices.Equal(slices.Sorted(maps.Keys(meets)), slices.Sorted(maps.Values(meets))) {
		return nil
	}
	return meets
}

// straight reports whether a node's swapped rails meet those of a third node in order.
func (a *analysis) straight(node string, s swap, swaps []swap) bool {
	return slices.ContainsFunc(a.links, func(l link) bool {
		third := l.from != s.from && l.from != s.to || l.to != s.from && l.to != s.to
		crooked := slices.ContainsFunc(swaps, func(o swap) bool { return o.from == l.from && o.to == l.to })
		if !third || crooked || l.from != node && l.to != node {
			return false
		}
		for i, j := range s.meets {
			// A far node clears it only where the design keeps the two rails apart.
			apart := l.main.fails(i, j) && l.main.fails(j, i) && l.main.passes(j, j)
			if l.main.passes(i, i) && (apart || slices.Contains(l.adjacent(i), i)) {
				return true
			}
		}
		return false
	})
}

// misplaced reports whether a node's rail may be on another rail's leaf.
func (a *analysis) misplaced(node string, rail int) bool {
	return slices.ContainsFunc(a.swaps, func(s swap) bool {
		_, moved := s.meets[rail]
		return moved && (s.culprit == node || s.culprit == "" && (s.from == node || s.to == node))
	})
}

func (a *analysis) swapped(peer string) bool {
	return slices.ContainsFunc(a.swaps, func(s swap) bool { return s.own && s.to == peer })
}

// swappedRails reports each rail that is on another rail's leaf.
func (a *analysis) swappedRails() (findings []Finding) {
	for _, s := range a.swaps {
		settled := slices.ContainsFunc(a.swaps, func(o swap) bool { return o.culprit == s.from || o.culprit == s.to })
		if !s.own || s.culprit == "" && settled {
			continue
		}
		rails := slices.Sorted(maps.Keys(s.meets))
		for _, rail := range rails {
			f := NewFinding(KindRailsSwapped, fmt.Sprintf("On %s, %s are in each other's place: rail %d of %s meets rail %d of %s.",
				s.culprit, railList(rails), rail, s.from, s.meets[rail], s.to)).against(s.to)
			if s.culprit != "" {
				f = f.onNode(s.culprit, &rail)
				a.accountForPort(s.culprit, rail)
			} else {
				f = f.among(PortPart(s.from, rail), PortPart(s.to, rail))
				f.Tier, f.Rail = TierUnknown, &rail
				f.Summary = fmt.Sprintf("Rail %d of %s meets rail %d of %s, so one of them has %s in each other's place.",
					rail, s.from, s.meets[rail], s.to, railList(rails))
				f.NextStep = "Probe a third node on the same leaves from each of the two: the one that differs from it has the swap."
			}
			a.accountFor(a.peer(s.to), func(p Pair, _ Cell) bool { return p.Src == rail || p.Dst == rail })
			findings = append(findings, f)
		}
	}
	return findings
}
