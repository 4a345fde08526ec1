//go:build accuracy

package timeline

import (
	"flag"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/sim/synthetic"
)

// The locator has been developed on the seeds below the default, which must
// move on whenever the model has been changed for what its timelines showed.
var (
	count     = flag.Int("timelines", 1000, "how many timelines to play")
	firstSeed = flag.Uint64("seed", 8_900_000, "the seed of the first")
	mostNodes = flag.Int("nodes", 24, "the size of the largest made-up fleet")
	explain   = flag.Bool("explain", false, "describe each timeline with a fault that is never named")
)

func benchmark(t *testing.T, play func(t *testing.T, seed uint64) *Score) {
	t.Helper()
	scores := make([]*Score, *count)
	var next atomic.Int64
	t.Run("play", func(t *testing.T) {
		for range runtime.GOMAXPROCS(0) {
			t.Run("worker", func(t *testing.T) {
				t.Parallel()
				for i := next.Add(1) - 1; i < int64(*count); i = next.Add(1) - 1 {
					scores[i] = play(t, *firstSeed+uint64(i))
					describe(t, scores[i])
				}
			})
		}
	})
	t.Log("\n" + Summary(scores))
	wrong := 0
	for _, s := range scores {
		wrong += min(1, len(s.Wrong))
	}
	const oneIn = 1000
	if wrong > (len(scores)+oneIn-1)/oneIn {
		t.Errorf("a sound part is named in %d timelines of %d", wrong, len(scores))
	}
}

func describe(t *testing.T, s *Score) {
	t.Helper()
	mistakes := map[string][]string{"WRONG": s.Wrong, "REVIVED": s.Revived, "STRAY": s.Stray, "SILENT": s.Silent, "SPLIT": s.Split}
	for what, findings := range mistakes {
		if len(findings) > 0 {
			t.Logf("%s %d times, first %s\n\t%s", what, len(findings), findings[0], s.Timeline)
		}
	}
	if *explain && s.Missed() != nil {
		t.Logf("MISSED %v\n\t%s", s.Missed(), s.Timeline)
	}
}

func TestMadeUpEvidence(t *testing.T) {
	benchmark(t, func(_ *testing.T, seed uint64) *Score { return Draw(seed, *mostNodes).Play() })
}

// TestSmallFleets has leaves with as few as two ports, where next to no flow tells a port from its leaf.
func TestSmallFleets(t *testing.T) {
	benchmark(t, func(_ *testing.T, seed uint64) *Score { return DrawSmall(seed).Play() })
}

func TestSiblings(t *testing.T) {
	benchmark(t, func(_ *testing.T, seed uint64) *Score { return DrawSiblings(seed).Play() })
}

// TestNoisyFleets are the small ones, with as much background loss as the model allows a sound path.
func TestNoisyFleets(t *testing.T) {
	benchmark(t, func(_ *testing.T, seed uint64) *Score {
		timeline := DrawSmall(seed)
		timeline.Background = 1e-3
		return timeline.Play()
	})
}

func TestDetours(t *testing.T) {
	benchmark(t, func(_ *testing.T, seed uint64) *Score { return DrawDetours(seed).Play() })
}

func TestRestarts(t *testing.T) {
	benchmark(t, func(_ *testing.T, seed uint64) *Score { return DrawRestarts(seed).Play() })
}

func TestClocks(t *testing.T) {
	benchmark(t, func(_ *testing.T, seed uint64) *Score { return DrawClocks(seed).Play() })
}

func TestBlips(t *testing.T) {
	benchmark(t, func(_ *testing.T, seed uint64) *Score { return DrawBlips(seed).Play() })
}

func TestRealAgents(t *testing.T) {
	benchmark(t, func(t *testing.T, seed uint64) (score *Score) {
		synctest.Test(t, func(t *testing.T) { score = DrawSmall(seed).PlayWithAgents(t.Context()) })
		return score
	})
}

// TestServed follows each timeline with the service, which remembers the map and its episodes.
func TestServed(t *testing.T) {
	benchmark(t, func(t *testing.T, seed uint64) (score *Score) {
		synctest.Test(t, func(t *testing.T) { score = Draw(seed, *mostNodes).Serve(t.Context(), Length) })
		return score
	})
}

// TestSoaks lasts long enough for the first faults to be seen only in the coarsest counts.
func TestSoaks(t *testing.T) {
	const length = 35 * time.Minute
	benchmark(t, func(t *testing.T, seed uint64) (score *Score) {
		synctest.Test(t, func(t *testing.T) { score = DrawSoak(seed, length).Serve(t.Context(), length) })
		return score
	})
}

// wideFabric returns one with up to 32 uplinks a leaf, and as many nodes under each.
func wideFabric(random *rand.Rand, seed uint64) *synthetic.Clos {
	uplinks := pick(random, 4, 8, 16, 32)
	c := &synthetic.Clos{
		Groups: 2, Size: uplinks, Rails: 4, Spines: uplinks, Pods: 1, Cores: 1, Background: 1e-5, Seed: seed,
		Answers: pick(random, synthetic.FromTheWayIn, synthetic.FromALoopback), Resilient: random.IntN(4) == 0,
	}
	if uplinks <= 8 && random.IntN(2) == 0 {
		c.Groups, c.Pods, c.Cores, c.Parallel = 4, 2, 2, random.IntN(4) == 0
	}
	return c
}

// TestWithdrawals takes a link or a spine out of one fleet in ten.
func TestWithdrawals(t *testing.T) {
	const start, target, every = 2 * time.Minute, 10 * time.Minute, 15 * time.Second
	times := map[int][]time.Duration{}
	for seed := *firstSeed; seed < *firstSeed+uint64(*count/10); seed++ {
		random := rand.New(rand.NewPCG(seed, 5))
		c := wideFabric(random, seed)
		part := pick(random, c.Parts(pick(random, synthetic.Uplink, synthetic.Uplink, synthetic.Spine))...)
		c.Faults = []synthetic.Fault{{Part: part, Loss: 1, Start: start, Routed: true}}
		score, player, at := newScore(Timeline{c}), c.Play(time.Unix(1_800_000_000, 0)), start
		for score.Missed() != nil && at < start+target {
			at += every
			f := diagnose.Reading(player.Reading(at))
			score.add(at, f, func(p classify.Part) string { return c.TrueName(f, p) })
		}
		if score.Missed() != nil || score.Wrong != nil {
			t.Errorf("%s\nmisses %v, and names %q", score.Timeline, score.Missed(), score.Wrong)
		}
		times[c.Spines] = append(times[c.Spines], at-start)
	}
	for _, uplinks := range slices.Sorted(maps.Keys(times)) {
		all := slices.Sorted(slices.Values(times[uplinks]))
		t.Logf("%d uplinks: %d fleets, named after %s in the median, and %s at most", uplinks, len(all), all[len(all)/2], all[len(all)-1])
	}
}

// TestSoundFleets reads each while it is being mapped, when it has been, and after routine traces.
func TestSoundFleets(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+uint64(*count); seed++ {
		c := wideFabric(rand.New(rand.NewPCG(seed, 6)), seed)
		player := c.Play(time.Unix(1_800_000_000, 0))
		for _, at := range []time.Duration{25 * time.Second, 70 * time.Second, 3 * time.Minute} {
			if f := diagnose.Reading(player.Reading(at)); len(f.Findings) > 0 {
				t.Errorf("%s\nhas %+v after %s", Timeline{c}, f.Findings, at)
			}
		}
	}
}
