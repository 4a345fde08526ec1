package fleet

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/railscope/railscope/internal/sim/synthetic"
	"github.com/railscope/railscope/internal/snapshot"
)

// BenchmarkUpdate times a reading of a fleet that is being followed, without HTTP. It has 50 faults for every 16,384 nodes.
func BenchmarkUpdate(b *testing.B) {
	const nodes, faults, age, every = 2048, 7, 6 * time.Minute, 5 * time.Second
	c := synthetic.Troubled(nodes, faults, age-3*time.Minute)
	// The reader's clock is the real one, and moves far less than the nodes'. Its skew follows them, and the evidence is always the same.
	player, answers, at := c.Play(time.Unix(1_800_000_000, 0)), make([]*snapshot.Evidence, nodes), age
	var addresses []string
	for n := range nodes {
		addresses = append(addresses, strconv.Itoa(n))
	}
	advance := func() {
		for n, last := range answers {
			var since snapshot.Cursor
			if last != nil {
				since = snapshot.Cursor{Process: last.Process, Revision: last.Flows.Revision}
			}
			answers[n] = player.Evidence(n, at, since)
		}
		at += every
	}
	w := &Watcher{Addresses: func() []string { return addresses }, Every: every}
	w.Fetch = func(_ context.Context, address string, _ snapshot.Cursor) (*snapshot.Evidence, error) {
		n, err := strconv.Atoi(address)
		return answers[n], err
	}
	advance()
	w.Update(b.Context())
	for b.Loop() {
		b.StopTimer()
		advance()
		b.StartTimer()
		w.Update(b.Context())
	}
	if found := w.Latest().Findings; len(found) != faults {
		b.Errorf("%d faults give %+v", faults, found)
	}
}
