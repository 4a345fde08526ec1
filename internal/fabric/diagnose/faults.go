package diagnose

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/fabric/track"
)

// This file has each symptom located, and reads the faults from the outages.

const (
	// deadFrom is the fitted rate from which a part is said to pass nothing.
	deadFrom = 0.9
	// leastLargeLoss is the lowest rate of a fault of large probes: what loses fewer loses small ones too, of which there are more.
	leastLargeLoss = 0.3
)

// A fault is an outage, with what it means on the map.
type fault struct {
	locate.Outage
	model *model
	// candidates has the likeliest first.
	candidates []part
	// main is the outage's.
	main locate.Fault
	// during is from its first loss to its last.
	during flows.Span
	// flaps is set where it stands for several outages. meanLoss is then its loss over all of its time, and worstLoss that of one of them.
	flaps               bool
	meanLoss, worstLoss float64
	// earlier holds the faults that its part has lately had before it.
	earlier []locate.Fault
	// tooBrief is set in a check if it is too brief or doubtful to be shown. It then accounts for no other finding.
	tooBrief bool
	// unusual is set if its mode needs the map to be wrong, and misled if traces have been found not to follow its probes.
	unusual, misled bool
	// wholeFlows is set if it is lossy, and takes all of some flows and nothing of the others: a dead part that the map has wrong.
	wholeFlows bool
	// hidden is set if it is taken to lie among the unseen switches of a bridged rail.
	hidden bool
	// byTraces is set if it is named by where traces stop.
	byTraces bool
	// witnesses are the cables of its part whose errors rise. byCounters is set if they have chosen it among candidates.
	witnesses  []*trouble
	byCounters bool
	// accounted is set if another finding stands for it: a wider fault's, or that of its part's withdrawal.
	accounted bool
}

func (f *fault) part() part { return f.candidates[0] }

func (f *fault) named() bool { return len(f.candidates) == 1 && !f.part().unmapped }

func (f *fault) dead() bool { return f.main.Rate >= deadFrom || f.byTraces }

// passesNothing reports whether a part that is on the map is dead in both directions.
func (f *fault) passesNothing() bool {
	return f.dead() && f.main.Mode == bothWays && !f.part().unmapped
}

func (f *fault) ways(yield func(*way) bool) {
	for _, flow := range f.Flows {
		if !yield(&f.model.lossy[flow.ID]) {
			return
		}
	}
}

func (d *Diagnosis) locate() {
	d.misled = d.Map.Unpinned
	d.locateLosses()
	if !d.misled && slices.ContainsFunc(d.faults, (*fault).refutesTraces) {
		// Every fit rested on them. What those left over has gone to sound parts, such as the hosts whose traces mislead most.
		d.misled, d.faults = true, nil
		d.locateLosses()
	}
	d.checkTheModel()
	d.fold()
	ofLoss := len(d.faults)
	d.locateQueues()
	for _, f := range d.faults[ofLoss:] {
		if d.misled && f.part().aboveTheLeaves() {
			f.addAllAboveTheLeaves()
		}
	}
	d.foldQueues()
}

func (d *Diagnosis) locateLosses() {
	d.small = d.gather(classify.SmallLost, false)
	known := d.solve(d.small, 0, d.locateByUDP(d.small, 0, nil))
	if d.anyLost(flows.Large) {
		large := d.gather(classify.LargeLost, false)
		d.solve(large, leastLargeLoss, append(d.locateByUDP(large, leastLargeLoss, known), known...))
	}
	if d.anyLost(flows.Rewritten) { // a switch rewrites all of a class or none
		rewritten := d.gather(classify.ClassRewritten, false)
		d.solve(rewritten, deadFrom, d.locateByUDP(rewritten, deadFrom, nil))
	}
}

// locateByUDP is for NICs whose RDMA flows cannot be traced. It takes the faults above the leaves
// that the udp flows beside them show, and that RDMA probes meet too. Those then explain the RDMA losses.
func (d *Diagnosis) locateByUDP(rdma *model, leastRate float64, known []locate.Fault) (taken []locate.Fault) {
	if !slices.ContainsFunc(d.Map.Sessions, func(s *topology.Session) bool { return s.BesideRDMA }) {
		return nil
	}
	udp, before := d.gather(rdma.symptom, true), len(d.faults)
	if rdma == d.small {
		d.udp = udp
	}
	if len(rdma.lossy) == 0 {
		return nil
	}
	all, parts := d.solve(udp, leastRate, known), rdma.problem(d.Map).Parts
	shared := func(f locate.Fault) bool {
		p := udp.parts[f.Part]
		return p.aboveTheLeaves() && !p.unmapped && parts[f.Part].Modes[f.Mode].Lost(f.Start, f.End) > 0
	}
	d.faults = append(d.faults[:before], slices.DeleteFunc(d.faults[before:], func(f *fault) bool { return !shared(f.main) })...)
	return slices.DeleteFunc(all, func(f locate.Fault) bool { return !shared(f) })
}

