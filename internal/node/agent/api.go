package agent

import (
	"context"
	"strings"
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
	stale.Held, stale.Shared = nil, nil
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
	if doubted := a.prober.Watchdog.Doubted(); !doubted.IsZero() {
		advert.StallAge = max(1, time.Since(doubted))
	}
	if a.expired(a.status.Load()) {
		advert.View = classify.View{}
	} else if !published.measured.IsZero() {
		advert.ViewAge = max(1, time.Since(published.measured))
	}
	return &advert
}

// FleetEvidence returns what the node has for the fleet, with the flows since a cursor if that is of this process.
func (a *Agent) FleetEvidence(since snapshot.Cursor) *snapshot.Evidence {
	if since.Process != a.process {
		since.Revision = 0
	}
	e := a.factsForTheFleet()
	a.prober.Watchdog.Doubted() // notes a stall that has only just ended
	e.Flows = a.prober.Flows.Report(a.prober.Clock.Now(), since.Revision)
	return e
}

func (a *Agent) factsForTheFleet() *snapshot.Evidence {
	s := a.Status()
	e := &snapshot.Evidence{
		Version: snapshot.Version, Node: s.Node, Process: a.process, Verdict: s.Verdict, Planes: s.Planes, Findings: s.Shared,
		Interval: a.prober.Flows.Interval(), Classes: s.Classes, Rails: snapshot.Ports(s.Rails, s.Classes),
	}
	for i := range e.Rails {
		e.Rails[i].Socket = a.prober.Socket(i)
	}
	if a.Addresses != nil {
		e.Addresses = a.Addresses()
		e.Addresses = e.Addresses[:min(len(e.Addresses), snapshot.MaxAddresses)]
	}
	if a.LLDP != nil {
		neighbours := a.LLDP()
		for i, r := range s.Rails {
			e.Rails[i].LLDP = farEnd(r, neighbours)
		}
	}
	return e
}

// farEnd returns where a rail's cable goes. LLDP is heard on the interfaces below a VLAN or a bond, which must agree on the switch.
func farEnd(r snapshot.Rail, neighbours map[string]snapshot.SwitchPort) snapshot.SwitchPort {
	end, heard := neighbours[r.Netdev]
	if heard {
		return end
	}
	var ports []string
	for _, name := range r.Physical {
		one, heard := neighbours[name]
		if !heard {
			continue
		}
		if ports != nil && one.Switch != end.Switch {
			return snapshot.SwitchPort{}
		}
		end, ports = one, append(ports, one.Port)
	}
	end.Port = strings.Join(ports, " and ")
	return end
}

func (a *Agent) ownFaults() *snapshot.OwnFaults {
	const lately = 5 * time.Minute // as long as a finding of loss outlasts its cause
	return fitness.FaultsOf(a.Status(), time.Now(), time.Since(a.prober.Watchdog.Doubted()) < lately)
}

// connect grants RC queue pairs to a peer on the rails. Only such a peer has been given the annex's token.
func (a *Agent) connect(ctx context.Context, request snapshot.ConnectRequest) (snapshot.ConnectReply, bool) {
	acceptor := a.acceptor()
	if !a.Hub.Trusts(request.Token, request.Session) {
		acceptor = a.annex.acceptor(request.Token)
	}
	if acceptor == nil || max(len(request.Ends), len(request.Done)) > probe.MaxEnds {
		return snapshot.ConnectReply{}, false
	}
	acceptor.Release(request.Done)
	return snapshot.ConnectReply{Version: snapshot.Version, Ends: acceptor.Accept(ctx, request.Ends)}, true
}
