package classify

import "slices"

// A reading is what one matrix says about which rails reach each other.
type reading struct {
	m Matrix
	// Rails by their control, the same-rail cell: it passes, fails or is unknown.
	healthy, sick, unsure []int
	// groups are the healthy rails that passing cells join, each with the sick
	// rails that it is seen to reach.
	groups [][]int
	// isolated is the one rail that was left out to reach a verdict, or -1.
	isolated int
	reach    Verdict // FullMesh, Planes, RailOnly or Inconclusive
}

func read(m Matrix) reading {
	r := reading{m: m, isolated: -1}
	for i := range m.rails() {
		switch c := m.At(i, i); {
		case c.Result == Pass:
			r.healthy = append(r.healthy, i)
		case c.Result == Fail:
			r.sick = append(r.sick, i)
		case c.Reason != NoSuchRail:
			r.unsure = append(r.unsure, i)
		}
	}
	r.groups = r.join(r.healthy)
	r.reach = r.decide()
	if r.reach == Inconclusive && r.enough() {
		return r.withoutIsolatedRail()
	}
	return r
}

// decide is the verdict table for one matrix. The first row that holds wins.
func (r reading) decide() Verdict {
	switch {
	case r.singleRail():
		return FullMesh
	case !r.enough():
		return Inconclusive
	case r.nothingCrosses():
		return RailOnly
	case r.failsWithinAGroup():
		return Inconclusive
	case len(r.groups) == 1:
		return FullMesh
	case r.groupsArePlanes():
		return Planes
	default:
		return Inconclusive
	}
}

func (r reading) singleRail() bool {
	rows, columns := r.m.Size()
	return rows == 1 && columns == 1 && len(r.healthy) == 1
}

// enough asks for two healthy rails that outnumber the rest. With half of the
// rails gone, what remains of two planes looks like a mesh or like rail-only.
func (r reading) enough() bool {
	return len(r.healthy) >= 2 && len(r.healthy) > len(r.sick)+len(r.unsure)
}

// nothingCrosses needs a failure for every pair of healthy rails, and so many of
// them that the unsure rails cannot hide a mesh. Passes between two sick rails
// are the mark of swapped cables, not of reach.
func (r reading) nothingCrosses() bool {
	if len(r.healthy) < len(r.unsure)+2 {
		return false
	}
	for p, c := range r.m.All {
		swapped := r.m.fails(p.Src, p.Src) && r.m.fails(p.Dst, p.Dst)
		if p.Cross() && c.Result == Pass && !swapped && max(p.Src, p.Dst) < r.m.rails() {
			return false
		}
	}
	return r.groupsAreApart()
}

func (r reading) failsWithinAGroup() bool {
	return slices.ContainsFunc(r.groups, func(g []int) bool { return r.failsBetween(g, g) })
}

// groupsArePlanes holds when no group is a lone rail and none reaches another.
func (r reading) groupsArePlanes() bool {
	lone := slices.ContainsFunc(r.groups, func(g []int) bool { return len(g) < 2 })
	return !lone && r.groupsAreApart()
}

func (r reading) groupsAreApart() bool {
	for i, a := range r.groups {
		for _, b := range r.groups[:i] {
			if !r.failsBetween(a, b) && !r.failsBetween(b, a) {
				return false
			}
		}
	}
	return true
}

func (r reading) failsBetween(from, to []int) bool {
	for _, i := range from {
		for _, j := range to {
			if r.m.fails(i, j) && r.m.Controlled(Pair{i, j}) {
				return true
			}
		}
	}
	return false
}

// withoutIsolatedRail reads the verdict from the other rails when exactly one
// rail reaches no other, or is reached by none.
func (r reading) withoutIsolatedRail() reading {
	var found []reading
	for k, rail := range r.healthy {
		rest := r
		rest.isolated = rail
		rest.healthy = slices.Delete(slices.Clone(r.healthy), k, k+1)
		if len(rest.healthy) < 2 || !r.cutOff(rail, rest.healthy) {
			continue
		}
		rest.groups = rest.join(rest.healthy)
		// A rail that is out of sight might be the rest of this rail's plane.
		accounted := len(slices.Concat(rest.groups...)) == len(rest.healthy)+len(r.sick)+len(r.unsure)
		rest.reach = rest.decide()
		if accounted && RailOnly.Below(rest.reach) {
			found = append(found, rest)
		}
	}
	if len(found) != 1 {
		return r
	}
	return found[0]
}

func (r reading) cutOff(rail int, others []int) bool {
	one := []int{rail}
	sends := slices.ContainsFunc(others, func(j int) bool { return r.m.passes(rail, j) })
	hears := slices.ContainsFunc(others, func(i int) bool { return r.m.passes(i, rail) })
	return !sends && r.failsBetween(one, others) || !hears && r.failsBetween(others, one)
}

// join groups rails by the passing cells between them.
func (r reading) join(rails []int) [][]int {
	linked := func(group []int, rail int) bool {
		return slices.ContainsFunc(group, func(g int) bool { return r.m.passes(g, rail) || r.m.passes(rail, g) })
	}
	var groups [][]int
	for _, rail := range rails {
		merged := []int{rail}
		groups = slices.DeleteFunc(groups, func(g []int) bool {
			if !linked(g, rail) {
				return false
			}
			merged = append(merged, g...)
			return true
		})
		groups = append(groups, merged)
	}
	// A sick rail shows that a group is more than one rail, but joins no two groups.
	core := slices.Clone(groups)
	for _, rail := range slices.Concat(r.sick, r.unsure) {
		reaches := func(g []int) bool { return linked(g, rail) }
		if k := slices.IndexFunc(core, reaches); k >= 0 && !slices.ContainsFunc(core[k+1:], reaches) {
			groups[k] = append(slices.Clip(groups[k]), rail)
		}
	}
	for k := range groups {
		groups[k] = slices.Sorted(slices.Values(groups[k]))
	}
	slices.SortFunc(groups, slices.Compare)
	return groups
}

// plane returns the index of the rail's group, or -1.
func (r reading) plane(rail int) int {
	return slices.IndexFunc(r.groups, func(g []int) bool { return slices.Contains(g, rail) })
}

// carries says whether a fabric with this reach is built to carry a cell.
func (r reading) carries(p Pair) Result {
	switch src, dst := r.plane(p.Src), r.plane(p.Dst); {
	case !p.Cross(), r.reach == FullMesh, r.reach == Planes && src >= 0 && src == dst:
		return Pass
	case r.reach == RailOnly, r.reach == Planes && min(src, dst) >= 0:
		return Fail
	default:
		return Unknown
	}
}
