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
	// TraceFlow returns no routers if the flow cannot be traced.
	TraceFlow(context.Context, FlowTarget) trace.Answers
}

// FlowTarget is one flow of a cell.
type FlowTarget struct {
	Src, Dst *snapshot.Rail
	Way      int
	Class    Class
	// Routers is how many the cell crosses. No packet goes further.
	Routers int
	// OwnLeaf has the first of them asked too.
	OwnLeaf bool
}

// CanTrace implements FlowTracer.
func (*UDP) CanTrace(*snapshot.Rail) bool { return true }

// TraceFlow implements FlowTracer.
func (u *UDP) TraceFlow(ctx context.Context, t FlowTarget) trace.Answers {
	rail, ok := u.rails.get(t.Src.Number)
	if !ok {
		return trace.Answers{}
	}
	return t.walk(ctx, rail.hub, classify.UDP, rail.sourcePorts[t.Way], trace.Walk{To: udpAddress(t.Dst), Size: HeaderSize})
}

// CanTrace implements FlowTracer. It is true of the NICs whose choice of source port is known, and over IPv6 of flow label.
func (*UD) CanTrace(from *snapshot.Rail) bool { return knowsSourcePort(from) }

func knowsSourcePort(from *snapshot.Rail) bool {
	return from.Transport == snapshot.RoCE && (portFollowsLabel(*from) || portFollowsQP(*from) && !from.Address.Is6())
}

// TraceFlow implements FlowTracer.
func (u *UD) TraceFlow(ctx context.Context, t FlowTarget) trace.Answers {
	rail, open := u.rails.get(t.Src.Number)
	queues := t.Dst.Endpoints[classify.UD].Queues
	if !open || len(queues) == 0 || !u.CanTrace(&rail.rail) {
		return trace.Answers{}
	}
	senders := rail.lanes[0].senders // RoCE has one partition
	sender := senders[t.Way%len(senders)]
	return t.walkRoCE(ctx, &rail.rdmaRail, classify.UD, rail.label(t.Way), sender, udHeader(queues[0].Number, sender))
}

// walkRoCE traces the packets of one of our queue pairs.
func (t FlowTarget) walkRoCE(
	ctx context.Context, rail *rdmaRail, method classify.Method, label int, sender uint32, header [trace.HeaderSize]byte,
) trace.Answers {
	const firstPort, goldenRatio = 0xc000, 0x61c88647 // of RoCE's source ports, and of the kernel's hash_32
	walk := trace.Walk{
		To: netip.AddrPortFrom(t.Dst.Address, rocePort), FlowLabel: uint32(1 + label), Header: header, Size: HeaderSize + roceHeaders,
	}
	port := uint16(walk.FlowLabel)
	if portFollowsQP(rail.rail) {
		port = uint16(sender * goldenRatio >> 18)
	}
	return t.walk(ctx, rail.hub, method, firstPort|port, walk)
}

const defaultPKey, qpMask = 0xffff, 1<<24 - 1

// rcHeader returns the base transport header of a packet in the middle of a message.
func rcHeader(to uint32) (header [trace.HeaderSize]byte) {
	const sendMiddle = 1
	binary.BigEndian.PutUint32(header[:], sendMiddle<<24|defaultPKey)
	binary.BigEndian.PutUint32(header[4:], to&qpMask)
	return header
}

// udHeader returns the base and the datagram transport header of a probe. Switches may hash the queue pairs,
// and choose by the opcode or by a flag whether to hash at all. Only the sequence number is not the probe's.
func udHeader(to, from uint32) (header [trace.HeaderSize]byte) {
	const udSend = 100
	for i, word := range []uint32{udSend<<24 | defaultPKey, to & qpMask, 0, verbs.QKey, from & qpMask} {
		binary.BigEndian.PutUint32(header[4*i:], word)
	}
	return header
}

func (t FlowTarget) walk(ctx context.Context, hub *Hub, method classify.Method, port uint16, w trace.Walk) trace.Answers {
	socket, err := trace.OpenShared(t.Src.Netdev, netip.AddrPortFrom(t.Src.Address, port))
	if hub.errors.note(method, t.Src.Number, "opening a socket to trace a flow with", err) {
		return trace.Answers{}
	}
	defer socket.Close()
	w.Hops, w.Class, w.Wait = t.Routers, t.Class.onWire(), traceWait
	if !t.OwnLeaf {
		w.First = 1
	}
	answers, err := socket.Walk(ctx, w)
	if ctx.Err() == nil {
		hub.errors.note(method, t.Src.Number, "tracing a flow", err)
	}
	return answers
}
