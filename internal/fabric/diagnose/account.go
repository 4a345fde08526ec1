package diagnose

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
)

// This file decides which findings of the matrices the flows account for. A finding is dropped only
// for a fault that has its parts or its probes, and never because some other fault exists.

// An accountant weighs findings against the faults that the flows show.
type accountant struct {
	*Diagnosis
	resolver *topology.Resolver
	// hit holds the faults that have taken probes between two nodes, by the rail at either end and for anyRail.
	hit map[nodePair][]*fault
}

type nodePair struct {
	prober, peer string
	rail         int
}

const anyRail = -1

// unaccounted returns the findings that stay, with the map's ids for their parts.
func (d *Diagnosis) unaccounted(findings []classify.Finding) []classify.Finding {
	a := &accountant{Diagnosis: d, resolver: d.Map.Resolver()}
	var kept []classify.Finding
	for _, f := range findings {
		entry, _ := f.Kind.Entry()
		if entry.Symptom != "" && len(d.Map.Sessions) > 0 {
			f = a.onTheMap(f)
		}
		if entry.Symptom == "" || d.beyondTheFlows(f) || !a.accountsFor(f, entry.Symptom) {
			kept = append(kept, f)
		}
	}
	return classify.WithoutExplained(classify.WorstOfEach(kept))
}

// beyondTheFlows reports whether a finding rests on probes that the flows leave out: of another
// class, or on cells that the design does not carry.
func (d *Diagnosis) beyondTheFlows(f classify.Finding) bool {
	return f.Kind == classify.KindClassDropped && f.Derived || f.Kind == classify.KindRoCEFiltered && d.design.Verdict != classify.FullMesh
}

func (a *accountant) onTheMap(f classify.Finding) classify.Finding {
	f.Candidates = slices.Clone(f.Candidates)
	for i, p := range f.Candidates {
		f.Candidates[i] = a.resolver.Part(p)
	}
	if f.Culprit != nil {
		f.Culprit = new(a.resolver.Part(*f.Culprit))
		if s := a.switchOf(*f.Culprit); s != nil && s.Tier == classify.TierLeaf && a.Self == "" {
			f.Suspect = s.Label()
		}
	}
	return f
}

func (a *accountant) switchOf(p classify.Part) *topology.Switch {
	if len(p.Switches) == 0 {
		return nil
	}
	return a.resolver.Switch(p.Switches[0])
}

func (a *accountant) accountsFor(f classify.Finding, symptom classify.Symptom) bool {
	var causes []*fault
	for _, fault := range a.faults {
		if a.mayCause(fault, f, symptom) && a.hasAPartOf(fault, f) {
			causes = append(causes, fault)
		}
	}
	if len(causes) == 0 {
		causes = a.withTheProbesOf(f, symptom)
	}
	// Gateways' answers and traces can single out what flows cannot.
	settles := func(fault *fault) bool { return !fault.named() && !fault.Over && a.singlesOut(f, fault) }
	return len(causes) > 0 && (!slices.ContainsFunc(causes, settles) ||
		slices.ContainsFunc(causes, func(o *fault) bool { return o.named() && !o.Over }))
}

// mayCause leaves out slight loss, as it fails no cell.
func (a *accountant) mayCause(fault *fault, f classify.Finding, symptom classify.Symptom) bool {
	const failsCells = 0.1
	ofLoss := f.Kind == classify.KindPortLossy || f.Kind == classify.KindLeafLossy
	if symptom == classify.Queued && !a.stands(fault) { // information does not take the place of a warning
		return false
	}
	return !fault.tooBrief && fault.model.symptom == symptom && (fault.main.Rate >= failsCells || ofLoss)
}

// singlesOut reports whether a finding names one of a fault's candidates. In a
// fleet no router does, as each node would name it by another address.
func (a *accountant) singlesOut(f classify.Finding, fault *fault) bool {
	router := f.Tier == classify.TierSpine || f.Tier == classify.TierCore
	if fault.hidden || fault.accounted || router && a.Self == "" && !a.Final || !router && !fault.dead() {
		return false
	}
	return f.Culprit != nil && f.Culprit.Within(fault.ids())
}

// hasAPartOf reports whether one of a finding's parts is among a fault's candidates, or belongs to one.
func (a *accountant) hasAPartOf(fault *fault, f classify.Finding) bool {
	ids := fault.ids()
	return slices.ContainsFunc(f.Parts(), func(p classify.Part) bool {
		return p.Within(ids) || slices.ContainsFunc(fault.candidates, func(c part) bool { return a.holds(c, p) })
	})
}

// holds reports whether p is a port of a host or a leaf, or stands for the uplinks or the tier that c is in.
func (a *accountant) holds(c part, p classify.Part) bool {
	switch ports := a.Map.ByNode[p.Node]; {
	case p.Type == classify.PartPort && p.Rail != nil && *p.Rail >= 0 && *p.Rail < len(ports):
		return c.port == nil && (c.node == p.Node || c.tier == classify.TierLeaf && c.lower == ports[*p.Rail].Leaf)
	case p.Type == classify.PartLink:
		return c.lower != nil && c.lower == a.switchOf(p)
	default:
		return false
	}
}

// withTheProbesOf returns faults that between them have taken probes to each peer that a finding was measured against.
func (a *accountant) withTheProbesOf(f classify.Finding, symptom classify.Symptom) (causes []*fault) {
	if a.hit == nil {
		a.listHits()
	}
	rail := anyRail
	if f.Rail != nil {
		rail = *f.Rail
	}
	for _, peer := range f.Against {
		before := len(causes)
		for _, prober := range f.SeenBy {
			for _, fault := range slices.Concat(a.hit[nodePair{prober, peer, rail}], a.hit[nodePair{peer, prober, rail}]) {
				if a.mayCause(fault, f, symptom) {
					causes = append(causes, fault)
				}
			}
		}
		if len(causes) == before {
			return nil
		}
	}
	return causes
}

func (a *accountant) listHits() {
	a.hit = map[nodePair][]*fault{}
	for _, fault := range a.faults {
		for w := range fault.ways {
			for _, rail := range []int{w.src.Rail, w.dst.Rail, anyRail} {
				if key := (nodePair{w.src.Node, w.dst.Node, rail}); !slices.Contains(a.hit[key], fault) {
					a.hit[key] = append(a.hit[key], fault)
				}
			}
		}
	}
}
