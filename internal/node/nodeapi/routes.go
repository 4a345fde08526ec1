// Package nodeapi is both sides of the API that nodes call on each other: the routes, the
// client, and the limits on what either takes from the other.
package nodeapi

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/railscope/railscope/internal/snapshot"
)

const (
	advertPath   = "/api/v1/node"
	connectPath  = "/api/v1/rc"
	evidencePath = "/api/v1/evidence"
	faultsPath   = "/api/v1/faults"
	annexPath    = "/api/v1/annex"

	maxRequest = 16 << 10
)

// Handlers are a node's answers. Connect and Annex fail for a caller that is not on the rails.
type Handlers struct {
	// Advert returns nil until the rails are open.
	Advert func(session uint64) *snapshot.Advert
	// Evidence is for the fleet, and Faults for railscope health.
	Evidence func(since snapshot.Cursor) *snapshot.Evidence
	Faults   func() *snapshot.OwnFaults
	Connect  func(context.Context, snapshot.ConnectRequest) (snapshot.ConnectReply, bool)
	Annex    func(context.Context, snapshot.AnnexRequest) (snapshot.Annex, bool)
}

// Register adds the routes that peers call.
func (h Handlers) Register(mux *http.ServeMux) {
	mux.HandleFunc("GET "+advertPath, func(w http.ResponseWriter, r *http.Request) {
		session, _ := strconv.ParseUint(r.URL.Query().Get("session"), 16, 64)
		if advert := h.Advert(session); advert != nil {
			WriteJSON(w, advert)
		} else {
			http.Error(w, "the rails are not open yet", http.StatusServiceUnavailable)
		}
	})
	mux.HandleFunc("GET "+evidencePath, func(w http.ResponseWriter, r *http.Request) {
		since := cursorOf(r.URL.Query())
		WriteJSON(w, withoutKnownFacts(h.Evidence(since), since))
	})
	mux.HandleFunc("GET "+faultsPath, func(w http.ResponseWriter, _ *http.Request) { WriteJSON(w, h.Faults()) })
	mux.HandleFunc("POST "+connectPath, withToken(h.Connect))
	mux.HandleFunc("POST "+annexPath, withToken(h.Annex))
}

func withToken[Request, Reply any](call func(context.Context, Request) (Reply, bool)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&request); err != nil {
			http.Error(w, "not a request of the node API", http.StatusBadRequest)
		} else if reply, ok := call(r.Context(), request); ok {
			WriteJSON(w, reply)
		} else {
			http.Error(w, "wrong token, no probe of that session on a rail, or the method is off", http.StatusForbidden)
		}
	}
}

// WriteJSON answers a request with a value.
func WriteJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = json.NewEncoder(w).Encode(value) // fails only when the client has gone
}
