package report

import (
	"fmt"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Fleet returns a fleet's health, size and findings. It keeps to about one screen.
func Fleet(f *snapshot.Fleet) string { return fleetText(f, 8) }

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

func fleetText(f *snapshot.Fleet, mostFindings int) string {
	var b strings.Builder
	b.WriteString(healthLine(&snapshot.Status{
		Health: f.Health, Verdict: f.Verdict, Expect: f.Expect, Findings: f.Findings, Pending: f.Pending, Unmeasured: f.Unmeasured,
		Mapping: f.Mapping,
	}))
	if f.For != nil {
		b.WriteString(scopeText(f.For))
		if f.For.Answer == snapshot.No && len(f.Findings) > 0 {
			fmt.Fprintln(&b, "The findings below are standing or slight, and do not decide the answer.")
		}
	} else {
		fmt.Fprintln(&b, fleetSize(f))
	}
	if f.Classes != nil {
		fmt.Fprintln(&b, wrap(classLine(f.Classes), ""))
	}
	for _, note := range f.Notes {
		fmt.Fprintln(&b, wrap(note, ""))
	}
	if f.For != nil && f.For.Log != nil {
		b.WriteString(jobLogText(f.For.Log))
	}
	b.WriteString(findingsText(f.Findings[:min(len(f.Findings), mostFindings)]))
	if more := len(f.Findings) - mostFindings; more > 0 {
		fmt.Fprintf(&b, "\nThere are %d more findings, which --format json lists.\n", more)
	}
	return b.String()
}
