package report

import (
	"fmt"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// HTML returns the report of a run: one file, with no script and no outside assets.
func HTML(run *snapshot.Run, r *snapshot.Result) string {
	body := newFleetView(r.Fleet(), snapshot.Search{}, false)
	body.Run = r
	if r.Source == snapshot.FleetSource {
		return render("fleet.html", body)
	}
	view := struct {
		*snapshot.Result
		Current *snapshot.Status
		Top     top
		Body    *fleetView
		Host    []drawing
		Seen    *fabricView
		Pairs   []pairing
	}{Result: r, Current: &r.Status, Top: topOfRun(r), Body: body, Pairs: distinctPairings(&r.Status)}
	// Where the flows make no map, the first node's own traces are drawn.
	if body.Drawings == nil {
		view.Seen = fabricDiagram(r)
	}
	if len(run.Nodes) > 0 {
		view.Host = nodeDiagram(run.Nodes[0])
	}
	return render("report.html", view)
}

func topOfRun(r *snapshot.Result) top {
	t := topOf(&r.Status, "No fault was found in what was measured.")
	if r.Partial {
		t.Tags = append(t.Tags, "partial run")
	}
	return t
}

// Index returns a page that compares several runs, and links to their reports.
func Index(results []*snapshot.Result, links []string) string {
	type row struct {
		*snapshot.Result
		Top         top
		Link, Cells string
	}
	var rows []row
	for i, r := range results {
		rows = append(rows, row{r, topOfRun(r), links[i], count(pairings(&r.Status), classify.Pair.Cross).String()})
	}
	return render("index.html", rows)
}

func render[T any](name string, view T) string {
	var b strings.Builder
	if err := templates().ExecuteTemplate(&b, name, view); err != nil {
		panic(fmt.Sprint("a template of our own does not fit its data: ", err))
	}
	return b.String()
}
