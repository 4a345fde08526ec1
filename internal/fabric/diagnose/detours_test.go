package diagnose

import (
	"slices"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/sim/synthetic"
)

func TestAFaultIsNamedOnlyIfItsTimesAgreeWithTheRoutes(t *testing.T) {
	const later, rate = 2 * time.Minute, 0.05
	c := synthetic.Small(1, 1)
	c.Faults = []synthetic.Fault{routed(c, theSpine, 0, 0)}
	d := Open(c.Play(time.Unix(1_800_000_000, 0)).Reading(faultStart+later), nil).Diagnose()
	if len(d.withdrawn) != 1 {
		t.Fatalf("%d parts are withdrawn", len(d.withdrawn))
	}
	w := d.withdrawn[0]
	spine := partOf(w.Candidates[0])
	leaf := spine.lower.Below[0]
	sibling := slices.DeleteFunc(spine.siblings(), func(p part) bool { return p == spine })[0]
	link := partOf(part{lower: leaf, upper: spine.lower}.elements()[0])
	siblingsLink := partOf(part{lower: leaf, upper: sibling.lower}.elements()[0])
	for name, each := range map[string]struct {
		part part
		rate float64
		// ended is how long after the withdrawal the last probe was lost.
		ended time.Duration
		named bool
	}{
		"the spine, until it is out":        {spine, rate, 0, true},
		"the spine, long after":             {spine, rate, time.Minute, false},
		"its link, until it is out":         {link, 1, 0, true},
		"its link, long after":              {link, 1, time.Minute, false},
		"a sibling, until it is out":        {sibling, rate, 0, false},
		"a sibling's link, until it is out": {siblingsLink, rate, 0, false},
		"a dead sibling, until it is out":   {sibling, 1, 0, true},
		"a sibling, long after":             {sibling, rate, time.Minute, true},
		"a sibling, long before":            {sibling, rate, -time.Minute, true},
	} {
		f := &fault{
			Outage: locate.Outage{Over: true}, main: locate.Fault{Rate: each.rate}, candidates: []part{each.part},
			during: flows.Span{From: w.Since.Add(-later), To: w.Since.Add(each.ended)},
		}
		d.holdAgainstWithdrawals(f)
		if f.named() != each.named {
			t.Errorf("a fault of %s has %d candidates", name, len(f.candidates))
		}
	}
}

func TestADeadPartHasFlowsUntilItsLastLoss(t *testing.T) {
	const holdTime = time.Minute
	c := synthetic.Small(1, 1)
	c.Faults = []synthetic.Fault{routed(c, theSpine, holdTime, 0)}
	start := time.Unix(1_800_000_000, 0)
	d := Open(c.Play(start).Reading(faultStart+holdTime+time.Minute), nil).Diagnose()
	if len(d.withdrawn) != 1 {
		t.Fatalf("%d parts are withdrawn", len(d.withdrawn))
	}
	if leaving := d.leaving(d.withdrawn[0]); leaving.To < flows.At(start.Add(faultStart+holdTime)) {
		t.Errorf("routes are taken to have left it %s after it died", leaving.To.UTC().Sub(start.Add(faultStart)))
	}
}
