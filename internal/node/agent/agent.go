// Package agent is the loop of a node: it reads the inventory, chooses peers, has a round
// measured and classified, and publishes the result.
//
// One goroutine owns all state. Others see only what has been published.
package agent

import (
	"context"
	"crypto/sha256"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-kit/log"
	"github.com/go-kit/log/level"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/node/measure"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/node/railmap"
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
	Evidence(ctx context.Context, address string, since snapshot.Cursor) (*snapshot.Evidence, error)
	Annex(ctx context.Context, address string, request snapshot.AnnexRequest) (snapshot.Annex, error)
}

// Config is what an agent is made of.
type Config struct {
	Name              string
	Interval, Timeout time.Duration
	Order             classify.Order
	Expect            classify.Verdict
	Simulated         bool

	Host Host
	// Addresses, if set, gives the host's own. Calls may overlap.
	Addresses func() []netip.Addr
	// LLDP, if set, gives the far end of each interface's cable. Calls may overlap.
	LLDP func() map[string]snapshot.SwitchPort
	Hub  *probe.Hub
	// Methods are those to run, in the registry's order, and Options what they are made with.
	Methods []probe.Spec
	Options probe.Options
	Peers   Directory
	Client  Client
	Logger  log.Logger
	// Sleep, if set, is how the watchdog waits. A simulator stalls the process through it.
	Sleep func(context.Context, time.Duration)
}

// Agent measures the fabric from one node.
type Agent struct {
	Config
	prober *measure.Prober
	annex  annexKeeper
	// survey is set in a check.
	survey *survey

	status atomic.Pointer[snapshot.Status]
	advert atomic.Pointer[advert]
	host   atomic.Pointer[hostFacts]

	numbering railmap.Numbering
	epoch     uint32

	// process tells the fleet this exporter from another of the same name.
	process uint32
	// redundant holds the addresses that lead to us or to a known peer, for a while.
	redundant map[string]alias
	// distances holds Near or Far for the addresses that have been probed.
	distances map[string]peer.State
	// listError is why the list of peers is out of date.
	listError error

	totals snapshot.Totals
	// report is the last classification, of the round that began at measured.
	report   classify.Report
	measured time.Time
	// findings holds what the last diagnosis has found to hold, shown or not.
	findings   []classify.Finding
	neighbours neighbourhood
	tracker    track.Tracker
	// widest is the verdict with most reach so far.
	widest classify.Verdict
}

// New returns an agent that is inconclusive until it has run.
func New(config Config) *Agent {
	a := &Agent{Config: config, process: rand.Uint32(), redundant: map[string]alias{}, distances: map[string]peer.State{}}
	if a.Sleep == nil {
		a.Sleep = measure.Sleep
	}
	measuring := measure.Config{Hub: a.Hub, Interval: a.Interval, Timeout: a.Timeout, Fetch: a.Client.Advert}
	for _, spec := range a.Methods {
		if spec.Use != probe.CheckOnly {
			measuring.Methods = append(measuring.Methods, spec.Open(a.Hub, a.Options))
		}
	}
	a.prober = measure.New(measuring)
	a.host.Store(&hostFacts{})
	first := &snapshot.Status{
		Version: snapshot.Version, Node: a.Name, Simulated: a.Simulated, Interval: a.Interval,
		Verdict: classify.Inconclusive, Expect: a.Expect, Rails: []snapshot.Rail{}, Findings: []classify.Finding{},
	}
	first.Health = first.Condition().Health()
	a.status.Store(first)
	return a
}

// Run measures until ctx ends, and then closes the methods.
func (a *Agent) Run(ctx context.Context) {
	var background sync.WaitGroup
	background.Go(func() { a.prober.Tracer.Run(ctx) })
	background.Go(func() { a.prober.TraceFlows(ctx) })
	background.Go(func() { a.prober.Watchdog.Run(ctx, a.Sleep) })
	// A changed cell is probed again at once, but a flapping one not for ever.
	const maxHurried = 3
	hurried, startUp, lead := 0, a.Interval/16, a.lead()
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
			pause, lead = pause-lead, 0
		}
		measure.Sleep(ctx, pause)
	}
	a.Close()
	background.Wait()
}

// lead returns by how much the node's first full pause is cut short. Nodes that are started together would else
// probe at the same moments for ever, and a brief outage would meet one round of them all, or none.
func (a *Agent) lead() time.Duration {
	const steps = 256
	hash := sha256.Sum256([]byte(a.Name)) // names that differ in one digit must spread evenly too
	return a.Interval / steps * time.Duration(hash[0])
}

// Close closes the methods. Run does so itself.
func (a *Agent) Close() {
	var closing sync.WaitGroup
	closing.Go(a.annex.close)
	for _, m := range a.prober.Methods {
		closing.Go(m.Close)
	}
	closing.Wait()
}

// runRound reports whether the round leaves something to look at again.
func (a *Agent) runRound(ctx context.Context) (unsettled bool) {
	began := time.Now()
	a.scan(ctx)
	a.choosePeers(ctx)
	a.prober.CollectReceipts(ctx)
	a.prober.Settle(4 * a.Timeout)
	a.prober.LogFlows()
	scanned := time.Now()
	changed, undecided := a.prober.Round(ctx)
	if ctx.Err() != nil {
		return false
	}
	a.measured, a.totals.Rounds, a.totals.RoundDuration = scanned, a.totals.Rounds+1, time.Since(began)
	_ = level.Debug(a.Logger).Log("msg", "round", "seconds", a.totals.RoundDuration.Seconds(), "probing", time.Since(scanned).Seconds(),
		"changed", changed)
	a.publish()
	a.prober.CompareClasses(ctx)

	// What follows explains and confirms, and must not delay the verdict.
	wrong := a.has(func(f classify.Finding) bool { return inferred(f) && f.Severity.AtLeast(classify.Warning) })
	fetched, renewed := a.prober.Consult(ctx, changed || wrong)
	a.dropRedundant()
	a.prober.SearchSize(ctx, a.has(func(f classify.Finding) bool { return f.Kind == classify.KindLargeLost }))
	a.prober.LogFlows()
	examined := a.examineFlows(ctx)
	confirmed := a.survey == nil && a.prober.Confirm(ctx, a.report) // a check runs rc on every cell instead
	if (fetched || confirmed || examined) && ctx.Err() == nil {
		a.publish()
	}
	return changed || undecided || renewed
}

// has reports whether the last diagnosis has such a finding.
func (a *Agent) has(test func(classify.Finding) bool) bool {
	return slices.ContainsFunc(a.findings, test)
}

// inferred reports whether the peers' results bear on a finding.
func inferred(f classify.Finding) bool { return f.Kind.Patience() > 1 }

// acceptor returns the method that grants connections, or nil.
func (a *Agent) acceptor() probe.Acceptor {
	for _, m := range a.prober.Methods {
		if acceptor, ok := m.Method.(probe.Acceptor); ok && m.Use == probe.Confirming {
			return acceptor
		}
	}
	return nil
}
