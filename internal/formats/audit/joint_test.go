package audit

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

var (
	realCapture = flag.String("capture", "", "the output of ibnetdiscover, for TestProbesAndCountersTogether")
	jointSeeds  = flag.Int("seeds", 2, "how many faults of each sort TestProbesAndCountersTogether tries")
	firstSeed   = flag.Int("first-seed", 0, "the first of them")
)

// A trial is one lossy part on a captured topology.
type trial struct {
	part classify.Part
	// into holds the sockets at which it loses what comes in.
	into map[snapshot.Socket]bool
}

func chooseFault(t snapshot.Topology, sort string, complete map[string]bool, random *rand.Rand) trial {
	probed := map[string]bool{}
	for _, c := range t.Cables {
		probed[c.Ends[1].GUID] = probed[c.Ends[1].GUID] || complete[c.Host] && c.Rail != nil
	}
	cables := slices.DeleteFunc(slices.Clone(t.Cables), func(c snapshot.CapturedCable) bool {
		if sort == "port" {
			return !complete[c.Host] || c.Rail == nil
		}
		return c.Host != "" || !probed[c.Ends[0].GUID]
	})
	c := cables[random.IntN(len(cables))]
	one := trial{into: map[snapshot.Socket]bool{c.Ends[0]: true, c.Ends[1]: true}}
	switch sort {
	case "port":
		one.part = classify.PortPart(c.Host, *c.Rail)
	case "cable":
		one.part = classify.LinkPart("leaf-"+c.Ends[0].GUID, "spine-"+c.Ends[1].GUID)
		one.part.Ends = []classify.End{{Port: strconv.Itoa(c.Ends[0].Port)}}
	default:
		guid := map[string]string{"leaf": c.Ends[0].GUID, "spine": c.Ends[1].GUID}[sort]
		one = trial{part: classify.SwitchPart(sort + "-" + guid), into: map[snapshot.Socket]bool{}}
		for _, c := range t.Cables {
			for _, end := range c.Ends {
				if end.GUID == guid {
					one.into[end] = true
				}
			}
		}
	}
	return one
}

// is takes a whole link for its cable.
func (one trial) is(p classify.Part) bool {
	if p.Parallel && one.part.Type == classify.PartLink {
		return slices.Equal(p.Switches, one.part.Switches) && p.Ends[0].Port == one.part.Ends[0].Port
	}
	return one.part.Within([]classify.Part{p})
}

// outcome reads only the findings that rest on probes.
func (one trial) outcome(f *snapshot.Fleet) string {
	outcome := "unseen"
	for _, found := range f.Findings {
		switch {
		case found.LossRatio == 0:
		case found.Culprit != nil && !one.is(*found.Culprit):
			return "WRONG"
		case found.Culprit != nil:
			outcome = "named"
		case outcome != "named" && slices.ContainsFunc(found.Candidates, one.is):
			outcome = "among candidates"
		case outcome == "unseen":
			outcome = "not among candidates"
		}
	}
	return outcome
}

func TestProbesAndCountersTogether(t *testing.T) {
	const length, loss = 3 * time.Minute, 0.2
	var a Auditor
	err := a.Add("file", fatTree(4, 16, 4, byRail).plain(), start())
	if *realCapture != "" {
		a = Auditor{}
		err = a.Read(*realCapture, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	topology, complete := a.describe(a.joinCaptures()).Topologies[0], map[string]bool{}
	topology.Time = start()
	for _, e := range (&synthetic.Subnet{Topology: topology, Loss: func(snapshot.Socket) float64 { return 0 }}).Evidence(0) {
		complete[e.Node] = true
	}
	outcomes := map[string]map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*jointSeeds; seed++ {
		for _, sort := range []string{"port", "leaf", "cable", "spine"} {
			one := chooseFault(topology, sort, complete, rand.New(rand.NewPCG(uint64(seed), 0)))
			subnet := synthetic.Subnet{Topology: topology, ByDestination: seed%2 == 1, Seed: uint64(seed)}
			subnet.Loss = func(s snapshot.Socket) float64 {
				if one.into[s] {
					return loss
				}
				return 0
			}
			nodes := subnet.Evidence(length)
			counters := []snapshot.CounterReading{{Time: start().Add(-time.Minute), Checked: 1}, {Time: start(), Checked: 1}}
			for _, witnesses := range []string{"probes", "probes and counters"} {
				captures := &snapshot.Captures{Topologies: []snapshot.Topology{topology}, Counters: counters, Time: start()}
				reading := &snapshot.FleetReading{Time: start(), Nodes: nodes, Records: snapshot.Records{Captures: captures}}
				outcome := one.outcome(diagnose.Reading(reading))
				key := fmt.Sprintf("%s, routed by destination: %t, by %s", sort, subnet.ByDestination, witnesses)
				if outcomes[key] == nil {
					outcomes[key] = map[string]int{}
				}
				outcomes[key][outcome]++
				if outcome == "WRONG" || *realCapture == "" && outcome != "named" && (sort == "leaf" || witnesses != "probes") {
					t.Errorf("seed %d, %s: %s", seed, key, outcome)
				}
				for socket := range one.into {
					counts := snapshot.PortCounters{Socket: socket, Counts: snapshot.Counts{"PortRcvErrors": 500}}
					counters[1].Ports = append(counters[1].Ports, counts)
				}
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(outcomes)) {
		t.Log(key, ": ", outcomes[key])
	}
}
