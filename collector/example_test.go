package collector_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/collector"
)

// A program that measures the matrix with a tool of its own exports Railscope's verdict on it.
func ExampleNewFabric() {
	measured := classify.NewMatrix(classify.RC, 2, 2)
	for cell := range measured.All {
		if measured.Cells[cell.Src][cell.Dst].Result = classify.Pass; cell.Cross() {
			measured.Cells[cell.Src][cell.Dst].Result = classify.Fail
		}
	}
	fabric := collector.NewFabric(func() classify.Evidence {
		return classify.Evidence{
			Node:   classify.Node{Name: "gpu1", Rails: make([]classify.Rail, 2)},
			Peers:  []classify.Peer{{Node: classify.Node{Name: "gpu2"}, Matrices: []classify.Matrix{measured}}},
			Expect: classify.FullMesh,
		}
	})

	// A real program registers it, and serves promhttp.Handler.
	text, err := testutil.CollectAndFormat(fabric, expfmt.TypeTextPlain, "railscope_health")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(text))
	// Output:
	// # HELP railscope_health 1 for the node's health, 0 for each other: ok, degraded, failed or unknown.
	// # TYPE railscope_health gauge
	// railscope_health{health="degraded"} 0
	// railscope_health{health="failed"} 1
	// railscope_health{health="ok"} 0
	// railscope_health{health="unknown"} 0
}

// Another exporter adds this machine's rails to its own metrics.
func ExampleNewHost() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	rails, err := collector.NewHost(ctx, os.TempDir()) // "/sys" on a real node
	if err != nil {
		fmt.Println(err)
		return
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(rails)

	families, err := registry.Gather()
	fmt.Println(families[0].GetName(), err)
	// Output: railscope_collector_success <nil>
}
