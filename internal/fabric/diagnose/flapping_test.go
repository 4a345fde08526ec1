package diagnose

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim/synthetic"
)

// unclearFabrics returns small ones whose traces do not place a fault above the leaves.
func unclearFabrics() map[string]*synthetic.Clos {
	fabrics := map[string]*synthetic.Clos{}
	for name, change := range map[string]func(*synthetic.Clos){
		"silent routers":           func(c *synthetic.Clos) { c.Answers = never },
		"traces that go elsewhere": func(c *synthetic.Clos) { c.Traces = synthetic.Elsewhere },
		"sprayed packets":          func(c *synthetic.Clos) { c.Traces = synthetic.Sprayed },
	} {
		c := synthetic.Small(1, 1)
		c.Groups, c.Size, c.Rails, c.Spines = 2, 4, 4, 4
		change(c)
		fabrics[name] = c
	}
	return fabrics
}

func TestAPartThatFlapsAndCannotBeNamedIsOneEpisode(t *testing.T) {
	const within, lasts = 70 * time.Second, 150 * time.Second
	for _, part := range []string{theLink, theSpine} {
		for name, c := range unclearFabrics() {
			t.Run(part+" with "+name, func(t *testing.T) {
				t.Parallel()
				f := faultOn(c, part, 1)
				f.Start, f.Flapping = faultStart, true
				c.Faults = []synthetic.Fault{f}
				s := serve(c)
				s.until(faultStart + within)
				for _, stage := range s.until(faultStart + lasts) {
					holdsIt := strings.Contains(stage.findings, part) || strings.Contains(stage.findings, "spines")
					if !strings.HasPrefix(stage.findings, "flapping ") || strings.Contains(stage.findings, ";") || !holdsIt {
						t.Errorf("at %s the findings are %q", stage.at, stage.findings)
					}
				}
				if len(s.latest.Episodes) != 1 {
					t.Errorf("it has %d episodes", len(s.latest.Episodes))
				}
			})
		}
	}
}

func TestBlipsAreAFindingOnceTheyRepeat(t *testing.T) {
	const blip = 5 * time.Second
	for name, each := range map[string]struct {
		part  string
		loss  float64
		every time.Duration
		blips int
		want  string
	}{
		"a port, twice":               {"n3r1", 1, 20 * time.Second, 2, ""},
		"a port, once a minute":       {"n3r1", 1, time.Minute, 5, "flapping n3r1"},
		"a link, once a minute":       {theLink, 1, time.Minute, 6, "flapping " + theLink},
		"a link that loses in bursts": {theLink, .3, 20 * time.Second, 5, "flapping " + theLink},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := synthetic.Small(1, 1)
			c.Groups, c.Size, c.Rails, c.Spines = 2, 8, 4, 4
			f := faultOn(c, each.part, each.loss)
			for i := range each.blips {
				f.Start = faultStart + time.Duration(i)*each.every
				f.End = f.Start + blip
				c.Faults = append(c.Faults, f)
			}
			s := serve(c)
			stages := s.until(f.End + 2*readEvery)
			if got := stages[len(stages)-1].findings; got != each.want || len(s.latest.Episodes) != min(1, len(each.want)) {
				t.Errorf("%v, in %d episodes", stages, len(s.latest.Episodes))
			}
		})
	}
}

func TestARepairedSpineHidesNoDeadLink(t *testing.T) {
	for name, c := range unclearFabrics() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			link, spine := faultOn(c, theLink, 1), faultOn(c, "spine0s0", 1)
			link.Start, spine.Start, spine.End = time.Minute, 100*time.Second, 130*time.Second
			c.Faults = []synthetic.Fault{link, spine}
			player := c.Play(time.Unix(1_800_000_000, 0))
			for at := spine.End; at < spine.End+2*time.Minute; at += 3 * readEvery {
				if f := Reading(player.Reading(at)); f.Health != classify.HealthFailed {
					t.Errorf("at %s the health is %s, with %q", at, f.Health, describe(c, f))
				}
			}
		})
	}
}

func TestAPartThatFlapsIsAsBadAsItsWorstOutage(t *testing.T) {
	const leaf, blip, every, slight = "leaf1r2", 5 * time.Second, 20 * time.Second, 0.08
	for name, each := range map[string]struct {
		losses   []float64
		severity classify.Severity
		words    string
	}{
		"slight blips":                {[]float64{slight, slight, slight, slight}, classify.Warning, "for some seconds"},
		"a slight blip after outages": {[]float64{1, 1, 1, slight}, classify.Critical, "keeps stopping"},
		"an outage after slight ones": {[]float64{slight, slight, slight, 1}, classify.Critical, "keeps stopping"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := synthetic.Small(1, 1)
			f := faultOn(c, leaf, 0)
			for i, loss := range each.losses {
				f.Loss, f.Start = loss, faultStart+time.Duration(i)*every
				f.End = f.Start + blip
				c.Faults = append(c.Faults, f)
			}
			reading := Reading(c.Play(time.Unix(1_800_000_000, 0)).Reading(f.End + every - blip))
			if got := describe(c, reading); got != "flapping "+leaf {
				t.Fatalf("the findings are %q", got)
			}
			if found := reading.Findings[0]; found.Severity != each.severity || !strings.Contains(found.Summary, each.words) {
				t.Errorf("it is %s: %s", found.Severity, found.Summary)
			}
		})
	}
}

// Routers do not all change their routes at once, so some link loses probes for a moment whenever a spine leaves or returns.
func TestBlipsWhileRoutesConvergeAreNoFlapping(t *testing.T) {
	const out, every, spines = 30 * time.Second, 70 * time.Second, 3
	for name, each := range map[string]struct {
		part  string
		blip  time.Duration
		flaps bool
	}{
		"of a link":            {theLink, 5 * time.Second, false},
		"too brief to try":     {theLink, 2 * time.Second, false},
		"a port's are its own": {"n3r1", 6 * time.Second, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := synthetic.Small(1, 1)
			c.Groups = 2
			blip := faultOn(c, each.part, 1)
			for i := range spines {
				spine := faultOn(c, fmt.Sprint("spine0s", i), 1)
				spine.Routed, spine.Start = true, faultStart+time.Duration(i)*every
				spine.End = spine.Start + out
				c.Faults = append(c.Faults, spine)
				for _, at := range []time.Duration{spine.Start, spine.End} {
					blip.Start, blip.End = at, at+each.blip
					c.Faults = append(c.Faults, blip)
				}
			}
			got := story(serve(c).until(faultStart + spines*every))
			if strings.Contains(got, "flapping") != each.flaps || !strings.Contains(got, "switch_withdrawn spine0s2") {
				t.Errorf("the findings are %q", got)
			}
		})
	}
}
