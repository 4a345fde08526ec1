package fleet

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

func TestIsItTheNetwork(t *testing.T) {
	type part = synthetic.Part
	port, leaf := part{Kind: synthetic.Port, Node: 10, Rail: 2}, part{Kind: synthetic.Leaf, Group: 1, Rail: 3}
	link := part{Kind: synthetic.Uplink, Group: 1, Spine: 2}
	spine := part{Kind: synthetic.Spine, Spine: 1}
	core := part{Kind: synthetic.Core, Spine: 1}
	// Groups have eight nodes, and the second pod starts at n16.
	for broken, answers := range map[part]map[string]string{
		port:  {"n[8-11]": "yes failed 1", "n10": "yes failed 1", "n[11-31]": "no ok 0", "n[11-32]": "not_known unknown 0"},
		leaf:  {"n[8-9]": "yes failed 1", "n[0,15]": "yes failed 1", "n[0-7,16]": "no ok 0"},
		link:  {"n[7-8]": "yes failed 1", "n8": "yes failed 1", "n0": "no ok 0", "n[0-7,16-31]": "no ok 0"},
		spine: {"n[0-1]": "yes failed 1", "n[15-16]": "yes failed 1", "n[16-31]": "no ok 0"},
		core:  {"n[15-16]": "yes failed 1", "n[0-15]": "no ok 0"},
	} {
		c := synthetic.Small(1, 2)
		c.Faults = []synthetic.Fault{{Part: broken, Loss: 1, Start: time.Minute}}
		whole := diagnose.Reading(c.Reading(3 * time.Minute))
		for list, want := range answers {
			nodes, _ := peer.Hosts(list)
			if f := For(whole, nodes); fmt.Sprint(f.For.Answer, " ", f.Health, " ", len(f.Findings)) != want || len(whole.Findings) != 1 {
				t.Errorf("%s, for %s: %+v, %s, %v", broken, list, f.For, f.Health, f.Findings)
			}
		}
	}
}

func TestCoverageIsOfTheAskedNodesPaths(t *testing.T) {
	whole := diagnose.Reading(synthetic.Small(1, 2).Reading(3 * time.Minute))
	for list, want := range map[string]string{"n0": "n0  {4 4} {20 20}", "n[0-8]": "n[0-8]  {36 36} {32 32}",
		"n[0,16]": "n[0,16]  {8 8} {40 40}"} {
		nodes, _ := peer.Hosts(list)
		if c := For(whole, nodes).For.Coverage; fmt.Sprint(c.Measured, " ", c.NotMeasured, " ", c.Ports, c.Links) != want {
			t.Errorf("%s: %+v", list, c)
		}
	}
}

func TestFind(t *testing.T) {
	whole := diagnose.Reading(synthetic.Small(1, 2).Reading(3 * time.Minute))
	for text, want := range map[string]string{
		"n[1-3],n40": "n[1-3] 0 n40", "N[30-33]": "n[30-31] 0 N[32-33]", "Port: n3, rail 1": "n3 0",
		"Link: leaf-r1-n8 to " + whole.Links[0].Switches[1] + ", rail 1": "n[8-15] 2",
		"\tn1\t": "n1 0", "3": "n[3,13,23,30-31] 0", "leaf-r1-n8": "n[8-15] 1", "leaf-r1": "n[0-31] 4",
		whole.Switches[len(whole.Switches)-1].Addresses[0].String(): "n[0-31] 1", "n[": "", "<nothing>": "",
	} {
		s, got := Find(whole, text), ""
		if !s.Failed() {
			got = strings.TrimSpace(fmt.Sprint(s.Result.For.Nodes, " ", len(s.Switches), " ", s.Unknown))
		}
		if got != want {
			t.Errorf("%q finds %q", text, got)
		}
	}
}

func TestAFaultElsewhereChangesNoAnswer(t *testing.T) {
	c := synthetic.Small(1, 1)
	c.Faults = []synthetic.Fault{{Part: synthetic.Part{Kind: synthetic.Port, Node: 30}, Loss: .01}}
	r := c.Reading(3 * time.Minute)
	r.Nodes[0].Findings = []classify.Finding{classify.NewFinding(classify.KindMethodsDisagree, "")}
	if whole := diagnose.Reading(r); len(whole.Findings) != 2 || For(whole, []string{"n0", "n1"}).For.Answer != snapshot.Yes {
		t.Error(whole.Findings)
	}
}

