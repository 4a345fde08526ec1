// Package probe sends probes over rails and answers those of peers.
//
// A [Method] moves packets, and knows nothing of what they mean. The [Hub] that all
// methods of a node share decides which probes to answer, and hands each echo to
// the [Batch] that is waiting for it.
package probe

import (
	"context"
	"net/netip"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

// Method is one way to probe, on all rails.
type Method interface {
	Name() classify.Method
	// Sync opens and closes what it must for the rails as they are now. It returns
	// an endpoint for each rail that is ready, and what keeps others from being so.
	Sync(ctx context.Context, rails []snapshot.Rail) (map[int]snapshot.Endpoint, []classify.Obstacle)
	// Send starts the batch's probes, and does not wait for their echoes.
	Send(ctx context.Context, b *Batch)
	Close()
}

// Tracer follows a flow through the routers.
type Tracer interface {
	// Trace asks each of the first hops routers on the way of the batch's cell.
	// For ordinary packets, it then sends the batch's probes in the same flow.
	Trace(ctx context.Context, b *Batch, packet classify.Packet, hops int) ([]netip.Addr, error)
}

// Acceptor is a method that peers must ask for a connection.
type Acceptor interface {
	Accept(ctx context.Context, ends []snapshot.End) []snapshot.Grant
	// Release ends granted connections before their time.
	Release(ends []snapshot.End)
	// Failures counts, by rail, the connections that may have raised error counters.
	Failures() map[int]uint64
}

// Network is what probing needs to know about the kernel's routing.
type Network interface {
	Route(netdev string, src, dst netip.Addr) snapshot.Route
	Neighbour(ifindex int, hop netip.Addr) snapshot.Neighbour
	// Solicit has the kernel start to resolve the next hop towards dst.
	Solicit(netdev string, src, dst netip.Addr)
	// Generation changes whenever a route or a next hop's address may have.
	Generation() uint64
	// OnWithdrawal calls notify, which must not block, as soon as an interface loses an address.
	OnWithdrawal(notify func(snapshot.Withdrawal)) (cancel func())
}

// Flows is how many flows a cell has. A flow picks one of 16 Ways out and one of 16
// Ways back, and any 16 in a row use every one of both.
const (
	Flows = Ways * Ways
	Ways  = flows.Ways
)

// Flow selects a probe's ECMP path in both directions.
type Flow uint8

// Out returns which of the sender's sockets, queue pairs or labels carries the probe.
func (f Flow) Out() int { return int(f) % Ways }

// Back returns which of the responder's carries the echo.
func (f Flow) Back() int { return (int(f)/Ways + int(f)) % Ways }

// Class is the quality of service that a probe and its echo ask for.
type Class struct{ SL, TClass uint8 }

// onWire returns the byte of the IP header. NICs make a connection's packets ECN-capable whatever its class says,
// and a full queue drops the packets that it cannot mark, so probes must be too.
func (c Class) onWire() uint8 {
	const ecnCapable = 2
	if c.TClass&ecnBits == 0 {
		return c.TClass | ecnCapable
	}
	return c.TClass
}

// Probe is one packet to send.
type Probe struct {
	classify.Pair
	Flow Flow
	// Size is the payload. Zero is the smallest.
	Size  int
	Class Class
	// Repeat marks one more probe in a flow that has lost some. It is no sample of its cell.
	Repeat bool
	// Route is from Hub.Check.
	Route snapshot.Route
}
