package probe

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// Peer is our session with one responder.
type Peer struct {
	// Address is where its node API listens.
	Address string
	// Session tells our probes from other nodes' at the responder.
	Session uint64
	hub     *Hub

	mu      sync.Mutex
	next    uint32
	batches []*Batch
}

// NewPeer starts a session.
func (h *Hub) NewPeer(address string) *Peer {
	p := &Peer{Address: address, Session: rand.Uint64(), hub: h}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.peers[p.Session] = p
	return p
}

// Close ends the session.
func (p *Peer) Close() {
	p.hub.mu.Lock()
	defer p.hub.mu.Unlock()
	delete(p.hub.peers, p.Session)
}

// NewBatch numbers the probes, and takes their echoes until the batch is closed.
func (p *Peer) NewBatch(method classify.Method, local []snapshot.Rail, remote *snapshot.Advert, probes []Probe) *Batch {
	b := &Batch{
		Peer: p, Method: method, Local: local, Remote: remote, Probes: probes,
		outcomes: make([]Outcome, len(probes)), waiting: make(map[classify.Pair]int, len(probes)), done: make(chan struct{}),
	}
	for _, probe := range probes {
		b.waiting[probe.Pair]++
	}
	if len(probes) == 0 {
		close(b.done)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	b.first = p.next
	p.next += uint32(len(probes))
	p.batches = append(p.batches, b)
	return b
}

func (p *Peer) deliver(in Arrival, echo Packet) {
	p.mu.Lock()
	var batch *Batch
	for _, b := range p.batches {
		if echo.Seq-b.first < uint32(len(b.Probes)) {
			batch = b
		}
	}
	p.mu.Unlock()
	if batch != nil {
		batch.echo(int(echo.Seq-batch.first), in, echo)
	}
}

func (p *Peer) forget(b *Batch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.batches = slices.DeleteFunc(p.batches, func(other *Batch) bool { return other == b })
}
