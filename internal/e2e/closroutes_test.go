//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
)

// These are fabrics whose routes move, or whose traces mislead.

const (
	// withdrawnWithin is the target for naming a withdrawn part, and for clearing it after its return.
	withdrawnWithin = 2 * time.Minute
	theLink         = "leaf1r2 spine0s3"
)

func sixteenNodes() closLayout { return closLayout{groups: 4, size: 4, rails: 4, spines: 4, pods: 1} }

func servedFleet(t *testing.T, layout closLayout, wantedMap string) *service {
	t.Helper()
	c := mappedFleet(t, layout, wantedMap)
	c.awaitTraces(t)
	return c.serve(t)
}

// episode runs a test that breaks something. It must then have been one episode, which ends after the repair.
func (s *service) episode(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		faults := func(f snapshot.Fleet) []snapshot.Episode {
			return slices.DeleteFunc(f.Episodes, func(e snapshot.Episode) bool { return !isFault(e.Finding) })
		}
		before := len(faults(s.status(t)))
		t.Run("broken", test)
		if episodes := faults(s.await(t, withdrawnWithin))[before:]; len(episodes) != 1 || episodes[0].Ended.IsZero() {
			t.Errorf("the episodes are %+v", episodes)
		}
	})
}

func TestFleetOnBGP(t *testing.T) {
	layout := thirtyTwoNodes(1)
	layout.bgp = true
	s := servedFleet(t, layout, twoTierMap)
	s.episode(t, "a link drops all until the hold timer withdraws it", func(t *testing.T) {
		s.breakLink(t, "leaf1r2", "spine0s3")
		s.expectEnds(t, s.await(t, holdTime, "link_dead "+theLink))
		f := s.await(t, holdTime+withdrawnWithin, "link_withdrawn "+theLink)
		s.expectEnds(t, f)
		if found := f.Findings[0]; found.Severity != classify.Warning || found.Affected != "gpu[009-016]" ||
			!strings.Contains(found.Summary, "3 of 4 uplinks") {
			t.Errorf("the finding is %+v", found)
		}
		s.awaitFleet(t, withdrawnWithin, []string{"link_withdrawn " + theLink}, nil)
		s.expectUplinks(t, 63)
		s.nameNodes(t)
		followPage(t, "docs/capacity.md", t.TempDir()).await(t, patience, "railscope fleet", "WARNING link_withdrawn", "3 of 4 uplinks", fails)
	})
	if !*everyFault {
		return
	}
	s.episode(t, "a link goes down", func(t *testing.T) {
		s.unplug(t, "leaf2r1", "spine0s0")
		s.await(t, withdrawnWithin, "link_withdrawn leaf2r1 spine0s0")
	})
	t.Run("a spine returns without one of its links", func(t *testing.T) {
		const spine = "spine0s2"
		const spineIsOut, linkIsOut = "switch_withdrawn " + spine, "link_withdrawn leaf3r0 " + spine
		s.unplug(t, "leaf3r0", spine)
		t.Run("off", func(t *testing.T) {
			s.unplug(t, spine, s.ports[spine]...)
			s.await(t, withdrawnWithin, spineIsOut)
		})
		// What is lost while routes converge can keep the health unknown until the link is named.
		eventually(t, withdrawnWithin, func() error {
			found := s.named(s.status(t))
			s.expectOnly(t, found, []string{spineIsOut, linkIsOut})
			if len(found) > 0 {
				return fmt.Errorf("the fleet finds %q", found)
			}
			return nil
		})
		s.hold(t, topology.ConvergenceTime/2) // the link may only be late
		s.await(t, withdrawnWithin, linkIsOut)
	})
	s.await(t, withdrawnWithin)
	s.episode(t, "a spine is switched off, and the service restarts", func(t *testing.T) {
		s.unplug(t, "spine0s1", s.ports["spine0s1"]...)
		before := s.await(t, withdrawnWithin, "switch_withdrawn spine0s1")
		s.expectUplinks(t, 48)
		if found := s.named(*s.check(t).Fleet()); !slices.Equal(found, []string{"switch_withdrawn spine0s1"}) {
			t.Errorf("a check finds %q", found)
		}
		s.restart(t, s.everyNode())
		if after := s.status(t); !slices.Equal(idsOf(after), idsOf(before)) || len(after.Findings) != 1 ||
			!after.Findings[0].Since.Equal(before.Findings[0].Since) {
			t.Errorf("after a restart it has %v, and %s", idsOf(after), describe(after.Findings))
		}
	})
}

func TestFleetOnBGPWithThreeTiers(t *testing.T) {
	layout := thirtyTwoNodes(2)
	layout.bgp = true
	s := servedFleet(t, layout, "16 leaves, 8 spines, 4 cores, 72 links")
	s.episode(t, "a link goes down", func(t *testing.T) {
		s.unplug(t, "leaf1r2", "spine0s3")
		s.await(t, withdrawnWithin, "link_withdrawn "+theLink)
	})
	s.episode(t, "a spine is switched off", func(t *testing.T) {
		s.unplug(t, "spine1s1", s.ports["spine1s1"]...)
		s.await(t, withdrawnWithin, "switch_withdrawn spine1s1")
	})
}

