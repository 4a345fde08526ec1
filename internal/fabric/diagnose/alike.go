package diagnose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/text/natural"
)

// foldAlike makes one finding of a setting that is wrong in the same way on many nodes.
func foldAlike(findings []classify.Finding) (kept []classify.Finding) {
	const many, placeholder = 3, "\x00"
	type mistake struct {
		classify.Key
		words string
	}
	var order []mistake
	alike, settings := map[mistake][]classify.Finding{}, map[classify.Kind]bool{}
	for _, e := range classify.Catalog() {
		settings[e.Kind] = e.Setting
	}
	word := regexp.MustCompile(`[^\s,:;()]*[^\s,:;().]`)
	for _, f := range findings {
		if !settings[f.Kind] || f.Culprit == nil || f.Culprit.Node == "" {
			kept = append(kept, f)
			continue
		}
		m := mistake{f.Key(), word.ReplaceAllStringFunc(f.Summary, func(w string) string {
			if w == f.Culprit.Node {
				return placeholder
			}
			return w
		})}
		m.Suspect = ""
		if alike[m] == nil {
			order = append(order, m)
		}
		alike[m] = append(alike[m], f)
	}
	for _, m := range order {
		if len(alike[m]) < many {
			kept = append(kept, alike[m]...)
			continue
		}
		one := foldedInto(alike[m])
		if rest, starts := strings.CutPrefix(m.words, placeholder); starts {
			m.words = "Each of " + one.Affected + rest
		}
		one.Summary = strings.ReplaceAll(m.words, placeholder, "each of "+one.Affected)
		kept = append(kept, one)
	}
	return kept
}

func foldedInto(all []classify.Finding) classify.Finding {
	one := all[0]
	one.Suspect, one.Culprit, one.SeenBy, one.Against = "", nil, nil, nil
	var nodes []string
	for _, f := range all {
		one.Culprits, nodes = append(one.Culprits, *f.Culprit), append(nodes, f.Culprit.Node)
		if f.Since.Before(one.Since) {
			one.Since = f.Since
		}
	}
	slices.SortStableFunc(one.Culprits, func(a, b classify.Part) int { return natural.Compare(a.Node, b.Node) })
	one.Affected = natural.HostList(nodes)
	return one
}

// withSharedAddresses compares the addresses of all nodes, in the place of what each has seen among a few.
func (d *Diagnosis) withSharedAddresses(findings []classify.Finding) []classify.Finding {
	nodes := make([]classify.Node, len(d.nodes))
	for i, n := range d.nodes {
		nodes[i].Name = n.Node
		for _, p := range n.Rails {
			nodes[i].Rails = append(nodes[i].Rails, classify.Rail{State: p.State, Address: p.Address})
		}
	}
	for _, shared := range classify.SharedAddresses(nodes, d.design.Verdict) {
		var holders []string
		for _, p := range shared.Culprits {
			holders = append(holders, p.Node)
		}
		shared.Affected = natural.HostList(holders)
		findings = append(slices.DeleteFunc(findings, func(f classify.Finding) bool { return f.Key() == shared.Key() }), shared)
	}
	return findings
}
