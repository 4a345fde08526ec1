package fabric

import (
	"cmp"
	"maps"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	// margin is by how much a part must beat every other to be named: a thousand to one.
	margin = 7
	// mostFaults bounds the search of one view.
	mostFaults = 64
)

// A fault is a part that accounts for losses, with the others that would do as well.
type fault struct {
	fit
	view   *view
	rivals []*part
	course
}

func (f fault) named() bool { return f.rivals == nil && !f.vague }

func fitsOf(faults ...[]fault) (fits []fit) {
	for _, f := range slices.Concat(faults...) {
		fits = append(fits, f.fit)
	}
	return fits
}

// search finds the faults that hold now, and reports whether another may be starting. Dead parts show
// first, in the short window. They account for their flows in the longer ones, which add the slighter faults.
func (mo *model) search() (faults []fault, pending bool) {
	for _, first := range []viewIndex{0, viewIndex(snapshot.Windows)} {
		var shorter []*view
		var unplaced []fault // a longer window may yet place these
		for window := range snapshot.Windows {
			mo.assume(fitsOf(faults, unplaced)...)
			v := mo.view(first+viewIndex(window), mo.backgroundLoss())
			v.shorter = shorter
			for _, f := range v.explain(faults) {
				switch {
				case f.over, slices.ContainsFunc(faults, func(known fault) bool { return known.same(f.part) }):
				case !f.lasting:
					pending = pending || window == snapshot.Short && f.newest < 3*mo.interval
				case f.dead, f.named():
					faults, unplaced = append(faults, f), slices.DeleteFunc(unplaced, f.overlaps)
				default:
					unplaced = append(slices.DeleteFunc(unplaced, f.overlaps), f)
				}
			}
			shorter = append(shorter, v)
		}
		faults = append(faults, unplaced...)
	}
	return onceEach(mo.withCommonCauses(joinHalves(underFlappingLeaves(faults)))), pending
}

// underFlappingLeaves makes a flapping port a candidate of the heavy loss at its leaf or its leaf's uplinks.
// When a leaf flaps, the ports whose rounds fall into the outages stand out.
func underFlappingLeaves(faults []fault) []fault {
	const heavy = 0.1
	for i := 0; i < len(faults); i++ {
		f := faults[i]
		k := slices.IndexFunc(faults, func(o fault) bool {
			return f.port != nil && f.flapping && o.lower == f.port.leaf && o.upper == nil && !o.dead && !o.view.large() && o.rate() >= heavy
		})
		if k < 0 {
			continue
		}
		if faults[k].flapping = true; faults[k].vague {
			faults[k].rivals = append(faults[k].rivals, f.wholes[1], f.part)
		}
		faults, i = slices.Delete(faults, i, i+1), i-1
	}
	return faults
}

// joinHalves makes one fault of the dead ones at switches that the map has not joined up, which may well be one.
func joinHalves(faults []fault) (kept []fault) {
	atHalf := func(f fault) bool {
		return f.dead && slices.ContainsFunc(f.candidates(), func(p *part) bool { return p.lower != nil && p.lower.half || p.upper != nil && p.upper.half })
	}
	for _, f := range faults {
		if k := slices.IndexFunc(kept, atHalf); k >= 0 && atHalf(f) {
			kept[k].rivals, kept[k].losses = append(kept[k].rivals, f.candidates()...), kept[k].losses+f.losses
			maps.Copy(kept[k].nodes, f.nodes)
		} else {
			kept = append(kept, f)
		}
	}
	return kept
}

// withCommonCauses names none of several lossy members of one part. The whole can look so beside another fault.
func (mo *model) withCommonCauses(faults []fault) []fault {
	const many = 3
	for i := 0; i < len(mo.parts) && len(faults) >= many; i++ {
		whole := mo.parts[i]
		within := func(f fault) bool {
			return whole.breadth() == 1 && !f.dead && !f.view.large() && whole.contains(f.part)
		}
		first, count := slices.IndexFunc(faults, within), 0
		if first < 0 {
			continue
		}
		joined := faults[first]
		joined.rivals = []*part{whole}
		for _, f := range faults {
			if within(f) {
				joined.rivals, count = append(joined.rivals, f.candidates()...), count+1
			}
		}
		if count > 1 && slices.ContainsFunc(faults, func(f fault) bool { return f.part == whole }) {
			faults = slices.DeleteFunc(faults, within)
		} else if count >= many {
			faults = append(slices.DeleteFunc(faults, within), joined)
		}
	}
	return faults
}

// onceEach drops the faults within a dead part. It also folds the unplaced uplinks of leaves into
// an unplaced fault above them, which takes an uneven share of their flows.
func onceEach(faults []fault) (kept []fault) {
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(b.breadth(), a.breadth()) })
	for _, f := range faults {
		k := slices.IndexFunc(kept, func(whole fault) bool {
			return whole.contains(f.part) && (whole.vague && f.vague || !whole.vague && (whole.dead || f.noWorseThan(whole)))
		})
		if k < 0 {
			kept = append(kept, f)
		} else if kept[k].vague {
			kept[k].rivals = append(kept[k].rivals, f.part)
		}
	}
	return kept
}

