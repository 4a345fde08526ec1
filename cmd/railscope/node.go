package main

import (
	"context"
	"slices"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/agent"
	"github.com/railscope/railscope/internal/host"
	"github.com/railscope/railscope/internal/peer"
	"github.com/railscope/railscope/internal/probe"
)

// A node is an agent on the real host, with what it must give back.
type node struct {
	*agent.Agent
	network  *host.Network
	counters *host.Counters
	client   *peer.Client
	peers    *peer.List
}

// newNode builds the agent. With streams, it lets peers measure bandwidth.
func newNode(ctx context.Context, f *flags, streams bool) (*node, error) {
	peers, err := peer.NewList(ctx, f.peers)
	if err != nil {
		return nil, err
	}
	logger := log.With(f.logger(), "time", log.DefaultTimestampUTC)
	network, err := host.WatchNetwork()
	if err != nil {
		_ = level.Warn(logger).Log("msg", "routes cannot be checked, so only InfiniBand is probed", "err", err)
	}
	scanner, err := host.NewScanner(f.host, network)
	if err != nil {
		network.Close()
		return nil, err
	}
	n := &node{network: network, counters: host.NewCounters(f.host.Sysfs), client: peer.NewClient(5*f.timeout, f.credentials), peers: peers}
	config := agent.Config{
		Name: f.name, Interval: f.interval, Timeout: f.timeout, Class: f.class, Expect: f.expect,
		Host: scanner, Hub: probe.NewHub(network), Client: n.client, Logger: logger,
		Peers: peers,
	}
	verbs := probe.SystemVerbs()
	config.NewMethod = func(hub *probe.Hub, name classify.Method) probe.Method {
		switch {
		case !slices.Contains(f.methods, name):
			return nil
		case name == classify.UDP:
			return probe.NewUDP(hub, f.probePort)
		case name == classify.ICMP:
			return probe.NewICMP(hub)
		case !host.Live(f.host.Sysfs) && !f.hasPeers(): // a capture's devices are not ours to open
			return nil
		case name == classify.UD:
			return probe.NewUD(hub, verbs)
		case name == classify.CM:
			return probe.NewCM(hub, verbs, f.timeout)
		}
		rc := probe.NewRC(hub, verbs, n.client.Connect, f.timeout)
		if streams {
			rc.AcceptStreams()
		}
		return rc
	}
	n.Agent = agent.New(config)
	return n, nil
}

func (n *node) close() {
	n.client.Close()
	n.counters.Close()
	n.network.Close()
}
