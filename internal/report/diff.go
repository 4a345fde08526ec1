package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

type diffView struct {
	Headline, Class string
	Sides           []string
	Table           [][]string
}

func viewOf(d *snapshot.Diff) diffView {
	counts := map[snapshot.Trend]int{}
	v := diffView{Headline: "Nothing has changed.", Class: "good"}
	for _, one := range d.Differences {
		counts[one.Trend]++
		if v.Table == nil {
			v.Table = [][]string{{"Trend", "What", "Where", "Before", "After"}}
		}
		v.Table = append(v.Table, []string{string(one.Trend), one.What, one.Where, cmp.Or(one.Before, "-"), cmp.Or(one.After, "-")})
	}
	if d.Worse {
		v.Headline = fmt.Sprintf("Worse: %d. Better: %d. Other changes: %d.", counts[snapshot.Worse], counts[snapshot.Better],
			counts[snapshot.Changed])
		v.Class = "critical"
	} else if v.Table != nil {
		v.Headline = fmt.Sprintf("Nothing got worse. Better: %d. Other changes: %d.", counts[snapshot.Better], counts[snapshot.Changed])
	}
	for i, side := range []snapshot.DiffSide{d.Before, d.After} {
		v.Sides = append(v.Sides, fmt.Sprintf("%s %s, %s UTC, health %s", []string{"Before:", "After: "}[i], side.Name,
			side.Time.UTC().Format(time.DateTime), side.Health))
	}
	return v
}

// Diff returns the differences between two runs, for a terminal.
func Diff(d *snapshot.Diff) string {
	var b strings.Builder
	v := viewOf(d)
	fmt.Fprintf(&b, "%s\n%s\n", v.Headline, strings.Join(v.Sides, "\n"))
	section(&b, "", v.Table)
	return b.String()
}

// DiffPage returns them as one HTML file.
func DiffPage(d *snapshot.Diff) string { return render("diff.html", viewOf(d)) }
