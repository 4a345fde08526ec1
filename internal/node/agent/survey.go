package agent

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/node/measure"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/snapshot"
)

// A survey holds what a check measures beyond the rounds.
type survey struct {
	mu sync.Mutex
	// matrices holds, by peer, the methods that have run on every cell.
	matrices   map[string][]classify.Matrix
	skipped    map[classify.Method]string
	management map[string]classify.Result
	sweeps     []classify.Sweep
	bandwidth  classify.Bandwidth
}

// Open opens the rails, so that peers can probe them. With Survey, Bandwidth and
// Close, it takes the place of Run in a check.
func (a *Agent) Open(ctx context.Context) {
	a.survey = &survey{
		matrices: map[string][]classify.Matrix{}, skipped: map[classify.Method]string{}, management: map[string]classify.Result{},
	}
	a.prober.Thorough = true
	a.prober.Flows.SetInterval(a.Timeout) // rounds follow each other at once
	a.scan(ctx)
	a.publish()
}

// Survey measures once, thoroughly, and announces each step as it begins. The
// announcement may call Surveyed.
func (a *Agent) Survey(ctx context.Context, announce func(step string)) {
	var tracing sync.WaitGroup
	defer tracing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tracing.Go(func() { a.prober.Tracer.Run(ctx) })
	tracing.Go(func() { a.prober.TraceFlows(ctx) })
	tracing.Go(func() { a.prober.Watchdog.Run(ctx, a.Sleep) })
	defer a.prober.FlushFlows(ctx)
	began := time.Now()

	announce("probing every cell")
	const mostRounds = 6
	for range mostRounds {
		unsettled := a.runRound(ctx)
		open := slices.ContainsFunc(a.report.Peers, func(p classify.PeerReport) bool { return !p.Verdict.Conclusive() })
		// The other methods lean on these cells, so a verdict alone is not enough.
		if !unsettled || !open && !slices.ContainsFunc(a.prober.Peers, (*measure.Peer).Undecided) || ctx.Err() != nil {
			break
		}
	}
	if len(a.livePeers()) == 0 || ctx.Err() != nil {
		return
	}

	announce("repeating each cell with the other methods")
	a.crossCheck(ctx)
	a.survey.sweeps = a.prober.Sweep(ctx, func() { announce("sweeping service level, path MTU, traffic class and GID index") })

	announce("counting loss and tracing routes")
	const leastRounds = 3
	for round := 0; ctx.Err() == nil && (round < leastRounds || a.wantsMore(round, time.Since(began))); round++ {
		a.quickRound(ctx)
	}
}

// Follow traces and probes until it has done what was ordered, or for a minute's worth of time-outs.
func (a *Agent) Follow(ctx context.Context, orders flows.Orders) {
	const mostTimeouts = 60
	var tracing sync.WaitGroup
	defer tracing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a.prober.Flows.Follow(orders)
	defer a.prober.Flows.Follow(flows.Orders{})
	tracing.Go(func() { a.prober.TraceFlows(ctx) })
	tracing.Go(func() { a.prober.Watchdog.Run(ctx, a.Sleep) })
	defer a.prober.FlushFlows(ctx)
	for end := time.Now().Add(mostTimeouts * a.Timeout); ctx.Err() == nil && time.Now().Before(end); {
		probes, traces := a.prober.Flows.Owes()
		if !probes && !traces {
			return
		}
		a.quickRound(ctx)
		if !probes { // traces set the pace, and most probes would be of flows that have none yet
			measure.Sleep(ctx, a.Timeout)
		}
	}
}

// SoFar returns what the leader of a check needs to give orders.
func (a *Agent) SoFar() *snapshot.Evidence {
	e := a.FleetEvidence(snapshot.Cursor{})
	e.Bandwidth = new(a.survey.bandwidth)
	return e
}

