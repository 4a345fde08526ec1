package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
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
	a.survey = &survey{matrices: map[string][]classify.Matrix{}, skipped: map[classify.Method]string{}, management: map[string]classify.Result{}}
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
	tracing.Go(func() { a.tracing.run(ctx) })
	began := time.Now()

	announce("probing every cell")
	const mostRounds = 6
	for range mostRounds {
		unsettled := a.runRound(ctx)
		open := slices.ContainsFunc(a.report.Peers, func(p classify.PeerReport) bool { return !p.Verdict.Conclusive() })
		// The other methods lean on these cells, so a verdict alone is not enough.
		if !unsettled || !open && !slices.ContainsFunc(a.remotes, (*remote).undecided) || ctx.Err() != nil {
			break
		}
	}
	live := a.liveRemotes()
	if len(live) == 0 || ctx.Err() != nil {
		return
	}

	announce("repeating each cell with the other methods")
	a.crossCheck(ctx, live)
	if r, cell, ok := failingCell(live); ok && ctx.Err() == nil {
		announce("sweeping service level, path MTU, traffic class and GID index")
		a.survey.sweeps = a.sweepKnobs(ctx, r, cell)
	}

	announce("counting loss and tracing routes")
	const leastRounds = 3
	for round := 0; ctx.Err() == nil && (round < leastRounds || a.wantsMore(round, time.Since(began))); round++ {
		start := time.Now()
		a.runRound(ctx)
		sleep(ctx, a.Timeout/2-time.Since(start))
		a.settle(a.Timeout / 2)
		a.publish()
	}
}

// undecided reports whether a cell was probed and has no result yet.
func (r *remote) undecided() bool {
	for _, s := range r.sheets {
		if slices.ContainsFunc(s.cells, func(c cell) bool { return c.probed && c.result == classify.Unknown }) {
			return true
		}
	}
	return false
}

func (a *Agent) liveRemotes() []*remote {
	return slices.DeleteFunc(slices.Clone(a.remotes), func(r *remote) bool { return r.advert == nil || r.err != nil || r.silent || r.unmatched })
}

// wantsMore reports whether further rounds may yet show a fault, or name its culprit.
func (a *Agent) wantsMore(round int, elapsed time.Duration) bool {
	for _, f := range a.report.Findings {
		patience := 8 * a.Timeout
		if f.Severity.AtLeast(classify.Warning) {
			patience *= 5
		}
		open := f.Suspect == "" && f.Kind.Patience() > 1 && f.Kind != classify.KindSettingCrosses || f.Kind == classify.KindLargeLost && a.sizing.largest == 0
		if open && elapsed < patience {
			return true
		}
	}
	return round < historyRounds && slices.ContainsFunc(a.remotes, func(r *remote) bool {
		for _, s := range r.sheets {
			if recent := sum(s.rounds); recent.lost+recent.largeLost > 0 {
				return true
			}
		}
		return false
	})
}

// Surveyed returns what has been measured so far.
func (a *Agent) Surveyed() snapshot.NodeRun {
	s := a.status.Load()
	e := s.Evidence
	e.Sweeps, e.Bandwidth, e.Peers = a.survey.sweeps, a.survey.bandwidth, slices.Clone(e.Peers)
	for i, p := range e.Peers {
		whole := a.survey.matrices[p.Name]
		e.Peers[i].Matrices = append(slices.DeleteFunc(slices.Clone(p.Matrices), func(m classify.Matrix) bool {
			return slices.ContainsFunc(whole, func(w classify.Matrix) bool { return w.Method == m.Method })
		}), whole...)
		slices.SortFunc(e.Peers[i].Matrices, func(m, n classify.Matrix) int {
			return slices.Index(classify.Methods(), m.Method) - slices.Index(classify.Methods(), n.Method)
		})
	}
	return snapshot.NodeRun{
		Evidence: e, Rails: s.Rails, Excluded: s.Excluded, GPUs: s.GPUs, SL: a.Class.SL, TClass: a.Class.TClass,
		Skipped: a.survey.skipped, Management: a.survey.management,
	}
}
