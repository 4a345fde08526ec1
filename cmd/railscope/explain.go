package main

import (
	"context"
	"fmt"
	"io"

	"github.com/alecthomas/kingpin/v2"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/snapshot"
)

// catalog is the JSON output of explain.
type catalog struct {
	Version int              `json:"version"`
	Kinds   []classify.Entry `json:"kinds"`
}

func addExplain(app *kingpin.Application) command {
	clause := app.Command("explain", "Say what a kind of finding means, and what to do about it.")
	var names []string
	for _, e := range classify.Catalog() {
		names = append(names, string(e.Kind))
	}
	kind := clause.Arg("kind", "A kind, such as port_dead. With none, all are listed.").NoEnvar().HintOptions(names...).String()
	return command{
		CmdClause: clause, flags: []string{"format"},
		examples: []example{
			{"List every kind.", "railscope explain"}, {"Look up the kind that an alert names.", "railscope explain port_dead"},
		},
		run: func(_ context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
			if *kind == "" {
				return exit.Passed, show(stdout, f.format, catalog{snapshot.Version, classify.Catalog()}, func(c catalog) string {
					return report.Catalog(c.Kinds)
				})
			}
			entry, ok := classify.Kind(*kind).Entry()
			if !ok {
				return exit.Unusable, fmt.Errorf("%.80q is no kind of finding; railscope explain lists them", *kind)
			}
			return exit.Passed, show(stdout, f.format, catalog{snapshot.Version, []classify.Entry{entry}},
				func(catalog) string { return report.Entry(entry) })
		},
	}
}
