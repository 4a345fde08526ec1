package fabric

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

// In each of these the scores alone favour a sound part.

func TestALossyLeafIsNotTakenForItsOnlyLinkToASoundSpine(t *testing.T) {
	for _, seed := range []uint64{114, 136, 219} {
		c := synthetic.Small(seed, 1)
		c.Spines, c.Background = 2, 1e-6
		c.Faults = []synthetic.Fault{faultOn(c, "spine0s1", .05), faultOn(c, "leaf1r1", .01)}
		if got := describe(c, Map(c.Reading()).Classify()); got != "path_lossy [leaf1r1, leaf1r1 spine0s0]; spine_lossy spine0s1" {
			t.Errorf("seed %d: %s", seed, got)
		}
	}
}

func TestAPortIsNotNamedForLargeProbesThatAllTookOneUplink(t *testing.T) {
	for _, seed := range []uint64{54, 125, 131} {
		c := synthetic.Small(seed, 1)
		c.Spines, c.Size, c.Rails, c.Answers = 2, 4, 8, back
		c.Faults = []synthetic.Fault{faultOn(c, "leaf1r2 spine0s1", 1)}
		c.Faults[0].LargeOnly = true
		if got := describe(c, Map(c.Reading()).Classify()); got != "large_packets_lost [leaf1r2 spines]" {
			t.Errorf("seed %d: %s", seed, got)
		}
	}
}

func TestACoreBetweenTwoPodsIsNotToldFromItsLinksByShortTraces(t *testing.T) {
	for seed := range uint64(3) {
		c := synthetic.Small(seed, 2)
		c.Faults = []synthetic.Fault{faultOn(c, "core1c0", .02)}
		r := c.Reading()
		for _, n := range r.Nodes[:12] {
			for _, cell := range n.Cells {
				for i, f := range cell.Flows {
					if len(f.Path) > 2 && f.HasLoss() {
						clear(cell.Flows[i].Path[1:])
					}
				}
			}
		}
		if got := describe(c, Map(r).Classify()); got != "path_lossy [core1c0, spine0s1 core1c0, spine1s1 core1c0]" {
			t.Errorf("seed %d: %s", seed, got)
		}
	}
}

func TestLaterFaultsDoNotReviveAnOldOne(t *testing.T) {
	for _, seed := range []uint64{2, 10, 40, 41} {
		c, later := synthetic.Small(seed, 1), time.Duration(seed%4)*5*time.Second
		add := func(name string, loss float64, began, ended time.Duration) *synthetic.Fault {
			c.Faults = append(c.Faults, faultOn(c, name, loss))
			f := &c.Faults[len(c.Faults)-1]
			if f.Age = began*time.Second + later; ended > 0 {
				f.Ended = ended*time.Second + later
			}
			return f
		}
		add("leaf2r1 spine0s0", 1, 8, 0).LargeOnly = true
		add("leaf0r3", 1, 75, 37)
		add("spine0s1", 1, 139, 106)
		recent := slices.Clone(c.Faults)
		add("n13r3", 1, 327, 287).Flapping = true
		add("n4r1", .01, 452, 377)
		add("leaf3r2", .01, 522, 488)
		add("spine0s2", .01, 587, 557)
		add("leaf2r1 spine0s0", .01, 761, 687)
		add("leaf1r2 spine0s3", 1, 818, 787)
		add("n26r0", 1, 818, 787)
		f := Map(c.Reading()).Classify()
		for _, finding := range f.Findings {
			if finding.Culprit != nil && !slices.ContainsFunc(recent, func(o synthetic.Fault) bool { return o.String() == c.TrueName(f, *finding.Culprit) }) {
				t.Errorf("seed %d: %s", seed, describe(c, f))
			}
		}
	}
}

// The reading is from the mlx5 lab, 10 s after a leaf died and 47 s after a dead spine was repaired.
// Only some nodes have reported the leaf, and one's port accounts for most of that.
func TestARepairedSpineLendsNoAgeToAFaultThatIsStarting(t *testing.T) {
	packed, err := os.ReadFile("testdata/dead-leaf-after-dead-spine.json.gz")
	if err != nil {
		t.Fatal(err)
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	var r snapshot.FleetReading
	if err := json.NewDecoder(text).Decode(&r); err != nil {
		t.Fatal(err)
	}
	if f := Map(&r).Classify(); len(f.Findings) > 0 || !f.Pending {
		t.Errorf("pending is %t, and the findings are %+v", f.Pending, f.Findings)
	}
}

func TestWhatOtherFaultsLeaveUnexplainedNamesNoSoundPart(t *testing.T) {
	const in = synthetic.FromTheWayIn
	type fault struct {
		part string
		like synthetic.Fault
	}
	lossy := func(loss float64) synthetic.Fault { return synthetic.Fault{Loss: loss, Age: 3 * time.Minute} }
	slight, dead := synthetic.Fault{Loss: .001, Age: 30 * time.Minute}, synthetic.Fault{Loss: 1, Age: time.Minute}
	flapping := synthetic.Fault{Loss: 1, Age: 3 * time.Minute, Flapping: true}
	for name, test := range map[string]struct {
		clos   *synthetic.Clos
		faults []fault
	}{
		"a spine under a lossy core": {
			&synthetic.Clos{Groups: 4, Size: 16, Rails: 8, Spines: 4, Pods: 2, Cores: 1, Answers: loopback, Background: 1e-5},
			[]fault{{"core0c0", lossy(.01)}, {"spine0s2", lossy(.2)}, {"spine0s3", flapping}},
		},
		"the leaf of a lossy port": {
			&synthetic.Clos{Groups: 13, Size: 4, Rails: 8, Spines: 4, Pods: 1, Cores: 1, Answers: loopback, Parallel: true, Background: 1e-6, Seed: 6000548},
			[]fault{{"spine0s2", synthetic.Fault{Loss: 1, Age: time.Minute, RoCEOnly: true}}, {"spine0s3", dead}, {"leaf11r0 spine0s2", lossy(.05)}, {"n29r0", slight}},
		},
		"a port under a flapping link": {
			&synthetic.Clos{Groups: 3, Size: 8, Rails: 8, Spines: 2, Pods: 1, Cores: 2, Answers: in, Parallel: true, Background: 1e-6, Seed: 6000606},
			[]fault{{"leaf2r1 spine0s0", flapping}, {"leaf2r7", lossy(.2)}, {"spine0s0", slight}, {"leaf1r1", slight}},
		},
		"a link of a lossy core that reaches only two spines": {
			&synthetic.Clos{Groups: 7, Size: 4, Rails: 8, Spines: 2, Pods: 3, Cores: 1, Answers: in, Background: 1e-6, Seed: 6000884},
			[]fault{{"core0c0", lossy(.01)}, {"spine1s0", dead}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, broken, named := test.clos, map[string]bool{}, 0
			for _, f := range test.faults {
				f.like.Part, broken[f.part] = faultOn(c, f.part, 0).Part, true
				c.Faults = append(c.Faults, f.like)
			}
			f := Map(c.Reading()).Classify()
			for _, finding := range f.Findings {
				if finding.Culprit == nil {
					continue
				}
				if named++; !broken[c.TrueName(f, *finding.Culprit)] {
					t.Errorf("a sound part is named: %s", describe(c, f))
				}
			}
			if named == 0 {
				t.Errorf("no part is named: %s", describe(c, f))
			}
		})
	}
}
