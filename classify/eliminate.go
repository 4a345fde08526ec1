package classify

import (
	"maps"
	"slices"
)

// eliminate accounts for the bad paths with as few parts as it can. A good path
// clears every part that it crosses, and so may other evidence.
func eliminate(good, bad []path, clears func(path, component) bool) (found []fault) {
	cleared := map[component]bool{}
	for _, p := range good {
		for _, crossed := range p.parts {
			cleared[crossed] = true
		}
	}
	rest := slices.Clone(bad)
	for i, p := range rest {
		rest[i].parts = slices.DeleteFunc(slices.Clone(p.parts), func(crossed component) bool { return cleared[crossed] || clears(p, crossed) })
	}
	for s := widest(rest); s.paths != nil; s = widest(rest) {
		found, rest = append(found, s), slices.DeleteFunc(rest, s.covers)
	}
	// A path that another fault may account for is no evidence for this one.
	settled := slices.Clone(found)
	for k, s := range found {
		own := slices.DeleteFunc(slices.Clone(s.paths), func(p path) bool {
			return slices.ContainsFunc(found[k+1:], func(other fault) bool { return other.covers(p) })
		})
		if len(own) > 0 {
			settled[k].candidates = widest(own).candidates
		}
	}
	return settled
}

// widest returns the part that is on the most paths, with those on just the same ones.
func widest(paths []path) fault {
	on := map[component][]int{}
	for i, p := range paths {
		for _, crossed := range p.parts {
			on[crossed] = append(on[crossed], i)
		}
	}
	var best []int
	var s fault
	for _, candidate := range slices.SortedFunc(maps.Keys(on), component.compare) {
		switch {
		case len(on[candidate]) > len(best):
			best, s.candidates = on[candidate], []component{candidate}
		case slices.Equal(on[candidate], best):
			s.candidates = append(s.candidates, candidate)
		}
	}
	for _, i := range best {
		s.paths = append(s.paths, paths[i])
	}
	return s
}

func (s fault) covers(p path) bool {
	return slices.ContainsFunc(p.parts, func(crossed component) bool { return slices.Contains(s.candidates, crossed) })
}
