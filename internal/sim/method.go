package sim

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/probe"
	"github.com/railscope/railscope/internal/node/trace"
	"github.com/railscope/railscope/internal/snapshot"
)

// method implements probe.Method, probe.Tracer, probe.FlowTracer and probe.Acceptor on the fabric.
type method struct {
	name    classify.Method
	traits  probe.Traits
	node    *Node
	process *process
	oneFlow bool
	timeout time.Duration
}

func (m *method) Name() classify.Method { return m.name }
func (m *method) Close()                {}

func (m *method) Sync(_ context.Context, rails []snapshot.Rail) (map[int]snapshot.Endpoint, []classify.Obstacle) {
	endpoints := map[int]snapshot.Endpoint{}
	for _, r := range rails {
		if r.Status != classify.Up || !r.Address.IsValid() && m.name != classify.UD && m.name != classify.RC {
			continue
		}
		e := snapshot.Endpoint{MTU: r.PathMTU, OneFlow: m.oneFlow}
		first := m.packet(m.process, r.Address, r.Address, 0, 0)
		e.Port, e.SourcePort = first.dstPort, first.srcPort
		for _, p := range r.PKeys {
			e.Queues = append(e.Queues, snapshot.QP{PKey: p.Key})
		}
		endpoints[r.Number] = e
	}
	return endpoints, nil
}

func (m *method) Accept(context.Context, []snapshot.End) []snapshot.Grant { return nil }

func (m *method) Release([]snapshot.End) {}

func (m *method) Failures() map[int]uint64 { return nil }

func (m *method) Send(ctx context.Context, b *probe.Batch) {
	if !m.node.awake(ctx) {
		return
	}
	for i, p := range b.Probes {
		src, dst := b.Ends(i)
		if m.name != classify.RC {
			m.transmit(m.process, src.GID.Unmap(), dst.GID.Unmap(), p.Flow.Out(), b.Launch(i, 0))
			continue
		}
		// A connection is set up over the management network, and retransmits.
		to, _ := m.node.fabric.locate(dst.GID.Unmap())
		if peer, thaw := m.node.fabric.nodes[to].state(); peer == nil || thaw != nil ||
			time.Duration(m.node.fabric.managementDelay.Load()) > m.timeout {
			b.Skip(i, classify.Unavailable)
			continue
		}
		m.transmit(m.process, src.GID.Unmap(), dst.GID.Unmap(), int(p.Flow), b.Launch(i, 0))
	}
	// Like the real ones, rc and cm return only when their connections have had their time.
	if m.traits.Waits && slices.ContainsFunc(b.Outcomes(0), func(o probe.Outcome) bool { return o.Reason == classify.Timeout }) {
		select {
		case <-time.After(m.timeout):
		case <-ctx.Done():
		}
	}
}

func (m *method) packet(from *process, src, dst netip.Addr, way, payload int) packet {
	if m.oneFlow {
		way = 0
	}
	p := packet{src: src, dst: dst, dstPort: probePort, size: probe.PacketSize(m.name, src, payload), ttl: hopLimit}
	p.srcPort = uint16(mix(from.ports<<32 + uint64(way)<<8 + uint64(m.name[len(m.name)-1])))
	if m.name.RDMA() {
		p.dstPort = rocePort
	}
	return p
}

func (m *method) transmit(from *process, src, dst netip.Addr, way int, p probe.Packet) {
	m.deliver(m.packet(from, src, dst, way, p.Size), p, 0)
}

