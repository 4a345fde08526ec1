package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/natural"
	"github.com/railscope/railscope/internal/snapshot"
)

// Fleet returns a fleet's health, size and findings. It keeps to about one screen.
func Fleet(f *snapshot.Fleet) string { return fleetText(f, 8) }

type fleetView struct {
	*snapshot.Fleet
	// Live is set where a server shows it.
	Live bool
	// Run is set in a saved report.
	Run *snapshot.Result
}

// FleetPage returns the page of a fleet that is being watched.
func FleetPage(f *snapshot.Fleet) string {
	return render("fleet.html", fleetView{Fleet: f, Live: true})
}

func fleetSize(f *snapshot.Fleet) string {
	tiers := map[classify.Tier]int{}
	for _, s := range f.Switches {
		tiers[s.Tier]++
	}
	return fmt.Sprintf("Nodes: %d. Leaves: %d. Spines: %d. Cores: %d. Links between switches: %d.",
		len(f.Nodes), tiers[classify.TierLeaf], tiers[classify.TierSpine], tiers[classify.TierCore], len(f.Links))
}

// switchTable returns a row for each switch under a row of headings, or nil.
func switchTable(f *snapshot.Fleet) [][]string {
	if len(f.Switches) == 0 {
		return nil
	}
	below, uplinks := map[string][]string{}, map[string]int{}
	for _, n := range f.Nodes {
		for _, leaf := range n.Leaves {
			below[leaf] = append(below[leaf], n.Name)
		}
	}
	for _, l := range f.Links {
		uplinks[l.Switches[0]]++
	}
	rows := [][]string{{"Switch", "Tier", "Nodes", "Switches above", "Probes through it that were lost"}}
	for _, s := range f.Switches {
		rows = append(rows, []string{
			cmp.Or(s.Name, s.ID), string(s.Tier), natural.HostList(below[s.ID]), fmt.Sprint(uplinks[s.ID]), fmt.Sprintf("%d of %d", s.Probes.Lost(), s.Probes.Sent()),
		})
	}
	return rows
}

func fleetText(f *snapshot.Fleet, mostFindings int) string {
	var b strings.Builder
	b.WriteString(healthLine(&snapshot.Status{Health: f.Health, Verdict: f.Verdict, Expect: f.Expect, Findings: f.Findings, Pending: f.Pending}))
	if f.For != nil {
		b.WriteString(scopeText(f.For))
	} else {
		fmt.Fprintln(&b, fleetSize(f))
	}
	if f.Classes != nil {
		fmt.Fprintln(&b, wrap(classLine(f.Classes), ""))
	}
	for _, note := range f.Notes {
		fmt.Fprintln(&b, wrap(note, ""))
	}
	b.WriteString(findingsText(f.Findings[:min(len(f.Findings), mostFindings)]))
	if more := len(f.Findings) - mostFindings; more > 0 {
		fmt.Fprintf(&b, "\nThere are %d more findings, which --format json lists.\n", more)
	}
	return b.String()
}
