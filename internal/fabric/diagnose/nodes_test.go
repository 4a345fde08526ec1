package diagnose

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestFindingsOfHostsAppearOnce(t *testing.T) {
	c := synthetic.Small(6, 1)
	r := c.Reading(length)
	for _, node := range r.Nodes[:9] {
		f := classify.NewFinding(classify.KindRailDown, "down")
		f.Suspect, f.Rail, f.Culprit = node.Node, new(2), &classify.Part{Type: classify.PartPort, Node: node.Node, Rail: new(2)}
		node.Rails[2].State = classify.Down
		node.Findings, r.Nodes[31].Findings = append(node.Findings, f), append(r.Nodes[31].Findings, f)
	}
	if f := Reading(r); describe(c, f) != "leaf_dead leaf0r2; rail_down n8r2" || f.Findings[0].Affected != "n[0-7]" ||
		f.Nodes[8].Health != classify.HealthFailed {
		t.Errorf("%s: %+v", describe(c, f), f.Findings)
	}
}

func TestNodesThatDoNotAnswer(t *testing.T) {
	c := synthetic.Small(7, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "n3r1", 1)}
	r := c.Reading(length)
	r.Nodes, r.Silent = r.Nodes[:30], []snapshot.SilentNode{{Name: "n30", Error: "refused"}, {Name: "n31", Error: "refused"}}
	if f := Reading(r); describe(c, f) != "node_unreachable []; port_dead n3r1" || f.Findings[1].Affected != "n[30-31]" ||
		f.Nodes[31].Health != classify.HealthUnknown {
		t.Errorf("%s: %+v", describe(c, f), f.Findings)
	}
}

func TestDriftNamesTheOddNodesOfABuild(t *testing.T) {
	r := synthetic.Small(8, 1).Reading(length)
	set := func(from, to int, change func(*snapshot.PortFacts)) {
		for _, n := range r.Nodes[from : to+1] {
			for i := range n.Rails {
				change(&n.Rails[i])
			}
		}
	}
	set(24, 31, func(p *snapshot.PortFacts) {
		p.Model, p.Firmware, p.RateGbps, p.MTU = "MT4123", "20.39.1002", 200, 4200
	})
	set(2, 4, func(p *snapshot.PortFacts) { p.Firmware = "28.39.1002" })
	set(30, 30, func(p *snapshot.PortFacts) { p.RateGbps = 100 })
	set(7, 7, func(p *snapshot.PortFacts) { p.MTU, p.State = 1500, classify.Down })
	// Beside three odd peers, a node takes itself for the odd one.
	mistaken := classify.NewFinding(classify.KindFirmwareDiffers, "against its peers")
	mistaken.Suspect, mistaken.Culprit, mistaken.Against = "n1", &classify.Part{Type: classify.PartHost, Node: "n1"}, []string{"n2"}
	r.Nodes[1].Findings = []classify.Finding{mistaken}
	var got []string
	for _, f := range Reading(r).Findings {
		got = append(got, f.Suspect+": "+f.Summary)
	}
	slices.Sort(got)
	if !slices.Equal(got, []string{
		": The rails of n[2-4] have firmware 28.39.1002, against 28.41.1000 on 20 of the same build.",
		"n30: The rails of n30 have link rate 100 Gb/s, against 200 Gb/s on 7 of the same build.",
	}) {
		t.Error(got)
	}
}

func TestOnlyACulpritThatAccountsForAFindingRemovesIt(t *testing.T) {
	disagree := classify.NewFinding(classify.KindMethodsDisagree, "of n0")
	disagree.SeenBy, disagree.Against = []string{"n0"}, []string{"n1"}
	leaf := classify.NewFinding(classify.KindLeafDead, "of the matrices")
	leaf.Culprit, leaf.Rail, leaf.SeenBy, leaf.Against = new(classify.SwitchPart("leaf-r2-n1")), new(2), []string{"n1"}, []string{"n2"}
	for _, each := range []struct {
		part string
		loss float64
		want string
	}{
		{"n30r0", .01, "leaf_dead leaf0r2; methods_disagree []; port_lossy n30r0"},
		{"n30r0", 1, "leaf_dead leaf0r2; methods_disagree []; port_dead n30r0"},
		{"n2r2", 1, "methods_disagree []; port_dead n2r2"},
		{"leaf0r2", 1, "leaf_dead leaf0r2"},
	} {
		for _, check := range []bool{false, true} {
			c := synthetic.Small(2, 1)
			c.Faults = []synthetic.Fault{faultOn(c, each.part, each.loss)}
			r, own := c.Reading(length), Own{Findings: []classify.Finding{disagree, leaf}}
			if !check {
				r.Nodes[0].Findings, own = own.Findings, Own{}
			}
			one := Open(r, nil)
			one.Final = check
			if got := describe(c, one.Diagnose().Once(own)); got != each.want {
				t.Errorf("with %g on %s, in a check %t: %s", each.loss, each.part, check, got)
			}
		}
	}
}

