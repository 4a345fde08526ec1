package server

import (
	"net"
	"net/http"
	"slices"
	"sync"
)

// mostIdle is many times a node's probers, scrapers and fleets.
const mostIdle = 256

// idleConnections closes the connection that has waited longest for a request, once there are too many.
// A limit on accepting would let idle ones lock Prometheus and the peers out.
type idleConnections struct {
	mu          sync.Mutex
	oldestFirst []net.Conn
}

func (c *idleConnections) follow(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	c.oldestFirst = slices.DeleteFunc(c.oldestFirst, func(other net.Conn) bool { return other == conn })
	if state == http.StateNew || state == http.StateIdle {
		c.oldestFirst = append(c.oldestFirst, conn)
	}
	var oldest net.Conn
	if len(c.oldestFirst) > mostIdle {
		oldest, c.oldestFirst = c.oldestFirst[0], c.oldestFirst[1:]
	}
	c.mu.Unlock()
	if oldest != nil {
		go oldest.Close() // with TLS it may wait for the client
	}
}

// lasting returns a server that is open for long, to anyone.
func lasting(mux *http.ServeMux) *http.Server {
	s := For(mux)
	s.ConnState = new(idleConnections).follow
	return s
}
