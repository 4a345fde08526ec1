//go:build e2e && bench

package e2e

import (
	"errors"
	"strings"
	"testing"
	"time"
)

// TestBenchFleetPage times the page of the largest demo, from the request until the browser has drawn it.
func TestBenchFleetPage(t *testing.T) {
	const url = "http://127.0.0.1:14941/"
	daemon(t, binary, "demo", "--nodes", "4096", "--scenario", "dead-link", "--web.listen-address", "127.0.0.1:14941")
	eventually(t, 5*time.Minute, func() error {
		if page, err := get(url); err != nil || !strings.Contains(page, "passes nothing") {
			return errors.Join(err, errors.New("the fault is not shown"))
		}
		return nil
	})
	b := newBrowser(t)
	for _, search := range []string{"", "", "", "?find=node[1-512]", "?find=node"} {
		page, _ := get(url + search)
		b.open(url + search)
		t.Logf("%q: %d kB, drawn after %s ms", search, len(page)/1000,
			b.eval(`new Promise(done => requestAnimationFrame(() => setTimeout(() => done(Math.round(performance.now())))))`))
		if len(page) > 1e6 {
			t.Error("the page is over 1 MB")
		}
	}
	b.open(url)
	b.inspect("4096-nodes", "broken: ✕")
}