func TestANodeThatHasStoppedProbingIsNotMeasured(t *testing.T) {
	c := synthetic.Small(1, 1)
	r := c.Reading(length)
	for _, n := range r.Nodes[1:] {
		n.Flows.Skew = -25 * time.Minute
	}
	f := Reading(r)
	if describe(c, f) != "node_stalled []" || f.Findings[0].Affected != "n[1-31]" || f.Health != classify.HealthUnknown {
		t.Errorf("%s: %+v", f.Health, f.Findings)
	}
	for _, p := range f.Ports {
		if (p.Result == snapshot.PortPasses) != (p.Node == "n0") {
			t.Errorf("rail %d of %s is %s", p.Rail, p.Node, p.Result)
		}
	}
}

func TestAnOldReleaseIsToldToUpgradeAndTheOthersAreJudged(t *testing.T) {
	c := synthetic.Small(1, 1)
	r := c.Reading(length)
	r.Nodes[4] = &snapshot.Evidence{Node: "n4"}
	f := Reading(r)
	if describe(c, f) != "node_outdated []" || f.Findings[0].Suspect != "n4" || f.Health != classify.HealthUnknown ||
		f.Nodes[4].Health != classify.HealthUnknown || f.Nodes[5].Health != classify.HealthOK {
		t.Errorf("%s: %+v, %+v", f.Health, f.Findings, f.Nodes[4:6])
	}
}

func TestANodeIsNoWitnessWhileItIsStalled(t *testing.T) {
	c := synthetic.Small(1, 1)
	c.Faults = []synthetic.Fault{{Part: faultOn(c, "n3", 1).Part, Loss: 1, Start: length - time.Minute}}
	r := c.Reading(length)
	r.Nodes[3].Flows.Stalls = []flows.Span{{From: flows.At(r.Time.Add(-time.Minute)), To: flows.At(r.Time)}}
	if f := Reading(r); describe(c, f) != "node_stalled []" || f.Health != classify.HealthUnknown {
		t.Errorf("%s: %s", f.Health, describe(c, f))
	}
}

func TestANodeAloneNamesNoSoundPartAboveTheLeaves(t *testing.T) {
	const link = "leaf1r2 spine0s3"
	c := synthetic.Small(4, 1)
	c.Faults = []synthetic.Fault{faultOn(c, link, 1)}
	c.Faults[0].Start = 10 * time.Second
	all, found := c.Reading(40*time.Second), 0
	for _, n := range all.Nodes {
		n.Verdict = classify.Inconclusive // then only the same rail counts, which leaves the least to go by
	}
	for _, self := range all.Nodes {
		f := viewOf(self, all)
		found += len(f.Findings)
		for _, finding := range f.Findings {
			if finding.Culprit != nil && c.TrueName(f, *finding.Culprit) != link {
				t.Errorf("%s names %s", self.Node, c.TrueName(f, *finding.Culprit))
			}
		}
	}
	if found < 8 {
		t.Errorf("only %d nodes find anything", found)
	}
}

// In its first seconds a fault has few losses, which many parts explain about as well.
func TestANodeAloneNamesNoSoundPortAsAFaultStarts(t *testing.T) {
	for seed := range uint64(6) {
		c := &synthetic.Clos{Seed: seed, Groups: 4, Size: 4, Rails: 4, Spines: 2, Pods: 1, Cores: 1, Answers: in}
		c.Faults = []synthetic.Fault{faultOn(c, "n10r2", 1), faultOn(c, "leaf0r3", 1)}
		c.Faults[0].Start, c.Faults[1].Start = 10*time.Second, 30*time.Second
		all := c.Reading(31*time.Second + time.Duration(seed)*2*time.Second)
		for _, self := range all.Nodes {
			for _, f := range viewOf(self, all).Findings {
				if f.Culprit != nil && f.Culprit.Node != "" && f.Culprit.String() != "n10 rail 2" {
					t.Errorf("seed %d: %s names %s", seed, self.Node, f.Culprit)
				}
			}
		}
	}
}

