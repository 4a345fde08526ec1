package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/railscope/railscope/internal/node/agent"
	"github.com/railscope/railscope/internal/node/firmware"
	"github.com/railscope/railscope/internal/node/host"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/text/textfile"
)

// A node is an agent on the real host, with what it must give back.
type node struct {
	*agent.Agent
	network  *host.Network
	counters *host.Counters
	client   *nodeapi.Client
	peers    *peer.List
}

// newNode builds the agent. With streams, it lets peers measure bandwidth.
func newNode(ctx context.Context, f *flags, streams bool) (*node, error) {
	peers, err := peer.NewList(ctx, f.peers)
	if err != nil {
		return nil, err
	}
	logger := log.With(f.logger(), "time", log.DefaultTimestampUTC)
	if f.host.Procfs, err = host.OpenProcfs(f.procfs); err != nil {
		return nil, err
	}
	if f.host.Firmware, err = firmwareTable(f.firmwareFile); err != nil {
		return nil, fmt.Errorf("--firmware.table: %w", err)
	}
	f.host.Class.NCCL, f.host.Class.RCCL = host.ReadLibraries(os.Getenv, "/etc")
	network, err := host.WatchNetwork(f.host.Procfs, logger)
	if err != nil {
		_ = level.Warn(logger).Log("msg", "routes cannot be checked, so only InfiniBand is probed", "err", err)
	}
	scanner, err := host.NewScanner(f.host, network)
	if err != nil {
		network.Close()
		return nil, err
	}
	n := &node{
		network: network, counters: host.NewCounters(f.host.Sysfs), client: nodeapi.NewClient(5*f.timeout, f.credentials), peers: peers,
	}
	config := agent.Config{
		Name: f.name, Interval: f.interval, Timeout: f.timeout, Order: f.order, Expect: f.expect,
		Host: scanner, Hub: probe.NewHub(network, logger), Peers: peers, Client: n.client, Logger: logger,
		Options: probe.Options{Port: f.probePort, Verbs: probe.SystemVerbs(), Dial: n.client.Connect, Timeout: f.timeout, Streams: streams},
	}
	config.Addresses = peer.InterfaceAddresses
	if f.lldpFile != "" {
		config.LLDP = host.WatchLLDP(f.lldpFile, logger)
	}
	ownDevices := host.Live(f.host.Sysfs) || f.hasPeers() || f.meets // a capture's devices are not ours to open
	for _, spec := range probe.Registry() {
		if slices.Contains(f.methods, spec.Name) && (ownDevices || !spec.Name.RDMA()) {
			config.Methods = append(config.Methods, spec)
		}
	}
	n.Agent = agent.New(config)
	return n, nil
}

func (n *node) close() {
	n.client.Close()
	n.counters.Close()
	n.network.Close()
}

func firmwareTable(path string) (firmware.Table, error) {
	const maxSize = 1 << 20
	if path == "" {
		return firmware.Load("")
	}
	text, err := textfile.ReadFile(path, maxSize)
	if err != nil {
		return nil, err
	}
	return firmware.Load(text)
}
