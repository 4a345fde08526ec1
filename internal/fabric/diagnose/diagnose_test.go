package diagnose

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

const in, loopback, back, never = synthetic.FromTheWayIn, synthetic.FromALoopback, synthetic.FromTheWayBack, synthetic.Never

// length is when a fleet is read.
const length = 5 * time.Minute

// faultOn takes a part by its true name. The fault is three minutes old at the reading.
func faultOn(c *synthetic.Clos, name string, loss float64) synthetic.Fault {
	for _, kind := range []synthetic.Kind{synthetic.Host, synthetic.Port, synthetic.Leaf, synthetic.Uplink, synthetic.Spine,
		synthetic.CoreLink, synthetic.Core} {
		for _, p := range c.Parts(kind) {
			if p.String() == name {
				return synthetic.Fault{Part: p, Loss: loss, Start: length - 3*time.Minute}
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
		slices.Sort(parts)
		if finding.Culprit == nil {
			parts = []string{"[" + strings.Join(parts, ", ") + "]"}
		}
		all = append(all, string(finding.Kind)+" "+parts[0])
	}
	return strings.Join(slices.Sorted(slices.Values(all)), "; ")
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
	always := func(f *synthetic.Fault) { f.Start = 0 }
	return map[string]situation{
		"a dead port":                  {1, in, losses{"n3r1": 1}, nil, "port_dead n3r1"},
		"a dead host":                  {1, in, losses{"n3": 1}, nil, "node_isolated n3"},
		"a dead link":                  {1, in, losses{link: 1}, nil, "link_dead " + link},
		"a dead unnumbered link":       {1, loopback, losses{link: 1}, nil, "link_dead " + link},
		"a dead leaf":                  {1, in, losses{"leaf1r2": 1}, nil, "leaf_dead leaf1r2"},
		"a dead spine":                 {1, in, losses{"spine0s3": 1}, nil, "spine_drops_flows spine0s3"},
		"a dead core":                  {2, in, losses{"core1c0": 1}, nil, "spine_drops_flows core1c0"},
		"a dead link to a core":        {2, in, losses{"spine0s1 core1c0": 1}, nil, "link_dead spine0s1 core1c0"},
		"a lossy port":                 {1, in, losses{"n3r1": .03}, nil, "port_lossy n3r1"},
		"a lossy host":                 {1, in, losses{"n3": .03}, nil, "node_lossy n3"},
		"a lossy link":                 {1, in, losses{link: .01}, nil, "link_lossy " + link},
		"a lossy leaf":                 {1, in, losses{"leaf1r2": .05}, nil, "leaf_lossy leaf1r2"},
		"a lossy spine":                {1, in, losses{"spine0s3": .01}, nil, "spine_lossy spine0s3"},
		"a link that loses half":       {1, in, losses{link: .5}, nil, "link_lossy " + link},
		"a flapping port":              {1, in, losses{"n3r1": 1}, flapping, "flapping n3r1"},
		"a flapping link":              {1, in, losses{link: 1}, flapping, "flapping " + link},
		"large packets lost on a link": {1, in, losses{link: 1}, large, "large_packets_lost " + link},
		"two ports under one leaf":     {1, in, losses{"n3r1": .1, "n6r1": .1}, nil, "port_lossy n3r1; port_lossy n6r1"},
		"two links of one spine": {
			1, in, losses{link: 1, "leaf2r0 spine0s3": 1}, nil, "link_dead " + link + "; link_dead leaf2r0 spine0s3",
		},
		"two dead spines": {
			1, loopback, losses{"spine0s0": 1, "spine0s2": 1}, nil, "spine_drops_flows spine0s0; spine_drops_flows spine0s2",
		},
		"a port that has never passed":    {1, in, losses{"n3r1": 1}, always, "port_dead n3r1"},
		"a spine that has never answered": {1, in, losses{"spine0s3": 1}, always, "path_dead [spines]"},
		"loss beside a dead spine":        {1, in, losses{"spine0s3": 1, "n3r1": .1}, nil, "port_lossy n3r1; spine_drops_flows spine0s3"},
		"a leaf's slight loss beside a dead spine": {
			1, in, losses{"spine0s3": 1, "leaf1r2": .01}, nil, "leaf_lossy leaf1r2; spine_drops_flows spine0s3",
		},
		"a link's slight loss beside a dead spine": {
			1, in, losses{"spine0s0": 1, link: .01}, nil, "link_lossy " + link + "; spine_drops_flows spine0s0",
		},
		"a dead port in a lossy leaf": {1, in, losses{"leaf0r1": .05, "n3r1": 1}, nil, "leaf_lossy leaf0r1; port_dead n3r1"},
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
		c.Faults = append(c.Faults, faultOn(c, name, s.loss[name]))
		if s.manner != nil {
			s.manner(&c.Faults[len(c.Faults)-1])
		}
	}
	return c, Reading(c.Reading(length))
}

func TestCulprits(t *testing.T) {
	// The tests of nodes, cabling, routes, plans, queues and captures give these.
	produced := map[classify.Kind]bool{
		classify.KindNodeUnreachable: true, classify.KindNodeStalled: true, classify.KindNodeOutdated: true, classify.KindPortMiscabled: true,
		classify.KindCaptureOld:    true,
		classify.KindLinkWithdrawn: true, classify.KindSwitchWithdrawn: true, classify.KindPlanDiffers: true, classify.KindCongested: true,
	}
	for name, s := range situations() {
		c, f := s.classify()
		if got := describe(c, f); got != s.want {
			t.Errorf("%s: got %s", name, got)
		}
		for _, finding := range f.Findings {
			e, _ := finding.Kind.Entry()
			produced[finding.Kind] = true
			if !slices.Contains(e.Tiers, finding.Tier) || finding.Affected == "" || finding.LossRatio <= 0 || finding.Since.IsZero() {
				t.Errorf("%s: the finding is %+v", name, finding)
			}
		}
	}
	own, _ := classify.KindLinkDead.Entry()
	ofLoss := []classify.Kind{classify.KindPortLossy, classify.KindLeafLossy, classify.KindPathLossy}
	for _, e := range classify.Catalog() {
		if (e.Topic == own.Topic || slices.Contains(ofLoss, e.Kind)) && !produced[e.Kind] {
			t.Errorf("no situation gives %s", e.Kind)
		}
	}
}

func TestADeadSpineIsNotTakenForItsLinks(t *testing.T) {
	flapping := func(f *synthetic.Fault) { f.Flapping = f.Kind == synthetic.Uplink }
	for want, loss := range map[string]losses{
		"spine_drops_flows spine0s1; spine_drops_flows spine0s6":               {"spine0s1": 1, "spine0s6": 1},
		"flapping leaf1r3 spine0s6; node_lossy n2; spine_drops_flows spine0s4": {"spine0s4": 1, "leaf1r3 spine0s6": 1, "n2": .2},
	} {
		c := &synthetic.Clos{Groups: 2, Size: 8, Rails: 4, Spines: 8, Pods: 1, Cores: 1, Answers: loopback}
		for _, name := range slices.Sorted(maps.Keys(loss)) {
			c.Faults = append(c.Faults, faultOn(c, name, loss[name]))
			flapping(&c.Faults[len(c.Faults)-1])
		}
		f := Reading(c.Reading(length))
		f.Findings = slices.DeleteFunc(f.Findings, func(one classify.Finding) bool { return one.Culprit == nil })
		if got := describe(c, f); got != want {
			t.Error(got)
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
		ratio, faulty := float64(s.Probes.Lost())/float64(s.Probes.Sent()), c.TrueName(f, classify.SwitchPart(s.ID)) == "leaf1r2"
		if faulty && math.Abs(ratio-.03) > .008 || !faulty && !(ratio < .01) {
			t.Errorf("%s loses %g", s.ID, ratio)
		}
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
		if f := Reading(c.Reading(length)); f.Health != classify.HealthOK {
			t.Errorf("with %g, the fleet is %s: %s", background, f.Health, describe(c, f))
		}
	}
}

func TestANewFaultIsPending(t *testing.T) {
	c := synthetic.Small(4, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "leaf1r2", 1)}
	c.Faults[0].Start = length - 6*time.Second
	if f := Reading(c.Reading(length)); len(f.Findings) > 0 || f.Health != classify.HealthUnknown {
		t.Errorf("the fleet is %s: %s", f.Health, describe(c, f))
	}
}

func TestOnlyACulpritsRowShowsItsLosses(t *testing.T) {
	for _, kind := range []synthetic.Kind{synthetic.Host, synthetic.Port, synthetic.Leaf, synthetic.Uplink, synthetic.Spine,
		synthetic.CoreLink, synthetic.Core} {
		c := synthetic.Small(1, 1)
		c.Pods, c.Cores = 2, 2
		c.Faults = []synthetic.Fault{faultOn(c, c.Parts(kind)[1].String(), 1)}
		f, lost := Reading(c.Reading(length)), 0
		for _, p := range f.Ports {
			lost += p.Probes.Lost()
			if p.Result == snapshot.PortNotMeasured || (p.Probes.Lost() > 0) != (p.Result == snapshot.PortFails) {
				t.Errorf("with %s, %s rail %d is %s and has the probes %v", describe(c, f), p.Node, p.Rail, p.Result, p.Probes)
			}
		}
		for _, l := range f.Links {
			named := f.Findings[0].Culprit.Switches
			own := len(named) > 0 && !slices.ContainsFunc(named, func(id string) bool { return !slices.Contains(l.Switches[:], id) })
			lost += l.Probes.Lost()
			if !own && l.Probes.Lost() > 0 {
				t.Errorf("with %s, the link %s has the probes %v", describe(c, f), l.Switches, l.Probes)
			}
		}
		if lost == 0 {
			t.Errorf("with %s, no row shows a loss", describe(c, f))
		}
	}
}

func TestAFewTracesSingleOutADeadSpine(t *testing.T) {
	c := synthetic.Small(9, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "spine0s1", 1)}
	r := c.Reading(length)
	for p := range peersOf(r.Nodes...) {
		p.Paths = slices.DeleteFunc(p.Paths, func(path flows.Path) bool { return path.Flow%7 > 1 })
	}
	if got := describe(c, Reading(r)); got != "spine_drops_flows spine0s1" {
		t.Error(got)
	}
}

func peersOf(nodes ...*snapshot.Evidence) iter.Seq[*flows.Peer] {
	return func(yield func(*flows.Peer) bool) {
		for _, n := range nodes {
			for i := range n.Flows.Peers {
				if !yield(&n.Flows.Peers[i]) {
					return
				}
			}
		}
	}
}

// rewrite replaces the counts of each flow in each burst of small probes.
func rewrite(p *flows.Peer, counts func(flow, sent, lost int) (int, int)) {
	for i, b := range p.Series[flows.Small] {
		var runs flows.Runs
		for _, r := range b.Runs {
			for flow := int(r.First); flow < r.End(); flow++ {
				sent, lost := counts(flow, int(r.Sent), int(r.Lost))
				runs = runs.Append(flow, sent, lost)
			}
		}
		p.Series[flows.Small][i].Runs = runs
	}
}

func TestWhatTheDesignDoesNotCarryIsNoFault(t *testing.T) {
	c := synthetic.Small(5, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "n3r1", 1)}
	r := c.Reading(length)
	for _, n := range r.Nodes {
		n.Verdict = classify.RailOnly
	}
	for p := range peersOf(r.Nodes...) {
		rewrite(p, func(flow, sent, lost int) (int, int) {
			if p.Pair(p.Cell(flow)).Cross() {
				return sent, sent
			}
			return sent, lost
		})
	}
	if f := Reading(r); describe(c, f) != "port_dead n3r1" || f.Verdict != classify.RailOnly {
		t.Errorf("%s: %s", f.Verdict, describe(c, f))
	}
}

