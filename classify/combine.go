package classify

import (
	"fmt"
	"slices"
)

// Combine classifies the evidence of several nodes that was gathered at one time.
// It returns one verdict with each fault once, and each node's own report.
func Combine(nodes []Evidence) (Report, []Report) {
	var links []link
	index := map[string]int{}
	for i, e := range nodes {
		index[e.Node.Name], links = i, append(links, linksOf(e)...)
	}
	shared := newWiring(links)
	reports, analyses := make([]Report, len(nodes)), make([]*analysis, len(nodes))
	// A node's findings rest on its peers' matrices, and then on their findings.
	views, changed := make([]View, len(nodes)), slices.Repeat([]bool{true}, len(nodes))
	for i, e := range nodes {
		views[i] = newAnalysis(e, shared).view(nil)
	}
	for pass := range 3 {
		for i, e := range nodes {
			outdated := pass == 0
			e.Peers = slices.Clone(e.Peers)
			for k, p := range e.Peers {
				if at, ok := index[p.Name]; ok {
					e.Peers[k].View, e.Peers[k].ViewOutdated, outdated = views[at], false, outdated || changed[at]
				}
			}
			if outdated {
				analyses[i] = newAnalysis(e, shared)
				reports[i] = analyses[i].report()
				analyses[i].paths = nil // the vote needs none, and they are large
			}
		}
		for i, r := range reports {
			changed[i], views[i] = !r.View.saysTheSame(views[i]), r.View
		}
	}
	// The vote of all pairs takes the place of each node's own disagreement.
	findings := slices.DeleteFunc(routersOnce(reports), func(f Finding) bool { return f.Kind == KindPeersDisagree })
	verdict, dissent := vote(analyses, findings)
	return Report{Judgement: verdict, Findings: WithoutExplained(WorstOfEach(append(findings, dissent...)))}, reports
}

func (v View) saysTheSame(o View) bool {
	return v.Verdict == o.Verdict && slices.EqualFunc(v.Findings, o.Findings, func(a, b Finding) bool {
		return a.Key() == b.Key() && a.Summary == b.Summary
	})
}

// routersOnce returns all nodes' findings. A spine has another address on every link,
// so the first node to name one speaks for the rest, and lists their addresses.
func routersOnce(reports []Report) (findings []Finding) {
	type speaker struct {
		report, finding int
		others          []string
	}
	speakers := map[Key]*speaker{}
	for i, r := range reports {
		for _, f := range r.Findings {
			key := Key{Kind: f.Kind, Tier: f.Tier}
			switch first := speakers[key]; {
			case f.Culprit == nil || f.Tier != TierSpine && f.Tier != TierCore, first != nil && first.report == i:
				findings = append(findings, f)
			case first == nil:
				speakers[key], findings = &speaker{report: i, finding: len(findings)}, append(findings, f)
			default:
				findings[first.finding].join(f)
				first.others = append(first.others, f.Suspect)
			}
		}
	}
	for _, s := range speakers {
		f := &findings[s.finding]
		if also := slices.DeleteFunc(distinct(s.others), func(address string) bool { return address == f.Suspect }); len(also) > 0 {
			f.Summary += fmt.Sprintf(" Other nodes name %s, which may be the same switch.", firstFew(also))
		}
	}
	return findings
}

// WorstOfEach merges across severities too: a node that is cut off takes its own
// fault for the design, and grades it lower.
func WorstOfEach(findings []Finding) []Finding {
	return joinBy(Merge(findings), func(f Finding) Key {
		f.Severity = ""
		return f.Key()
	})
}
