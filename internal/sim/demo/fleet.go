package demo

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/report/server"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

// mostAgents is the largest fleet whose nodes really run. Each takes about 4 MB.
const mostAgents = 1024

// A stagedFleet is a fleet whose faults can be set.
type stagedFleet struct {
	reader  fleet.Reader
	names   []string
	choices []sim.Scenario
	set     func(sim.Scenario)
	// pages holds each node's server, by its name.
	pages map[string]func() http.Handler
}

// runFleet shows a fleet, whose nodes call each other within this process.
func runFleet(ctx context.Context, config Config, out io.Writer) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))))
	if err != nil {
		return fmt.Errorf("--web.listen-address: %w", err)
	}
	defer listener.Close()
	var staged stagedFleet
	if config.Nodes > mostAgents {
		staged = syntheticFleet(config.Nodes)
		introduce(out, len(staged.names), 8, "rules and metrics")
	} else {
		fabric := sim.New(sim.FleetLayout(config.Nodes))
		defer fabric.Stop()
		staged = simulatedFleet(fabric, config.Options)
		introduce(out, fabric.Nodes, fabric.Rails, "agents, rules and metrics")
	}
	list := &playlist{order: []string{"dead-link"}, choices: staged.choices, picked: config.Scenario}
	if _, known := list.scenario(config.Scenario); !known && config.Scenario != "" {
		return fmt.Errorf("--scenario: %s needs a fleet of at most %d nodes", config.Scenario, mostAgents)
	} else if !config.Once {
		list.order = append(list.order, "full-mesh", "dead-port", "full-mesh", "dead-leaf", "full-mesh")
	}
	list.showing, _ = list.scenario("full-mesh")
	staged.set(list.showing)
	fmt.Fprintf(out, "  The fleet  http://%s/  and  /metrics\n", listener.Addr())

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	staged.reader.Expect, staged.reader.Simulated = config.Options.Expect, true
	watcher := &fleet.Watcher{Reader: staged.reader, Addresses: func() []string { return staged.names }, Every: 2 * config.Options.Interval}
	go watcher.Run(ctx)
	s := server.NewFleet(watcher, list.site)
	mux := list.around(s.Handler)
	mux.HandleFunc("GET /nodes/{name}/", func(w http.ResponseWriter, r *http.Request) {
		if page := staged.pages[r.PathValue("name")]; page != nil {
			http.StripPrefix("/nodes/"+r.PathValue("name"), page()).ServeHTTP(w, r)
		} else {
			http.NotFound(w, r)
		}
	})
	s.Handler = mux
	go func() { _ = s.Serve(listener) }() // returns when closed
	defer s.Close()

	show := func(ctx context.Context, s sim.Scenario) {
		staged.set(s)
		fmt.Fprintf(out, "\n== %s\n\n", s.Story)
		if result := awaitCalmFleet(ctx, watcher, len(s.Faults) > 0); result != nil {
			fmt.Fprint(out, report.Fleet(result))
		}
	}
	if config.Scenario != list.showing.Name { // the map is made while all is well
		show(ctx, list.showing)
	}
	list.play(ctx, config, show)
	return nil
}

func simulatedFleet(fabric *sim.Fabric, options sim.Options) stagedFleet {
	staged := stagedFleet{
		reader: fleet.Reader{Fetch: fabric.Evidence, Page: func(name string) string { return "/nodes/" + name + "/" }},
		names:  fabric.Names(), choices: slices.Concat(sim.Scenarios(), sim.FleetScenarios()), pages: map[string]func() http.Handler{},
		set: func(s sim.Scenario) { fabric.Set(s.Design, s.Faults...) },
	}
	for i := range fabric.Nodes {
		node := fabric.Node(i)
		a := node.Start(options)
		staged.pages[node.Name()] = sync.OnceValue(func() http.Handler {
			return server.New(a, node.ReadCounters, func() report.Site {
				return report.Site{FleetURL: "/", PeerPage: staged.reader.Page}
			}).Handler
		})
	}
	return staged
}

// awaitCalmFleet returns the result once the map and the findings have stopped changing, or nil if ctx ends.
func awaitCalmFleet(ctx context.Context, watcher *fleet.Watcher, faulty bool) *snapshot.Fleet {
	const calmReadings, mostReadings = 2, 45
	last, calm := watcher.Latest(), 0
	ticker := time.NewTicker(watcher.Every)
	defer ticker.Stop()
	for range mostReadings {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
		now := watcher.Latest()
		sameKey := func(a, b classify.Finding) bool { return a.Key() == b.Key() }
		switch {
		case now.Time.Equal(last.Time):
		case now.Health == classify.HealthUnknown, faulty && len(now.Findings) == 0, now.Verdict != last.Verdict,
			len(now.Links) != len(last.Links), !slices.EqualFunc(now.Findings, last.Findings, sameKey):
			calm = 0
		default:
			calm++
		}
		last = now
		if calm == calmReadings {
			break
		}
	}
	return last
}