// check runs one on all nodes, beside their exporters.
func (c *clos) check(t *testing.T) *snapshot.Result {
	t.Helper()
	folder, outputs := t.TempDir(), make([][]byte, len(c.nodes))
	var running sync.WaitGroup
	for i, n := range c.nodes {
		cmd := n.command(t, "check", "--rendezvous", folder, "--nodes", fmt.Sprint(len(c.nodes)),
			"--format", "json", "--probe.methods", "udp,ud")
		running.Go(func() { outputs[i], _ = cmd.Output() })
	}
	running.Wait()
	var result snapshot.Result
	if err := json.Unmarshal(slices.Concat(outputs...), &result); err != nil {
		t.Fatal(err)
	}
	return &result
}

// expectEnds checks that the finding on theLink has that cable's own addresses, in its JSON, its text and its alert's labels.
func (s *service) expectEnds(t *testing.T, f snapshot.Fleet) {
	t.Helper()
	want, found := []string{s.far["spine0s3"]["leaf1r2"], s.far["leaf1r2"]["spine0s3"]}, f.Findings[0]
	text, err := get(servedAt + "/metrics")
	if err != nil || !slices.Equal(found.Culprit.Addresses(), want) || !strings.Contains(found.Summary, found.Culprit.Cable()) ||
		lacks(found.Culprit.Cable(), want) != nil || metrics(text).sum("fleet_finding_info", label("ends", found.Culprit.Cable())) != 1 {
		t.Errorf("the ends %v are not all in %+v and in the metrics: %v", want, found, err)
	}
}

func (*service) expectUplinks(t *testing.T, present float64) {
	t.Helper()
	text, err := get(servedAt + "/metrics")
	got := []float64{metrics(text).sum("fleet_leaf_uplinks"), metrics(text).sum("fleet_leaf_uplinks_expected")}
	if err != nil || !slices.Equal(got, []float64{present, 64}) {
		t.Errorf("the leaves have %v uplinks: %v", got, err)
	}
}

// chooseBy has every leaf choose the uplink of a RoCE packet by an nftables expression, which gives a number below that of the spines.
func (c *clos) chooseBy(t *testing.T, expression string) {
	t.Helper()
	rules := writeFile(t, "rules", "add table ip choice\nadd chain ip choice c { type filter hook prerouting priority 0; }\n"+
		fmt.Sprintf("add rule ip choice c udp dport 4791 meta mark set %s mod %d offset 1\n", expression, c.spines))
	for k := range c.groups * c.rails {
		leaf := leafName(k/c.rails, k%c.rails)
		commands := fmt.Sprintf("rule add to %s lookup main priority 10\n", c.leafNetwork(k/c.rails, k%c.rails))
		for s := range c.spines {
			commands += fmt.Sprintf("route add default via %s table %d\nrule add fwmark %[2]d table %[2]d priority 20\n",
				c.far[leaf][spineName(0, s)], 1+s)
		}
		sh(t, "ip -n %[1]s -batch %[2]s; ip netns exec %[1]s nft --file %[3]s", leaf, writeFile(t, "commands", commands), rules)
	}
}

const (
	fiveTuple = "ip saddr . ip daddr . udp sport"
	// These are the transport header's byte of flags and the two queue pairs, in bits from the start of the UDP header.
	roceFlags, destinationQP, sourceQP = "@th,128,8", "@th,104,24", "@th,200,24"
)

// choosingFleet has its leaves choose from the start, and answer from their loopbacks.
func choosingFleet(t *testing.T, expression string) *service {
	t.Helper()
	layout := sixteenNodes()
	layout.loopbacks, layout.rdma = true, true
	c := newClos(t, layout)
	c.chooseBy(t, expression)
	c.awaitMap(t, twoTierMap)
	c.awaitTraces(t)
	return c.serve(t)
}

// notesOnTheFabric leaves out the note on busy hosts, which depends on what else the lab's machine does.
func notesOnTheFabric(f snapshot.Fleet) (notes []string) {
	for _, note := range f.Notes {
		if !strings.HasPrefix(note, "The hosts' own delay") {
			notes = append(notes, note)
		}
	}
	return notes
}

