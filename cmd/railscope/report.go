package main

import (
	"context"
	"io"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"github.com/railscope/railscope/internal/check"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/snapshot"
)

// several is the JSON output for more than one run.
type several struct {
	Version int                `json:"version"`
	Runs    []*snapshot.Result `json:"runs"`
}

func (s several) text() string {
	var texts []string
	for _, r := range s.Runs {
		texts = append(texts, report.Result(r))
	}
	return strings.Join(texts, "\n"+strings.Repeat("=", 88)+"\n\n")
}

func addReport(app *kingpin.Application) (*kingpin.CmdClause, command) {
	clause := app.Command("report", "Classify and draw saved runs, ours or mori's.")
	out := clause.Flag("out", "A folder for the HTML report, or for several with an index.").PlaceHolder("DIR").String()
	paths := clause.Arg("path", "A run folder, run.json, or mori's result.txt, matrix.txt or addrs file.").Required().Strings()
	return clause, func(_ context.Context, f *flags, stdout io.Writer) (check.Status, error) {
		runs, err := check.Load(*paths)
		if err != nil {
			return check.Unusable, err
		}
		all := several{Version: snapshot.Version}
		for i, saved := range runs {
			if all.Runs = append(all.Runs, check.Conclude(saved.Run, f.expect)); len(runs) > 1 {
				all.Runs[i].Name = snapshot.Text(saved.Name, 500)
			}
		}
		if len(runs) == 1 {
			err = show(stdout, f.format, all.Runs[0], report.Result)
		} else {
			err = show(stdout, f.format, all, several.text)
		}
		if err == nil && *out != "" {
			err = check.WriteFiles(*out, check.Pages(runs, all.Runs))
		}
		if err != nil {
			return check.Unusable, err
		}
		return check.StatusOf(all.Runs...), nil
	}
}
