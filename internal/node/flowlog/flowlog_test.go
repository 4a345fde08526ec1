package flowlog

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/fabric/flows"
)

const start flows.Time = 1_800_000_000_000

// twoRails returns a log with one peer under other leaves.
func twoRails() (*Log, *Peer) {
	l := New(5 * time.Second)
	p := l.Add("b", 2, 2, start)
	for cell := range 4 {
		p.SetCell(cell, Cell{Hops: 4, Probed: true, Traceable: true})
	}
	return l, p
}

func anyCell(int) bool { return true }

func TestAPathOutlivesSilenceAndEndsWithAChange(t *testing.T) {
	a, b, c, silent := netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("10.0.0.2"), netip.MustParseAddr("10.0.0.3"), netip.Addr{}
	l, p := twoRails()
	paths := func() (text string) {
		for _, path := range l.Report(start+9, 0).Peers[0].Paths {
			text += fmt.Sprintf("%v %d to %d, reached %d; ", path.Routers, path.Since-start, max(0, path.Until-start), path.Reached)
		}
		return text
	}
	for i, step := range []struct {
		traced []netip.Addr
		want   string
	}{
		{[]netip.Addr{silent, silent}, "[invalid IP invalid IP] 0 to 0, reached 0; "},
		{[]netip.Addr{a, b}, "[10.0.0.1 10.0.0.2] 0 to 0, reached 2; "},
		{[]netip.Addr{a, silent}, "[10.0.0.1 10.0.0.2] 0 to 0, reached 1; "},
		{[]netip.Addr{silent, silent}, "[10.0.0.1 10.0.0.2] 0 to 0, reached 0; "},
		{[]netip.Addr{c, silent}, "[10.0.0.1 10.0.0.2] 0 to 4, reached 0; [10.0.0.3 invalid IP] 5 to 0, reached 1; "},
	} {
		p.trace(0, routine, 0).Found(step.traced, start+flows.Time(i+1))
		if got := paths(); got != step.want {
			t.Errorf("step %d: %s", i, got)
		}
	}
	p.Renew(flows.Renewal{At: start + 8, Dst: []int{0}})
	if got := paths(); got != "[10.0.0.1 10.0.0.2] 0 to 4, reached 0; [10.0.0.3 invalid IP] 5 to 7, reached 1; " {
		t.Errorf("with new five-tuples: %s", got)
	}
}

func TestAFlowThatLosesIsRepeatedUntilItIsDeadOrCleared(t *testing.T) {
	_, p := twoRails()
	now, flow := start, p.Flow(1, 3)
	round := func(probes int, lost bool) []Repeat {
		now += 5000
		p.Record(flows.Small, now, slices.Repeat([]flows.Probe{{Flow: flow, Lost: lost}}, probes))
		return p.Repeats(now, anyCell)
	}
	repeated := []Repeat{{1, 3, repeatsPerRound}}
	for i, step := range []struct {
		probes int
		lost   bool
		want   []Repeat
	}{{1, false, nil}, {1, true, repeated}, {48, false, repeated}, {repeatsAfterLoss, false, nil}} {
		if got := round(step.probes, step.lost); !slices.Equal(got, step.want) {
			t.Errorf("step %d: %v", i, got)
		}
	}
	now += 60_000
	round(1, true)
	if got := round(48, true); got != nil {
		t.Errorf("a dead flow gets %v", got)
	}
}

func TestEachRailChartsItsFlowsAndThenTracesTheLosingOnes(t *testing.T) {
	l, p := twoRails()
	random, traced, now := rand.New(rand.NewPCG(1, 1)), map[int]bool{}, start
	for step := range chartedFlows + 5 {
		now += 1000
		for _, trace := range l.NextTraces(now, step, false, random) {
			traced[trace.Flow] = true
			trace.Found([]netip.Addr{netip.MustParseAddr("10.0.0.1")}, now)
		}
	}
	p.Record(flows.Small, now+1, []flows.Probe{{Flow: p.Flow(2, 7), Lost: true}})
	next := l.NextTraces(now+2, 1, false, random)
	if len(traced) != 2*chartedFlows || len(next) != 1 || next[0].Cell != 2 || next[0].Way != 7 {
		t.Errorf("%d flows are charted, and next come %+v", len(traced), next)
	}
}

