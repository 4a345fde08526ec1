package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/alecthomas/kingpin/v2"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/run"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// several is the JSON output for more than one run.
type several struct {
	Version int                `json:"version"`
	Health  classify.Health    `json:"health"`
	Runs    []*snapshot.Result `json:"runs"`
}

func addReport(app *kingpin.Application) command {
	clause := app.Command("report", "Classify and draw saved runs, ours or mori's.")
	out := clause.Flag("out", "A folder for the HTML report, or for several with an index.").PlaceHolder("DIR").String()
	paths := clause.Arg("path", "A run folder, run.json, or mori's result.txt, matrix.txt or addrs file.").Required().Strings()
	conclude := func(_ context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
		records, err := f.records()
		if err != nil {
			return exit.Unusable, err
		}
		runs, err := run.Load(*paths)
		if err != nil {
			return exit.Unusable, err
		}
		if len(runs) > 1 && slices.Contains(tableFormats(), f.format) {
			return exit.Unusable, fmt.Errorf("--format: %s takes one run", f.format)
		}
		all := several{Version: snapshot.Version, Health: classify.HealthOK}
		for i, saved := range runs {
			saved.Amend(records)
			all.Runs = append(all.Runs, run.Conclude(saved.Run, f.expect))
			if len(runs) > 1 {
				all.Runs[i].Name = sanitize.Text(saved.Name, 500)
			}
			all.Health = worse(all.Health, all.Runs[i].Health)
		}
		if len(runs) == 1 {
			err = showResult(stdout, f, all.Runs[0])
		} else {
			err = show(stdout, f.format, all, func(several) string { return f.style.Results(all.Health, all.Runs) })
		}
		if err == nil && *out != "" {
			err = run.WriteFiles(*out, run.Pages(runs, all.Runs))
		}
		if err != nil {
			return exit.Unusable, err
		}
		return exit.For(all.Health), nil
	}
	return command{CmdClause: clause, run: conclude, formats: tableFormats(),
		flags: []string{"out", "format", "verbose", "fabric.expect", "fabric.plan", "fabric.names"},
		examples: []example{
			{"Read a run that check --out has saved.", "railscope report runs/monday"},
			{"Write a report for each of several runs, with an index.", "railscope report --out pages runs/*"},
		}}
}

// worse puts a known fault before an unknown.
func worse(a, b classify.Health) classify.Health {
	order := []classify.Health{classify.HealthOK, classify.HealthUnknown, classify.HealthDegraded, classify.HealthFailed}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}
