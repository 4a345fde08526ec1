package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	theLink, theSpine = "leaf1r2 spine0s3", "spine0s3"
	// faultStart leaves the nodes time to chart their flows.
	faultStart = 100 * time.Second
	readEvery  = 7 * time.Second
)

// routed returns a fault that routing takes out after a time, and that ends after another, or never.
func routed(c *synthetic.Clos, name string, holdTime, lasts time.Duration) synthetic.Fault {
	f := faultOn(c, name, 1)
	f.Start, f.Routed, f.HoldTime = faultStart, true, holdTime
	if lasts > 0 {
		f.End = faultStart + lasts
	}
	return f
}

// A service follows a made-up fleet as fleet --serve does.
type service struct {
	*synthetic.Player
	tracker track.Tracker
	memory  *topology.Memory
	at      time.Duration
	latest  *snapshot.Fleet
	// change, if set, may change each reading.
	change func(*snapshot.FleetReading)
}

func serve(c *synthetic.Clos) *service {
	return &service{Player: c.Play(time.Unix(1_800_000_000, 0)), at: faultStart - 3*readEvery}
}

// A stage is the findings of some readings in a row, with the time of the first.
type stage struct {
	findings string
	at       time.Duration
}

// until returns the stages up to a time.
func (s *service) until(end time.Duration) (stages []stage) {
	for ; s.at <= end; s.at += readEvery {
		r := s.Reading(s.at)
		if s.change != nil {
			s.change(r)
		}
		d := Open(r, s.memory).Diagnose()
		s.latest = d.Fleet(s.tracker.Update(d.Moment(Own{})))
		s.memory = d.Memory()
		if now := describe(s.Clos, s.latest); len(stages) == 0 || stages[len(stages)-1].findings != now {
			stages = append(stages, stage{now, s.at})
		}
	}
	return stages
}

func story(stages []stage) string {
	var words []string
	for _, s := range stages {
		words = append(words, s.findings)
	}
	return strings.Join(words, " > ")
}

func cableStates(f *snapshot.Fleet) string {
	counts := map[snapshot.CableState]int{}
	for _, l := range f.Links {
		for _, c := range l.Cables {
			counts[c.State]++
		}
	}
	return fmt.Sprint(counts)
}

func TestSlightLossThatHasEndedIsOneEpisode(t *testing.T) {
	const seed = 58 // in which its end comes into doubt again
	c := synthetic.Small(seed, 1)
	c.Groups, c.Size, c.Background = 2, 4, 1e-4
	f := faultOn(c, "n3r1", .01)
	f.Start, f.End = time.Minute, 200*time.Second
	c.Faults = []synthetic.Fault{f}
	s := &service{Player: c.Play(time.Unix(1_800_000_000+seed*7, 0)), at: faultStart}
	stages := s.until(8 * time.Minute)
	episodes := s.latest.Episodes
	if len(episodes) != 1 || episodes[0].Ended.IsZero() {
		t.Errorf("%v, in %d episodes", stages, len(episodes))
	}
}

func TestAWithdrawnPartIsNamedUntilItReturns(t *testing.T) {
	const lasts, within = 150 * time.Second, 75 * time.Second
	for name, each := range map[string]struct {
		change     func(*synthetic.Clos)
		part, want string
	}{
		"a link":             {func(*synthetic.Clos) {}, theLink, "link_withdrawn " + theLink},
		"a spine":            {func(*synthetic.Clos) {}, theSpine, "switch_withdrawn " + theSpine},
		"an unnumbered link": {func(c *synthetic.Clos) { c.Answers = loopback }, theLink, "link_withdrawn " + theLink},
		"resilient hashing":  {func(c *synthetic.Clos) { c.Resilient = true }, theLink, "link_withdrawn " + theLink},
		"a spine of a pod":   {func(c *synthetic.Clos) { c.Pods = 2 }, theSpine, "switch_withdrawn " + theSpine},
		"a core":             {func(c *synthetic.Clos) { c.Pods = 4 }, "core1c0", "switch_withdrawn core1c0"},
		"a link to a core":   {func(c *synthetic.Clos) { c.Pods = 4 }, "spine2s1 core1c0", "link_withdrawn spine2s1 core1c0"},
		"a core that no flow tells from its links": {
			func(c *synthetic.Clos) { c.Pods = 2 }, "spine0s1 core1c0", "link_withdrawn [core1c0, spine0s1 core1c0, spine1s1 core1c0]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := synthetic.Small(1, 1)
			each.change(c)
			c.Faults = []synthetic.Fault{routed(c, each.part, 0, lasts)}
			s := serve(c)
			stages := s.until(faultStart + lasts + within)
			// Candidates may at first be more.
			stages = slices.DeleteFunc(stages, func(s stage) bool {
				return s.findings != each.want && strings.HasSuffix(s.findings, "]") && strings.Contains(s.findings, each.part)
			})
			if story(stages) != " > "+each.want+" > " || stages[1].at > faultStart+within || stages[2].at < faultStart+lasts ||
				stages[2].at > faultStart+lasts+within || len(s.latest.Episodes) != 1 {
				t.Errorf("%v, in %d episodes", stages, len(s.latest.Episodes))
			}
		})
	}
}

