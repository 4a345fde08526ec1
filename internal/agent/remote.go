package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/peer"
	"github.com/railscope/railscope/internal/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// A remote is a peer that we probe.
type remote struct {
	*probe.Peer
	// advert is the last good one, and fetched its time. err is from the last try.
	advert  *snapshot.Advert
	fetched time.Time
	err     error
	// silent is set while it neither echoes nor is shown to live.
	silent bool
	// outdated is set when an echo shows that the advert has changed.
	outdated  bool
	unmatched bool

	sheets map[classify.Method]*sheet
	// withoutUD counts the rounds in which a rail could run rc but not ud.
	withoutUD int
	second    secondOpinion
}

// An alias is an address that leads to a node that we know otherwise.
type alias struct {
	state peer.State
	until time.Time
}

func (r *remote) name() string {
	if r.advert != nil {
		return r.advert.Name
	}
	return peer.Host(r.Address)
}

func (r *remote) down() bool { return r.err != nil && (r.advert == nil || r.silent) }

// choosePeers brings the set of remotes up to date, and meets the new ones.
func (a *Agent) choosePeers(ctx context.Context) {
	// Each try that finds a peer down brings a stand-in.
	for range 2 {
		addresses := a.Peers.Choose(a.peerState)
		var kept, fresh []*remote
		for _, address := range addresses {
			if k := slices.IndexFunc(a.remotes, func(r *remote) bool { return r.Address == address }); k >= 0 {
				kept, a.remotes = append(kept, a.remotes[k]), slices.Delete(a.remotes, k, k+1)
				continue
			}
			r := &remote{Peer: a.Hub.NewPeer(address), sheets: map[classify.Method]*sheet{}}
			kept, fresh = append(kept, r), append(fresh, r)
		}
		for _, dropped := range a.remotes {
			dropped.Close()
		}
		a.remotes = kept
		a.fetch(ctx, fresh)
		a.dropRedundant()
		if !slices.ContainsFunc(fresh, func(r *remote) bool { return a.peerState(r.Address) != peer.Usable }) {
			break
		}
	}
	a.totals.PeersKnown, a.listError = a.Peers.Known()
	maps.DeleteFunc(a.redundant, func(_ string, known alias) bool { return time.Now().After(known.until) })

	var peers [][]snapshot.Rail
	for _, r := range a.remotes {
		if r.advert != nil && !r.down() && len(r.advert.Rails) > 0 {
			peers = append(peers, r.advert.Rails)
		}
	}
	if a.numbering.align(a.rails, peers) {
		a.totals.Probes = nil
		a.scan(ctx)
	}
	for _, r := range a.remotes {
		r.unmatched = r.advert != nil && !a.numbering.ordered && !snapshot.SameNumbers(a.rails, r.advert.Rails)
	}
}

func (a *Agent) peerState(address string) peer.State {
	switch {
	case a.redundant[address].state != peer.Usable:
		return a.redundant[address].state
	case slices.ContainsFunc(a.remotes, func(r *remote) bool { return r.Address == address && r.down() }):
		return peer.Down
	default:
		return peer.Usable
	}
}

// dropRedundant keeps a node from measuring itself, or one peer twice.
func (a *Agent) dropRedundant() {
	const forAWhile = 10 * time.Minute // addresses get reused
	names := map[string]bool{}
	a.remotes = slices.DeleteFunc(a.remotes, func(r *remote) bool {
		state := peer.Redundant
		switch {
		case r.advert == nil || r.down():
			return false
		case r.advert.Name == a.Name || a.Hub.Admits(r.advert.Token) || samePorts(a.rails, r.advert.Rails):
			state = peer.Self
		case !names[r.advert.Name]:
			names[r.advert.Name] = true
			return false
		}
		a.redundant[r.Address] = alias{state, time.Now().Add(forAWhile)}
		r.Close()
		return true
	})
}

// samePorts reports whether a peer is another process on our own NICs, under whatever name.
func samePorts(ours, theirs []snapshot.Rail) bool {
	shared := 0
	for i := range min(len(ours), len(theirs)) {
		a, b := &ours[i], &theirs[i]
		if a.Address != b.Address || a.GUID != b.GUID || a.NodeGUID != b.NodeGUID {
			return false
		}
		if a.Address.IsGlobalUnicast() || a.GUID != "" {
			shared++
		}
	}
	return shared > 0
}

// fetch asks the remotes for their adverts, all at once, and returns those that
// have restarted or moved an endpoint.
func (a *Agent) fetch(ctx context.Context, remotes []*remote) (renewed []*remote) {
	before := make([]*snapshot.Advert, len(remotes))
	var fetching sync.WaitGroup
	for i, r := range remotes {
		before[i] = r.advert
		fetching.Go(func() { a.fetchOne(ctx, r) })
	}
	fetching.Wait()
	for i, r := range remotes {
		if r.err == nil && (before[i] == nil || before[i].Token != r.advert.Token || before[i].Epoch != r.advert.Epoch) {
			renewed = append(renewed, r)
		}
	}
	return renewed
}

func (a *Agent) fetchOne(ctx context.Context, r *remote) {
	// A peer that is down must not slow every round; one that is merely busy gets longer.
	patience := 2 * a.Timeout
	if r.down() {
		patience = a.Timeout
	} else if r.err != nil {
		patience = 4 * a.Timeout
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	advert, err := a.Client.Advert(ctx, r.Address, r.Session)
	if err == nil && !slices.Contains(advert.Wire, probe.WireVersion) {
		err = fmt.Errorf("it does not answer version %d of the probe format", probe.WireVersion)
	}
	if r.err = err; err == nil {
		r.advert, r.fetched, r.outdated = advert, time.Now(), false
	}
}

// consult fetches the peers' receipts and views: each round while something is
// wrong, and else now and then.
func (a *Agent) consult(ctx context.Context, changed bool) (fetched, renewed bool) {
	const quietRounds = 6
	troubled := changed || slices.ContainsFunc(a.report.Findings, func(f classify.Finding) bool {
		return f.Kind.Patience() > 1 && f.Severity.AtLeast(classify.Warning)
	})
	due := slices.DeleteFunc(slices.Clone(a.remotes), func(r *remote) bool {
		quiet := !troubled && r.err == nil && !r.silent && !r.outdated && !r.unmatched && !r.losing()
		return quiet && time.Since(r.fetched) < quietRounds*a.Interval
	})
	renewed = len(a.fetch(ctx, due)) > 0
	for _, r := range due {
		if r.err == nil {
			for _, s := range r.sheets {
				s.readReceipts(r.advert, a.Timeout/2)
			}
		}
	}
	a.dropRedundant()
	return len(due) > 0, renewed
}

func (r *remote) losing() bool {
	for _, s := range r.sheets {
		if s.losing {
			return true
		}
	}
	return false
}
