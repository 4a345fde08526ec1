package server

import (
	"bytes"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

// sharedFor is how long one rendering serves the scrapes of one reading. The process's own metrics are at most that old.
const sharedFor = time.Second

// sharedScrapes gives all the scrapes that come together one rendering, so that their number takes no memory.
type sharedScrapes struct {
	render http.Handler
	latest func() *snapshot.Fleet

	mu   sync.Mutex
	last rendering
}

// A rendering is the answer to one kind of request. It is not changed once it is made.
type rendering struct {
	accepts [2]string
	of      *snapshot.Fleet
	made    time.Time
	header  http.Header
	status  int
	body    *bytes.Buffer
}

func (r *rendering) Header() http.Header         { return r.header }
func (r *rendering) WriteHeader(status int)      { r.status = status }
func (r *rendering) Write(p []byte) (int, error) { return r.body.Write(p) }

func (s *sharedScrapes) answerTo(r *http.Request) rendering {
	s.mu.Lock()
	defer s.mu.Unlock()
	accepts, of := [2]string{r.Header.Get("Accept"), r.Header.Get("Accept-Encoding")}, s.latest()
	if s.last.accepts != accepts || s.last.of != of || time.Since(s.last.made) > sharedFor {
		s.last = rendering{accepts: accepts, of: of, header: http.Header{}, status: http.StatusOK, body: new(bytes.Buffer)}
		s.render.ServeHTTP(&s.last, r)
		s.last.made = time.Now()
	}
	return s.last
}

func (s *sharedScrapes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := s.answerTo(r)
	maps.Copy(w.Header(), answer.header.Clone())
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body.Bytes()) // fails only when the client has gone
}
