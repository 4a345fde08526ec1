package diagnose

import (
	"maps"
	"slices"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim/synthetic"
)

func TestAHostOrSwitchIsNotNamedForAFewOfItsParts(t *testing.T) {
	const seeds = 6
	for name, loss := range map[string]losses{
		"two ports of a leaf":     {"n1r1": .2, "n2r1": .05},
		"three ports of a leaf":   {"n0r1": .05, "n1r1": .3, "n2r1": .3},
		"two ports and an uplink": {"n0r1": .3, "n2r1": .05, "leaf0r1 spine0s0": .3},
		"a port and two uplinks":  {"n1r1": .05, "leaf0r1 spine0s0": .05, "leaf0r1 spine0s1": .05},
		"three ports of a host":   {"n2r0": .05, "n2r1": .2, "n2r2": .2},
		"three links of a spine":  {"leaf2r0 spine0s1": .05, "leaf0r3 spine0s1": .3, "leaf1r3 spine0s1": .3},
	} {
		for seed := range uint64(seeds) {
			c := synthetic.Small(seed, 1)
			c.Groups, c.Size = 3, 4
			for _, part := range slices.Sorted(maps.Keys(loss)) {
				c.Faults = append(c.Faults, faultOn(c, part, loss[part]))
			}
			f := Reading(c.Reading(length))
			faulty := func(p classify.Part) bool { return loss[c.TrueName(f, p)] > 0 }
			misses := func(finding classify.Finding) bool { return !slices.ContainsFunc(finding.Parts(), faulty) }
			if len(f.Findings) == 0 || slices.ContainsFunc(f.Findings, misses) {
				t.Errorf("%s, seed %d: %s", name, seed, describe(c, f))
			}
		}
	}
}

func TestALossyHostOrSwitchLosesAllOver(t *testing.T) {
	for part, want := range map[string]string{"n2": "node_lossy n2", "leaf0r1": "leaf_lossy leaf0r1", "spine0s1": "spine_lossy spine0s1"} {
		c := synthetic.Small(1, 1)
		c.Groups, c.Size = 3, 4
		c.Faults = []synthetic.Fault{faultOn(c, part, .05)}
		if got := describe(c, Reading(c.Reading(length))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
