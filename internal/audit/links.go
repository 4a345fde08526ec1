package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// laneGbps returns a speed's rate on one lane, or 0 for one that we do not know.
func laneGbps(speed string) float64 {
	speeds := [...]string{"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR"}
	if k := slices.Index(speeds[:], speed); k >= 0 {
		return [...]float64{2, 4, 8, 10, 13.64, 25, 50, 100, 200}[k]
	}
	return 0
}

func (l link) gbps() float64 { return float64(l.width) * laneGbps(l.speed) }

type rate struct {
	width int
	speed string
}

func (r rate) String() string { return fmt.Sprint(r.width, "x", r.speed) }

// slowLinks compares each link with the usual one of its sort: to an adapter, or between switches.
func (f *fabric) slowLinks(h hosts) (findings []classify.Finding) {
	type sort struct {
		subnet int
		far    nodeKind
	}
	counts := map[sort]map[rate]int{}
	for s, l := range f.cables {
		key := sort{s.subnet, l.to.kind}
		if counts[key] == nil {
			counts[key] = map[rate]int{}
		}
		counts[key][rate{l.width, l.speed}]++
	}
	usual := map[sort]rate{}
	for key, rates := range counts {
		usual[key] = slices.MaxFunc(slices.Collect(maps.Keys(rates)), func(a, b rate) int {
			return cmp.Or(cmp.Compare(rates[a], rates[b]), cmp.Compare(laneGbps(a.speed), laneGbps(b.speed)), cmp.Compare(a.width, b.width))
		})
	}
	// Cables between the same two ends are one finding.
	type ends struct {
		classify.Key
		culprit string
	}
	places, first := map[ends][]string{}, map[ends]classify.Finding{}
	for s, l := range f.cables {
		norm := usual[sort{s.subnet, l.to.kind}]
		if l.gbps() >= float64(norm.width)*laneGbps(norm.speed) {
			continue
		}
		finding := f.blameLink(s, l, h)
		key := ends{finding.Key(), finding.Culprit.String()}
		first[key] = finding
		places[key] = append(places[key],
			fmt.Sprintf("from %s port %d to %s runs at %s, against the usual %s", s.name, l.port, l.to.name, rate{l.width, l.speed}, norm))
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
			lower := l.to.kind == switchNode && cmp.Or(cmp.Compare(f.tier[s], f.tier[l.to]), cmp.Compare(s.guid, l.to.guid)) < 0
			if (lower || l.to.isAdapter()) && l.gbps() > 0 && !yield(s, l) {
				return
			}
		}
	}
}

func (f *fabric) blameLink(s *node, l link, h hosts) classify.Finding {
	finding := classify.NewFinding(classify.KindLinkDegraded, "")
	name, _, named := l.to.split()
	switch owner := h.of[l.to]; {
	case l.to.kind == switchNode:
		if finding.Tier, finding.Suspect = classify.TierLeaf, s.name; f.tier[s] > 1 {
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

// uplinkFindings compares each leaf with the usual one.
func uplinkFindings(switches []snapshot.Switch) (findings []classify.Finding) {
	counts, usual := map[int]int{}, 0
	var over []string
	worst := 0.0
	for _, s := range switches {
		if s.Tier != 1 || s.Uplinks == 0 {
			continue
		}
		if counts[s.Uplinks]++; cmp.Or(cmp.Compare(counts[s.Uplinks], counts[usual]), cmp.Compare(s.Uplinks, usual)) > 0 {
			usual = s.Uplinks
		}
		if s.Oversubscription > 1.001 {
			over, worst = append(over, s.Name), max(worst, s.Oversubscription)
		}
	}
	for _, s := range switches {
		if s.Tier != 1 || s.Uplinks == 0 {
			continue
		}
		f := graded(classify.KindUplinksUneven, classify.Info, "")
		f.Suspect, f.Rail, f.Culprit = s.Name, s.Rail, &classify.Part{Type: classify.PartSwitch, Switches: []string{s.Name}}
		spread := slices.Collect(maps.Values(s.Above))
		switch {
		case s.Uplinks < usual:
			f.Summary = fmt.Sprintf("Leaf %s has %d uplinks, where most have %d, and is oversubscribed %.2f:1.", s.Name, s.Uplinks, usual, s.Oversubscription)
			if s.Oversubscription > 1.001 { // or else it is a small leaf, with enough
				f.Severity = classify.Warning
			}
		case slices.Max(spread) > slices.Min(spread)+1:
			f.Summary = fmt.Sprintf("Leaf %s has %d uplinks to one spine and %d to another.", s.Name, slices.Max(spread), slices.Min(spread))
		default:
			continue
		}
		findings = append(findings, f)
	}
	if over != nil {
		findings = append(findings, classify.NewFinding(classify.KindOversubscribed,
			fmt.Sprintf("These leaves have more bandwidth down than up, by up to %.2f:1: %s.", worst, some(over))))
	}
	return findings
}
