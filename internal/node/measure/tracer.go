package measure

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	// Routers commonly answer a host once a second, so each rail traces one flow a
	// second after a change, and one a minute otherwise.
	briskPace, slowPace = time.Second, time.Minute
	briskFor            = time.Minute
	tracesKept          = 64 // for each rail
)

// Tracer runs traceroutes beside the rounds.
type Tracer struct {
	method  probe.Tracer
	timeout time.Duration
	wake    chan struct{}

	mu sync.Mutex
	// jobs holds, for each rail, the cells worth tracing, and rails what they were chosen for.
	jobs   [][]traceJob
	rails  []snapshot.Rail
	traces [][]classify.Trace
	// heard marks the rails whose first router has ever answered.
	heard []bool
	// changes counts the changes of the fabric, and changed is the time of the last.
	changes int
	changed time.Time
}

// A traceJob is one trace to make.
type traceJob struct {
	peer   *probe.Peer
	advert *snapshot.Advert
	probe  probe.Probe
	packet classify.Packet
	hops   int
	// passing is false for a cell whose echo is not worth waiting for.
	passing bool
}

func newTracer(tracer probe.Tracer, timeout time.Duration) *Tracer {
	return &Tracer{method: tracer, timeout: timeout, wake: make(chan struct{}, 1)}
}

// FabricChanged marks all traces as stale, and starts to make new ones briskly.
func (t *Tracer) FabricChanged() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.changes, t.changed = t.changes+1, time.Now()
	for _, traces := range t.traces {
		for i := range traces {
			traces[i].Stale = true
		}
	}
}

// assign replaces the jobs.
func (t *Tracer) assign(rails []snapshot.Rail, jobs [][]traceJob) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(rails) != len(t.rails) {
		t.traces, t.heard = make([][]classify.Trace, len(rails)), make([]bool, len(rails))
	}
	t.rails, t.jobs = rails, jobs
	if time.Since(t.changed) < briskFor {
		select {
		case t.wake <- struct{}{}:
		default:
		}
	}
}

func (t *Tracer) brisk() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.changed) < briskFor
}

// Run traces until ctx ends.
func (t *Tracer) Run(ctx context.Context) {
	slow := time.NewTicker(slowPace)
	defer slow.Stop()
	for step := 0; t.method != nil; step++ {
		if !t.brisk() {
			select {
			case <-slow.C:
			case <-t.wake:
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			return
		}
		began := time.Now()
		t.step(ctx, step)
		Sleep(ctx, briskPace-time.Since(began))
	}
}

// step traces one flow from each rail.
func (t *Tracer) step(ctx context.Context, step int) {
	t.mu.Lock()
	rails, jobs, changes := t.rails, t.jobs, t.changes
	t.mu.Unlock()
	var running sync.WaitGroup
	for rail, list := range jobs {
		if len(list) == 0 {
			continue
		}
		running.Go(func() {
			trace, ok := t.trace(ctx, rails, list[step%len(list)], step)
			t.mu.Lock()
			defer t.mu.Unlock()
			if ok && len(t.traces) == len(rails) {
				trace.Stale = changes != t.changes
				t.heard[rail] = t.heard[rail] || trace.Hops[0].IsValid()
				kept := t.traces[rail]
				t.traces[rail] = append(kept[max(0, len(kept)-tracesKept+1):], trace)
			}
		})
	}
	running.Wait()
}

func (t *Tracer) trace(ctx context.Context, rails []snapshot.Rail, job traceJob, step int) (classify.Trace, bool) {
	// The echoes take different ways back, so that silence means the way out.
	const echoes = 8
	probes := make([]probe.Probe, echoes)
	first := probe.Flow(flowStride * step)
	for i := range probes {
		probes[i] = job.probe
		probes[i].Flow = first + probe.Flow(i)
	}
	b := job.peer.NewBatch(classify.UDP, rails, job.advert, probes)
	defer b.Close()
	hops, err := t.method.Trace(ctx, b, job.packet, job.hops)
	trace := classify.Trace{Peer: job.advert.Name, Src: job.probe.Src, Dst: job.probe.Dst, Packet: job.packet, Hops: hops}
	if err == nil && job.packet == classify.Ordinary && job.passing && await(ctx, []*probe.Batch{b}, t.timeout) < t.timeout/2 {
		for _, o := range b.Outcomes(0) {
			if trace.Arrived != classify.Pass && o.Result != classify.Unknown {
				trace.Arrived = o.Result
			}
		}
	}
	return trace, err == nil && ctx.Err() == nil
}

// Traces returns those that are kept, rail by rail.
func (t *Tracer) Traces() []classify.Trace {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Concat(t.traces...)
}

// FirstHop returns a rail's leaf, whether it answered the last two traces
// since the fabric changed, and whether it has ever answered.
func (t *Tracer) FirstHop(rail int) (leaf netip.Addr, answer classify.Result, heard bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if rail >= len(t.traces) {
		return leaf, answer, false
	}
	silent := 0
	for _, trace := range slices.Backward(t.traces[rail]) {
		leaf = trace.Hops[0]
		if leaf.IsValid() {
			if !trace.Stale && answer == classify.Unknown {
				answer = classify.Pass
			}
			break
		}
		silent++
		if silent == 2 && !trace.Stale {
			answer = classify.Fail
		}
	}
	return leaf, answer, t.heard[rail]
}
