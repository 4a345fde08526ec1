package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/version"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/node/agent"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/report/server"
	"github.com/railscope/railscope/internal/run/check"
	"github.com/railscope/railscope/internal/run/rendezvous"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

type checkCommand struct {
	check.Config
	rendezvous rendezvous.Config
	// listed is set with the agent.
	listed   func() []string
	thorough bool
	loss     float64
}

func addCheck(app *kingpin.Application) command {
	c := &checkCommand{}
	clause := app.Command("check", "Measure once, thoroughly, against the exporters of --peer or with the same command on other nodes.")
	clause.Flag("rendezvous", "A folder that all nodes share, to meet in. Under srun there is a default.").
		PlaceHolder("DIR").StringVar(&c.rendezvous.Folder)
	clause.Flag("nodes", "How many nodes meet.").PlaceHolder("N").SetValue(parser{flag: "nodes", set: number(&c.rendezvous.Nodes, 1, 16384)})
	clause.Flag("rendezvous.timeout", "How long to wait for late starters.").Default("3m").SetValue(parser{
		flag: "rendezvous.timeout", set: duration(&c.rendezvous.Wait),
	})
	clause.Flag("bandwidth", "Load each rail, each cable between switches and the management NIC, for a second. Needs a rendezvous.").
		BoolVar(&c.Goal.Bandwidth)
	clause.Flag("expect.bandwidth", "The least that each port and cable must carry with --bandwidth, in Gb/s.").PlaceHolder("GBPS").
		SetValue(parser{flag: "expect.bandwidth", set: rate(&c.Goal.Gbps, 0.001)})
	clause.Flag("thorough", "Go on until each port and each cable is known to lose less than --thorough.loss, "+
		"for at most 5 minutes.").BoolVar(&c.thorough)
	clause.Flag("thorough.loss", "That bound, as a ratio.").Default("0.001").Float64Var(&c.loss)
	clause.Flag("out", "A folder for run.json, report.html, ports.csv, cables.csv, junit.xml and mori's files. "+
		"An earlier run in it is kept.").
		PlaceHolder("DIR").StringVar(&c.Out)
	signals := stopSignals()
	if !signal.Ignored(syscall.SIGHUP) { // under nohup it goes on
		signals = append(signals, syscall.SIGHUP)
	}
	return command{
		CmdClause: clause, run: c.run, signals: signals, formats: tableFormats(),
		flags: slices.Concat(
			[]string{
				"peer", "rendezvous", "nodes", "out", "fabric.expect", "format", "verbose", "thorough", "thorough.loss", "bandwidth",
				"rendezvous.timeout", "expect.bandwidth", "fabric.plan", "fabric.names", "peer.file", "peer.dns", "peer.count",
			},
			measuringFlags(), orderFlags(), []string{"web.listen-address", "peer.http-config"}, hostFlags()),
		examples: []example{
			{"Check the nodes of a Slurm allocation.", "srun railscope check"},
			{"Check this node against running exporters.", "railscope check --peer 'gpu[001-128]' --fabric.expect full_mesh"},
			{"Run the same command on 16 nodes, and save the result.", "railscope check --rendezvous /shared/meet --nodes 16 --out run"},
		},
	}
}

