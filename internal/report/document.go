package report

import (
	"fmt"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// HTML returns the report of a run: one file, with no script and no outside assets.
func HTML(run *snapshot.Run, r *snapshot.Result) string {
	if r.Source == snapshot.FleetSource {
		return render("fleet.html", fleetView{Fleet: r.Fleet(), Run: r})
	}
	view := struct {
		*snapshot.Result
		Current *snapshot.Status
		Host    *drawing
		Fabric  *fabricView
		Pairs   []pairing
		Limited bool
	}{Result: r, Current: &r.Status, Fabric: fabricDiagram(r), Pairs: distinctPairings(&r.Status), Limited: r.Verdict.Below(classify.FullMesh)}
	if len(run.Nodes) > 0 && len(run.Nodes[0].Rails)+len(run.Nodes[0].GPUs) > 0 {
		view.Host = new(nodeDiagram(run.Nodes[0]))
	}
	return render("report.html", view)
}

// Index returns a page that compares several runs, and links to their reports.
func Index(results []*snapshot.Result, links []string) string {
	type row struct {
		*snapshot.Result
		Link, Cells string
	}
	var rows []row
	for i, r := range results {
		rows = append(rows, row{r, links[i], count(pairings(&r.Status), classify.Pair.Cross).String()})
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
