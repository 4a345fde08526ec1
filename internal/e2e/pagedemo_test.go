//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/railscope/railscope/internal/sim/demo"
)

func TestTheDemo(t *testing.T) {
	aside(t)
	b := newBrowser(t)
	start := func(b browser, address string, args ...string) {
		daemon(b.T, binary, append([]string{"demo", "--web.listen-address", address}, args...)...)
		eventually(b.T, patience, func() error { _, err := get("http://" + address); return err })
		b.open("http://" + address)
	}
	b.run("a dead port", func(b browser) {
		start(b, "127.0.0.1:14901", "--scenario", "dead-port")
		b.await(headline, `^failed · port_dead .* card critical \| Rail 3 .*of node2`)
		b.await(`$("main").innerText`, "Being shown: The leaf port of node2", "!Every rail reaches", "!as designed")
		b.do(chromedp.Click(chromedp.CSS("#findings a")))
		b.await(`location.port + $("h1").innerText`, "^14902Railscope node2")
	})
	b.run("it keeps playing, and takes a choice", func(b browser) {
		start(b, "127.0.0.1:14911")
		b.await(`$("#demo p").innerText`, "The fabric is healthy. Another scenario will follow")
		b.await(headline, "card critical . RDMA does not cross rails")
		b.await(`$("#findings .card").className + " " + $("#findings .card").innerText`, "^card critical THE CAUSE.*roce_filtered")
		b.do(chromedp.SetValue(chromedp.CSS("#scenario"), "dead-leaf"), chromedp.Click(chromedp.CSS("#demo button")))
		b.await(`$("main").innerText`, "Being shown: The leaf of rail 5", "CRITICAL leaf_dead", `Recent faults.* UTC to .* roce_filtered`)
	})
	b.run("every scenario is explained, and one of a fleet opens one", func(b browser) {
		start(b, "127.0.0.1:14941", "--scenario", "full-mesh")
		b.await(`$$("#scenario option:enabled").length + $("#scenario").innerText`, fmt.Sprint("^", len(demo.Scenarios())+1),
			"withdrawn-spine: One spine is switched off.* That opens a fleet of 24 nodes")
		b.do(chromedp.SetValue(chromedp.CSS("#scenario"), "rewritten-class"), chromedp.Click(chromedp.CSS("#demo button")))
		b.await(`location.pathname + $("#findings").innerText`, "^/fleet/.*class_rewritten", `Next: Have leaf-r5-node1 trust.* Ask the network team`)
	})
	b.run("a fleet links to its nodes, and they to it", func(b browser) {
		start(b, "127.0.0.1:14921", "--nodes", "16")
		b.await(headline, "The link from leaf-r5-node1 to .* passes nothing")
		b.await(`$("#changes").innerText + $("option:disabled").text`, "and still on.* link_dead", "dead-core: .* needs a fleet of at least 24")
		b.open("http://127.0.0.1:14921/?find=node[7-8]")
		b.do(chromedp.Click(chromedp.CSS(`#nodes a[href*="node7/"]`)))
		b.await(`$("h1").innerText + " " + $("#matrices a").pathname`, `node7 /nodes/node\d+/$`)
		b.do(chromedp.Click(chromedp.CSS(`nav a`)))
		b.await(`$("h1").innerText + " " + $("#find").value`, `fleet node\[7-8\]$`)
	})
	b.run("an exporter links to its fleet", func(b browser) {
		daemon(b.T, binary, "--web.listen-address", "127.0.0.1:14931", "--probe.port", "14931", "--path.sysfs", b.TempDir(), "--fleet.url",
			"http://127.0.0.1:14792/")
		eventually(b.T, patience, func() error { _, err := get("http://127.0.0.1:14931"); return err })
		b.open("http://127.0.0.1:14931")
		b.await(`$("nav a").innerText + $("nav a").href`, "^The fleethttp://127.0.0.1:14792/$")
	})
}
