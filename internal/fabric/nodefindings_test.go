package fabric

import (
	"slices"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestFindingsOfHostsAppearOnce(t *testing.T) {
	c := synthetic.Small(6, 1)
	r := c.Reading()
	for _, node := range r.Nodes[:9] {
		f := classify.NewFinding(classify.KindRailDown, "down")
		f.Suspect, f.Rail, f.Culprit = node.Node, new(2), &classify.Part{Type: classify.PartPort, Node: node.Node, Rail: new(2)}
		node.Rails[2].State = classify.Down
		node.Findings, r.Nodes[31].Findings = append(node.Findings, f), append(r.Nodes[31].Findings, f)
	}
	if f := Map(r).Classify(); describe(c, f) != "leaf_dead leaf0r2; rail_down n8r2" || f.Findings[0].Affected != "n[0-7]" || f.Nodes[8].Health != classify.HealthFailed {
		t.Errorf("%s: %+v", describe(c, f), f.Findings)
	}
}

func TestNodesThatDoNotAnswer(t *testing.T) {
	c := synthetic.Small(7, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "n3r1", 1)}
	r := c.Reading()
	r.Nodes, r.Silent = r.Nodes[:30], []snapshot.SilentNode{{Name: "n30", Error: "refused"}, {Name: "n31", Error: "refused"}}
	if f := Map(r).Classify(); describe(c, f) != "node_unreachable []; port_dead n3r1" || f.Findings[1].Affected != "n[30-31]" || f.Nodes[31].Health != classify.HealthUnknown {
		t.Errorf("%s: %+v", describe(c, f), f.Findings)
	}
}

func TestDriftNamesTheOddNodesOfABuild(t *testing.T) {
	r := synthetic.Small(8, 1).Reading()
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
	mistaken.Suspect, mistaken.Culprit, mistaken.Against = "n1", &classify.Part{Type: classify.PartHost, Node: "n1"}, &classify.List[string]{"n2"}
	r.Nodes[1].Findings = []classify.Finding{mistaken}
	var got []string
	for _, f := range Map(r).Classify().Findings {
		got = append(got, f.Suspect+": "+f.Summary)
	}
	if slices.Sort(got); !slices.Equal(got, []string{
		": The rails of n[2-4] have firmware 28.39.1002, against 28.41.1000 on 20 of the same build.",
		"n30: The rails of n30 have link rate 100 Gb/s, against 200 Gb/s on 7 of the same build.",
	}) {
		t.Error(got)
	}
}
