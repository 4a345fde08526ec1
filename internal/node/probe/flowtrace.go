package probe

import (
	"context"
	"encoding/binary"
	"net/netip"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/trace"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	rocePort = 4791
	// traceWait is how long a router has to answer.
	traceWait = 250 * time.Millisecond
)

// FlowTracer is a method whose probes can be followed through the routers, by packets
// with the same addresses, ports and class.
type FlowTracer interface {
	// TraceFlow returns the routers after the first, with the zero address for a silent one.
	// It returns nil if the flow cannot be traced.
	TraceFlow(context.Context, FlowTarget) []netip.Addr
}

// FlowTarget is one flow of a cell.
type FlowTarget struct {
	Src, Dst *snapshot.Rail
	Way      int
	Class    Class
	// Routers is how many the cell crosses. No packet goes further.
	Routers int
}

// TraceFlow implements FlowTracer.
func (u *UDP) TraceFlow(ctx context.Context, t FlowTarget) []netip.Addr {
	rail, ok := u.rails.get(t.Src.Number)
	if !ok {
		return nil
	}
	return t.walk(ctx, rail.hub, classify.UDP, rail.sourcePorts[t.Way], trace.Walk{To: udpAddress(t.Dst)})
}

// TraceFlow implements FlowTracer, for the NICs whose choice of source port is known.
func (u *UD) TraceFlow(ctx context.Context, t FlowTarget) []netip.Addr {
	const firstPort, udSend, defaultPKey = 0xc000, 100, 0xffff
	rail, ok := u.rails.get(t.Src.Number)
	queues := t.Dst.Endpoints[classify.UD].Queues
	if !ok || rail.rail.Transport != snapshot.RoCE || len(queues) == 0 {
		return nil
	}
	walk := trace.Walk{To: netip.AddrPortFrom(t.Dst.Address, rocePort), FlowLabel: uint32(1 + rail.label(t.Way))}
	// Some switches also hash the destination queue pair, so the packet starts with a transport header.
	binary.BigEndian.PutUint32(walk.Header[:], udSend<<24|defaultPKey)
	binary.BigEndian.PutUint32(walk.Header[4:], queues[0].Number&0xffffff)
	switch senders := rail.lanes[0].senders; {
	case portFollowsLabel(rail.rail):
		return t.walk(ctx, rail.hub, classify.UD, firstPort|uint16(walk.FlowLabel), walk)
	case portFollowsQP(rail.rail) && t.Src.Address.Is4(): // over IPv6, its label is not known
		const goldenRatio = 0x61c88647 // of the kernel's hash_32
		return t.walk(ctx, rail.hub, classify.UD, firstPort|uint16(senders[t.Way%len(senders)]*goldenRatio>>18), walk)
	default:
		return nil
	}
}

func (t FlowTarget) walk(ctx context.Context, hub *Hub, method classify.Method, port uint16, w trace.Walk) []netip.Addr {
	socket, err := trace.OpenShared(t.Src.Netdev, netip.AddrPortFrom(t.Src.Address, port))
	if hub.errors.note(method, t.Src.Number, "opening a socket to trace a flow with", err) {
		return nil
	}
	defer socket.Close()
	w.First, w.Hops, w.Size, w.Class, w.Wait = 1, t.Routers, HeaderSize, t.Class.TClass, traceWait
	routers, err := socket.Walk(ctx, w)
	if ctx.Err() != nil || hub.errors.note(method, t.Src.Number, "tracing a flow", err) {
		return nil
	}
	return routers[1:]
}
