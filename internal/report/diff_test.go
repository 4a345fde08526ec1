package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestALargeChangeStartsWithASummary(t *testing.T) {
	d := &snapshot.Diff{Remaining: []classify.Finding{classify.NewFinding(classify.KindPortDead, "It stays.")}}
	for i := range 1000 {
		d.Differences = append(d.Differences, snapshot.Difference{Trend: snapshot.Changed, What: "cabling", Where: fmt.Sprint("n", i)})
	}
	text := Brief.Diff(d)
	if !strings.HasPrefix(text, "Still at fault: 1.") || strings.Count(text, "\n") > 40 || !strings.Contains(text, "It stays.") ||
		!strings.Contains(text[:250], "changed  cabling  1000") || !strings.Contains(DiffPage(d), "n999") {
		t.Error(text)
	}
}

func TestACableThatWasNotMeasuredIsShownApart(t *testing.T) {
	cable := func(spine string, state snapshot.CableState, result snapshot.PortResult, sent int) snapshot.FleetLink {
		ends := [2]classify.End{{Switch: "leaf", Port: "swp1"}, {Switch: spine, Name: "=" + spine}}
		return snapshot.FleetLink{
			Switches: [2]string{"leaf", spine},
			Cables: []snapshot.FleetCable{
				{Ends: ends, State: state, Result: result, Probes: snapshot.Losses{sent, 0}, Gbps: float64(sent / 10)},
			},
		}
	}
	r := &snapshot.Result{
		Source: snapshot.FleetSource, Nodes: []snapshot.NodeSays{{Name: "n0", Leaves: []string{"leaf"}}},
		Switches: []snapshot.FleetSwitch{
			{ID: "leaf", Tier: classify.TierLeaf}, {ID: "a", Tier: classify.TierSpine}, {ID: "b", Tier: classify.TierSpine},
		},
		Links: []snapshot.FleetLink{
			cable("a", snapshot.CableUp, snapshot.PortPasses, 3000), cable("b", snapshot.CableUnknown, snapshot.PortNotMeasured, 0),
		},
	}
	const rows = "leaf,swp1,'=a,,pass,,3000,0,0.001,300,,,,,\nleaf,swp1,'=b,,not_measured,,0,0,,,,,,,\n"
	page, lines := HTML(&snapshot.Run{}, r), len(drawingWidths())
	if !strings.HasSuffix(CablesCSV(r), rows) || !strings.Contains(JUnit(r), `skipped="1"`) ||
		strings.Count(page, `<line class="sound"`) != lines || strings.Count(page, `<line class="unmeasured"`) != lines+1 {
		t.Error(CablesCSV(r), JUnit(r))
	}
}
