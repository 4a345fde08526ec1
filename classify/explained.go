package classify

import "slices"

// ExplainedByFunc returns a test of whether another finding accounts for all of this one's evidence, by the catalogue.
// That is what being one of its parts means. A finding with a culprit is not explained by its own kind.
func (f Finding) ExplainedByFunc() func(cause Finding) bool {
	e, _ := f.Kind.Entry()
	return func(cause Finding) bool { return cause.explains(f, e.ExplainedBy) }
}

func (f Finding) explains(other Finding, causes []Kind) bool {
	if !slices.Contains(causes, f.Kind) {
		return false
	}
	if f.Kind == KindRailsSwapped && other.Kind != KindRailsSwapped {
		// Whichever node has the swap, its rails reach none of the same number there.
		return slices.ContainsFunc(f.Parts(), func(p Part) bool { return p.Within(other.Parts()) || HostPart(p.Node).Within(other.Named()) })
	}
	if f.Culprits != nil {
		return slices.ContainsFunc(f.Culprits, func(p Part) bool { return p.Within(other.Parts()) })
	}
	if f.Culprit != nil {
		return (f.Kind != other.Kind || other.Culprit == nil) && f.Culprit.Within(other.Parts())
	}
	// A filter stops flows wherever it is.
	return f.Kind == KindRoCEFiltered && other.Kind == KindPathDead && SwitchPart(AnySpine).Within(other.Parts())
}

// WithoutExplained drops each finding that another explains.
func WithoutExplained(findings []Finding) []Finding {
	explained := map[int]bool{}
	for i, f := range findings {
		e, _ := f.Kind.Entry()
		for k := 0; k < len(findings) && len(e.ExplainedBy) > 0; k++ {
			if cause := &findings[k]; !explained[k] && (cause.Culprit != nil || cause.Culprits != nil) && cause.explains(f, e.ExplainedBy) {
				cause.join(f)
				explained[i] = true
				break
			}
		}
	}
	kept := []Finding{}
	for i, f := range findings {
		if !explained[i] {
			kept = append(kept, f)
		}
	}
	return kept
}
