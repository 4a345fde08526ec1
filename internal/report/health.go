package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// healthLine is the first line of every text: the health, and what it was read from.
func healthLine(s *snapshot.Status) string {
	var why []string
	switch {
	case s.Stale:
		why = append(why, "stale")
	case s.Verdict != "" && s.Expect != "" && s.Expect != s.Verdict:
		why = append(why, fmt.Sprintf("%s, where %s is expected", s.Verdict, s.Expect))
	case s.Confirmed:
		why = append(why, string(s.Verdict)+", confirmed")
	case s.Verdict != "":
		why = append(why, string(s.Verdict))
	}
	counts := map[classify.Severity]int{}
	for _, f := range s.Findings {
		counts[f.Severity]++
	}
	if n := counts[classify.Critical]; n > 0 {
		why = append(why, plural(n, "critical finding"))
	}
	if n := counts[classify.Warning]; n > 0 {
		why = append(why, plural(n, "warning"))
	}
	if s.Pending {
		why = append(why, "a fault may be starting")
	}
	if s.Unmeasured {
		why = append(why, "not all is measured")
	}
	if s.Mapping {
		why = append(why, "still mapping")
	}
	if why == nil {
		return fmt.Sprintf("Health: %s\n", s.Health)
	}
	return fmt.Sprintf("Health: %s (%s)\n", s.Health, strings.Join(why, "; "))
}

// A badgeView shows health by a symbol and a word, as well as by colour.
type badgeView struct{ Class, Label string }

func badge(health classify.Health) badgeView {
	look := map[classify.Health][2]string{
		classify.HealthOK: {"good", "✓"}, classify.HealthDegraded: {"warning", "!"}, classify.HealthFailed: {"critical", "✕"},
		classify.HealthUnknown: {"info", "?"},
	}[health]
	return badgeView{look[0], look[1] + " Health: " + string(health)}
}

// healthSince returns when the health last changed, or the zero time.
func healthSince(events []snapshot.Event) time.Time {
	for _, e := range slices.Backward(events) {
		if e.Type == snapshot.HealthChanged {
			return e.Time
		}
	}
	return time.Time{}
}

// latestChanges returns a table of the last few changes, newest first, or nil.
func latestChanges(events []snapshot.Event) (rows [][]string) {
	const most = 20
	for _, e := range slices.Backward(events[max(0, len(events)-most):]) {
		var what string
		switch e.Type {
		case snapshot.HealthChanged:
			what = "Health became " + string(e.Health)
		case snapshot.VerdictChanged:
			what = "The verdict became " + string(e.Verdict)
			if e.Confirmed {
				what += ", confirmed"
			}
		case snapshot.FindingRaised:
			what = "Found " + faultName(*e.Finding)
		case snapshot.FindingChanged:
			what = fmt.Sprintf("The fault of %s is now %s", cmp.Or(e.Finding.Since, e.Time).UTC().Format(time.TimeOnly), faultName(*e.Finding))
		case snapshot.FindingCleared:
			what = fmt.Sprintf("Cleared %s, which began at %s", faultName(*e.Finding),
				cmp.Or(e.Finding.Since, e.Time).UTC().Format(time.TimeOnly))
		}
		rows = append(rows, []string{e.Time.UTC().Format(time.DateTime), what})
	}
	if rows == nil {
		return nil
	}
	return append([][]string{{"Time (UTC)", "Change"}}, rows...)
}
