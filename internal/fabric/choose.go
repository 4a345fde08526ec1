package fabric

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file decides between the parts that account for the same losses.

// choose takes parts that were scored with the given faults overstated. If one is worth its
// prior, it compares them fairly, and sets the fault to the best with its rivals.
func (v *view) choose(f *fault, fits, given []fit) bool {
	const mostCompared = 256
	if len(fits) == 0 || fits[0].score < v.prior {
		return false
	}
	surest := fits[0].part
	if fits = fits[:min(len(fits), mostCompared)]; len(given) > 0 {
		v.assume(given...)
		parts := partsOf(fits)
		for _, whole := range fits[0].wholes { // a slighter fault is the first to be hidden
			if whole != nil && !slices.Contains(parts, whole) && !slices.Contains(partsOf(given), whole) {
				parts = append(parts, whole)
			}
		}
		fits = v.fitAll(parts)
	}
	if len(fits) == 0 {
		return false
	}
	v.compare(f, v.deadFirst(fits), given)
	// How much a flapping part takes from one node is a matter of phase, so the fair comparison is rough.
	if slices.ContainsFunc(given, func(o fit) bool { return o.flapping }) && f.contains(surest) && f.node != "" {
		f.rivals = append(f.rivals, surest)
	}
	return true
}

// deadFirst passes over the lossy parts that outscore a dead one. A few dead parts can look like a lossy whole.
// Rewritten flows are traced first and not probed again soon, so there a repaired whole looks like a few dead parts.
func (v *view) deadFirst(fits []fit) []fit {
	const total = 0.97
	for k := 0; k < len(fits) && !v.ofRewrites && fits[k].score > fits[0].score/4; k++ {
		if fits[k].rate() >= total && (k == 0 || !fits[k].vague && fits[k].score > v.prior && (v.large() || v.courseOf(fits[k]).dead)) {
			return fits[k:]
		}
	}
	return fits
}

// compare also tries a few members of the best part together against it. They can outscore
// each of them alone as one slight fault of the whole.
func (v *view) compare(f *fault, fits, given []fit) {
	const few = 3       // more that do no better than the whole have a common cause
	const misfit = 0.03 // of a score; each member has a rate of its own to fit with
	best := fits[0]
	members, together := v.bestMembers(best, fits, given)
	if len(members) > 1 && together > (1+misfit*float64(len(members)))*best.score+margin && members[0].score >= v.prior && !members[0].nearlyAsGood(best) {
		v.compare(f, slices.DeleteFunc(slices.Clone(fits[1:]), func(o fit) bool { return o.score > members[0].score }), given)
		return
	}
	if v.assume(given...); v.window() == snapshot.Long {
		medium := v.shorter[snapshot.Medium]
		medium.beside(func() {
			if lately := medium.fit(best.part); lately.score > v.prior {
				best.lately = lately.rate()
			}
		})
	}
	best.flapping = v.comesAndGoes(best)
	f.fit, f.rivals = best, nil
	if len(members) > 1 && len(members) <= few && together > best.score-margin {
		f.rivals = partsOf(members)
	}
	// A part that does as well for other flows is another fault, and no rival.
	v.assumeWorse(append(slices.Clip(given), best)...)
	for _, other := range fits[1:] {
		if other.nearlyAsGood(best) && !other.same(best.part) && v.fit(other.part).score < other.score/2 {
			f.rivals = append(f.rivals, other.part)
		}
	}
}

// nearlyAsGood reports whether a part is within the margin of the best. Where scores are large, rates and the shares
// of untraced flows are too rough to decide between parts in series. A dead part has the most such flows.
func (f fit) nearlyAsGood(best fit) bool {
	const clearing = 8 // flows
	slack := float64(margin)
	if !f.vague && !best.vague && f.tier != classify.TierLeaf && best.tier != classify.TierLeaf && f.inSeriesWith(best.part) {
		if slack += best.score / 50; min(f.rate(), best.rate()) >= deadRate && f.oneWay() == best.oneWay() && f.cleanFlows() < best.cleanFlows()+clearing {
			slack += best.score / 4
		}
	}
	return f.score > best.score-slack
}

// cleanFlows counts those of the short window that surely cross the part, and have lost nothing.
func (p *part) cleanFlows() (count int32) {
	for _, t := range slices.Concat(p.sides[:]...) {
		if t.share == 1 {
			count += t.flows[snapshot.Short]
		}
	}
	return count
}

func (f fit) oneWay() bool { return f.upper != nil && min(f.rates[upward], f.rates[downward]) == 0 }

// bestMembers returns a few members that account for a part's losses, and their score as one explanation.
func (v *view) bestMembers(whole fit, fits, given []fit) (members []fit, score float64) {
	const most, tried = 5, 32
	// Faults within one part often have one cause, so a further one costs less than the prior.
	const furtherCost = margin + 1
	fits = slices.DeleteFunc(slices.Clone(fits), func(o fit) bool { return !whole.contains(o.part) || o.vague && o.lower != nil && o.lower.above != nil })
	fits = fits[:min(len(fits), tried)]
	for score = furtherCost; len(fits) > 0 && fits[0].score > furtherCost && len(members) < most; {
		members, score = append(members, fits[0]), score+fits[0].score-furtherCost
		v.assume(slices.Concat(given, members)...)
		fits = v.fitAll(partsOf(fits[1:]))
	}
	return members, score
}
