package probe

import (
	"crypto/rand"
	"crypto/subtle"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/go-kit/log"
	"golang.org/x/time/rate"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Hub is the part of a node that all its methods share. It is safe for concurrent use.
type Hub struct {
	network Network
	errors  *errorLog
	token   snapshot.Token
	answers *rate.Limiter
	// stalled, if set, reports whether the process is falling behind with its packets.
	stalled func() bool

	mu         sync.Mutex
	rails      []snapshot.Rail
	epoch      uint32
	localDrops map[classify.Method]*dropLog
	sessions   map[uint64]*session
	peers      map[uint64]*Peer
	stalls     dropLog
	budget     budget
}

// NewHub returns a hub with a fresh token and no rails.
func NewHub(network Network, logger log.Logger) *Hub {
	// A burst from one 16-rail prober fits. A steady round takes a few hundred.
	const perSecond, burst = 20_000, 32_768
	h := &Hub{
		network: network, errors: newErrorLog(logger), answers: rate.NewLimiter(perSecond, burst),
		localDrops: map[classify.Method]*dropLog{}, sessions: map[uint64]*session{}, peers: map[uint64]*Peer{},
	}
	rand.Read(h.token[:])
	return h
}

// Sibling returns a new hub on the same network, for ports that are no rails.
func (h *Hub) Sibling() *Hub {
	return NewHub(h.network, log.With(h.errors.logger, "nic", "management"))
}

// Token returns the secret that probes must carry.
func (h *Hub) Token() snapshot.Token { return h.token }

// Admits reports whether a peer has shown the token.
func (h *Hub) Admits(token snapshot.Token) bool {
	return subtle.ConstantTimeCompare(token[:], h.token[:]) == 1
}

// Trusts reports whether a caller of the node API may make us open or hold anything. The token is open to all who can read
// the advert, so a probe of the caller's session must also have come in by a rail lately. Only the caller knows its session's number.
func (h *Hub) Trusts(token snapshot.Token, id uint64) bool {
	const lately = 5 * time.Minute // longer than any round of a check
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.sessions[id]
	return h.Admits(token) && s != nil && time.Since(s.onRails) < lately
}

func (h *Hub) isRail(ifindex int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(h.rails, func(r snapshot.Rail) bool { return r.IfIndex == ifindex })
}

// SetRails tells the hub the node's rails, the epoch of their endpoints, and the
// size of the neighbour table, or 0 if that is unknown.
func (h *Hub) SetRails(rails []snapshot.Rail, epoch uint32, neighbourLimit int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.rails, h.epoch = rails, epoch
	h.budget.renew(neighbourLimit)
}

// NoteLocalDrop records that this node may have dropped a probe or an echo itself.
// Silence on that rail around that moment is then no evidence, here or at the peers.
func (h *Hub) NoteLocalDrop(method classify.Method, rail int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.localDrops[method] == nil {
		h.localDrops[method] = &dropLog{}
	}
	h.localDrops[method].note(rail)
}

// DoubtWhile makes the hub report drops on all rails whenever stalled does. Call it before the hub is used.
func (h *Hub) DoubtWhile(stalled func() bool) { h.stalled = stalled }

// stallDrops counts one more each time that it is asked during a stall, so that every burst in it sees a change.
func (h *Hub) stallDrops() snapshot.LocalDrops {
	if h.stalled != nil && h.stalled() {
		for rail := range snapshot.MaskBits {
			h.stalls.note(rail)
		}
	}
	return h.stalls.addTo(snapshot.LocalDrops{})
}

// LocalDrops sums up the calls to NoteLocalDrop.
func (h *Hub) LocalDrops(method classify.Method) snapshot.LocalDrops {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.localDrops[method].addTo(snapshot.LocalDrops{})
}

// Arrival is how a packet came in.
type Arrival struct {
	Method classify.Method
	Rail   int
	// WrongDevice is set when it came by another interface than the rail's.
	WrongDevice bool
	// OffTheRails is set when that interface is no rail at all, as the management network's is.
	OffTheRails bool
	// From is the sender's address, unless the link has none or is connected.
	From netip.Addr
	// To is set when it was sent to another GID than the rail's own.
	To snapshot.GID
	// Hops is one more than the routers passed, or 0.
	Hops  int
	Class ArrivedClass
	At    time.Time
}

// Reply is an echo to send from the rail of arrival.
type Reply struct {
	Packet
	Route snapshot.Route
}

// Handle takes in a packet, and returns the echo if one is due.
func (h *Hub) Handle(in Arrival, p Packet) (Reply, bool) {
	if !p.Echo {
		return h.answer(in, p)
	}
	h.mu.Lock()
	peer := h.peers[p.Session]
	h.mu.Unlock()
	if peer != nil {
		peer.deliver(in, p)
	}
	return Reply{}, false
}

func (h *Hub) rail(number int) (snapshot.Rail, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if number < 0 || number >= len(h.rails) {
		return snapshot.Rail{}, false
	}
	return h.rails[number], true
}
