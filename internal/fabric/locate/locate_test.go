package locate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// The test's fabric has ports 0 to 3 under one leaf, which has two uplinks. Each port has flows that stay
// under the leaf and flows by each uplink, of which only some are traced.
const (
	ports, leaf, firstUplink = 4, 4, 5
	bins, flowsOfAPort       = 60, 48
)

// play draws one probe for each flow and bin.
func play(seed uint64, faults ...Fault) *Problem {
	random := rand.New(rand.NewPCG(seed, 0))
	groups, untraced := make([]Group, firstUplink+2), new(Group)
	for id := range ports * flowsOfAPort {
		crossed, way := []int{id % ports, leaf}, random.IntN(3)
		in := []*Group{&groups[id%ports], &groups[leaf]}
		if way < 2 {
			crossed = append(crossed, firstUplink+way%2)
			in = append(in, untraced)
			if random.IntN(3) == 0 {
				in[2] = &groups[firstUplink+way%2]
			}
		}
		f := &Flow{ID: id}
		for bin := range bins {
			lost := 0
			if slices.ContainsFunc(faults, func(o Fault) bool {
				return slices.Contains(crossed, o.Part) && bin >= o.Start && bin <= o.End && random.Float64() < o.Rate
			}) {
				lost = 1
			}
			f.Add(bin, 1-lost, lost)
		}
		for _, g := range in {
			add(g, f)
		}
	}
	p := &Problem{Bins: bins, Samples: []*Group{&groups[leaf]}}
	for part := range groups {
		mode := Mode{{&groups[part], 1}}
		if part >= firstUplink {
			mode = append(mode, Term{untraced, .5})
		}
		p.Parts = append(p.Parts, Part{Modes: []Mode{mode}})
	}
	return p
}

func add(g *Group, f *Flow) {
	if f.LostIn(0, bins) > 0 {
		g.AddLossy(f)
		return
	}
	if g.Clean == nil {
		g.Clean = make([]Clean, bins)
	}
	for bin := range g.Clean {
		g.Clean[bin].Passed++
		g.Clean[bin].Samples++
	}
	g.Clean[bins-1].Last++
}

func describe(s Solution) string {
	var all []string
	for _, o := range s.Outages {
		text := fmt.Sprintf("%d from %d to %d at %.1f", o.Part(), o.Start(), o.LastLoss, o.Main().Rate)
		if o.Over {
			text += " over"
		}
		if !o.Sure {
			text += " doubtful"
		}
		if o.Rivals != nil {
			text += fmt.Sprint(" or ", o.Rivals)
		}
		all = append(all, text)
	}
	return strings.Join(all, "; ")
}

func TestFaultsHaveAPartARateAStartAndAnEnd(t *testing.T) {
	const now = bins - 1
	fault := func(part, start, end int, rate float64) Fault {
		return Fault{Part: part, Start: start, End: end, Rate: rate}
	}
	for want, faults := range map[string][]Fault{
		"":                            nil,
		"1 from 20 to 59 at 1.0":      {fault(1, 20, now, 1)},
		"1 from 20 to 30 at 1.0 over": {fault(1, 20, 30, 1)},
		"5 from 20 to 59 at 1.0":      {fault(firstUplink, 20, now, 1)},
		"4 from 20 to 59 at 0.3":      {fault(leaf, 20, now, .3)},
		"2 from 10 to 59 at 0.2":      {fault(2, 10, 30, 1), fault(2, 31, now, .2)},
		"1 from 10 to 15 at 1.0 over; 1 from 40 to 59 at 1.0": {fault(1, 10, 15, 1), fault(1, 40, now, 1)},
		"0 from 10 to 59 at 1.0; 3 from 45 to 59 at 1.0":      {fault(0, 10, now, 1), fault(3, 45, now, 1)},
		"2 from 30 to 59 at 0.2; 6 from 20 to 59 at 1.0":      {fault(6, 20, now, 1), fault(2, 30, now, .2)},
		"1 from 10 to 30 at 1.0 over; 4 from 35 to 59 at 1.0": {fault(1, 10, 30, 1), fault(leaf, 35, now, 1)},
		"1 from 59 to 59 at 1.0 doubtful":                     {fault(1, now, now, 1)}, // a first bin names nothing
	} {
		for seed := range uint64(3) {
			if got := describe(play(seed, faults...).Solve()); got != want {
				t.Errorf("seed %d: %q, not %q", seed, got, want)
			}
		}
	}
}

