package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

type plan = []snapshot.PlannedCable

func underPlan(c *synthetic.Clos, cables plan, change ...func(*snapshot.FleetReading)) *snapshot.Fleet {
	r := c.Reading(length)
	r.Plan = cables
	for _, one := range change {
		one(r)
	}
	return Reading(r)
}

func neverThere(c *synthetic.Clos, name string) {
	f := faultOn(c, name, 1)
	f.Start, f.Routed = 0, true
	c.Faults = append(c.Faults, f)
}

func cable(a, aPort, z, zPort string) snapshot.PlannedCable {
	return snapshot.PlannedCable{Ends: [2]snapshot.PlannedEnd{{Device: a, Port: aPort}, {Device: z, Port: zPort}}}
}

// withClutter adds what a site's plan has beside the fabric.
func withClutter(c *synthetic.Clos, cables plan) plan {
	for i, leaf := range c.Parts(synthetic.Leaf) {
		name, port := leaf.String(), fmt.Sprint("swp", i+1)
		cables = append(cables, cable(name, "eth0", "oob", port), cable(name, "PSU1", "pdu", fmt.Sprint(i)),
			cable(name, "swp60", "storage", fmt.Sprint("ens1f", i)))
		if i < 2 {
			cables = append(cables, cable(name, "swp61", "border", port))
		}
	}
	for s := range c.Spines {
		cables = append(cables, cable("leaf-of-another-hall", fmt.Sprint("swp", s+1), fmt.Sprint("spine0s", s), "swp99"))
	}
	return append(cables, cable("n0", "eno1", "oob", "swp70"))
}

func TestASoundFabricIsAsPlanned(t *testing.T) {
	for seed := range uint64(24) {
		c := synthetic.Small(seed, 1+int(seed%2))
		c.Parallel, c.Answers = seed%3 == 0, []synthetic.Answers{in, in, loopback, back, never}[seed%5]
		addressed := seed%4 < 2
		// The plan covers a rack more than is read.
		f := underPlan(c, withClutter(c, c.Plan(addressed)), func(r *snapshot.FleetReading) { r.Nodes = r.Nodes[:24+seed/12*8] })
		if len(f.Findings) > 0 {
			t.Errorf("seed %d: %+v", seed, f.Findings)
		}
		for _, s := range f.Switches {
			truth := c.TrueName(f, classify.SwitchPart(s.ID))
			if s.Name != truth && (s.Name != "" || s.Tier == classify.TierLeaf || addressed) {
				t.Errorf("seed %d: %s is called %q", seed, truth, s.Name)
			}
		}
	}
}

