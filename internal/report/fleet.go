package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Fleet returns a fleet's health, size and findings. It keeps to about one screen.
func Fleet(f *snapshot.Fleet) string { return fleetText(f, 8) }

// WholeFleet is Fleet with every finding, and the time of the reading.
func WholeFleet(f *snapshot.Fleet) string {
	if f.Time.IsZero() {
		return "Health: unknown (the nodes have not been read lately)\n"
	}
	return fleetText(f, len(f.Findings)) + "\nRead at " + f.Time.UTC().Format(time.DateTime) + " UTC.\n"
}

func fleetText(f *snapshot.Fleet, mostFindings int) string {
	var b strings.Builder
	b.WriteString(healthLine(&snapshot.Status{Health: f.Health, Verdict: f.Verdict, Expect: f.Expect, Findings: f.Findings, Pending: f.Pending}))
	tiers := map[classify.Tier]int{}
	for _, s := range f.Switches {
		tiers[s.Tier]++
	}
	fmt.Fprintf(&b, "Nodes: %d. Leaves: %d. Spines: %d. Cores: %d. Links between switches: %d.\n",
		len(f.Nodes), tiers[classify.TierLeaf], tiers[classify.TierSpine], tiers[classify.TierCore], len(f.Links))
	for _, note := range f.Notes {
		fmt.Fprintln(&b, wrap(note, ""))
	}
	b.WriteString(findingsText(f.Findings[:min(len(f.Findings), mostFindings)]))
	if more := len(f.Findings) - mostFindings; more > 0 {
		fmt.Fprintf(&b, "\nThere are %d more findings, which --format json lists.\n", more)
	}
	return b.String()
}
