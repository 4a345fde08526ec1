//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestFleetOnAMapThatHoldsStill(t *testing.T) {
	s := servedFleet(t, sixteenNodes(), twoTierMap)
	ids := idsOf(s.status(t))
	expectIDs := func(t *testing.T) {
		t.Helper()
		if f := s.status(t); !slices.Equal(idsOf(f), ids) || shapeOf(f) != twoTierMap {
			t.Errorf("the map has %s: %v", shapeOf(f), idsOf(f))
		}
	}
	t.Run("a rack is left out", func(t *testing.T) {
		s.restart(t, "198.19.10.[5-16]")
		expectIDs(t)
		if notes := fmt.Sprint(s.await(t, patience).Notes); !strings.Contains(notes, "gpu[001-004], which the list lacks") {
			t.Errorf("the notes are %s", notes)
		}
		once := sh(t, "%s fleet %s --peer '198.19.10.[5-16]'", binary, noDNS)
		if !strings.Contains(once, "Leaves: 12. Spines: 4.") {
			t.Error(once)
		}
	})
	t.Run("the state file is damaged", func(t *testing.T) {
		s.stop()
		if err := os.Truncate(s.stateFile, 100); err != nil {
			t.Fatal(err)
		}
		s.restart(t, s.everyNode())
		expectIDs(t)
		if aside, _ := filepath.Glob(s.stateFile + ".damaged*"); len(aside) != 1 {
			t.Errorf("%v is set aside", aside)
		}
	})
	t.Run("one cell has a wrong hop count", func(t *testing.T) {
		from, _ := s.railAddresses(4, 1)
		to, _ := s.railAddresses(5, 1)
		sh(t, "ip netns exec leaf1r1 nft 'add table ip odd; add chain ip odd c { type filter hook postrouting priority 0; }; "+
			"add rule ip odd c ip saddr %s ip daddr %s ip ttl set 63'", from, to)
		t.Cleanup(func() { sh(t, "ip netns exec leaf1r1 nft flush ruleset") })
		eventually(t, patience, func() error { return s.node(4).hasHops(nodeName(5), 1*s.rails+1, 2) })
		if f := s.readFleet(t); !slices.Equal(idsOf(f), ids) || shapeOf(f) != twoTierMap || len(s.named(f)) > 0 {
			t.Errorf("the map has %s, and it finds %q", shapeOf(f), s.named(f))
		}
	})
	if !*everyFault {
		return
	}
	t.Run("a rack is off", func(t *testing.T) {
		for n := 1; n <= s.size; n++ {
			s.node(n).stop()
		}
		s.await(t, patience, "node_unreachable among")
		s.hold(t, 45*time.Second)
		s.restart(t, s.everyNode())
		expectIDs(t)
		if f := s.readFleet(t); !strings.HasPrefix(shapeOf(f), "12 leaves, 4 spines") {
			t.Errorf("one reading has %s", shapeOf(f))
		}
	})
	for n := 1; n <= s.size; n++ {
		s.node(n).start(t)
	}
	s.await(t, patience)
	const moved = "port_miscabled gpu006 rail 2"
	t.Run("a port is moved to another rack's leaf", func(t *testing.T) {
		s.movePort(t, 6, 2, 2)
		eventually(t, 2*time.Minute, func() error {
			if f := s.readFleet(t); shapeOf(f) != twoTierMap {
				t.Fatalf("the map has %s", shapeOf(f))
			} else if found := s.named(f); !slices.Equal(found, []string{moved}) {
				return fmt.Errorf("it finds %q", found)
			}
			return nil
		})
		s.await(t, patience, moved)
		s.hold(t, 45*time.Second)
		expectIDs(t)
	})
	s.node(14).alias = nodeName(2)
	s.node(14).start(t)
	t.Run("two nodes have one name", func(t *testing.T) {
		s.await(t, patience, "name_shared among", moved)
		s.hold(t, 30*time.Second)
		expectIDs(t)
		s.breakLink(t, "leaf3r2", "spine0s3")
		s.await(t, time.Minute, "link_dead leaf3r2 spine0s3", "name_shared among", moved)
	})
}

