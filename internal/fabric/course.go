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
	// classOnly is set when it passes class 0.
	classOnly bool
	// stopped is set when it has lately lost far less than before.
	stopped bool
	// recurs is set when it flaps, and other faults do not account for its outages.
	recurs bool
	// over is set when it has ended.
	over bool
	// losses counts the flows with losses, and nodes holds their ends.
	losses int
	nodes  map[string]bool
}

// conclude works out a fault's course, with all others assumed.
func (f *fault) conclude(others []fit) {
	if f.course = f.view.courseOf(f.fit); f.dead && f.rivals != nil {
		*f = f.byReach()
	}
	f.recurs = f.flapping && f.ownOutages(slices.Concat(others, f.view.passedOver)) >= leastOutages
	f.over, f.classOnly = f.ended() || f.dead && f.withinARepair(), f.dropsOnlyTheClass()
	f.rivals = append(f.rivals, f.doubts(others)...)
}

func (v *view) courseOf(f fit) course {
	c := course{nodes: map[string]bool{}}
	var first, earliest, last, own, ownEarliest []snapshot.Age
	for flow, share := range v.losing(f) {
		if !v.justStarted(flow) && flow.known.sure < min(deadRate, 4*f.rate()) && (share == 1 || f.vague || flow.known.chance == 0) {
			first, earliest, last = append(first, flow.FirstLoss), append(earliest, flow.EarliestLoss[v.window()]), append(last, v.lastLoss(flow))
			if c.nodes[flow.cell.src.node], c.nodes[flow.cell.dst.node] = true, true; flow.known == (knownLoss{}) {
				own, ownEarliest = append(own, v.lastLoss(flow)), append(ownEarliest, flow.EarliestLoss[v.window()])
			}
		}
	}
	const leastFlows = 4
	if c.losses = len(first); c.losses < leastFlows {
		return c
	}
	slices.Sort(first)
	slices.Sort(earliest)
	slices.Sort(last)
	// Stray losses of other causes are among them, so the extremes do not count.
	stray := max(1, c.losses/8)
	inWindow := earliest[c.losses-1-stray].Duration()
	c.began, c.newest = max(inWindow, first[c.losses-1-stray].Duration()), last[0].Duration()
	c.stopped = v.stopped(own)
	c.lasting = inWindow-last[stray].Duration() >= 5*v.interval/2
	if slices.Sort(ownEarliest); len(own) >= 2*leastFlows && f.rate() >= heavy { // the others may have lost to an earlier fault
		c.lasting = c.lasting && (ownEarliest[len(own)-1-len(own)/8]-last[stray]).Duration() >= 5*v.interval/2
	}
	c.dead = !v.large() && v.nothingPasses(f, inWindow-2*v.interval)
	return c
}

// lastLoss returns the age of a flow's last loss of the view's size. The flow dates only its last of either
// size, so where that was of the other, the first in the window stands in.
func (v *view) lastLoss(f *flow) snapshot.Age {
	own, other := f.Small[snapshot.Medium], f.Large[snapshot.Medium]
	if v.large() {
		own, other = other, own
	}
	if own.Lost() == 0 && other.Lost() > 0 {
		return f.EarliestLoss[v.window()]
	}
	return f.LastLoss
}

// stopped takes the last loss of each flow that no other fault accounts for. A fault that
// was repaired has a low rate in a long window, which a shorter one has too few probes to rule out.
func (v *view) stopped(last []snapshot.Age) bool {
	const leastExpected, fewer = 12, 8
	slices.Sort(last)
	return slices.ContainsFunc([]time.Duration{10, 20, 40}, func(intervals time.Duration) bool {
		lately := intervals * v.interval
		since, _ := slices.BinarySearch(last, snapshot.AgeOf(lately))
		before := last[since:]
		if len(before) == 0 {
			return false
		}
		length := 2 * (before[3*len(before)/4] - before[len(before)/4]).Duration() // strays do not move the quartiles
		expected := float64(len(before)) * float64(lately) / float64(max(lately/2, length))
		return expected >= leastExpected && float64(fewer*since) <= expected
	})
}

