package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/version"

	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/report/server"
	"github.com/railscope/railscope/internal/run"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
)

// fleetPort is where a fleet is served, beside the exporters' port.
const fleetPort = 14792

type fleetCommand struct {
	question
	out, stateFile                        string
	captures, removed                     []string
	serve, reverseDNS, stateOnCommandLine bool
}

func addFleet(app *kingpin.Application) command {
	c := &fleetCommand{}
	clause := app.Command("fleet", "Read the exporters of many nodes, map the fabric, and name each fault once. It needs no RDMA.")
	clause.Flag("fabric.reverse-dns", "Name the other switches by the PTR records of their addresses.").Default("true").BoolVar(&c.reverseDNS)
	clause.Flag("fabric.map", "On InfiniBand, a capture of the subnet's topology and counters. It is read again when it changes, "+
		"and needs no exporters. Repeatable.").PlaceHolder("FILE").StringsVar(&c.captures)
	clause.Flag("fabric.removed", "A switch or link that is out on purpose, as its finding names it. "+
		"It is then no longer expected. Repeatable.").
		PlaceHolder("PART").StringsVar(&c.removed)
	clause.Flag("state.file", "With --serve, the file that keeps the map, its ids and the recent episodes across restarts.").
		PlaceHolder("FILE").IsSetByUser(&c.stateOnCommandLine).StringVar(&c.stateFile)
	clause.Flag("out", "A folder for run.json and report.html. An earlier run in it is kept.").PlaceHolder("DIR").StringVar(&c.out)
	c.addFlags(clause)
	clause.Flag("serve", fmt.Sprintf("Read without end, and serve the result, on port %d unless --web.listen-address is given.",
		fleetPort)).BoolVar(&c.serve)
	return command{
		CmdClause: clause, run: c.run, signals: stopSignals(), formats: tableFormats(),
		flags: []string{
			"peer", "peer.file", "peer.dns", "for", "job", "prometheus.url", "from", "to", "fabric.expect", "format", "out", "fabric.names",
			"fabric.plan", "fabric.map", "fabric.reverse-dns", "fabric.removed", "state.file", "prometheus.http-config", "prometheus.cluster",
			"serve", "web.listen-address", "web.config.file", "web.systemd-socket", "peer.http-config", "probe.interval", "probe.timeout",
			"log.level", "log.format",
		},
		examples: []example{
			{"Ask 512 nodes from a login node.", "railscope fleet --peer 'gpu[001-512]'"},
			{"Is it the network, for a job?", "railscope fleet --peer 'gpu[001-512]' --job 4711"},
			{"Was it, last night?", "railscope fleet --for 'gpu[017-024]' --prometheus.url http://prometheus:9090 --from 12h"},
			{"Follow an InfiniBand subnet, with no exporters.", "railscope fleet --serve --fabric.map /var/lib/railscope-audit/capture"},
			{
				"Keep watching them, with the switches' own names.",
				"railscope fleet --serve --peer.file gpu-nodes.json --fabric.names switches.csv",
			},
		},
	}
}

func (c *fleetCommand) run(ctx context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
	if err := c.resolve(ctx, time.Now().UTC()); err != nil {
		return exit.Unusable, err
	}
	switch {
	case c.serve && (c.nodes != nil || c.out != ""):
		return exit.Unusable, errors.New("--serve shows the whole fleet and saves no run, so it goes with none of --for, --job and --out")
	case !c.serve && c.stateOnCommandLine:
		return exit.Unusable, errors.New("--state.file goes with --serve")
	case c.runs == nil:
		return c.read(ctx, f, stdout)
	case c.out != "":
		return exit.Unusable, errors.New("--out saves a reading of the nodes, which the past has none of")
	case f.format == "csv":
		return exit.Unusable, errors.New("--format csv is a table of ports, which the past has none of; use json")
	}
	result, err := c.askPrometheus(ctx)
	if err != nil {
		return exit.Unusable, err
	}
	return showFleet(stdout, f.format, result)
}

func showFleet(stdout io.Writer, format string, result *snapshot.Fleet) (status exit.Status, err error) {
	if slices.Contains(tableFormats(), format) {
		err = showResult(stdout, format, run.FleetResult(result))
	} else {
		err = show(stdout, format, result, report.Fleet)
	}
	if err != nil {
		return exit.Unusable, err
	}
	return exit.For(result.Health), nil
}