func TestASlightLossShowsInHalfAnHour(t *testing.T) {
	c := synthetic.Small(2, 1)
	c.Faults = []synthetic.Fault{{Part: faultOn(c, "leaf1r2 spine0s3", 0).Part, Loss: .001}}
	if got := describe(c, Reading(c.Reading(30*time.Minute))); got != "link_lossy leaf1r2 spine0s3" {
		t.Error(got)
	}
}

// Evidence with higher counts is refused when it is read.
func TestANodeThatClaimsTheMostThatItCanHaveSentClearsNoFault(t *testing.T) {
	c := synthetic.Small(3, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "leaf1r2 spine0s3", 1), faultOn(c, "n10r0", 1)}
	r := c.Reading(length)
	for p := range peersOf(r.Nodes[9]) {
		rewrite(p, func(int, int, int) (int, int) { return flows.MostInABurst, 0 })
	}
	if got := describe(c, Reading(r)); !strings.Contains(got, "link_dead leaf1r2 spine0s3") || !strings.Contains(got, "port_dead n10r0") {
		t.Error(got)
	}
}

func TestALossCountsAgainstThePathOfItsOwnTime(t *testing.T) {
	c := synthetic.Small(4, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "leaf1r2 spine0s3", 1)}
	r := c.Reading(length)
	// Before the fault, every traced flow had the path of the next one of its cell.
	for p := range peersOf(r.Nodes...) {
		moved, count := flows.At(r.Time.Add(-200*time.Second)), len(p.Paths)
		for i := range count {
			k := slices.IndexFunc(p.Paths[:count], func(o flows.Path) bool {
				return o.Flow > p.Paths[i].Flow && p.Cell(o.Flow) == p.Cell(p.Paths[i].Flow)
			})
			if k >= 0 {
				p.Paths = append(p.Paths, flows.Path{Flow: p.Paths[i].Flow, Routers: p.Paths[k].Routers, Until: moved - 1})
				p.Paths[i].Since = moved
			}
		}
		flows.SortPaths(p.Paths)
	}
	if got := describe(c, Reading(r)); got != "link_dead leaf1r2 spine0s3" {
		t.Error(got)
	}
}