func TestTheLogStopsGrowingUnderAFault(t *testing.T) {
	l, p := twoRails()
	random, now := rand.New(rand.NewPCG(1, 1)), start
	size := func(rounds int) (runs int) {
		for range rounds {
			now += 5000
			probes := make([]flows.Probe, 100)
			for i := range probes {
				probes[i] = flows.Probe{Flow: uint16(random.IntN(4 * flows.Ways)), Lost: random.IntN(3) == 0}
			}
			p.Record(flows.Small, now, probes)
			p.trace(int(probes[0].Flow), routine, 0).Found([]netip.Addr{netip.AddrFrom4([4]byte{10, 0, 0, byte(now / 5000)})}, now)
			l.NoteStall(flows.Span{From: now - 1, To: now})
			l.Advance(now)
		}
		r := l.Report(now, 0)
		for _, b := range r.Peers[0].Series[flows.Small] {
			runs += len(b.Runs)
		}
		return runs + len(r.Peers[0].Paths) + len(r.Stalls)
	}
	if early, late := size(2*flows.MemoryIntervals), size(8*flows.MemoryIntervals); late > early*11/10 {
		t.Errorf("it has grown from %d to %d", early, late)
	}
}

// tracer runs a log's traces once a second, and refreshes every 30.
type tracer struct {
	*Log
	random *rand.Rand
	step   int
}

// run returns how many traces it has made of each source rail. spine gives the router that a flow crosses.
func (r *tracer) run(seconds int, spine func(Trace) byte) (counts [2]int) {
	for range seconds {
		r.step++
		now := start + flows.Time(1000*r.step)
		for _, t := range r.NextTraces(now, r.step, r.step%30 == 0, r.random) {
			counts[t.Cell/2]++
			t.Found([]netip.Addr{netip.AddrFrom4([4]byte{10, 0, 0, spine(t)}), netip.MustParseAddr("10.0.1.1")}, now)
		}
	}
	return counts
}

func chartedLog() (*tracer, *Peer) {
	l, p := twoRails()
	r := &tracer{Log: l, random: rand.New(rand.NewPCG(1, 1))}
	r.run(60, func(Trace) byte { return 1 })
	return r, p
}

func TestAFlowThatMovesHasTheOthersTracedAgainAtOnce(t *testing.T) {
	r, _ := chartedLog()
	if quiet := r.run(300, func(Trace) byte { return 1 }); quiet != [2]int{10, 10} {
		t.Errorf("a quiet fabric gets %v traces in five minutes", quiet)
	}
	r.run(30+chartedFlows+2, func(Trace) byte { return 2 })
	for _, path := range r.Report(start+1e6, 0).Peers[0].Paths {
		if path.Until == 0 && path.Routers[0].As4()[3] != 2 {
			t.Fatalf("flow %d still has %v", path.Flow, path.Routers)
		}
	}
}

func TestNewFiveTuplesAreTracedAtOnce(t *testing.T) {
	r, p := chartedLog()
	p.renewCell(0, start+flows.Time(1000*r.step))
	if counts := r.run(20, func(Trace) byte { return 2 }); counts != [2]int{flows.Ways, 0} {
		t.Errorf("the rails make %v traces", counts)
	}
}

