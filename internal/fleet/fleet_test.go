package fleet

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

// idle returns the evidence of a node with no peers.
func idle(name string, process uint32) *snapshot.Evidence {
	now := flows.At(time.Now())
	return &snapshot.Evidence{
		Node: name, Process: process, Verdict: classify.FullMesh, Interval: 5 * time.Second, Flows: &flows.Report{Time: now, Until: now},
	}
}

func twoNodesOfThree(_ context.Context, address string, _ snapshot.Cursor) (*snapshot.Evidence, error) {
	name, ok := map[string]string{"a:1": "a", "alias:1": "a", "b:1": "b"}[address]
	if !ok {
		return nil, errors.New("connection refused")
	}
	return idle(name, 0), nil
}

func TestEachNodeCountsOnce(t *testing.T) {
	f, _ := Reader{Fetch: twoNodesOfThree}.Read(t.Context(), []string{"a:1", "alias:1", "b:1", "c:1"})
	if got := fmt.Sprint(f.Health, f.Nodes); got != "degraded[{a full_mesh ok    false false false []} "+
		"{b full_mesh ok    false false false []} {c inconclusive unknown   connection refused false false false []}]" ||
		f.Findings[0].Suspect != "c" {
		t.Errorf("%s: %v", got, f.Findings)
	}
}

func TestANodeThatStopsKeepsItsName(t *testing.T) {
	answers := map[string]bool{"10.0.0.1:1": true}
	fetch := func(_ context.Context, address string, _ snapshot.Cursor) (*snapshot.Evidence, error) {
		if !answers[address] {
			return nil, errors.New("connection refused")
		}
		return idle("a", 0), nil
	}
	w := &Watcher{Reader: Reader{Fetch: fetch}, Addresses: func() []string { return []string{"10.0.0.1:1"} }, Every: time.Minute}
	w.Update(t.Context())
	clear(answers)
	w.Update(t.Context())
	for _, text := range []string{"a", "10.0.0.1"} {
		if f := Find(w.Latest(), text).Result; f == nil || len(f.Findings) != 1 || f.Findings[0].Suspect != "a" {
			t.Errorf("%s finds %+v", text, f)
		}
	}
}

func TestAnOldResultIsNotShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &Watcher{Reader: Reader{Fetch: twoNodesOfThree}, Addresses: func() []string { return []string{"a:1"} }, Every: 10 * time.Second}
		ctx, stop := context.WithCancel(t.Context())
		before := w.Latest().Health
		go w.Run(ctx)
		time.Sleep(5 * time.Minute)
		running := w.Latest().Health
		stop()
		time.Sleep(5 * time.Minute)
		if got := fmt.Sprintln(before, running, w.Latest().Health); got != "unknown ok unknown\n" {
			t.Error(got)
		}
	})
}

func TestTwoExportersWithOneNameAreAFinding(t *testing.T) {
	fetch := func(_ context.Context, address string, _ snapshot.Cursor) (*snapshot.Evidence, error) {
		return idle("localhost", uint32(address[0])), nil
	}
	f, _ := Reader{Fetch: fetch, ListError: func() error { return errors.New("cut short") }}.Read(t.Context(), []string{"a:1", "b:1"})
	if got := fmt.Sprint(f.Findings); f.Health != classify.HealthDegraded ||
		!strings.Contains(got, "at a:1 and b:1 are both called localhost") || !strings.Contains(got, "not whole: cut short") {
		t.Error(got)
	}
}

// watching follows a made-up fleet in the time of synctest. Other addresses are nodes that are switched off.
func watching(c *synthetic.Clos, others int) *Watcher {
	began := time.Now()
	player, numbers := c.Play(began), map[string]int{}
	var addresses []string
	for n := range others {
		addresses = append(addresses, fmt.Sprint("off", n))
	}
	for n := range c.Nodes() {
		addresses, numbers[c.NameOf(n)] = append(addresses, c.NameOf(n)), n
	}
	fetch := func(_ context.Context, address string, since snapshot.Cursor) (*snapshot.Evidence, error) {
		if n, runs := numbers[address]; runs {
			return player.Evidence(n, time.Since(began), since), nil
		}
		time.Sleep(timeout)
		return nil, errors.New("it has timed out")
	}
	return &Watcher{Reader: Reader{Fetch: fetch}, Addresses: func() []string { return addresses }, Every: 5 * time.Second}
}

// timeout is the command's for one node.
const timeout = 5 * time.Second

func TestNodesThatAreSwitchedOffHoldUpNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := synthetic.Small(1, 1)
		c.Faults = []synthetic.Fault{{Part: synthetic.Part{Kind: synthetic.Port, Node: 3}, Loss: 1, Start: time.Minute}}
		w := watching(c, 5632)
		ctx, stop := context.WithCancel(t.Context())
		go w.Run(ctx)
		time.Sleep(25 * time.Second)
		for second := 25; second < 120; second++ {
			f := w.Latest()
			named := slices.ContainsFunc(f.Findings, func(f classify.Finding) bool { return f.Kind == classify.KindPortDead })
			if time.Since(f.Time) > w.Every || f.Health == classify.HealthUnknown || second >= 75 && !named {
				t.Fatalf("after %d s the result is %s old, and %s with %d findings", second, time.Since(f.Time), f.Health, len(f.Findings))
			}
			time.Sleep(time.Second)
		}
		stop()
		time.Sleep(time.Minute) // for the calls that are under way
	})
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestEpisodesAndChangesKeepNoReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const faults, each = 12, 40 * time.Second
		c := synthetic.Small(1, 1)
		for k := range faults {
			start := time.Duration(k+1) * each
			c.Faults = append(c.Faults, synthetic.Fault{
				Part: synthetic.Part{Kind: synthetic.Port, Node: 2 * k}, Loss: 1, Start: start, End: start + each/2,
			})
		}
		w := watching(c, 0)
		for range 3 * (faults + 2) {
			time.Sleep(each / 3)
			w.Update(t.Context())
		}
		events, episodes := w.Latest().Events, w.Latest().Episodes
		with := liveHeap() // w is no longer used, so only what it has served stays
		if len(episodes) != faults || len(events) < 2*faults {
			t.Fatalf("%d episodes, %d changes", len(episodes), len(events))
		}
		runtime.KeepAlive(events)
		runtime.KeepAlive(episodes)
		const forEach = 8 << 10 // the map of even this fleet takes far more
		if kept := with - liveHeap(); kept > faults*forEach {
			t.Errorf("they keep %d bytes", kept)
		}
	})
}
