package fleet

import (
	"fmt"
	"testing"
	"time"
)

func TestAReviewHasOneRowForACable(t *testing.T) {
	const hour, month = 3600, 30 * 24 * 3600
	during := func(from, hours int64, labels string) stored {
		return stored{"finding_nodes", from * hour, (from + hours) * hour, labels}
	}
	const cable, port = " fault_tier=link suspect=cable rail=1", "kind=port_dead fault_tier=nic suspect=a rail=2"
	series := []stored{
		{"fleet_health", 0, 600 * hour, ""}, {"fleet_health", 601 * hour, month, ""},
		during(10, 1, "kind=link_lossy"+cable), during(11, 1, "kind=link_withdrawn"+cable), during(400, 1, "kind=flapping"+cable),
		during(599, 1, "kind=link_errors"+cable), during(601, 1, "kind=link_errors"+cable), during(719, 1, "kind=link_dead"+cable),
		during(1, 10, port), during(50, 10, port), during(0, 720, "kind=firmware_advisory fault_tier=host suspect=b"),
	}
	r, err := History{API: store{series: series}}.Review(t.Context(), time.Unix(0, 0), time.Unix(month, 0))
	if err != nil {
		t.Fatal(err)
	}
	got := ""
	for _, p := range r.Parts {
		got += fmt.Sprintf("%s: %d in %.0f h, %s, %t; ", p.Part, p.Episodes, p.Hours, p.Trend, p.Open)
	}
	if got != "cable: 4 in 6 h, worse, true; a rail 2: 2 in 20 h, better, false; " || r.TimeMeasured < 0.99 || r.TimeMeasured == 1 {
		t.Errorf("%s%f", got, r.TimeMeasured)
	}
}
