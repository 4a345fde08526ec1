package diagnose

import (
	"testing"
	"time"

	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/fabric/locate"
)

func TestTheLocatorHasRoomForEveryBin(t *testing.T) {
	for _, interval := range []time.Duration{time.Millisecond, 7 * time.Millisecond, 5 * time.Second, 24 * time.Hour} {
		for phase := range time.Duration(300) {
			now := flows.Time(1_800_000_000_000).Add(phase * interval / 4)
			if bins := len(newClock(flows.Scale{Now: now, Interval: interval}, 0).bins); bins > locate.MostBins {
				t.Fatalf("an interval of %s gives %d bins", interval, bins)
			}
		}
	}
}
