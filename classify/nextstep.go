package classify

import (
	"fmt"
	"slices"
	"strings"
)

// ThePart stands in the next step of a kind that can be anywhere, until the finding has its place.
const ThePart = "the part at fault"

// Place names the suspect, with its rail. It is empty where neither is singled out.
func (f Finding) Place() string {
	switch {
	case f.Rail == nil:
		return f.Suspect
	case f.Suspect == "":
		return fmt.Sprint("rail ", *f.Rail)
	default:
		return fmt.Sprintf("%s, rail %d", f.Suspect, *f.Rail)
	}
}

// PlacedNextStep returns the next step, with the place in it.
func (f Finding) PlacedNextStep() string {
	const mostNamed = 3
	place := f.Suspect
	switch {
	case f.Tier == TierNIC && f.Suspect != "" && f.Rail != nil:
		place = fmt.Sprintf("rail %d of %s", *f.Rail, f.Suspect)
	case f.Tier == TierLink && f.Suspect != "":
		place = "both ends of the link from " + f.Suspect
	case f.Suspect != "":
	case len(f.Candidates) > mostNamed:
		place = "each of the candidates"
	case f.Candidates != nil:
		var names []string
		for _, p := range f.Candidates {
			names = append(names, p.words())
		}
		place = list(names, "and")
	default:
		place = "the switches between the rails"
	}
	return strings.Replace(f.NextStep, ThePart, place, 1)
}

// words puts an article before a whole tier.
func (p Part) words() string {
	if slices.Contains([]string{AnyLeaf, AnySpine, AnyCore}, p.String()) {
		return "the " + p.String()
	}
	return p.String()
}

// Owner says whose fault it is. Where its kind can be anywhere, its tier decides.
func (f Finding) Owner() Owner {
	entry, _ := f.Kind.Entry()
	ofSwitches := func(t Tier) bool { return t != TierHost && t != TierNIC && t != TierUnknown }
	anywhere := slices.ContainsFunc(entry.Tiers, ofSwitches) && slices.Contains(entry.Tiers, TierNIC)
	switch {
	case entry.Owner != OwnerUnknown && !anywhere:
		return entry.Owner
	case f.Tier == TierHost || f.Tier == TierNIC:
		return OwnerNode
	case ofSwitches(f.Tier), f.Candidates != nil && !slices.ContainsFunc(f.Candidates, func(p Part) bool { return p.Node != "" }):
		return OwnerFabric
	default:
		return entry.Owner
	}
}

// LimitsReach holds for the kinds that say why rails do not cross. They are only information where that is the design.
func (k Kind) LimitsReach() bool {
	return slices.Contains([]Kind{
		KindRoCEFiltered, KindNoRoute, KindWrongEgress, KindStrictRPFilter, KindClassDropped, KindNoSharedPKey, KindLimitedMembers,
	}, k)
}

// ReachLost returns the finding of a verdict that is below the design, and has no other for its cause.
// With no design to go by, one that is below the widest so far gives information.
func ReachLost(verdict, expect, widest Verdict, others []Finding) (_ Finding, lost bool) {
	explained := slices.ContainsFunc(others, func(f Finding) bool { return f.Kind.LimitsReach() })
	f := NewFinding(KindReachLost, fmt.Sprintf("%s The design is %s.", verdict.Sentence(), expect))
	if expect == "" {
		f.Severity, expect = Info, widest
		f.Summary = fmt.Sprintf("%s Earlier the fabric was %s. If that is its design, set --fabric.expect.", verdict.Sentence(), widest)
	}
	return f, verdict.Below(expect) && !explained
}

// Widest returns the verdict with more reach.
func Widest(a, b Verdict) Verdict {
	if b.reach() > a.reach() {
		return b
	}
	return a
}
