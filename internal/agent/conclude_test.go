package agent

import (
	"testing"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// With cables swapped between two planes, the old passes and the new make a full mesh.
func TestAnUndecidedCellKeepsItsPassOnlyWhileNoOtherRevives(t *testing.T) {
	for other, want := range map[classify.Result]classify.Result{classify.Pass: classify.Pass, classify.Fail: classify.Unknown} {
		rails, hub := make([]snapshot.Rail, 2), probe.NewHub(nil)
		r := &remote{advert: &snapshot.Advert{Rails: rails}, sheets: map[classify.Method]*sheet{}}
		s := r.sheet(probe.NewUDP(hub, 0), len(rails))
		trial := newTrial(r, s, probe.Class{}, 0)
		trial.local, trial.seen = rails, make([]sighting, len(s.cells))
		for k := range s.cells {
			s.cells[k].probed, s.cells[k].result = true, classify.Pass
			trial.seen[k] = sighting{passes: 1, fresh: true}
		}
		trial.seen[0], s.cells[1].result = sighting{silent: true}, other

		if _, undecided := trial.conclude(hub, rails); !undecided || s.cells[0].result != want {
			t.Errorf("beside a cell that was %s: %s, undecided %t", other, s.cells[0].result, undecided)
		}
	}
}