// deliver carries a packet, hands it to the hub at the far end, and sends the echo.
func (m *method) deliver(out packet, p probe.Packet, elapsed time.Duration) {
	f, s := m.node.fabric, m.node.fabric.state.Load()
	out.class = p.Class.TClass
	j := f.carry(s, out)
	const rcRetries = 3
	for retry := 0; m.name == classify.RC && !j.delivered && retry < rcRetries; retry++ {
		j = f.carry(s, out)
	}
	if !j.delivered {
		return
	}
	n := f.nodes[j.node]
	in := probe.Arrival{Method: m.name, Rail: j.rail, From: out.src, WrongDevice: s.hasOn(ARPFlux, j.node, j.rail)}
	in.Class = (probe.ArrivedClass{TClass: j.class, Known: true})
	if f.InfiniBand {
		in.From, in.Class = netip.Addr{}, probe.ArrivedClass{}
	}
	if m.name == classify.UDP {
		in.Hops = j.routers + 1
	}
	// A NIC drops RoCE for a GID that it lacks, and the kernel's filter sees only IP.
	if m.name.RDMA() && in.WrongDevice || !m.name.RDMA() && n.Route("", out.dst, out.src).Filtered {
		return
	}
	n.receive(m.name, in.Rail, func(to *process) {
		in.At = time.Now().Add(elapsed + j.delay)
		if reply, ok := to.hub.Handle(in, p); ok {
			m.deliver(m.packet(to, out.dst, out.src, p.Flow.Back(), p.Size), reply.Packet, elapsed+j.delay)
		}
	})
}

func (n *Node) receive(name classify.Method, rail int, handle func(*process)) {
	const room = 1000
	n.mu.Lock()
	p, frozen, full := n.process, n.thaw != nil, len(n.backlog) >= room
	if p != nil && frozen && !full {
		n.backlog = append(n.backlog, func() { handle(p) })
	}
	n.mu.Unlock()
	switch {
	case p == nil:
	case !frozen:
		handle(p)
	case full:
		p.hub.NoteLocalDrop(name, rail)
	}
}

func (m *method) Trace(ctx context.Context, b *probe.Batch, kind classify.Packet, hops int) ([]netip.Addr, error) {
	if !m.node.awake(ctx) {
		return nil, ctx.Err()
	}
	f, s := m.node.fabric, m.node.fabric.state.Load()
	src, dst := b.Ends(0)
	out := m.packet(m.process, src.Address, dst.Address, probe.Flows+int(b.Seq(0)), max(b.Probes[0].Size, probe.HeaderSize))
	walk := out
	if kind == classify.RoCE {
		walk.dstPort = rocePort
	}
	routers := f.walk(s, walk, hops)
	for i := range b.Probes {
		if kind == classify.Ordinary {
			m.deliver(out, b.Launch(i, 0), 0)
		}
	}
	return routers, nil
}

func (m *method) CanTrace(*snapshot.Rail) bool { return !m.oneFlow && !m.node.fabric.InfiniBand }

func (m *method) TraceFlow(ctx context.Context, t probe.FlowTarget) trace.Answers {
	if !m.node.awake(ctx) || !t.Src.Address.IsValid() || !t.Dst.Address.IsValid() {
		return trace.Answers{}
	}
	p, f := m.packet(m.process, t.Src.Address, t.Dst.Address, t.Way, probe.HeaderSize), m.node.fabric
	p.class = t.Class.TClass
	return trace.Answers{Routers: f.walk(f.state.Load(), p, t.Routers), Interfaces: make([]string, t.Routers)}
}

// walk returns the router that answers for each time to live.
func (f *Fabric) walk(s *state, p packet, hops int) []netip.Addr {
	routers := make([]netip.Addr, hops)
	for hop := range routers {
		p.ttl = hop + 1
		if router := f.carry(s, p).expiredAt; router.IsValid() && !f.SilentRouters && f.answerArrives(s, router, p.src) {
			routers[hop] = router
		}
	}
	return routers
}

// answerArrives takes a router's ICMP error back to a host.
func (f *Fabric) answerArrives(s *state, router, to netip.Addr) bool {
	node, rail := f.locate(to)
	if f.RouterAt(router).Tier == 1 && router != to.Prev() { // a far leaf answers by a spine of its own choice
		spine := int(packet{src: router, dst: to}.hash(f.Seed) % uint64(f.Spines))
		if dead, _ := f.isDead(s, Router{Tier: 2, Pod: f.Pod(f.Group(node)), Index: spine}, rail); dead || f.linkDrops(s, node, rail, spine) {
			return false
		}
	}
	return (router == to.Prev() || !f.leafDrops(s, node, rail)) && f.crossCable(s, node, s.cabledTo(node, rail), Receiving, &journey{})
}
