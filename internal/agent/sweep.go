package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/probe"
)

// maxStages bounds a round at about as many time-outs.
const maxStages = 5

// sweep measures every cell of every peer. All methods and peers move through its
// stages together, so that the results describe one moment:
//
//  1. The opening sends one probe on each cell. On a settled fabric that is all.
//  2. Bursts follow on silent cells, beside fresh probes on all others, until each
//     has an echo or has lost enough flows.
//  3. The closing repeats the controls, if a cell is about to fail.
func (a *Agent) sweep(ctx context.Context) (changed, undecided bool) {
	trials := a.plan()
	all := slices.Clone(trials)
	watched := a.watchedRails()
	lag := a.runStage(ctx, trials, func(t *trial) []probe.Probe { return t.opening(a.round, watched) })
	a.lags = append(a.lags[max(0, len(a.lags)-historyRounds+1):], lag)
	for stage := 1; ctx.Err() == nil; stage++ {
		trials = a.checkLife(ctx, trials)
		if stage == maxStages || !slices.ContainsFunc(trials, (*trial).unsettled) {
			break
		}
		a.runStage(ctx, trials, (*trial).burst)
	}
	if slices.ContainsFunc(trials, (*trial).accusing) {
		a.runStage(ctx, trials, (*trial).closing)
		trials = a.checkLife(ctx, trials)
	}
	if ctx.Err() != nil {
		return false, false
	}
	for _, t := range all {
		t.open = append(t.open, t)
		switch {
		case slices.Contains(trials, t):
			c, u := t.conclude(a.Hub, a.rails)
			changed, undecided = changed || c, undecided || u
		case t.remote.silent:
			changed = t.forget(classify.PeerSilent) || changed
		default:
			undecided = true // the peer has a new advert
		}
	}
	for _, r := range a.remotes {
		r.second.follow(r.sheets[classify.UD])
	}
	return changed, undecided
}

// plan starts a trial for each peer and method, and checks each cell's route.
func (a *Agent) plan() (trials []*trial) {
	for _, r := range a.remotes {
		var ip *trial
		for _, name := range []classify.Method{classify.UDP, classify.UD, classify.RC} {
			method := a.method(name)
			if method == nil || r.advert == nil || r.unmatched || name == classify.RC && !a.rcTakesOver(r) {
				r.dropSheet(name)
				continue
			}
			t := newTrial(r, r.sheet(method, len(a.rails)), a.Class, a.Timeout/2)
			if t.ip = ip; name == classify.UDP {
				ip = t
			} else if name == classify.UD && ip != nil {
				ip.ud = t
			}
			t.local, trials = a.rails, append(trials, t)
		}
	}
	// Where the neighbour table cannot hold all cells, the controls come first,
	// then each pair of rails once, peer by peer.
	for _, wanted := range []func(classify.Pair) bool{
		func(p classify.Pair) bool { return p.Src == p.Dst },
		func(p classify.Pair) bool { return p.Src < p.Dst },
		func(p classify.Pair) bool { return p.Src > p.Dst },
	} {
		for _, t := range trials {
			for k := range t.cells {
				if c := &t.cells[k]; wanted(c.Pair) {
					c.route, t.given[k] = a.Hub.Check(t.method.Name(), &a.rails[c.Src], &t.advert.Rails[c.Dst])
					if c.probed = t.given[k].Reason == ""; c.route.NextHop.IsValid() && !c.route.OnLink && (!c.Cross() || !a.numbering.slots[c.Src].gateway.IsValid()) {
						a.numbering.slots[c.Src].gateway = c.route.NextHop
					}
				}
			}
		}
	}
	return trials
}

// rcTakesOver reports whether rc must do the work of ud, which some devices lack.
func (a *Agent) rcTakesOver(r *remote) bool {
	const persistent = 3 // rounds; a rail that is being reopened has no ud either
	lacking := false
	for _, rail := range slices.Concat(a.rails, r.advert.Rails) {
		_, ud := rail.Endpoints[classify.UD]
		_, rc := rail.Endpoints[classify.RC]
		lacking = lacking || rc && !ud
	}
	if r.withoutUD++; !lacking {
		r.withoutUD = 0
	}
	return r.withoutUD >= persistent || a.method(classify.UD) == nil
}

