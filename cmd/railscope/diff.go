package main

import (
	"context"
	"fmt"
	"io"

	"github.com/alecthomas/kingpin/v2"

	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/run"
	"github.com/railscope/railscope/internal/run/diff"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

func addDiff(app *kingpin.Application) command {
	clause := app.Command("diff", "Say what has changed between two saved runs. The status is 1 if anything got worse.")
	paths := []*string{
		clause.Arg("before", "The earlier run's folder, or its run.json.").Required().String(),
		clause.Arg("after", "The later one's.").Required().String(),
	}
	compare := func(_ context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
		var results [2]*snapshot.Result
		for i, path := range paths {
			runs, err := run.Load([]string{*path})
			if err == nil && len(runs) != 1 {
				err = fmt.Errorf("%s holds %d runs", *path, len(runs))
			}
			if err != nil {
				return exit.Unusable, err
			}
			results[i] = run.Conclude(runs[0].Run, f.expect)
			results[i].Name = sanitize.Text(*path, 500)
		}
		d, format, text := diff.Compare(results[0], results[1]), f.format, f.style.Diff
		if format == "html" {
			format, text = "text", report.DiffPage
		}
		if err := show(stdout, format, d, text); err != nil {
			return exit.Unusable, err
		}
		if d.Worse {
			return exit.Problem, nil
		}
		if d.Unmeasured {
			return exit.Inconclusive, nil
		}
		return exit.Passed, nil
	}
	return command{CmdClause: clause, run: compare, flags: []string{"format", "verbose", "fabric.expect"}, formats: []string{"html"},
		examples: []example{
			{"Compare the checks before and after a maintenance.", "railscope diff runs/friday runs/monday"},
			{"The same as a page.", "railscope diff --format html runs/friday runs/monday"},
		}}
}
