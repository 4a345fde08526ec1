package sim_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fleet"
	"github.com/railscope/railscope/internal/sim"
	"github.com/railscope/railscope/internal/snapshot"
)

// A watched cluster has the fleet's service beside it.
type watched struct {
	cluster
	*fleet.Watcher
}

func watch(t *testing.T, test func(watched)) {
	t.Helper()
	t.Parallel()
	run(t, sim.Layout{Nodes: 9, Rails: 3, Spines: 3, NodesPerLeaf: 3}, sim.Options{}, func(c cluster) {
		fetch := func(ctx context.Context, name string, since snapshot.Cursor) (*snapshot.Evidence, error) {
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			return c.Evidence(ctx, name, since)
		}
		w := watched{c, &fleet.Watcher{Reader: fleet.Reader{Fetch: fetch}, Addresses: c.Names, Every: 5 * time.Second}}
		ctx, stop := context.WithCancel(c.t.Context())
		defer stop()
		go w.Run(ctx)
		time.Sleep(20 * time.Second)
		test(w)
	})
}

// breakFor returns when the faults began and ended.
func (w watched) breakFor(length time.Duration, faults ...sim.Fault) (times [2]time.Time) {
	w.Set(sim.FullMesh, faults...)
	times[0] = time.Now()
	time.Sleep(length)
	w.Set(sim.FullMesh)
	times[1] = time.Now()
	return times
}

// expectEpisodes takes each as culprits words it, with when it truly began and ended.
func (w watched) expectEpisodes(want string, times ...[2]time.Time) {
	w.t.Helper()
	f := *w.Latest()
	f.Findings = nil
	for _, e := range f.Episodes {
		f.Findings = append(f.Findings, e.Finding)
	}
	if got := culprits(w.Layout, &f); got != want {
		w.t.Fatalf("the episodes are %q, not %q", got, want)
	}
	for i, truth := range times {
		if e := f.Episodes[i]; e.Since.Sub(truth[0]).Abs() > 10*time.Second || e.Ended.Sub(truth[1]).Abs() > 10*time.Second {
			w.t.Errorf("episode %d is dated %s and %s off", i, e.Since.Sub(truth[0]), e.Ended.Sub(truth[1]))
		}
	}
}

// story gives the changes of findings.
func story(events []snapshot.Event) string {
	var words []string
	for _, e := range events {
		if e.Finding != nil && e.Finding.Severity != classify.Info {
			words = append(words, fmt.Sprint(e.Type, " ", e.Finding.Kind))
		}
	}
	return strings.Join(words, ", ")
}

func deadPort() sim.Fault { return sim.Fault{Kind: sim.PortLoss, Node: 3, Rail: 1, Loss: 1} }

func TestAPortThatDiesTwiceHasTwoEpisodes(t *testing.T) {
	watch(t, func(w watched) {
		first := w.breakFor(45*time.Second, deadPort())
		time.Sleep(2 * time.Minute)
		second := w.breakFor(45*time.Second, deadPort())
		time.Sleep(3 * time.Minute)
		w.expectEpisodes("port_dead node4 rail 1; port_dead node4 rail 1", first, second)
		const once = "finding_raised port_dead, finding_cleared port_dead"
		if fleet, node := story(w.Latest().Events), story(w.Node(3).Status().Events); fleet != once+", "+once || node != fleet {
			w.t.Errorf("the fleet tells %q, and the node %q", fleet, node)
		}
	})
}

func TestARepairEndsAnEpisodeAndNothingElse(t *testing.T) {
	link := sim.Fault{Kind: sim.LinkLoss, Node: 3, Rail: 2, Spine: 1, Loss: 1}
	const deadLink = "link_dead link leaf-r2-node4 to spine1"
	for name, each := range map[string]struct {
		fault sim.Fault
		want  string
	}{
		"a link": {link, deadLink},
		"a leaf": {sim.Fault{Kind: sim.LeafLoss, Node: 3, Rail: 2, Loss: 1}, "leaf_dead leaf-r2-node4"},
	} {
		t.Run(name, func(t *testing.T) {
			watch(t, func(w watched) {
				first := w.breakFor(time.Minute, each.fault)
				time.Sleep(140 * time.Second)
				second := w.breakFor(30*time.Second, deadPort())
				time.Sleep(time.Minute)
				w.expectEpisodes(each.want+"; port_dead node4 rail 1", first, second)
			})
		})
	}
}

