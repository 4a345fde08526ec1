package server

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestIdleConnectionsGiveWay(t *testing.T) {
	mux := http.NewServeMux()
	addHealthChecks(mux)
	server := httptest.NewUnstartedServer(mux)
	server.Config = lasting(mux)
	server.Config.ReadTimeout = time.Hour
	server.Start()
	defer server.Close()
	var idle []net.Conn
	for range mostIdle + 50 {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		idle = append(idle, conn)
	}
	for _, conn := range idle[:50] {
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		if _, err := io.ReadAll(conn); err != nil {
			t.Fatalf("an old connection is kept: %v", err)
		}
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"/-/ready", nil)
	response, err := server.Client().Do(request)
	if err != nil {
		t.Fatalf("a new client is locked out: %v", err)
	}
	_ = response.Body.Close()
}
