package fabric

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestTheMap(t *testing.T) {
	for name, c := range map[string]struct {
		pods     int
		answers  string
		parallel bool
		want     string
	}{
		"two tiers":                 {1, "in", false, "16 4 0, 64 links, 0 notes"},
		"three tiers":               {2, "in", false, "16 8 4, 72 links, 0 notes"},
		"unnumbered links":          {2, "loopback", false, "16 8 4, 72 links, 0 notes"},
		"parallel links":            {1, "in", true, "16 4 0, 64 links, 0 notes"},
		"answers from the way back": {1, "back", false, "16 0 0, 0 links, 1 notes"},
		"silent routers":            {1, "never", false, "16 0 0, 0 links, 1 notes"},
	} {
		fabric := newClos(1, c.pods)
		fabric.answers, fabric.parallel = c.answers, c.parallel
		f, tiers := Classify(Input{Nodes: fabric.evidence()}), map[classify.Tier]int{}
		for _, s := range f.Switches {
			if tiers[s.Tier]++; strings.Contains(fabric.trueName(f, switchPart(s.ID)), "+") {
				t.Errorf("%s: %s is %s", name, s.ID, fabric.trueName(f, switchPart(s.ID)))
			}
		}
		got := fmt.Sprintf("%d %d %d, %d links, %d notes", tiers["leaf"], tiers["spine"], tiers["core"], len(f.Links), len(f.Notes))
		if got != c.want || f.Health != classify.HealthOK || f.Nodes[9].Leaves[1] != "leaf-r1-n8" {
			t.Errorf("%s: %s, %s, %v", name, got, f.Health, f.Nodes[9])
		}
	}
}

type losses = map[string]float64

type situation struct {
	pods    int
	answers string
	loss    losses
	want    string
}

func situations() map[string]situation {
	return map[string]situation{
		"a dead port":              {1, "in", losses{"n3r1": 1}, "port_dead n3r1"},
		"a dead host":              {1, "in", losses{"n3": 1}, "node_isolated n3"},
		"a dead link":              {1, "in", losses{"leaf1r2 spine0s3": 1}, "link_dead leaf1r2 spine0s3"},
		"a dead unnumbered link":   {1, "loopback", losses{"leaf1r2 spine0s3": 1}, "link_dead leaf1r2 spine0s3"},
		"a dead leaf":              {1, "in", losses{"leaf1r2": 1}, "leaf_dead leaf1r2"},
		"a dead spine":             {1, "in", losses{"spine0s3": 1}, "spine_drops_flows spine0s3"},
		"a dead core":              {2, "in", losses{"core1": 1}, "spine_drops_flows core1"},
		"a dead link to a core":    {2, "in", losses{"spine0s1 core1": 1}, "link_dead spine0s1 core1"},
		"a lossy port":             {1, "in", losses{"n3r1": .03}, "port_lossy n3r1"},
		"a lossy host":             {1, "in", losses{"n3": .03}, "node_lossy n3"},
		"a lossy link":             {1, "in", losses{"leaf1r2 spine0s3": .02}, "link_lossy leaf1r2 spine0s3"},
		"a lossy leaf":             {1, "in", losses{"leaf1r2": .05}, "leaf_lossy leaf1r2"},
		"a lossy spine":            {1, "in", losses{"spine0s3": .01}, "spine_lossy spine0s3"},
		"two ports under one leaf": {1, "in", losses{"n3r1": .1, "n6r1": .1}, "port_lossy n3r1; port_lossy n6r1"},
		"two links of one spine":   {1, "in", losses{"leaf1r2 spine0s3": 1, "leaf2r0 spine0s3": 1}, "link_dead leaf1r2 spine0s3; link_dead leaf2r0 spine0s3"},
		"loss beside a dead spine": {1, "in", losses{"spine0s3": 1, "n3r1": .1}, "port_lossy n3r1; spine_drops_flows spine0s3"},
		"a core that no flow tells from its links": {
			2, "in", losses{"core1": .02}, "path_lossy [core1, spine0s1 core1, spine1s1 core1]",
		},
		"a dead link, and silent routers":      {1, "never", losses{"leaf1r2 spine0s3": 1}, "path_dead [leaf1r2 spines]"},
		"a dead spine, and the way back":       {1, "back", losses{"spine0s3": 1}, "path_dead [spines]"},
		"a dead port, whatever the routers do": {1, "back", losses{"n3r1": 1}, "port_dead n3r1"},
	}
}

func (s situation) classify() (*clos, *snapshot.Fleet) {
	c := newClos(2, s.pods)
	c.answers, c.loss = s.answers, s.loss
	return c, Classify(Input{Time: time.Now(), Nodes: c.evidence()})
}

func TestCulprits(t *testing.T) {
	produced := map[classify.Kind]bool{classify.KindNodeUnreachable: true} // by TestNodesThatDoNotAnswer
	for name, s := range situations() {
		c, f := s.classify()
		if got := c.describe(f); got != s.want {
			t.Errorf("%s: got %s", name, got)
		}
		for _, finding := range f.Findings {
			e, _ := finding.Kind.Entry()
			if produced[finding.Kind] = true; !slices.Contains(e.Tiers, finding.Tier) || finding.Affected == "" || finding.LossRatio <= 0 || finding.Since.IsZero() {
				t.Errorf("%s: the finding is %+v", name, finding)
			}
		}
	}
	own, _ := classify.KindLinkDead.Entry()
	for _, e := range classify.Catalog() {
		if e.Topic == own.Topic && !produced[e.Kind] {
			t.Errorf("no situation gives %s", e.Kind)
		}
	}
}

