package verbs

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Port is one open port of a device. It is safe for concurrent use.
type Port struct {
	lib     *Library
	number  uint8
	devPath string

	// life is held for reading by every call into the library, and for writing by Close.
	life   sync.RWMutex
	closed bool
	undo   []func()
	// destroying is held for reading while a queue pair is destroyed, and for writing while events
	// are read. On a removed device, the library may free what an unread event points to.
	destroying sync.RWMutex
	// device holds the device's limits, and entries how many scatter/gather entries we use: 1 or 2.
	device  ibvDeviceAttr
	entries uint32

	context, pd, channel, sendCQ, recvCQ uintptr
	events                               *os.File
	memory                               []byte
	lkey                                 uint32
	// bulk is what bulk messages are sent from and received into, once there are any.
	bulk     ibvSGE
	bulkErr  error
	bulkOnce sync.Once

	// mu guards the rest. Nothing that can block runs under it.
	mu           sync.Mutex
	qps          map[uint32]*queuePair
	serial       uint32
	handles      map[Handle]bool
	sends, recvs slots
	broken       bool
	armed        bool
	lastPoll     int
	// The library reads these through plain addresses, so they live on the heap.
	sge         [2]ibvSGE
	chain       chain
	recvWR      ibvRecvWR
	badWR       uintptr
	event       [2]uintptr // a completion queue and its context
	completions []ibvWC
}

// Info is what a port says about itself.
type Info struct {
	MTU         int
	GRHRequired bool
	// Receives is how many can be posted, which may be fewer than were asked for.
	Receives int
	// The device's limits, or 0 where it does not say.
	MaxQP, MaxCQE, MaxMR int
	MaxMRSize            uint64
}

// Open opens a port.
func (l *Library) Open(device string, port int, depth Depth) (*Port, error) {
	p := &Port{
		lib: l, number: uint8(port), entries: 2, qps: map[uint32]*queuePair{}, handles: map[Handle]bool{},
		completions: make([]ibvWC, max(depth.Receives, depth.Sends)),
	}
	var err error
	if p.context, p.devPath, err = l.open(device); err != nil {
		return nil, diagnose(os.DirFS("/"), device, err)
	}
	p.undo = append(p.undo, func() { call(l.closeDevice, p.context) })
	if err := p.setUp(depth); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Port) setUp(depth Depth) (err error) {
	l := p.lib
	call(l.queryDevice, p.context, uintptr(unsafe.Pointer(&p.device)))
	if p.device.maxSGE == 1 {
		p.entries = 1
	}
	p.layOut(depth)
	if p.pd, err = p.own("allocate a protection domain", l.allocPD, l.deallocPD, p.context); err != nil {
		return err
	}
	if p.memory, p.lkey, err = p.register(p.sends.end()); err != nil {
		return err
	}
	if p.channel, err = p.own("create a completion channel", l.createCompChannel, l.destroyCompChannel, p.context); err != nil {
		return err
	}
	// The spare entries are for the completions of queue pairs that have been destroyed.
	const mostEntries = 511
	entries := uintptr(min(2*len(p.completions)-1, mostEntries))
	if p.recvCQ, err = p.own("create a completion queue", l.createCQ, l.destroyCQ, p.context, entries, 0, p.channel, 0); err != nil {
		return err
	}
	if p.sendCQ, err = p.own("create a completion queue", l.createCQ, l.destroyCQ, p.context, entries, 0, 0, 0); err != nil {
		return err
	}
	return p.watch()
}

// own creates an object that Close destroys.
func (p *Port) own(what string, create, destroy uintptr, args ...uintptr) (uintptr, error) {
	object, err := p.lib.create(what, create, args...)
	if err == nil {
		p.undo = append(p.undo, func() { call(destroy, object) })
	}
	return object, err
}

// watch puts a copy of the channel's descriptor into Go's poller, so that waiting
// for a message holds no thread.
func (p *Port) watch() error {
	channel := int(at[ibvCompChannel](p.channel).fd)
	for _, fd := range []int{channel, int(at[ibvContext](p.context).asyncFD)} {
		if err := unix.SetNonblock(fd, true); err != nil {
			return fmt.Errorf("watch for events: %w", err)
		}
	}
	fd, err := unix.FcntlInt(uintptr(channel), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("watch for events: %w", err)
	}
	p.events = os.NewFile(uintptr(fd), "completion channel")
	return nil
}

// enter keeps the port open until p.life.RUnlock, unless it is closed already.
func (p *Port) enter() bool {
	p.life.RLock()
	if p.closed {
		p.life.RUnlock()
		return false
	}
	return true
}

// Info queries the port, which costs firmware commands.
func (p *Port) Info() (Info, error) {
	if !p.enter() {
		return Info{}, ErrBroken
	}
	defer p.life.RUnlock()
	var attr ibvPortAttr
	if err := check("query port", call(p.lib.queryPort, p.context, uintptr(p.number), uintptr(unsafe.Pointer(&attr)))); err != nil {
		return Info{}, err
	}
	device := &p.device
	return Info{
		MTU: min(MaxSize, 256<<max(0, attr.activeMTU-ibvMTU256)), GRHRequired: attr.flags&ibvQPFGRHRequired != 0, Receives: len(p.recvs.owner),
		MaxQP: int(device.maxQP), MaxCQE: int(device.maxCQE), MaxMR: int(device.maxMR), MaxMRSize: device.maxMRSize,
	}, nil
}

// Healthy reports whether the port is still fit for use. Removing a device waits
// until every user has closed it, so an unhealthy port should be closed soon.
func (p *Port) Healthy() bool {
	if !p.enter() {
		return false
	}
	defer p.life.RUnlock()
	fatal := unix.Access(p.devPath, unix.F_OK) != nil
	var event ibvAsyncEvent
	p.destroying.Lock()
	for call(p.lib.getAsyncEvent, p.context, uintptr(unsafe.Pointer(&event))) == 0 {
		fatal = fatal || event.eventType == ibvEventDeviceFatal || event.eventType == ibvEventCQErr
		call(p.lib.ackAsyncEvent, uintptr(unsafe.Pointer(&event)))
	}
	p.destroying.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.broken = p.broken || fatal
	return !p.broken
}

// ReleaseGIDs destroys at once all that refers to a GID, and makes no more: the port must be
// reopened. The kernel gives a GID's slot to no address while anything does.
func (p *Port) ReleaseGIDs() {
	if !p.enter() {
		return
	}
	defer p.life.RUnlock()
	p.mu.Lock()
	_ = p.post()
	handles := p.handles
	p.broken, p.handles = true, map[Handle]bool{}
	var connected []uint32
	for number, qp := range p.qps {
		if qp.connected {
			connected = append(connected, number)
		}
	}
	p.mu.Unlock()
	for handle := range handles {
		call(p.lib.destroyAH, uintptr(handle))
	}
	for _, number := range connected {
		p.destroy(number)
	}
}

// Close frees everything, once the calls in progress have returned.
func (p *Port) Close() {
	if p.events != nil {
		_ = p.events.Close() // ends Receive
	}
	p.life.Lock()
	defer p.life.Unlock()
	if p.closed {
		return
	}
	p.closed = true
	for _, qp := range p.qps {
		call(p.lib.destroyQP, qp.pointer)
	}
	for handle := range p.handles {
		call(p.lib.destroyAH, uintptr(handle))
	}
	for _, undo := range slices.Backward(p.undo) {
		undo()
	}
}
