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

type diffView struct {
	Headline, Class string
	Sides           []string
	// Summary counts the differences of each kind, where there are too many to take in.
	Summary, Table [][]string
	Cards          cards
	Remaining      []string
	// Others lead to the other pages of its folder.
	Others []link
}

// mostDifferences of each kind are shown on a terminal.
const mostDifferences = 10

func viewOf(d *snapshot.Diff) diffView {
	v := diffView{Cards: cardsOf(d.Findings, "", nil, false), Table: differenceRows(d.Differences, len(d.Differences))}
	v.Headline, v.Class = diffHeadline(d)
	for i, side := range []snapshot.DiffSide{d.Before, d.After} {
		v.Sides = append(v.Sides, fmt.Sprintf("%s %s, %s UTC, health %s", []string{"Before:", "After: "}[i], side.Name,
			side.Time.UTC().Format(time.DateTime), side.Health))
	}
	for _, f := range d.Remaining {
		v.Remaining = append(v.Remaining, string(f.Severity)+" "+faultName(f))
	}
	if len(d.Differences) > mostDifferences {
		v.Summary = summaryRows(d.Differences)
	}
	return v
}

func diffHeadline(d *snapshot.Diff) (text, class string) {
	counts := map[snapshot.Trend]int{}
	for _, one := range d.Differences {
		counts[one.Trend]++
	}
	rest := fmt.Sprintf("Better: %d. Other changes: %d.", counts[snapshot.Better], counts[snapshot.Changed])
	switch {
	case d.Worse:
		text, class = fmt.Sprintf("Worse: %d. %s", counts[snapshot.Worse], rest), "critical"
	case len(d.Differences) > 0:
		text, class = "Nothing got worse. "+rest, "good"
	default:
		text, class = "Nothing has changed.", "good"
	}
	if d.Unmeasured {
		text = "Not measured: the later run leaves out what was at fault. " + strings.TrimPrefix(text, "Nothing got worse. ")
	}
	if len(d.Remaining) > 0 {
		text = "Still at fault: " + fmt.Sprint(len(d.Remaining)) + ". " + text
	}
	if class == "good" && (d.Unmeasured || len(d.Remaining) > 0) {
		class = "warning"
	}
	return text, class
}

type differenceKind struct {
	trend snapshot.Trend
	what  string
}

func summaryRows(all []snapshot.Difference) [][]string {
	var order []differenceKind
	counts := map[differenceKind]int{}
	for _, one := range all {
		kind := differenceKind{one.Trend, one.What}
		if !slices.Contains(order, kind) {
			order = append(order, kind)
		}
		counts[kind]++
	}
	rows := [][]string{{"Trend", "What", "Changes"}}
	for _, kind := range order {
		rows = append(rows, []string{string(kind.trend), kind.what, fmt.Sprint(counts[kind])})
	}
	return rows
}

// differenceRows keeps to so many of each kind.
func differenceRows(all []snapshot.Difference, most int) (rows [][]string) {
	counts := map[differenceKind]int{}
	for _, one := range all {
		if rows == nil {
			rows = [][]string{{"Trend", "What", "Where", "Before", "After"}}
		}
		kind := differenceKind{one.Trend, one.What}
		counts[kind]++
		if counts[kind] <= most {
			rows = append(rows, []string{string(one.Trend), one.What, one.Where, cmp.Or(one.Before, "-"), cmp.Or(one.After, "-")})
		}
	}
	return rows
}

// Diff returns the differences between two runs, for a terminal.
func (st Style) Diff(d *snapshot.Diff) string {
	var b strings.Builder
	v, rows := viewOf(d), differenceRows(d.Differences, st.limit(len(d.Differences), mostDifferences))
	tone := map[string]colour{"critical": red, "warning": yellow, "good": blue}[v.Class]
	fmt.Fprintln(&b, st.paint(tone, v.Headline))
	section(&b, "", v.Summary)
	for _, list := range []struct {
		heading  string
		findings []classify.Finding
	}{{"New or worse", d.Findings}, {"Still at fault", d.Remaining}} {
		if len(list.findings) > 0 {
			fmt.Fprintf(&b, "\n%s:\n%s", list.heading, st.findings(list.findings))
		}
	}
	section(&b, "", rows)
	if len(rows) < len(v.Table) {
		fmt.Fprintf(&b, "\nThose are the first %d of each kind. --verbose shows all.\n", mostDifferences)
	}
	fmt.Fprintf(&b, "\n%s\n", strings.Join(v.Sides, "\n"))
	return b.String()
}

// DiffPage returns them as one HTML file.
func DiffPage(d *snapshot.Diff) string { return render("diff.html", viewOf(d)) }
