package main

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/sim/demo"
)

func addDemo(app *kingpin.Application) command {
	clause := app.Command("demo", "Run four simulated nodes on loopback, from the port of --web.listen-address up, "+
		"or with --nodes a whole fleet.")
	var names []string
	for _, s := range demo.Scenarios() {
		names = append(names, s.Name)
	}
	var config demo.Config
	clause.Flag("scenario", "What is wrong with the fabric. Without it, faults come and go. One of: "+strings.Join(names, ", ")+".").
		HintOptions(names...).PlaceHolder("NAME").SetValue(parser{flag: "scenario", set: oneOf(&config.Scenario, names...)})
	clause.Flag("nodes", "Show a fleet of so many nodes, from 8 to 4096. Above 1024 their evidence is made up, and they have no pages.").
		PlaceHolder("N").SetValue(parser{flag: "nodes", set: number(&config.Nodes, 8, 4096)})
	clause.Flag("once", "Exit after showing the result, instead of playing until interrupted.").BoolVar(&config.Once)

	play := func(ctx context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
		config.Options = sim.Options{Interval: f.interval, Timeout: f.timeout, Expect: cmp.Or(f.expect, classify.FullMesh), Methods: f.methods}
		config.Style = f.style
		// The simulated fabric has no queues, so the demo can afford to be as quick as the CPU allows.
		if !f.given("probe.interval") {
			config.Options.Interval = max(500*time.Millisecond, time.Duration(config.Nodes)*12*time.Millisecond)
		}
		if !f.given("probe.interval") && config.Nodes > 1024 { // no agent runs
			config.Options.Interval = 3 * time.Second
		}
		if !f.given("probe.timeout") {
			config.Options.Timeout = max(100*time.Millisecond, time.Duration(config.Nodes)*4*time.Millisecond)
		}
		config.Host, config.Port = cmp.Or(f.webHost, "127.0.0.1"), f.webPort
		return exit.Passed, demo.Run(ctx, config, stdout)
	}
	return command{
		CmdClause: clause, run: play, signals: stopSignals(),
		flags: []string{
			"scenario", "nodes", "once", "verbose", "web.listen-address", "fabric.expect", "probe.methods", "probe.interval", "probe.timeout",
		},
		examples: []example{
			{"Watch a fabric regress and recover, at http://127.0.0.1:14791/.", "railscope demo"},
			{"Watch a fleet name a dead link, at the same address.", "railscope demo --nodes 128"},
			{"Show one fault, and exit.", "railscope demo --scenario dead-port --once"},
		},
	}
}