func TestALinkThatIsShutGoesOnAsWithdrawn(t *testing.T) {
	watch(t, func(w watched) {
		link := sim.Fault{Kind: sim.LinkLoss, Node: 3, Rail: 2, Spine: 1, Loss: 1}
		w.Set(sim.FullMesh, link)
		time.Sleep(40 * time.Second)
		link.Kind = sim.LinkShut
		w.breakFor(time.Minute, link)
		time.Sleep(time.Minute)
		if f := w.Latest(); len(f.Episodes) != 1 || f.Episodes[0].Kind != classify.KindLinkWithdrawn || f.Health != classify.HealthOK {
			w.t.Errorf("the fleet is %s, and tells %q", f.Health, story(f.Events))
		}
	})
}

func TestAPortThatFlapsHasOneEpisode(t *testing.T) {
	watch(t, func(w watched) {
		flapping := deadPort()
		flapping.Period, flapping.For = 20*time.Second, 6*time.Second
		w.breakFor(4*time.Minute, flapping)
		time.Sleep(2 * time.Minute)
		w.expectEpisodes("flapping node4 rail 1")
		const want = "finding_raised flapping, finding_cleared flapping"
		if fleet, node := story(w.Latest().Events), story(w.Node(3).Status().Events); fleet != want || node != want {
			w.t.Errorf("the fleet tells %q, and the node %q", fleet, node)
		}
	})
}

// The rounds that meet node3's blips span whole bins, and those that meet node6's do not.
func TestAPortThatDropsOnceAMinuteHasOneEpisode(t *testing.T) {
	const blip, blips = 5 * time.Second, 7
	for node, want := range map[int]string{2: "flapping node3 rail 1", 5: "flapping node6 rail 1"} {
		t.Run(want, func(t *testing.T) {
			watch(t, func(w watched) {
				for range blips {
					w.breakFor(blip, sim.Fault{Kind: sim.PortLoss, Node: node, Rail: 1, Loss: 1})
					time.Sleep(time.Minute - blip)
				}
				w.expectEpisodes(want)
				if got := story(w.Latest().Events); got != "finding_raised flapping" {
					w.t.Errorf("the fleet tells %q", got)
				}
			})
		})
	}
}

func TestAllSurfacesAgreeAfterARepair(t *testing.T) {
	watch(t, func(w watched) {
		w.breakFor(45*time.Second, deadPort())
		var shown []bool
		for range 60 {
			f := w.Latest()
			port := f.Ports[slices.IndexFunc(f.Ports, func(p snapshot.Port) bool { return p.Node == "node4" && p.Rail == 1 })]
			says := []bool{
				len(f.Findings) > 0, f.Health == classify.HealthFailed, f.Nodes[3].Health == classify.HealthFailed,
				port.Result == snapshot.PortFails,
				f.Episodes[0].Ended.IsZero(), fleet.For(f, []string{"node4"}).For.Answer == snapshot.Yes,
			}
			if len(slices.Compact(slices.Clone(says))) != 1 {
				w.t.Fatalf("the finding, the health, the node, the port, the episode and the answer say %v", says)
			}
			shown = append(shown, says[0])
			time.Sleep(time.Second)
		}
		if !shown[0] || slices.Contains(shown[35:], true) {
			w.t.Errorf("second by second, the fault is shown: %v", shown)
		}
	})
}

func TestASlowNodeSetsNoPaceForTheOthers(t *testing.T) {
	watch(t, func(w watched) {
		w.Node(8).Stop()
		w.Node(8).Start(sim.Options{Interval: time.Minute, Timeout: time.Second})
		time.Sleep(100 * time.Second)
		if f := w.Latest(); f.Health != classify.HealthOK {
			w.t.Errorf("the fleet is %s: %v", f.Health, f.Findings)
		}
		w.Set(sim.FullMesh, deadPort())
		time.Sleep(18 * time.Second)
		if got := culprits(w.Layout, w.Latest()); got != "port_dead node4 rail 1" {
			w.t.Error(got)
		}
	})
}

