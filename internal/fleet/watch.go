package fleet

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/snapshot"
)

// Watcher reads a fleet again and again, and follows its faults as episodes.
type Watcher struct {
	Reader
	// Addresses returns the exporters to read.
	Addresses func() []string
	Every     time.Duration
	// State, if set, keeps the map and the episodes across restarts.
	State *StateFile

	latest  atomic.Pointer[snapshot.Fleet]
	poller  poller
	tracker track.Tracker
	memory  *topology.Memory
	mapped  *diagnose.Case
	// widest is the verdict with most reach so far.
	widest classify.Verdict
}

// Run reads until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	ticker := time.NewTicker(w.Every)
	defer ticker.Stop()
	if w.State != nil {
		w.restore()
	}
	for {
		w.Update(ctx)
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// Update makes one reading. Calls must not overlap.
func (w *Watcher) Update(ctx context.Context) {
	began := time.Now()
	reading, addressOf := w.collect(ctx, &w.poller, w.Addresses())
	if ctx.Err() != nil {
		return
	}
	w.mapped = w.open(ctx, w.mapped, reading, w.memory)
	diagnosis := w.mapped.Diagnose()
	tracked := w.tracker.Update(diagnosis.Moment(diagnose.Own{Widest: w.widest}))
	before, after := cmp.Or(w.latest.Load(), w.nothingKnown()), w.label(diagnosis.Fleet(tracked), addressOf)
	stateOf := func(f *snapshot.Fleet) track.State { return track.State{Health: f.Health, Verdict: f.Verdict} }
	after.Events = snapshot.WithEvents(before.Events, tracked.Events(after.Time, stateOf(before), stateOf(after)))
	after.Due = time.Now().Add(2 * max(w.Every, time.Since(began))) // readings vary in length
	w.latest.Store(after)
	w.memory, w.widest = diagnosis.Memory(), classify.Widest(w.widest, after.Verdict)
	if w.State != nil {
		w.State.keep(state{Time: after.Time, Map: w.memory, Episodes: tracked.Episodes, Since: tracked.Since})
	}
}

func (w *Watcher) restore() {
	saved := w.State.load()
	w.memory = saved.Map
	w.tracker.Restore(saved.Episodes, saved.Since, saved.Time)
}

// Latest returns the last result. Before the first, and if that is long ago, it has no verdict and no findings.
func (w *Watcher) Latest() *snapshot.Fleet {
	const missedReadings = 3
	f := cmp.Or(w.latest.Load(), &snapshot.Fleet{})
	if time.Since(f.Time) < time.Minute+missedReadings*w.Every {
		return f
	}
	unknown := w.nothingKnown()
	unknown.Events, unknown.Episodes = f.Events, append(unknown.Episodes, f.Episodes...)
	unknown.EpisodesSince = f.EpisodesSince
	return unknown
}

func (w *Watcher) nothingKnown() *snapshot.Fleet {
	return &snapshot.Fleet{
		Version: snapshot.Version, Health: classify.HealthUnknown, Verdict: classify.Inconclusive, Expect: w.Expect,
		Nodes: []snapshot.FleetNode{}, Switches: []snapshot.FleetSwitch{}, Links: []snapshot.FleetLink{},
		Findings: []classify.Finding{}, Episodes: []snapshot.Episode{},
	}
}
