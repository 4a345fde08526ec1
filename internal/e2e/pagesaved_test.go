//go:build e2e

package e2e

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/railscope/railscope/internal/report"
	"github.com/railscope/railscope/internal/run"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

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
		b.emulate(paper, "print", "light")
		b.await(`$("#switches td").checkVisibility()`, "true")
	})
	b.run("the port that failed comes first", func(b browser) {
		show(b, report.HTML(nil, run.FleetResult(fleetWith(synthetic.Small(1, 1), synthetic.Fault{
			Part: synthetic.Part{Kind: synthetic.Port, Node: 10, Rail: 2}, Loss: 1, Start: synthetic.LargeLength - time.Minute}))))
		b.await(`$("#ports table").innerText`, "^Node Rail Result Findings Leaf Link, Gb/s .* Share lost gpu011 2 ✕ fail port_dead")
		b.await(`$$("#ports td.fail").length`, "^1$")
	})
	b.run("the links' settings read on a phone", func(b browser) {
		s := &snapshot.Status{Node: "gpu001", Rails: make([]snapshot.Rail, 4)}
		for i := range s.Rails {
			s.Rails[i].Link.FEC, s.Rails[i].Link.Celsius = "RS", new(float64(50+i))
		}
		show(b, report.HTML(&snapshot.Run{}, &snapshot.Result{Status: *s, Source: snapshot.Railscope}))
		b.inspect("links")
		b.emulate(phone, "screen", "light")
		b.await(`$$("[aria-label=Links] tr:last-child td").map(c => getComputedStyle(c, "::before").content + c.innerText)`,
			`^"Setting: "Temperature,"Rail 0: "50 C,"Rail 1: "51 C`)
		b.emulate(screen, "screen", "light")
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
		b.await(`$("main").innerText`, "(Covered: .*){2}Since the run before")
		for _, step := range [][2]string{
			{"[href^=diff-2]", "what has changed"}, {"[href^=report-2]", "report"}, {"[href^=index]", "compared"},
		} {
			b.do(chromedp.Click(chromedp.CSS(step[0])))
			b.await(`$("h1").innerText`, step[1])
		}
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
