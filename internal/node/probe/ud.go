package probe

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/verbs"
	"github.com/railscope/railscope/internal/snapshot"
)

const (
	// udReceives holds the bursts of several probers at once.
	udReceives = 448
	// stalledAfter is longer than a software device holds a send for a neighbour that does not answer.
	stalledAfter = 4 * time.Second
)

// UD probes the RDMA layer with unreliable datagrams. A lost one raises no error
// counter, so it can run on every cell in every round.
type UD struct {
	rails    railSet[*udRail]
	resolver resolver
}

// NewUD returns the ud method.
func NewUD(hub *Hub, open Opener) *UD {
	u := &UD{resolver: resolver{network: hub.network}}
	u.rails = railSet[*udRail]{method: classify.UD, errors: hub.errors, identity: rdmaIdentity, open: func(r snapshot.Rail) (*udRail, error) {
		return openUD(hub, open, r, &u.resolver)
	}}
	return u
}

// Name implements Method.
func (*UD) Name() classify.Method { return classify.UD }

// Sync implements Method.
func (u *UD) Sync(ctx context.Context, rails []snapshot.Rail) (map[int]snapshot.Endpoint, []classify.Obstacle) {
	return u.rails.sync(ctx, rails)
}

// Close implements Method.
func (u *UD) Close() { u.rails.close() }

// Send implements Method.
func (u *UD) Send(_ context.Context, b *Batch) {
	for first, end := 0, 0; first < len(b.Probes); first = end {
		// A rail's probes in one flow leave together.
		p := b.Probes[first]
		rail, open := u.rails.get(p.Src)
		for ; end < len(b.Probes) && b.Probes[end].Src == p.Src && b.Probes[end].Flow == p.Flow; end++ {
			if open {
				rail.probe(b, end)
			} else {
				b.Skip(end, classify.Unavailable)
			}
		}
		if open {
			rail.flush(classify.UD)
		}
		pace(first, end)
	}
}

type udRail struct {
	rdmaRail
	handles *handles
	lanes   []lane
	// stalled is set while the port takes sends and does not finish them.
	stalled atomic.Bool
}

// A lane is the queue pairs of one partition. The one that receives is also the first that sends.
type lane struct {
	snapshot.QP
	senders []uint32
}

// senders returns how many queue pairs a rail sends from. Each locks at least a page, so there
// are several only where their number may pick the path.
func senders(r snapshot.Rail) int {
	const smallPage = 4096
	switch {
	case r.Transport == snapshot.InfiniBand, portFollowsLabel(r):
		return 1
	case portFollowsQP(r):
		return Ways
	default:
		return max(1, Ways*smallPage/os.Getpagesize())
	}
}

func openUD(hub *Hub, open Opener, r snapshot.Rail, resolver *resolver) (*udRail, error) {
	depth := verbs.Depth{Receives: udReceives, Sends: 256}
	if senders(r) == Ways {
		depth.Sends = udReceives
	}
	base, err := openRDMA(hub, open, r, depth)
	if err != nil {
		return nil, err
	}
	u := &udRail{rdmaRail: base}
	u.handles = newHandles(&u.rdmaRail, resolver)
	keys := partitions(&r)
	for _, key := range keys {
		l := lane{senders: make([]uint32, senders(r))}
		config := verbs.QPConfig{PKeyIndex: key.Index, Sends: depth.Sends / len(keys) / len(l.senders), Receives: u.info.Receives / len(keys)}
		for i := range l.senders {
			if l.senders[i], err = u.port.CreateQP(config); err != nil {
				u.abandon()
				if len(u.lanes)+i == 0 && errors.Is(err, unix.EINVAL) { // how some providers refuse the type
					err = fmt.Errorf("%w: %w", errors.ErrUnsupported, err)
				}
				return nil, err
			}
			config.Receives = 0
		}
		l.QP = snapshot.QP{Number: l.senders[0], PKey: key.Key}
		u.lanes = append(u.lanes, l)
	}
	go u.receive(classify.UD, u.handle)
	return u, nil
}

func (u *udRail) endpoint() snapshot.Endpoint {
	e := u.baseEndpoint()
	e.OneFlow = u.rail.Transport == snapshot.RoCE && !portFollowsLabel(u.rail) && !portFollowsQP(u.rail)
	e.Stalled = u.stalled.Load()
	for _, l := range u.lanes {
		e.Queues = append(e.Queues, l.QP)
	}
	return e
}

func (u *udRail) tend() bool {
	// The handles of a stalled port are still in use.
	u.stalled.Store(u.port.OldestSend() > stalledAfter)
	if !u.stalled.Load() {
		u.handles.sweep()
	}
	return u.port.Healthy()
}

// label returns the flow label of a way. Off mlx5, a handle is a firmware object,
// so there are fewer.
func (u *udRail) label(way int) int {
	if portFollowsLabel(u.rail) {
		return way
	}
	return way % 2
}

