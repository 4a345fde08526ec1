package fabric

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	// prior is the score that a fault needs: any one part is faulty about once in a million.
	prior = 14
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

// search finds the faults that hold now, and reports whether another may be starting. Dead parts show
// first, in the short window. They account for their flows in the longer ones, which add the slighter faults.
func (mo *model) search(interval time.Duration) (faults []fault, pending bool) {
	background := backgroundLoss(mo.flows)
	for _, large := range []bool{false, true} {
		var shorter []*view
		var unplaced []fault // a longer window may yet place these
		for window := range snapshot.Windows {
			v := newView(window, large, background)
			mo.resetExcuses(faults)
			for _, f := range mo.explain(v, interval) {
				switch {
				case f.ended(shorter, interval):
				case !f.lasting:
					pending = pending || window == snapshot.Short && f.newest < 3*interval
				case f.dead, f.rivals == nil && !f.vague:
					faults, unplaced = append(faults, f), slices.DeleteFunc(unplaced, f.overlaps)
				default:
					unplaced = append(slices.DeleteFunc(unplaced, f.overlaps), f)
				}
			}
			shorter = append(shorter, v)
		}
		faults = append(faults, unplaced...)
	}
	return slices.DeleteFunc(slices.Clone(faults), func(f fault) bool {
		return slices.ContainsFunc(faults, func(whole fault) bool { return whole.dead && !whole.vague && slices.Contains(whole.members, f.part) })
	}), pending
}

func (f fault) parts() (parts []classify.Part) {
	for _, p := range append([]*part{f.part}, f.rivals...) {
		if !slices.ContainsFunc(parts, func(known classify.Part) bool { return known.String() == p.String() }) {
			parts = append(parts, p.Part)
		}
	}
	return parts
}

// overlaps reports whether two faults may be one.
func (f fault) overlaps(o fault) bool {
	covers := func(a, b fault) bool {
		return slices.ContainsFunc(append([]*part{a.part}, a.rivals...), func(p *part) bool {
			return p.Within(b.parts()) || p.vague && slices.Contains(p.members, b.part)
		})
	}
	return covers(f, o) || covers(o, f)
}

func (mo *model) resetExcuses(known []fault) {
	for _, f := range mo.flows {
		f.excuse = 0
	}
	for _, f := range known {
		mo.excuse(f.fit)
	}
}

func (mo *model) excuse(culprit fit) {
	for _, g := range mo.groups {
		g.sample = nil
	}
	for f, share := range culprit.crossing {
		f.addExcuse(culprit.part, share)
	}
}

func (f *flow) addExcuse(culprit *part, share float64) {
	// Shares are rough, and to take a flow for excused can only keep another part from being named.
	if f.excuse += (1 - f.excuse) * share; f.excuse >= nearlyAll || culprit.vague {
		f.excuse = 1
	}
}

// explain takes the likeliest part again and again, until no other is worth its prior.
func (mo *model) explain(v *view, interval time.Duration) (faults []fault) {
	suspects := mo.parts
	for range mostFaults {
		fits := v.fitAll(suspects, prior-margin)
		if len(fits) == 0 || fits[0].score < prior {
			break
		}
		f := v.choose(fits)
		f.course = v.courseOf(f.fit, interval)
		if f.dead && f.rivals != nil {
			f = f.byReach()
		}
		for _, d := range []*device{f.lower, f.upper} {
			if d != nil && d.half {
				f.rivals = append(f.rivals, &part{Part: switchPart(string(d.tier) + "s"), vague: true})
			}
		}
		mo.excuse(f.fit)
		faults, suspects = append(faults, f), nil
		for _, other := range fits { // an excuse raises no score by much
			if other.part != f.part {
				suspects = append(suspects, other.part)
			}
		}
	}
	return faults
}

