package demo

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/server"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

// runFleet shows a fleet, whose nodes call each other within this process.
func runFleet(ctx context.Context, config Config, out io.Writer) error {
	story := []string{"full-mesh", "dead-link"}
	if config.Scenario != "" {
		story[1] = config.Scenario
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))))
	if err != nil {
		return fmt.Errorf("--web.listen-address: %w", err)
	}
	fabric := sim.New(sim.FleetLayout(config.Nodes))
	fmt.Fprintf(out, "This fabric is simulated: %d nodes with %d rails each. The agents, rules and metrics are the real ones.\n\n", fabric.Nodes, fabric.Rails)
	fmt.Fprintf(out, "  The fleet  http://%s/  and  /metrics\n", listener.Addr())
	for i := range fabric.Nodes {
		fabric.Node(i).Start(config.Options)
	}
	defer fabric.Stop()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watcher := &fleet.Watcher{
		Reader: fleet.Reader{Fetch: fabric.Evidence, Expect: config.Options.Expect, Simulated: true}, Addresses: fabric.Names, Every: 2 * config.Options.Interval,
	}
	go watcher.Run(ctx)
	s := server.NewFleet(watcher)
	go func() { _ = s.Serve(listener) }() // returns when closed
	defer s.Close()

	for _, name := range slices.Compact(story) {
		scenario := stage(fabric, name)
		fmt.Fprintf(out, "\n== %s\n\n", scenario.Story)
		result := awaitCalmFleet(ctx, watcher, len(scenario.Faults) > 0)
		if result == nil {
			return nil
		}
		fmt.Fprint(out, report.Fleet(result))
	}
	linger(ctx, config, out)
	return nil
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
		if last = now; calm == calmReadings {
			break
		}
	}
	return last
}
