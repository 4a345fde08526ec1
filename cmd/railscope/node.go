package main

import (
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
}

func newNode(f *flags, methods []classify.Method) (*node, error) {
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
	n := &node{network: network, counters: host.NewCounters(f.host.Sysfs), client: peer.NewClient(5 * f.timeout)}
	config := agent.Config{
		Name: f.name, Interval: f.interval, Timeout: f.timeout, Class: f.class, Expect: f.expect,
		Host: scanner, Hub: probe.NewHub(network), Client: n.client, Logger: logger,
		Peers: peer.NewRings(f.peers, f.name, peer.IsSelf(f.name, f.webPort), f.peerCount),
	}
	verbs := probe.SystemVerbs()
	for _, name := range methods {
		switch {
		case name == classify.UDP:
			config.Methods = append(config.Methods, probe.NewUDP(config.Hub, f.probePort))
		case !host.Live(f.host.Sysfs) && len(f.peers) == 0: // a capture's devices are not ours to open
		case name == classify.UD:
			config.Methods = append(config.Methods, probe.NewUD(config.Hub, verbs))
		case name == classify.RC:
			config.Methods = append(config.Methods, probe.NewRC(config.Hub, verbs, n.client.Connect, f.timeout))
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
