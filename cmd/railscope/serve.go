package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/go-kit/log"
	"github.com/go-kit/log/level"
	"github.com/prometheus/exporter-toolkit/web"
	sloggokit "github.com/tjhop/slog-gokit"

	"github.com/railscope/railscope/internal/exit"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/report/server"
	"github.com/railscope/railscope/internal/snapshot"
)

func addServe(app *kingpin.Application) command {
	var site report.Site
	clause := app.Command("serve", "Probe the peers for ever, and serve metrics and a status page.").Default()
	clause.Flag("fleet.url", "The page of railscope fleet --serve, which the status page then links to.").
		PlaceHolder("URL").SetValue(parser{flag: "fleet.url", set: func(text string) error {
		if address, err := url.Parse(text); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return errors.New("it is not a URL such as http://login1:14792/")
		} else if address.User != nil {
			return errors.New("it has a user or a password, which every visitor of the status page would see")
		}
		site.FleetURL = text
		return nil
	}})
	return command{
		CmdClause: clause, signals: stopSignals(),
		run: func(ctx context.Context, f *flags, _ io.Writer) (exit.Status, error) { return serve(ctx, f, site) },
		flags: slices.Concat(
			[]string{"peer", "peer.file", "peer.dns", "fabric.expect", "web.listen-address", "peer.count", "probe.interval"},
			measuringFlags(), orderFlags(), []string{"fleet.url", "web.config.file", "peer.http-config", "web.systemd-socket"}, hostFlags()),
		examples: []example{
			{"Run this on every node, and scrape port 14791.", "railscope --peer 'gpu[001-128]' --fabric.expect full_mesh"},
			{
				"Take the peers from Prometheus's own list, and say what each node should have.",
				"railscope --peer.file /etc/prometheus/gpu-nodes.json --expect.rails 8 --expect.rate 400",
			},
		},
	}
}

// keepToRounds leaves out the methods that only a check runs, and says so.
func keepToRounds(f *flags) error {
	named := func(s probe.Spec) bool { return slices.Contains(f.methods, s.Name) }
	inRounds := methodsWhere(func(s probe.Spec) bool { return named(s) && s.Use != probe.CheckOnly })
	for _, method := range methodsWhere(func(s probe.Spec) bool { return named(s) && s.Use == probe.CheckOnly }) {
		problem := fmt.Sprintf("--probe.methods: %s runs only in railscope check", method)
		if len(inRounds) == 0 {
			return errors.New(problem + ", so this exporter would probe nothing")
		}
		_ = level.Warn(f.logger()).Log("time", log.DefaultTimestampUTC(), "msg", problem+", and is left out")
	}
	// An exporter still answers the probes of a check.
	f.methods = slices.Concat(inRounds, methodsWhere(func(s probe.Spec) bool { return s.Listens }))
	return nil
}

func serve(ctx context.Context, f *flags, site report.Site) (exit.Status, error) {
	limitCores()
	if err := keepToRounds(f); err != nil {
		return exit.Unusable, err
	}
	n, err := newNode(ctx, f, false)
	if err != nil {
		return exit.Unusable, err
	}
	ctx, cancel := context.WithCancel(ctx)
	go n.peers.Follow(ctx, min(f.interval, 5*time.Second))
	stopped := make(chan struct{})
	go func() {
		var following sync.WaitGroup
		following.Go(func() { n.counters.Follow(ctx, func() []snapshot.Rail { return n.Status().Rails }) })
		n.Run(ctx)
		following.Wait()
		n.close()
		close(stopped)
	}()

	status, err := listen(ctx, f, server.New(n.Agent, n.counters.Read, func() report.Site { return site }))
	cancel()
	// A call into a hung device must not keep the process alive.
	const grace = 1500 * time.Millisecond
	select {
	case <-stopped:
	case <-time.After(grace):
	}
	return status, err
}

// listen serves until ctx ends.
func listen(ctx context.Context, f *flags, s *http.Server) (exit.Status, error) {
	context.AfterFunc(ctx, func() { _ = s.Close() })
	err := web.ListenAndServe(s, f.web, f.slogger())
	if errors.Is(err, http.ErrServerClosed) {
		return exit.Passed, nil
	}
	return exit.Unusable, fmt.Errorf("--web.listen-address: %w", err)
}

func (f *flags) slogger() *slog.Logger {
	return slog.New(sloggokit.NewGoKitHandler(f.logger(), slog.LevelDebug))
}
