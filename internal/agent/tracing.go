package agent

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	// Routers commonly answer a host once a second, so each rail traces one flow a
	// second after a change, and one a minute otherwise.
	briskPace, slowPace = time.Second, time.Minute
	briskFor            = time.Minute
	tracesKept          = 64 // for each rail
)

// tracing runs traceroutes beside the rounds.
type tracing struct {
	tracer  probe.Tracer
	timeout time.Duration
	wake    chan struct{}

	mu sync.Mutex
	// errands holds, for each rail, the cells worth tracing, and rails what they were chosen for.
	errands [][]errand
	rails   []snapshot.Rail
	traces  [][]classify.Trace
	// heard marks the rails whose first router has ever answered.
	heard []bool
	// alerts counts the changes of the fabric, and alerted is the time of the last.
	alerts  int
	alerted time.Time
}

// An errand is one trace to make.
type errand struct {
	peer   *probe.Peer
	advert *snapshot.Advert
	probe  probe.Probe
	packet classify.Packet
	hops   int
	// passing is false for a cell whose echo is not worth waiting for.
	passing bool
}

func newTracing(tracer probe.Tracer, timeout time.Duration) *tracing {
	return &tracing{tracer: tracer, timeout: timeout, wake: make(chan struct{}, 1)}
}

// alert marks all traces as stale, and starts to make new ones briskly.
func (t *tracing) alert() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.alerts, t.alerted = t.alerts+1, time.Now()
	for _, traces := range t.traces {
		for i := range traces {
			traces[i].Stale = true
		}
	}
}

// assign replaces the errands.
func (t *tracing) assign(rails []snapshot.Rail, errands [][]errand) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(rails) != len(t.rails) {
		t.traces, t.heard = make([][]classify.Trace, len(rails)), make([]bool, len(rails))
	}
	if t.rails, t.errands = rails, errands; time.Since(t.alerted) < briskFor {
		select {
		case t.wake <- struct{}{}:
		default:
		}
	}
}

func (t *tracing) run(ctx context.Context) {
	slow := time.NewTicker(slowPace)
	defer slow.Stop()
	for step := 0; t.tracer != nil; step++ {
		t.mu.Lock()
		brisk := time.Since(t.alerted) < briskFor
		t.mu.Unlock()
		if !brisk {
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
		sleep(ctx, briskPace-time.Since(began))
	}
}

// step traces one flow from each rail.
func (t *tracing) step(ctx context.Context, step int) {
	t.mu.Lock()
	rails, errands, alerts := t.rails, t.errands, t.alerts
	t.mu.Unlock()
	var running sync.WaitGroup
	for rail, list := range errands {
		if len(list) == 0 {
			continue
		}
		running.Go(func() {
			trace, ok := t.trace(ctx, rails, list[step%len(list)], step)
			t.mu.Lock()
			defer t.mu.Unlock()
			if ok && len(t.traces) == len(rails) {
				trace.Stale = alerts != t.alerts
				t.heard[rail] = t.heard[rail] || trace.Hops[0].IsValid()
				kept := t.traces[rail]
				t.traces[rail] = append(kept[max(0, len(kept)-tracesKept+1):], trace)
			}
		})
	}
	running.Wait()
}

func (t *tracing) trace(ctx context.Context, rails []snapshot.Rail, e errand, step int) (classify.Trace, bool) {
	// The echoes take different ways back, so that silence means the way out.
	const echoes = 8
	probes := make([]probe.Probe, echoes)
	first := probe.Flow(37 * step)
	for i := range probes {
		probes[i] = e.probe
		probes[i].Flow = first + probe.Flow(i)
	}
	b := e.peer.NewBatch(classify.UDP, rails, e.advert, probes)
	defer b.Close()
	hops, err := t.tracer.Trace(ctx, b, e.packet, e.hops)
	trace := classify.Trace{Peer: e.advert.Name, Src: e.probe.Src, Dst: e.probe.Dst, Packet: e.packet, Hops: hops}
	if err == nil && e.packet == classify.Ordinary && e.passing && await(ctx, []*probe.Batch{b}, t.timeout) < t.timeout/2 {
		for _, o := range b.Outcomes(0) {
			if trace.Arrived != classify.Pass && o.Result != classify.Unknown {
				trace.Arrived = o.Result
			}
		}
	}
	return trace, err == nil && ctx.Err() == nil
}

func (t *tracing) all() []classify.Trace {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Concat(t.traces...)
}

// firstHop returns a rail's leaf, whether it answered the last two traces
// since the fabric changed, and whether it has ever answered.
func (t *tracing) firstHop(rail int) (leaf netip.Addr, answer classify.Result, heard bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if rail >= len(t.traces) {
		return leaf, answer, false
	}
	silent := 0
	for _, trace := range slices.Backward(t.traces[rail]) {
		if leaf = trace.Hops[0]; leaf.IsValid() {
			if !trace.Stale && answer == classify.Unknown {
				answer = classify.Pass
			}
			break
		}
		if silent++; silent == 2 && !trace.Stale {
			answer = classify.Fail
		}
	}
	return leaf, answer, t.heard[rail]
}
