package agent

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/railscope/railscope/internal/node/measure"
	"github.com/railscope/railscope/internal/node/peer"
	"github.com/railscope/railscope/internal/node/railmap"
	"github.com/railscope/railscope/internal/snapshot"
)

// An alias is an address that leads to a node that we know otherwise.
type alias struct {
	state peer.State
	until time.Time
	// sharedName is set where the address leads to another host of a known name.
	sharedName string
}

// choosePeers brings the set of peers up to date, and agrees on rail numbers with them.
func (a *Agent) choosePeers(ctx context.Context) {
	a.noteDistances()
	// Each try that finds a peer down brings a stand-in.
	for range 2 {
		fresh := a.replacePeers(a.Peers.Choose(a.peerState))
		a.prober.Refresh(ctx, fresh)
		a.dropRedundant()
		if !slices.ContainsFunc(fresh, func(p *measure.Peer) bool { return a.peerState(p.Address) >= peer.Down }) {
			break
		}
	}
	a.totals.PeersKnown, a.listError = a.Peers.Known()
	maps.DeleteFunc(a.redundant, func(_ string, known alias) bool { return time.Now().After(known.until) })

	var theirs [][]snapshot.Rail
	for _, p := range a.prober.Peers {
		if p.Advert != nil && !p.Down() && len(p.Advert.Rails) > 0 {
			theirs = append(theirs, p.Advert.Rails)
		}
	}
	if a.numbering.Align(a.prober.Rails, theirs) {
		a.prober.ResetTotals()
		a.scan(ctx)
	}
	for _, p := range a.prober.Peers {
		p.Unmatched = p.Advert != nil && !a.numbering.Matches(a.prober.Rails, p.Advert.Rails)
	}
}

// replacePeers keeps the peers at these addresses, ends the others, and returns the new ones.
func (a *Agent) replacePeers(addresses []string) (fresh []*measure.Peer) {
	old := a.prober.Peers
	a.prober.Peers = nil
	for _, address := range addresses {
		if k := slices.IndexFunc(old, func(p *measure.Peer) bool { return p.Address == address }); k >= 0 {
			a.prober.Peers = append(a.prober.Peers, old[k])
			old = slices.Delete(old, k, k+1)
			continue
		}
		p := a.prober.NewPeer(address, peer.Host(address))
		a.prober.Peers, fresh = append(a.prober.Peers, p), append(fresh, p)
	}
	for _, dropped := range old {
		dropped.Close()
	}
	return fresh
}

func (a *Agent) peerState(address string) peer.State {
	switch {
	case a.redundant[address].state != peer.Usable:
		return a.redundant[address].state
	case slices.ContainsFunc(a.prober.Peers, func(p *measure.Peer) bool { return p.Address == address && p.Down() }):
		return peer.Down
	default:
		return a.distances[address]
	}
}

// noteDistances remembers which peers share our leaves. A check keeps its first peers, as it is too short for others.
func (a *Agent) noteDistances() {
	const most = 256
	if len(a.distances) > most {
		clear(a.distances)
	}
	for _, p := range a.prober.Peers {
		if shares, known := p.SharesLeaves(); known && a.survey == nil {
			a.distances[p.Address] = peer.Far
			if shares {
				a.distances[p.Address] = peer.Near
			}
		}
	}
}

// dropRedundant keeps a node from measuring itself, or one peer twice.
func (a *Agent) dropRedundant() {
	const forAWhile = 10 * time.Minute // addresses get reused
	rails := map[string][]snapshot.Rail{a.Name: a.prober.Rails}
	a.prober.Peers = slices.DeleteFunc(a.prober.Peers, func(p *measure.Peer) bool {
		known := alias{state: peer.Redundant, until: time.Now().Add(forAWhile)}
		switch first, seen := rails[p.Name()]; {
		case p.Advert == nil || p.Down():
			return false
		case a.Hub.Admits(p.Advert.Token) || railmap.SamePorts(a.prober.Rails, p.Advert.Rails):
			known.state = peer.Self
		case !seen:
			rails[p.Name()] = p.Advert.Rails
			return false
		case otherHost(first, p.Advert.Rails):
			known.sharedName = p.Name()
		case p.Name() == a.Name:
			known.state = peer.Self
		}
		a.redundant[p.Address] = known
		p.Close()
		return true
	})
}

// otherHost takes two sets of ports that have no address or GUID in common.
func otherHost(these, those []snapshot.Rail) bool {
	known := func(r snapshot.Rail) bool { return r.Address.IsValid() || r.GUID != "" }
	return slices.ContainsFunc(these, known) && slices.ContainsFunc(those, known) && !slices.ContainsFunc(these, func(a snapshot.Rail) bool {
		return slices.ContainsFunc(those, func(b snapshot.Rail) bool {
			return a.Address.IsValid() && a.Address == b.Address || a.GUID != "" && a.GUID == b.GUID
		})
	})
}

func (a *Agent) sharedNames() (names []string) {
	for _, known := range a.redundant {
		if known.sharedName != "" {
			names = append(names, known.sharedName)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
