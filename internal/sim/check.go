package sim

import (
	"context"
	"sync"

	"github.com/railscope/railscope/internal/node/agent"
	"github.com/railscope/railscope/internal/snapshot"
)

// Check measures on every node at once, as the nodes of a rendezvous do.
func (f *Fabric) Check() *snapshot.Run {
	run := &snapshot.Run{Version: snapshot.RunVersion, Source: snapshot.Railscope, Nodes: make([]snapshot.NodeRun, f.Nodes)}
	var open, done sync.WaitGroup
	open.Add(f.Nodes)
	done.Add(f.Nodes)
	for i := range f.Nodes {
		f.Node(i).Launch(Options{}, func(ctx context.Context, a *agent.Agent) {
			a.Open(ctx)
			open.Done()
			open.Wait()
			a.Survey(ctx, func(string) {})
			run.Nodes[i] = a.Surveyed()
			done.Done()
			<-ctx.Done()
			a.Close()
		})
		defer f.Node(i).Stop()
	}
	done.Wait()
	return run
}
