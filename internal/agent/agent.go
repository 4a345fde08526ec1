// Package agent is the loop of a node: it reads the inventory, plans a round of
// probes, runs it, has it classified and publishes the result.
//
// One goroutine owns all state. Others see only what has been published.
package agent

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/peer"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// Host gives a node's hardware.
type Host interface {
	Scan(context.Context) snapshot.Inventory
}

// Directory chooses the peers to probe.
type Directory interface {
	Choose(state func(address string) peer.State) []string
	// Known returns how many peers there are, and why their list is out of date, if it is.
	Known() (int, error)
}

// Client calls a peer's node API.
type Client interface {
	Advert(ctx context.Context, address string, session uint64) (*snapshot.Advert, error)
	Annex(ctx context.Context, address string, request snapshot.AnnexRequest) (snapshot.Annex, error)
}

// Config is what an agent is made of.
type Config struct {
	Name              string
	Interval, Timeout time.Duration
	Class             probe.Class
	Expect            classify.Verdict
	Simulated         bool

	Host Host
	Hub  *probe.Hub
	// NewMethod returns nil for a method that is not to run.
	NewMethod func(*probe.Hub, classify.Method) probe.Method
	Peers     Directory
	Client    Client
	Logger    log.Logger
}

// Agent measures the fabric from one node.
type Agent struct {
	Config
	methods []probe.Method
	annex   annexKeeper
	// survey is set in a check.
	survey *survey

	status atomic.Pointer[snapshot.Status]
	advert atomic.Pointer[snapshot.Advert]

	numbering numbering
	inventory snapshot.Inventory
	rails     []snapshot.Rail
	obstacles []classify.Obstacle
	epoch     uint32

	remotes []*remote
	// redundant holds the addresses that lead to us or to a known peer, for a while.
	redundant map[string]alias
	// listError is why the list of peers is out of date.
	listError error

	round   int
	lags    []time.Duration
	totals  snapshot.Totals
	tracing *tracing
	sizing  sizing
	// confirming paces the RC probes of failing cells.
	confirming backOff
	// report is the last classification, and steady what is shown of its findings.
	report classify.Report
	steady steady
}

// New returns an agent that is inconclusive until it has run.
func New(config Config) *Agent {
	a := &Agent{Config: config, redundant: map[string]alias{}, steady: steady{}}
	for _, name := range []classify.Method{classify.UDP, classify.UD, classify.RC} {
		if m := a.NewMethod(a.Hub, name); m != nil {
			a.methods = append(a.methods, m)
		}
	}
	a.tracing = newTracing(a.tracer(), config.Timeout)
	a.status.Store(&snapshot.Status{
		Version: snapshot.Version, Node: a.Name, Simulated: a.Simulated, Interval: a.Interval,
		Verdict: classify.Inconclusive, Expect: a.Expect, Rails: []snapshot.Rail{}, Findings: []classify.Finding{},
	})
	return a
}

// Run measures until ctx ends, and then closes the methods.
func (a *Agent) Run(ctx context.Context) {
	var background sync.WaitGroup
	background.Go(func() { a.tracing.run(ctx) })
	// A changed cell is probed again at once, but a flapping one not for ever.
	const maxHurried = 3
	hurried, startUp := 0, a.Interval/16
	for ctx.Err() == nil {
		began := time.Now()
		unsettled := a.runRound(ctx)
		pause := a.Interval - time.Since(began)
		switch {
		case unsettled && hurried < maxHurried:
			pause, hurried = 0, hurried+1
		case startUp < a.Interval && !a.report.Verdict.Conclusive():
			pause, startUp = startUp, 2*startUp // the peers may be starting with us
		default:
			hurried, startUp = 0, a.Interval
		}
		sleep(ctx, pause)
	}
	a.Close()
	background.Wait()
}

// Close closes the methods. Run does so itself.
func (a *Agent) Close() {
	var closing sync.WaitGroup
	closing.Go(a.annex.close)
	for _, m := range a.methods {
		closing.Go(m.Close)
	}
	closing.Wait()
}

// runRound reports whether the round leaves something to look at again.
func (a *Agent) runRound(ctx context.Context) (unsettled bool) {
	began := time.Now()
	a.round++
	a.scan(ctx)
	a.choosePeers(ctx)
	a.settle(4 * a.Timeout)
	scanned := time.Now()
	changed, undecided := a.sweep(ctx)
	if ctx.Err() != nil {
		return false
	}
	if changed {
		a.tracing.alert()
	}
	a.totals.Rounds, a.totals.RoundDuration = a.totals.Rounds+1, time.Since(began)
	_ = level.Debug(a.Logger).Log("msg", "round", "seconds", a.totals.RoundDuration.Seconds(), "probing", time.Since(scanned).Seconds(), "changed", changed)
	a.publish()

	// What follows explains and confirms, and must not delay the verdict.
	fetched, renewed := a.consult(ctx, changed)
	a.searchSize(ctx)
	if corroborated := a.corroborate(ctx); (fetched || corroborated) && ctx.Err() == nil {
		a.publish()
	}
	return changed || undecided || renewed
}

// expiry is the age at which evidence no longer counts.
func (a *Agent) expiry() time.Duration { return max(3*a.Interval, 15*a.Timeout) }

// beat is the time that a round can take to see a change.
func (a *Agent) beat() time.Duration { return max(a.Interval, 4*a.Timeout) }

func (a *Agent) method(name classify.Method) probe.Method {
	for _, m := range a.methods {
		if m.Name() == name {
			return m
		}
	}
	return nil
}

func (a *Agent) tracer() probe.Tracer {
	tracer, _ := a.method(classify.UDP).(probe.Tracer)
	return tracer
}

func sleep(ctx context.Context, d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}

// A backOff says when something costly may be tried again.
type backOff struct {
	next time.Time
	wait time.Duration
}

func (b *backOff) due() bool { return !time.Now().Before(b.next) }

func (b *backOff) tried(first time.Duration) {
	b.wait = min(max(2*b.wait, first), time.Hour)
	b.next = time.Now().Add(b.wait)
}