// manyFaults breaks ports, uplinks and hosts all over a fleet, in all manners.
func manyFaults(c *synthetic.Clos, count int, at time.Duration) {
	random := rand.New(rand.NewPCG(uint64(count), 0))
	c.Faults = nil
	for len(c.Faults) < count {
		parts := c.Parts([]synthetic.Kind{synthetic.Port, synthetic.Port, synthetic.Uplink, synthetic.Uplink, synthetic.Host}[random.IntN(5)])
		f := synthetic.Fault{Part: parts[random.IntN(len(parts))], Loss: []float64{1, 1, .2, .05}[random.IntN(4)]}
		f.Start = at - time.Minute - time.Duration(random.IntN(120))*time.Second
		if !slices.ContainsFunc(c.Faults, func(o synthetic.Fault) bool {
			return o.Part == f.Part || o.Node == f.Node && f.Kind != synthetic.Uplink
		}) {
			c.Faults = append(c.Faults, f)
		}
	}
}

// expectAll fails unless the findings are the faults, each by name.
func expectAll(tb testing.TB, c *synthetic.Clos, f *snapshot.Fleet) {
	tb.Helper()
	var want, got []string
	for _, fault := range c.Faults {
		want = append(want, fault.String())
	}
	for _, finding := range f.Findings {
		if finding.Culprit == nil {
			tb.Fatalf("one has no culprit: %s", describe(c, f))
		}
		got = append(got, c.TrueName(f, *finding.Culprit))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		tb.Errorf("(-faults +findings):\n%s", diff)
	}
}

func TestManyFaultsAreAsManyFindings(t *testing.T) {
	c := &synthetic.Clos{Groups: 12, Size: 8, Rails: 4, Spines: 4, Pods: 1, Cores: 1, Answers: in, Background: 1e-4}
	manyFaults(c, 20, length)
	expectAll(t, c, Reading(c.Reading(length)))
}

func BenchmarkFaults(b *testing.B) {
	for _, count := range []int{2, 60, 120} {
		b.Run(fmt.Sprint(count, " in 960 nodes"), func(b *testing.B) {
			c := synthetic.Large(960)
			manyFaults(c, count, length)
			r := c.Reading(length)
			for b.Loop() {
				expectAll(b, c, Reading(r))
			}
		})
	}
}

func BenchmarkNodes(b *testing.B) {
	for _, nodes := range []int{1024, 4096, 16384} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			c := synthetic.Large(nodes)
			r := c.Reading(synthetic.LargeLength)
			b.ReportAllocs()
			for b.Loop() {
				if f := Reading(r); len(f.Findings) != len(c.Faults) {
					b.Fatal(describe(c, f))
				}
			}
		})
	}
}
