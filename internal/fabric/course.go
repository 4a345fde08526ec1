package fabric

import (
	"net/netip"
	"slices"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

// A course is how a fault has gone over time.
type course struct {
	// began and newest are the ages of its first and last losses.
	began, newest time.Duration
	// lasting is set while its losses in the window span several rounds. As a fault enters or leaves a
	// window, only some nodes show it, and the others would clear the real culprit.
	lasting bool
	// dead is set when nothing has passed since it began, in a direction that loses.
	dead bool
	// flows counts those with losses, and nodes holds their ends.
	flows int
	nodes map[string]bool
}

func (v *view) courseOf(f fit, interval time.Duration) course {
	c := course{nodes: map[string]bool{}}
	var first, earliest, last []snapshot.Age
	for flow := range v.lossy(f) {
		if flow.excuse < 1 {
			first, earliest, last = append(first, flow.FirstLoss), append(earliest, flow.EarliestLoss[v.window]), append(last, flow.LastLoss)
			c.nodes[flow.cell.src.node], c.nodes[flow.cell.dst.node] = true, true
		}
	}
	const leastFlows = 4
	if c.flows = len(first); c.flows < leastFlows {
		return c
	}
	slices.Sort(first)
	slices.Sort(earliest)
	slices.Sort(last)
	// Stray losses of other causes are among them, so the extremes do not count.
	stray := max(1, c.flows/8)
	inWindow := earliest[c.flows-1-stray].Duration()
	c.began, c.newest = max(inWindow, first[c.flows-1-stray].Duration()), last[0].Duration()
	c.lasting = inWindow-last[stray].Duration() >= 5*interval/2
	c.dead = !v.large && v.nothingPasses(f, inWindow-2*interval)
	return c
}

// nothingPasses reports whether hardly any flow through the part has had an arrival within an age.
func (v *view) nothingPasses(f fit, age time.Duration) bool {
	const most = 0.5
	for way, side := range f.sides {
		lost, passed := 0, 0
		for _, t := range side {
			for _, flow := range t.flows {
				// Of a vague part only the losing flows are known to cross it.
				switch losing := v.tally(flow).Lost() > 0; {
				case t.share < 1 && (!f.vague || !losing):
				case flow.LastArrival > 0 && flow.LastArrival.Duration() < age:
					passed++
				case losing:
					lost++
				}
			}
		}
		if f.rates[way] >= most && lost > 0 && 10*passed <= lost {
			return true
		}
	}
	return false
}

// ended reports whether the fault is over: it has lost nothing for a long time, or a shorter window rules its loss out.
func (f fault) ended(shorter []*view, interval time.Duration) bool {
	const quietIntervals = 48
	return f.newest > quietIntervals*interval || slices.ContainsFunc(shorter, func(v *view) bool { return v.scoreAt(f.fit) < -margin })
}

// byReach settles a dead fault among its rivals by how far traces have got since it began. Two links
// and the switch between them may carry the very same flows, but stop them at different hops.
func (f fault) byReach() fault {
	const leastTraces, agrees, disagrees = 12, 0.8, 0.65
	var winners []*part
	for _, p := range append([]*part{f.part}, f.rivals...) {
		// A dead switch may still answer, but then it does so for all flows.
		traces, stoppedBefore, stoppedAt := 0, 0, 0
		for flow := range f.view.lossy(f.fit) {
			if place, ok := p.placeIn(flow); ok && flow.Traced > 0 && flow.Traced < flow.FirstLoss {
				if traces++; flow.Reached == place {
					stoppedBefore++
				} else if flow.Reached == place+1 && p.upper == nil {
					stoppedAt++
				}
			}
		}
		switch share := float64(max(stoppedBefore, stoppedAt)) / float64(traces); {
		case traces < leastTraces, share > disagrees && share < agrees:
			return f
		case share >= agrees:
			winners = append(winners, p)
		}
	}
	if len(winners) == 1 {
		f.fit, f.rivals = f.view.fit(winners[0]), nil
	}
	return f
}

// placeIn returns how many routers of a flow's whole path come before a switch or link above the leaves.
func (p *part) placeIn(f *flow) (place int, ok bool) {
	if p.vague || p.lower == nil || !f.cell.fits(f.Path) || slices.Contains(f.Path, netip.Addr{}) {
		return 0, false
	}
	path := slices.Concat([]*device{f.cell.src.leaf}, f.between[:len(f.Path)-1], []*device{f.cell.dst.leaf})
	lower, upper := slices.Index(path, p.lower), slices.Index(path, p.upper)
	if p.upper == nil {
		return lower - 1, lower > 0
	}
	return min(lower, upper), lower >= 0 && upper >= 0
}
