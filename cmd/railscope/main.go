// Command railscope tells whether every rail of a GPU cluster reaches every other
// over RDMA, and what is at fault if not.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/version"

	"github.com/railscope/railscope/internal/snapshot"
)

// An exitStatus ends a command that has said all there is to say.
type exitStatus int

const (
	exitProblem exitStatus = 1
	exitUsage   exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// A command runs with the parsed flags.
type command func(ctx context.Context, f *flags, stdout io.Writer) error

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	var status exitStatus
	if err != nil && !errors.As(err, &status) {
		status = exitUsage
		fmt.Fprintln(os.Stderr, "railscope:", snapshot.Text(err.Error(), 500))
	}
	os.Exit(int(status))
}

func run(ctx context.Context, args []string, stdout io.Writer) error {
	app := kingpin.New("railscope", "Can every rail reach every other over RDMA, and if not, what is at fault? "+
		"Every flag is also read from RAILSCOPE_<FLAG>.").DefaultEnvars().UsageWriter(stdout)
	app.Version(version.Print("railscope"))
	app.VersionFlag.NoEnvar()
	app.HelpFlag.Short('h').NoEnvar()
	f := addFlags(app)

	commands := map[string]command{}
	for _, add := range []func(*kingpin.Application) (*kingpin.CmdClause, command){addServe, addInventory, addDemo} {
		clause, c := add(app)
		commands[clause.FullCommand()] = c
	}
	name, err := app.Parse(args)
	if err != nil {
		return fmt.Errorf("%w; try --help", err)
	}
	if err := f.check(); err != nil {
		return err
	}
	return commands[name](ctx, f, stdout)
}
