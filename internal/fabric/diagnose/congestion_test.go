package diagnose

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/sim/synthetic"
)

func queueOn(c *synthetic.Clos, name string, marks float64, delay time.Duration) synthetic.Fault {
	f := faultOn(c, name, 0)
	f.Marks, f.Delay, f.OneWay = marks, delay, true
	return f
}

func TestAStandingQueueIsPlaced(t *testing.T) {
	for seed, name := range []string{"leaf1r2 spine0s3", "n5r1", "spine0s1", "leaf2r0"} {
		for _, manner := range []struct {
			marks float64
			delay time.Duration
			words string
		}{{0, 60 * time.Millisecond, "about 60 ms"}, {0.3, 0, "marks about"}, {1, 5 * time.Millisecond, "about 5 ms"}} {
			if name == "leaf2r0" { // the echo waits there too
				manner.delay /= 2
			}
			c := synthetic.Small(uint64(seed), 1)
			c.Faults = []synthetic.Fault{queueOn(c, name, manner.marks, manner.delay)}
			f := Reading(c.Reading(length))
			if describe(c, f) != "congested "+name || f.Findings[0].Severity != classify.Warning || f.Findings[0].LossRatio != 0 ||
				!strings.Contains(f.Findings[0].Summary, manner.words) || !f.Nodes[0].SeesQueues {
				t.Errorf("%s, %v: %+v", name, manner, f.Findings)
			}
		}
	}
}

func TestAJobsQueuesAreInformation(t *testing.T) {
	for name, faults := range map[string]func(c *synthetic.Clos) []synthetic.Fault{
		"one that is a minute old": func(c *synthetic.Clos) []synthetic.Fault {
			f := queueOn(c, "n5r1", 1, 0)
			f.Start = length - time.Minute
			return []synthetic.Fault{f}
		},
		"two of a leaf's four uplinks": func(c *synthetic.Clos) []synthetic.Fault {
			return []synthetic.Fault{queueOn(c, "leaf1r2 spine0s3", .5, 0), queueOn(c, "leaf1r2 spine0s0", .4, 0)}
		},
		"all rails of a node": func(c *synthetic.Clos) []synthetic.Fault { return []synthetic.Fault{queueOn(c, "n5", .5, 0)} },
	} {
		c := synthetic.Small(7, 1)
		c.Faults = faults(c)
		if f := Reading(c.Reading(length)); f.Health != classify.HealthOK || len(f.Findings) == 0 {
			t.Errorf("%s: %s, %+v", name, f.Health, f.Findings)
		}
	}
}

func TestOnlyWhatStandsOutOfMarksEverywhereIsNamed(t *testing.T) {
	c := synthetic.Small(8, 1)
	for s := range c.Spines {
		c.Faults = append(c.Faults, queueOn(c, fmt.Sprint("spine0s", s), .05, 0))
	}
	if f := Reading(c.Reading(length)); len(f.Findings) > 0 {
		t.Errorf("%+v", f.Findings)
	}
	c.Faults = append(c.Faults, queueOn(c, "leaf1r2 spine0s3", .9, 0))
	if f := Reading(c.Reading(length)); describe(c, f) != "congested leaf1r2 spine0s3" {
		t.Errorf("%+v", f.Findings)
	}
}

func TestAHostsOwnDelayIsSaidAndNamesNothing(t *testing.T) {
	c := synthetic.Small(9, 1)
	c.Faults = []synthetic.Fault{queueOn(c, "n5", 0, 60*time.Millisecond)}
	f := Reading(c.Reading(length))
	if len(f.Findings) > 0 || !strings.Contains(fmt.Sprint(f.Notes), "too large to judge queues on n5") || f.Nodes[5].SeesQueues {
		t.Errorf("%v %+v", f.Notes, f.Findings)
	}
}

func TestCountsAreThoseSinceARepair(t *testing.T) {
	c := synthetic.Small(11, 1)
	c.Faults = []synthetic.Fault{faultOn(c, "n5r1", 1), faultOn(c, "leaf1r2 spine0s3", .5)}
	c.Faults[0].End, c.Faults[1].End = length-time.Minute, length-time.Minute
	for _, at := range []time.Duration{length, 3 * length} {
		f := Reading(c.Reading(at))
		for _, p := range f.Ports {
			if p.Probes.Lost() > 0 || p.Probes.Sent() == 0 {
				t.Errorf("at %s, rail %d of %s has %v", at, p.Rail, p.Node, p.Probes)
			}
		}
		for _, l := range f.Links {
			if l.Probes.Lost() > 0 {
				t.Errorf("at %s, %v has %v", at, l.Switches, l.Probes)
			}
		}
	}
}

func TestLoadsOfTwoNodesGiveCandidatesOnTheSlowRail(t *testing.T) {
	c := &synthetic.Clos{Groups: 1, Size: 2, Rails: 3, Spines: 2, Pods: 1, Cores: 1, Answers: in}
	r := c.Reading(length)
	r.Nodes[0].Bandwidth = &classify.Bandwidth{Peer: "n1", Rails: []float64{390, 190, 388}}
	if f := Reading(r); describe(c, f) != "bandwidth_low [n0r1, n1r1]" || *f.Findings[0].Rail != 1 {
		t.Errorf("%+v", f.Findings)
	}
}
