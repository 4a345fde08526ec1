package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/railscope/railscope/collector"
	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/formats/audit"
	"github.com/railscope/railscope/internal/formats/plan"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/run"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

func addAudit(app *kingpin.Application) command {
	clause := app.Command("audit", "Check InfiniBand files: ibnetdiscover, ibqueryerrors, sminfo and saquery output, "+
		"ibdiagnet2.sm, and OpenSM's files.")
	out := clause.Flag("out", "A folder for the HTML report. An earlier report in it is kept.").PlaceHolder("DIR").String()
	paths := clause.Arg("path", "A file or a folder. With none, or with -, standard input.").Default("-").Strings()
	judge := func(_ context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
		cables, err := plan.Read(f.planFiles)
		if err != nil {
			return exit.Unusable, fmt.Errorf("--fabric.plan: %w", err)
		}
		auditor := audit.Auditor{Plan: cables}
		for _, path := range *paths {
			if path == "" { // as kingpin reads a lone dash
				path = "-"
			}
			if err := auditor.Read(path, os.Stdin); err != nil {
				return exit.Unusable, err
			}
		}
		result := auditor.Result()
		result.Time = time.Now().UTC().Truncate(time.Second)
		err = showAudit(stdout, f, result)
		if err == nil && *out != "" {
			var store *run.Store
			if store, err = run.SaveReport(*out, report.AuditHTML(result)); err == nil {
				fmt.Fprintln(os.Stderr, "The report is saved in", sanitize.Text(store.Folder, 1000))
			}
		}
		if err != nil {
			return exit.Unusable, err
		}
		return exit.For(result.Health), nil
	}
	shown := []string{"out", "format", "verbose", "fabric.plan"}
	return command{CmdClause: clause, formats: []string{"prometheus"}, run: judge, flags: shown, examples: []example{
		{"Check the cabling of the whole fabric.", "ibnetdiscover | railscope audit"},
		{"Check the subnet manager's files, and write a report.", "railscope audit --out report /etc/opensm"},
	}}
}

func showAudit(stdout io.Writer, f *flags, result *snapshot.Audit) error {
	if f.format != "prometheus" {
		return show(stdout, f.format, result, f.style.Audit)
	}
	text, err := collector.Textfile(result)
	if err == nil {
		_, err = io.WriteString(stdout, text)
	}
	return err
}
