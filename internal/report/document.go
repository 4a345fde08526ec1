package report

import (
	"fmt"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// HTML returns the report of a run: one file, with no script and no outside assets.
func HTML(run *snapshot.Run, r *snapshot.Result) string { return reportPage(run, r, nil) }

func reportPage(run *snapshot.Run, r *snapshot.Result, others []link) string {
	body := newFleetView(r.Fleet(), snapshot.Search{}, nil)
	body.Run, body.Others = r, others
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

// A Compared run is one of several. Changes is from the run before it, and nil for the first.
type Compared struct {
	Run     *snapshot.Run
	Result  *snapshot.Result
	Changes *snapshot.Diff
}

// Folder returns the pages of several runs by their file names: a report of each, what has changed from one to the next, and an index.
func Folder(runs []Compared) map[string]string {
	type row struct {
		*snapshot.Result
		Top         top
		Link, Cells string
		Changes     link
	}
	var rows []row
	pages, index := map[string]string{}, link{"All runs", "index.html"}
	for i, one := range runs {
		r := row{Result: one.Result, Top: topOfRun(one.Result), Link: fmt.Sprintf("report-%d.html", i+1)}
		r.Cells = count(pairings(&r.Status), classify.Pair.Cross).String()
		others := []link{index}
		if one.Changes != nil {
			changes := viewOf(one.Changes)
			changes.Others = []link{index, {"Before", rows[i-1].Link}, {"After", r.Link}}
			r.Changes = link{changes.Headline, fmt.Sprintf("diff-%d.html", i+1)}
			pages[r.Changes.URL], others = render("diff.html", changes), append(others, link{"What has changed", r.Changes.URL})
		}
		pages[r.Link], rows = reportPage(one.Run, one.Result, others), append(rows, r)
	}
	pages[index.URL] = render("index.html", rows)
	return pages
}

func render[T any](name string, view T) string {
	var b strings.Builder
	if err := templates().ExecuteTemplate(&b, name, view); err != nil {
		panic(fmt.Sprint("a template of our own does not fit its data: ", err))
	}
	return b.String()
}
