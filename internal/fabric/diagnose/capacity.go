package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file finds lost capacity, and puts it into words.

// losing reports whether a fault has taken probes in the last rounds. Routes then still lead into it.
func (d *Diagnosis) losing(f *fault) bool {
	const rounds = 2
	return !f.Over && f.LastLoss >= d.clock.ago(rounds)
}

func (d *Diagnosis) findWithdrawals() {
	if d.Self != "" { // one node's traces are too few
		return
	}
	var dead []topology.Element
	var killing []*fault
	for _, f := range d.faults {
		if f.model.symptom != classify.SmallLost || !d.losing(f) || !f.dead() && !f.misled {
			continue
		}
		killing = append(killing, f)
		if f.named() && !f.unusual {
			dead = append(dead, f.part().elements()...)
		}
	}
	d.withdrawn, d.returned = d.Map.Withdrawals(d.clock.Now, !d.mapping && !d.partial, dead, func(e topology.Element) bool {
		return slices.ContainsFunc(killing, func(f *fault) bool { return f.mayBe(partOf(e)) })
	})
	// Where traces stop is one fault's doing, and the widest has the first claim.
	for _, f := range slices.SortedStableFunc(slices.Values(d.faults), func(a, b *fault) int { return len(b.Flows) - len(a.Flows) }) {
		d.holdAgainstWithdrawals(f)
		d.addInSeries(f)
		d.nameByTraces(f)
		for _, w := range d.withdrawn {
			f.accounted = f.accounted || d.endsIn(f, w)
		}
	}
	forgotten := d.clock.bins[d.clock.exact].From.Add(-topology.ConvergenceTime) // no blip is that old
	d.returned = slices.DeleteFunc(d.returned, func(w topology.Withdrawal) bool { return w.Ended < forgotten })
	for _, w := range slices.Concat(d.withdrawn, d.returned) {
		for _, f := range d.faults {
			f.accounted = f.accounted || d.isConvergence(f, w)
		}
	}
}

// isConvergence reports whether a blip came while routing took a part out or put it back. Routers do not all change at once,
// so flows are then lost for a moment at parts that are sound, and on paths that no trace has seen.
func (d *Diagnosis) isConvergence(f *fault, w topology.Withdrawal) bool {
	leaving := flows.Span{From: w.Since, To: w.Found}
	returning := flows.Span{From: w.Ended.Add(-topology.ConvergenceTime), To: w.Ended.Add(topology.ConvergenceTime)}
	if !f.during.Overlaps(leaving) && !f.during.Overlaps(returning) {
		return false
	}
	notRouted := f.Sure && f.named() && !f.part().aboveTheLeaves()
	return !notRouted && f.model.symptom == classify.SmallLost && d.isBlip(f) &&
		slices.ContainsFunc(w.Candidates, func(e topology.Element) bool { return f.isBelow(partOf(e)) })
}

// endsIn reports whether a fault's losses have stopped because routing has taken its part out.
func (d *Diagnosis) endsIn(f *fault, w topology.Withdrawal) bool {
	return !d.losing(f) && slices.ContainsFunc(w.Candidates, func(e topology.Element) bool {
		p := partOf(e)
		return f.mayBe(p) && (f.named() || f.during.From < w.Found && f.during.To > w.Since)
	})
}

// perhapsRoutedAround reports whether a dead part has stopped losing probes, and nothing has yet shown that flows still come to it.
func (d *Diagnosis) perhapsRoutedAround(f *fault) bool {
	if d.Self != "" || !f.dead() || f.flaps || f.model.symptom != classify.SmallLost || len(f.part().elements()) == 0 {
		return false
	}
	diedAgain := slices.ContainsFunc(d.faults, func(o *fault) bool {
		samePart := o.part() == f.part() || o.Part() == f.Part() // traces may have given the later outage to a neighbour
		return samePart && o.dead() && o.Start() > f.End()
	})
	crossed := slices.ContainsFunc(f.part().elements(), func(e topology.Element) bool { return e.Crossed() > f.during.To })
	return !diedAgain && !crossed
}

