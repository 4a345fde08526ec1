package fabric

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/fabric/synthetic"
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
