package fabric

import (
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

const in, loopback, back, never = synthetic.FromTheWayIn, synthetic.FromALoopback, synthetic.FromTheWayBack, synthetic.Never

// faultOn takes a part by its true name.
func faultOn(c *synthetic.Clos, name string, loss float64) synthetic.Fault {
	for _, kind := range []synthetic.Kind{synthetic.Host, synthetic.Port, synthetic.Leaf, synthetic.Uplink, synthetic.Spine, synthetic.CoreLink, synthetic.Core} {
		for _, p := range c.Parts(kind) {
			if p.String() == name {
				return synthetic.Fault{Part: p, Loss: loss, Age: 3 * time.Minute}
			}
		}
	}
	panic("no part is called " + name)
}

// describe gives each finding's kind with its culprit, or with its candidates in brackets.
func describe(c *synthetic.Clos, f *snapshot.Fleet) string {
	var all []string
	for _, finding := range f.Findings {
		var parts []string
		for _, p := range finding.Parts() {
			parts = append(parts, c.TrueName(f, p))
		}
		if slices.Sort(parts); finding.Culprit == nil {
			parts = []string{"[" + strings.Join(parts, ", ") + "]"}
		}
		all = append(all, string(finding.Kind)+" "+parts[0])
	}
	return strings.Join(slices.Sorted(slices.Values(all)), "; ")
}

func TestTheMap(t *testing.T) {
	const twoTiers, threeTiers, leaves = "16 4 0, 64 links, 0 notes", "16 8 4, 72 links, 0 notes", "16 0 0, 0 links, 1 notes"
	for name, each := range map[string]struct {
		change func(*synthetic.Clos)
		want   string
	}{
		"two tiers":                 {func(*synthetic.Clos) {}, twoTiers},
		"three tiers":               {func(c *synthetic.Clos) { c.Pods = 2 }, threeTiers},
		"two cores for each spine":  {func(c *synthetic.Clos) { c.Pods, c.Cores = 2, 2 }, "16 8 8, 80 links, 0 notes"},
		"IPv6":                      {func(c *synthetic.Clos) { c.Pods, c.IPv6 = 2, true }, threeTiers},
		"unnumbered links":          {func(c *synthetic.Clos) { c.Pods, c.Answers = 2, loopback }, threeTiers},
		"parallel links":            {func(c *synthetic.Clos) { c.Parallel = true }, twoTiers},
		"answers from the way back": {func(c *synthetic.Clos) { c.Answers = back }, leaves},
		"silent routers":            {func(c *synthetic.Clos) { c.Answers = never }, leaves},
	} {
		c := synthetic.Small(1, 1)
		each.change(c)
		f, tiers := Map(c.Reading()).Classify(), map[classify.Tier]int{}
		for _, s := range f.Switches {
			if tiers[s.Tier]++; strings.Contains(c.TrueName(f, switchPart(s.ID)), "+") {
				t.Errorf("%s: %s is %s", name, s.ID, c.TrueName(f, switchPart(s.ID)))
			}
		}
		got := fmt.Sprintf("%d %d %d, %d links, %d notes", tiers["leaf"], tiers["spine"], tiers["core"], len(f.Links), len(f.Notes))
		if got != each.want || f.Health != classify.HealthOK || f.Nodes[9].Leaves[1] != "leaf-r1-n8" {
			t.Errorf("%s: %s, %s, %v", name, got, f.Health, f.Nodes[9])
		}
	}
}

func TestARouteThatChangesDuringATraceJoinsNoSpines(t *testing.T) {
	c := synthetic.Small(1, 1)
	r := c.Reading()
	var paths [][]netip.Addr
	for _, f := range r.Nodes[0].Cells[1].Flows {
		if f.Path != nil {
			paths = append(paths, f.Path)
		}
	}
	paths[0][1] = paths[slices.IndexFunc(paths, func(p []netip.Addr) bool { return p[0] != paths[0][0] })][1]
	f := Map(r).Classify()
	for _, s := range f.Switches {
		if name := c.TrueName(f, switchPart(s.ID)); strings.Contains(name, "+") || len(f.Switches) != 20 {
			t.Fatalf("%s, of %d switches, is %s", s.ID, len(f.Switches), name)
		}
	}
}

type losses = map[string]float64

type situation struct {
	pods    int
	answers synthetic.Answers
	loss    losses
	// manner, if set, changes each fault.
	manner func(*synthetic.Fault)
	want   string
}

func situations() map[string]situation {
	const link = "leaf1r2 spine0s3"
	flapping, large := func(f *synthetic.Fault) { f.Flapping = true }, func(f *synthetic.Fault) { f.LargeOnly = true }
	always := func(f *synthetic.Fault) { f.Age = 2 * time.Hour }
	return map[string]situation{
		"a dead port":                     {1, in, losses{"n3r1": 1}, nil, "port_dead n3r1"},
		"a dead host":                     {1, in, losses{"n3": 1}, nil, "node_isolated n3"},
		"a dead link":                     {1, in, losses{link: 1}, nil, "link_dead " + link},
		"a dead unnumbered link":          {1, loopback, losses{link: 1}, nil, "link_dead " + link},
		"a dead leaf":                     {1, in, losses{"leaf1r2": 1}, nil, "leaf_dead leaf1r2"},
		"a dead spine":                    {1, in, losses{"spine0s3": 1}, nil, "spine_drops_flows spine0s3"},
		"a dead core":                     {2, in, losses{"core1c0": 1}, nil, "spine_drops_flows core1c0"},
		"a dead link to a core":           {2, in, losses{"spine0s1 core1c0": 1}, nil, "link_dead spine0s1 core1c0"},
		"a lossy port":                    {1, in, losses{"n3r1": .03}, nil, "port_lossy n3r1"},
		"a lossy host":                    {1, in, losses{"n3": .03}, nil, "node_lossy n3"},
		"a lossy link":                    {1, in, losses{link: .01}, nil, "link_lossy " + link},
		"a lossy leaf":                    {1, in, losses{"leaf1r2": .05}, nil, "leaf_lossy leaf1r2"},
		"a lossy spine":                   {1, in, losses{"spine0s3": .01}, nil, "spine_lossy spine0s3"},
		"a link that loses half":          {1, in, losses{link: .5}, nil, "link_lossy " + link},
		"a flapping port":                 {1, in, losses{"n3r1": 1}, flapping, "flapping n3r1"},
		"a flapping link":                 {1, in, losses{link: 1}, flapping, "flapping " + link},
		"large packets lost on a link":    {1, in, losses{link: 1}, large, "large_packets_lost " + link},
		"0.1% for half an hour":           {1, in, losses{link: .001}, func(f *synthetic.Fault) { f.Age = 30 * time.Minute }, "link_lossy " + link},
		"two ports under one leaf":        {1, in, losses{"n3r1": .1, "n6r1": .1}, nil, "port_lossy n3r1; port_lossy n6r1"},
		"two links of one spine":          {1, in, losses{link: 1, "leaf2r0 spine0s3": 1}, nil, "link_dead " + link + "; link_dead leaf2r0 spine0s3"},
		"two dead spines":                 {1, loopback, losses{"spine0s0": 1, "spine0s2": 1}, nil, "spine_drops_flows spine0s0; spine_drops_flows spine0s2"},
		"a port that has never passed":    {1, in, losses{"n3r1": 1}, always, "port_dead n3r1"},
		"a spine that has never answered": {1, in, losses{"spine0s3": 1}, always, "path_dead [spines]"},
		"loss beside a dead spine":        {1, in, losses{"spine0s3": 1, "n3r1": .1}, nil, "port_lossy n3r1; spine_drops_flows spine0s3"},
		"a dead port in a lossy leaf":     {1, in, losses{"leaf0r1": .05, "n3r1": 1}, nil, "leaf_lossy leaf0r1; port_dead n3r1"},
		"a core that no flow tells from its links": {
			2, in, losses{"core1c0": .02}, nil, "path_lossy [core1c0, spine0s1 core1c0, spine1s1 core1c0]",
		},
		"a dead link, and silent routers":      {1, never, losses{link: 1}, nil, "path_dead [leaf1r2 spines]"},
		"a dead spine, and the way back":       {1, back, losses{"spine0s3": 1}, nil, "path_dead [spines]"},
		"a dead port, whatever the routers do": {1, back, losses{"n3r1": 1}, nil, "port_dead n3r1"},
	}
}

func (s situation) classify() (*synthetic.Clos, *snapshot.Fleet) {
	c := synthetic.Small(2, s.pods)
	c.Answers = s.answers
	for _, name := range slices.Sorted(maps.Keys(s.loss)) {
		if c.Faults = append(c.Faults, faultOn(c, name, s.loss[name])); s.manner != nil {
			s.manner(&c.Faults[len(c.Faults)-1])
		}
	}
	return c, Map(c.Reading()).Classify()
}

func TestOldLossesLendNoAgeToAFaultThatIsStarting(t *testing.T) {
	for seed := range uint64(6) {
		c := synthetic.Small(seed, 1)
		c.Background = 1e-4
		spine, leaf := faultOn(c, "spine0s1", 1), faultOn(c, "leaf3r2", .01)
		spine.Age, leaf.Age, leaf.Ended = 6*time.Second, 12*time.Minute, 9*time.Minute
		c.Faults = []synthetic.Fault{spine, leaf}
		if f := Map(c.Reading()).Classify(); slices.ContainsFunc(f.Findings, func(f classify.Finding) bool { return f.Culprit != nil }) {
			t.Errorf("seed %d: %s", seed, describe(c, f))
		}
	}
}

func TestARepairedFaultDoesNotComeBack(t *testing.T) {
	for ended := time.Minute; ended < 6*time.Minute; ended += 40 * time.Second {
		c := synthetic.Small(uint64(ended), 1)
		c.Background = 1e-4
		c.Faults = []synthetic.Fault{faultOn(c, "leaf2r1 spine0s0", .05), faultOn(c, "n27r0", 1), faultOn(c, "spine0s2", .01)}
		for i := range 2 {
			c.Faults[i].Age, c.Faults[i].Ended = ended+time.Minute, ended
		}
		if got := describe(c, Map(c.Reading()).Classify()); got != "spine_lossy spine0s2" {
			t.Errorf("after %s: %s", ended, got)
		}
	}
}

func TestCulprits(t *testing.T) {
	// TestNodesThatDoNotAnswer and TestAPortOnAnotherRailsLeaf give these.
	produced := map[classify.Kind]bool{classify.KindNodeUnreachable: true, classify.KindPortMiscabled: true}
	for name, s := range situations() {
		c, f := s.classify()
		if got := describe(c, f); got != s.want {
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

func TestAFindingSaysHowAPartFails(t *testing.T) {
	for want, s := range map[string]situation{
		"passes nothing. ":                {loss: losses{"leaf1r2 spine0s3": 1}},
		"passes nothing upwards. ":        {loss: losses{"leaf1r2 spine0s3": 1}, manner: func(f *synthetic.Fault) { f.OneWay = true }},
		"passes plain UDP and no RoCE. ":  {loss: losses{"leaf1r2 spine0s3": 1}, manner: func(f *synthetic.Fault) { f.RoCEOnly = true }},
		"n3 passes plain UDP and no RoCE": {loss: losses{"n3r1": 1}, manner: func(f *synthetic.Fault) { f.RoCEOnly = true }},
		"drain n[8-15].":                  {loss: losses{"leaf1r2": 1}},
	} {
		s.pods, s.answers = 1, in
		if _, f := s.classify(); len(f.Findings) != 1 || !strings.Contains(f.Findings[0].Summary+f.Findings[0].NextStep, want) {
			t.Errorf("%q is not in %+v", want, f.Findings)
		}
	}
}

func TestTheLossOfAPartAndOfEachSwitch(t *testing.T) {
	c, f := situation{1, in, losses{"leaf1r2": .03}, nil, ""}.classify()
	if got := f.Findings[0].LossRatio; math.Abs(got-.03) > .005 {
		t.Errorf("the finding's loss is %g", got)
	}
	for _, s := range f.Switches[:16] {
		ratio, faulty := float64(s.Probes.Lost())/float64(s.Probes.Sent()), c.TrueName(f, switchPart(s.ID)) == "leaf1r2"
		if faulty && math.Abs(ratio-.03) > .008 || !faulty && !(ratio < .01) {
			t.Errorf("%s loses %g", s.ID, ratio)
		}
	}
}

func TestAFewTracesSingleOutADeadSpine(t *testing.T) {
	c := synthetic.Small(9, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "spine0s1", 1)}
	r, count := c.Reading(), 0
	for _, n := range r.Nodes {
		for _, cell := range n.Cells {
			for i := range cell.Flows {
				if count++; count%4 > 0 {
					cell.Flows[i].Path = nil
				}
			}
		}
	}
	if got := describe(c, Map(r).Classify()); got != "spine_drops_flows spine0s1" {
		t.Error(got)
	}
}

func TestHalvesOfASwitchAreNeverNamed(t *testing.T) {
	c, f := situation{2, synthetic.Scattered, losses{"core1c0": 1}, nil, ""}.classify()
	if len(f.Findings) == 0 || slices.ContainsFunc(f.Findings, func(f classify.Finding) bool { return f.Culprit != nil }) {
		t.Error(describe(c, f))
	}
}

func TestBackgroundLossIsNoFault(t *testing.T) {
	for _, background := range []float64{1e-4, 1e-3} {
		c := synthetic.Small(3, 2)
		c.Background = background
		if f := Map(c.Reading()).Classify(); f.Health != classify.HealthOK {
			t.Errorf("with %g, the fleet is %s: %s", background, f.Health, describe(c, f))
		}
	}
}

func TestANewFaultIsPending(t *testing.T) {
	c := synthetic.Small(4, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "leaf1r2", 1)}
	c.Faults[0].Age = 13 * time.Second
	if f := Map(c.Reading()).Classify(); len(f.Findings) > 0 || f.Health != classify.HealthUnknown {
		t.Errorf("the fleet is %s: %s", f.Health, describe(c, f))
	}
}

func TestWhatTheDesignDoesNotCarryIsNoFault(t *testing.T) {
	c := synthetic.Small(5, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "n3r1", 1)}
	r := c.Reading()
	for _, n := range r.Nodes {
		n.Verdict = classify.RailOnly
		for i, cell := range n.Cells {
			if cell.Src != cell.Dst {
				n.Cells[i].Flows = slices.Repeat([]snapshot.Flow{{Small: snapshot.WindowLosses{{1, 1}, {2, 2}, {9, 9}}, FirstLoss: 9e5, LastLoss: 1}}, 16)
			}
		}
	}
	if f := Map(r).Classify(); describe(c, f) != "port_dead n3r1" || f.Verdict != classify.RailOnly {
		t.Errorf("%s: %s", f.Verdict, describe(c, f))
	}
}

func BenchmarkClassify(b *testing.B) {
	for _, nodes := range []int{1024, 4096, 16384} {
		b.Run(fmt.Sprint(nodes, " nodes"), func(b *testing.B) {
			c := synthetic.Large(nodes)
			r := c.Reading()
			b.ReportAllocs()
			for b.Loop() {
				if f := Map(r).Classify(); len(f.Findings) != len(c.Faults) {
					b.Fatal(describe(c, f))
				}
			}
		})
	}
}

func TestOnlyACulpritsRowShowsItsLosses(t *testing.T) {
	for _, kind := range []synthetic.Kind{synthetic.Host, synthetic.Port, synthetic.Leaf, synthetic.Uplink, synthetic.Spine, synthetic.CoreLink, synthetic.Core} {
		c := synthetic.Small(1, 1)
		c.Pods, c.Cores = 2, 2
		c.Faults = []synthetic.Fault{faultOn(c, c.Parts(kind)[1].String(), 1)}
		f, lost := Map(c.Reading()).Classify(), 0
		for _, p := range f.Ports {
			if lost += p.Probes.Lost(); p.Result == snapshot.PortNotMeasured || (p.Probes.Lost() > 0) != (p.Result == snapshot.PortFails) {
				t.Errorf("with %s, %s rail %d is %s and has the probes %v", describe(c, f), p.Node, p.Rail, p.Result, p.Probes)
			}
		}
		for _, l := range f.Links {
			named := f.Findings[0].Culprit.Switches
			own := len(named) > 0 && !slices.ContainsFunc(named, func(id string) bool { return !slices.Contains(l.Switches[:], id) })
			if lost += l.Probes.Lost(); !own && l.Probes.Lost() > 0 {
				t.Errorf("with %s, the link %s has the probes %v", describe(c, f), l.Switches, l.Probes)
			}
		}
		if lost == 0 {
			t.Errorf("with %s, no row shows a loss", describe(c, f))
		}
	}
}
