package probe

import (
	"time"

	"github.com/railscope/railscope/classify"
)

// Registry lists every method, udp first and the IP layer before RDMA. This is the one place
// that a new method is added to.
func Registry() []Spec {
	return []Spec{
		{classify.UDP, Traits{Use: EveryRound}, func(h *Hub, o Options) Method { return NewUDP(h, o.Port) }},
		{classify.ICMP, Traits{Use: CheckOnly}, func(h *Hub, _ Options) Method { return NewICMP(h) }},
		{classify.UD, Traits{Use: EveryRound}, func(h *Hub, o Options) Method { return NewUD(h, o.Verbs) }},
		{classify.RC, Traits{Use: Confirming, Waits: true}, func(h *Hub, o Options) Method { return NewRC(h, o) }},
		{
			classify.CM, Traits{Use: CheckOnly, Waits: true, Listens: true},
			func(h *Hub, o Options) Method { return NewCM(h, o.Verbs, o.Timeout) },
		},
	}
}

// Spec says how to make a method, and how to use it.
type Spec struct {
	Name classify.Method
	Traits
	New func(*Hub, Options) Method
}

// Traits are what those who run a method must know of it.
type Traits struct {
	Use Use
	// Waits is set if Send returns only when its probes have had their time.
	Waits bool
	// Listens is set for a CheckOnly method that the peer must first open a listener for.
	Listens bool
}

// Use says when a method probes.
type Use uint8

// The uses.
const (
	EveryRound Use = iota
	// Confirming is for rc, whose failures raise error counters: it repeats a few of ud's
	// cells, and runs in the rounds only where ud cannot.
	Confirming
	CheckOnly
)

// Options hold all that any method needs.
type Options struct {
	// Port is where udp listens. With 0, each rail takes a free one.
	Port    uint16
	Verbs   Opener
	Dial    Dialer
	Timeout time.Duration
	// Streams lets peers send bulk data, which an exporter never does.
	Streams bool
}

// Opened is a method with its traits.
type Opened struct {
	Method
	Traits
}

// Open makes the method.
func (s Spec) Open(hub *Hub, options Options) Opened { return Opened{s.New(hub, options), s.Traits} }
