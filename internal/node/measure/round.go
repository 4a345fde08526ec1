package measure

import (
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/snapshot"
)

// A round is one measurement of one matrix.
type round struct {
	*matrixState
	peer   *Peer
	advert *snapshot.Advert
	local  []snapshot.Rail
	class  probe.Class
	// patience is how long a probe must have been silent to count as lost.
	patience time.Duration
	began    time.Time
	// recent sums up the matrix's history, which is fixed while the round runs.
	recent counts
	// ip and ud link the udp and ud rounds against one peer, each to the other.
	ip, ud *round

	// given holds the cells that are known without a probe.
	given  []classify.Cell
	bursts []*burst

	// update works these out afresh after each burst, since a late echo can change what an
	// earlier one showed.
	tally tally
	conditions
	states []state

	// passed marks the cells whose loss belongs in the history. It is nil for a
	// round in which cells changed.
	passed []bool
	// leftSilent is set if the round ended with cells that a late echo would clear.
	leftSilent bool
}

type burstKind uint8

const (
	opening burstKind = iota
	retry
	closing
)

// A burst is the probes of a round that are sent together.
type burst struct {
	*probe.Batch
	kind  burstKind
	began time.Time
	// arrived holds the responder's word on each lost probe.
	arrived []classify.Result

	// stalled is set if this process overslept while it waited.
	stalled bool
	// echoed and answered say that the peer lived: by an echo, or by its node API.
	echoed, answered bool
	// ownDrops and peerDrops are how many packets each end had dropped itself by then.
	ownDrops, peerDrops snapshot.LocalDrops
	// outdated is set if an echo shows that the peer has a newer advert.
	outdated bool
	// doubtedSrc and doubtedDst hold our rails and the peer's whose silence may not be the network's doing.
	doubtedSrc, doubtedDst snapshot.RailMask
}

// credible reports whether the silence of a cell in this burst is the network's doing.
func (b *burst) credible(cell classify.Pair) bool {
	return !b.doubtedSrc.Has(cell.Src) && !b.doubtedDst.Has(cell.Dst)
}

func newRound(peer *Peer, m *matrixState, local []snapshot.Rail, config Config) *round {
	return &round{
		matrixState: m, peer: peer, advert: peer.Advert, local: local, class: config.Class, patience: config.Timeout / 2,
		began: time.Now(), recent: sum(m.rounds), given: make([]classify.Cell, len(m.cells)),
	}
}

func (r *round) addBurst(kind burstKind, probes []probe.Probe) *probe.Batch {
	b := r.peer.session.NewBatch(r.method.Name(), r.local, r.advert, probes)
	r.bursts = append(r.bursts, &burst{Batch: b, kind: kind, began: time.Now(), arrived: make([]classify.Result, len(probes))})
	return b
}

func (r *round) last() *burst { return r.bursts[len(r.bursts)-1] }

// update tallies the bursts, and moves every cell to its state.
func (r *round) update() {
	r.tally = r.count()
	r.conditions = r.assess()
	r.moveCells()
}

// needsRetry reports whether the round needs another burst. A recovery does, as the
// other matrices may have been probed just before it.
func (r *round) needsRetry() bool {
	justRecovered := r.last().kind == opening && r.recovering &&
		slices.ContainsFunc(r.cells, func(c cell) bool { return c.result == classify.Fail })
	return justRecovered || slices.Contains(r.states, suspect)
}

func (r *round) needsClosing() bool { return slices.Contains(r.states, failing) }

// peerAnswered takes the node API's word that the peer lived through a burst with no echo.
func (r *round) peerAnswered(localDrops uint32) {
	r.last().answered, r.last().peerDrops = true, snapshot.LocalDrops{Count: localDrops}
	r.update()
}

// abandon keeps the round's silences out of the loss figures.
func (r *round) abandon() {
	for _, b := range r.bursts {
		b.doubtedSrc = snapshot.AllRails
	}
}

func (r *round) allEchoed() bool {
	return !slices.ContainsFunc(r.bursts, func(b *burst) bool {
		return slices.ContainsFunc(b.Outcomes(0), func(o probe.Outcome) bool { return !o.Echoed })
	})
}

func (r *round) close() {
	for _, b := range r.bursts {
		b.Close()
	}
}
