package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/version"
	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/agent"
	"github.com/railscope/railscope/internal/check"
	"github.com/railscope/railscope/internal/meet"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/server"
	"github.com/railscope/railscope/internal/snapshot"
)

type checkCommand struct {
	check.Config
	meeting meet.Config
}

func addCheck(app *kingpin.Application) (*kingpin.CmdClause, command) {
	c := &checkCommand{}
	clause := app.Command("check", "Measure once, thoroughly, against the exporters of --peer or with the same command on other nodes.")
	clause.Flag("rendezvous", "A folder that all nodes share, to meet in. Under srun there is a default.").PlaceHolder("DIR").StringVar(&c.meeting.Folder)
	clause.Flag("nodes", "How many nodes meet.").PlaceHolder("N").SetValue(parser{flag: "nodes", set: number(&c.meeting.Nodes, 1, 16384)})
	clause.Flag("rendezvous.timeout", "How long to wait for late starters.").Default("3m").SetValue(parser{flag: "rendezvous.timeout", set: duration(&c.meeting.Wait)})
	clause.Flag("bandwidth", "Load each rail, and the management NIC, for a second. Needs a rendezvous.").BoolVar(&c.Bandwidth)
	clause.Flag("out", "A folder for run.json, report.html and mori's files. An earlier run in it is kept.").PlaceHolder("DIR").StringVar(&c.Out)
	return clause, c.run
}

func (c *checkCommand) run(ctx context.Context, f *flags, stdout io.Writer) (check.Status, error) {
	if !c.Bandwidth { // a stream must be fed on time
		relaxTimers()
	}
	// An exporter may hold the usual ports.
	if !f.given("probe.port") {
		f.probePort = 0
	}
	if !f.given("probe.methods") {
		f.methods = classify.Methods()
	}
	if !f.given("log.level") {
		f.logLevel = "error"
	}
	c.Release, c.Progress = version.Version, progress()
	c.NewAgent = func(peers []string) (*agent.Agent, func(), error) {
		f.peers.Addresses = append(f.peers.Addresses, peers...)
		n, err := newNode(ctx, f, c.Bandwidth)
		if err != nil {
			return nil, nil, err
		}
		return n.Agent, func() { n.Close(); n.close() }, nil
	}
	c.Show = func(result *snapshot.Result, savedIn string) error {
		if savedIn != "" {
			defer fmt.Fprintln(os.Stderr, "The run is saved in", snapshot.Text(savedIn, 1000))
		}
		return show(stdout, f.format, result, report.Result)
	}
	switch together := c.meeting.Folder != "" || !f.hasPeers(); {
	case c.Bandwidth && (!slices.Contains(f.methods, classify.RC) || !slices.Contains(f.methods, classify.UD)):
		return check.Unusable, errors.New("--bandwidth needs ud and rc in --probe.methods")
	case together && f.hasPeers():
		return check.Unusable, errors.New("give --peer or --rendezvous, not both")
	case together:
		return c.together(ctx, f)
	case c.Bandwidth:
		return check.Unusable, errors.New("--bandwidth needs --rendezvous, as an exporter never takes bulk traffic")
	default:
		return c.Alone(ctx)
	}
}

func (c *checkCommand) together(ctx context.Context, f *flags) (check.Status, error) {
	tidy, err := c.meeting.Prepare(os.Getenv)
	if err != nil {
		return check.Unusable, err
	}
	defer tidy()
	address := ":0"
	if f.given("web.listen-address") {
		address = net.JoinHostPort(f.webHost, fmt.Sprint(f.webPort))
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return check.Unusable, fmt.Errorf("--web.listen-address: %w", err)
	}
	mux := http.NewServeMux()
	s := server.For(mux)
	go func() { _ = s.Serve(listener) }() // returns when closed
	defer s.Close()

	own := listener.Addr().(*net.TCPAddr).AddrPort()
	f.credentials = nil // the others speak plain HTTP, as we do
	f.peers.Port, c.meeting.Port, c.meeting.Hosts = own.Port(), own.Port(), meet.Hosts(own.Addr())
	c.meeting.Name, c.meeting.Gone = f.name, 30*f.timeout
	shown := -1
	c.meeting.Progress = func(present int) {
		if present != shown {
			shown = present
			c.Progress(fmt.Sprintf("%d of %d nodes have come to %s", present, c.meeting.Nodes, c.meeting.Folder))
		}
	}
	m := meet.New(c.meeting, mux)
	defer m.Close()
	return c.Together(ctx, m, mux)
}

// progress returns what shows a step, if standard error is a terminal.
func progress() func(step string) {
	began := time.Now()
	_, err := unix.IoctlGetTermios(unix.Stderr, unix.TCGETS)
	return func(step string) {
		if err == nil {
			fmt.Fprintf(os.Stderr, "%5.1f s  %s\n", time.Since(began).Seconds(), snapshot.Text(step, 500))
		}
	}
}
