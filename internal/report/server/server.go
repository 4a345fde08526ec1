// Package server holds the HTTP routes of a node, and of a fleet.
package server

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/railscope/railscope/collector"
	"github.com/railscope/railscope/internal/node/agent"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/snapshot"
)

// Site returns what is added to a page, each time that one is served. It may be nil.
type Site func() report.Site

func (s Site) now() report.Site {
	if s == nil {
		return report.Site{}
	}
	return s()
}

// New returns the server of an agent, without an address.
func New(a *agent.Agent, counters func(context.Context, []snapshot.Rail) ([]snapshot.Counters, bool), site Site) *http.Server {
	registry := prometheus.NewRegistry()
	registry.MustRegister(append(processCollectors(), collector.New(collector.Source{Status: a.Status, Counters: counters}))...)
	mux, turns := http.NewServeMux(), newTurns()
	// Compression would cost more than the rest of the scrape.
	mux.Handle("GET /metrics", turns.take(promhttp.HandlerFor(registry,
		promhttp.HandlerOpts{DisableCompression: true, ErrorHandling: promhttp.ContinueOnError})))
	mux.Handle("GET /{$}", turns.take(livePage(func(w io.Writer, r *http.Request, page report.Page) error {
		now := site.now()
		now.Find = r.FormValue("find")
		return page.Write(w, a.Status(), now)
	})))
	mux.Handle("GET /api/v1/status", turns.take(http.HandlerFunc(func(w http.ResponseWriter,
		_ *http.Request) {
		nodeapi.WriteJSON(w, a.Status())
	})))
	mux.Handle("GET /api/v1/changes", turns.take(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		nodeapi.WriteJSON(w, snapshot.History{
			Version: snapshot.Version, Node: a.Name, Changes: append([]snapshot.Event{}, a.Status().Events...),
		})
	})))
	a.NodeAPI().Register(mux)
	addHealthChecks(mux)
	return lasting(mux)
}

func processCollectors() []prometheus.Collector {
	return []prometheus.Collector{
		version.NewCollector("railscope"), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		// The usual heap figures include garbage, and so cannot show a leak.
		collectors.NewGoCollector(collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{
			Matcher: regexp.MustCompile("^/gc/heap/live:"),
		})),
	}
}

func addHealthChecks(mux *http.ServeMux) {
	for _, path := range []string{"/-/healthy", "/-/ready"} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "OK\n") })
	}
}

// For returns a server with our limits on slow clients.
func For(mux *http.ServeMux) *http.Server {
	return &http.Server{
		Handler: mux, MaxHeaderBytes: 16 << 10,
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}
}

func livePage(write func(io.Writer, *http.Request, report.Page) error) http.HandlerFunc {
	parsed := sync.OnceValue(report.NewPage) // most nodes are never looked at
	return func(w http.ResponseWriter, r *http.Request) {
		page := parsed()
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", page.Policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		_ = write(w, r, page) // fails only when the client has gone
	}
}