// Load measures the bandwidth of one way.
func (a *Agent) Load(ctx context.Context, order flows.LoadOrder) {
	if load, tried := a.prober.Load(ctx, order); tried {
		a.survey.bandwidth.Loads = append(a.survey.bandwidth.Loads, load)
	}
}

func (a *Agent) quickRound(ctx context.Context) {
	start := time.Now()
	a.runRound(ctx)
	measure.Sleep(ctx, a.Timeout/2-time.Since(start))
	a.prober.Settle(a.Timeout / 2)
	a.publish()
}

// NotProbed returns the hosts of the addresses that lead to no peer of ours, and not to this node.
func (a *Agent) NotProbed(addresses []string) (hosts []string) {
	for _, address := range addresses {
		if !slices.ContainsFunc(a.livePeers(), func(p *measure.Peer) bool { return p.Address == address }) &&
			a.peerState(address) < peer.Redundant {
			hosts = append(hosts, peer.Host(address))
		}
	}
	return hosts
}

func (a *Agent) livePeers() []*measure.Peer {
	return slices.DeleteFunc(slices.Clone(a.prober.Peers), func(p *measure.Peer) bool { return !p.Live() })
}

// wantsMore reports whether further rounds may yet show a fault, or name its culprit.
func (a *Agent) wantsMore(round int, elapsed time.Duration) bool {
	const roundsToCountLoss = 12
	return a.has(func(f classify.Finding) bool {
		patience := 8 * a.Timeout
		if f.Severity.AtLeast(classify.Warning) {
			patience *= 5
		}
		open := f.Suspect == "" && inferred(f) && f.Kind != classify.KindSettingCrosses || f.Kind == classify.KindLargeLost &&
			a.prober.LargestPacket() == 0
		return open && elapsed < patience
	}) || round < roundsToCountLoss && slices.ContainsFunc(a.prober.Peers, (*measure.Peer).LostLately)
}

// Bandwidth measures against the first peer. Every node's first peer is another, so no two streams meet.
func (a *Agent) Bandwidth(ctx context.Context) {
	live := a.livePeers()
	if len(live) == 0 {
		return
	}
	var management measure.Management
	if a.survey.management[live[0].Name()] == classify.Pass {
		management = a.openAnnex(ctx).management
		management.Theirs = a.annexOf(ctx, live[0]).Management
	}
	a.survey.bandwidth = a.prober.Bandwidth(ctx, live[0], management)
}

// Surveyed returns what has been measured so far.
func (a *Agent) Surveyed() snapshot.NodeRun {
	s := a.status.Load()
	e := s.Evidence
	e.Sweeps, e.Bandwidth, e.Peers = a.survey.sweeps, a.survey.bandwidth, slices.Clone(e.Peers)
	for i, p := range e.Peers {
		// A whole matrix takes the place of the rounds' sample.
		all := slices.Concat(a.survey.matrices[p.Name], p.Matrices)
		e.Peers[i].Matrices = nil
		for _, spec := range a.Methods {
			if k := slices.IndexFunc(all, func(m classify.Matrix) bool { return m.Method == spec.Name }); k >= 0 {
				e.Peers[i].Matrices = append(e.Peers[i].Matrices, all[k])
			}
		}
	}
	var timed []*snapshot.Evidence
	for _, address := range slices.Sorted(maps.Keys(a.neighbours.evidence)) {
		timed = append(timed, a.neighbours.evidence[address])
	}
	timed = append([]*snapshot.Evidence{a.ownEvidence()}, timed...)
	for _, one := range timed {
		one.Verdict, one.Planes, one.Findings = "", nil, nil // a run holds no conclusion
	}
	return snapshot.NodeRun{
		Evidence: e, Rails: s.Rails, Excluded: s.Excluded, GPUs: s.GPUs, SL: a.prober.Class.SL, TClass: a.prober.Class.TClass,
		Skipped: a.survey.skipped, Management: a.survey.management, Flows: timed[0], Neighbours: timed[1:],
	}
}