// noWorseThan reports whether a member's slight loss may be only chance within that of the whole.
func (f fault) noWorseThan(whole fault) bool {
	const slight, chance = 0.005, 5
	return !f.view.large() && !whole.view.large() && f.rate() <= slight && f.rate() <= chance*whole.rate()
}

// breadth is higher for a part than for those that it contains.
func (p *part) breadth() int {
	switch {
	case p.port != nil, p.tier == classify.TierLink:
		return 0
	case p.vague:
		return 2
	default:
		return 1
	}
}

func (f fault) candidates() []*part { return append([]*part{f.part}, f.rivals...) }

// overlaps reports whether two faults may be one.
func (f fault) overlaps(o fault) bool {
	return slices.ContainsFunc(f.candidates(), func(p *part) bool {
		return slices.ContainsFunc(o.candidates(), func(q *part) bool { return p.same(q) || p.vague && p.contains(q) || q.vague && q.contains(p) })
	})
}

// explain takes the likeliest part again and again, until no other is worth its prior. An early
// choice may owe its lead to a fault that is found later, so each is then tried again beside all others.
func (v *view) explain(known []fault) (found []fault) {
	const passes = 3
	v.assumeWorse(fitsOf(known)...)
	suspects := partsOf(v.fitAll(v.parts))
	for range passes {
		before := fitsOf(found)
		if found = v.addFaults(known, found, suspects); len(found) < 2 {
			break
		}
		for i := 0; i < len(found); i++ {
			others := fitsOf(known, found[:i], found[i+1:])
			if v.assumeWorse(others...); !v.choose(&found[i], v.fitAll(suspects), others) {
				found, i = slices.Delete(found, i, i+1), i-1
			}
		}
		if slices.Equal(partsOf(before), partsOf(fitsOf(found))) {
			break
		}
	}
	for i := range found {
		others := fitsOf(known, found[:i], found[i+1:])
		v.assume(others...)
		found[i].conclude()
		found[i].over = found[i].over || v.mayBeChance(found[i], others)
	}
	return found
}

// mayBeChance reports whether a lossy part owes its losses to dead ones, which
// may by chance carry more than their share of its untraced flows.
func (v *view) mayBeChance(f fault, others []fit) bool {
	if f.rate() >= deadRate || !slices.ContainsFunc(others, func(o fit) bool { return o.rate() >= deadRate }) {
		return false
	}
	unmapped := slices.ContainsFunc(others, func(o fit) bool { return o.vague && o.rate() >= deadRate })
	for flow := range f.flows {
		mayCross := flow.known.perhaps >= deadRate || unmapped && flow.cell.src.leaf != flow.cell.dst.leaf
		if mayCross && (v.large() || flow.LastArrival == 0 || flow.LastArrival > flow.FirstLoss) {
			flow.known, v.assumed = knownLoss{sure: 1}, append(v.assumed, flow)
		}
	}
	v.assumptions++
	return v.fit(f.part).score < v.prior
}

func (v *view) addFaults(known, found []fault, suspects []*part) []fault {
	for len(found) < mostFaults {
		f, given := fault{view: v}, fitsOf(known, found)
		v.assumeWorse(given...)
		fits := slices.DeleteFunc(v.fitAll(suspects), func(o fit) bool {
			return slices.ContainsFunc(found, func(f fault) bool { return f.same(o.part) })
		})
		if !v.choose(&f, fits, given) {
			break
		}
		found, suspects = append(found, f), partsOf(fits)
	}
	return found
}

func partsOf(fits []fit) (parts []*part) {
	for _, f := range fits {
		parts = append(parts, f.part)
	}
	return parts
}

// fitAll returns the parts that are worth a second look, the best first.
func (v *view) fitAll(parts []*part) (fits []fit) {
	for _, p := range parts {
		if !v.hasLosses(p) {
			continue
		}
		if f := v.fit(p); f.score >= margin {
			fits = append(fits, f)
		}
	}
	slices.SortStableFunc(fits, func(a, b fit) int { return cmp.Compare(b.score, a.score) })
	return fits
}

func (v *view) hasLosses(p *part) bool {
	return slices.ContainsFunc(p.sides[:], func(side []term) bool {
		return slices.ContainsFunc(side, func(t term) bool {
			return t.losesIn[v.viewIndex] && slices.ContainsFunc(t.lossy, func(f *flow) bool { return f.known.sure < deadRate && v.of(&f.Flow).Lost() > 0 })
		})
	})
}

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
func (v *view) deadFirst(fits []fit) []fit {
	const total = 0.97
	for k := 0; k < len(fits) && fits[k].score > fits[0].score/4 && !v.large(); k++ {
		if fits[k].rate() >= total && (k == 0 || !fits[k].vague && fits[k].score > v.prior && v.courseOf(fits[k]).dead) {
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
