package measure

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// Peer is a node that we probe, with what has been measured against it.
type Peer struct {
	// Address is where its node API listens.
	Address string
	// Advert is the last good one. Err is from the last try.
	Advert *snapshot.Advert
	Err    error
	// Unmatched keeps a peer from being probed while its rail numbers may differ from ours.
	Unmatched bool

	session *probe.Peer
	// provisionalName stands in until there is an advert.
	provisionalName string
	// asked is when the advert was asked for, and fetched when it came.
	asked, fetched time.Time
	// stalled is the time until which the peer's last stall casts doubt on its silence.
	stalled time.Time
	// silent is set while it neither echoes nor is shown to live.
	silent bool
	// outdated is set when an echo shows that the advert has changed.
	outdated bool

	matrices map[classify.Method]*matrixState
	// withoutUD counts the rounds in which a rail could run rc but not ud.
	withoutUD int
	second    secondOpinion
	classes   classTrials
	flows     peerFlows
	// besideRDMA counts the udp probes, where flows counts RDMA probes that cannot be traced.
	besideRDMA peerFlows
	pending    []pendingBurst
}

// NewPeer starts a session with the node at an address. It goes by the name until it gives its own.
func (pr *Prober) NewPeer(address, name string) *Peer {
	return &Peer{Address: address, provisionalName: name, session: pr.Hub.NewPeer(address), matrices: map[classify.Method]*matrixState{}}
}

// Close ends the session.
func (p *Peer) Close() {
	p.session.Close()
	p.forgetFlows()
}

// Name returns the peer's name.
func (p *Peer) Name() string {
	if p.Advert != nil {
		return p.Advert.Name
	}
	return p.provisionalName
}

// Down reports whether the peer neither answers nor echoes.
func (p *Peer) Down() bool { return p.Err != nil && (p.Advert == nil || p.silent) }

// Live reports whether the peer answers, and can be probed.
func (p *Peer) Live() bool { return p.Advert != nil && p.Err == nil && !p.silent && !p.Unmatched }

// Undecided reports whether a cell was probed and has no result yet.
func (p *Peer) Undecided() bool {
	return p.anyMatrix(func(m *matrixState) bool {
		return slices.ContainsFunc(m.cells, func(c cell) bool { return c.probed && c.result == classify.Unknown })
	})
}

// LostLately reports whether any probe of the recent rounds was lost.
func (p *Peer) LostLately() bool {
	return p.anyMatrix(func(m *matrixState) bool {
		recent := sum(m.rounds)
		return recent.lost+recent.largeLost > 0
	})
}

// SharesLeaves reports whether most rails reach the peer's through one router at most, if hop counts show that.
func (p *Peer) SharesLeaves() (shares, known bool) {
	near, far := 0, 0
	if m := p.matrices[classify.UDP]; m != nil {
		for _, c := range m.cells {
			switch {
			case c.Cross() || c.hops.count == 0:
			case c.hops.count <= 2:
				near++
			default:
				far++
			}
		}
	}
	return near > far, near+far > 0
}

func (p *Peer) anyMatrix(test func(*matrixState) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.matrices)), test)
}

// Refresh fetches the peers' adverts, all at once, and returns the peers that have
// restarted or moved an endpoint.
func (pr *Prober) Refresh(ctx context.Context, peers []*Peer) (renewed []*Peer) {
	before := make([]*snapshot.Advert, len(peers))
	var fetching sync.WaitGroup
	for i, p := range peers {
		before[i] = p.Advert
		fetching.Go(func() { pr.refresh(ctx, p) })
	}
	fetching.Wait()
	for i, p := range peers {
		if p.Err == nil && (before[i] == nil || before[i].Token != p.Advert.Token || before[i].Epoch != p.Advert.Epoch) {
			renewed = append(renewed, p)
		}
	}
	return renewed
}

func (pr *Prober) refresh(ctx context.Context, p *Peer) {
	// A peer that is down must not slow every round; one that is merely busy gets longer.
	patience := 2 * pr.Timeout
	if p.Down() {
		patience = pr.Timeout
	} else if p.Err != nil {
		patience = 4 * pr.Timeout
	}
	call, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	asked := time.Now()
	advert, err := pr.Fetch(call, p.Address, p.session.Session)
	if err != nil && ctx.Err() != nil && p.Advert != nil { // we were told to stop, which says nothing of the peer
		return
	}
	if err == nil && !slices.Contains(advert.Wire, probe.WireVersion) {
		err = fmt.Errorf("it does not answer version %d of the probe format", probe.WireVersion)
	}
	p.Err = err
	if err != nil {
		return
	}
	p.Advert, p.asked, p.fetched, p.outdated = advert, asked, time.Now(), false
	if advert.StallAge > 0 {
		p.stalled = p.fetched.Add(-advert.StallAge)
	}
}

// Consult fetches the peers' receipts and views: each round while something is wrong, and else
// now and then. It reports whether it asked any peer, and whether any has a new advert.
func (pr *Prober) Consult(ctx context.Context, wrong bool) (fetched, renewed bool) {
	const quietRounds = 6
	due := slices.DeleteFunc(slices.Clone(pr.Peers), func(p *Peer) bool {
		quiet := !wrong && p.Live() && !p.outdated && !p.anyMatrix(func(m *matrixState) bool { return m.losing })
		return quiet && time.Since(p.fetched) < quietRounds*pr.Interval
	})
	renewed = len(pr.Refresh(ctx, due)) > 0
	for _, p := range due {
		if p.Err == nil {
			for _, m := range p.matrices {
				m.readReceipts(p.Advert, pr.Timeout/2)
			}
		}
	}
	return len(due) > 0, renewed
}

// Session returns the number by which the peer knows our probes.
func (p *Peer) Session() uint64 { return p.session.Session }
