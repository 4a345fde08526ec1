package fleet

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Watcher reads a fleet again and again.
type Watcher struct {
	Reader
	// Addresses returns the exporters to read.
	Addresses func() []string
	Every     time.Duration

	latest atomic.Pointer[snapshot.Fleet]
	// seen holds when each finding that is shown was last found.
	seen []shownFinding
}

type shownFinding struct {
	classify.Finding
	last time.Time
}

// Run reads until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	ticker := time.NewTicker(w.Every)
	defer ticker.Stop()
	for {
		if f, _ := w.Read(ctx, w.Addresses()); ctx.Err() == nil {
			w.latest.Store(withChanges(w.latest.Load(), w.holdDown(f)))
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// Latest returns the last result. Before the first, and if that is long ago, it has no verdict and no findings.
func (w *Watcher) Latest() *snapshot.Fleet {
	f := cmp.Or(w.latest.Load(), &snapshot.Fleet{})
	if time.Since(f.Time) < time.Minute+3*w.Every {
		return f
	}
	return &snapshot.Fleet{
		Events:  f.Events,
		Version: snapshot.Version, Health: classify.HealthUnknown, Verdict: classify.Inconclusive, Expect: w.Expect,
		Nodes: []snapshot.FleetNode{}, Switches: []snapshot.FleetSwitch{}, Links: []snapshot.FleetLink{}, Findings: []classify.Finding{},
	}
}

// holdDown keeps a finding's start, and keeps a fault of the fabric for a minute after it was last
// found: one whose evidence is only just enough would make its alert flap.
func (w *Watcher) holdDown(f *snapshot.Fleet) *snapshot.Fleet {
	const lingers = time.Minute
	var seen []shownFinding
	for _, finding := range f.Findings {
		for _, old := range w.seen {
			if sameFault(old.Finding, finding) && !old.Since.IsZero() && old.Since.Before(finding.Since) {
				finding.Since = old.Since
			}
		}
		seen = append(seen, shownFinding{finding, f.Time})
	}
	for _, old := range w.seen {
		replaced := slices.ContainsFunc(f.Findings, func(now classify.Finding) bool { return sameFault(old.Finding, now) })
		if !replaced && old.LossRatio > 0 && old.Culprit != nil && f.Time.Sub(old.last) < lingers {
			seen = append(seen, old)
		}
	}
	w.seen, f.Findings = seen, nil
	for _, s := range seen {
		f.Findings = append(f.Findings, s.Finding)
	}
	f.Findings = classify.Merge(f.Findings)
	f.Health = f.Condition().Health()
	return f
}

// sameFault takes loss on one part for one fault, whether it is slight or total.
func sameFault(a, b classify.Finding) bool {
	if a.LossRatio > 0 && b.LossRatio > 0 && a.Culprit != nil && b.Culprit != nil {
		return a.Culprit.String() == b.Culprit.String()
	}
	return a.Key() == b.Key()
}
