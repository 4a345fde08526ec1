//go:build accuracy

package timeline

import (
	"flag"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

// The locator is developed on seeds below eight million. The published figures are from the default,
// which must move on whenever the model has been changed for what its timelines showed.
var (
	count     = flag.Int("timelines", 1000, "how many timelines to play")
	firstSeed = flag.Uint64("seed", 8_000_000, "the seed of the first")
	mostNodes = flag.Int("nodes", 128, "the size of the largest made-up fleet")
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
	for what, findings := range map[string][]string{"WRONG": s.Wrong, "REVIVED": s.Revived, "STRAY": s.Stray} {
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

func TestRealAgents(t *testing.T) {
	benchmark(t, func(t *testing.T, seed uint64) (score *Score) {
		synctest.Test(t, func(t *testing.T) { score = DrawForAgents(seed).PlayWithAgents(t.Context()) })
		return score
	})
}
