package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

func TestScrapesThatComeTogetherShareOneRendering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		renderings, reading := 0, &snapshot.Fleet{}
		s := &sharedScrapes{latest: func() *snapshot.Fleet { return reading }}
		s.render = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			renderings++
			w.Header().Set("Content-Type", r.Header.Get("Accept"))
			fmt.Fprint(w, renderings)
		})
		expect := func(accept, want string) {
			r, w := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil), httptest.NewRecorder()
			r.Header.Set("Accept", accept)
			if s.ServeHTTP(w, r); w.Body.String() != want || w.Header().Get("Content-Type") != accept {
				t.Errorf("got rendering %s as %v, want %s as %s", w.Body, w.Header(), want, accept)
			}
		}
		var scrapes sync.WaitGroup
		for range 100 {
			scrapes.Go(func() { expect("a", "1") })
		}
		scrapes.Wait()
		expect("b", "2")
		reading = &snapshot.Fleet{}
		expect("b", "3")
		time.Sleep(2 * sharedFor)
		expect("b", "4")
	})
}
