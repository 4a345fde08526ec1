//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// fleetWith gives the same result each time.
func fleetWith(c *synthetic.Clos, faults ...synthetic.Fault) *snapshot.Fleet {
	c.Faults, c.Name = append(c.Faults, faults...), func(n int) string { return nodeName(n + 1) }
	reading := c.Reading(synthetic.LargeLength)
	reading.Time = time.Date(2026, 3, 2, 3, 4, 0, 0, time.UTC)
	for _, n := range reading.Nodes {
		n.Flows.Align(reading.Time, reading.Time)
	}
	f := diagnose.Reading(reading)
	for i, n := range f.Nodes {
		f.Nodes[i].Page = "/nodes/" + n.Name
	}
	f.Simulated = true
	return f
}

func deadLinkAndLossyPort() []synthetic.Fault {
	return []synthetic.Fault{
		{Part: synthetic.Part{Kind: synthetic.Uplink, Group: 1, Rail: 2, Spine: 3}, Loss: 1, Start: synthetic.LargeLength - 3*time.Minute},
		{Part: synthetic.Part{Kind: synthetic.Port, Node: 26}, Loss: .01, Start: synthetic.LargeLength - 20*time.Minute},
	}
}

func TestTheFleetPage(t *testing.T) {
	aside(t)
	var shown atomic.Pointer[snapshot.Fleet]
	shown.Store(fleetWith(synthetic.Small(1, 1)))
	server := servePage(t, func(p report.Page, w http.ResponseWriter, r *http.Request) error {
		return p.WriteFleet(w, shown.Load(), fleet.Find(shown.Load(), r.FormValue("find")), report.Site{})
	})
	b := newBrowser(t)
	b.open(server.URL)

	b.run("what was opened, closed and typed is kept", func(b browser) {
		b.await(headline, "^ok .* card good . All 32 nodes are fine")
		b.do(chromedp.Click(chromedp.CSS("#switches summary")), chromedp.Click(chromedp.CSS("#nodes summary")),
			chromedp.SendKeys(chromedp.CSS("#find"), "gpu[009-"))
		shown.Store(fleetWith(synthetic.Small(1, 1), deadLinkAndLossyPort()...))
		b.await(headline, `^failed · 2 faults .* card critical \| 2 faults. The worst: The link from leaf-r2-gpu009 to spine.* passes nothing`)
		b.await(`[$("#switches details").open, $("#nodes details").open, document.activeElement.value].join()`, `^true,false,gpu\[009-$`)
		b.await(`$("#findings .card").innerText`,
			`Link: leaf-r2-gpu009 to spine.* Since 2026-03-02 03:0.* Probes lost 100% Cable from .* Nodes affected Copy ?gpu\[009-016\]`,
			"Go to All 8 nodes gpu009 .* Next: Shut.* Ask the network team")
	})
	b.run("the address holds a search", func(b browser) {
		b.do(chromedp.SendKeys(chromedp.CSS("#find"), "016]"+kb.Enter))
		b.await(`decodeURIComponent(location.search) + " " + $$("#nodes a").length + " " + $("#verdict").innerText`,
			`^\?find=gpu\[009-016\] 8 .*The link from.*The whole fleet's health is failed, with 2 faults`)
		b.open(server.URL + "?find=leaf-r1-gpu017")
		b.await(`$("#verdict").innerText + $("#switches").innerText + $(".found").textContent`, `No fault touches gpu\[017-024\]`,
			`leaf-r1-gpu017 leaf gpu\[017-024\]`, "The leaf of rail 1")
		b.open(server.URL + "?find=<none>")
		b.await(`$("#search").innerText`, "Nothing matches")
	})
	b.run("a search takes what people type, and agrees with the cards", func(b browser) {
		card := b.eval(`$("#findings h3").innerText`)
		for text, want := range map[string]string{
			"gpu011": `^1 .*The link from`, "GPU[009-016]": `^8 .*The link from`, card: `^8 .*The link from`,
			"gpu[030-040]": `^3 .*No fault touches gpu\[030-032\].*Not in this fleet: gpu\[033-040\]`,
		} {
			b.open(server.URL + "?find=" + url.QueryEscape(text))
			b.await(`$$("#nodes a").length + " " + $("#verdict").innerText`, want)
		}
		b.open(server.URL)
		b.do(chromedp.Click(chromedp.CSS("#findings .pages a")))
		b.await(`$("#find").value`, `^gpu\[009-016\]$`)
	})
	b.run("the culprits are marked", func(b browser) {
		b.open(server.URL)
		b.inspect("fleet", "broken: ✕")
		b.await(`$("#fabric svg:last-child").textContent`, "[!] gpu027 rail 0")
		b.keepPicture("fleet-page", server.URL, 1180)
	})
	b.run("the grid agrees with the findings", func(b browser) { gridAgrees(b, server.URL, shown.Store) })
	b.run("a long host list is folded, and copied whole", func(b browser) {
		f := fleetWith(synthetic.Small(1, 1), deadLinkAndLossyPort()...)
		var nodes []string
		for n := range 2048 {
			nodes = append(nodes, fmt.Sprintf("rack%d-gpu%d", n/8, n%8))
		}
		f.Findings[0].Affected = natural.HostList(nodes)
		shown.Store(f)
		b.emulate(phone, "screen", "light")
		b.open(server.URL)
		b.await(`$(".affected-nodes").innerText`, "^Copy 2048 nodes$")
		b.do(chromedp.Click(chromedp.CSS("button.copy")))
		b.await(`$("button.copy").innerText`, "^Copied$")
		b.do(chromedp.Focus(chromedp.CSS("#find")))
		if _, err := chromedp.Call(b.tab, input.DispatchKeyEvent,
			input.DispatchKeyEventParams{Type: "keyDown", Commands: []string{"paste"}}); err != nil {
			b.Fatal(err)
		}
		b.await(`$("#find").value`, "^"+regexp.QuoteMeta(f.Findings[0].Affected)+"$")
	})
	b.run("a large fleet is folded", func(b browser) {
		shown.Store(fleetWith(synthetic.Large(1024)))
		b.open(server.URL)
		b.inspect("large-fleet", "broken: ✕", `derived: \+ \d+ spines none at fault`, `derived: \+ \d+ cores`)
	})
}

