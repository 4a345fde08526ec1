package diagnose

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/sim/synthetic"
)

func TestBlipsWithNoWholeBinAreTriedOnTheirBursts(t *testing.T) {
	const blip, every, blips = 2 * time.Second, 31 * time.Second, 6
	for part, named := range map[string]bool{"n3r1": true, "leaf1r2": true, "n3": false, theLink: false, theSpine: false} {
		c := synthetic.Small(1, 1)
		c.Groups = 2
		f := faultOn(c, part, 1)
		for i := range blips {
			f.Start = faultStart + time.Duration(i)*every
			f.End = f.Start + blip
			c.Faults = append(c.Faults, f)
		}
		got := describe(c, Reading(c.Play(time.Unix(1_800_000_000, 0)).Reading(f.End+2*readEvery)))
		parts, flaps := strings.CutPrefix(got, "flapping ")
		if !flaps || (parts == part) != named || !slices.Contains(strings.Split(strings.Trim(parts, "[]"), ", "), part) {
			t.Errorf("%s gives %q", part, got)
		}
	}
}

// With these seeds, the port's node and all that probe it do so within two bins.
func TestAPortThatFlapsInStepWithTheRoundsIsNamed(t *testing.T) {
	for seed, start := range map[uint64]time.Duration{17: 60729 * time.Millisecond, 106: 60722 * time.Millisecond} {
		c := synthetic.Small(seed, 1)
		f := faultOn(c, "n13r3", 1)
		f.Start, f.Flapping = start, true
		c.Faults = []synthetic.Fault{f}
		if got := describe(c, Reading(c.Reading(170*time.Second))); got != "flapping n13r3" {
			t.Errorf("seed %d gives %q", seed, got)
		}
	}
}

func TestLossSkipsRoundsOnlyIfItsFlowsHadProbesInThem(t *testing.T) {
	const rounds, oneIn, binsARound = 16, 4, 4
	d := &Diagnosis{clock: newClock(flows.Scale{Now: 1_800_000_000_000, Interval: defaultInterval}, 0)}
	type probes struct{ passed, lost int }
	for name, each := range map[string]struct {
		some, others probes
		skips        bool
	}{
		"steady loss":      {probes{45, 3}, probes{45, 3}, false},
		"slight loss":      {probes{47, 1}, probes{48, 0}, false},
		"blips":            {probes{36, 12}, probes{48, 0}, true},
		"a stalled node":   {probes{36, 12}, probes{}, false},
		"a check's quotas": {probes{150, 10}, probes{1, 0}, false},
	} {
		flow, lastLoss := new(locate.Flow), 0
		for round := range rounds {
			bin, sent := d.clock.exact+round*binsARound, each.others
			if round%oneIn == 0 {
				sent, lastLoss = each.some, bin
			}
			flow.Add(bin, sent.passed, sent.lost)
		}
		f := &fault{Outage: locate.Outage{Faults: make([]locate.Fault, 1), Flows: []*locate.Flow{flow}, LastLoss: lastLoss}}
		if got := d.skipsRounds(f); got != each.skips {
			t.Errorf("%s skips rounds: %t", name, got)
		}
	}
}
