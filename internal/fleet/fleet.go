// Package fleet reads the evidence of many nodes, and has it classified. It stores nothing,
// so a second copy gives the same answer.
package fleet

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric"
	"github.com/railscope/railscope/internal/peer"
	"github.com/railscope/railscope/internal/sanitize"
	"github.com/railscope/railscope/internal/snapshot"
)

// Reader reads a fleet.
type Reader struct {
	Fetch  func(ctx context.Context, address string) (*snapshot.Evidence, error)
	Expect classify.Verdict
	Names  fabric.Names
	// Progress, if set, is told how many nodes have answered or failed to. Calls may overlap.
	Progress func(done, all int)
}

// Read asks the exporters at the addresses. One that does not answer stops nothing.
func (r Reader) Read(ctx context.Context, addresses []string) *snapshot.Fleet {
	// A rack that is switched off holds as many readers until they time out.
	const readers = 256
	evidence, errs := make([]*snapshot.Evidence, len(addresses)), make([]error, len(addresses))
	var next, done atomic.Int64
	var reading sync.WaitGroup
	for range min(readers, len(addresses)) {
		reading.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(addresses); i = int(next.Add(1)) - 1 {
				if evidence[i], errs[i] = r.Fetch(ctx, addresses[i]); r.Progress != nil {
					r.Progress(int(done.Add(1)), len(addresses))
				}
			}
		})
	}
	reading.Wait()

	in := fabric.Input{Time: time.Now(), Expect: r.Expect, Names: r.Names}
	seen := map[string]bool{}
	for i, e := range evidence {
		switch {
		case errs[i] != nil:
			in.Silent = append(in.Silent, fabric.Silent{Name: peer.Host(addresses[i]), Error: sanitize.Text(errs[i].Error(), 200)})
		case !seen[e.Node]: // a node may be listed under several addresses
			seen[e.Node], in.Nodes = true, append(in.Nodes, e)
		}
	}
	return fabric.Classify(in)
}
