// Package measure decides, cell by cell, what passes between this node's rails and a peer's.
//
// A round sends one probe on each cell of a matrix, then bursts of other flows on the cells
// that stay silent, and then the controls again. The probes are tallied, and each cell moves
// through the state machine of state.go. The package reads no host and knows no list of
// peers: it is given rails, methods, and a way to fetch a peer's advert.
package measure

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/node/flowlog"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// Config is what a Prober is made of.
type Config struct {
	Hub *probe.Hub
	// Methods are those of the rounds, udp first.
	Methods []probe.Opened
	// Class is the jobs'. SetClasses changes it.
	Class             probe.Class
	Interval, Timeout time.Duration
	// Fetch returns a peer's advert, with its receipts for a session.
	Fetch func(ctx context.Context, address string, session uint64) (*snapshot.Advert, error)
}

// Prober measures the matrices of every method against every peer. One goroutine at a time may use it.
type Prober struct {
	Config
	// Rails and Peers may be replaced between rounds.
	Rails []snapshot.Rail
	Peers []*Peer
	// Thorough sends more flows on every control, as a check can afford.
	Thorough bool
	// Tracer runs beside the rounds.
	Tracer *Tracer
	// Flows holds the one-way results, for the fleet.
	Flows *flowlog.Log
	Clock Clock
	// Watchdog runs beside the rounds too.
	Watchdog *Watchdog

	// traceTargets holds what TraceFlows needs of each peer.
	traceTargets atomic.Pointer[map[*flowlog.Peer]peerFlows]
	sockets      sockets

	// otherClasses holds those that are probed at a low rate.
	otherClasses []otherClass

	rounds int
	// failingSince is the start of the last round in which a cell began to fail.
	failingSince time.Time
	lags         []time.Duration
	totals       map[classify.Method][]snapshot.RailTotals
	gateways     map[string]netip.Addr // by the rail's name
	size         sizeSearch
	// confirming paces the rc probes of failing cells.
	confirming backOff
}

// New returns a prober with no rails and no peers.
func New(config Config) *Prober {
	pr := &Prober{Config: config, Flows: flowlog.New(config.Interval), Clock: Clock{time.Now()}, gateways: map[string]netip.Addr{}}
	pr.traceTargets.Store(new(map[*flowlog.Peer]peerFlows))
	pr.Watchdog = &Watchdog{timeout: config.Timeout, report: func(from, to time.Time) {
		pr.Flows.NoteStall(flows.Span{From: pr.Clock.At(from), To: pr.Clock.At(to)})
	}}
	pr.Hub.DoubtWhile(func() bool { return pr.Watchdog.StalledSince(time.Now()) })
	tracer, _ := pr.method(classify.UDP).Method.(probe.Tracer)
	pr.Tracer = newTracer(tracer, config.Timeout)
	return pr
}

// Expiry is the age at which evidence no longer counts. Any goroutine may ask.
func (c *Config) Expiry() time.Duration { return max(3*c.Interval, 15*c.Timeout) }

// RoundTime is the time that it can take a round to see a change.
func (c *Config) RoundTime() time.Duration { return max(c.Interval, 4*c.Timeout) }

// method returns the method of that name, whose Method is nil if it does not run.
func (c *Config) method(name classify.Method) probe.Opened {
	if k := slices.IndexFunc(c.Methods, func(m probe.Opened) bool { return m.Name() == name }); k >= 0 {
		return c.Methods[k]
	}
	return probe.Opened{}
}

func (c *Config) runs(name classify.Method) bool { return c.method(name).Method != nil }

// maxBursts bounds a round at about as many time-outs.
const maxBursts = 5

