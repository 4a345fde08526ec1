package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

// Review returns the worst parts of a review, for a terminal.
func (st Style) Review(r *snapshot.Review) string {
	const mostParts = 20
	shown := st.limit(len(r.Parts), mostParts)
	var b strings.Builder
	fmt.Fprintln(&b, wrap(fmt.Sprintf("From %s to %s UTC, %s had a fault. A fleet had a result for %.0f%% of that time.",
		r.From.Format(time.DateTime), r.To.Format(time.DateTime), plural(len(r.Parts), "part"), 100*r.TimeMeasured), ""))
	for _, note := range r.Notes {
		fmt.Fprintln(&b, wrap(note, ""))
	}
	rows := [][]string{{"Part", "Episodes", "Hours", "Node-hours", "Trend", "Now", "Findings"}}
	for _, p := range r.Parts[:shown] {
		now := "over"
		if p.Open {
			now = "open"
		}
		rows = append(rows, []string{
			p.Part, strconv.Itoa(p.Episodes), hours(p.Hours), hours(p.NodeHours), string(p.Trend), now, kinds(p.Kinds),
		})
	}
	if len(r.Parts) > 0 {
		section(&b, "", rows)
	}
	if more := len(r.Parts) - shown; more > 0 {
		fmt.Fprintf(&b, "\nThere are %d more, which --verbose lists.\n", more)
	}
	return b.String()
}

func hours(value float64) string { return strconv.FormatFloat(value, 'f', 2, 64) }

// ReviewCSV returns all of its parts.
func ReviewCSV(r *snapshot.Review) string {
	rows := [][]string{{"part", "tier", "episodes", "hours", "node_hours", "trend", "open", "last_seen", "findings"}}
	for _, p := range r.Parts {
		rows = append(rows, []string{
			p.Part, string(p.Tier), strconv.Itoa(p.Episodes), hours(p.Hours), hours(p.NodeHours), string(p.Trend),
			strconv.FormatBool(p.Open), p.LastSeen.Format(time.RFC3339), kinds(p.Kinds),
		})
	}
	return csvOf(rows)
}
