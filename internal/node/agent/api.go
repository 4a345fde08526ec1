package agent

import (
	"context"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/fitness"
	"github.com/railscope/railscope/internal/node/nodeapi"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// An advert is the published one, with the start of the round that its view is from.
type advert struct {
	*snapshot.Advert
	measured time.Time
}

// Status returns the state after the last round. If that is too long ago, as after
// a stall, it is stale, and has no verdict and no findings.
func (a *Agent) Status() *snapshot.Status {
	s := a.status.Load()
	if !a.expired(s) {
		return s
	}
	stale := *s
	stale.Stale, stale.Verdict, stale.Confirmed, stale.Planes = true, classify.Inconclusive, false, nil
	stale.Held = nil
	stale.Matrices, stale.Peers, stale.Findings = nil, nil, []classify.Finding{}
	stale.Health = stale.Condition().Health()
	return &stale
}

func (a *Agent) expired(s *snapshot.Status) bool {
	return !s.Time.IsZero() && time.Since(s.Time) > a.Interval+a.prober.Expiry()
}

// NodeAPI returns the agent's answers to its peers.
func (a *Agent) NodeAPI() nodeapi.Handlers {
	return nodeapi.Handlers{Advert: a.advertFor, Evidence: a.FleetEvidence, Faults: a.ownFaults, Connect: a.connect, Annex: a.annexFor}
}

func (a *Agent) advertFor(session uint64) *snapshot.Advert {
	published := a.advert.Load()
	if published == nil {
		return nil
	}
	advert := *published.Advert
	advert.Receipts, advert.LocalDrops = a.Hub.Receipts(session)
	if a.expired(a.status.Load()) {
		advert.View = classify.View{}
	} else if !published.measured.IsZero() {
		advert.ViewAge = max(1, time.Since(published.measured))
	}
	return &advert
}

// FleetEvidence returns what the node has for the fleet.
func (a *Agent) FleetEvidence() *snapshot.Evidence {
	s := a.Status()
	e := &snapshot.Evidence{
		Version: snapshot.Version, Node: s.Node, Process: a.process, Verdict: s.Verdict, Planes: s.Planes, Findings: s.Findings,
		Interval: a.prober.Flows.Interval(), Classes: s.Classes, Rails: snapshot.Ports(s.Rails, s.Classes),
		Cells: a.prober.Flows.Cells(), Rewrites: a.prober.Flows.Rewrites(),
	}
	if a.LLDP != nil {
		neighbours := a.LLDP()
		for i, r := range s.Rails {
			e.Rails[i].LLDP = neighbours[r.Netdev]
		}
	}
	return e
}

func (a *Agent) ownFaults() *snapshot.OwnFaults {
	s := a.Status()
	return fitness.FaultsOf(s, s.Held, time.Now())
}

// connect grants RC queue pairs to a peer that has our token.
func (a *Agent) connect(ctx context.Context, request snapshot.ConnectRequest) (snapshot.ConnectReply, bool) {
	acceptor := a.acceptor()
	if !a.Hub.Admits(request.Token) {
		acceptor = a.annex.acceptor(request.Token)
	}
	if acceptor == nil || max(len(request.Ends), len(request.Done)) > probe.MaxEnds {
		return snapshot.ConnectReply{}, false
	}
	acceptor.Release(request.Done)
	return snapshot.ConnectReply{Version: snapshot.Version, Ends: acceptor.Accept(ctx, request.Ends)}, true
}
