// Package demo runs a simulated cluster behind real HTTP servers, and tells its story.
package demo

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/report/server"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

// Config says what to show, and where.
type Config struct {
	// Scenario is the name of one, or empty for several in turn.
	Scenario string
	// Nodes is the size of a fleet to show, or 0 for a few nodes by themselves.
	Nodes int
	// Once ends the demo when the story is told.
	Once bool
	// Port is the first node's. With 0, each takes a free one.
	Host    string
	Port    uint16
	Options sim.Options
	Style   report.Style
}

// Run shows the demo until ctx ends.
func Run(ctx context.Context, config Config, out io.Writer) error {
	if config.Nodes == 0 && needsFleet(config.Scenario) {
		config.Nodes = sim.SmallFleet
		fmt.Fprintf(out, "A few nodes cannot place the fault of %s, so a fleet shows it. --nodes gives that another size.\n", config.Scenario)
	}
	if config.Nodes > 0 {
		return runFleet(ctx, config, out)
	}
	list := &playlist{order: []string{"full-mesh", "rdma-rail-only", "full-mesh"}, picked: config.Scenario, root: "/"}
	list.fleet = sync.OnceValue(func() *fleetShow {
		ofFleet := Config{Nodes: sim.SmallFleet, Options: config.Options}
		show := startFleet(ctx, ofFleet, fleetRoot+"/")
		go show.play(ctx, ofFleet, io.Discard)
		return show
	})
	if !config.Once {
		list.order = append(list.order, "dead-port", "full-mesh", "dead-leaf")
	}
	fabric := sim.New(sim.DemoLayout())
	list.showing, _ = scenarioNamed(config.Scenario)
	fabric.Set(list.showing.Design, list.showing.Faults...)
	addresses, stop, err := serve(fabric, config, list)
	if err != nil {
		return err
	}
	defer stop()

	introduce(out, fabric.Nodes, fabric.Rails, "agents, rules and metrics")
	for i, address := range addresses {
		fmt.Fprintf(out, "  %s  http://%s/  and  /metrics\n", fabric.Node(i).Name(), address)
	}
	list.play(ctx, config, func(ctx context.Context, s sim.Scenario) {
		fabric.Set(s.Design, s.Faults...)
		fmt.Fprintf(out, "\n== %s\n\n", s.Story)
		if status := awaitCalm(ctx, fabric.Node(0), len(s.Faults) > 0); status != nil {
			fmt.Fprint(out, config.Style.Status(status))
		}
	})
	return nil
}

func introduce(out io.Writer, nodes, rails int, genuine string) {
	fmt.Fprintf(out, "This fabric is simulated: %d nodes with %d rails each. The %s are the real ones.\nCtrl-C ends the demo.\n\n", nodes,
		rails, genuine)
}

// Serve starts every node of a fabric behind an HTTP server, and returns their addresses.
func Serve(fabric *sim.Fabric, host string, port uint16, options sim.Options) (addresses []string, stop func(), err error) {
	return serve(fabric, Config{Host: host, Port: port, Options: options}, nil)
}

func serve(fabric *sim.Fabric, config Config, list *playlist) (addresses []string, stop func(), err error) {
	host, port, options := config.Host, config.Port, config.Options
	var site server.Site
	if list != nil {
		site = list.site
	}
	var undo []func()
	stop = func() {
		for _, step := range slices.Backward(undo) {
			step()
		}
	}
	var listeners []net.Listener
	for i := range fabric.Nodes {
		l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", net.JoinHostPort(host, strconv.Itoa(int(port)+i*min(int(port), 1))))
		if err != nil {
			stop()
			return nil, nil, fmt.Errorf("--web.listen-address: the demo needs %d ports in a row: %w", fabric.Nodes, err)
		}
		address := *l.Addr().(*net.TCPAddr)
		if address.IP.IsUnspecified() {
			address.IP = net.IPv4(127, 0, 0, 1)
		}
		listeners, addresses, undo = append(listeners, l), append(addresses, address.String()), append(undo, func() { _ = l.Close() })
	}
	client := nodeapi.NewClient(time.Minute, nil)
	undo = append(undo, client.Close)
	for i, l := range listeners {
		node := fabric.Node(i)
		options.Client = client
		options.Peers = peer.NewRings(addresses, node.Name(), func(address string) bool { return address == addresses[i] }, 3)
		s := server.New(node.Start(options), node.ReadCounters, site)
		if list != nil {
			s.Handler = list.around(s.Handler)
		}
		go func() { _ = s.Serve(l) }() // returns when closed
		undo = append(undo, func() { _ = s.Close() }, node.Stop)
	}
	return addresses, stop, nil
}

// awaitCalm returns the node's status once it has stopped changing, or nil if ctx ends.
func awaitCalm(ctx context.Context, node *sim.Node, faulty bool) *snapshot.Status {
	const calmRounds, mostRounds = 5, 60
	last := node.Status()
	first, since := last.Totals.Rounds, last.Totals.Rounds
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
		now := node.Status()
		sameKey := func(a, b classify.Finding) bool { return a.Key() == b.Key() }
		// A fault takes a while to be noticed, and a while longer to be traced.
		unnamed := faulty && (len(now.Findings) == 0 || slices.ContainsFunc(now.Findings, func(f classify.Finding) bool {
			return f.Suspect == ""
		}))
		if now.Verdict != last.Verdict || now.Confirmed != last.Confirmed || !slices.EqualFunc(now.Findings, last.Findings, sameKey) ||
			unnamed {
			since = now.Totals.Rounds
		}
		last = now
		if now.Totals.Rounds >= since+calmRounds || now.Totals.Rounds >= first+mostRounds {
			return now
		}
	}
}