// anyLost reports whether enough probes of a kind have lately been lost to look for a fault.
func (d *Diagnosis) anyLost(kind flows.Kind) bool {
	const strays = 2
	lately := d.clock.span(d.clock.exact, len(d.clock.bins)-1)
	return slices.ContainsFunc(d.Map.Sessions, func(s *topology.Session) bool {
		lost := 0
		for _, b := range s.Series[kind] {
			for i := 0; i < len(b.Runs) && b.Shift(s.From.Flows.Skew).Overlaps(lately); i++ {
				lost += int(b.Runs[i].Lost) * int(b.Runs[i].Count)
			}
		}
		return lost > strays
	})
}

func (d *Diagnosis) solve(mo *model, leastRate float64, known []locate.Fault) []locate.Fault {
	if len(mo.lossy) == 0 {
		return nil
	}
	problem := mo.problem(d.Map)
	problem.LeastRate, problem.Known, problem.Recent = leastRate, known, d.clock.ago(track.QuietIntervals+1)
	problem.Background = mo.background
	if d.Final || d.anyLost(flows.Outages) {
		problem.Recent = 0
	}
	solution := problem.Solve()
	if !d.Final { // a check answers for all of its time
		mo.noteRepairs(problem, solution)
	}
	for _, o := range solution.Outages {
		f := &fault{Outage: o, model: mo, main: o.Main(), during: d.clock.span(o.Start(), o.LastLoss), candidates: []part{mo.parts[o.Part()]}}
		f.unusual = problem.Parts[f.main.Part].IsUnusual(f.main.Mode)
		f.wholeFlows = f.losesWholeFlows()
		f.earlier = d.earlierFaults(&o, solution.Faults)
		for _, rival := range o.Rivals {
			f.addCandidate(mo.parts[rival])
		}
		f.foldCables()
		f.narrowByTraces()
		d.addOffTheMap(f)
		d.chooseByCounters(f)
		if d.Self == "" || f.touches(d.Self) {
			d.faults = append(d.faults, f)
		}
	}
	return solution.Faults
}

// noteRepairs finds the counts that say nothing of now.
func (mo *model) noteRepairs(problem *locate.Problem, solution locate.Solution) {
	mo.repairedGroups, mo.repairedFlows = map[*locate.Group]int{}, map[*locate.Flow]int{}
	for _, f := range solution.Faults {
		if slices.ContainsFunc(solution.Outages, func(o locate.Outage) bool { return !o.Over && slices.Contains(o.Faults, f) }) {
			continue
		}
		// The round that it ended in may have been taken for sound.
		after := max(f.End+1, min(mo.clock.at(mo.clock.bins[f.End].To.Add(mo.clock.Interval))+1, problem.Bins-1))
		for _, term := range problem.Parts[f.Part].Modes[f.Mode] {
			if term.Share == 1 {
				mo.repairedGroups[term.Group] = max(mo.repairedGroups[term.Group], after)
			}
			for _, flow := range term.Group.Lossy {
				if flow.LostIn(0, after-1) > 0 {
					mo.repairedFlows[flow] = max(mo.repairedFlows[flow], after)
				}
			}
		}
	}
}

func (f *fault) touches(node string) bool {
	for w := range f.ways {
		if w.src.Node == node || w.dst.Node == node {
			return true
		}
	}
	return false
}

// sightingsOfFlows returns one for each outage, or for all those of a part that flaps.
func (d *Diagnosis) sightingsOfFlows() (sightings []track.Sighting) {
	for _, f := range d.foldFlapping() {
		s := track.Sighting{Finding: d.finding(f), LastLoss: f.during.To.UTC(), Over: f.Over && !d.perhapsRoutedAround(f), Doubtful: !f.Sure}
		if d.Final && f.Over && f.model.symptom != classify.Queued { // a check answers for all of its time
			s.Over = false
			s.Summary += " It stopped doing so during the check."
		}
		if f.Fading && !f.flaps && !d.Final && f.model.symptom.Loses() {
			s.Fading = true
			s.Summary += " It has lately lost less, and may have stopped."
		}
		s.Witnesses, s.Settled = witnessesOf(s.Finding), d.Final
		f.tooBrief = d.Final && !s.Lasted(d.design.interval)
		sightings = append(sightings, s)
	}
	return foldRewrites(sightings)
}