func TestFleetOnSwitchesThatHashTheRoCEHeader(t *testing.T) {
	s := choosingFleet(t, "jhash "+strings.Join([]string{fiveTuple, roceFlags, destinationQP, sourceQP}, " . "))
	prober, restarted := s.probers(t, 6)[0], time.Now()
	rail := s.node(6).restartWithNewQueuePair(t)
	t.Run("a peer with a new queue pair is traced again at once", func(t *testing.T) {
		eventually(t, 45*time.Second, func() error { return prober.hasOnlyPathsSince(nodeName(6), rail, restarted) })
		s.await(t, patience)
	})
	whole := t // an exporter ends with the test that has started it
	s.episode(t, "a dead spine", func(t *testing.T) {
		s.breakRouter(t, "spine0s1", "")
		if f := s.await(t, time.Minute, "spine_drops_flows spine0s1"); notesOnTheFabric(f) != nil {
			t.Errorf("the traces should have followed the probes: %q", f.Notes)
		}
		// Flows to the node then take other spines, so some that were dead pass, and others die.
		before := flows.At(time.Now().Add(-5 * time.Second)) // a renewal is dated at the start of its round
		renewed := classify.Pair{Dst: s.node(6).restartWithNewQueuePair(whole)}
		eventually(t, 45*time.Second, func() error {
			p, err := prober.flowsTo(nodeName(6))
			if err == nil && !slices.ContainsFunc(p.Renewals, func(r flows.Renewal) bool { return r.Touches(renewed) && r.At > before }) {
				return fmt.Errorf("the renewals are %+v", p.Renewals)
			}
			return err
		})
		s.await(t, patience, "spine_drops_flows spine0s1")
		s.hold(t, 30*time.Second)
	})
	t.Run("a dead link", func(t *testing.T) {
		s.breakLink(t, "leaf1r2", "spine0s3")
		s.await(t, time.Minute, "link_dead "+theLink)
	})
}

// restartWithNewQueuePair returns a rail that has got one. A new process may get the same numbers.
func (n *closNode) restartWithNewQueuePair(t *testing.T) (rail int) {
	t.Helper()
	before := n.queuePairs(t)
	for {
		n.start(t)
		for rail, number := range n.queuePairs(t) {
			if number != before[rail] {
				return rail
			}
		}
	}
}

func TestFleetOnTracesThatTakeOtherPaths(t *testing.T) {
	for name, expression := range map[string]string{
		"a hashed time to live": "jhash " + fiveTuple + " . ip ttl", "spraying": "numgen random",
	} {
		t.Run(name, func(t *testing.T) {
			s := choosingFleet(t, expression)
			s.breakRouter(t, "spine0s1", "")
			f := s.await(t, 2*time.Minute, "spine_drops_flows spine0s1")
			if notes := notesOnTheFabric(f); len(notes) != 1 || !strings.Contains(notes[0], "where traces themselves stop") {
				t.Errorf("the notes are %q", f.Notes)
			}
			s.hold(t, 20*time.Second)
		})
	}
}

func TestFleetOnBridgedRails(t *testing.T) {
	// Linux keeps a tunnel's route for each CPU, unless its packets have a mark.
	for name, rule := range map[string]string{
		"each flow has its own path": "meta mark set 1", "two leaves have one path at a time": "counter",
	} {
		t.Run(name, func(t *testing.T) {
			layout := sixteenNodes()
			layout.bridged, layout.rdma = true, true
			c := newClos(t, layout)
			for k := range c.groups * c.rails {
				first := 1 + k/c.rails*c.size
				c.onArrival(t, leafName(k/c.rails, k%c.rails), rule, nodeName(first), nodeName(first+1), nodeName(first+2), nodeName(first+3))
			}
			c.start(t)
			s := c.serve(t)
			c.breakRouter(t, "spine0s1", "")
			for end := time.Now().Add(100 * time.Second); time.Now().Before(end); time.Sleep(time.Second) { // neighbours run out meanwhile
				if found := s.named(s.status(t)); len(found) > 1 || len(found) == 1 && !strings.Contains(found[0], " among ") {
					t.Fatalf("it finds %q\n%s", found, s.save(t))
				}
			}
			f := s.status(t)
			if found := s.named(f); len(found) != 1 || !strings.Contains(found[0], "spines") ||
				!strings.Contains(fmt.Sprint(f.Notes), "bridged") {
				t.Errorf("it finds %q, with the notes %q", found, f.Notes)
			}
		})
	}
}

func TestFleetOnParallelCables(t *testing.T) {
	layout := sixteenNodes()
	layout.parallel, layout.spines = true, 2
	s := servedFleet(t, layout, "16 leaves, 2 spines, 0 cores, 32 links")
	s.drop(t, "leaf1r2", "", "spine0s1b")
	s.drop(t, "spine0s1", "", "leaf1r2b")
	f := s.await(t, time.Minute, "link_dead leaf1r2 spine0s1")
	want := []string{s.far["spine0s1"]["leaf1r2b"], s.far["leaf1r2"]["spine0s1b"]}
	if got := f.Findings[0].Culprit.Addresses(); !slices.Equal(got, want) {
		t.Errorf("the cable is %v, not %v", got, want)
	}
}

func TestFleetOnNICsThatCannotBeTraced(t *testing.T) {
	t.Setenv("MLX5_RIG_DRIVER", "ionic")
	s := servedFleet(t, sixteenNodes(), twoTierMap)
	s.episode(t, "a dead link", func(t *testing.T) {
		s.breakLink(t, "leaf1r2", "spine0s3")
		s.await(t, time.Minute, "link_dead "+theLink)
	})
	t.Run("a link that drops only RoCE", func(t *testing.T) {
		s.drop(t, "leaf2r1", "udp dport 4791", "spine0s0")
		s.drop(t, "spine0s0", "udp dport 4791", "leaf2r1")
		s.await(t, time.Minute, "path_dead among")
	})
}