func gridAgrees(b browser, page string, show func(*snapshot.Fleet)) {
	b.Helper()
	const grid = `$$("#nodes .mark").map(m => m.textContent).join("") + ["affected", "lossy", "unknown"].map(c => " " + $$("td." + c).length)`
	with := func(f synthetic.Fault) *snapshot.Fleet {
		f.Start = synthetic.LargeLength - 2*time.Minute
		return fleetWith(synthetic.Small(1, 2), f)
	}
	railOnly, unsure := fleetWith(synthetic.Small(1, 2)), fleetWith(synthetic.Small(1, 2))
	railOnly.Verdict, unsure.Nodes[0].Health = classify.RailOnly, classify.HealthUnknown
	for want, f := range map[string]*snapshot.Fleet{
		"✓~✓✓ 8, 0, 0":    with(synthetic.Fault{Part: synthetic.Part{Kind: synthetic.Uplink, Group: 1}, Loss: .2}),
		"✓✓~~ 64, 0, 0":   with(synthetic.Fault{Part: synthetic.Part{Kind: synthetic.Spine, Pod: 1}, Loss: 1}),
		"[!✕]✓✓✓ 0, ., 0": with(synthetic.Fault{Part: synthetic.Part{Kind: synthetic.Port}, Loss: 1, Flapping: true}),
		"~~~~ 128, 0, 0":  railOnly,
		`\?✓✓✓ 0, 0, 4`:   unsure,
	} {
		show(f)
		b.open(page)
		b.await(grid, "^"+want+"$")
	}
}

// keepPicture fails if a picture in the manual was taken of other HTML than a page has now.
func (b browser) keepPicture(name, page string, height int64) {
	b.Helper()
	html, err := get(page)
	path, sum := root+"/docs/"+name+".png", fmt.Appendf(nil, "%x\n", sha256.Sum256([]byte(html)))
	if err == nil && *update {
		b.do(chromedp.EmulateViewport(1200, height))
		b.open(page)
		b.save(path, chromedp.CaptureScreenshot())
		err = os.WriteFile("testdata/"+name+".sha256", sum, 0o644)
	}
	if stored, _ := os.ReadFile("testdata/" + name + ".sha256"); err != nil || string(stored) != string(sum) {
		b.Errorf("%s is out of date; run make manual: %v", path, err)
	}
}
