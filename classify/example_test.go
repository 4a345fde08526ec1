package classify_test

import (
	"fmt"

	"github.com/railscope/railscope/classify"
)

// draw makes a matrix from rows in which + passes, . fails and ? is unknown.
func draw(method classify.Method, rows ...string) classify.Matrix {
	m := classify.NewMatrix(method, len(rows), len(rows[0]))
	for p := range m.All {
		m.Cells[p.Src][p.Dst].Result = map[byte]classify.Result{'+': classify.Pass, '.': classify.Fail}[rows[p.Src][p.Dst]]
	}
	return m
}

func ExampleJudge() {
	ip := draw(classify.UDP, "+++", "+++", "+++")
	rdma := draw(classify.UD, "+..", ".+.", "..+")
	fmt.Println(ip.Shape(), rdma.Shape(), classify.Judge(ip, rdma).Verdict)

	// One failed connection, with its two controls, confirms it.
	spotCheck := draw(classify.RC, "+.?", "?+?", "???")
	fmt.Println(classify.Judge(ip, rdma).Confirmed, classify.Judge(ip, rdma, spotCheck).Confirmed)
	// Output:
	// full diagonal rdma_rail_only
	// false true
}

func ExampleJudge_withoutControls() {
	// The same-rail cells fail too, so the peer may simply be misconfigured.
	rdma := draw(classify.UD, "..", "..")
	fmt.Println(rdma.Shape(), classify.Judge(rdma).Verdict)
	// Output: dead inconclusive
}

func ExampleClassify() {
	peer := func(name string, rows ...string) classify.Peer {
		ip := draw(classify.UDP, rows...)
		for rail := range rows {
			ip.Cells[rail][rail].Hops = 2 // one router: the nodes share their leaves
		}
		return classify.Peer{Node: classify.Node{Name: name}, Matrices: []classify.Matrix{ip, draw(classify.UD, rows...)}}
	}
	report := classify.Classify(classify.Evidence{
		Node:  classify.Node{Name: "gpu1", Rails: make([]classify.Rail, 3)},
		Peers: []classify.Peer{peer("gpu2", "++.", "++.", "++."), peer("gpu3", "+++", "+++", "+++")},
	})
	fmt.Println(report.Verdict)
	for _, f := range report.Findings {
		fmt.Println(f.Kind, f.Tier, f.Suspect, *f.Rail)
	}
	// Output:
	// full_mesh
	// port_dead nic gpu2 2
}

func ExampleParseFirmware() {
	fmt.Println(classify.ParseFirmware("1.117.1-a-63").Older(classify.ParseFirmware("1.117.5-a-58")))
	fmt.Println(classify.ParseFirmware("N/A").Older(classify.ParseFirmware("1.117.5-a-58")))
	// Output:
	// true
	// false
}
