package server

import (
	"bytes"
	"net/http"
	"strconv"
	"sync"
)

// turns renders one answer at a time, so that any number of clients takes one core at
// most and leaves the other to the probes. An answer is sent after its turn, so a slow
// client holds up nobody.
type turns struct {
	turn    chan struct{}
	buffers sync.Pool
}

func newTurns() *turns {
	return &turns{turn: make(chan struct{}, 1), buffers: sync.Pool{New: func() any { return new(bytes.Buffer) }}}
}

func (t *turns) take(render http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := t.buffers.Get().(*bytes.Buffer)
		defer t.buffers.Put(body)
		body.Reset()
		select {
		case t.turn <- struct{}{}:
		case <-r.Context().Done():
			return
		}
		func() {
			defer func() { <-t.turn }()
			render.ServeHTTP(buffered{w, body}, r)
		}()
		w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
		_, _ = body.WriteTo(w) // fails only when the client has gone
	}
}

type buffered struct {
	http.ResponseWriter
	*bytes.Buffer
}

func (b buffered) Write(p []byte) (int, error) { return b.Buffer.Write(p) }