// movePort plugs a port into another group's leaf. It keeps its address, as where hosts announce their own routes.
func (c *clos) movePort(t *testing.T, n, rail, group int) {
	t.Helper()
	from, to := leafName(c.groupOf(n), rail), leafName(group, rail)
	_, gateway := c.railAddresses(n, rail)
	script := fmt.Sprintf("ip -n %[1]s link set %[3]s netns %[2]s; ip -n %[2]s address add %[4]s dev %[3]s; ip -n %[2]s link set %[3]s up\n",
		from, to, nodeName(n), prefix(gateway, 1))
	for s := range c.spines {
		script += fmt.Sprintf("ip -n %s route add %s via %s\n", spineName(0, s), prefix(gateway, 1), c.far[spineName(0, s)][to])
	}
	sh(t, "%s", script)
	c.owner[gateway] = to
}

// flowsTo returns what a node reports of a peer.
func (n *closNode) flowsTo(peer string) (*flows.Peer, error) {
	var e snapshot.Evidence
	text, err := get(n.url() + "/api/v1/evidence")
	if err == nil {
		err = json.Unmarshal([]byte(text), &e)
	}
	if err != nil {
		return nil, err
	}
	k := slices.IndexFunc(e.Flows.Peers, func(p flows.Peer) bool { return p.Name == peer })
	if k < 0 {
		return nil, fmt.Errorf("%s does not probe %s", n.name, peer)
	}
	return &e.Flows.Peers[k], nil
}

func (n *closNode) hasHops(peer string, cell, want int) error {
	p, err := n.flowsTo(peer)
	if err == nil && p.Hops[cell] != want {
		return fmt.Errorf("the cell has %d hops", p.Hops[cell])
	}
	return err
}

// queuePairs returns the number that each rail receives RDMA probes at.
func (n *closNode) queuePairs(t *testing.T) (numbers []uint32) {
	t.Helper()
	eventually(t, patience, func() error {
		var advert snapshot.Advert
		text, err := get(n.url() + "/api/v1/node")
		if err == nil {
			err = json.Unmarshal([]byte(text), &advert)
		}
		numbers = nil
		for _, r := range advert.Rails {
			for _, qp := range r.Endpoints[classify.UD].Queues {
				numbers = append(numbers, qp.Number)
			}
		}
		if len(numbers) != n.fabric.rails {
			return errors.Join(fmt.Errorf("it has the queue pairs %v", numbers), err)
		}
		return nil
	})
	return numbers
}

// hasOnlyPathsSince wants present paths to a peer's rail, and none that was traced before a time.
func (n *closNode) hasOnlyPathsSince(peer string, rail int, since time.Time) error {
	p, err := n.flowsTo(peer)
	if err != nil {
		return err
	}
	present := slices.DeleteFunc(p.Paths, func(path flows.Path) bool { return path.Until != 0 || p.Pair(p.Cell(path.Flow)).Dst != rail })
	if len(present) == 0 || slices.ContainsFunc(present, func(path flows.Path) bool { return path.Traced < flows.At(since) }) {
		return fmt.Errorf("its paths are %+v", present)
	}
	return nil
}

// awaitMap starts the nodes, and waits for the whole map. Until then, the fleet must not say that all is well.
func (c *clos) awaitMap(t *testing.T, wanted string) {
	t.Helper()
	began := time.Now()
	c.start(t)
	eventually(t, 5*time.Minute, func() error {
		f := c.readFleet(t)
		found := slices.DeleteFunc(c.named(f), func(one string) bool { return strings.HasPrefix(one, "node_unreachable") })
		if len(found) > 0 || f.Health == classify.HealthOK && len(f.Switches) != len(c.far) {
			t.Fatalf("a healthy fabric is %s, with %s and the findings %v", f.Health, shapeOf(f), found)
		}
		if shapeOf(f) != wanted || f.Health != classify.HealthOK {
			return fmt.Errorf("the fleet is %s, and its map has %s: %v", f.Health, shapeOf(f), f.Notes)
		}
		return nil
	})
	t.Logf("the map is whole after %.0f s", time.Since(began).Seconds())
	c.awaitHealthy(t)
}
