// Command railscope tells whether every rail of a GPU cluster reaches every other
// over RDMA, and what is at fault if not.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/version"

	"github.com/railscope/railscope/internal/check"
	"github.com/railscope/railscope/internal/snapshot"
)

// A command runs with the parsed flags. An error with status 0 counts as bad usage.
type command func(ctx context.Context, f *flags, stdout io.Writer) (check.Status, error)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	status, err := run(ctx, os.Args[1:], os.Stdout)
	if err != nil {
		status = cmp.Or(status, check.Unusable)
		fmt.Fprintln(os.Stderr, "railscope:", snapshot.Text(err.Error(), 1000))
	}
	os.Exit(int(status))
}

func run(ctx context.Context, args []string, stdout io.Writer) (check.Status, error) {
	app := kingpin.New("railscope", "Can every rail reach every other over RDMA, and if not, what is at fault? "+
		"Every flag is also read from RAILSCOPE_<FLAG>.").DefaultEnvars().UsageWriter(stdout)
	app.Version(version.Print("railscope"))
	app.VersionFlag.NoEnvar()
	app.HelpFlag.Short('h').NoEnvar()
	f := addFlags(app)

	commands := map[string]command{}
	for _, add := range []func(*kingpin.Application) (*kingpin.CmdClause, command){addServe, addInventory, addCheck, addReport, addAudit, addDemo} {
		clause, c := add(app)
		commands[clause.FullCommand()] = c
	}
	name, err := app.Parse(args)
	if err != nil {
		return check.Unusable, fmt.Errorf("%w; try --help", err)
	}
	if err := f.resolve(); err != nil {
		return check.Unusable, err
	}
	if f.format == "prometheus" && name != "audit" && name != "serve" {
		return check.Unusable, errors.New("--format: only audit has prometheus")
	}
	return commands[name](ctx, f, stdout)
}
