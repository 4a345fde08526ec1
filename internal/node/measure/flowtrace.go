package measure

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	// TracedFlows is how many flows of each rail are traced while they lose nothing. They give
	// the map, and the paths that a dead switch would no longer show.
	TracedFlows = 32
	// retraceEvery is how often one of those is traced again, on each rail.
	retraceEvery = 30 * time.Second
	// contrastEvery is in steps.
	contrastEvery = 3
	// mostRouters is the length of a path through three tiers.
	mostRouters = 5
)

// A flowJob is one flow to trace.
type flowJob struct {
	peer    *peerFlows
	index   int
	urgency urgency
}

type urgency int

const (
	routine urgency = iota
	uncharted
	stillLosing
	newlyLosing
	// knownAndLosing comes first: where the trace of a known path now stops tells a dead switch from its links.
	knownAndLosing
	// contrast is a flow that loses nothing, whose turn it is. Without any, a fault leaves no time to map what is sound.
	contrast
)

// TraceFlows traces the probes' own flows until ctx ends: at most one a second on each rail, as
// routers answer no more, and the losing ones first.
func (pr *Prober) TraceFlows(ctx context.Context) {
	var refreshed time.Time
	for step := 0; ctx.Err() == nil; step++ {
		began, refresh := time.Now(), time.Since(refreshed) > retraceEvery
		jobs := pr.Flows.nextJobs(step, refresh)
		var tracing sync.WaitGroup
		for _, job := range jobs {
			tracing.Go(func() { pr.Flows.trace(ctx, job) })
		}
		if tracing.Wait(); refresh {
			refreshed = began
		}
		pause := briskPace
		if len(jobs) == 0 {
			pause = max(pr.Flows.interval, briskPace)
		} else if pr.Tracer.brisk() { // the two share what the routers allow
			pause *= 2
		}
		Sleep(ctx, pause-time.Since(began))
	}
}

// nextJobs returns the best job of each rail that has one.
func (l *FlowLog) nextJobs(step int, refresh bool) map[int]flowJob {
	l.mu.Lock()
	defer l.mu.Unlock()
	var traced [snapshot.MaxRails]int
	for job := range l.traceable {
		if f := job.flow(); f.traced != 0 && f.lastArrival > f.lastLoss {
			traced[job.cell().Src]++
		}
	}
	best, now := map[int]flowJob{}, l.moment(time.Now())
	for job := range l.traceable {
		rail := job.cell().Src
		if job.urgency = l.urgencyOf(job.flow(), now); job.urgency == uncharted && traced[rail] >= TracedFlows || job.urgency == routine && !refresh {
			continue
		}
		if job.urgency == uncharted && step%contrastEvery == 0 {
			job.urgency = contrast
		}
		if known, ok := best[rail]; !ok || job.before(known, step) {
			best[rail] = job
		}
	}
	return best
}

// traceable yields the flows that leave their leaf.
func (l *FlowLog) traceable(yield func(flowJob) bool) {
	for _, p := range l.peers {
		_, can := p.matrix.method.Method.(probe.FlowTracer)
		for k, c := range p.cells {
			for way := 0; way < probe.Ways && can && c.probed && c.hops > 2 && c.hops <= mostRouters+1; way++ {
				if !yield(flowJob{peer: p, index: k*probe.Ways + way}) {
					return
				}
			}
		}
	}
}

func (l *FlowLog) urgencyOf(f *flow, now moment) urgency {
	lostWithin := func(w snapshot.Window) bool { return f.lastLoss.within(l.length(w), now) }
	switch newly := lostWithin(snapshot.Long) && f.traced < f.firstLoss; {
	case newly && f.path != nil:
		return knownAndLosing
	case newly, f.traced == 0 && f.lastRewrite != 0:
		return newlyLosing
	case lostWithin(snapshot.Short) && !f.traced.within(l.length(snapshot.Medium), now):
		return stillLosing
	case f.traced == 0:
		return uncharted
	default:
		return routine
	}
}

func (j flowJob) flow() *flow    { return &j.peer.flows[j.index] }
func (j flowJob) cell() flowCell { return j.peer.cells[j.index/probe.Ways] }

// before prefers the urgent job, then the one traced longer ago, and else spreads the traces over the cells.
func (j flowJob) before(o flowJob, step int) bool {
	if j.urgency != o.urgency {
		return j.urgency > o.urgency
	}
	if a, b := j.flow().traced, o.flow().traced; j.urgency == routine && a != b {
		return a < b
	}
	spread := func(j flowJob) uint32 {
		return (uint32(j.index) ^ uint32(j.peer.advert.Token[0])<<16 ^ uint32(step)<<24) * 0x9e3779b1 * uint32(2*step+1)
	}
	return spread(j) < spread(o)
}

func (l *FlowLog) trace(ctx context.Context, job flowJob) {
	l.mu.Lock()
	c, tracer := job.cell(), job.peer.matrix.method.Method.(probe.FlowTracer)
	target := probe.FlowTarget{Src: &job.peer.local[c.Src], Dst: &job.peer.advert.Rails[c.Dst], Way: job.index % probe.Ways, Class: l.class, Routers: c.hops - 1}
	l.mu.Unlock()
	path := tracer.TraceFlow(ctx, target)
	l.mu.Lock()
	defer l.mu.Unlock()
	job.flow().setPath(path, l.moment(time.Now()))
}

// setPath keeps what earlier traces showed of the hops that are now silent, unless the path has changed.
func (f *flow) setPath(path []netip.Addr, now moment) {
	f.traced, f.reached = now, 0
	changed := len(f.path) != len(path)
	for i, router := range path {
		if router.IsValid() {
			f.reached, changed = int32(i+1), changed || f.path[i].IsValid() && f.path[i] != router
		}
	}
	for i := 0; i < len(path) && !changed; i++ {
		if !path[i].IsValid() {
			path[i] = f.path[i]
		}
	}
	if slices.ContainsFunc(path, netip.Addr.IsValid) {
		f.path = path
	}
}