func TestOldProbesAnswerNothing(t *testing.T) {
	r := synthetic.Small(1, 1).Reading(3 * time.Minute)
	for _, n := range r.Nodes[1:] {
		n.Flows.Skew = -25 * time.Minute
	}
	nodes, _ := peer.Hosts("n[0-5]")
	if f := For(diagnose.Reading(r), nodes); f.For.Answer != snapshot.NotKnown ||
		f.For.Coverage.Ports != (snapshot.Share{Measured: 4, All: 24}) {
		t.Errorf("%+v", f.For)
	}
}

func TestOnlyWhatCanFailAJobDecides(t *testing.T) {
	whole := diagnose.Reading(synthetic.Small(1, 1).Reading(3 * time.Minute))
	on := func(kind classify.Kind, severity classify.Severity, capacityLost float64) classify.Finding {
		return classify.Finding{Kind: kind, Severity: severity, CapacityLost: capacityLost, Culprit: new(classify.HostPart("n0"))}
	}
	for want, findings := range map[snapshot.Answer][]classify.Finding{
		snapshot.No: {
			on(classify.KindFirmwareAdvisory, classify.Warning, 0), on(classify.KindCounterSaturated, classify.Warning, 0),
			on(classify.KindLinkWithdrawn, classify.Warning, 1./16),
		},
		snapshot.Yes: {
			on(classify.KindFirmwareAdvisory, classify.Critical, 0), on(classify.KindPauseStorm, classify.Warning, 0),
			on(classify.KindLinkWithdrawn, classify.Warning, 1./8),
		},
	} {
		for _, finding := range findings {
			whole.Findings = []classify.Finding{finding}
			f := For(whole, []string{"n0", "n9"})
			if f.For.Answer != want || len(f.Findings) != 1 || fmt.Sprint(f.For.Judged) != "[loss capacity]" {
				t.Errorf("%s %s: %+v", finding.Severity, finding.Kind, f.For)
			}
		}
	}
}

func TestABoundThatRulesOutNothingIsNoAnswer(t *testing.T) {
	whole := diagnose.Reading(synthetic.Small(1, 1).Reading(3 * time.Minute))
	whole.Ports[0].Probes = snapshot.Losses{4, 0}
	if f := For(whole, []string{"n0", "n1"}); f.For.Answer != snapshot.NotKnown || f.Health != classify.HealthUnknown || len(f.Notes) != 1 {
		t.Errorf("%+v, %q", f.For, f.Notes)
	}
}

func TestAffectedMeansTheSameEverywhere(t *testing.T) {
	for part, want := range map[synthetic.Part]string{
		{Kind: synthetic.Uplink, Group: 1, Spine: 2}: "n[8-15]", {Kind: synthetic.Spine, Pod: 1}: "n[16-31]", {Kind: synthetic.Core}: "n[0-31]",
	} {
		c := synthetic.Small(1, 2)
		c.Faults = []synthetic.Fault{{Part: part, Loss: 1, Start: time.Minute}}
		whole := diagnose.Reading(c.Reading(3 * time.Minute))
		var found []string
		for _, n := range whole.Nodes {
			if f := Find(whole, n.Name).Result; len(f.Findings) > 0 && f.For.Answer == snapshot.Yes {
				found = append(found, n.Name)
			}
		}
		var ofAlert string
		findingWords(whole, func(_ float64, labels ...string) { ofAlert = labels[5] })
		if whole.Findings[0].Affected != want || natural.HostList(found) != want || ofAlert != want {
			t.Errorf("%s: %s in the finding, %s in the alert, and %s by search", part, whole.Findings[0].Affected, ofAlert, found)
		}
		if pod := Find(whole, "n[0-15]").Result; part.Kind == synthetic.Core && !strings.Contains(fmt.Sprint(pod.Notes), "to other nodes") {
			t.Errorf("within a pod: %q", pod.Notes)
		}
	}
}
