package measure

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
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

// sumFlows adds up the flows of one cell.
func sumFlows(cells []snapshot.CellFlows, src, dst int) (sum snapshot.Flow, ip snapshot.Losses) {
	for _, c := range cells {
		for i := 0; i < len(c.Flows) && c.Src == src && c.Dst == dst; i++ {
			f := c.Flows[i]
			sum.Small[snapshot.Long], sum.Repeats, ip = sum.Small[snapshot.Long].Add(f.Small[snapshot.Long]), sum.Repeats.Add(f.Repeats), c.IP
			sum.Outages, sum.PartialLosses = sum.Outages+f.Outages, sum.PartialLosses+f.PartialLosses
		}
	}
	return sum, ip
}

func TestAFlowThatComesAndGoesIsToldFromOneThatLosesAtRandom(t *testing.T) {
	for _, flapping := range []bool{true, false} {
		onBench(t, false, func(b *bench) {
			round, probes := 0, 0
			b.lose(func(p probe.Probe) bool {
				if !on(0, 1)(p) || p.Flow.Out() > 7 {
					return false
				}
				probes++
				return flapping && round%3 == 0 || !flapping && probes%3 == 0
			})
			for ; round < 30; round++ {
				b.round()
			}
			f, _ := sumFlows(b.Flows.Cells(), 0, 1)
			if f.Repeats.Lost() == 0 || f.Outages > f.PartialLosses != flapping || b.Flows.PartialLosses() != f.Small[snapshot.Long].Lost() {
				t.Errorf("flapping %t: %+v, and %d losses in all", flapping, f, b.Flows.PartialLosses())
			}
		})
	}
}

func TestALostEchoCountsAgainstTheFlowBackForHalfAnHour(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.script = func(method classify.Method, p probe.Probe) fate {
			return map[bool]fate{true: unechoed}[method == classify.UD && on(0, 1)(p) && p.Size == 0 && p.Flow.Back() == 5]
		}
		for range probe.Ways + 1 {
			b.round()
		}
		b.lose(func(probe.Probe) bool { return false })
		for range 2 * snapshot.Medium.Intervals() {
			b.round()
		}
		out, _ := sumFlows(b.Flows.Cells(), 0, 1)
		back, _ := sumFlows(b.Flows.Echoes("us")[b.peer.Name()], 1, 0)
		if out.Small[snapshot.Long].Lost() != 0 || back.Small[snapshot.Long].Lost() == 0 || back.Small[snapshot.Long].Sent() != out.Small[snapshot.Long].Sent() {
			t.Errorf("out: %v, back: %v", out.Small, back.Small)
		}
	})
}

func TestACellThatLosesRDMASaysWhatUDPDoes(t *testing.T) {
	onBench(t, false, func(b *bench) {
		b.script = func(method classify.Method, p probe.Probe) fate {
			return map[bool]fate{true: lost}[method == classify.UD && on(0, 1)(p)]
		}
		for range 4 {
			b.round()
		}
		if f, ip := sumFlows(b.Flows.Cells(), 0, 1); f.Small[snapshot.Long].Lost() == 0 || ip.Sent() == 0 || ip.Lost() > 0 {
			t.Errorf("ud: %v, udp: %v", f.Small, ip)
		}
	})
}
