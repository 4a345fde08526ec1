package diagnose

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/locate"
)

// This file is for bridged rails, whose spines no trace shows. A fault of one takes whole cells, as ARP
// crosses it too. That fits the ports at their ends, one after another, as neighbours run out and come back.

// foldBridged makes one fault of those within bridged rails, once unseen switches are the likelier cause.
func (d *Diagnosis) foldBridged() {
	const manyParts = 3
	bridged := slices.DeleteFunc(slices.Clone(d.faults), func(f *fault) bool {
		return f.model != d.small || !f.model.lossy[f.Flows[0].ID].src.Leaf.Bridged
	})
	slices.SortStableFunc(bridged, func(a, b *fault) int { return len(b.Flows) - len(a.Flows) })
	for _, wide := range bridged {
		if wide.accounted || wide.passesNothing() {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(bridged), func(f *fault) bool { return !d.mayBeLeftOf(wide, f) })
		parts := map[part]bool{wide.part(): true}
		for _, f := range others {
			if !f.passesNothing() && f.during.Overlaps(wide.during) {
				parts[f.part()] = true
			}
		}
		unseen := wide.part().unmapped
		if !unseen && len(parts) < manyParts {
			continue
		}
		wide.hidden = true
		wide.addCandidate(part{tier: classify.TierSpine, unmapped: true})
		for _, f := range others {
			f.accounted = true
			if !unseen || f.passesNothing() && !f.Over {
				wide.addCandidate(f.part())
			}
		}
	}
}

// mayBeLeftOf reports whether a fault may be what a wider one among the unseen switches leaves of itself.
func (d *Diagnosis) mayBeLeftOf(wide, f *fault) bool {
	about := d.about(wide)
	switch {
	case f == wide, f.accounted, f.hidden, !f.during.Overlaps(about), f.during.To > about.To:
		return false
	case f.part().unmapped && wide.Over && !f.Over:
		return false
	case f.passesNothing():
		heavy := slices.ContainsFunc(wide.Faults, func(one locate.Fault) bool { return one.Rate >= classify.CriticalLoss })
		return heavy && f.during.From >= about.From
	default:
		return true
	}
}
