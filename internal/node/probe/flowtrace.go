package probe

import (
	"context"
	"encoding/binary"
	"net/netip"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/trace"
	"github.com/railscope/railscope/internal/node/verbs"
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
	// CanTrace reports whether all that switches may hash of a rail's probes is known.
	CanTrace(from *snapshot.Rail) bool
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

// CanTrace implements FlowTracer.
func (*UDP) CanTrace(*snapshot.Rail) bool { return true }

// TraceFlow implements FlowTracer.
func (u *UDP) TraceFlow(ctx context.Context, t FlowTarget) []netip.Addr {
	rail, ok := u.rails.get(t.Src.Number)
	if !ok {
		return nil
	}
	return t.walk(ctx, rail.hub, classify.UDP, rail.sourcePorts[t.Way], trace.Walk{To: udpAddress(t.Dst), Size: HeaderSize})
}

// CanTrace implements FlowTracer. It is true of the NICs whose choice of source port is known, and over IPv6 of flow label.
func (*UD) CanTrace(from *snapshot.Rail) bool {
	return from.Transport == snapshot.RoCE && (portFollowsLabel(*from) || portFollowsQP(*from) && !from.Address.Is6())
}

// TraceFlow implements FlowTracer.
func (u *UD) TraceFlow(ctx context.Context, t FlowTarget) []netip.Addr {
	const firstPort, goldenRatio = 0xc000, 0x61c88647 // of RoCE's source ports, and of the kernel's hash_32
	rail, open := u.rails.get(t.Src.Number)
	queues := t.Dst.Endpoints[classify.UD].Queues
	if !open || len(queues) == 0 || !u.CanTrace(&rail.rail) {
		return nil
	}
	senders := rail.lanes[0].senders // RoCE has one partition
	sender := senders[t.Way%len(senders)]
	walk := trace.Walk{
		To: netip.AddrPortFrom(t.Dst.Address, rocePort), FlowLabel: uint32(1 + rail.label(t.Way)),
		Header: udHeader(queues[0].Number, sender), Size: HeaderSize + roceHeaders,
	}
	port := uint16(walk.FlowLabel)
	if portFollowsQP(rail.rail) {
		port = uint16(sender * goldenRatio >> 18)
	}
	return t.walk(ctx, rail.hub, classify.UD, firstPort|port, walk)
}

// udHeader returns the base and the datagram transport header of a probe. Switches may hash the queue pairs,
// and choose by the opcode or by a flag whether to hash at all. Only the sequence number is not the probe's.
func udHeader(to, from uint32) (header [trace.HeaderSize]byte) {
	const udSend, defaultPKey, qpMask = 100, 0xffff, 1<<24 - 1
	for i, word := range []uint32{udSend<<24 | defaultPKey, to & qpMask, 0, verbs.QKey, from & qpMask} {
		binary.BigEndian.PutUint32(header[4*i:], word)
	}
	return header
}

func (t FlowTarget) walk(ctx context.Context, hub *Hub, method classify.Method, port uint16, w trace.Walk) []netip.Addr {
	socket, err := trace.OpenShared(t.Src.Netdev, netip.AddrPortFrom(t.Src.Address, port))
	if hub.errors.note(method, t.Src.Number, "opening a socket to trace a flow with", err) {
		return nil
	}
	defer socket.Close()
	w.First, w.Hops, w.Class, w.Wait = 1, t.Routers, t.Class.onWire(), traceWait
	routers, err := socket.Walk(ctx, w)
	if ctx.Err() != nil || hub.errors.note(method, t.Src.Number, "tracing a flow", err) {
		return nil
	}
	return routers[1:]
}
