package probe

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/trace"
	"github.com/railscope/railscope/internal/snapshot"
)

// UDP probes the IP layer, and traces.
type UDP struct {
	rails    railSet[*udpRail]
	resolver resolver
}

// NewUDP returns the udp method. With port 0, each rail listens on a free one.
func NewUDP(hub *Hub, port uint16) *UDP {
	return &UDP{resolver: resolver{network: hub.network}, rails: railSet[*udpRail]{
		method: classify.UDP, errors: hub.errors,
		identity: ipIdentity,
		open:     func(r snapshot.Rail) (*udpRail, error) { return openUDP(hub, r, port) },
	}}
}

func ipIdentity(r snapshot.Rail) string {
	if r.Status != classify.Up || !r.Address.IsValid() || r.IfIndex == 0 {
		return ""
	}
	return fmt.Sprint(r.Netdev, r.IfIndex, r.Address, r.MTU, r.InVRF)
}

// Name implements Method.
func (*UDP) Name() classify.Method { return classify.UDP }

// Sync implements Method.
func (u *UDP) Sync(ctx context.Context, rails []snapshot.Rail) (map[int]snapshot.Endpoint, []classify.Obstacle) {
	return u.rails.sync(ctx, rails)
}

// Close implements Method.
func (u *UDP) Close() { u.rails.close() }

// Send implements Method.
func (u *UDP) Send(_ context.Context, b *Batch) {
	for i, p := range b.Probes {
		src, dst := b.Ends(i)
		rail, ok := u.rails.get(p.Src)
		switch {
		case !ok:
			b.Skip(i, classify.Unavailable)
		case u.resolver.backingOff(src, p.Route):
			b.Fail(i, classify.NoNeighbour)
		default:
			noteSendError(b, i, rail.send(p.Flow.Out(), udpAddress(dst), b.Launch(i, uint32(rail.port))))
		}
		pace(i, i+1)
	}
}

func udpAddress(r *snapshot.Rail) netip.AddrPort {
	return netip.AddrPortFrom(r.Address, r.Endpoints[classify.UDP].Port)
}

func noteSendError(b *Batch, i int, err error) {
	if errors.Is(err, unix.EPERM) { // our own firewall dropped it, as the network might have
		b.logError(i, "sending a probe", err)
	} else {
		b.sendFailed(i, "sending a probe", err)
	}
}

// Trace implements Tracer. Each trace has a new source port, and so is a new flow.
func (u *UDP) Trace(ctx context.Context, b *Batch, packet classify.Packet, hops int) ([]netip.Addr, error) {
	src, dst := b.Ends(0)
	rail, ok := u.rails.get(src.Number)
	if !ok {
		return nil, fmt.Errorf("rail %d has no UDP socket", src.Number)
	}
	socket, err := trace.Open(src.Netdev, src.Address)
	if b.logError(0, "opening a socket to trace with", err) {
		return nil, err
	}
	defer socket.Close()
	walk := trace.Walk{
		To: udpAddress(dst), Hops: hops, Size: max(b.Probes[0].Size, HeaderSize), Class: b.Probes[0].Class.onWire(), Wait: traceWait,
	}
	if packet == classify.RoCE {
		walk.To = netip.AddrPortFrom(dst.Address, rocePort)
	}
	answers, err := socket.Walk(ctx, walk)
	if ctx.Err() == nil && !b.logError(0, "tracing", err) && packet == classify.Ordinary {
		for i := range b.Probes {
			noteSendError(b, i, socket.Send(walk.To, b.Launch(i, uint32(rail.port)).payload(), walk.Class))
		}
	}
	return answers.Routers, err
}
