package fabric

import (
	"cmp"
	"maps"
	"slices"

	"github.com/railscope/railscope/classify"
)

// This file makes one fault of those that the search has found apart, and that have one cause.

// underFlappingLeaves makes a flapping port a candidate of the heavy loss at its leaf or its leaf's uplinks.
// When a leaf flaps, the ports whose rounds fall into the outages stand out.
func underFlappingLeaves(faults []fault) []fault {
	for i := 0; i < len(faults); i++ {
		f := faults[i]
		k := slices.IndexFunc(faults, func(o fault) bool {
			return f.port != nil && f.flapping && o.lower == f.port.leaf && o.upper == nil && !o.dead && !o.view.large() && o.rate() >= heavy
		})
		if k < 0 {
			continue
		}
		if faults[k].recurs = true; faults[k].vague {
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
	const chance = 5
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