// In a long bin, a leaf's few dead moments meet the probes of only some ports.
func TestAFaultReachesAcrossAGapToTheLongBinBeyondIt(t *testing.T) {
	const first, last, gap = 10, 40, 3
	withGaps := func(exact int) []Fault {
		p := play(1, Fault{Part: 1, Start: first, End: last, Rate: 1}, Fault{Part: leaf, Start: first + 1, End: last - 1, Rate: 1})
		p.Exact = exact
		silence(p, func(bin int) bool { return bin > first && bin <= first+gap || bin >= last-gap && bin < last })
		return p.Solve().Faults
	}
	ofThePort := func(f Fault) bool { return f.Part == 1 }
	if faults := withGaps(last + 1); len(faults) != 1 || faults[0].Part != leaf {
		t.Errorf("long bins give %+v", faults)
	}
	if faults := withGaps(first); !slices.ContainsFunc(faults, ofThePort) {
		t.Errorf("short bins date the port's losses apart from the leaf's, and give %+v", faults)
	}
}

// silence takes out the probes of some bins, where all flows have lost some.
func silence(p *Problem, silent func(bin int) bool) {
	for _, f := range p.Samples[0].Lossy {
		kept := Flow{ID: f.ID, groups: f.groups}
		for _, s := range f.Samples {
			if !silent(int(s.Bin)) {
				kept.Add(int(s.Bin), int(s.Passed), int(s.Lost))
			}
		}
		*f = kept
	}
}

func TestPartsWithTheSameFlowsAreRivals(t *testing.T) {
	p := play(1, Fault{Part: 1, Start: 20, End: bins - 1, Rate: 1})
	p.Parts = append(p.Parts, p.Parts[1])
	if got := describe(p.Solve()); got != "1 from 20 to 59 at 1.0 or [7]" {
		t.Error(got)
	}
}

func TestFlowsThatStayUnderALeafTellItFromBothItsUplinks(t *testing.T) {
	both := []Fault{{Part: firstUplink, End: bins - 1, Rate: .2}, {Part: firstUplink + 1, End: bins - 1, Rate: .2}}
	if got := describe(play(1, both...).Solve()); got != "5 from 0 to 59 at 0.2; 6 from 0 to 59 at 0.2" {
		t.Error(got)
	}
}

func TestAKnownFaultExplainsItsLosses(t *testing.T) {
	known := Fault{Part: 1, Start: 20, End: bins - 1, Rate: .5}
	p := play(1, known)
	p.Known = []Fault{known}
	if got := describe(p.Solve()); got != "" {
		t.Error(got)
	}
}

func TestARateIsFittedBetweenTheScannedOnes(t *testing.T) {
	for _, rate := range []float64{.017, .055, .17, .45, .8} {
		s := play(2, Fault{Part: leaf, End: bins - 1, Rate: rate}).Solve()
		deviation := math.Sqrt(rate * (1 - rate) / (ports * flowsOfAPort * bins))
		if len(s.Faults) != 1 || math.Abs(s.Faults[0].Rate-rate) > 3*deviation {
			t.Errorf("%g gives %+v", rate, s.Faults)
		}
	}
}

func TestSlightLossThatLastsAfterHeavyLossIsAnOutageOfItsOwn(t *testing.T) {
	const end = 20
	dead := Outage{Faults: []Fault{{Start: 10, End: end, Rate: deadRate}}}
	for next, same := range map[Fault]bool{
		{Start: end + 1, End: end + tailBins, Rate: .01}:     true,
		{Start: end + 1, End: end + tailBins + 1, Rate: .01}: false,
		{Start: end + 1, End: bins - 1, Rate: .2}:            true,
		{Start: end + 2, End: bins - 1, Rate: deadRate}:      false,
	} {
		if dead.goesOnAs(next) != same {
			t.Errorf("%+v is of the same outage: %t", next, !same)
		}
	}
	heavy, slight := Fault{Part: leaf, Start: 10, End: end, Rate: 1}, Fault{Part: leaf, Start: end + 1, End: bins - 1, Rate: .03}
	if got := describe(play(1, heavy, slight).Solve()); got != "4 from 10 to 20 at 1.0 over; 4 from 21 to 59 at 0.0" {
		t.Error(got)
	}
}

func TestAFaultFadesBeforeItIsOver(t *testing.T) {
	const oneLossABin = 1. / flowsOfAPort
	type state struct{ fading, over bool }
	for quiet, want := range map[int]state{0: {}, fadingOdds + 2: {fading: true}, 2 * endOdds: {over: true}} {
		o := play(1, Fault{Part: 1, End: bins - 1 - quiet, Rate: oneLossABin}).Solve().Outages[0]
		if got := (state{o.Fading, o.Over}); got != want {
			t.Errorf("after %d bins with no loss, it is %+v", quiet, got)
		}
	}
}

