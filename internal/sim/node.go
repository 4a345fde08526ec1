package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-kit/log"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/agent"
	"github.com/railscope/railscope/internal/node/measure"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// Node is one simulated host.
type Node struct {
	fabric *Fabric
	index  int
	born   time.Time

	mu      sync.Mutex
	process *process
	// thaw is non-nil while the process is frozen, and backlog holds what has
	// arrived meanwhile.
	thaw    chan struct{}
	backlog []func()
}

// A process is one run of the exporter.
type process struct {
	agent *agent.Agent
	hub   *probe.Hub
	// ports seeds the source ports, which are new with each process.
	ports uint64
	stop  func()
}

// Options are the flags of a simulated exporter. The zero value is the defaults.
type Options struct {
	Interval, Timeout time.Duration
	Expect            classify.Verdict
	Methods           []classify.Method
	// OneFlow makes UD keep to one path, as on ionic.
	OneFlow bool
	// Peers and Client replace calls from agent to agent, as with real HTTP.
	Peers  agent.Directory
	Client agent.Client
	Logger log.Logger
}

// Name returns "node1" for the first node.
func (n *Node) Name() string { return fmt.Sprint("node", n.index+1) }

// Start runs a new exporter process on the node, until Stop.
func (n *Node) Start(o Options) *agent.Agent {
	return n.Launch(o, func(ctx context.Context, a *agent.Agent) { a.Run(ctx) })
}

// Launch starts a new process that does as main says, until Stop.
func (n *Node) Launch(o Options, main func(context.Context, *agent.Agent)) *agent.Agent {
	config := n.config(o)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	p := &process{hub: config.Hub, ports: n.fabric.newPorts(), stop: func() { cancel(); running.Wait() }}
	for _, spec := range probe.Registry() {
		oneFlow := o.OneFlow && spec.Name == classify.UD || spec.Use == probe.CheckOnly
		spec.New = func(*probe.Hub, probe.Options) probe.Method {
			return &method{name: spec.Name, traits: spec.Traits, node: n, process: p, timeout: config.Timeout, oneFlow: oneFlow}
		}
		if o.Methods == nil || slices.Contains(o.Methods, spec.Name) {
			config.Methods = append(config.Methods, spec)
		}
	}
	p.agent = agent.New(config)
	n.mu.Lock()
	n.process = p
	n.mu.Unlock()
	running.Go(func() { main(ctx, p.agent) })
	return p.agent
}

func (n *Node) config(o Options) agent.Config {
	c := agent.Config{
		Name: n.Name(), Interval: o.Interval, Timeout: o.Timeout, Expect: o.Expect, Simulated: true,
		Host: n, Peers: o.Peers, Client: o.Client, Logger: o.Logger,
		Sleep: func(ctx context.Context, d time.Duration) {
			measure.Sleep(ctx, d)
			n.awake(ctx)
		},
	}
	if c.Interval == 0 {
		c.Interval, c.Timeout = 5*time.Second, time.Second
	}
	if c.Logger == nil {
		c.Logger = log.NewNopLogger()
	}
	c.Hub = probe.NewHub(n, c.Logger)
	if c.Peers == nil {
		c.Peers, c.Client = peer.NewRings(n.fabric.Names(), n.Name(), func(name string) bool { return name == n.Name() }, 3), n.fabric
	}
	return c
}

// Stop kills the node's process.
func (n *Node) Stop() {
	n.mu.Lock()
	p := n.process
	n.process = nil
	n.mu.Unlock()
	if p != nil {
		p.stop()
	}
	n.Thaw()
}

// Status returns the running process's status, or nil.
func (n *Node) Status() *snapshot.Status {
	if p, _ := n.state(); p != nil {
		return p.agent.Status()
	}
	return nil
}

// Freeze stalls the process: it sends nothing, and what it receives queues up.
func (n *Node) Freeze() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.thaw == nil {
		n.thaw = make(chan struct{})
	}
}

// Thaw lets a frozen process go on.
func (n *Node) Thaw() {
	n.mu.Lock()
	thaw, backlog := n.thaw, n.backlog
	n.thaw, n.backlog = nil, nil
	n.mu.Unlock()
	for _, receive := range backlog {
		receive()
	}
	if thaw != nil {
		close(thaw)
	}
}

func (n *Node) state() (*process, chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.process, n.thaw
}

// awake waits until the node is not frozen.
func (n *Node) awake(ctx context.Context) bool {
	if _, thaw := n.state(); thaw != nil {
		select {
		case <-thaw:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// Advert implements agent.Client, by node name.
func (f *Fabric) Advert(ctx context.Context, name string, session uint64) (*snapshot.Advert, error) {
	a, err := f.call(ctx, name)
	if err != nil {
		return nil, err
	}
	if advert := a.NodeAPI().Advert(session); advert != nil {
		return advert, nil
	}
	return nil, errors.New("the rails are not open yet")
}

// Evidence implements agent.Client.
func (f *Fabric) Evidence(ctx context.Context, name string, since snapshot.Cursor) (*snapshot.Evidence, error) {
	a, err := f.call(ctx, name)
	if err != nil {
		return nil, err
	}
	return a.FleetEvidence(since), nil
}

// Annex implements agent.Client.
func (f *Fabric) Annex(ctx context.Context, name string, request snapshot.AnnexRequest) (annex snapshot.Annex, err error) {
	a, err := f.call(ctx, name)
	if err == nil {
		annex, _ = a.NodeAPI().Annex(ctx, request)
	}
	return annex, err
}

// call is the management network.
func (f *Fabric) call(ctx context.Context, name string) (*agent.Agent, error) {
	n, refused := f.byName[name], errors.New("connection refused")
	if n == nil {
		return nil, refused
	}
	if delay := f.managementDelay.Load(); delay > 0 {
		select {
		case <-time.After(time.Duration(delay)):
		case <-ctx.Done():
		}
	}
	if !n.awake(ctx) {
		return nil, ctx.Err()
	}
	if p, _ := n.state(); p != nil {
		return p.agent, nil
	}
	return nil, refused
}

// Stop kills every node's process, all at once.
func (f *Fabric) Stop() {
	var stopping sync.WaitGroup
	for _, n := range f.nodes {
		stopping.Go(n.Stop)
	}
	stopping.Wait()
}

// Names returns those of all nodes.
func (f *Fabric) Names() (names []string) {
	for _, n := range f.nodes {
		names = append(names, n.Name())
	}
	return names
}

// DelayManagement makes each call to a node API take so long.
func (f *Fabric) DelayManagement(d time.Duration) { f.managementDelay.Store(int64(d)) }