func (d *Diagnosis) withdrawalFinding(w topology.Withdrawal) classify.Finding {
	first, kind := partOf(w.Candidates[0]), classify.KindLinkWithdrawn
	if !slices.ContainsFunc(w.Candidates, func(e topology.Element) bool { return e.Cable != nil }) {
		kind = classify.KindSwitchWithdrawn
	}
	f := classify.NewFinding(kind, "")
	if w.Since != 0 {
		f.Since = w.Since.UTC().Truncate(time.Second)
	}
	left := d.capacityUnder(first)
	f.CapacityLost = 1 - float64(left.present)/float64(max(1, left.expected))
	if 2*left.present <= left.expected {
		f.Severity = classify.Critical
	}
	switch {
	case w.Candidates[0].Captured():
		d.blame(&f, first)
		describeGone(&f, w.Candidates[0], left)
	case len(w.Candidates) == 1:
		d.blame(&f, first)
		f.Summary = fmt.Sprintf("%s should be there, and carries no flow. %s%s", first.subject(), left.sentence(), first.ends())
	default:
		f.Tier = classify.TierUnknown
		for _, e := range w.Candidates {
			f.Candidates = append(f.Candidates, e.Part())
		}
		f.Summary = "Several parts should be there, and carry no flow. The same flows would cross them all, so any one of them may be out. " +
			left.sentence()
	}
	return f
}

// describeGone is for a part that a capture lacks.
func describeGone(f *classify.Finding, e topology.Element, left capacity) {
	p, what, check := partOf(e), "has gone from the subnet", "Check both ports with iblinkinfo, and then the cable and its optics."
	if e.Presence() == nil {
		what = "should be there, and is not in the capture"
	}
	if e.Cable == nil {
		check = "Check that the switch has power and is running."
	}
	f.Summary = fmt.Sprintf("%s %s. %s%s", p.subject(), what, left.sentence(), p.ends())
	f.NextStep = check + " The finding ends when a capture has it again. If it is out for good, name it in --fabric.removed."
	if p.tier == classify.TierLeaf {
		f.Summary, f.CapacityLost = fmt.Sprintf("The leaf %s %s, or has lost all of its uplinks.", p.lower.Label(), what), 1
	}
}

// A capacity is the uplinks of one leaf, or those of all spines of a pod.
type capacity struct {
	present, expected int
	owner             string
}

func (c capacity) sentence() string {
	return fmt.Sprintf("%s left with %d of %d uplinks.", c.owner, c.present, c.expected)
}

// capacityUnder returns the lowest that a withdrawn part leaves.
func (d *Diagnosis) capacityUnder(p part) (lowest capacity) {
	lowers := p.lower.Below
	if p.upper != nil {
		lowers = []*topology.Switch{p.lower}
	}
	alike := 0
	for _, lower := range lowers {
		c := d.capacityOf(lower)
		switch {
		case lower.Unread || c.expected == 0:
		case lowest.expected == 0 || c.present*lowest.expected < lowest.present*c.expected:
			lowest, alike = c, 1
		case c.present == lowest.present && c.expected == lowest.expected:
			alike++
		}
	}
	if alike > 1 && lowers[0].Tier == classify.TierLeaf {
		lowest.owner = fmt.Sprintf("%d leaves are each", alike)
	}
	return lowest
}

func (d *Diagnosis) capacityOf(s *topology.Switch) capacity {
	c, switches := capacity{owner: "The leaf " + s.Label() + " is"}, []*topology.Switch{s}
	if s.Tier != classify.TierLeaf && len(s.Below) > 0 {
		c.owner, switches = "The spines of a pod are", s.Below[0].Above
	}
	for _, one := range switches {
		for _, l := range one.Uplinks {
			for _, cable := range l.Expected() {
				c.expected++
				if cable.State != snapshot.CableWithdrawn && !d.amongWithdrawn(cable) {
					c.present++
				}
			}
		}
	}
	return c
}

// amongWithdrawn reports whether a cable, or the switch above it, is a candidate. It carries no flow either way.
func (d *Diagnosis) amongWithdrawn(c *topology.Cable) bool {
	return slices.ContainsFunc(d.withdrawn, func(w topology.Withdrawal) bool {
		return slices.Contains(w.Candidates, topology.Element{Cable: c}) ||
			slices.Contains(w.Candidates, topology.Element{Switch: c.Link.Upper})
	})
}
