package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/alecthomas/kingpin/v2"

	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/fabric"
	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/nodeapi"
	"github.com/railscope/railscope/internal/peer"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/server"
	"github.com/railscope/railscope/internal/textfile"
)

// fleetPort is where a fleet is served, beside the exporters' port.
const fleetPort = 14792

type fleetCommand struct {
	namesFile string
	serve     bool
}

func addFleet(app *kingpin.Application) command {
	c := &fleetCommand{}
	clause := app.Command("fleet", "Read the exporters of many nodes, map the fabric, and name each fault once. It needs no RDMA.")
	clause.Flag("fabric.names", "A file with an address or a network, and the name of its switch, on each line.").PlaceHolder("FILE").StringVar(&c.namesFile)
	clause.Flag("serve", fmt.Sprintf("Read without end, and serve the result, on port %d unless --web.listen-address is given.", fleetPort)).BoolVar(&c.serve)
	return command{
		CmdClause: clause, run: c.run,
		flags: []string{
			"peer", "peer.file", "peer.dns", "fabric.expect", "fabric.names", "format", "serve", "web.listen-address", "web.config.file",
			"peer.http-config", "probe.interval", "probe.timeout",
		},
		examples: []example{
			{"Ask 512 nodes from a login node.", "railscope fleet --peer 'gpu[001-512]'"},
			{"Keep watching them, with the switches' own names.", "railscope fleet --serve --peer.file gpu-nodes.json --fabric.names switches.csv"},
		},
	}
}

func (c *fleetCommand) run(ctx context.Context, f *flags, stdout io.Writer) (exit.Status, error) {
	client := nodeapi.NewClient(5*f.timeout, f.credentials)
	defer client.Close()
	names, err := c.names()
	if err != nil {
		return exit.Unusable, fmt.Errorf("--fabric.names: %w", err)
	}
	nodes, err := listNodes(ctx, f)
	if err != nil {
		return exit.Unusable, err
	}
	reader := fleet.Reader{Fetch: client.Evidence, Expect: f.expect, Names: names}
	if c.serve {
		return serveFleet(ctx, f, &fleet.Watcher{Reader: reader, Addresses: nodes.All, Every: 2 * f.interval}, nodes)
	}
	if _, err := nodes.Known(); err != nil {
		return exit.Unusable, err
	}
	if info, err := os.Stderr.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
		reader.Progress = showProgress
	}
	result := reader.Read(ctx, nodes.All())
	if ctx.Err() != nil {
		return exit.Inconclusive, errors.New("interrupted")
	}
	if err := show(stdout, f.format, result, report.Fleet); err != nil {
		return exit.Unusable, err
	}
	return exit.For(result.Health), nil
}

func (c *fleetCommand) names() (fabric.Names, error) {
	const maxSize = 16 << 20
	if c.namesFile == "" {
		return fabric.Names{}, nil
	}
	text, err := textfile.ReadFile(c.namesFile, maxSize)
	if err != nil {
		return nil, err
	}
	return fabric.ParseNames(text)
}

// listNodes expects the exporters on their usual port, as --web.listen-address is the fleet's own here.
func listNodes(ctx context.Context, f *flags) (_ *peer.List, err error) {
	if !f.hasPeers() {
		return nil, errors.New("there are no nodes to read; name them with --peer, --peer.file or --peer.dns")
	}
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
	return listen(ctx, f, server.NewFleet(watcher))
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