func TestRenewalsAreBoundedAndGoWithTheirCounts(t *testing.T) {
	l, p := twoRails()
	last := start + 2*flows.MostRenewals
	for at := start; at <= last; at++ {
		p.Renew(flows.Renewal{At: at, Src: []int{1}})
	}
	renewalsAfter := func(age time.Duration) []flows.Renewal {
		l.Advance(last.Add(age))
		return l.Report(last.Add(age), 0).Peers[0].Renewals
	}
	if kept := renewalsAfter(30 * time.Minute); len(kept) != flows.MostRenewals || kept[len(kept)-1].At != last {
		t.Errorf("it keeps %v", kept)
	}
	if kept := renewalsAfter(40 * time.Minute); len(kept) > 0 {
		t.Errorf("without counts, it keeps %v", kept)
	}
}

func TestFlowsThatAreNotPinnedKeepToTheBudget(t *testing.T) {
	r, _ := chartedLog()
	sprayed := func(Trace) byte { return byte(r.random.IntN(8)) }
	r.run(600, sprayed)
	if counts := r.run(600, sprayed); max(counts[0], counts[1]) > 600/30+1 {
		t.Errorf("the rails make %v traces in ten minutes", counts)
	}
}

func TestALogIsMappingBeforeItHasMetItsPeers(t *testing.T) {
	l := New(time.Second)
	for round, want := range []bool{true, true, true, false} {
		if got := l.Report(start, 0).Mapping; got != want {
			t.Errorf("after %d rounds, mapping is %t", round, got)
		}
		l.Advance(start.Add(time.Duration(round) * time.Second))
	}
}

func TestALogIsMappingUntilEachRailHasAFewTraces(t *testing.T) {
	l, _ := twoRails()
	l.Advance(start.Add(-time.Minute))
	l.Advance(start)
	r := &tracer{Log: l, random: rand.New(rand.NewPCG(1, 1))}
	for _, step := range []struct {
		seconds int
		want    bool
	}{{mappedFlows - 1, true}, {1, false}} {
		r.run(step.seconds, func(Trace) byte { return 1 })
		if got := l.Report(start, 0).Mapping; got != step.want {
			t.Errorf("after %d traces, mapping is %t", r.step, got)
		}
	}
}

func TestFaultsThatAreOverLeaveNothingBehind(t *testing.T) {
	r, _ := chartedLog()
	p := r.Add("c", 2, 2, start) // its flows are not needed for the map
	for cell := range 4 {
		p.SetCell(cell, Cell{Hops: 4, Probed: true, Traceable: true})
	}
	now := func() flows.Time { return start + flows.Time(1000*r.step) }
	read := r.Report(now(), 0)
	// run lets a reader follow the log, and returns the paths that it has: those that still hold, and all.
	run := func(rounds int, lost bool) (open, all int) {
		for range rounds {
			var probes []flows.Probe
			for flow := range uint16(4 * flows.Ways) {
				probes = append(probes, flows.Probe{Flow: flow, Lost: lost})
			}
			p.Record(flows.Small, now(), probes)
			r.run(5, func(Trace) byte { return 1 })
			r.Advance(now())
			var err error
			if read, err = read.Extend(r.Report(now(), read.Revision), r.interval); err != nil {
				t.Fatal(err)
			}
		}
		if own := r.Report(now(), 0).Peers[1].Paths; fmt.Sprint(own) != fmt.Sprint(read.Peers[1].Paths) {
			t.Fatalf("the node has %v, and its reader %v", own, read.Peers[1].Paths)
		}
		for _, path := range read.Peers[1].Paths {
			if path.Until == 0 {
				open++
			}
		}
		return open, len(read.Peers[1].Paths)
	}
	const every = 4 * flows.Ways
	for i, step := range []struct {
		rounds    int
		lost      bool
		open, all int
	}{
		{1, false, 0, 0},
		{flows.MemoryIntervals, true, every, every},
		{retireIntervals + 1, false, repeatedFlows, every},
		{2 * flows.MemoryIntervals, false, 0, 0},
	} {
		if open, all := run(step.rounds, step.lost); open != step.open || all != step.all {
			t.Errorf("step %d: %d paths, of which %d hold", i, all, open)
		}
	}
}