// nothingPasses reports whether hardly any flow through the part has had an arrival within an age.
func (v *view) nothingPasses(f fit, age time.Duration) bool {
	const most = 0.5
	for way, side := range f.sides {
		lost, passed := 0, 0
		for _, t := range side {
			for k := 0; k < len(t.arrivals) && time.Duration(k+1)*v.interval <= age && t.share == 1; k++ {
				passed += int(t.arrivals[k])
			}
			for _, flow := range t.lossy {
				// Of a vague part only the losing flows are known to cross it.
				switch losing := v.of(&flow.Flow).Lost() > 0; {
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

// leastOutages, over all of a part's flows, make it one that flaps.
const leastOutages = 4

// comesAndGoes reports whether the flows through the part lose whole bursts, again after they had come back.
func (v *view) comesAndGoes(f fit) bool {
	outages, partial := 0, 0
	for flow, share := range v.losing(f) {
		if (share == 1 || f.vague) && flow.known.sure < .5 {
			outages, partial = outages+int(flow.Outages), partial+int(flow.PartialLosses)
		}
	}
	return !v.large() && f.rate() < .97 && outages >= leastOutages && outages > 4*partial
}

// ownOutages leaves out one of a flow's outages for each other fault that it may cross, as two faults in a row
// look like flapping where they meet. It leaves out all where the other flaps too.
func (f fault) ownOutages(others []fit) (count int) {
	left := map[*flow]int{}
	for flow, share := range f.view.losing(f.fit) {
		if flow.Outages > 0 && (share == 1 || f.vague) {
			left[flow] = int(flow.Outages)
		}
	}
	for _, o := range others {
		if o.same(f.part) || o.vague && o.contains(f.part) {
			continue
		}
		for flow := range o.flows {
			if left[flow] <= 1 || o.flapping && !o.contains(f.part) {
				delete(left, flow)
			} else {
				left[flow]--
			}
		}
	}
	for _, outages := range left {
		count += outages
	}
	return count
}

// quietIntervals without a loss end a fault.
const quietIntervals = 48

// ended reports whether the fault is over: it has lost nothing for a long time, or a shorter window rules its loss out.
func (f fault) ended() (ruledOut bool) {
	for _, v := range f.view.shorter {
		v.beside(func() { ruledOut = ruledOut || v.scoreAt(f.fit) < -margin })
	}
	// One that comes and goes may just be between two outages.
	return f.newest > quietIntervals*f.view.interval || (ruledOut || f.stopped) && !f.recurs
}

// withinARepair reports whether a switch or host that the part belongs to has come back since the part last lost a probe.
// The part then looks dead only because its flows have not been probed again.
func (f fault) withinARepair() bool {
	return slices.ContainsFunc(f.wholes[:], func(whole *part) bool {
		if whole == nil {
			return false
		}
		const leastFlows = 8
		since, before := 0, 0
		for flow := range whole.flows {
			lostWithIt := flow.LastLoss > 0 && flow.LastLoss.Duration() < f.newest+2*f.view.interval
			switch cameBack := lostWithIt && flow.LastArrival > 0 && flow.LastArrival < flow.LastLoss; {
			case cameBack && flow.LastArrival.Duration() < f.newest:
				since++
			case cameBack:
				before++
			}
		}
		return since >= leastFlows && since > 8*before
	})
}

// byReach settles a dead fault among its rivals by how far traces have got since it began. Two links
// and the switch between them may carry the very same flows, but stop them at different hops.
func (f fault) byReach() fault {
	const leastLead = 8
	candidates := f.candidates()
	against := make([]int, len(candidates))
	for k, p := range candidates {
		// A dead switch may still answer, but then it does so for all flows.
		traces, stoppedBefore, stoppedAt := 0, 0, 0
		for flow := range f.view.losing(f.fit) {
			if !flow.tracedWhole() || flow.known.sure > 0 {
				continue
			}
			switch place, ok := p.placeIn(flow); {
			case p.vague || p.lower == nil:
				return f
			case ok && int(flow.Reached) == place:
				stoppedBefore++
			case ok && int(flow.Reached) == place+1 && p.upper == nil:
				stoppedAt++
			}
			traces++
		}
		against[k] = traces - max(stoppedBefore, stoppedAt)
	}
	best := slices.Index(against, slices.Min(against))
	for k, count := range against {
		if k != best && count < 3*against[best]+leastLead {
			return f
		}
	}
	f.fit, f.rivals = f.view.fit(candidates[best]), nil
	return f
}

// tracedWhole reports whether all of a flow's path is known, and it has been traced again since it began to lose.
func (f *flow) tracedWhole() bool {
	return f.cell.fits(f.Path) && !slices.Contains(f.Path, netip.Addr{}) && f.Traced > 0 && f.Traced < f.FirstLoss
}

// placeIn returns how many routers of a flow's whole path come before a switch or link above the leaves.
func (p *part) placeIn(f *flow) (place int, ok bool) {
	path := slices.Concat([]*device{f.cell.src.leaf}, f.between[:len(f.Path)-1], []*device{f.cell.dst.leaf})
	lower, upper := slices.Index(path, p.lower), slices.Index(path, p.upper)
	if p.upper == nil {
		return lower - 1, lower > 0
	}
	return min(lower, upper), lower >= 0 && upper >= 0
}
