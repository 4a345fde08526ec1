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
	reader fleet.Reader
	names  []string
	set    func(sim.Scenario)
	// obstacle is as in a playlist.
	obstacle func(sim.Scenario) string
	// pages holds each node's server, by its name.
	pages map[string]func() http.Handler
}

// A fleetShow is a fleet whose nodes call each other within this process.
type fleetShow struct {
	stagedFleet
	list    *playlist
	watcher *fleet.Watcher
	// Handler serves its page and those of its nodes.
	http.Handler
}

func runFleet(ctx context.Context, config Config, out io.Writer) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))))
	if err != nil {
		return fmt.Errorf("--web.listen-address: %w", err)
	}
	defer listener.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	show := startFleet(ctx, config, "/")
	if picked, known := scenarioNamed(config.Scenario); known && show.obstacle(picked) != "" {
		return fmt.Errorf("--scenario: %s %s", picked.Name, show.obstacle(picked))
	}
	genuine := "agents, rules and metrics"
	if config.Nodes > mostAgents {
		genuine = "rules and metrics"
	}
	introduce(out, len(show.names), sim.FleetLayout(config.Nodes).Rails, genuine)
	fmt.Fprintf(out, "  The fleet  http://%s/  and  /metrics\n", listener.Addr())
	mux := http.NewServeMux()
	mux.Handle("/", show)
	s := server.For(mux)
	go func() { _ = s.Serve(listener) }() // returns when closed
	defer s.Close()
	show.play(ctx, config, out)
	return nil
}

// startFleet runs one until ctx ends. Its pages are to be served below a root.
func startFleet(ctx context.Context, config Config, root string) *fleetShow {
	show := &fleetShow{}
	if config.Nodes > mostAgents {
		show.stagedFleet = syntheticFleet(config.Nodes)
	} else {
		fabric := sim.New(sim.FleetLayout(config.Nodes))
		show.stagedFleet = simulatedFleet(fabric, config.Options, root)
		context.AfterFunc(ctx, fabric.Stop)
	}
	show.list = &playlist{order: []string{"dead-link"}, obstacle: show.obstacle, picked: config.Scenario, root: root}
	if !config.Once {
		show.list.order = append(show.list.order, "full-mesh", "dead-port", "full-mesh", "dead-leaf", "full-mesh")
	}
	show.list.showing, _ = scenarioNamed("full-mesh")
	show.set(show.list.showing)

	show.reader.Expect, show.reader.Simulated = config.Options.Expect, true
	show.watcher = &fleet.Watcher{Reader: show.reader, Addresses: func() []string { return show.names }, Every: 2 * config.Options.Interval}
	go show.watcher.Run(ctx)
	mux := show.list.around(server.NewFleet(show.watcher, show.list.site).Handler)
	mux.HandleFunc("GET /nodes/{name}/", func(w http.ResponseWriter, r *http.Request) {
		if page := show.pages[r.PathValue("name")]; page != nil {
			http.StripPrefix("/nodes/"+r.PathValue("name"), page()).ServeHTTP(w, r)
		} else {
			http.NotFound(w, r)
		}
	})
	show.Handler = mux
	return show
}

func (f *fleetShow) play(ctx context.Context, config Config, out io.Writer) {
	show := func(ctx context.Context, s sim.Scenario) {
		f.set(s)
		fmt.Fprintf(out, "\n== %s\n\n", s.Story)
		if result := awaitCalmFleet(ctx, f.watcher, len(s.Faults) > 0); result != nil {
			fmt.Fprint(out, config.Style.Fleet(result))
		}
	}
	if sound, _ := scenarioNamed("full-mesh"); config.Scenario != sound.Name { // the map is made while all is well
		show(ctx, sound)
	}
	f.list.play(ctx, config, show)
}

func simulatedFleet(fabric *sim.Fabric, options sim.Options, root string) stagedFleet {
	staged := stagedFleet{
		reader: fleet.Reader{Fetch: fabric.Evidence, Page: func(name string) string { return root + "nodes/" + name + "/" }},
		names:  fabric.Names(), pages: map[string]func() http.Handler{},
		set: func(s sim.Scenario) { fabric.Set(s.Design, s.Faults...) },
	}
	staged.obstacle = func(s sim.Scenario) string {
		if fabric.GroupsPerPod == 0 && slices.ContainsFunc(s.Faults, func(f sim.Fault) bool { return f.Kind == sim.DeadCore }) {
			return fmt.Sprintf("needs a fleet of at least %d nodes, which has cores", sim.SmallFleet)
		}
		return ""
	}
	for i := range fabric.Nodes {
		node := fabric.Node(i)
		a := node.Start(options)
		staged.pages[node.Name()] = sync.OnceValue(func() http.Handler {
			return server.New(a, node.ReadCounters, func() report.Site {
				return report.Site{FleetURL: root, PeerPage: staged.reader.Page}
			}).Handler
		})
	}
	return staged
}

// awaitCalmFleet returns the result once the map and the findings have stopped changing, or nil if ctx ends.
func awaitCalmFleet(ctx context.Context, watcher *fleet.Watcher, faulty bool) *snapshot.Fleet {
	const calmReadings, mostReadings = 2, 180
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
