package classify

import (
	"cmp"
	"slices"
)

// Sorted returns the findings worst first.
func Sorted(findings []Finding) []Finding {
	sorted := append([]Finding{}, findings...)
	slices.SortStableFunc(sorted, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(b.Severity.rank(), a.Severity.rank()),
			cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Suspect, b.Suspect),
			cmp.Compare(a.rail(), b.rail()),
			cmp.Compare(a.Tier, b.Tier),
			cmp.Compare(len(a.Candidates), len(b.Candidates)),
		)
	})
	return sorted
}

// Merge returns the findings worst first, with those of one fault joined. Of these it
// keeps the words of the first, or of the one with the fewest candidates.
func Merge(findings []Finding) []Finding {
	return joinBy(Sorted(findings), func(f Finding) Key {
		if f.Culprit != nil { // a switch has another address on every link
			f.Suspect = f.Culprit.String()
		}
		return f.Key()
	})
}

// joinBy joins each finding to the first of equal key that describes the same fault.
func joinBy(findings []Finding, key func(Finding) Key) []Finding {
	joined := []Finding{}
	places := map[Key][]int{}
	for _, f := range findings {
		k := key(f)
		if i := slices.IndexFunc(places[k], func(at int) bool { return sameFault(joined[at], f) }); i >= 0 {
			joined[places[k][i]].join(f)
		} else {
			places[k], joined = append(places[k], len(joined)), append(joined, f)
		}
	}
	return joined
}

// sameFault takes two findings of one key.
func sameFault(first, second Finding) bool {
	switch {
	case first.Culprit != nil && second.Culprit != nil:
		return first.Culprit.String() == second.Culprit.String() // leaves may share one gateway address
	case first.Suspect != "" || first.Culprit != nil:
		return true
	case first.Candidates != nil || second.Candidates != nil:
		// Whichever of the first's candidates is at fault, it accounts for the second too.
		return first.Candidates != nil && !slices.ContainsFunc(first.Candidates, func(p Part) bool { return !p.Within(second.Candidates) })
	case first.SeenBy != nil && second.SeenBy != nil:
		return true // a rule gives no parts only for a setting of the whole cluster
	default:
		return first.Summary == second.Summary
	}
}

func (f *Finding) join(other Finding) {
	f.SeenBy = distinct(slices.Concat(f.SeenBy, other.SeenBy))
	f.Against = distinct(slices.Concat(f.Against, other.Against))
	if f.Since.IsZero() || !other.Since.IsZero() && other.Since.Before(f.Since) {
		f.Since = other.Since
	}
}
