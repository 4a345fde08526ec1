//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

const headline = `document.title + " | " + $("#verdict").className + " | " + $("#verdict h2").innerText`

// statusWith returns what the first of three simulated nodes shows, once it names the faults.
func statusWith(t *testing.T, rails int, faults ...sim.Fault) *snapshot.Status {
	t.Helper()
	fabric, _ := simulated(t, sim.Layout{Nodes: 3, Rails: rails}, faults...)
	var s *snapshot.Status
	eventually(t, patience, func() error {
		s = fabric.Node(0).Status()
		if !s.Verdict.Conclusive() || len(s.Findings) != len(faults) ||
			slices.ContainsFunc(s.Findings, func(f classify.Finding) bool { return f.Culprit == nil }) {
			return errors.New(describe(s.Findings))
		}
		// Flows name a spine before the traces that the page draws have met it.
		for _, f := range s.Findings {
			if f.Tier == classify.TierSpine && (f.Severity != classify.Critical || !strings.Contains(fmt.Sprint(s.Topology), f.Suspect)) {
				return fmt.Errorf("no trace has met %s", f.Suspect)
			}
		}
		return nil
	})
	return s
}

// servePage serves a page with its policy until the test ends.
func servePage(t *testing.T, write func(report.Page, http.ResponseWriter, *http.Request) error) *httptest.Server {
	t.Helper()
	page := report.NewPage()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", page.Policy)
		_ = write(page, w, r) // the browser may have gone
	}))
	t.Cleanup(server.Close)
	return server
}

func TestTheNodePage(t *testing.T) {
	aside(t)
	healthy, broken := statusWith(t, 8), statusWith(t, 8, sim.Fault{Kind: sim.PortLoss, Node: 1, Rail: 3, Loss: 1})
	var shown atomic.Pointer[snapshot.Status]
	shown.Store(healthy)
	server := servePage(t, func(p report.Page, w http.ResponseWriter, _ *http.Request) error {
		return p.Write(w, shown.Load(), report.Site{})
	})
	b := newBrowser(t)
	b.open(server.URL)

	b.run("a fault shows while text is selected, and nothing is lost", func(b browser) {
		b.await(headline, "^ok .* card good . No fault")
		b.emulate(800, "screen", "light")
		b.eval(`(getSelection().selectAllChildren($("#rails h2")), $("#rails .scroll").focus(), $("#rails .scroll").scrollLeft = 90, ` +
			`$("#rails").scrollIntoView())`)
		const place = `[getSelection(), document.activeElement.ariaLabel, $("#rails .scroll").scrollLeft, ` +
			`Math.round($("#rails").getBoundingClientRect().top / 10)].join()`
		before := b.eval(place)
		shown.Store(broken)
		b.await(headline, `^failed · port_dead at node2, rail 3 .* card critical \| Rail 3 .*of node2`)
		if after := b.eval(place); after != before || !strings.HasPrefix(after, "Rails of node1,Rails,90,") {
			b.Errorf("%s has become %s", before, after)
		}
	})
	b.run("a cell gives its reason to keys, touch and the mouse", func(b browser) {
		const reason = `getComputedStyle(document.activeElement, "::after").content`
		b.do(chromedp.Focus(chromedp.CSS(".peer h3 a")), chromedp.KeyEvent(kb.Tab))
		b.await(reason, "Rail 0 to rail 3 of node2, by udp: fail; lost on the way")
		b.await(`$$(".matrix td[tabindex='0']").length - $$(".matrix").length`, "^0$")
		b.await(`parseFloat(getComputedStyle(document.activeElement, "::after").top) >= document.activeElement.offsetHeight`, "true")
		b.await(`document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowLeft", altKey: true, bubbles: true, `+
			`cancelable: true}))`, "true")
		b.save(root+"/.cache/screenshots/reason.png", chromedp.CaptureScreenshot())
		b.do(chromedp.KeyEvent(kb.Escape))
		b.await(reason, "^none$")
		b.do(chromedp.KeyEvent(kb.ArrowDown), chromedp.KeyEvent(kb.ArrowLeft))
		b.await(reason, "Rail 1 to rail 2 of node2, by udp: pass")
		b.do(chromedp.KeyEvent(kb.Tab))
		b.await(reason, "Rail 0 to rail 3 of node2, by ud: fail")
		b.do(chromedp.Click(chromedp.CSS(`td[title^="Rail 5 to rail 3"]`)))
		b.await(reason, "Rail 5 to rail 3 .*: fail")
		b.do(chromedp.EmulateViewport(phone, 800, chromedp.EmulateTouch), chromedp.Tap(chromedp.CSS(`td[title^="Rail 6 to rail 6"]`)))
		b.await(reason, "Rail 6 to rail 6 .*: pass; .*fastest round trip")
		b.eval(`document.activeElement.blur()`)
	})
	b.run("a time stays selected while its age grows", func(b browser) {
		selected := b.eval(`(getSelection().selectAllChildren($("#health-since time")), getSelection())`)
		age := b.eval(`$("#health-since span").textContent`)
		b.await(`$("#health-since span").textContent`, "!^"+regexp.QuoteMeta(age))
		b.await(`getSelection()`, "^"+selected+"$", "UTC")
		b.eval(`getSelection().empty()`)
	})
	b.run("it is accessible", func(b browser) {
		current := *broken
		current.Time, current.Interval = time.Now(), time.Minute
		shown.Store(&current)
		b.open(server.URL)
		b.inspect("node")
	})
	b.run("names stay text", func(b browser) {
		const markup = `<img src=x onerror="document.title='run'">`
		shown.Store(&snapshot.Status{
			Node: markup, Verdict: classify.FullMesh, Rails: []snapshot.Rail{{NIC: snapshot.NIC{Device: markup}}},
			PeerPages: map[string]string{markup: "javascript:alert(1)"},
			Matrices:  []snapshot.Matrix{{Peer: markup, Matrix: classify.Matrix{Cells: [][]classify.Cell{{{Reason: markup}}}}}},
			Findings:  []classify.Finding{{Suspect: markup, Summary: markup}},
		})
		b.await(`$$("img, a[href^=javascript]").length + " " + $("main").innerText`, "^0 ", "(<img src.*){6}")
		shown.Store(broken)
		b.await(headline, "^failed")
	})
	b.run("a stopped exporter is plain wherever one is", func(b browser) {
		b.eval(`scrollTo(0, 1e6)`)
		server.Close()
		b.await(`[scrollY > 300, document.title, document.elementFromPoint(100, 10).innerText].join()`,
			`^true,out of date.* not answering\. This page is [1-9]\d* s old`)
	})
}