func TestALeafTakesThePlaceOfAllThatLieWithinIt(t *testing.T) {
	p := play(1, Fault{Part: leaf, Start: 20, End: bins - 1, Rate: .2})
	s := p.newSolver()
	s.setBackground(leastBackground)
	for port := range ports {
		s.take([]Fault{{Part: port, Start: 20, End: bins - 1, Rate: .2}})
	}
	var outages []Outage
	for port := range ports {
		o := s.outagesOf(port)[0]
		s.drop(o.Faults)
		s.describe(&o)
		o.shares, _ = s.sharesOf(o.Flows, fairShare)
		s.take(o.Faults)
		outages = append(outages, o)
	}
	if s.widen(outages, false) || !slices.Equal(outages[0].Rivals, []int{leaf}) {
		t.Errorf("where it may not, the rivals of a port are %v", outages[0].Rivals)
	}
	if !s.widen(outages, true) || !slices.Equal(s.faultyParts(), []int{leaf}) {
		t.Errorf("the faulty parts are %v", s.faultyParts())
	}
}

func TestAShortTailDoesNotMakeADeadPartLossy(t *testing.T) {
	dead := Fault{Start: 10, End: 30, Rate: deadRate}
	for end, want := range map[int]float64{35: deadRate, 45: .5} {
		o := Outage{Faults: []Fault{dead, {Start: 31, End: end, Rate: .5}}}
		if got := o.Main().Rate; got != want {
			t.Errorf("with a tail until bin %d, the rate is %g", end, got)
		}
	}
}

func TestLogAddIsExactToFiveDigits(t *testing.T) {
	for gap := 0.0; gap < 20; gap += 0.01 {
		if got, want := logAdd(-gap, 0), math.Log1p(math.Exp(-gap)); math.Abs(got-want) > 2e-5 {
			t.Fatalf("at %g it is %g, for %g", gap, got, want)
		}
	}
	if logAdd(math.Inf(-1), 1) != 1 || !math.IsInf(logAdd(math.Inf(-1), math.Inf(-1)), -1) {
		t.Error("no chance at all is not 0")
	}
}

func TestOnlyTheRestOfALeafClearsIt(t *testing.T) {
	for lossy, want := range map[int]bool{1: false, 2: false, ports: true} {
		var members []Fault
		for port := range lossy {
			members = append(members, Fault{Part: port, Start: 0, End: bins - 1, Rate: .02})
		}
		wide := Fault{Part: leaf, Start: 0, End: bins - 1, Rate: .02}
		if got := play(1, members...).newSolver().fills(members, wide); got != want {
			t.Errorf("that %d lossy ports of %d fill their leaf is %t", lossy, ports, got)
		}
	}
}

func TestAFaultThatTheScanLetsGoOnEndsSooner(t *testing.T) {
	for end, want := range map[int]int{14: 14, bins - 1: bins - 1} {
		s := play(1, Fault{Part: 1, Start: 0, End: end, Rate: .3}).newSolver()
		s.setBackground(leastBackground)
		p := s.endSooner(s.rescore(1, []Fault{{Part: 1, Start: 0, End: bins - 1, Rate: .3}}))
		if len(p.faults) != 1 || p.faults[0].End != want {
			t.Errorf("a fault that lasts to bin %d comes out as %v", end, p.faults)
		}
	}
}

func TestTheBackgroundIsNotTakenFromALuckySample(t *testing.T) {
	const leaves, probesOfALeaf, lossesOfALeaf = 32, 4000, 4
	all := &Group{Clean: []Clean{{Passed: leaves * probesOfALeaf}}}
	p := &Problem{Bins: 1, Samples: []*Group{all}}
	for leaf := range leaves {
		g := &Group{Clean: []Clean{{Passed: probesOfALeaf}}}
		for range min(leaf, 1) * lossesOfALeaf { // the first has none, as happens in one such fleet of two
			f := new(Flow)
			f.Add(0, 0, 1)
			g.AddLossy(f)
			all.AddLossy(f)
		}
		p.Samples = append(p.Samples, g)
	}
	if got := p.newSolver().estimateBackground(); got != mostBackground {
		t.Errorf("a loss of 0.1%% is taken for %g", got)
	}
}

func TestADeadPartTakesNoLossesFromTheBackgroundUnlessTheirFlowsCrossIt(t *testing.T) {
	for passed, want := range map[int]float64{0: leastBackground, 20: mostBackground} {
		all := &Group{Clean: []Clean{{Passed: 100_000}, {}, {}}}
		for range 100 {
			f := new(Flow)
			f.Add(1, passed, 1)
			all.AddLossy(f)
		}
		oneOfFour := Part{Modes: []Mode{{{all, .25}}}}
		s := (&Problem{Bins: 3, Samples: []*Group{all}, Parts: []Part{oneOfFour}}).newSolver()
		s.setBackground(mostBackground)
		s.attach(s.fit(Fault{End: 2, Rate: deadRate}))
		if got := s.estimateBackground(); got != want {
			t.Errorf("with flows that pass %d probes and lose one, it is %g", passed, got)
		}
	}
}
