package probe

import (
	"errors"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/internal/node/verbs"
	"github.com/railscope/railscope/internal/snapshot"
)

// A wire joins fake ports. They are as strict as hardware, where Soft-RoCE is lenient.
type wire struct {
	mu   sync.Mutex
	nics map[string]snapshot.NIC
	qps  map[uint32]*fakeQP
	next uint32
	// sent records the queue pair and vector of every UD packet.
	sent []sending
	// noUD refuses UD queue pairs, and slowHandles makes one handle at a time, in a
	// second each, as bnxt_re does for a silent neighbour.
	noUD, slowHandles bool
	// refuseRC is what a new RC queue pair gets, and unsent how long each device has held a send.
	refuseRC error
	unsent   map[string]time.Duration
	drop     func(from snapshot.NIC, to verbs.Route) bool
}

type sending struct {
	device string
	qpn    uint32
	to     verbs.Route
}

type fakeQP struct {
	verbs.QPConfig
	port   *fakePort
	to     verbs.Route
	remote uint32
	failed bool
}

type fakePort struct {
	*wire
	nic      snapshot.NIC
	inbox    chan verbs.Message
	closed   chan struct{}
	creating chan struct{}
	handles  map[verbs.Handle]verbs.Route
	queued   []func() error
}

func newWire() *wire {
	// bnxt_re garbles source queue pair numbers this large.
	return &wire{nics: map[string]snapshot.NIC{}, qps: map[uint32]*fakeQP{}, next: 1 << 16}
}

func (w *wire) open(device string, _ int, depth verbs.Depth) (Port, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return &fakePort{
		wire: w, nic: w.nics[device], inbox: make(chan verbs.Message, depth.Receives), closed: make(chan struct{}),
		creating: make(chan struct{}, 1), handles: map[verbs.Handle]verbs.Route{},
	}, nil
}

func (p *fakePort) Info() (verbs.Info, error) {
	return verbs.Info{MTU: 1024, Receives: cap(p.inbox)}, nil
}
func (p *fakePort) Completed(uint32) (int, bool) { return 0, false }
func (p *fakePort) Close()                       { close(p.closed) }

func (p *fakePort) Healthy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.handles != nil
}

func (p *fakePort) ReleaseGIDs() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handles = nil
}

func (p *fakePort) OldestSend() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.unsent[p.nic.Device]
}

func (p *fakePort) CreateQP(config verbs.QPConfig) (uint32, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.noUD && !config.Reliable {
		return 0, unix.EOPNOTSUPP
	}
	if p.refuseRC != nil && config.Reliable {
		return 0, p.refuseRC
	}
	p.next++
	p.qps[p.next] = &fakeQP{QPConfig: config, port: p}
	return p.next, nil
}

func (p *fakePort) Connect(qpn uint32, to verbs.Route, remote uint32, _ int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.qps[qpn].to, p.qps[qpn].remote = to, remote
	return nil
}

func (p *fakePort) DestroyQP(qpn uint32) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	clean := !p.qps[qpn].failed
	delete(p.qps, qpn)
	return clean
}

func (w *wire) connections() (n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, qp := range w.qps {
		if qp.Reliable {
			n++
		}
	}
	return n
}

func (p *fakePort) CreateHandle(to verbs.Route) (verbs.Handle, error) {
	p.creating <- struct{}{}
	defer func() { <-p.creating }()
	p.mu.Lock()
	slow := p.slowHandles
	p.mu.Unlock()
	if slow {
		time.Sleep(time.Second)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.next++
	p.handles[verbs.Handle(p.next)] = to
	return verbs.Handle(p.next), nil
}

func (p *fakePort) DestroyHandle(h verbs.Handle) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.handles, h)
}

func (p *fakePort) Send(qpn uint32, dst verbs.Destination, head [verbs.HeadSize]byte, size int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	from := p.qps[qpn]
	to, remote := from.to, from.remote
	if !from.Reliable {
		to, remote = p.handles[dst.Handle], dst.QP
		p.sent = append(p.sent, sending{p.nic.Device, qpn, to})
	}
	target := p.qps[remote]
	from.failed = target == nil || !p.reaches(from, to, target) || p.drop != nil && p.drop(p.nic, to)
	if from.failed {
		return nil
	}
	m := verbs.Message{QP: remote, Head: head, Size: size, SLID: p.nic.LID, HasGRH: to.GID.IsValid() && !from.Reliable}
	gid := p.nic.GID
	if p.nic.Transport == snapshot.InfiniBand && to.GIDIndex == snapshot.RoutableGIDIndex {
		gid = p.nic.RoutableGID
	}
	if source := gid.As16(); p.nic.GID.Is4In6() {
		copy(m.GRH[:], "\x60 garbage, not zeros")
		copy(m.GRH[32:], source[12:])
	} else {
		copy(m.GRH[8:], source[:])
	}
	select {
	case target.port.inbox <- m:
	default:
	}
	return nil
}

func (p *fakePort) reaches(from *fakeQP, to verbs.Route, target *fakeQP) bool {
	if p.nic.Transport == snapshot.RoCE {
		return to.GID == target.port.nic.GID && int(to.GIDIndex) == *p.nic.GIDIndex && target.Receives > 0
	}
	key := func(qp *fakeQP) snapshot.PKey { return qp.port.nic.PKeys[qp.PKeyIndex] }
	addressed := to.LID == target.port.nic.LID
	if gid := target.port.nic.RoutableGID; p.nic.Prefix != target.port.nic.Prefix {
		addressed = to.GID == gid && to.LID == snapshot.FLID(gid) && to.GIDIndex == snapshot.RoutableGIDIndex
	}
	return addressed && key(from).Key == key(target).Key && (key(from).Full || key(target).Full) && target.Receives > 0
}

func (p *fakePort) Queue(qpn uint32, dst verbs.Destination, head [verbs.HeadSize]byte, size int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queued = append(p.queued, func() error { return p.Send(qpn, dst, head, size) })
	return nil
}

func (p *fakePort) Flush() (err error) {
	p.mu.Lock()
	queued := p.queued
	p.queued = nil
	p.mu.Unlock()
	for _, send := range queued {
		err = errors.Join(err, send())
	}
	return err
}

func (p *fakePort) Receive(handle func([]verbs.Message, bool)) {
	for {
		select {
		case m := <-p.inbox:
			handle([]verbs.Message{m}, false)
		case <-p.closed:
			return
		}
	}
}

// fakeNetwork puts every address on the link.
type fakeNetwork struct {
	mu         sync.Mutex
	problem    map[netip.Addr]snapshot.Route
	silent     map[netip.Addr]bool
	solicited  int
	generation uint64
	watchers   []func(snapshot.Withdrawal)
}

func (n *fakeNetwork) Route(_ string, _, dst netip.Addr) snapshot.Route {
	n.mu.Lock()
	defer n.mu.Unlock()
	if route, ok := n.problem[dst]; ok {
		return route
	}
	return snapshot.Route{NextHop: dst, OnLink: true}
}

func (n *fakeNetwork) Neighbour(_ int, hop netip.Addr) snapshot.Neighbour {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.silent[hop] {
		return snapshot.Unanswered
	}
	return snapshot.Resolved
}

func (n *fakeNetwork) Solicit(string, netip.Addr, netip.Addr) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.solicited++
}

func (n *fakeNetwork) Generation() uint64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.generation
}

func (n *fakeNetwork) OnWithdrawal(notify func(snapshot.Withdrawal)) func() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.watchers = append(n.watchers, notify)
	return func() {}
}
