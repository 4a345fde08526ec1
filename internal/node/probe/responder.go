package probe

import (
	"net/netip"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	maxSessions = 256
	// window is how many sequence numbers a session remembers.
	window = 16384
	// refusalLife is longer than any wait between a probe and the question about it.
	refusalLife = time.Minute
)

// A session is what the responder remembers of one prober.
type session struct {
	// seen is when its last probe came, and onRails when the last that came by a rail.
	seen, onRails time.Time
	newest        uint32
	arrived       [window / 8]byte
	localDrops    dropLog
	refused       map[classify.Pair]refusal
}

type refusal struct {
	reason classify.Reason
	at     time.Time
}

func (h *Hub) answer(in Arrival, p Packet) (Reply, bool) {
	// Where rails are separate InfiniBand subnets, a LID can lead to the wrong port.
	if !h.Admits(p.Token) || p.Dst != in.Rail {
		return Reply{}, false
	}
	if !h.answers.Allow() {
		h.NoteLocalDrop(in.Method, in.Rail)
		return Reply{}, false
	}
	route := h.routeBack(in.Rail, in.To, in.From)

	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.session(p.Session, p.Seq, in.At)
	if !s.record(p.Seq, in.Rail) {
		return Reply{}, false
	}
	if !in.OffTheRails {
		s.onRails = in.At
	}
	switch {
	case in.OffTheRails: // an echo would have a rail resolve an address that anyone can choose
		s.refuse(p.Pair, classify.WrongArrival, in.At)
		return Reply{}, false
	case route.Problem == classify.PeerNoRoute || route.Problem == classify.PeerWrongEgress:
		s.refuse(p.Pair, route.Problem, in.At)
		return Reply{}, false
	case route.Problem != "", route.OnLink && !h.budget.admit(in.Rail, route.NextHop, incoming):
		s.localDrops.note(in.Rail)
		return Reply{}, false
	case in.WrongDevice:
		s.refuse(p.Pair, classify.WrongArrival, in.At)
	case in.Method == classify.UDP || s.refused[p.Pair].reason != classify.WrongArrival:
		delete(s.refused, p.Pair)
	}
	p.Echo, p.Hops, p.WrongArrival, p.Arrived = true, in.Hops, in.WrongDevice, in.Class
	p.Epoch, p.LocalDrops = h.epoch, h.dropsFor(s, in.Method)
	return Reply{p, route}, true
}

// dropsFor returns the drops that may have hit one prober's packets of a method.
func (h *Hub) dropsFor(s *session, method classify.Method) snapshot.LocalDrops {
	return h.localDrops[method].addTo(s.localDrops.addTo(h.stallDrops()))
}

// routeBack checks that an echo would leave by the rail. Its problem is worded
// for the prober.
func (h *Hub) routeBack(number int, from snapshot.GID, to netip.Addr) snapshot.Route {
	rail, ok := h.rail(number)
	switch {
	case !ok || to.IsValid() && !snapshot.RailAddress(to) && !to.IsLoopback():
		return snapshot.Route{Problem: classify.Unavailable}
	case !to.IsValid():
		return snapshot.Route{}
	}
	if from.GID.IsValid() {
		rail = rail.With(from)
	}
	route := h.route(&rail, to)
	switch route.Problem {
	case classify.NoRoute:
		route.Problem = classify.PeerNoRoute
	case classify.WrongEgress:
		route.Problem = classify.PeerWrongEgress
	}
	return route
}

func (h *Hub) session(id uint64, seq uint32, now time.Time) *session {
	s := h.sessions[id]
	if s == nil {
		if len(h.sessions) >= maxSessions {
			h.dropOldestSession()
		}
		s = &session{newest: seq}
		h.sessions[id] = s
	}
	s.seen = now
	return s
}

func (h *Hub) dropOldestSession() {
	var oldest uint64
	var seen time.Time
	for id, s := range h.sessions {
		if seen.IsZero() || s.seen.Before(seen) {
			oldest, seen = id, s.seen
		}
	}
	delete(h.sessions, oldest)
}

// record notes a sequence number, and refuses one that is replayed or too old to tell.
func (s *session) record(seq uint32, rail int) bool {
	ahead := int32(seq - s.newest)
	switch {
	case ahead <= -window:
		s.localDrops.note(rail)
		return false
	case ahead >= window:
		s.arrived, s.newest = [window / 8]byte{}, seq
	}
	for int32(seq-s.newest) > 0 {
		s.newest++
		s.arrived[s.newest%window/8] &^= 1 << (s.newest % 8)
	}
	cell, bit := &s.arrived[seq%window/8], byte(1)<<(seq%8)
	fresh := *cell&bit == 0
	*cell |= bit
	return fresh
}

func (s *session) refuse(cell classify.Pair, reason classify.Reason, now time.Time) {
	if s.refused == nil {
		s.refused = map[classify.Pair]refusal{}
	}
	s.refused[cell] = refusal{reason, now}
}

// Receipts returns what has arrived from one prober, and how often we may have
// dropped its probes ourselves.
func (h *Hub) Receipts(id uint64) (receipts snapshot.Receipts, localDrops uint32) {
	h.mu.Lock()
	defer h.mu.Unlock()
	localDrops = h.stallDrops().Count
	for _, drops := range h.localDrops {
		localDrops += drops.count
	}
	s := h.sessions[id]
	if s == nil {
		return receipts, localDrops
	}
	receipts = snapshot.Receipts{Newest: s.newest, Bits: slices.Clone(s.arrived[:])}
	receipts.Drops = map[classify.Method]snapshot.LocalDrops{}
	for _, method := range []classify.Method{classify.UDP, classify.UD} { // the others send no bursts
		if drops := h.dropsFor(s, method); drops.Count > 0 {
			receipts.Drops[method] = drops
		}
	}
	for cell, r := range s.refused {
		if time.Since(r.at) < refusalLife {
			receipts.Refused = append(receipts.Refused, snapshot.Refusal{Src: cell.Src, Dst: cell.Dst, Reason: r.reason})
		}
	}
	return receipts, localDrops + s.localDrops.count
}
