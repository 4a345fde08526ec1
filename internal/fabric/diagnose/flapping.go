package diagnose

import (
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/fabric/track"
)

// This file makes one fault of a part's outages, if they are many. Each may be too brief to be shown by itself.

const (
	// A part flaps if it has had flappingOutages that were heavy or brief. A heavy one loses at least outageRate.
	flappingOutages, outageRate = 3, 0.5
	// sureOutages of them must be sure, and name the part if it is to be named.
	sureOutages = 2
	// flappingIntervals is how far back earlier outages count for a brief one. Counts that are older are too coarse to part them.
	flappingIntervals = 120
)

// foldFlapping returns the faults that nothing accounts for, with one in the place of all outages of a part that flaps.
func (d *Diagnosis) foldFlapping() (folded []*fault) {
	rest := slices.DeleteFunc(slices.Clone(d.faults), func(f *fault) bool { return f.accounted })
	join := func(like *fault, outages []*fault) {
		folded = append(folded, d.joinOutages(like, outages))
		rest = slices.DeleteFunc(rest, func(o *fault) bool { return slices.Contains(outages, o) })
	}
	for _, named := range []bool{true, false} { // a named part also takes the outages that only have it as a candidate
		for _, f := range slices.Backward(d.faults) {
			if f.named() != named || !slices.Contains(rest, f) {
				continue
			}
			if outages := d.flapsOf(f, rest); outages != nil {
				join(f, outages)
			}
		}
	}
	for _, f := range slices.Backward(d.faults) {
		if !slices.Contains(rest, f) {
			continue
		}
		if outages := d.untriedFlapsOf(f, rest); outages != nil {
			join(d.tryBlips(f, outages), outages)
		}
	}
	for _, f := range rest {
		if f.flappedUntimed() {
			f.flaps, f.meanLoss, f.worstLoss = true, f.main.Rate, 1
		}
	}
	return append(folded, rest...)
}

// flapsOf returns the outages that may be of a fault's part, or nil if they are too few.
func (d *Diagnosis) flapsOf(f *fault, faults []*fault) (outages []*fault) {
	if !f.Sure || f.model.symptom != classify.SmallLost {
		return nil
	}
	sure := 0
	for _, o := range faults {
		shared := slices.ContainsFunc(o.candidates, func(p part) bool { return slices.Contains(f.candidates, p) })
		if o.model != f.model || !shared || o.Sure && o.named() && !f.named() {
			continue
		}
		if o.main.Rate >= outageRate || d.isBlip(o) {
			outages = append(outages, o)
			if o.Sure && o.named() == f.named() {
				sure++
			}
		}
	}
	var times []locate.Fault
	for _, o := range outages {
		times = append(times, locate.Fault{Start: o.Start(), End: o.LastLoss})
	}
	if inTurn(times) >= flappingOutages && sure >= sureOutages {
		return outages
	}
	// An outage that lasts is an episode by itself, so only a blip needs the past.
	if slices.Contains(outages, f) && d.isBlip(f) && inTurn(append(times, f.earlier...)) >= flappingOutages {
		return outages
	}
	return nil
}

// untriedFlapsOf returns the blips of a fault's part that were too brief to be sure of, or nil if they are too few.
// Each has been worth its prior, and chance does not give one part so many.
func (d *Diagnosis) untriedFlapsOf(f *fault, faults []*fault) []*fault {
	if f.Carriers == nil || f.model.symptom != classify.SmallLost || !d.isBlip(f) {
		return nil
	}
	blips := slices.DeleteFunc(slices.Clone(f.earlier), func(o locate.Fault) bool { return !d.wasBrief(o) })
	if inTurn(append(blips, f.main)) < flappingOutages {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(faults), func(o *fault) bool {
		return o != f && (o.model != f.model || o.Part() != f.Part() || !o.Over || !d.wasBrief(o.main))
	})
}

// wasBrief reports whether a fault has lost no more than a blip would. An old one is spread over a long bin, at a lower rate.
func (d *Diagnosis) wasBrief(f locate.Fault) bool {
	during := d.clock.span(f.Start, f.End)
	return f.Rate*during.To.Sub(during.From).Seconds() < d.holdDown(false).Seconds()
}

func (d *Diagnosis) holdDown(named bool) time.Duration {
	return track.HoldDown(classify.KindPathLossy, named, d.design.interval)
}

// isBlip reports whether a fault has ended too soon to be shown. What a wider one leaves of itself at the same time is none.
func (d *Diagnosis) isBlip(f *fault) bool {
	return f.Over && f.during.To < f.during.From.Add(d.holdDown(f.named())) && !slices.ContainsFunc(d.faults, func(o *fault) bool {
		return len(o.Flows) > len(f.Flows) && o.during.Overlaps(f.during) && o.main.Rate > f.main.Rate
	})
}

// inTurn counts the stretches of time that some faults make up. Those of one time that share a candidate are no flaps.
func inTurn(faults []locate.Fault) (count int) {
	last := 0
	for _, f := range slices.SortedFunc(slices.Values(faults), func(a, b locate.Fault) int { return a.Start - b.Start }) {
		if count == 0 || f.Start > last+1 {
			count++
		}
		last = max(last, f.End)
	}
	return count
}

// earlierFaults returns those that an outage's part has had before it, as far back as they count for flapping.
func (d *Diagnosis) earlierFaults(o *locate.Outage, all []locate.Fault) (earlier []locate.Fault) {
	from := d.clock.ago(flappingIntervals)
	for _, f := range all {
		if f.Part == o.Part() && f.End >= from && f.End < o.Start() {
			earlier = append(earlier, f)
		}
	}
	return earlier
}

// joinOutages returns a fault like one of them, for the time of all. Unless that one is named, it has all their candidates.
func (d *Diagnosis) joinOutages(like *fault, outages []*fault) *fault {
	all, down := *like, 0.0
	all.flaps, all.Flows, all.candidates = true, nil, slices.Clone(like.candidates)
	lately := d.clock.bins[d.clock.exact].From
	for _, o := range outages {
		all.during = flows.Span{From: min(all.during.From, o.during.From), To: max(all.during.To, o.during.To)}
		all.Over, all.Flows = all.Over && o.Over, append(all.Flows, o.Flows...)
		all.worstLoss = max(all.worstLoss, o.main.Rate)
		down += o.main.Rate * float64(max(0, o.during.To-max(o.during.From, lately)))
		for i := 0; i < len(o.candidates) && !like.named(); i++ {
			all.addCandidate(o.candidates[i])
		}
	}
	from := max(all.during.From, lately)
	if len(like.earlier) >= len(outages) { // it began before these
		from = lately
	}
	all.meanLoss = down / float64(d.clock.Now-from)
	return &all
}

// flappedUntimed reports whether a fault of a run of version 1 lost whole bursts again and again, which random loss does not.
func (f *fault) flappedUntimed() bool {
	const leastShare = 0.8
	if !f.named() || f.dead() || f.model.symptom != classify.SmallLost {
		return false
	}
	bursts, outages := f.count(flows.Outages, func(w *way) []int { return []int{w.flow} })
	return outages > flappingOutages && float64(outages) > leastShare*float64(bursts)
}
