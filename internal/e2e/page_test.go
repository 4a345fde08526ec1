//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

// The tests run as root, where Chromium's sandbox does not start.
func chromium(t *testing.T, flags, url string) string {
	t.Helper()
	return sh(t, "chromium --headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update --no-first-run"+
		" --hide-scrollbars --user-data-dir=%s %s %s", t.TempDir(), flags, url)
}

// TestPage also leaves screenshots in .cache/screenshots, for a person to look at.
func TestPage(t *testing.T) {
	aside(t)
	folder := sh(t, "mkdir -p %[1]s/.cache/screenshots; realpath %[1]s/.cache/screenshots", root)
	for rails, faults := range map[int][]sim.Fault{
		8:  {{Kind: sim.RoCEFilter}, {Kind: sim.PortLoss, Node: 1, Rail: 3, Loss: 1}},
		16: {{Kind: sim.LeafLoss, Rail: 11, Loss: 0.1}, {Kind: sim.LinkDown, Node: 1, Rail: 3}},
	} {
		fabric, addresses := simulated(t, sim.Layout{Nodes: 3, Rails: rails}, faults...)
		eventually(t, patience, func() error {
			if f := fabric.Node(0).Status().Findings; len(f) != 2 || f[0].Suspect == "" || f[1].Suspect == "" {
				return errors.New("the faults are not named yet")
			}
			return nil
		})
		url := "http://" + addresses[0] + "/"
		for scheme, name := range []string{"dark", "light"} {
			chromium(t, fmt.Sprintf("--window-size=1560,%d --blink-settings=preferredColorScheme=%d --screenshot=%s/%d-rails-%s.png", 420+rails*68, scheme, folder, rails, name), url)
		}
		page := chromium(t, "--dump-dom", url)
		if cells := strings.Count(page, ` title="Rail `); cells != 2*2*rails*rails {
			t.Errorf("%d cells at %d rails", cells, rails)
		}
		for _, text := range []string{"Simulated fabric", "Changed from <code>inconclusive</code>", "<b>Next:</b>", "fastest round trip", "node2, rail 3", "<td>sim7</td>"} {
			if !strings.Contains(page, text) {
				t.Errorf("the page for %d rails lacks %q", rails, text)
			}
		}
	}
}

func TestPageRefreshesAndKeepsNamesAsText(t *testing.T) {
	aside(t)
	const markup = `<img src=x onerror="document.title='run'">`
	page := report.NewPage()
	var requests atomic.Int32
	// The verdict changes after the first request, and the exporter is gone after the second.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		s := &snapshot.Status{
			Node: markup, Verdict: classify.FullMesh, Rails: []snapshot.Rail{{NIC: snapshot.NIC{Device: markup}}},
			Matrices: []snapshot.Matrix{{Peer: markup, Matrix: classify.Matrix{Cells: [][]classify.Cell{{{Reason: markup}}}}}},
			Findings: []classify.Finding{{Suspect: markup, Summary: markup}},
		}
		switch n := requests.Add(1); {
		case n == 2:
			s.Verdict = classify.RailOnly
		case n > 2:
			http.Error(w, "gone", http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Security-Policy", page.Policy)
		if err := page.Write(w, s); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()
	dom := chromium(t, "--dump-dom --virtual-time-budget=8000", server.URL)
	_, body, _ := strings.Cut(dom, "<body>")
	if !strings.Contains(body, classify.RailOnly.Sentence()) || !strings.Contains(body, `<p id="offline" role="alert">`) {
		t.Errorf("the page did not follow the exporter:\n%s", body)
	}
	if strings.Contains(body, "<img src=x onerror=\"") || strings.Count(body, "&lt;img") < 6 {
		t.Errorf("a name became markup:\n%s", body)
	}
}
