package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// A leafClass is what a leaf serves. Only leaves of one class should have as many uplinks.
type leafClass struct {
	// rails is set for a leaf with the rails of compute hosts.
	rails bool
	// family is that of most of its hosts, where their names have a pattern.
	family string
}

// classOf is false for a leaf with no host.
func classOf(leaf *node, h hosts) (class leafClass, ok bool) {
	families, adapters := map[string]int{}, 0
	for _, l := range leaf.links {
		if name, _, named := l.to.split(); l.to.isAdapter() {
			adapters++
			if named {
				families[family(name)]++
			}
			class.rails = class.rails || h.of[l.to] != nil
		}
	}
	for name, count := range families {
		if 2*count > adapters && count > 1 {
			class.family = name
		}
	}
	return class, adapters > 0
}

// usualUplinks returns the number that each leaf should have, by its index, where that is known.
func (f *fabric) usualUplinks(switches []snapshot.Switch, h hosts) map[int]int {
	members := map[leafClass][]int{}
	for i, s := range switches {
		if class, ok := classOf(f.switches[i], h); ok && s.Tier == 1 && s.Uplinks > 0 {
			members[class] = append(members[class], i)
		}
	}
	usual := map[int]int{}
	for class, leaves := range members {
		counts, commonest := map[int]int{}, 0
		for _, i := range leaves {
			n := switches[i].Uplinks
			counts[n]++
			if cmp.Or(cmp.Compare(counts[n], counts[commonest]), cmp.Compare(n, commonest)) > 0 {
				commonest = n
			}
		}
		// Leaves for management are each built to their own needs, unless many are alike.
		for _, i := range leaves {
			if class.rails || len(h.compute) == 0 || counts[commonest] >= 3 && class.family != "" {
				usual[i] = commonest
			}
		}
	}
	return usual
}

// uplinkFindings compares each leaf with the usual one of its class.
func (f *fabric) uplinkFindings(switches []snapshot.Switch, h hosts) (findings []classify.Finding) {
	usual := f.usualUplinks(switches, h)
	var over []string
	worst := 0.0
	for i, s := range switches {
		if s.Tier != 1 || s.Uplinks == 0 {
			continue
		}
		oversubscribed := s.Oversubscription > 1.001
		if oversubscribed {
			over, worst = append(over, s.Name), max(worst, s.Oversubscription)
		}
		finding := graded(classify.KindUplinksUneven, classify.Info,
			fmt.Sprintf("Leaf %s has %d uplinks, where most have %d", s.Name, s.Uplinks, usual[i]))
		finding.Suspect, finding.Rail, finding.Culprit = s.Name, s.Rail, &classify.Part{Type: classify.PartSwitch, Switches: []string{s.Name}}
		spread := slices.Collect(maps.Values(s.Above))
		switch {
		case s.Uplinks < usual[i] && oversubscribed:
			finding.Severity = classify.Warning
			finding.Summary += fmt.Sprintf(", and is oversubscribed %.2f:1.", s.Oversubscription)
		case s.Uplinks < usual[i]:
			finding.Summary += ", which is enough for its hosts."
		case slices.Max(spread) > slices.Min(spread)+1:
			finding.Summary = fmt.Sprintf("Leaf %s has %d uplinks to one spine and %d to another.", s.Name, slices.Max(spread),
				slices.Min(spread))
		default:
			continue
		}
		findings = append(findings, finding)
	}
	if over != nil {
		findings = append(findings, classify.NewFinding(classify.KindOversubscribed,
			fmt.Sprintf("These leaves have more bandwidth down than up, by up to %.2f:1: %s.", worst, some(over))))
	}
	return findings
}