func TestADeadPartThatIsThenWithdrawnIsOneEpisode(t *testing.T) {
	for part, want := range map[string]string{
		theLink:  " > link_dead " + theLink + " > link_withdrawn " + theLink,
		theSpine: " > spine_drops_flows " + theSpine + " > switch_withdrawn " + theSpine,
	} {
		c := synthetic.Small(2, 1)
		c.Faults = []synthetic.Fault{routed(c, part, 30*time.Second, 52*time.Second)}
		s := serve(c)
		if stages := s.until(faultStart + 2*time.Minute); story(stages) != want+" > " || len(s.latest.Episodes) != 1 {
			t.Errorf("%v, in %d episodes", stages, len(s.latest.Episodes))
		}
	}
}

func TestTheLinksOfASwitchReturnOneByOne(t *testing.T) {
	const out, soon, never = time.Minute, 12 * time.Second, time.Hour
	const spineAlone = " > switch_withdrawn " + theSpine + " > "
	for name, each := range map[string]struct {
		pods int
		link string
		late time.Duration
		want string
	}{
		"one to a leaf is late": {1, theLink, soon, spineAlone},
		"one to a core is late": {4, theSpine + " core3c0", soon, spineAlone},
		"one stays out":         {1, theLink, never, spineAlone + " > link_withdrawn " + theLink},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := synthetic.Small(1, 1)
			c.Pods, c.Groups, c.Size = each.pods, max(2, each.pods), 16
			c.Faults = []synthetic.Fault{routed(c, theSpine, 0, out), routed(c, each.link, 0, out+each.late)}
			if got := story(serve(c).until(faultStart + out + 2*topology.ConvergenceTime)); got != each.want {
				t.Errorf("the findings are %q", got)
			}
		})
	}
}

func TestAWithdrawalThatHasEndedIsForgottenOnceNoBlipIsThatOld(t *testing.T) {
	const out = time.Minute
	c := synthetic.Small(1, 1)
	c.Groups = 2
	c.Faults = []synthetic.Fault{routed(c, theSpine, 0, out)}
	s := serve(c)
	for _, each := range []struct {
		after      time.Duration
		remembered int
	}{{time.Minute, 1}, {4 * time.Minute, 0}} {
		s.until(faultStart + out + each.after)
		if len(s.memory.Withdrawn) != each.remembered || len(s.latest.Findings) > 0 {
			t.Errorf("%s after its return, the memory has %+v, beside %q", each.after, s.memory.Withdrawn, describe(c, s.latest))
		}
	}
}

func TestAWithdrawalSaysWhatIsLeft(t *testing.T) {
	const leaf, ends = "n[8-15] The leaf leaf-r2-n8 is left with", "It is the cable from leaf-r2-n8 (10.32.0.108) to spine-"
	for want, parts := range map[string][]string{
		"warning " + leaf + " 3 of 4 uplinks. " + ends:                 {theLink},
		"warning n[0-31] 16 leaves are each left with 3 of 4 uplinks.": {theSpine},
		"critical " + leaf + " 2 of 4 uplinks.":                        {theLink, "leaf1r2 spine0s0"},
	} {
		c := synthetic.Small(3, 1)
		for _, part := range parts {
			c.Faults = append(c.Faults, routed(c, part, 0, 0))
		}
		f := Reading(c.Reading(faultStart + 90*time.Second))
		for _, finding := range f.Findings {
			_, rest, _ := strings.Cut(finding.Summary, "no flow. ")
			if got := fmt.Sprint(finding.Severity, " ", finding.Affected, " ", rest); !strings.HasPrefix(got, want) {
				t.Error(got)
			}
		}
		covered := topology.PathsOf(f).Coverage([]string{"n8", "n9"}).Links
		if len(f.Findings) != len(parts) || covered.All != 16 || covered.Measured >= covered.All {
			t.Errorf("%s, with %v of the links covered", describe(c, f), covered)
		}
	}
}

