package classify

import (
	"fmt"
	"slices"
)

// Combine classifies the evidence of several nodes that was gathered at one time.
// It returns one verdict with each fault once, and each node's own report.
func Combine(nodes []Evidence) (Report, []Report) {
	reports := make([]Report, len(nodes))
	index := map[string]int{}
	for i, e := range nodes {
		index[e.Node.Name] = i
	}
	// A node's findings rest on its peers' matrices, and then on their findings.
	for pass := range 3 {
		before := slices.Clone(reports)
		for i, e := range nodes {
			e.Peers = slices.Clone(e.Peers)
			for k, p := range e.Peers {
				if at, ok := index[p.Name]; ok && pass > 0 {
					e.Peers[k].View = before[at].View
				}
			}
			reports[i] = Classify(e)
		}
	}
	all := Report{Judgement: Judgement{Verdict: Inconclusive}, Findings: onceEach(reports)}
	var says []string
	agreed := !slices.ContainsFunc(all.Findings, func(f Finding) bool { return f.Kind == KindPeersDisagree })
	for i, r := range reports {
		name := nodes[i].Node.Name
		setAside := slices.ContainsFunc(all.Findings, func(f Finding) bool { return f.Kind == KindPeerSetAside && f.Suspect == name })
		switch {
		case setAside || !r.Verdict.Conclusive():
		case says == nil:
			all.Judgement, says = r.Judgement, []string{fmt.Sprintf("%s measures %s", name, r.Verdict)}
		case r.Verdict == all.Verdict:
			all.Confirmed = all.Confirmed || r.Confirmed
		case agreed:
			agreed = false
			all.Findings = Merge(append(all.Findings, Finding{
				Kind: KindPeersDisagree, Severity: Warning, Tier: TierUnknown,
				Summary:  fmt.Sprintf("%s, and %s measures %s.", says[0], name, r.Verdict),
				NextStep: "Check those two nodes against each other: that shows whether they, or the switches between, differ.",
			}))
		}
	}
	if !agreed {
		all.Judgement = Judgement{Verdict: Inconclusive}
	}
	return all, reports
}

// onceEach merges the nodes' findings. A switch has another address on every link,
// so the first node to name one speaks for the rest.
func onceEach(reports []Report) []Finding {
	type fault struct {
		kind Kind
		rail int
	}
	var findings []Finding
	speaker, others := map[fault]int{}, map[fault][]string{}
	placed := map[int]bool{}
	for i, r := range reports {
		for _, f := range r.Findings {
			placed[f.rail()] = placed[f.rail()] || f.Kind.placesLoss()
			key := fault{f.Kind, f.rail()}
			if f.Tier != TierLeaf && f.Tier != TierSpine || f.Suspect == "" {
				findings = append(findings, f)
			} else if first, known := speaker[key]; !known || first == i {
				speaker[key], findings = i, append(findings, f)
			} else {
				others[key] = append(others[key], f.Suspect)
			}
		}
	}
	findings = slices.DeleteFunc(findings, func(f Finding) bool {
		_, named := speaker[fault{f.Kind, f.rail()}]
		return f.Suspect == "" && (named || placed[f.rail()] && (f.Kind == KindPathDead || f.Kind == KindPathLossy))
	})
	for i, f := range findings {
		const most = 8
		if also := slices.DeleteFunc(distinct(others[fault{f.Kind, f.rail()}]), func(a string) bool { return a == f.Suspect }); len(also) > 0 {
			if len(also) > most {
				also = append(also[:most], fmt.Sprint(len(also)-most, " more"))
			}
			findings[i].Summary += fmt.Sprintf(" Other nodes name %s, which may be the same switch.", list(also, "and"))
		}
	}
	// A node that is cut off takes its own fault for the design, and grades it lower.
	graded := map[Key]bool{}
	return slices.DeleteFunc(Merge(findings), func(f Finding) bool {
		key := f.Key()
		key.Severity = ""
		again := graded[key]
		graded[key] = true
		return again
	})
}

func (k Kind) placesLoss() bool {
	return slices.Contains([]Kind{KindPortDead, KindPortLossy, KindLeafDead, KindLeafLossy, KindRailIsolated, KindSpineDrops}, k)
}