// viewOf returns what a node finds from its own flows and its peers'.
func viewOf(self *snapshot.Evidence, all *snapshot.FleetReading) *snapshot.Fleet {
	r := &snapshot.FleetReading{Time: all.Time}
	for _, n := range all.Nodes {
		if n == self || slices.ContainsFunc(self.Flows.Peers, func(p flows.Peer) bool { return p.Name == n.Node }) {
			r.Nodes = append(r.Nodes, n)
		}
	}
	view := Open(r, nil)
	view.Self = self.Node
	return view.Diagnose().Once(Own{})
}

func TestOneMistakeOnManyNodesIsOneFinding(t *testing.T) {
	r := synthetic.Small(1, 1).Reading(time.Minute)
	for _, n := range r.Nodes[:16] {
		f := classify.NewFinding(classify.KindNoRoute, n.Node+" has no route from rails 0 and 1.")
		f.Severity, f.Suspect, f.Culprit, f.SeenBy = classify.Critical, n.Node, new(classify.HostPart(n.Node)), []string{n.Node}
		n.Findings = append(n.Findings, f)
	}
	f := Reading(r)
	const want = "Each of n[0-15] has no route from rails 0 and 1."
	if len(f.Findings) != 1 || f.Findings[0].Summary != want || len(f.Findings[0].Culprits) != 16 {
		t.Fatalf("%+v", f.Findings)
	}
	if f.Nodes[15].Health != classify.HealthFailed || f.Nodes[16].Health != classify.HealthOK || f.Ports[0].Result != snapshot.PortFails {
		t.Errorf("the nodes are %+v", f.Nodes)
	}
}

func TestASharedAddressIsNoDeadPort(t *testing.T) {
	c := synthetic.Small(1, 1)
	c.Faults = []synthetic.Fault{{Part: synthetic.Part{Kind: synthetic.Port, Node: 20, Rail: 1}, Loss: 1}}
	r := c.Reading(time.Minute)
	r.Nodes[3].Rails[1].Address, r.Nodes[20].Rails[1].Address = netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.1")
	if f := Reading(r).Findings; len(f) != 1 || f[0].Kind != classify.KindAddressShared || f[0].Affected != "n[3,20]" {
		t.Errorf("%+v", f)
	}
}

func TestLossThatNoJobSurvivesIsCriticalAndNoPass(t *testing.T) {
	for loss, want := range map[float64]string{.05: "degraded warning", .37: "failed fail"} {
		c := synthetic.Small(1, 1)
		c.Faults = []synthetic.Fault{{Part: synthetic.Part{Kind: synthetic.Port}, Loss: loss, Start: time.Minute}}
		if f := Reading(c.Reading(3 * time.Minute)); fmt.Sprint(f.Health, " ", f.Ports[0].Result) != want {
			t.Errorf("%g: %s, %+v", loss, f.Health, f.Ports[0])
		}
	}
	c := synthetic.Small(1, 1)
	c.Faults = []synthetic.Fault{{Part: synthetic.Part{Kind: synthetic.Port}, Loss: .37}}
	d := Open(c.Reading(time.Minute), nil).Diagnose()
	if port := d.Fleet(track.Result{}).Ports[0]; port.Result == snapshot.PortPasses {
		t.Errorf("with no finding, the port is %+v", port)
	}
}

func TestAFleetWithLessReachThanItsDesignHasAFinding(t *testing.T) {
	r := synthetic.Small(1, 1).Reading(time.Minute)
	r.Expect = classify.FullMesh
	for _, n := range r.Nodes {
		n.Verdict = classify.RailOnly
	}
	f := Reading(r)
	if len(f.Findings) != 1 || f.Findings[0].Kind != classify.KindReachLost || f.Health != classify.HealthFailed {
		t.Errorf("%s: %+v", f.Health, f.Findings)
	}
}
