// Command railscope tells whether every rail of a GPU cluster reaches every other
// over RDMA, and what is at fault if not.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/version"

	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// A command is one of railscope's.
type command struct {
	*kingpin.CmdClause
	// run takes the parsed flags. An error with status 0 counts as bad usage.
	run func(ctx context.Context, f *flags, stdout io.Writer) (exit.Status, error)
	// flags names those that it takes, in the order of its help.
	flags []string
	// formats holds those that it has beside text and json.
	formats  []string
	examples []example
	// signals are those that cancel its context. Any other ends the process at once.
	signals []os.Signal
}

func main() {
	status, err := execute(context.Background(), os.Args[1:], os.Stdout)
	if err != nil {
		status = cmp.Or(status, exit.Unusable)
		fmt.Fprintln(os.Stderr, "railscope:", sanitize.Text(err.Error(), 1000))
	}
	os.Exit(int(status))
}

func execute(ctx context.Context, args []string, stdout io.Writer) (exit.Status, error) {
	app, f, commands := newApplication()
	app.UsageWriter(stdout)
	name, err := app.Parse(args)
	if err != nil {
		return exit.Unusable, fmt.Errorf("%w; try --help", err)
	}
	c := commands[name]
	if err := c.accepts(f); err != nil {
		return exit.Unusable, err
	}
	if err := f.resolve(); err != nil {
		return exit.Unusable, err
	}
	f.style = styleFor(stdout, f.verbose)
	if c.signals != nil {
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, c.signals...)
		defer stop()
		context.AfterFunc(ctx, stop) // a second signal ends the process at once
	}
	return c.run(ctx, f, stdout)
}

// accepts refuses a flag that the command would ignore. The environment may hold any, as all commands share it.
func (c command) accepts(f *flags) error {
	for _, name := range slices.Sorted(maps.Keys(f.onCommandLine)) {
		if *f.onCommandLine[name] && !slices.Contains(c.flags, name) {
			return fmt.Errorf("%s does not take --%s; try --help", c.FullCommand(), name)
		}
	}
	if slices.Contains(c.flags, "format") && !slices.Contains(append([]string{"text", "json"}, c.formats...), f.format) {
		return fmt.Errorf("--format: %s does not have %s", c.FullCommand(), f.format)
	}
	return nil
}

func newApplication() (*kingpin.Application, *flags, map[string]command) {
	app := kingpin.New("railscope", "Can every rail reach every other over RDMA, and if not, what is at fault? "+
		"Every flag is also read from RAILSCOPE_<FLAG>.").DefaultEnvars()
	app.Version(version.Print("railscope"))
	app.VersionFlag.NoEnvar()
	app.HelpFlag.Short('h').NoEnvar()
	f := addFlags(app)
	commands := map[string]command{}
	for _, add := range []func(*kingpin.Application) command{addServe, addFleet, addHealth, addInventory, addCheck, addReport, addDiff,
		addAudit, addTopology, addExplain, addDemo} {
		c := add(app)
		commands[c.FullCommand()] = c
	}
	addHelp(app, commands)
	return app, f, commands
}

func stopSignals() []os.Signal { return []os.Signal{syscall.SIGINT, syscall.SIGTERM} }
