package diagnose

import (
	"math"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file is for loss that lasts only moments. Blips that keep step with the rounds meet the same few nodes each time,
// and all other nodes' probes seem to clear the parts that they share. Only probes that left in one burst with a lost one can.

// tryBlips returns a fault that is sure, with the rivals that its blips leave it. Above the leaves, where the map
// may be wrong and a few bursts cannot show that, those are all parts that may carry its flows.
func (d *Diagnosis) tryBlips(f *fault, blips []*fault) *fault {
	rivals := slices.Sorted(slices.Values(f.Carriers))
	if !f.part().aboveTheLeaves() {
		if inBursts, upheld := d.tryBursts(f, blips); upheld {
			rivals = inBursts
		}
	}
	tried := *f
	tried.Sure, tried.candidates = true, slices.Clone(f.candidates)
	for _, rival := range rivals {
		tried.addCandidate(f.model.parts[rival])
	}
	return &tried
}

// askForSteadyLoss gives a lossy fault the rivals that its bursts leave it, if it is blips that the search has run together.
func (d *Diagnosis) askForSteadyLoss(f *fault) {
	if f.model != d.small || f.dead() || !f.Sure || !d.skipsRounds(f) {
		return
	}
	rivals, _ := d.tryBursts(f, []*fault{f})
	ways := slices.Collect(f.ways)
	for _, rival := range rivals {
		if p := f.model.parts[rival]; slices.ContainsFunc(ways, p.mayCarry) {
			f.addCandidate(p)
		}
	}
}

// skipsRounds reports whether a fault's flows have lately had far more rounds with no loss than chance allows.
func (d *Diagnosis) skipsRounds(f *fault) bool {
	first := max(f.Start(), d.clock.exact)
	var all snapshot.Losses
	var rounds [locate.MostBins]snapshot.Losses
	for _, flow := range f.Flows {
		for _, s := range flow.Samples {
			if bin := int(s.Bin); bin >= first && bin <= f.LastLoss {
				probes := snapshot.Losses{int(s.Passed + s.Lost), int(s.Lost)}
				round := d.clock.bins[bin].From.Sub(d.clock.bins[first].From) / d.clock.Interval
				rounds[round], all = rounds[round].Add(probes), all.Add(probes)
			}
		}
	}
	var probed, skipped, expected float64
	for _, round := range rounds {
		if round.Sent() == 0 {
			continue
		}
		probed++
		expected += math.Pow(1-float64(all.Lost())/float64(all.Sent()), float64(round.Sent()))
		if round.Lost() == 0 {
			skipped++
		}
	}
	if skipped <= expected {
		return false
	}
	_, refuted := locate.Refutes(skipped, probed-skipped, expected/probed)
	return refuted
}

// tryBursts locates the losses in the bursts of some faults. If that upholds one's part, it returns its rivals there,
// and else all parts that may be at fault.
func (d *Diagnosis) tryBursts(f *fault, of []*fault) (rivals []int, upheld bool) {
	for _, o := range d.gatherBurstsOf(of).problem(d.Map).Solve().Outages {
		if o.Part() == f.Part() && o.Sure {
			return o.Rivals, true
		}
		rivals = append(append(rivals, o.Part()), o.Rivals...)
	}
	return rivals, false
}

// gatherBurstsOf takes only the bursts in which some faults have lost probes, as one long bin.
func (d *Diagnosis) gatherBurstsOf(faults []*fault) *model {
	losing := map[*topology.Session]map[int][]flows.Span{}
	for _, f := range faults {
		for w := range f.ways {
			if losing[w.session] == nil {
				losing[w.session] = map[int][]flows.Span{}
			}
			losing[w.session][w.flow] = append(losing[w.session][w.flow], f.during.Shift(-w.session.From.Flows.Skew))
		}
	}
	g := d.newGatherer(classify.SmallLost)
	g.clock = &clock{Scale: d.clock.Scale, bins: []flows.Span{{From: d.clock.Oldest(), To: d.clock.Now}}, exact: 1}
	for _, s := range d.Map.Sessions {
		if times := losing[s]; times != nil {
			g.session = s
			g.add(slices.DeleteFunc(slices.Clone(s.Series[flows.Small]), func(b flows.Burst) bool { return !losesAtOneOf(b, times) }))
		}
	}
	return g.model
}

// losesAtOneOf reports whether a burst is of one moment, and has lost a probe of some flow at one of that flow's times.
func losesAtOneOf(b flows.Burst, times map[int][]flows.Span) bool {
	if b.From != b.To {
		return false
	}
	for _, r := range b.Runs {
		for flow := int(r.First); r.Lost > 0 && flow < r.End(); flow++ {
			if slices.ContainsFunc(times[flow], b.Overlaps) {
				return true
			}
		}
	}
	return false
}