func (c *fleetCommand) read(ctx context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
	if !f.hasPeers() && c.nodes != nil && c.captures == nil { // their own evidence is better than none
		f.peerEntries, f.peers.Addresses = c.nodes, c.nodes
	}
	client := nodeapi.NewClient(5*f.timeout, f.credentials)
	defer client.Close()
	reader, err := c.reader(f)
	if err != nil {
		return exit.Unusable, err
	}
	if !f.hasPeers() && c.captures == nil {
		return exit.Unusable, errors.New("there are no nodes to read; name them with --peer, --peer.file or --peer.dns, or give --fabric.map")
	}
	nodes, err := listNodes(ctx, f)
	if err != nil {
		return exit.Unusable, err
	}
	reader.ListError = func() error { _, err := nodes.Known(); return err }
	reader.Fetch, reader.Page = client.Evidence, client.Page
	if c.serve {
		watcher := &fleet.Watcher{Reader: reader, Addresses: nodes.All, Every: f.interval}
		if c.stateFile != "" {
			watcher.State = &fleet.StateFile{Path: c.stateFile, Logger: f.slogger()}
		}
		return serveFleet(ctx, f, watcher, nodes)
	}
	if err := reader.ListError(); err != nil && !errors.Is(err, peer.ErrFullAnswer) {
		return exit.Unusable, err
	}
	if info, err := os.Stderr.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
		reader.Progress = showProgress
	}
	reader.Fetch = func(ctx context.Context, address string, since snapshot.Cursor) (*snapshot.Evidence, error) {
		defer client.Close() // no connection is used twice, and thousands would hold much memory
		return client.Evidence(ctx, address, since)
	}
	started := time.Now().UTC()
	result, reading := reader.Read(ctx, nodes.All())
	if ctx.Err() != nil {
		return exit.Inconclusive, errors.New("interrupted")
	}
	saveErr := c.save(started, reading, result)
	if c.nodes != nil {
		result = c.doubt(fleet.For(result, c.nodes))
	}
	// A result that cannot be saved is still shown.
	status, err := showFleet(stdout, f.format, result)
	if saveErr != nil {
		return exit.Unusable, errors.Join(err, saveErr)
	}
	return status, err
}

// reader returns one with what the operator's files say of the switches.
func (c *fleetCommand) reader(f *flags) (r fleet.Reader, err error) {
	if r.Records, err = f.records(); err != nil {
		return r, err
	}
	r.Expect, r.Removed = f.expect, c.removed
	if c.reverseDNS {
		r.DNS = &fleet.ReverseDNS{LookupAddr: net.DefaultResolver.LookupAddr}
	}
	if c.captures != nil {
		if r.CaptureFiles, err = fleet.OpenCaptures(c.captures, r.Plan); err != nil {
			return r, fmt.Errorf("--fabric.map: %w", err)
		}
	}
	return r, nil
}

func (c *fleetCommand) save(started time.Time, reading *snapshot.FleetReading, result *snapshot.Fleet) error {
	if c.out == "" {
		return nil
	}
	saved := &snapshot.Run{
		Version: snapshot.RunVersion, Source: snapshot.FleetSource, Release: version.Version, Started: started, Nodes: []snapshot.NodeRun{},
		Partial: true,
	}
	store, err := run.Claim(c.out, saved)
	if err != nil {
		return err
	}
	saved.Ended, saved.Fleet, saved.Partial = reading.Time, reading, false
	concluded := run.FleetResult(result)
	concluded.Release = saved.Release
	if err := store.Save(saved, concluded); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "The run is saved in", sanitize.Text(store.Folder, 1000))
	return nil
}

// listNodes expects the exporters on their usual port, as --web.listen-address is the fleet's own here.
func listNodes(ctx context.Context, f *flags) (_ *peer.List, err error) {
	f.peers.Port, f.peers.Count = defaultPort, 1
	if f.peers.Addresses, err = peer.Parse(f.peerEntries, defaultPort); err != nil {
		return nil, fmt.Errorf("--peer: %w", err)
	}
	return peer.NewList(ctx, f.peers)
}

func serveFleet(ctx context.Context, f *flags, watcher *fleet.Watcher, nodes *peer.List) (exit.Status, error) {
	if !f.given("web.listen-address") {
		*f.web.WebListenAddresses = []string{fmt.Sprint(":", fleetPort)}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go nodes.Follow(ctx, f.interval)
	go watcher.Run(ctx)
	return listen(ctx, f, server.NewFleet(watcher, nil))
}

// showProgress keeps one line of a terminal up to date, and clears it at the end.
func showProgress(done, all int) {
	const clearLine = "\r\x1b[K"
	if done == all {
		fmt.Fprint(os.Stderr, clearLine)
	} else if done%16 == 0 {
		fmt.Fprintf(os.Stderr, clearLine+"Read %d of %d nodes", done, all)
	}
}
