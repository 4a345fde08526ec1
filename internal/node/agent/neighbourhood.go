package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/diagnose"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/snapshot"
)

// A neighbourhood is the flows of this node and of its peers, whose own flows clear the parts that
// we share with them. It is empty while next to nothing is lost.
type neighbourhood struct {
	diagnosis *diagnose.Diagnosis
	made      time.Time
	// evidence is by the peer's address.
	evidence map[string]*snapshot.Evidence
}

// lostWithin counts our probes and echoes that have lately been lost or rewritten.
func (a *Agent) lostWithin(intervals time.Duration) int {
	now := a.prober.Clock.Now()
	return a.prober.Flows.Lost(flows.Span{From: now.Add(-intervals * a.prober.Flows.Interval()), To: now}, func(p classify.Pair) bool {
		return a.report.Carries(p) || classify.HasNoSwitch(a.report.Findings) ||
			a.has(func(f classify.Finding) bool { return f.Kind == classify.KindClassDropped })
	})
}

// examineFlows diagnoses the neighbourhood as the fleet would, and reports whether there is anything to publish.
func (a *Agent) examineFlows(ctx context.Context) bool {
	const (
		// The flows are examined if more than strays were lost in the last few minutes,
		strays, minutes = 4, 36 // intervals
		// in each round while that goes on, and else now and then.
		lately, nowAndThen = 2, 3 // intervals
	)
	last := a.neighbours
	located := last.diagnosis != nil && last.diagnosis.Located()
	if !located && a.lostWithin(minutes) <= strays {
		a.neighbours = neighbourhood{}
		return false
	}
	if !located && a.lostWithin(lately) <= 1 && time.Since(last.made) < nowAndThen*a.Interval {
		return false
	}
	evidence := a.fetchNeighbours(ctx)
	reading := &snapshot.FleetReading{Time: time.Now(), Nodes: []*snapshot.Evidence{a.ownEvidence()}}
	for _, p := range a.prober.Peers {
		if e := evidence[p.Address]; e != nil {
			reading.Nodes = append(reading.Nodes, e)
		} else if p.Live() {
			reading.Nodes = append(reading.Nodes, &snapshot.Evidence{Node: p.Name(), Rails: snapshot.Ports(p.Advert.Rails, nil)})
		}
	}
	own := diagnose.Open(reading, nil)
	own.Self, own.Direct = a.Name, classify.HasNoSwitch(a.report.Findings)
	a.neighbours = neighbourhood{own.Diagnose(), time.Now(), evidence}
	return true
}

// ownEvidence has the echoes too, and is aligned with the wall clock as the peers' is.
func (a *Agent) ownEvidence() *snapshot.Evidence {
	asked := time.Now()
	e := a.factsForTheFleet()
	e.Flows = a.prober.Flows.ReportWithEchoes(a.prober.Clock.Now())
	e.Flows.Align(asked, time.Now())
	return e
}

// fetchNeighbours returns the evidence of the peers that give it in time.
func (a *Agent) fetchNeighbours(ctx context.Context) map[string]*snapshot.Evidence {
	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	peers := a.livePeers()
	fetched := make([]*snapshot.Evidence, len(peers))
	var fetching sync.WaitGroup
	for i, p := range peers {
		known := a.neighbours.evidence[p.Address]
		fetching.Go(func() {
			e, err := nodeapi.Follow(ctx, a.Client.Evidence, p.Address, known)
			if err != nil {
				e = known // what it has not reported is missing data
			}
			fetched[i] = e
		})
	}
	fetching.Wait()
	evidence := map[string]*snapshot.Evidence{}
	for i, p := range peers {
		if e := fetched[i]; e != nil && e.Node == p.Name() &&
			!slices.ContainsFunc(fetched[:i], func(o *snapshot.Evidence) bool { return o != nil && o.Node == e.Node }) {
			evidence[p.Address] = e
		}
	}
	return evidence
}