// watchedRails marks the rails with a recent loss. On a rail-only fabric the same-rail
// cells are all that there is, and one probe a round is too few to locate loss.
func (a *Agent) watchedRails() []bool {
	watched := slices.Repeat([]bool{a.survey != nil}, len(a.rails))
	for _, r := range a.remotes {
		for _, s := range r.sheets {
			for k := range s.cells {
				c := &s.cells[k]
				if c.result == classify.Pass && max(c.Src, c.Dst) < len(watched) && (c.dropped || s.lostLately(k)) {
					watched[c.Src], watched[c.Dst] = true, true
				}
			}
		}
	}
	return watched
}

// runStage sends each trial's next probes, waits for their echoes, and returns how
// long our own scheduling held things up.
func (a *Agent) runStage(ctx context.Context, trials []*trial, choose func(*trial) []probe.Probe) time.Duration {
	began := time.Now()
	var batches []*probe.Batch
	var slow sync.WaitGroup
	for _, t := range trials {
		b := t.addStage(choose(t))
		if t.sparing() {
			slow.Go(func() { t.method.Send(ctx, b) })
			continue
		}
		if t.method.Send(ctx, b); !t.remote.down() || len(trials) == len(t.remote.sheets) {
			batches = append(batches, b)
		}
	}
	lag := time.Since(began)
	overslept := await(ctx, batches, a.Timeout)
	slow.Wait()
	for _, t := range trials {
		last := t.stages[len(t.stages)-1]
		last.stalled, last.ownTrouble = overslept > a.Timeout/2, a.Hub.Trouble(t.method.Name())
		t.weigh()
	}
	return lag + overslept
}

// await waits until every cell of the batches is answered, or for the time-out. It
// wakes often, and returns its longest oversleep: a stall of this process.
func await(ctx context.Context, batches []*probe.Batch, timeout time.Duration) (overslept time.Duration) {
	const naps = 4
	timer := time.NewTimer(timeout / naps)
	defer timer.Stop()
	for left, due := naps, time.Now().Add(timeout/naps); left > 0 && len(batches) > 0; {
		select {
		case <-batches[0].Done():
			batches = batches[1:]
		case <-timer.C:
			overslept = max(overslept, time.Since(due))
			left, due = left-1, time.Now().Add(timeout/naps)
			timer.Reset(timeout / naps)
		case <-ctx.Done():
			return overslept
		}
	}
	return overslept
}

// checkLife returns the trials of the peers that are shown to live and to be as
// their adverts say. An echo shows it; with none, the node API must.
func (a *Agent) checkLife(ctx context.Context, trials []*trial) []*trial {
	echoed, probed := map[*remote]bool{}, map[*remote]bool{}
	for _, t := range trials {
		last := t.stages[len(t.stages)-1]
		echoed[t.remote] = echoed[t.remote] || last.echoed
		probed[t.remote] = probed[t.remote] || len(last.Probes) > 0 || len(t.stages) == 1 && !t.sparing() || t.accusing()
		t.remote.outdated = t.remote.outdated || last.outdated
	}
	var doubted []*remote
	for _, r := range a.remotes {
		if echoed[r] {
			r.silent = false
		}
		if r.err == nil && (probed[r] && !echoed[r] || r.outdated) {
			doubted = append(doubted, r)
		}
	}
	renewed := a.fetch(ctx, doubted)
	return slices.DeleteFunc(trials, func(t *trial) bool {
		r := t.remote
		if probed[r] && !echoed[r] {
			r.silent = r.err != nil || slices.Contains(renewed, r) && r.advert.Token != t.advert.Token
			if !r.silent && !slices.Contains(renewed, r) {
				t.vouch(r.advert.Trouble)
			}
		}
		gone := r.silent || slices.Contains(renewed, r)
		if gone {
			t.discredit()
		}
		return gone
	})
}

// lag returns the usual scheduling delay of a round.
func (a *Agent) lag() time.Duration {
	if len(a.lags) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(a.lags))[len(a.lags)/2]
}
