package diagnose

import (
	"testing"
	"time"

	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/sim/synthetic"
)

// A dead spine takes all of a flow or nothing. One that seems to lose only some of its probes would speak against the node that restarted.
func TestAFlowIsAnotherOneAfterARenewal(t *testing.T) {
	const restart = 2 * time.Minute
	c := synthetic.Small(1, 1)
	c.Groups, c.Size, c.HashesQueuePairs = 2, 3, true
	c.Faults = []synthetic.Fault{{Part: synthetic.Part{Kind: synthetic.Spine}, Loss: 1}}
	c.Pauses = []synthetic.Pause{
		{Node: 1, Start: restart, End: restart + time.Second, Restarts: true},
		{Node: 1, Start: 2 * restart, End: 2*restart + time.Second, Restarts: true},
	}
	// By the last of these, the counts from before and after each restart have been merged.
	for _, at := range []time.Duration{restart + time.Minute, 2*restart + time.Minute, 12 * time.Minute} {
		lossy := Open(c.Reading(at), nil).Diagnose().small.spines.all.Lossy
		mixed := map[*locate.Flow]bool{}
		for _, f := range lossy {
			for _, sample := range f.Samples {
				if sample.Passed > 0 {
					mixed[f] = true
				}
			}
		}
		if len(lossy) == 0 || len(mixed) > 0 {
			t.Errorf("after %s, %d of %d losing flows have passed probes too", at, len(mixed), len(lossy))
		}
	}
}
