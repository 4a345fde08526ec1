package measure

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file probes the classes other than the jobs', at a low rate. A flow that has lost a probe in one class is tried
// again in that class and in a control. ECMP does not hash the class, so both take one path.

const (
	// mostTrials is for each peer and round.
	mostTrials = 24
	// trialIntervals is for how long a trial counts.
	trialIntervals = 6
)

type otherClass struct {
	probe.Class
	// control is set for class 0 where nobody has asked for it, whose own losses are no fault.
	control bool
	total   snapshot.Tally
}

// SetClasses takes those to probe, the jobs' first. Class 0 is added as a control.
func (pr *Prober) SetClasses(classes []classify.Class) {
	before := pr.otherClasses
	pr.Class, pr.otherClasses = probe.Class{SL: classes[0].SL, TClass: classes[0].TClass}, nil
	for i, c := range slices.Concat(classes[1:], []classify.Class{{}}) {
		other := otherClass{Class: probe.Class{SL: c.SL, TClass: c.TClass}, control: i == len(classes)-1}
		same := func(o otherClass) bool { return o.Class == other.Class }
		if k := slices.IndexFunc(before, same); k >= 0 {
			other.total = before[k].total
		}
		if other.Class != pr.Class && !slices.ContainsFunc(pr.otherClasses, same) {
			pr.otherClasses = append(pr.otherClasses, other)
		}
	}
}

// ClassTotals returns the counts of the other classes' samples.
func (pr *Prober) ClassTotals() (totals []snapshot.ClassTally) {
	for _, c := range pr.otherClasses {
		totals = append(totals, snapshot.ClassTally{TClass: c.TClass, SL: c.SL, Tally: c.total})
	}
	return totals
}

// classTrials holds a peer's probes that are on their way, and what earlier ones have shown.
type classTrials struct {
	// batch starts with pairs of a probe and its control. The rest are samples.
	batch *probe.Batch
	pairs int
	sent  time.Time
	done  []doneTrial
}

type doneTrial struct {
	classify.ClassTrial
	at time.Time
}

// CompareClasses takes in the probes of its last call, and sends the next. It waits for no echo.
func (pr *Prober) CompareClasses(ctx context.Context) {
	for _, peer := range pr.Peers {
		t := &peer.classes
		if t.batch != nil && time.Since(t.sent) < pr.Timeout {
			continue
		}
		suspects := pr.takeTrials(peer)
		m := peer.flowMatrix()
		if len(pr.otherClasses) == 0 || !peer.Live() || !m.fits(pr.Rails, peer) {
			continue
		}
		var probes []probe.Probe
		for _, p := range spreadOut(append(suspects, m.lastLost(pr.Timeout/2)...), pr.rounds) {
			control := p
			control.Class = (probe.Class{})
			if p.Class != pr.Class {
				control.Class = pr.Class
			}
			if p.Src < m.rows && p.Dst < m.columns && m.cells[m.index(p.Pair)].probed && p.Class != control.Class {
				probes = append(probes, p, control)
			}
		}
		t.pairs, t.sent = len(probes)/2, time.Now()
		t.batch = peer.session.NewBatch(m.method.Name(), pr.Rails, peer.Advert, append(probes, pr.samples(m)...))
		m.method.Send(ctx, t.batch)
	}
}

// samples returns one probe from each rail in each other class, on a cell that passes.
func (pr *Prober) samples(m *matrixState) (probes []probe.Probe) {
	for _, class := range pr.otherClasses {
		for src := 0; src < m.rows && m.columns > 0; src++ {
			for step := range m.columns {
				if c := &m.cells[m.index(classify.Pair{Src: src, Dst: (src + pr.rounds + step) % m.columns})]; c.probed &&
					c.result == classify.Pass {
					probes = append(probes, c.probeIn(probe.Flow(pr.rounds+pr.rounds/m.columns), class.Class))
					break
				}
			}
		}
	}
	return probes
}

// lastLost returns the small probes of the last round that got no echo.
func (m *matrixState) lastLost(patience time.Duration) (lost []probe.Probe) {
	if len(m.open) == 0 {
		return nil
	}
	for _, b := range m.open[len(m.open)-1].bursts {
		for i, o := range b.Outcomes(patience) {
			if p := b.Probes[i]; o.Reason == classify.Timeout && p.Size == 0 && b.credible(p.Pair) {
				lost = append(lost, p)
			}
		}
	}
	return lost
}

// spreadOut takes no more probes than are tried, evenly from all.
func spreadOut(probes []probe.Probe, round int) (taken []probe.Probe) {
	count := min(len(probes), mostTrials)
	for i := range count {
		taken = append(taken, probes[(round+i*len(probes)/count)%len(probes)])
	}
	return taken
}

// takeTrials closes the batch, and returns the probes of other classes that were lost.
func (pr *Prober) takeTrials(peer *Peer) (suspects []probe.Probe) {
	t, logged := &peer.classes, peer.flows
	if t.batch == nil {
		return nil
	}
	b, outcomes := t.batch, t.batch.Outcomes(0)
	b.Close()
	t.batch = nil
	var ofJobs []flows.Probe
	for i, p := range b.Probes {
		k := slices.IndexFunc(pr.otherClasses, func(o otherClass) bool { return o.Class == p.Class })
		lost, isTrial := !outcomes[i].Echoed, i < 2*t.pairs
		if outcomes[i].Result == classify.Unknown || isTrial && (i%2 == 1 || outcomes[i+1].Result == classify.Unknown) {
			continue
		}
		if isTrial {
			control := b.Probes[i+1].Class
			trial := classify.ClassTrial{
				Src: p.Src, Dst: p.Dst, Class: classify.Class{TClass: p.Class.TClass, SL: p.Class.SL},
				Control: classify.Class{TClass: control.TClass, SL: control.SL}, Tries: 1,
			}
			lost = lost && outcomes[i+1].Echoed
			if lost {
				trial.OnlyControl = 1
			}
			if m := logged.matrix; p.Class == pr.Class && m != nil && p.Src < m.rows && p.Dst < m.columns {
				ofJobs = append(ofJobs, flows.Probe{Flow: logged.Flow(m.index(p.Pair), p.Flow.Out()), Lost: lost})
			}
			t.done = append(t.done, doneTrial{trial, time.Now()})
		} else if k >= 0 {
			pr.otherClasses[k].total.Sent++
			if lost {
				pr.otherClasses[k].total.Lost++
			}
		}
		if lost && k >= 0 && !pr.otherClasses[k].control {
			suspects = append(suspects, p)
		}
	}
	if ofJobs != nil {
		logged.Record(flows.ClassTrials, pr.Clock.At(t.sent), ofJobs)
	}
	return suspects
}

// sum forgets the trials from before a while, and adds up the others by cell and class.
func (t *classTrials) sum(while time.Duration) (sums []classify.ClassTrial) {
	t.done = slices.DeleteFunc(t.done, func(d doneTrial) bool { return time.Since(d.at) > while })
	for _, d := range t.done {
		if k := slices.IndexFunc(sums, func(s classify.ClassTrial) bool {
			return s.Src == d.Src && s.Dst == d.Dst &&
				s.Class == d.Class
		}); k >= 0 {
			sums[k].Tries, sums[k].OnlyControl = sums[k].Tries+1, sums[k].OnlyControl+d.OnlyControl
		} else {
			sums = append(sums, d.ClassTrial)
		}
	}
	slices.SortFunc(sums, func(a, b classify.ClassTrial) int { return cmp.Or(a.Src-b.Src, a.Dst-b.Dst) })
	return sums
}
