package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// stalled is a client that reads nothing until it is let go.
type stalled struct {
	http.ResponseWriter
	resume chan struct{}
}

func (s stalled) Write(p []byte) (int, error) {
	<-s.resume
	return s.ResponseWriter.Write(p)
}

func TestAnswersAreRenderedInTurnAndSlowClientsHoldUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rendering atomic.Int32
		handler := newTurns().take(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if rendering.Add(1) > 1 {
				t.Error("two answers are rendered at once")
			}
			time.Sleep(time.Millisecond)
			_, _ = io.WriteString(w, r.URL.Path)
			rendering.Add(-1)
		}))
		var slow, quick sync.WaitGroup
		resume := make(chan struct{})
		for range 100 {
			slow.Go(func() {
				w := httptest.NewRecorder()
				handler(stalled{w, resume}, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/slow", nil))
				if w.Body.String() != "/slow" {
					t.Errorf("a slow client gets %q", w.Body)
				}
			})
			quick.Go(func() {
				w := httptest.NewRecorder()
				handler(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/quick", nil))
				if w.Body.String() != "/quick" {
					t.Errorf("a quick client gets %q", w.Body)
				}
			})
		}
		quick.Wait()
		close(resume)
		slow.Wait()
	})
}
