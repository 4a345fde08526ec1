package server

import (
	"io"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/snapshot"
)

// NewFleet returns the server of a fleet, without an address.
func NewFleet(watcher *fleet.Watcher, site Site) *http.Server {
	registry := prometheus.NewRegistry()
	registry.MustRegister(append(processCollectors(), watcher.Collector())...)
	mux := http.NewServeMux()
	metrics := promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
	mux.Handle("GET /metrics", &sharedScrapes{render: metrics, latest: watcher.Latest})
	mux.HandleFunc("GET /api/v1/status", func(w http.ResponseWriter, _ *http.Request) { nodeapi.WriteJSON(w, watcher.Latest()) })
	mux.HandleFunc("GET /api/v1/changes", func(w http.ResponseWriter, _ *http.Request) {
		nodeapi.WriteJSON(w, snapshot.History{Version: snapshot.Version, Changes: append([]snapshot.Event{}, watcher.Latest().Events...)})
	})
	mux.Handle("GET /{$}", newTurns().take(livePage(func(w io.Writer, r *http.Request, page report.Page) error {
		whole := watcher.Latest()
		return page.WriteFleet(w, whole, fleet.Find(whole, r.FormValue("find")), site.now())
	})))
	addHealthChecks(mux)
	return lasting(mux)
}