func TestALinkThatWasNeverThereIsKnownFromTheSiblings(t *testing.T) {
	for _, parallel := range []bool{false, true} {
		c := synthetic.Small(4, 1)
		c.Parallel, c.Faults = parallel, []synthetic.Fault{routed(c, theLink, 0, 0)}
		c.Faults[0].Start, c.Faults[0].OneCable = 0, parallel
		if f := Reading(c.Reading(faultStart)); describe(c, f) != "link_withdrawn "+theLink {
			t.Errorf("%s, with the cables %s", describe(c, f), cableStates(f))
		}
	}
}

func TestALinkThatTooFewFlowsCouldHaveMetIsUnknown(t *testing.T) {
	c := &synthetic.Clos{Groups: 4, Size: 1, Rails: 4, Spines: 16, Pods: 1, Cores: 1, Answers: loopback, Seed: 1}
	c.Faults = []synthetic.Fault{routed(c, theLink, 0, 0)}
	c.Faults[0].Start = 0
	f := Reading(c.Reading(faultStart))
	if covered := topology.PathsOf(f).Coverage([]string{"n0", "n1"}).Links; len(f.Findings) > 0 ||
		!strings.Contains(cableStates(f), "unknown") || covered.Measured == covered.All {
		t.Errorf("%s, with the cables %s, of which %v are covered", describe(c, f), cableStates(f), covered)
	}
}

func TestTheMemoryOutlastsTheNodes(t *testing.T) {
	c := synthetic.Small(5, 1)
	c.Faults = []synthetic.Fault{routed(c, theSpine, 0, 0)}
	for n := range c.Nodes() {
		c.Pauses = append(c.Pauses, synthetic.Pause{Node: n, Start: 178 * time.Second, End: 183500 * time.Millisecond, Restarts: true})
	}
	s := serve(c)
	if stages := s.until(4 * time.Minute); story(stages) != " > switch_withdrawn "+theSpine || len(s.latest.Episodes) != 1 {
		t.Errorf("%v, in %d episodes", stages, len(s.latest.Episodes))
	}
	suspect := s.latest.Findings[0].Suspect
	s.change = func(r *snapshot.FleetReading) { r.Removed = []string{suspect} }
	s.until(s.at)
	s.change = nil
	if stages := s.until(5 * time.Minute); story(stages) != "" || cableStates(s.latest) != "map[up:48]" {
		t.Errorf("once it has been removed on purpose: %v, with the cables %s", stages, cableStates(s.latest))
	}
}

func TestARestartedServiceSeesASwitchReturn(t *testing.T) {
	c := synthetic.Small(5, 1)
	c.Faults = []synthetic.Fault{routed(c, theSpine, 0, time.Minute)}
	s := serve(c)
	s.until(faultStart + 50*time.Second)
	s.tracker = track.Tracker{}
	s.tracker.Restore(s.latest.Episodes, s.latest.EpisodesSince, s.latest.Time)
	if stages := s.until(faultStart + 2*time.Minute); story(stages) != "switch_withdrawn "+theSpine+" > " || len(s.latest.Episodes) != 1 {
		t.Errorf("%v, in %d episodes", stages, len(s.latest.Episodes))
	}
}

func switchIDs(f *snapshot.Fleet) (ids []string) {
	for _, s := range f.Switches {
		ids = append(ids, s.ID)
	}
	return ids
}

func TestARackThatIsLeftOutChangesNoID(t *testing.T) {
	s := serve(synthetic.Small(6, 1))
	s.until(s.at)
	before := switchIDs(s.latest)
	s.change = func(r *snapshot.FleetReading) { r.Nodes = r.Nodes[8:] }
	if stages := s.until(s.at + readEvery); story(stages) != "" || !slices.Equal(switchIDs(s.latest), before) {
		t.Errorf("%v, with the switches %v", stages, switchIDs(s.latest))
	}
	r := s.Reading(s.at)
	s.change(r)
	once := Reading(r)
	if !slices.Equal(switchIDs(once), slices.DeleteFunc(before, func(id string) bool { return strings.HasSuffix(id, "-n0") })) ||
		len(once.Notes) != 1 || !strings.Contains(once.Notes[0], "also probe n[0-7], which the list lacks") {
		t.Errorf("one reading has the switches %v, and the notes %q", switchIDs(once), once.Notes)
	}
}

