package measure

import (
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/node/probe"
)

func TestEveryPortGetsItsQuotaAndThenNoMore(t *testing.T) {
	onBench(t, false, func(b *bench) {
		const quota = 1000
		b.lose(func(probe.Probe) bool { return false })
		carried := func() (ours, theirs map[int]int, all int) {
			ours, theirs = map[int]int{}, map[int]int{}
			for rail := range 3 {
				ours[rail], _ = b.logged(flows.Small, func(cell classify.Pair, _ int) bool { return cell.Src == rail })
				theirs[rail], _ = b.logged(flows.Small, func(cell classify.Pair, _ int) bool { return cell.Dst == rail })
				all += ours[rail]
			}
			return ours, theirs, all
		}
		b.Flows.SetQuota(quota)
		for range 30 {
			b.round()
		}
		ours, theirs, before := carried()
		for rail := range 3 {
			if ours[rail] < quota || theirs[rail] < quota {
				t.Errorf("our ports have carried %v, and the peer's %v", ours, theirs)
			}
		}
		b.round()
		if _, _, after := carried(); after-before > 30 {
			t.Errorf("a round still sends %d probes", after-before)
		}
	})
}