func (u *udRail) probe(b *Batch, i int) {
	p := b.Probes[i]
	src, dst := b.Ends(i)
	remote, ok := sharedPartition(src, dst, src.Endpoints[classify.UD], dst.Endpoints[classify.UD])
	for _, l := range u.lanes {
		if !ok || l.PKey != remote.PKey {
			continue
		}
		u.handles.with(u.vector(gidIndex(src), gidFor(dst, src), dst.LID, u.label(p.Flow.Out()), p.Class), p.Route,
			func(h verbs.Handle, err error) {
				if err == nil {
					err = u.send(l, p.Flow.Out(), verbs.Destination{Handle: h, QP: remote.Number}, b.Launch(i, l.Number))
				}
				b.sendFailed(i, "sending a probe", err)
			})
		return
	}
	b.Skip(i, classify.Unavailable)
}

func unresolved(err error) bool {
	return errors.Is(err, errNoNeighbour) || errors.Is(err, unix.ETIMEDOUT)
}

// send queues a packet until the next flush.
func (u *udRail) send(l lane, way int, to verbs.Destination, p Packet) error {
	if p.Size > u.info.MTU {
		return unix.EMSGSIZE // hardware would put the queue pair in error
	}
	return u.port.Queue(l.senders[way%len(l.senders)], to, p.Header(), p.Size)
}

// handle answers by the address in the packet's own header. It builds the handle
// by hand: ibv_create_ah_from_wc would block, and copy a spent hop limit.
func (u *udRail) handle(m verbs.Message, p Packet) {
	in := Arrival{Method: classify.UD, Rail: u.rail.Number, At: time.Now()}
	gid, index := netip.Addr{}, gidIndex(&u.rail)
	if m.HasGRH {
		gid, _ = addresses(m, u.rail.Transport == snapshot.RoCE && u.rail.Address.Is4())
	}
	if u.rail.Transport == snapshot.RoCE {
		if !m.HasGRH {
			return
		}
		in.To = u.otherGID(m)
		if in.To.GID.IsValid() {
			gid, _ = addresses(m, in.To.GID.Is4In6())
			index = uint8(in.To.Index)
		}
		in.From, in.Class = gid.Unmap(), arrivedClass(m, gid.Is4In6())
	}
	if !p.Echo && u.hub.Admits(p.Token) && u.handles.stuck() {
		u.hub.NoteLocalDrop(classify.UD, u.rail.Number)
	}
	reply, ok := u.hub.Handle(in, p)
	for _, l := range u.lanes {
		if !ok || l.Number != m.QP {
			continue
		}
		u.handles.with(u.vector(index, gid, m.SLID, u.label(p.Flow.Back()), p.Class), reply.Route, func(h verbs.Handle, err error) {
			if err == nil {
				err = u.send(l, p.Flow.Back(), verbs.Destination{Handle: h, QP: p.ReplyTo}, reply.Packet)
			}
			// The silence of a stalled port is a fault, which peers must count.
			if !unresolved(err) && u.hub.errors.note(classify.UD, u.rail.Number, "sending an echo", err) && !u.stalled.Load() {
				u.hub.NoteLocalDrop(classify.UD, u.rail.Number)
			}
		})
	}
}

// addresses reads a message's network header, as GIDs.
func addresses(m verbs.Message, ipv4 bool) (src, dst netip.Addr) {
	if ipv4 {
		mapped := func(a []byte) netip.Addr { return netip.AddrFrom16(netip.AddrFrom4([4]byte(a)).As16()) }
		return mapped(m.GRH[32:]), mapped(m.GRH[36:])
	}
	return netip.AddrFrom16([16]byte(m.GRH[8:])), netip.AddrFrom16([16]byte(m.GRH[24:]))
}

// arrivedClass trusts a header that has the right IP version, as a device may fill in only the addresses.
func arrivedClass(m verbs.Message, ipv4 bool) ArrivedClass {
	const ipv4At = 20
	if ipv4 {
		return ArrivedClass{m.GRH[ipv4At+1], m.GRH[ipv4At]>>4 == 4}
	}
	return ArrivedClass{m.GRH[0]<<4 | m.GRH[1]>>4, m.GRH[0]>>4 == 6}
}

// otherGID returns the GID that a message was sent to, if that is not the rail's
// own, as in a sweep of GID indexes.
func (u *udRail) otherGID(m verbs.Message) snapshot.GID {
	sentTo := func(gid netip.Addr) bool {
		_, dst := addresses(m, gid.Is4In6())
		return dst == gid
	}
	if !sentTo(u.rail.GID) {
		rail, _ := u.hub.rail(u.rail.Number)
		for _, g := range rail.GIDs {
			if sentTo(g.GID) {
				return g
			}
		}
	}
	return snapshot.GID{}
}
