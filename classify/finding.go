package classify

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Finding is one fault or oddity, with who is to blame and what to do next.
type Finding struct {
	Kind     Kind     `json:"kind"`
	Severity Severity `json:"severity"`
	Tier     Tier     `json:"tier"`
	// Suspect is a node's name or a router's address, or empty when the evidence
	// does not single one out.
	Suspect string `json:"suspect"`
	// Rail is the suspect's rail, or nil.
	Rail     *int   `json:"rail,omitempty"`
	Summary  string `json:"summary"`
	NextStep string `json:"next_step"`
	// Derived marks a finding that rests on inference as well as measurement.
	Derived bool `json:"derived,omitempty"`
}

// Key identifies a finding from one moment to the next.
type Key struct {
	Kind     Kind
	Severity Severity
	Tier     Tier
	Suspect  string
	Rail     string // the number, or empty
}

// Key returns all of the finding but its words.
func (f Finding) Key() Key {
	k := Key{Kind: f.Kind, Severity: f.Severity, Tier: f.Tier, Suspect: f.Suspect}
	if f.Rail != nil {
		k.Rail = strconv.Itoa(*f.Rail)
	}
	return k
}

// Merge returns the findings worst first, keeping the first of those with equal keys.
func Merge(findings []Finding) []Finding {
	merged := append([]Finding{}, findings...)
	slices.SortStableFunc(merged, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(b.Severity.rank(), a.Severity.rank()),
			cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Suspect, b.Suspect),
			cmp.Compare(a.rail(), b.rail()),
			cmp.Compare(a.Tier, b.Tier),
		)
	})
	return slices.CompactFunc(merged, func(a, b Finding) bool { return a.Key() == b.Key() })
}

func (f Finding) rail() int {
	if f.Rail == nil {
		return -1
	}
	return *f.Rail
}

// list writes "a", "a and b" or "a, b and c".
func list[T any](items []T, conjunction string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}

// railList writes "rail 3" or "rails 0 and 1".
func railList(rails []int) string {
	if len(rails) == 1 {
		return fmt.Sprint("rail ", rails[0])
	}
	return "rails " + list(rails, "and")
}

// onlyRail returns the rail if there is exactly one.
func onlyRail(rails []int) *int {
	if len(rails) != 1 {
		return nil
	}
	return new(rails[0])
}

func addressText(a netip.Addr) string {
	if !a.IsValid() {
		return ""
	}
	return a.String()
}

func distinct[T cmp.Ordered](items []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}