func TestAFewTracesSingleOutADeadSpine(t *testing.T) {
	c := newClos(9, 1)
	c.loss = losses{"spine0s1": 1}
	nodes := c.evidence()
	for _, n := range nodes {
		for _, cell := range n.Cells {
			for i := range cell.Flows {
				if c.random.IntN(4) > 0 {
					cell.Flows[i].Path = nil
				}
			}
		}
	}
	if got := c.describe(Classify(Input{Nodes: nodes})); got != "spine_drops_flows spine0s1" {
		t.Error(got)
	}
}

func TestHalvesOfASwitchAreNeverNamed(t *testing.T) {
	c, f := situation{2, "scattered", losses{"core1": 1}, ""}.classify()
	if len(f.Findings) == 0 || slices.ContainsFunc(f.Findings, func(f classify.Finding) bool { return f.Culprit != nil }) {
		t.Error(c.describe(f))
	}
}

func TestBackgroundLossIsNoFault(t *testing.T) {
	for _, background := range []float64{1e-4, 1e-3} {
		c := newClos(3, 2)
		c.background = background
		if f := Classify(Input{Nodes: c.evidence()}); f.Health != classify.HealthOK {
			t.Errorf("with %g, the fleet is %s: %s", background, f.Health, c.describe(f))
		}
	}
}

func TestANewFaultIsPending(t *testing.T) {
	c := newClos(4, 1)
	c.loss, c.age = losses{"leaf1r2": 1}, 8*time.Second
	if f := Classify(Input{Nodes: c.evidence()}); len(f.Findings) > 0 || f.Health != classify.HealthUnknown {
		t.Errorf("the fleet is %s: %s", f.Health, c.describe(f))
	}
}

func TestWhatTheDesignDoesNotCarryIsNoFault(t *testing.T) {
	c := newClos(5, 1)
	c.loss = losses{"n3r1": 1}
	nodes := c.evidence()
	for _, n := range nodes {
		n.Verdict = classify.RailOnly
		for i, cell := range n.Cells {
			if cell.Src != cell.Dst {
				n.Cells[i].Flows = slices.Repeat([]snapshot.Flow{{Small: snapshot.WindowLosses{{1, 1}, {2, 2}, {9, 9}}, FirstLoss: 9e5, LastLoss: 1}}, 16)
			}
		}
	}
	if f := Classify(Input{Nodes: nodes}); c.describe(f) != "port_dead n3r1" || f.Verdict != classify.RailOnly {
		t.Errorf("%s: %s", f.Verdict, c.describe(f))
	}
}

func TestFindingsOfHostsAppearOnce(t *testing.T) {
	c := newClos(6, 1)
	nodes := c.evidence()
	down := func(n, rail int) {
		f := classify.NewFinding(classify.KindRailDown, "down")
		f.Suspect, f.Rail, f.Culprit = nodes[n].Node, &rail, &classify.Part{Type: classify.PartPort, Node: nodes[n].Node, Rail: &rail}
		nodes[n].Rails[rail].State = classify.Down
		nodes[n].Findings, nodes[31].Findings = append(nodes[n].Findings, f), append(nodes[31].Findings, f)
	}
	for n := range 9 {
		down(n, 2)
	}
	if f := Classify(Input{Nodes: nodes}); c.describe(f) != "leaf_dead leaf0r2; rail_down n8r2" || f.Findings[0].Affected != "n[0-7]" || f.Nodes[8].Health != classify.HealthFailed {
		t.Errorf("%s: %+v", c.describe(f), f.Findings)
	}
}

func TestNodesThatDoNotAnswer(t *testing.T) {
	c := newClos(7, 1)
	c.loss = losses{"n3r1": 1}
	f := Classify(Input{Nodes: c.evidence()[:30], Silent: []Silent{{"n30", "refused"}, {"n31", "refused"}}})
	if c.describe(f) != "node_unreachable []; port_dead n3r1" || f.Findings[1].Affected != "n[30-31]" || f.Nodes[31].Health != classify.HealthUnknown {
		t.Errorf("%s: %+v", c.describe(f), f.Findings)
	}
}

func TestNames(t *testing.T) {
	names, err := ParseNames("Switches, 2026\nname;address;note\n\"su1 leaf\";10.0.0.1/31;checked\n10.0.0.0/24 rack # a network\nfd00::1,spine03\n")
	if err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]string{"10.0.0.1": "su1 leaf", "10.0.0.0": "rack", "fd00::1": "spine03", "10.0.1.1": ""} {
		if got := names.of([]netip.Addr{netip.MustParseAddr(address)}); got != want {
			t.Errorf("%s is %q", address, got)
		}
	}
	for text, want := range map[string]string{"10.0.0.1 a\n10.0.0.300 b": "line 2", "10.0.0.1": "line 1", "address,name": "no line", "10.0.0.1 a\n10.0.0.1 b": "second name"} {
		if _, err := ParseNames(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func FuzzNames(f *testing.F) {
	f.Add("address,name\n10.0.0.0/24,leaf1\n")
	f.Fuzz(func(t *testing.T, text string) {
		names, _ := ParseNames(text)
		for network, name := range names {
			if !network.IsValid() || strings.ContainsAny(name, "\n\x1b") {
				t.Errorf("%s is %q", network, name)
			}
		}
	})
}

func BenchmarkClassify(b *testing.B) {
	for _, groups := range []int{8, 32, 128} {
		b.Run(fmt.Sprint(32*groups, " nodes"), func(b *testing.B) {
			c := newClos(8, 1)
			c.groups, c.size, c.rails, c.spines, c.background, c.loss = groups, 32, 8, 16, 1e-4, losses{"leaf1r2 spine0s3": 1}
			nodes := c.evidence()
			for b.Loop() {
				if got := c.describe(Classify(Input{Nodes: nodes})); got != "link_dead leaf1r2 spine0s3" {
					b.Fatal(got)
				}
			}
		})
	}
}
