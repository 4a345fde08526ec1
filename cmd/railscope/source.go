package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/alecthomas/kingpin/v2"

	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/snapshot"
)

// A fleetSource is the exporters and captures that a fleet is read from.
type fleetSource struct {
	captures, removed []string
	reverseDNS        bool
	// opened is set where the captures have been read already, as a pipe can be only once.
	opened *fleet.CaptureFiles
}

var errInterrupted = errors.New("interrupted")

func (s *fleetSource) addFlags(clause *kingpin.CmdClause) {
	clause.Flag("fabric.reverse-dns", "Name the other switches by the PTR records of their addresses.").Default("true").BoolVar(&s.reverseDNS)
	clause.Flag("fabric.map", "On InfiniBand, a capture of the subnet's topology and counters. It is read again when it changes, "+
		"and needs no exporters. Repeatable.").PlaceHolder("FILE").StringsVar(&s.captures)
}

// named reports whether there is anything to read.
func (s *fleetSource) named(f *flags) bool {
	return f.hasPeers() || s.captures != nil || s.opened != nil
}

// open returns a reader with what the operator's files say of the switches, and the nodes to read.
func (s *fleetSource) open(ctx context.Context, f *flags, client *nodeapi.Client) (r fleet.Reader, nodes *peer.List, err error) {
	if r.Records, err = f.records(); err != nil {
		return r, nil, err
	}
	if !s.named(f) {
		return r, nil, errors.New("there are no nodes to read; name them with --peer, --peer.file or --peer.dns, or give --fabric.map")
	}
	r.Expect, r.Removed, r.Fetch, r.Page = f.expect, s.removed, client.Evidence, client.Page
	if s.reverseDNS {
		r.DNS = &fleet.ReverseDNS{LookupAddr: net.DefaultResolver.LookupAddr}
	}
	if r.CaptureFiles = s.opened; s.captures != nil {
		if r.CaptureFiles, err = fleet.OpenCaptures(s.captures, r.Plan); err != nil {
			return r, nil, fmt.Errorf("--fabric.map: %w", err)
		}
	}
	nodes, err = listNodes(ctx, f)
	r.ListError = func() error { _, err := nodes.Known(); return err }
	return r, nodes, err
}

func newFleetClient(f *flags) *nodeapi.Client { return nodeapi.NewClient(5*f.timeout, f.credentials) }

func (s *fleetSource) readOnce(ctx context.Context, f *flags) (*snapshot.Fleet, *snapshot.FleetReading, error) {
	client := newFleetClient(f)
	defer client.Close()
	reader, nodes, err := s.open(ctx, f, client)
	if err != nil {
		return nil, nil, err
	}
	if err := reader.ListError(); err != nil && !errors.Is(err, peer.ErrFullAnswer) {
		return nil, nil, err
	}
	if info, err := os.Stderr.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
		reader.Progress = showProgress
	}
	reader.Fetch = func(ctx context.Context, address string, since snapshot.Cursor) (*snapshot.Evidence, error) {
		defer client.Close() // no connection is used twice, and thousands would hold much memory
		return client.Evidence(ctx, address, since)
	}
	result, reading := reader.Read(ctx, nodes.All())
	if ctx.Err() != nil {
		return nil, nil, errInterrupted
	}
	return result, reading, nil
}

// listNodes expects the exporters on their usual port, as --web.listen-address is the fleet's own here.
func listNodes(ctx context.Context, f *flags) (_ *peer.List, err error) {
	f.peers.Port, f.peers.Count = defaultPort, 1
	if f.peers.Addresses, err = peer.Parse(f.peerEntries, defaultPort); err != nil {
		return nil, fmt.Errorf("--peer: %w", err)
	}
	return peer.NewList(ctx, f.peers)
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
