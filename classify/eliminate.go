package classify

import (
	"maps"
	"slices"
)

// eliminate accounts for the bad paths with as few parts as it can. A good path
// clears every part that it crosses, and so may other evidence.
func eliminate(good, bad []path, clears func(path, part) bool) (found []suspicion) {
	cleared := map[part]bool{}
	for _, p := range good {
		for _, crossed := range p.parts {
			cleared[crossed] = true
		}
	}
	rest := slices.Clone(bad)
	for i, p := range rest {
		rest[i].parts = slices.DeleteFunc(slices.Clone(p.parts), func(crossed part) bool { return cleared[crossed] || clears(p, crossed) })
	}
	for s := widest(rest); s.paths != nil; s = widest(rest) {
		found, rest = append(found, s), slices.DeleteFunc(rest, s.covers)
	}
	// A path that another fault may account for is no evidence for this one.
	settled := slices.Clone(found)
	for k, s := range found {
		own := slices.DeleteFunc(slices.Clone(s.paths), func(p path) bool {
			return slices.ContainsFunc(found[k+1:], func(other suspicion) bool { return other.covers(p) })
		})
		if len(own) > 0 {
			settled[k].rivals = widest(own).rivals
		}
	}
	return settled
}

// widest returns the part that is on the most paths, with those on just the same ones.
func widest(paths []path) suspicion {
	on := map[part][]int{}
	for i, p := range paths {
		for _, crossed := range p.parts {
			on[crossed] = append(on[crossed], i)
		}
	}
	var best []int
	s := suspicion{loss: 1}
	for _, candidate := range slices.SortedFunc(maps.Keys(on), part.compare) {
		switch {
		case len(on[candidate]) > len(best):
			best, s.rivals = on[candidate], []part{candidate}
		case slices.Equal(on[candidate], best):
			s.rivals = append(s.rivals, candidate)
		}
	}
	for _, i := range best {
		s.paths = append(s.paths, paths[i])
	}
	return s
}

func (s suspicion) covers(p path) bool {
	return slices.ContainsFunc(p.parts, func(crossed part) bool { return slices.Contains(s.rivals, crossed) })
}