// Round measures every cell of every peer, and reports whether any has changed or is left
// undecided. All methods and peers move through the bursts together, so that the results
// describe one moment:
//
//  1. The opening sends one probe on each cell. On a settled fabric that is all.
//  2. Retries follow on silent cells, beside fresh probes on all others, until each
//     has an echo or has lost enough flows.
//  3. The closing repeats the controls, if a cell is about to fail.
func (pr *Prober) Round(ctx context.Context) (changed, undecided bool) {
	pr.rounds++
	began, all, watched := time.Now(), pr.plan(), pr.watchedRails()
	lag := pr.send(ctx, all, opening, func(r *round) []probe.Probe {
		return slices.Concat(r.openingProbes(pr.rounds, watched), pr.repeatProbes(r))
	})
	pr.lags = append(pr.lags[max(0, len(pr.lags)-historyRounds+1):], lag)
	live := pr.withLivePeers(ctx, slices.Clone(all))
	for sent := 1; sent < maxBursts && ctx.Err() == nil && slices.ContainsFunc(live, (*round).needsRetry); sent++ {
		pr.send(ctx, live, retry, (*round).retryProbes)
		live = pr.withLivePeers(ctx, live)
	}
	if slices.ContainsFunc(live, (*round).needsClosing) {
		pr.send(ctx, live, closing, (*round).closingProbes)
		live = pr.withLivePeers(ctx, live)
	}
	if ctx.Err() != nil {
		return false, false
	}
	for _, r := range all {
		r.open = append(r.open, r)
		switch {
		case slices.Contains(live, r):
			result := r.conclude(pr.Hub)
			changed, undecided = changed || result.changed, undecided || result.undecided
			if result.beganToFail {
				pr.failingSince = r.began
			}
		case r.peer.silent:
			changed = r.forget(classify.PeerSilent) || changed
		default:
			undecided = true // the peer has a new advert
		}
	}
	for _, peer := range pr.Peers {
		peer.second.follow(peer.matrices[classify.UD])
	}
	pr.followFlows(began)
	for _, r := range live {
		r.queueBursts()
	}
	if changed {
		pr.Tracer.FabricChanged()
	}
	return changed, undecided
}

// send sends a burst in each round, waits for the echoes, and returns how long our own
// scheduling held things up.
func (pr *Prober) send(ctx context.Context, rounds []*round, kind burstKind, choose func(*round) []probe.Probe) time.Duration {
	began := time.Now()
	var batches []*probe.Batch
	var waiting sync.WaitGroup
	for _, r := range rounds {
		b := r.addBurst(kind, choose(r))
		if r.method.Waits {
			waiting.Go(func() { r.method.Send(ctx, b) })
			continue
		}
		// A peer that is down must not slow the others' rounds.
		r.method.Send(ctx, b)
		if !r.peer.Down() || len(rounds) == len(r.peer.matrices) {
			batches = append(batches, b)
		}
	}
	lag := time.Since(began)
	overslept := await(ctx, batches, pr.Timeout)
	pr.Watchdog.Overslept(overslept)
	waiting.Wait()
	for _, r := range rounds {
		r.last().stalled, r.last().ownDrops = pr.Watchdog.StalledSince(began), pr.Hub.LocalDrops(r.method.Name())
		r.update()
	}
	return lag + overslept
}

// withLivePeers returns the rounds of the peers that are shown to live and to be as
// their adverts say. An echo shows it; with none, the node API must.
func (pr *Prober) withLivePeers(ctx context.Context, rounds []*round) []*round {
	echoed, probed := map[*Peer]bool{}, map[*Peer]bool{}
	for _, r := range rounds {
		last := r.last()
		echoed[r.peer] = echoed[r.peer] || last.echoed
		probed[r.peer] = probed[r.peer] || len(last.Probes) > 0 || last.kind == opening && !r.sparing() || r.needsClosing()
		r.peer.outdated = r.peer.outdated || last.outdated
	}
	var doubted []*Peer
	for _, peer := range pr.Peers {
		if echoed[peer] {
			peer.silent = false
		}
		if peer.Err == nil && (probed[peer] && !echoed[peer] || peer.outdated) {
			doubted = append(doubted, peer)
		}
	}
	renewed := pr.Refresh(ctx, doubted)
	return slices.DeleteFunc(rounds, func(r *round) bool {
		peer := r.peer
		if probed[peer] && !echoed[peer] {
			peer.silent = peer.Err != nil || slices.Contains(renewed, peer) && peer.Advert.Token != r.advert.Token
			if !peer.silent && !slices.Contains(renewed, peer) {
				r.peerAnswered(peer.Advert.LocalDrops)
			}
		}
		gone := peer.silent || slices.Contains(renewed, peer)
		if gone {
			r.abandon()
		}
		return gone
	})
}

// Lag returns the usual scheduling delay of a round.
func (pr *Prober) Lag() time.Duration {
	if len(pr.lags) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(pr.lags))[len(pr.lags)/2]
}