func (c *checkCommand) run(ctx context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
	// An exporter may hold the usual ports.
	if !f.given("probe.port") {
		f.probePort = 0
	}
	if !f.given("probe.methods") {
		f.methods = methodsWhere(func(probe.Spec) bool { return true })
	}
	if !f.given("log.level") {
		f.logLevel = "error"
	}
	c.Release, c.Progress = version.Version, progress()
	if err := c.beThorough(f); err != nil {
		return exit.Unusable, err
	}
	var err error
	if c.Records, err = f.records(); err != nil {
		return exit.Unusable, err
	}
	thorough := ""
	if c.thorough {
		thorough = "true"
	}
	c.PeerCount, c.Settings = f.peers.Count, append(f.settings(), snapshot.Setting{Name: "thorough", Value: thorough})
	c.NewAgent = func() (*agent.Agent, func(), error) {
		n, err := newNode(ctx, f, c.Goal.Bandwidth)
		if err != nil {
			return nil, nil, err
		}
		c.listed = n.peers.Others
		return n.Agent, func() { n.Close(); n.close() }, nil
	}
	c.Show = func(result *snapshot.Result, savedIn string) error {
		if savedIn != "" {
			defer fmt.Fprintln(os.Stderr, "The run is saved in", sanitize.Text(savedIn, 1000))
		}
		return showResult(stdout, f, result)
	}
	switch together := c.rendezvous.Folder != "" || !f.hasPeers(); {
	case c.Goal.Gbps > 0 && !c.Goal.Bandwidth:
		return exit.Unusable, errors.New("--expect.bandwidth needs --bandwidth")
	case c.Goal.Bandwidth && (!slices.Contains(f.methods, classify.RC) || !slices.Contains(f.methods, classify.UD)):
		return exit.Unusable, errors.New("--bandwidth needs ud and rc in --probe.methods")
	case together && f.hasPeers():
		return exit.Unusable, errors.New("give --peer or --rendezvous, not both")
	case together:
		return c.together(ctx, f)
	case c.Goal.Bandwidth:
		return exit.Unusable, errors.New("--bandwidth needs --rendezvous, as an exporter never takes bulk traffic")
	default:
		return c.Alone(ctx, func() []string { return c.listed() })
	}
}

// beThorough also has a check against exporters probe as many of them as it can.
func (c *checkCommand) beThorough(f *flags) error {
	const mostPeers = 16
	if !c.thorough {
		return nil
	}
	if !(c.loss >= 1e-4 && c.loss <= 0.1) {
		return errors.New("--thorough.loss: it is not a ratio from 0.0001 to 0.1")
	}
	c.Goal.Loss = c.loss
	if f.hasPeers() && !f.given("peer.count") {
		f.peers.Count = mostPeers
	}
	return nil
}

func (c *checkCommand) together(ctx context.Context, f *flags) (exit.Status, error) {
	tidy, err := c.rendezvous.Prepare(os.Getenv)
	if err != nil {
		return exit.Unusable, err
	}
	defer tidy()
	address := ":0"
	if f.given("web.listen-address") {
		address = net.JoinHostPort(f.webHost, fmt.Sprint(f.webPort))
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return exit.Unusable, fmt.Errorf("--web.listen-address: %w", err)
	}
	mux := http.NewServeMux()
	s := server.For(mux)
	go func() { _ = s.Serve(listener) }() // returns when closed
	defer s.Close()

	own := listener.Addr().(*net.TCPAddr).AddrPort()
	f.meets = true
	c.Expected, _ = peer.Hosts(cmp.Or(os.Getenv("SLURM_STEP_NODELIST"), os.Getenv("SLURM_JOB_NODELIST"))) // it only names the absent
	const patience = 2 * time.Second
	exporter := nodeapi.NewClient(patience, f.credentials)
	defer exporter.Close()
	c.Exporter = func(ctx context.Context) (*snapshot.Evidence, error) {
		return exporter.Evidence(ctx, net.JoinHostPort("127.0.0.1", fmt.Sprint(defaultPort)), snapshot.Cursor{})
	}
	// The others speak plain HTTP, as we do.
	f.credentials = nil
	f.peers.Port, c.rendezvous.Port, c.rendezvous.Hosts = own.Port(), own.Port(), rendezvous.Hosts(own.Addr())
	c.rendezvous.Name, c.rendezvous.Gone = f.name, 30*f.timeout
	shown := -1
	c.rendezvous.Progress = func(present int) {
		if present != shown {
			shown = present
			c.Progress(fmt.Sprintf("%d of %d nodes have come to %s", present, c.rendezvous.Nodes, c.rendezvous.Folder))
		}
	}
	m := rendezvous.New(c.rendezvous, mux)
	defer m.Close()
	return c.Together(ctx, m, mux)
}

// progress returns what shows a step, if standard error is a terminal.
func progress() func(step string) {
	began := time.Now()
	return func(step string) {
		if isTerminal(os.Stderr) {
			fmt.Fprintf(os.Stderr, "%5.1f s  %s\n", time.Since(began).Seconds(), sanitize.Text(step, 500))
		}
	}
}
