package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/exporter-toolkit/web"
	sloggokit "github.com/tjhop/slog-gokit"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/check"
	"github.com/railscope/railscope/internal/server"
)

func addServe(app *kingpin.Application) (*kingpin.CmdClause, command) {
	return app.Command("serve", "Probe the peers for ever, and serve metrics and a status page.").Default(), serve
}

func serve(ctx context.Context, f *flags, _ io.Writer) (check.Status, error) {
	relaxTimers()
	limitCores()
	// An exporter answers the cm probes of a check, and sends none.
	f.methods = append(f.methods, classify.CM)
	n, err := newNode(ctx, f, false)
	if err != nil {
		return check.Unusable, err
	}
	ctx, cancel := context.WithCancel(ctx)
	go n.peers.Follow(ctx, min(f.interval, 5*time.Second))
	stopped := make(chan struct{})
	go func() {
		n.Run(ctx)
		n.close()
		close(stopped)
	}()

	s := server.New(n.Agent, n.counters.Read)
	context.AfterFunc(ctx, func() { _ = s.Close() })
	err = web.ListenAndServe(s, f.web, slog.New(sloggokit.NewGoKitHandler(f.logger(), slog.LevelDebug)))
	cancel()
	// A call into a hung device must not keep the process alive.
	const grace = 1500 * time.Millisecond
	select {
	case <-stopped:
	case <-time.After(grace):
	}
	if errors.Is(err, http.ErrServerClosed) {
		return check.Passed, nil
	}
	return check.Unusable, fmt.Errorf("--web.listen-address: %w", err)
}
