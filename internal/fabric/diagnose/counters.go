package diagnose

import (
	"fmt"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/subnet"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/fabric/track"
)

// This file hears a subnet's counters as a second witness. They choose among the probes' candidates, and clear none.

// A trouble is what the counters show of one cable.
type trouble struct {
	subnet.Trouble
	cable capturedCable
}

func (d *Diagnosis) readCounters() {
	state := d.Map.Subnets()
	if state == nil {
		return
	}
	d.doubts = state.Doubts(d.reading.Captures, d.reading.Time)
	byCable := map[*subnet.Cable][]subnet.Trouble{}
	for _, t := range state.Troubles() {
		byCable[t.Cable] = append(byCable[t.Cable], t)
	}
	for c := range d.capturedCables {
		for _, t := range byCable[c.Cable] {
			if !c.Flaps() {
				d.troubles = append(d.troubles, &trouble{t, c})
			}
		}
	}
}

// erring returns the cables of a part whose errors have risen in some time.
func (d *Diagnosis) erring(p part, during flows.Span) (erring []*trouble) {
	for _, t := range d.troubles {
		own := p.includes(t.cable.part)
		if p.isSwitch() {
			own = t.cable.lower == p.lower || t.cable.upper == p.lower || t.cable.host != nil && t.cable.host.Leaf == p.lower
		}
		if own && t.Kind == classify.KindLinkErrors && during.Overlaps(flows.Span{From: flows.At(t.Since), To: flows.At(t.Until)}) {
			erring = append(erring, t)
		}
	}
	return erring
}

func (p part) isSwitch() bool { return p.lower != nil && p.upper == nil && !p.unmapped }

// chooseByCounters names the one candidate that has errors. A switch must have them on many cables.
func (d *Diagnosis) chooseByCounters(f *fault) {
	const fewest, oneIn = 2, 4
	if !f.model.symptom.Loses() || len(d.troubles) == 0 {
		return
	}
	chosen := &fault{}
	for _, p := range f.candidates {
		switch erring := d.erring(p, f.during); {
		case p.unmapped && p.lower == nil: // any cable at all would do
		case !p.isSwitch():
			for _, t := range erring {
				chosen.addCandidate(t.cable.part)
			}
		case len(erring) >= fewest && oneIn*len(erring) >= len(p.lower.Ports)+len(topology.Element{Switch: p.lower}.Cables()):
			chosen.addCandidate(p)
		}
	}
	if len(chosen.candidates) != 1 {
		return
	}
	f.byCounters = !f.named()
	f.candidates, f.witnesses, f.unusual = chosen.candidates, d.erring(chosen.part(), f.during), false
}

// speaksFor reports whether a fault is shown, with a cable's errors as its evidence.
func (d *Diagnosis) speaksFor(f *fault, t *trouble) bool {
	if !slices.Contains(f.witnesses, t) || f.Over || f.accounted {
		return false
	}
	s := track.Sighting{Finding: d.finding(f), LastLoss: f.during.To.UTC(), Doubtful: !f.Sure}
	return s.Lasted(d.design.interval)
}

// counted returns a sentence on what the counters add, with a space before it.
func (f *fault) counted() string {
	switch len(f.witnesses) {
	case 0:
		return ""
	case 1:
		return " " + f.witnesses[0].Summary
	default:
		return fmt.Sprintf(" Errors rise on %d of its cables.", len(f.witnesses))
	}
}
