package measure

import (
	"context"
	"testing"

	"github.com/railscope/railscope/internal/snapshot"
)

func TestAnInterruptedCallIsNoFaultOfThePeer(t *testing.T) {
	onBench(t, false, func(b *bench) {
		ctx, interrupt := context.WithCancel(b.t.Context())
		b.Fetch = func(call context.Context, _ string, _ uint64) (*snapshot.Advert, error) {
			interrupt()
			return nil, call.Err()
		}
		b.Refresh(ctx, b.Peers)
		if !b.Peers[0].Live() {
			t.Error(b.Peers[0].Err)
		}
	})
}