func TestAFindingSaysWhereToFindTheCable(t *testing.T) {
	c := synthetic.Small(1, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "leaf1r2 spine0s3", 1), faultOn(c, "n27r0", 1)}
	var got []string
	for _, f := range underPlan(c, c.Plan(true)).Findings {
		got = append(got, f.Culprit.Cable())
		if !strings.Contains(f.Summary, f.Culprit.Cable()) {
			t.Error(f.Summary)
		}
	}
	slices.Sort(got)
	want := []string{
		"C108 from n27 port rail 0 to leaf3r0 port swp4 (rack l3)",
		"C158 from leaf1r2 port swp12 (rack l1, 10.32.0.108) to spine0s3 port swp7 (rack s0, 10.32.0.109)",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyAPlanShowsASpineThatWasNeverThere(t *testing.T) {
	for addressed, want := range map[bool]string{true: "spine0s2", false: "one of spine0s[0-3]"} {
		c := synthetic.Small(2, 1)
		neverThere(c, "spine0s2")
		if f := underPlan(c, nil); len(f.Findings) > 0 {
			t.Fatal(f.Findings)
		}
		f := underPlan(c, withClutter(c, c.Plan(addressed))).Findings
		if len(f) != 1 || f[0].Kind != classify.KindSwitchWithdrawn || f[0].Suspect != want || !strings.Contains(f[0].Summary, "3 of 4") {
			t.Errorf("%+v", f)
		}
	}
}

func TestThePlanGoesBeforeTheSiblings(t *testing.T) {
	c := synthetic.Small(3, 1)
	neverThere(c, "leaf1r2 spine0s3")
	f := underPlan(c, c.Plan(true))
	if describe(c, f) != "link_withdrawn leaf1r2 spine0s3" || f.Findings[0].Culprit.Label != "C158" {
		t.Errorf("%+v", f.Findings)
	}
	if f := underPlan(c, slices.Delete(c.Plan(true), 158, 159)); len(f.Findings) > 0 {
		t.Errorf("a leaf that is planned with three uplinks has %+v", f.Findings)
	}
}

func TestWhatDiffersFromThePlan(t *testing.T) {
	swap := func(cables plan, a, b int) {
		cables[a].Ends[1], cables[b].Ends[1] = cables[b].Ends[1], cables[a].Ends[1]
	}
	hears := func(node, rail int, leaf, port string) func(*snapshot.FleetReading) {
		return func(r *snapshot.FleetReading) {
			r.Nodes[node].Rails[rail].LLDP = snapshot.SwitchPort{Switch: leaf, Port: port}
		}
	}
	without := func(row int) func(*snapshot.FleetReading) {
		return func(r *snapshot.FleetReading) { r.Plan = slices.Delete(r.Plan, row, row+1) }
	}
	for want, change := range map[string]func(r *snapshot.FleetReading){
		"Move the cable C37 from n9 port rail 1 to leaf2r1 port swp30.": func(r *snapshot.FleetReading) {
			r.Plan[37].Ends[1] = snapshot.PlannedEnd{Device: "leaf2r1", Port: "swp30", Rack: ""}
		},
		"Swap the two: the cable C37 from n9 port rail 1 goes to leaf2r1 port swp2, and the cable C69": func(r *snapshot.FleetReading) {
			swap(r.Plan, 37, 69)
		},
		"Move the cable C32 from n8 port rail 0 to leaf1r1 port swp1. Move the cable C33": func(r *snapshot.FleetReading) {
			for node := 8; node < 16; node++ { // a whole group
				swap(r.Plan, 4*node, 4*node+1)
			}
		},
		"Move the cable C37 from n9 port rail 1 to leaf1r1 port swp2.": hears(9, 1, "leaf1r1.dc.example", "swp7"),
		"Move the cable C38 from n9 port rail 2 to leaf1r2 port swp2.": func(r *snapshot.FleetReading) {
			hears(8, 2, "leaf1r2", "Ethernet0")(r)
			hears(9, 2, "leaf3r2", "Ethernet4")(r)
		},
		"Add the cable from leaf1r2 to the plan":        without(158),
		"Add the cable from n9 port rail 1 to the plan": without(37),
		"": hears(9, 1, "leaf1r1", "Ethernet4"), // an alias says nothing of the socket
	} {
		c := synthetic.Small(4, 1)
		cables := c.Plan(true)
		for i := range cables {
			cables[i].Ends[0].Rack, cables[i].Ends[1].Rack = "", ""
		}
		f := underPlan(c, cables, change).Findings
		if len(f) != min(1, len(want)) || want != "" && (f[0].Kind != classify.KindPlanDiffers || !strings.HasPrefix(f[0].NextStep, want)) {
			t.Errorf("want %q, got %+v", want, f)
		}
	}
}

func TestWhatWasNotVerifiedIsSaid(t *testing.T) {
	c := synthetic.Small(5, 1)
	notes := fmt.Sprint(underPlan(c, c.Plan(false)).Notes)
	for _, want := range []string{"socket of its leaf each of 128 ports", "names of 16 leaves", "which is which of 4 switches"} {
		if !strings.Contains(notes, want) {
			t.Errorf("%q is not in %s", want, notes)
		}
	}
	if f := underPlan(c, plan{cable("dgx1", "mlx5_0", "leaf", "swp1")}); !strings.Contains(fmt.Sprint(f.Notes), "NOTHING was verified") {
		t.Error(f.Notes)
	}
}
