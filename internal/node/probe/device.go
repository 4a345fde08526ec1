package probe

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/verbs"
	"github.com/railscope/railscope/internal/snapshot"
)

// Port is an open RDMA port, as package verbs gives it.
type Port interface {
	Info() (verbs.Info, error)
	Healthy() bool
	CreateQP(verbs.QPConfig) (uint32, error)
	Connect(qpn uint32, to verbs.Route, remote uint32, mtu int) error
	DestroyQP(qpn uint32) (clean bool)
	CreateHandle(verbs.Route) (verbs.Handle, error)
	DestroyHandle(verbs.Handle)
	Send(qpn uint32, to verbs.Destination, head [verbs.HeadSize]byte, size int) error
	Queue(qpn uint32, to verbs.Destination, head [verbs.HeadSize]byte, size int) error
	Flush() error
	Completed(qpn uint32) (int, bool)
	OldestSend() time.Duration
	ReleaseGIDs()
	Receive(func(_ []verbs.Message, overrun bool))
	Close()
}

// Opener opens a port.
type Opener func(device string, port int, depth verbs.Depth) (Port, error)

// SystemVerbs returns an Opener that loads the host's libibverbs on first use, and
// tries again for as long as that fails.
func SystemVerbs() Opener {
	var mu sync.Mutex
	var library *verbs.Library
	load := func() (_ *verbs.Library, err error) {
		mu.Lock()
		defer mu.Unlock()
		if library == nil {
			library, err = verbs.Load()
		}
		return library, err
	}
	return func(device string, port int, depth verbs.Depth) (Port, error) {
		library, err := load()
		if err != nil {
			return nil, err
		}
		p, err := library.Open(device, port, depth)
		if err != nil {
			return nil, err
		}
		return p, nil
	}
}

var errOverrun = errors.New("the receive queue ran empty, so packets may have been dropped")

// An rdmaRail is an open port with the rail that it belongs to.
type rdmaRail struct {
	hub      *Hub
	rail     snapshot.Rail
	port     Port
	info     verbs.Info
	stopped  chan struct{}
	refusals *refusals
	// unwatch ends the watch for the loss of the rail's addresses.
	unwatch func()
}

func rdmaIdentity(r snapshot.Rail) string {
	if r.Status != classify.Up || r.Transport != snapshot.RoCE && r.Transport != snapshot.InfiniBand {
		return ""
	}
	return fmt.Sprint(r.Device, r.Port, r.GID, gidIndex(&r), r.MTU, r.LID, r.PKeys, r.IfIndex, r.RoutableGID)
}

func openRDMA(hub *Hub, open Opener, r snapshot.Rail, depth verbs.Depth) (rdmaRail, error) {
	port, err := open(r.Device, r.Port, depth)
	if err != nil {
		return rdmaRail{}, err
	}
	info, err := port.Info()
	if err != nil {
		port.Close()
		return rdmaRail{}, err
	}
	// If the address came back while we held its old slot, it would get another GID index,
	// and jobs that name the index would fail. The next round opens the rail again.
	unwatch := hub.network.OnWithdrawal(func(w snapshot.Withdrawal) {
		if now, _ := hub.rail(r.Number); r.Transport == snapshot.RoCE && (w.Affects(r.NIC) || w.Affects(now.NIC)) {
			go port.ReleaseGIDs()
		}
	})
	return rdmaRail{hub: hub, rail: r, port: port, info: info, stopped: make(chan struct{}), refusals: &refusals{}, unwatch: unwatch}, nil
}

func (r *rdmaRail) obstacle() error { return r.refusals.lasting() }

// abandon closes a port that has not begun to receive.
func (r *rdmaRail) abandon() {
	r.unwatch()
	r.port.Close()
}

func (r *rdmaRail) close() {
	r.abandon()
	<-r.stopped
}

func (r *rdmaRail) baseEndpoint() snapshot.Endpoint {
	i := r.info
	return snapshot.Endpoint{
		MTU: i.MTU, Limits: snapshot.Limits{QueuePairs: i.MaxQP, CQEntries: i.MaxCQE, Regions: i.MaxMR, RegionBytes: i.MaxMRSize},
	}
}

// receive hands each well-formed packet on, until the port is closed.
func (r *rdmaRail) receive(method classify.Method, handle func(verbs.Message, Packet)) {
	defer close(r.stopped)
	r.port.Receive(func(messages []verbs.Message, overrun bool) {
		if overrun {
			r.hub.errors.note(method, r.rail.Number, "receiving", errOverrun)
			r.hub.NoteLocalDrop(method, r.rail.Number)
		}
		for _, m := range messages {
			if p, ok := Parse(m.Head[:], m.Size); ok {
				handle(m, p)
			}
		}
		r.flush(method)
	})
}

// flush sends what has been queued. A failure loses packets that already count as sent.
func (r *rdmaRail) flush(method classify.Method) {
	if r.hub.errors.note(method, r.rail.Number, "posting sends", r.port.Flush()) {
		r.hub.NoteLocalDrop(method, r.rail.Number)
	}
}

// vector returns the address vector for one way from one of our GIDs to a remote port.
func (r *rdmaRail) vector(from uint8, gid netip.Addr, lid uint16, label int, class Class) verbs.Route {
	to := verbs.Route{SL: class.SL}
	if r.rail.Transport == snapshot.InfiniBand {
		to.LID, label = lid, 0
		if flid := snapshot.FLID(gid); flid != 0 && r.rail.RoutableGID.IsValid() {
			to.LID, from = flid, snapshot.RoutableGIDIndex
		} else if !r.info.GRHRequired {
			return to
		}
	}
	// Label 0 would make mlx5 pick a random source port.
	to.GID, to.GIDIndex, to.FlowLabel, to.TClass = gid, from, uint32(1+label), class.TClass
	if r.rail.Transport == snapshot.RoCE {
		to.TClass = class.onWire()
	}
	return to
}

// gidFor returns the GID by which another port must address a port. Between InfiniBand subnets
// that is the routable one, with the LID of the routers in it, as NCCL has it.
func gidFor(port, other *snapshot.Rail) netip.Addr {
	if routed(port, other) {
		return port.RoutableGID
	}
	return port.GID
}

func routed(a, b *snapshot.Rail) bool {
	return a.Prefix != b.Prefix && a.RoutableGID.IsValid() && b.RoutableGID.IsValid()
}

func gidIndex(r *snapshot.Rail) uint8 {
	if r.GIDIndex == nil {
		return 0
	}
	return uint8(*r.GIDIndex)
}

// portFollowsLabel is true of mlx5, where an address handle also costs nothing.
func portFollowsLabel(r snapshot.Rail) bool { return strings.HasPrefix(r.Driver, "mlx5") }

// portFollowsQP is true of Soft-RoCE. Of the others, ionic has one fixed UD source
// port, and the rest are not known to vary theirs.
func portFollowsQP(r snapshot.Rail) bool { return r.Driver == "rxe" }
