package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
)

func fleetSize(f *snapshot.Fleet) string {
	tiers := map[classify.Tier]int{}
	for _, s := range f.Switches {
		tiers[s.Tier]++
	}
	if f.Mapping {
		return fmt.Sprintf("Nodes: %d.", len(f.Nodes))
	}
	text := fmt.Sprintf("Nodes: %d. Leaves: %d. Spines: %d. Cores: %d. Links between switches: %d",
		len(f.Nodes), tiers[classify.TierLeaf], tiers[classify.TierSpine], tiers[classify.TierCore], len(f.Links))
	withdrawn := 0
	for _, l := range f.Links {
		if l.Count(snapshot.CableWithdrawn) > 0 {
			withdrawn++
		}
	}
	if withdrawn > 0 {
		text += fmt.Sprintf(", of which %d withdrawn", withdrawn)
	}
	return text + "."
}

// statusOf returns what a fleet has in common with a node.
func statusOf(f *snapshot.Fleet) *snapshot.Status {
	return &snapshot.Status{
		Health: f.Health, Verdict: f.Verdict, Expect: f.Expect, Findings: f.Findings, Pending: f.Pending, Unmeasured: f.Unmeasured,
		Mapping: f.Mapping,
	}
}

// Fleet returns a fleet's result, or its answer for some nodes.
func (st Style) Fleet(f *snapshot.Fleet) string {
	var b strings.Builder
	b.WriteString(st.health(statusOf(f)))
	if f.For != nil {
		b.WriteString(st.answer(f.For))
		if f.For.Answer == snapshot.No && len(f.Findings) > 0 {
			fmt.Fprintln(&b, "The findings below are standing or slight, and do not decide the answer.")
		}
		if f.For.Log != nil {
			b.WriteString(jobLogText(f.For.Log))
		}
	}
	b.WriteString(st.findings(f.Findings) + "\n")
	if f.For == nil {
		b.WriteString(wholeFleetText(f))
	} else if f.For.Nodes != "" {
		b.WriteString(paragraph(scopeCoverage(f.For), ""))
	}
	return b.String() + paragraphs(append([]string{st.classes(f.Classes)}, f.Notes...)...)
}

func wholeFleetText(f *snapshot.Fleet) string {
	var nodes []string
	for _, n := range f.Nodes {
		nodes = append(nodes, n.Name)
	}
	paths := topology.PathsOf(f)
	if f.Verdict == "" { // it has only captures
		return paragraphs(fleetSize(f), judgedText(paths.Judged(nodes)))
	}
	scope := &snapshot.Scope{Coverage: paths.Coverage(nodes), Judged: paths.Judged(nodes)}
	return paragraphs(fmt.Sprintf("Verdict: %s. %s", f.Verdict, reach(statusOf(f))), fleetSize(f), scopeCoverage(scope))
}

// answer says whether the network is at fault for some nodes.
func (st Style) answer(s *snapshot.Scope) string {
	question, answer := "Is it the network", st.paint(bold, "Not known.")
	if s.Nodes != "" {
		question += ", for " + st.hosts(s.Nodes)
	}
	if s.Nodes != "" && !s.From.IsZero() {
		question += fmt.Sprintf(" from %s to %s UTC", s.From.Format(time.DateTime), s.To.Format(time.DateTime))
	}
	switch s.Answer {
	case snapshot.Yes:
		answer = st.paint(red, "Yes.")
	case snapshot.No:
		answer = st.paint(blue, "No.")
	}
	return question + "? " + answer + "\n"
}

func scopeCoverage(s *snapshot.Scope) string {
	covered := coverageText(&s.Coverage)
	if !s.From.IsZero() {
		covered += fmt.Sprintf(" They had a verdict for %.0f%% of that time.", 100*s.TimeMeasured)
	}
	return covered + " " + judgedText(s.Judged)
}
