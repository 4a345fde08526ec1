package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/railscope/railscope/classify"
)

// slowLinks reports the links that are slower than their like.
func (f *fabric) slowLinks(h hosts) (findings []classify.Finding) {
	norms := f.norms()
	// Cables between the same two ends are one finding.
	type ends struct {
		classify.Key
		culprit string
	}
	places, first := map[ends][]string{}, map[ends]classify.Finding{}
	for s, l := range f.cables {
		norm := norms.expected(s, l)
		if l.gbps() >= norm.gbps() {
			continue
		}
		finding := f.blameLink(s, l, h)
		key := ends{finding.Key(), finding.Culprit.String()}
		first[key] = finding
		places[key] = append(places[key],
			fmt.Sprintf("from %s port %d to %s runs at %s, against the usual %s", s.name, l.port, l.to.name, l.rate(), norm))
	}
	for key, finding := range first {
		finding.Summary = "The link " + some(places[key]) + "."
		findings = append(findings, finding)
	}
	slices.SortFunc(findings, func(a, b classify.Finding) int { return cmp.Compare(a.Summary, b.Summary) })
	return findings
}

// cables yields each link of a known rate once, from its lower switch.
func (f *fabric) cables(yield func(*node, link) bool) {
	for _, s := range f.switches {
		for _, l := range s.links {
			if f.listedFrom(s, l) && l.gbps() > 0 && !yield(s, l) {
				return
			}
		}
	}
}

// listedFrom is true of each cable at one of its ends: at the lower switch, or at an adapter's.
func (f *fabric) listedFrom(s *node, l link) bool {
	return l.to.isAdapter() || l.to.kind == switchNode && cmp.Or(cmp.Compare(f.tier[s], f.tier[l.to]), cmp.Compare(s.guid, l.to.guid)) < 0
}

func (f *fabric) blameLink(s *node, l link, h hosts) classify.Finding {
	finding := classify.NewFinding(classify.KindLinkDegraded, "")
	name, _, named := l.to.split()
	switch owner := h.of[l.to]; {
	case l.to.kind == switchNode:
		finding.Tier, finding.Suspect = classify.TierLeaf, s.name
		if f.tier[s] > 1 {
			finding.Tier = classify.TierSpine
		}
		finding.Culprit = &classify.Part{Type: classify.PartLink, Switches: []string{s.name, l.to.name}}
		return finding
	case owner != nil:
		return onHost(finding, owner.name, new(slices.Index(owner.rails, l.to)))
	case named && len(h.compute) > 0: // a management or storage host may have a slower card
		finding.Severity = classify.Info
		return onHost(finding, name, nil)
	default:
		return onHost(finding, guidText(l.to.guid), nil)
	}
}
