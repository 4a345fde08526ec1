package audit

import (
	"cmp"
	"errors"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// This file gives the fleet what has been read.

// Captures returns all that the fleet follows. It may be called once, in the place of Result.
func (a *Auditor) Captures() (*snapshot.Captures, error) {
	if len(a.captures) == 0 && a.dated == 0 {
		return nil, errors.New("it holds no switch; give the output of ibnetdiscover")
	}
	f := a.joinCaptures()
	a.judge(f)
	captures, short := a.describe(f), map[string]bool{}
	byTheFleet := []classify.Kind{classify.KindLinkDegraded, classify.KindUplinksUneven, classify.KindCaptureCut, classify.KindPlanDiffers}
	aboveTheLeaves := []classify.Tier{classify.TierLink, classify.TierSpine, classify.TierCore}
	for _, found := range a.result.Findings {
		if found.Kind == classify.KindUplinksUneven && found.Severity == classify.Warning {
			short[found.Suspect] = true
		}
		if !slices.Contains(byTheFleet, found.Kind) && !slices.Contains(aboveTheLeaves, found.Tier) && found.Severity != classify.Info {
			captures.Findings = append(captures.Findings, found)
		}
	}
	for _, t := range captures.Topologies {
		for i, s := range t.Switches {
			t.Switches[i].Short = short[s.Name]
		}
	}
	captures.Notes = a.unread
	return captures, nil
}

// describe takes the fabric of the last captures. Each earlier one is described by itself.
func (a *Auditor) describe(last *fabric) *snapshot.Captures {
	out, described := &snapshot.Captures{Counters: slices.Clone(a.counters), Time: a.newest}, map[*capture]snapshot.Topology{}
	for i, one := range last.split() {
		one.describe(described, i == 0)
	}
	for _, c := range a.captures {
		if _, known := described[c]; !known && !c.cut {
			earlier := &fabric{byGUID: map[uint64]*node{}, tier: map[*node]int{}}
			earlier.add(c)
			earlier.nameSwitches()
			earlier.describe(described, true)
		}
		t := described[c]
		if c.cut {
			t = snapshot.Topology{Cut: true}
		}
		t.Time = c.time
		out.Topologies = append(out.Topologies, t)
	}
	// Files that are given in the wrong order must not turn a repair into a fault.
	slices.SortStableFunc(out.Topologies, func(x, y snapshot.Topology) int { return x.Time.Compare(y.Time) })
	slices.SortStableFunc(out.Counters, func(x, y snapshot.CounterReading) int { return x.Time.Compare(y.Time) })
	return out
}

// describe gives rails only to the largest fabric, as a host has one rail 0.
func (f *fabric) describe(into map[*capture]snapshot.Topology, withRails bool) {
	clear(f.tier)
	f.rank()
	h, norms := findHosts(f.adapters, nil), f.norms()
	for _, c := range f.captures {
		var t snapshot.Topology
		for _, s := range c.nodes {
			if s.kind != switchNode {
				continue
			}
			t.Switches = append(t.Switches, snapshot.CapturedSwitch{GUID: guidText(s.guid), Name: s.name, Level: cmp.Or(f.tier[s], 2)})
			for _, l := range s.links {
				if !f.listedFrom(s, l) {
					continue
				}
				cable := describeCable(s, l, h, norms)
				if !withRails {
					cable.Rail = nil
				}
				t.Cables = append(t.Cables, cable)
			}
		}
		into[c] = t
	}
}

func describeCable(s *node, l link, h hosts, n norms) snapshot.CapturedCable {
	c := snapshot.CapturedCable{Ends: [2]snapshot.Socket{socket(s.guid, l.port), socket(l.to.guid, l.toPort)}}
	if l.gbps() > 0 {
		c.Rate, c.Usual = l.rate().described(), n.expected(s, l).described()
	}
	if l.to.kind == switchNode {
		return c
	}
	c.Ends[0], c.Ends[1], c.Host = c.Ends[1], c.Ends[0], guidText(l.to.guid)
	if name, adapter, named := l.to.split(); named {
		c.Host, c.Adapter = name, adapter
	}
	if owner := h.of[l.to]; owner != nil {
		c.Rail = new(slices.Index(owner.rails, l.to))
	} else if len(h.compute) > 0 { // a management or storage host may have a slower card
		c.Usual = snapshot.LinkRate{}
	}
	return c
}

func (r rate) described() snapshot.LinkRate {
	return snapshot.LinkRate{Name: r.String(), Gbps: r.gbps()}
}

func (f *fabric) tierOf(s *node) classify.Tier {
	return snapshot.CapturedSwitch{Level: f.tier[s]}.Tier()
}
