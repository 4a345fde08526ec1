package measure

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

func TestFlowsAreCountedByTheirWayOut(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.lose(func(p probe.Probe) bool { return on(0, 1)(p) && p.Flow.Out() == 5 })
		for range 2 * probe.Ways {
			b.round()
		}
		losing := 0
		for _, c := range b.Flows.Cells() {
			for _, f := range c.Flows {
				if all := f.Small[snapshot.Long]; all.Lost() > 0 {
					if losing++; c.Src != 0 || c.Dst != 1 || all.Lost() != all.Sent() || f.FirstLoss <= f.LastLoss {
						t.Errorf("cell %d,%d has %+v", c.Src, c.Dst, f)
					}
				} else if f.Count < probe.Ways-1 || f.Small[snapshot.Short].Sent() >= all.Sent() {
					t.Errorf("cell %d,%d sums up its sound flows as %+v", c.Src, c.Dst, f)
				}
			}
		}
		if losing != 1 {
			t.Errorf("%d flows have lost probes", losing)
		}
	})
}

func TestTheLossOfALargeProbeIsCounted(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.lose(func(p probe.Probe) bool { return p.Size > 0 })
		for range 4 {
			b.round()
		}
		var small, large snapshot.Losses
		for _, c := range b.Flows.Cells() {
			for _, f := range c.Flows {
				if f.EarliestLoss[snapshot.Long] > f.FirstLoss {
					t.Errorf("a loss is dated too early: %+v", f)
				}
				small, large = small.Add(f.Small[snapshot.Short]), large.Add(f.Large[snapshot.Short])
			}
		}
		if small.Lost() > 0 || large.Lost() < 9 || large.Lost() != large.Sent() {
			t.Errorf("small probes: %v, large ones: %v", small, large)
		}
	})
}

func TestAPathOutlivesSilenceButNoChange(t *testing.T) {
	a, b, c, silent := netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("10.0.0.2"), netip.MustParseAddr("10.0.0.3"), netip.Addr{}
	var f flow
	for i, step := range []struct {
		traced, want []netip.Addr
		reached      int32
	}{
		{[]netip.Addr{silent, silent}, nil, 0},
		{[]netip.Addr{a, b}, []netip.Addr{a, b}, 2},
		{[]netip.Addr{a, silent}, []netip.Addr{a, b}, 1},
		{nil, []netip.Addr{a, b}, 0},
		{[]netip.Addr{c, silent}, []netip.Addr{c, silent}, 1},
	} {
		if f.setPath(step.traced, 1); !slices.Equal(f.path, step.want) || f.reached != step.reached {
			t.Errorf("step %d: %v, reached %d", i, f.path, f.reached)
		}
	}
}
