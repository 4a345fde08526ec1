package main

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	fleetSource
	out, stateFile            string
	serve, stateOnCommandLine bool
}

func addFleet(app *kingpin.Application) command {
	c := &fleetCommand{}
	clause := app.Command("fleet", "Read the exporters of many nodes, map the fabric, and name each fault once. It needs no RDMA.")
	c.fleetSource.addFlags(clause)
	clause.Flag("fabric.removed", "A switch or link that is out on purpose, as its finding names it. "+
		"It is then no longer expected. Repeatable.").
		PlaceHolder("PART").StringsVar(&c.removed)
	clause.Flag("state.file", "With --serve, the file that keeps the map, its ids and the recent episodes across restarts.").
		PlaceHolder("FILE").IsSetByUser(&c.stateOnCommandLine).StringVar(&c.stateFile)
	clause.Flag("out", "A folder for run.json and report.html. An earlier run in it is kept.").PlaceHolder("DIR").StringVar(&c.out)
	c.question.addFlags(clause)
	clause.Flag("serve", fmt.Sprintf("Read without end, and serve the result, on port %d unless --web.listen-address is given.",
		fleetPort)).BoolVar(&c.serve)
	return command{
		CmdClause: clause, run: c.run, signals: stopSignals(), formats: tableFormats(),
		flags: []string{
			"peer", "peer.file", "peer.dns", "for", "job", "job.log", "prometheus.url", "from", "to", "fabric.expect", "format", "out",
			"verbose", "fabric.names",
			"fabric.plan", "fabric.map", "fabric.reverse-dns", "fabric.removed", "state.file", "prometheus.http-config", "prometheus.cluster",
			"serve", "web.listen-address", "web.config.file", "web.systemd-socket", "peer.http-config", "probe.interval", "probe.timeout",
			"log.level", "log.format",
		},
		examples: []example{
			{"Ask 512 nodes from a login node.", "railscope fleet --peer 'gpu[001-512]'"},
			{"Is it the network, for a job?", "railscope fleet --peer 'gpu[001-512]' --job 4711"},
			{"Start from a job's errors.", "railscope fleet --peer 'gpu[001-512]' --job.log slurm-4711.out"},
			{"Rank the parts by their faults of a month.", "railscope fleet --prometheus.url http://prometheus:9090 --from 30d"},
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
	case c.serve && (c.asked() || c.runs != nil || c.out != ""):
		return exit.Unusable, errors.New("--serve shows the whole fleet and saves no run, so it goes with none of --for, --job, " +
			"--job.log, --from and --out")
	case !c.serve && c.stateOnCommandLine:
		return exit.Unusable, errors.New("--state.file goes with --serve")
	case c.serve:
		return c.watch(ctx, f)
	case c.runs == nil:
		return c.read(ctx, f, stdout)
	case c.out != "":
		return exit.Unusable, errors.New("--out saves a reading of the nodes, which the past has none of")
	default:
		return c.readThePast(ctx, f, stdout)
	}
}

func (c *fleetCommand) readThePast(ctx context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
	const patience = 2 * time.Minute
	if c.asked() && f.format == "csv" {
		return exit.Unusable, errors.New("--format csv is a table of ports, which the past has none of; use json")
	}
	history, err := c.history()
	if err != nil {
		return exit.Unusable, err
	}
	var directory fleet.Directory
	if c.log != nil && c.named(f) { // only the nodes themselves know all their addresses
		now, reading, err := c.readOnce(ctx, f)
		if err != nil {
			return exit.Unusable, err
		}
		directory.AddFleet(now, reading)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if !c.asked() {
		return review(ctx, history, f, stdout)
	}
	result, err := c.answerThen(ctx, history, &directory)
	if err != nil {
		return exit.Unusable, fmt.Errorf("--prometheus.url: %w", nodeapi.WithoutURL(err))
	}
	return showFleet(stdout, f, result)
}

// review ends with status 0 whatever it lists, unless it has not seen most of its time.
func review(ctx context.Context, history fleet.History, f *flags, stdout io.Writer) (exit.Status, error) {
	if f.format == "junit" {
		return exit.Unusable, errors.New("--format: a review has text, csv and json")
	}
	r, err := history.Review(ctx, history.Runs[0].Start, history.Runs[0].End)
	if err != nil {
		return exit.Unusable, fmt.Errorf("--prometheus.url: %w", nodeapi.WithoutURL(err))
	}
	if f.format == "csv" {
		err = show(stdout, "text", r, report.ReviewCSV)
	} else {
		err = show(stdout, f.format, r, f.style.Review)
	}
	if err == nil && (r.TimeMeasured < fleet.MostOfTheTime || r.Notes != nil) {
		return exit.Inconclusive, nil
	}
	return exit.Passed, err
}

func showFleet(stdout io.Writer, f *flags, result *snapshot.Fleet) (status exit.Status, err error) {
	if slices.Contains(tableFormats(), f.format) {
		err = showResult(stdout, f, run.FleetResult(result))
	} else {
		err = show(stdout, f.format, result, f.style.Fleet)
	}
	if err != nil {
		return exit.Unusable, err
	}
	return exit.For(result.Health), nil
}

func (c *fleetCommand) watch(ctx context.Context, f *flags) (exit.Status, error) {
	client := newFleetClient(f)
	defer client.Close()
	reader, nodes, err := c.open(ctx, f, client)
	if err != nil {
		return exit.Unusable, err
	}
	watcher := &fleet.Watcher{Reader: reader, Addresses: nodes.All, Every: f.interval}
	if c.stateFile != "" {
		watcher.State = &fleet.StateFile{Path: c.stateFile, Logger: f.slogger()}
	}
	return serveFleet(ctx, f, watcher, nodes)
}

func (c *fleetCommand) read(ctx context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
	if !c.named(f) && c.nodes != nil { // their own evidence is better than none
		f.peerEntries, f.peers.Addresses = c.nodes, c.nodes
	}
	if !c.named(f) && c.log != nil {
		return exit.Unusable, errLogWithoutPeers
	}
	started := time.Now().UTC()
	result, reading, err := c.readOnce(ctx, f)
	if errors.Is(err, errInterrupted) {
		return exit.Inconclusive, err
	} else if err != nil {
		return exit.Unusable, err
	}
	saveErr := c.save(started, reading, result)
	if c.asked() {
		result = c.answerNow(result, reading)
	}
	// A result that cannot be saved is still shown.
	status, err := showFleet(stdout, f, result)
	if saveErr != nil {
		return exit.Unusable, errors.Join(err, saveErr)
	}
	return status, err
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
