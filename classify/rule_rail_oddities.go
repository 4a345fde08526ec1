package classify

import "fmt"

// railOddities reports what is unusual about this node's working rails.
func (a *analysis) railOddities() (findings []Finding) {
	n := a.Node
	var hidden, ambiguous []int
	for number, r := range n.Rails {
		if r.State != Up {
			continue
		}
		if len(r.BondDown) > 0 {
			summary := fmt.Sprintf("%s is a bond that runs without %s.", railName(n, number), list(r.BondDown, "and"))
			findings = append(findings, NewFinding(KindBondDegraded, summary).onNode(n.Name, &number))
		}
		if r.CountersHidden {
			hidden = append(hidden, number)
		}
		if r.GIDChoices > 1 {
			ambiguous = append(ambiguous, number)
		}
	}
	if len(hidden) > 0 {
		summary := fmt.Sprintf("The counters of %s are not visible in sysfs.", railList(hidden))
		findings = append(findings, NewFinding(KindCountersHidden, summary).onNode(n.Name, onlyRail(hidden)))
	}
	if len(ambiguous) > 0 {
		summary := fmt.Sprintf("There is more than one usable GID on %s, and the lowest index is in use.", railList(ambiguous))
		findings = append(findings, NewFinding(KindGIDAmbiguous, summary).onNode(n.Name, onlyRail(ambiguous)))
	}
	return findings
}