// fitAll returns the parts with at least a score, the best first.
func (v *view) fitAll(parts []*part, least float64) (fits []fit) {
	for _, p := range parts {
		if !v.hasLoss(p) {
			continue
		}
		if f := v.fit(p); f.score >= least {
			fits = append(fits, f)
		}
	}
	slices.SortStableFunc(fits, func(a, b fit) int { return cmp.Compare(b.score, a.score) })
	return fits
}

func (v *view) hasLoss(p *part) bool {
	return slices.ContainsFunc(p.sides, func(side []term) bool {
		return slices.ContainsFunc(side, func(t term) bool { return len(t.in(v).lossy) > 0 })
	})
}

// choose returns the best part with its rivals. A few faulty members of a switch can outscore each
// of them alone as one slight fault of the whole, so they are tried together against it.
func (v *view) choose(fits []fit) fault {
	f := fault{fit: fits[0], view: v}
	members, together := v.bestMembers(f.fit)
	split := len(members) > 1 && slices.ContainsFunc(fits, func(o fit) bool { return o.part == members[0].part })
	if split && together > f.score+margin && !members[0].nearlyAsGood(f.fit) {
		return v.choose(slices.DeleteFunc(slices.Clone(fits[1:]), func(o fit) bool { return o.vague && o.score > members[0].score }))
	}
	if len(members) > 1 && together > f.score-margin {
		for _, member := range members {
			f.rivals = append(f.rivals, member.part)
		}
	}
	// A part that does as well for other flows is another fault, and no rival.
	near := slices.DeleteFunc(slices.Clone(fits[1:]), func(o fit) bool { return !o.nearlyAsGood(f.fit) })
	saved := v.excuseForNow(f.fit)
	for _, other := range near {
		if other.String() != f.String() && v.fit(other.part).score < other.score/2 {
			f.rivals = append(f.rivals, other.part)
		}
	}
	restore(saved)
	return f
}

// nearlyAsGood reports whether a part is within the margin of the best. Where scores are large, the
// shares of untraced flows are too rough to decide between parts in series that lose at the same rate.
func (f fit) nearlyAsGood(best fit) bool {
	alike := !f.vague && !best.vague && f.rate() == best.rate() && f.inSeriesWith(best.part)
	return f.score > best.score-margin || alike && f.score > 0.75*best.score
}

// inSeriesWith reports whether two parts follow each other on a path. Two spines, or two uplinks of a leaf, never do.
func (p *part) inSeriesWith(o *part) bool {
	switch {
	case p.lower == nil || o.lower == nil:
		return false
	case p.upper == nil && o.upper == nil:
		return slices.Contains(p.lower.above, o.lower) || slices.Contains(o.lower.above, p.lower)
	case p.upper != nil && o.upper != nil && p.lower == o.lower:
		return false
	default:
		return p.lower == o.lower || p.upper == o.lower || p.lower == o.upper || p.upper == o.upper
	}
}

// bestMembers returns up to five members that account for a part's losses, and their score as one explanation.
func (v *view) bestMembers(whole fit) (members []fit, score float64) {
	const most = 5
	saved := map[*flow]float64{}
	defer restore(saved)
	for score = prior; len(members) < most; {
		fits := v.fitAll(whole.members, prior)
		if len(fits) == 0 {
			break
		}
		members, score = append(members, fits[0]), score+fits[0].score-prior
		now := v.excuseForNow(fits[0])
		maps.Copy(now, saved)
		maps.Copy(saved, now)
	}
	return members, score
}

// excuseForNow excuses the part's lossy flows, and returns what they had before.
func (v *view) excuseForNow(f fit) map[*flow]float64 {
	saved := map[*flow]float64{}
	for flow, share := range v.lossy(f) {
		if _, known := saved[flow]; !known {
			saved[flow] = flow.excuse
		}
		flow.addExcuse(f.part, share)
	}
	return saved
}

func restore(excuses map[*flow]float64) {
	for f, excuse := range excuses {
		f.excuse = excuse
	}
}
