package diagnose

import (
	"slices"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/fabric/topology"
)

func TestWhatUnseenSwitchesAccountFor(t *testing.T) {
	at := func(second int) flows.Time { return flows.Time(0).Add(time.Duration(second) * time.Second) }
	type outage struct {
		rate     float64
		from, to int // seconds
	}
	for name, each := range map[string]struct {
		spines, port   outage
		folded, listed bool
	}{
		"a port that loses meanwhile":     {outage{.5, 100, 200}, outage{.6, 150, 155}, true, false},
		"or just after":                   {outage{.5, 100, 200}, outage{.6, 202, 205}, true, false},
		"one that goes on long after":     {outage{.5, 100, 200}, outage{.05, 150, 260}, false, false},
		"one that dies meanwhile":         {outage{.5, 100, 200}, outage{1, 150, 200}, true, true},
		"one that was dead before":        {outage{.5, 100, 200}, outage{1, 50, 200}, false, false},
		"one that dies under slight loss": {outage{.01, 100, 200}, outage{1, 150, 200}, false, false},
	} {
		port := &topology.Port{Node: "n1", Leaf: &topology.Switch{Bridged: true}}
		d := &Diagnosis{design: design{interval: defaultInterval}, small: &model{lossy: []way{{src: port}}}}
		add := func(p part, o outage) *fault {
			main := locate.Fault{Rate: o.rate}
			f := &fault{model: d.small, candidates: []part{p}, main: main}
			f.Faults, f.Flows = []locate.Fault{main}, []*locate.Flow{{}}
			f.during = flows.Span{From: at(o.from), To: at(o.to)}
			d.faults = append(d.faults, f)
			return f
		}
		spines := add(part{tier: classify.TierSpine, unmapped: true}, each.spines)
		f := add(portPart(port), each.port)
		d.foldBridged()
		if listed := slices.Contains(spines.candidates, portPart(port)); f.accounted != each.folded || listed != each.listed {
			t.Errorf("%s: folded is %t, and listed as a candidate %t", name, f.accounted, listed)
		}
	}
}
