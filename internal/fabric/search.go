package fabric

import (
	"cmp"
	"slices"

	"github.com/railscope/railscope/internal/snapshot"
)

const (
	// margin is by how much a part must beat every other to be named: a thousand to one.
	margin = 7
	// slight is the loss up to which the background is a large part of it.
	slight = 0.005
	// heavy is the loss from which a few rounds outweigh half an hour of slight loss.
	heavy = 0.1
	// manyFlows outweigh it too, at any rate.
	manyFlows = 32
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

// within reports whether the fault is at a part of a switch or host, or at a port under a leaf with unplaced loss on its uplinks.
func (f fault) within(o fit) bool {
	return !o.vague && o.contains(f.part) || o.vague && f.port != nil && o.lower == f.port.leaf
}

func fitsOf(faults ...[]fault) (fits []fit) {
	for _, f := range slices.Concat(faults...) {
		fits = append(fits, f.fit)
	}
	return fits
}

// search finds the faults that hold now, and reports whether another may be starting. Dead parts show
// first, in the short window. They account for their flows in the longer ones, which add the slighter faults.
func (mo *model) search() (faults []fault, pending bool) {
	var newcomers []fault
	for _, first := range []viewIndex{0, viewIndex(snapshot.Windows)} {
		var shorter []*view
		starting := false // a heavy fault that is too young to be placed
		var repaired, young []fault
		var unplaced []fault // a longer window may yet place these
		for window := range snapshot.Windows {
			mo.assume(fitsOf(faults, unplaced)...)
			v := mo.view(first+viewIndex(window), mo.backgroundLoss())
			v.shorter, v.besideAStart, v.passedOver = shorter, starting, fitsOf(repaired, young)
			for _, f := range v.explain(faults) {
				switch {
				case f.over:
					repaired = append(repaired, f)
				case slices.ContainsFunc(repaired, f.overlaps) && f.newest > 4*mo.interval, slices.ContainsFunc(faults, func(known fault) bool { return known.same(f.part) }):
				case !f.dead && slices.ContainsFunc(v.passedOver, f.within):
				case !f.lasting:
					if f.rate() >= heavy {
						young = append(young, f)
					}
					if window == snapshot.Short && f.newest < 3*mo.interval {
						newcomers, starting = append(newcomers, f), starting || f.rate() >= heavy || f.losses >= manyFlows
					}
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
	// Slight loss that a longer window has placed always looks young in the short one.
	pending = slices.ContainsFunc(newcomers, func(f fault) bool { return f.rate() >= heavy || !slices.ContainsFunc(faults, f.overlaps) })
	return onceEach(mo.withCommonCauses(joinHalves(underFlappingLeaves(faults)))), pending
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
		found[i].conclude(others)
		found[i].over = found[i].over || v.mayBeChance(found[i], others)
		found[i].lasting = found[i].lasting && !v.mayBeTheStart(found[i])
	}
	v.endLeftovers(known, found)
	return found
}

// mayBeChance reports whether a lossy part owes its losses to dead ones, which
// may by chance carry more than their share of its untraced flows.
func (v *view) mayBeChance(f fault, others []fit) bool {
	if f.rate() >= deadRate || !slices.ContainsFunc(others, func(o fit) bool { return o.rate() >= deadRate }) {
		return false
	}
	unmapped := slices.ContainsFunc(others, func(o fit) bool { return o.vague && o.rate() >= deadRate })
	return v.needs(f, func(flow *flow) bool {
		mayCross := flow.known.perhaps >= deadRate || unmapped && flow.cell.src.leaf != flow.cell.dst.leaf
		return mayCross && (v.large() || flow.LastArrival == 0 || flow.LastArrival > flow.FirstLoss)
	})
}

// mayBeTheStart reports whether a part owes its score to a fault that is only just starting, and its length to older losses.
func (v *view) mayBeTheStart(f fault) bool {
	return v.besideAStart && v.needs(f, v.justStarted)
}

func (v *view) justStarted(f *flow) bool {
	return v.besideAStart && f.FirstLoss.Duration() < 4*v.interval
}

// endLeftovers ends the faults that are only what a repaired one's rough rate has left unexplained,
// and the old ones whose only recent losses a repaired one may have caused.
func (v *view) endLeftovers(known, found []fault) {
	past, mayBePast := map[*flow]bool{}, map[*flow]bool{}
	for _, f := range found {
		for flow, share := range f.flows {
			if mayBePast[flow] = mayBePast[flow] || f.over; f.over && share == 1 && v.lastLoss(flow).Duration() > 10*v.interval {
				past[flow] = true
			}
		}
	}
	for i := 0; i < len(found) && len(past) > 0; i++ {
		v.assume(fitsOf(known, found[:i], found[i+1:])...)
		found[i].over = found[i].over || v.quietWithout(found[i], mayBePast) || v.needs(found[i], func(f *flow) bool { return past[f] })
	}
	// A flow that has lost probes to a repaired fault, and now to a new one, seems to have lost them all along.
	for i := 0; i < len(found) && v.besideAStart && slices.ContainsFunc(found, func(f fault) bool { return f.over }); i++ {
		v.assume(fitsOf(known, found[:i], found[i+1:])...)
		found[i].lasting = found[i].lasting && (found[i].over || !v.needs(found[i], func(f *flow) bool { return mayBePast[f] || v.justStarted(f) }))
	}
}

// quietWithout reports whether a part's own losses, but for those of some flows, are all long ago.
func (v *view) quietWithout(f fault, leftOut map[*flow]bool) (quiet bool) {
	for flow := range v.losing(f.fit) {
		if leftOut[flow] || flow.known.sure >= 4*f.rate() {
			continue
		}
		if quiet = v.lastLoss(flow).Duration() > quietIntervals*v.interval; !quiet {
			return false
		}
	}
	return quiet
}

// needs reports whether a part is no longer worth its prior without some of its flows.
func (v *view) needs(f fault, leftOut func(*flow) bool) bool {
	for flow := range f.flows {
		if leftOut(flow) {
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
