//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/report/server"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

// TestTheFleetPageInTime follows a real watcher, whose nodes are given by address. Their time passes in leaps.
func TestTheFleetPageInTime(t *testing.T) {
	aside(t)
	c := synthetic.Small(1, 1)
	port := func(node int) synthetic.Part { return synthetic.Part{Kind: synthetic.Port, Node: node} }
	c.Faults = []synthetic.Fault{
		{Part: port(3), Loss: 1, Start: time.Minute, End: 2 * time.Minute}, {Part: port(20), Loss: 1, Start: 3 * time.Minute},
	}
	var addresses []string
	for n := range c.Nodes() {
		addresses = append(addresses, fmt.Sprintf("192.0.2.%d:1", n)) // no call leaves this process
	}
	var at, stopped atomic.Int64
	stopped.Store(-1)
	player := c.Play(time.Now())
	fetch := func(_ context.Context, address string, _ snapshot.Cursor) (*snapshot.Evidence, error) {
		n := slices.Index(addresses, address)
		if int64(n) == stopped.Load() {
			return nil, errors.New("connection refused")
		}
		return player.Evidence(n, time.Duration(at.Load()), snapshot.Cursor{}), nil
	}
	w := &fleet.Watcher{Reader: fleet.Reader{Fetch: fetch}, Addresses: func() []string { return addresses }, Every: time.Hour}
	readAt := func(age time.Duration) {
		at.Store(int64(age))
		w.Update(t.Context())
	}
	site := httptest.NewServer(server.NewFleet(w, nil).Handler)
	defer site.Close()
	b := newBrowser(t)

	b.run("an episode stays selected while others come", func(b browser) {
		readAt(90 * time.Second)
		b.open(site.URL)
		b.await(`$("#changes").innerText`, `all since 20\d\d-.* UTC.* and still on.* port_dead Rail 0 of n3 passes nothing. Affected: n3`)
		selected := b.eval(`(getSelection().selectAllChildren($("#changes .what")), getSelection())`)
		readAt(170 * time.Second)
		readAt(4 * time.Minute)
		b.await(`$("#changes").innerText`, "and still on.* n20 .* UTC to .* n3")
		b.await(`getSelection()`, "^"+selected+"$", "n3")
		b.eval(`getSelection().empty()`)
		b.inspect("timeline")
	})
	b.run("episodes are kept to the search", func(b browser) {
		b.open(site.URL + "?find=n[0-7]")
		b.await(`$("#changes").innerText`, "n3", "!n20")
	})
	b.run("a stopped node is found by its name and its address", func(b browser) {
		stopped.Store(9)
		readAt(245 * time.Second)
		for _, text := range []string{"n9", "192.0.2.9"} {
			b.open(site.URL + "?find=" + text)
			b.await(headline, "No answer from n9")
		}
	})
	b.run("a reading that is late says so", func(b browser) {
		b.await(`$("#times").innerText + $("#late")`, `s ago.*null$`)
		w.Every = time.Millisecond
		readAt(250 * time.Second)
		b.await(`$("#late").innerText`, "has measured nothing new. This is .*s old")
	})
}