// starve lets some nodes run for 1 ms in every 0.9 s, while something is checked twice a second.
func (w watched) starve(length time.Duration, nodes []int, check func()) {
	var starving sync.WaitGroup
	defer starving.Wait()
	end := time.Now().Add(length)
	for _, n := range nodes {
		starving.Go(func() {
			for time.Now().Before(end) {
				w.Node(n).Freeze()
				time.Sleep(899 * time.Millisecond)
				w.Node(n).Thaw()
				time.Sleep(time.Millisecond)
			}
		})
	}
	for time.Now().Before(end) {
		time.Sleep(500 * time.Millisecond)
		check()
	}
}

func TestAnExporterThatHardlyRunsIsStalledAndNoPartIsNamed(t *testing.T) {
	watch(t, func(w watched) {
		w.starve(2*time.Minute, []int{3}, func() { w.during(0, quietly(classify.FullMesh, classify.Inconclusive)) })
		f, own := w.Latest(), w.Node(3).Status()
		if culprits(w.Layout, f) != "node_stalled" || f.Findings[0].Suspect != "node4" || f.Health != classify.HealthUnknown ||
			story(f.Events) != "" {
			w.t.Errorf("the fleet is %s with %v, after %q", f.Health, f.Findings, story(f.Events))
		}
		if !slices.Equal(keys(own), []string{"node_stalled host node4"}) || own.Health != classify.HealthUnknown {
			w.t.Errorf("the node is %s with %v", own.Health, own.Findings)
		}
		for range 30 {
			time.Sleep(time.Second)
			if own := w.Node(3).Status(); len(own.Findings) > 0 && own.Health == classify.HealthOK {
				w.t.Errorf("the node is ok with %v", own.Findings)
			}
		}
		if f := w.Latest(); f.Health != classify.HealthOK {
			w.t.Errorf("afterwards the fleet is %s with %v", f.Health, f.Findings)
		}
		time.Sleep(30 * time.Second)
		if own := w.Node(3).Status(); own.Health != classify.HealthOK {
			w.t.Errorf("afterwards the node is %s with %v", own.Health, own.Findings)
		}
	})
}

func TestAFaultStaysWhileTheCPUsAreStarved(t *testing.T) {
	watch(t, func(w watched) {
		w.Set(sim.FullMesh, deadPort())
		time.Sleep(30 * time.Second)
		since := w.Latest().Findings[0].Since
		stays := func() {
			if f, own := w.Latest(), w.Node(3).Status(); f.Health != classify.HealthFailed || !f.Findings[0].Since.Equal(since) ||
				own.Health == classify.HealthOK {
				w.t.Fatalf("the node is %s, and the fleet %s with %v", own.Health, f.Health, f.Findings)
			}
		}
		w.starve(3*time.Minute, []int{0, 1, 2, 3, 4, 5, 6, 7, 8}, stays)
		for range 40 {
			time.Sleep(time.Second)
			stays()
		}
	})
}

// With many rails, the first traces show the spine in many pieces.
func TestASpineThatIsDeadFromTheStartNamesNoOtherPart(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		fabric := sim.New(sim.Layout{Nodes: 3, Rails: 16, Spines: 2})
		fabric.Set(sim.FullMesh, sim.Fault{Kind: sim.DeadSpine, Spine: 1})
		for i := range fabric.Nodes {
			fabric.Node(i).Start(sim.Options{Interval: 2 * time.Second, Timeout: 500 * time.Millisecond})
			defer fabric.Node(i).Stop()
		}
		time.Sleep(11 * time.Second)
		for i := range fabric.Nodes {
			episodes := fabric.Node(i).Status().Episodes
			for _, e := range episodes {
				if e.Culprit != nil && !strings.HasPrefix(e.Culprit.String(), "spine-10.201.") {
					t.Errorf("node %d has named %s: %s", i+1, e.Culprit, e.Summary)
				}
			}
			if len(episodes) == 0 {
				t.Errorf("node %d has found nothing", i+1)
			}
		}
	})
}
