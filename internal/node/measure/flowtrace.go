package measure

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/railscope/railscope/internal/node/flowlog"
	"github.com/railscope/railscope/internal/node/probe"
)

// retraceEvery is how often each rail traces one of its sound flows again.
const retraceEvery = 30 * time.Second

// TraceFlows traces the probes' own flows until ctx ends: at most one a second on each rail, as
// routers answer no more, and the losing ones first.
func (pr *Prober) TraceFlows(ctx context.Context) {
	var refreshed time.Time
	random := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	for step := 0; ctx.Err() == nil; step++ {
		began, refresh := time.Now(), time.Since(refreshed) > retraceEvery
		traces := pr.Flows.NextTraces(pr.Clock.At(began), step, refresh, random)
		var tracing sync.WaitGroup
		for _, t := range traces {
			tracing.Go(func() { pr.traceFlow(ctx, t) })
		}
		tracing.Wait()
		if refresh {
			refreshed = began
		}
		pause := briskPace
		if len(traces) == 0 {
			pause = max(pr.Flows.Interval(), briskPace)
		} else if pr.Tracer.brisk() { // the two share what the routers allow
			pause *= 2
		}
		Sleep(ctx, pause-time.Since(began))
	}
}

func (pr *Prober) traceFlow(ctx context.Context, t flowlog.Trace) {
	f, logged := (*pr.traceTargets.Load())[t.Peer]
	if !logged {
		return
	}
	src, dst := t.Cell/len(f.advert.Rails), t.Cell%len(f.advert.Rails)
	target := probe.FlowTarget{Src: &f.local[src], Dst: &f.advert.Rails[dst], Way: t.Way, Class: f.class, Routers: t.Hops - 1}
	target.OwnLeaf = pr.sockets.due(target.Src)
	answers := f.matrix.method.Method.(probe.FlowTracer).TraceFlow(ctx, target)
	switch {
	case ctx.Err() != nil:
	case len(answers.Routers) == 0:
		t.Found(nil, pr.Clock.Now())
	default:
		t.Interfaces = answers.Interfaces[1:]
		t.Found(answers.Routers[1:], pr.Clock.Now())
		pr.sockets.note(target.Src, answers)
	}
}
