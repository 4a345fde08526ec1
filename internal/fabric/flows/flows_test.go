package flows

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const interval = 5 * time.Second

func TestARoundOfASoundFabricIsOneRun(t *testing.T) {
	var probes []Probe
	for flow := range uint16(64) {
		probes = append(probes, Probe{Flow: 191 - flow})
	}
	if runs := RunsOf(probes); !slices.Equal(runs, Runs{{128, 64, 1, 0}}) {
		t.Error(runs)
	}
	if runs := RunsOf(append(probes, Probe{130, true})); !slices.Equal(runs, Runs{{128, 2, 1, 0}, {130, 1, 2, 1}, {131, 61, 1, 0}}) {
		t.Error(runs)
	}
}

func TestPeriodsTileThePastAndOnlyEverGrow(t *testing.T) {
	for now := Time(1_800_000_000_000); now < 1_800_000_400_000; now += 7919 {
		scale, count := Scale{now, interval}, 0
		for at := scale.Oldest(); at <= now; count++ {
			period, exact := scale.Period(at)
			later, _ := Scale{now + 1000, interval}.Period(at)
			if count > 0 && period.From != at || later.From > period.From || later.To < period.To {
				t.Fatalf("at %d, the period of %d is %v, and a second later %v", now, at, period, later)
			}
			if now.Sub(at) <= ExactIntervals*interval && !exact {
				t.Fatalf("at %d, %d is merged", now, at)
			}
			at = period.To + 1
		}
		if count > 120 {
			t.Errorf("there are %d periods", count)
		}
	}
}

func TestCoarseningKeepsEveryCountUntilItIsForgotten(t *testing.T) {
	const flowCount, rounds = 48, 2 * MemoryIntervals
	random := rand.New(rand.NewPCG(1, 2))
	var exact, coarse Series
	var now Time
	for round := range rounds {
		now = Time(1_800_000_000_000).Add(time.Duration(round) * interval)
		probes := make([]Probe, 20)
		for i := range probes {
			probes[i] = Probe{uint16(random.IntN(flowCount)), random.IntN(5) == 0}
		}
		b := Burst{Span: Span{now, now}, Runs: RunsOf(probes)}
		exact, coarse = append(exact, b), append(coarse, b).Coarsen(Scale{now, interval})
	}
	if age := now.Sub(coarse[0].From); len(coarse) > 45 || age < MemoryIntervals*interval || age > 36*time.Minute {
		t.Errorf("%d bursts, the first %s old", len(coarse), age)
	}
	for _, b := range coarse {
		for flow := range flowCount {
			one := func(other int) bool { return other == flow }
			sent, lost := coarse.Count(b.Span, one)
			if wantSent, wantLost := exact.Count(b.Span, one); sent != wantSent || lost != wantLost {
				t.Fatalf("in %v, flow %d has lost %d of %d, not %d of %d", b.Span, flow, lost, sent, wantLost, wantSent)
			}
		}
	}
}

func TestAClockIsMovedOnlyAsFarAsItMustBe(t *testing.T) {
	asked := time.Unix(1000, 0)
	for own, want := range map[Time]time.Duration{1_000_500: 0, 940_000: time.Minute, 1_061_000: -time.Minute} {
		r := Report{Time: own}
		r.Align(asked, asked.Add(time.Second))
		if r.Skew != want {
			t.Errorf("%d gets %s", own, r.Skew)
		}
	}
}

func TestAnUpdateCannotCountATimeTwice(t *testing.T) {
	at := func(times ...Time) *Report {
		p := Peer{Name: "a", Rows: 1, Columns: 1, Series: map[Kind]Series{}}
		for _, when := range times {
			p.Series[Small] = append(p.Series[Small], Burst{Span: Span{when, when}, Runs: Runs{{0, 1, 1, 0}}})
		}
		return &Report{Time: 9000, Peers: []Peer{p}}
	}
	if whole, err := at(1000, 2000).Extend(at(3000), interval); err != nil || len(whole.Peers[0].Series[Small]) != 3 {
		t.Errorf("%+v, %v", whole, err)
	}
	if _, err := at(1000, 2000).Extend(at(1000), interval); err == nil {
		t.Error("an older burst is taken")
	}
}

func FuzzRuns(f *testing.F) {
	f.Add([]byte("AQEJCQ"))
	f.Add([]byte("gAFAAQAAAQIB"))
	f.Fuzz(func(t *testing.T, text []byte) {
		var runs, again Runs
		if runs.UnmarshalText(text) != nil {
			return
		}
		text, _ = runs.MarshalText()
		if err := again.UnmarshalText(text); err != nil || !slices.Equal(runs, again) {
			t.Errorf("%v comes back as %v: %v", runs, again, err)
		}
	})
}