func TestAFleetSaysThatItIsStillMapping(t *testing.T) {
	if f := Reading(synthetic.Small(1, 1).Reading(8 * time.Second)); !f.Mapping || f.Health != classify.HealthUnknown {
		t.Errorf("it is %s, with the notes %q", f.Health, f.Notes)
	}
}

func TestOneOfTwoCablesIsDead(t *testing.T) {
	for answers, want := range map[synthetic.Answers]string{
		in:       "One of the 2 cables from leaf-r2-n8 to spine-10.32.0.13 passes nothing.",
		loopback: "One of several cables in the link from leaf-r2-n8 to spine-10.128.0.3 passes nothing.",
	} {
		c := synthetic.Small(7, 1)
		c.Parallel, c.Answers, c.Faults = true, answers, []synthetic.Fault{faultOn(c, theLink, 1)}
		c.Faults[0].OneCable = true
		f := Reading(c.Reading(length))
		if describe(c, f) != "link_dead "+theLink || !strings.HasPrefix(f.Findings[0].Summary, want) ||
			answers == in && !slices.Equal(f.Findings[0].Culprit.Addresses(), []string{"10.32.0.108", "10.32.0.109"}) {
			t.Errorf("%s: %+v", answers, f.Findings)
		}
	}
}

func TestAFaultOnBothCablesIsTheLinks(t *testing.T) {
	c := synthetic.Small(7, 1)
	c.Spines, c.Parallel = 2, true
	c.Faults = []synthetic.Fault{faultOn(c, "leaf1r2 spine0s1", 1)}
	c.Faults[0].LargeOnly = true
	f := Reading(c.Reading(length))
	if describe(c, f) != "large_packets_lost leaf1r2 spine0s1" || !strings.HasPrefix(f.Findings[0].Summary, "The link from") {
		t.Errorf("%+v", f.Findings)
	}
}

func TestTracesThatMisleadNameNoSoundPart(t *testing.T) {
	for _, traces := range []synthetic.Traces{
		synthetic.Elsewhere, synthetic.OnSomeNodes, synthetic.Offset, synthetic.Balanced, synthetic.Sprayed,
	} {
		for _, part := range []string{theLink, theSpine} {
			t.Run(fmt.Sprint(traces, " ", part), func(t *testing.T) {
				t.Parallel()
				c := synthetic.Small(8, 1)
				c.Answers, c.Traces, c.Faults = loopback, traces, []synthetic.Fault{faultOn(c, part, 1)}
				c.Faults[0].Start = faultStart
				s := serve(c)
				stages := s.until(faultStart + time.Minute)
				for _, one := range stages {
					_, parts, _ := strings.Cut(one.findings, " ")
					if strings.Contains(parts, ";") || parts != "" && parts != part && !strings.Contains(parts, "spines") {
						t.Errorf("%v", stages)
					}
				}
				said := strings.Contains(strings.ToLower(fmt.Sprint(s.latest.Notes)), "traces") || traces == synthetic.OnSomeNodes
				if _, last, _ := strings.Cut(stages[len(stages)-1].findings, " "); last != part || !said {
					t.Errorf("%v, with the notes %q", stages, s.latest.Notes)
				}
			})
		}
	}
}

func TestALossyPortThatDiesIsOneEpisode(t *testing.T) {
	const dies = faultStart + 2*time.Minute
	c := synthetic.Small(1, 1)
	c.Groups, c.Size = 2, 4
	lossy, dead := faultOn(c, "n3r1", .05), faultOn(c, "n3r1", 1)
	lossy.Start, lossy.End, dead.Start = faultStart, dies, dies
	c.Faults = []synthetic.Fault{lossy, dead}
	s := serve(c)
	stages := s.until(dies + time.Minute)
	if !strings.HasSuffix(story(stages), "port_lossy n3r1 > port_dead n3r1") || len(s.latest.Episodes) != 1 {
		t.Errorf("%v, in %d episodes", stages, len(s.latest.Episodes))
	}
	for _, final := range []bool{false, true} {
		once := Open(c.Reading(dies+20*time.Second), nil)
		once.Final = final
		if got := describe(c, once.Diagnose().Once(Own{})); got != "port_dead n3r1" {
			t.Errorf("one reading gives %s, where final is %t", got, final)
		}
	}
}
