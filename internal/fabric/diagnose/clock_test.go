package diagnose

import (
	"testing"
	"time"

	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/sim/synthetic"
)

func TestTheLocatorHasRoomForEveryBin(t *testing.T) {
	for _, interval := range []time.Duration{time.Millisecond, 7 * time.Millisecond, 5 * time.Second, 24 * time.Hour} {
		for phase := range time.Duration(300) {
			now := flows.Time(1_800_000_000_000).Add(phase * interval / 4)
			if bins := len(newClock(flows.Scale{Now: now, Interval: interval}, 0).bins); bins > locate.MostBins {
				t.Fatalf("an interval of %s gives %d bins", interval, bins)
			}
		}
	}
}

func TestCountsThatReachFarBeyondTheirBinHaveNone(t *testing.T) {
	const long, short = 80_000, 10_000
	c := &clock{bins: []flows.Span{{From: 0, To: long - 1}, {From: long, To: long + short - 1}, {From: long + short, To: long + 2*short - 1}}}
	for span, want := range map[flows.Span]bool{
		c.bins[0]:                                      true,
		c.bins[1]:                                      true,
		{From: short / 4, To: long + short/4}:          true,
		{From: short, To: long + short}:                false,
		{From: long / 4, To: 2*long - short/4}:         false,
		{From: -long, To: -1}:                          false,
		{From: 2 * long, To: 2 * long}:                 true,
		{From: long + short/4, To: long + 2*short - 1}: false,
	} {
		if _, fits := c.binOf(span); fits != want {
			t.Errorf("%v fits: %t", span, fits)
		}
	}
}

func TestTheReadersOwnClockChangesNoCount(t *testing.T) {
	c := synthetic.Small(5, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "n3r2", .2)}
	r := c.Reading(length + time.Minute)
	lost := func() int {
		return locate.Mode{{Group: &Open(r, nil).Diagnose().small.spines.all, Share: 1}}.Lost(0, locate.MostBins-1)
	}
	const step, steps = 17 * time.Second, 5 // round the periods that hold the fault's start
	want := lost()
	for range steps {
		r.Time = r.Time.Add(step)
		for _, n := range r.Nodes {
			n.Flows.Align(r.Time, r.Time)
		}
		if got := lost(); got != want || want == 0 {
			t.Errorf("of %d losses, %d are counted by a reader that is %s ahead", want, got, r.Nodes[0].Flows.Skew)
		}
	}
}

func TestClocksThatDifferChangeNoFinding(t *testing.T) {
	c := synthetic.Small(5, 1)
	c.Faults, c.Ahead = []synthetic.Fault{faultOn(c, "leaf1r2", 1)}, map[int]time.Duration{}
	c.Faults[0].Flapping = true
	for n := range c.Nodes() {
		c.Ahead[n] = time.Duration(n-c.Nodes()/2) * 1357 * time.Second
	}
	if got := describe(c, Reading(c.Reading(length))); got != "flapping leaf1r2" {
		t.Error(got)
	}
}
