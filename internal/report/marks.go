package report

import (
	"github.com/railscope/railscope/classify"
)

// A partMark is how a drawing shows a part. Where there is no room for all, the weightiest are drawn.
type partMark struct {
	class, symbol string
	weight        int
}

// label puts the symbol before a name.
func (m partMark) label(name string) string {
	if m.symbol == "" {
		return name
	}
	return m.symbol + " " + name
}

// marks holds the marks by the parts' own words.
type marks map[string]partMark

func (all marks) raise(part string, m partMark) {
	all[part] = weightier(all[part], m)
}

func marksOf(findings []classify.Finding, verdict classify.Verdict) marks {
	all := marks{}
	for _, f := range findings {
		m := partMark{"suspect", "!", 4}
		switch {
		case f.Severity == classify.Info && (!verdict.Below(classify.FullMesh) || !f.Kind.LimitsReach()):
			continue
		case f.Named() == nil:
			m = partMark{"suspect", "?", 3}
		case f.Severity == classify.Critical:
			m = partMark{"broken", "✕", 5}
		}
		for _, part := range f.Parts() {
			part.Parallel = false // a link is drawn once
			all.raise(part.String(), m)
			for _, end := range part.Switches { // a link cannot be drawn without them
				all.raise(end, partMark{weight: m.weight})
			}
		}
	}
	return all
}

func (all marks) ofLink(lower, upper string) partMark {
	return all[classify.Part{Type: classify.PartLink, Switches: []string{lower, upper}}.String()]
}

func (all marks) ofPort(node string, rail int) partMark {
	return all[classify.Part{Type: classify.PartPort, Node: node, Rail: &rail}.String()]
}

func (all marks) ofHost(node string) partMark {
	return all[classify.Part{Type: classify.PartHost, Node: node}.String()]
}

// weightier keeps a symbol, even where the other mark has more weight and none.
func weightier(a, b partMark) partMark {
	if b.symbol != "" && (a.symbol == "" || b.weight > a.weight) {
		a, b = b, a
	}
	a.weight = max(a.weight, b.weight)
	return a
}
