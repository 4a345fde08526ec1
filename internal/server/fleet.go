package server

import (
	"io"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/collectors/version"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/nodeapi"
	"github.com/railscope/railscope/internal/report"
)

// NewFleet returns the server of a fleet, without an address.
func NewFleet(watcher *fleet.Watcher) *http.Server {
	registry := prometheus.NewRegistry()
	registry.MustRegister(watcher.Collector(), version.NewCollector("railscope"), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	mux.HandleFunc("GET /api/v1/status", func(w http.ResponseWriter, _ *http.Request) { nodeapi.WriteJSON(w, watcher.Latest()) })
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Refresh", "10")
		_, _ = io.WriteString(w, report.FleetPage(watcher.Latest()))
	})
	addHealthChecks(mux)
	return For(mux)
}
