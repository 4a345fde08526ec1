//go:build e2e

package e2e

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/run"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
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
		b.await(headline, `^failed · 2 faults .* card critical \| 2 faults. The worst is link_dead at leaf-r2-gpu009 to spine`)
		b.await(`[$("#switches details").open, $("#nodes details").open, document.activeElement.value].join()`, `^true,false,gpu\[009-$`)
		b.await(`$("#findings .card").innerText`,
			`Link: leaf-r2-gpu009 to spine.* Since 2026-03-02 03:0.* Probes lost 100% Cable from .* Nodes affected gpu\[009-016\] ?Copy Next: Shut`)
		b.do(chromedp.Click(chromedp.CSS("button.copy")))
		b.await(`getSelection()`, `^gpu\[009-016\]$`)
	})
	b.run("the address holds a search", func(b browser) {
		b.do(chromedp.SendKeys(chromedp.CSS("#find"), "016]"+kb.Enter))
		b.await(`decodeURIComponent(location.search) + " " + $$("#nodes a").length + " " + $("#verdict").innerText`,
			`^\?find=gpu\[009-016\] 8 .*1 fault: link_dead.*The whole fleet's health is failed, with 2 faults`)
		b.open(server.URL + "?find=leaf-r1-gpu017")
		b.await(`$("#verdict").innerText + $("#switches").innerText + $(".found").textContent`, `No fault touches gpu\[017-024\]`,
			`leaf-r1-gpu017 leaf gpu\[017-024\]`, "The leaf of rail 1")
		b.open(server.URL + "?find=<none>")
		b.await(`$("#search").innerText`, "Nothing matches")
	})
	b.run("the culprits are marked", func(b browser) {
		b.open(server.URL)
		b.inspect("fleet", "broken: ✕")
		b.await(`$("#fabric svg:last-child").textContent`, "[!] gpu027 rail 0")
		b.keepPicture("fleet-page", server.URL, 1180)
	})
	b.run("a large fleet is folded", func(b browser) {
		shown.Store(fleetWith(synthetic.Large(1024)))
		b.open(server.URL)
		b.inspect("large-fleet", "broken: ✕", `derived: \+ \d+ spines none at fault`, `derived: \+ \d+ cores`)
	})
}

// keepPicture fails if a picture in the manual was taken of other HTML than a page has now.
func (b browser) keepPicture(name, url string, height int64) {
	b.Helper()
	html, err := get(url)
	path, sum := root+"/docs/"+name+".png", fmt.Appendf(nil, "%x\n", sha256.Sum256([]byte(html)))
	if err == nil && *update {
		b.do(chromedp.EmulateViewport(1200, height))
		b.open(url)
		b.save(path, chromedp.CaptureScreenshot())
		err = os.WriteFile("testdata/"+name+".sha256", sum, 0o644)
	}
	if stored, _ := os.ReadFile("testdata/" + name + ".sha256"); err != nil || string(stored) != string(sum) {
		b.Errorf("%s is out of date; run make manual: %v", path, err)
	}
}

func TestSavedReports(t *testing.T) {
	aside(t)
	b, folder := newBrowser(t), t.TempDir()
	show := func(b browser, html string) {
		if strings.Contains(html, "<script") {
			b.Error("it has a script")
		}
		b.open("file://" + writeFile(b.T, "report.html", html))
	}
	b.run("a check with a dead spine", func(b browser) {
		s := statusWith(b.T, 16, sim.Fault{Kind: sim.DeadSpine, Spine: 1})
		saved := &snapshot.Run{Source: snapshot.Railscope, Nodes: []snapshot.NodeRun{{Rails: s.Rails, GPUs: s.GPUs, Evidence: s.Evidence}}}
		show(b, report.HTML(saved, &snapshot.Result{Status: *s, Source: snapshot.Railscope}))
		b.inspect("check", "broken: 2 spines seen [^;]*✕ "+s.Findings[0].Suspect)
	})
	b.run("a fleet's run", func(b browser) {
		c := synthetic.Small(1, 2)
		show(b, report.HTML(nil, run.FleetResult(fleetWith(c, synthetic.Fault{Part: synthetic.Part{Kind: synthetic.Spine, Pod: 1, Spine: 2},
			Loss: 1, Start: synthetic.LargeLength - 3*time.Minute}))))
		b.inspect("fleet-run", "broken: ✕ spine")
	})
	b.run("failures show on paper with no backgrounds", func(b browser) {
		sh(b.T, "%s report --out %s %s/testdata/runs/version-1 %[3]s/testdata/mori/rail-only >/dev/null || test $? = 1", binary, folder, root)
		b.open("file://" + folder + "/report-1.html")
		b.inspect("first-release", "✕")
		b.emulate(paper, "print", "light")
		b.await(`(s => [s.color, s.outlineWidth, s.backgroundColor].join(" "))(getComputedStyle($("td.fail")))`,
			`^rgb\(0, 0, 0\) 3px rgba\(0, 0, 0, 0\)$`)
		b.open("file://" + folder + "/index.html")
		b.inspect("index")
	})
	b.run("a diff", func(b browser) {
		show(b, sh(b.T, "%s diff --format html %s/testdata/mori/rail-only %[2]s/testdata/runs/version-1 || test $? = 1", binary, root))
		b.inspect("diff")
	})
	b.run("an audit of two swapped cables, twice", func(b browser) {
		s := newSubnet(b.T, func(host, rail int) int {
			return cmp.Or(map[[2]int]int{{1, 1}: 2, {2, 2}: 1}[[2]int{host, rail}], rail)
		})
		out := b.TempDir()
		text := sh(b.T, "for i in 1 2; do (%sibnetdiscover) | %s audit --out %s || test $? = 1; done; test -s %[3]s/report.html", s.environment,
			binary, out)
		const instruction = `Swap the cables in leaf02 port \d+ \(from gpu1 mlx5_1\) and leaf01 port \d+ \(from gpu2 mlx5_2\)\.`
		if err := lacks(text, []string{"(" + instruction + ".*){2}", "!(Swap the.*){3}", `Captured on 20\d\d-`}); err != nil {
			b.Error(err)
		}
		b.open("file://" + out + "/run-2/report.html")
		b.await(`$("#findings .card:has(svg)").innerText + $("#verdict").innerText`, instruction, "Captured on 20")
		b.inspect("audit", `leaf02 port \d+; suspect: gpu1 mlx5_1, rail 1; switch: leaf01 port \d+; suspect: gpu2 mlx5_2, rail 2`)
	})
}
