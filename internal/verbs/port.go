package verbs

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Only the head of a message matters. The rest is sent from one page of zeros and
// received into one page that nobody reads, so that hundreds of full-size buffers
// lock little memory.
const (
	// HeadSize is how much of a message is kept.
	HeadSize = 56
	// MaxSize is the largest message.
	MaxSize = 4096

	// BulkSize is the size of every message on a bulk queue pair.
	BulkSize = 256 << 10

	grhSize  = 40
	slotSize = 128
	// maxSlots is the number of receives, or of sends, that a port can have posted.
	maxSlots = 448
	cqDepth  = 511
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
	// The device's limits, or 0 where it does not say.
	MaxQP, MaxCQE, MaxMR int
	MaxMRSize            uint64
}

// Open opens a port with room for as many posted receives, and as many sends.
func (l *Library) Open(device string, port, depth int) (*Port, error) {
	depth = min(depth, maxSlots)
	p := &Port{
		lib: l, number: uint8(port), qps: map[uint32]*queuePair{}, handles: map[Handle]bool{},
		recvs: newSlots(2*MaxSize, depth), sends: newSlots(2*MaxSize+depth*slotSize, depth),
		completions: make([]ibvWC, depth),
	}
	if err := p.setUp(device, depth); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Port) setUp(device string, depth int) (err error) {
	l := p.lib
	if p.context, p.devPath, err = l.open(device); err != nil {
		return err
	}
	p.undo = append(p.undo, func() { call(l.closeDevice, p.context) })
	if p.memory, err = unix.Mmap(-1, 0, 2*MaxSize+2*depth*slotSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS); err != nil {
		return fmt.Errorf("map buffers: %w", err)
	}
	p.undo = append(p.undo, func() { _ = unix.Munmap(p.memory) })

	own := func(what string, create, destroy uintptr, args ...uintptr) (object uintptr) {
		if err == nil {
			if object, err = l.create(what, create, args...); err == nil {
				p.undo = append(p.undo, func() { call(destroy, object) })
			}
		}
		return object
	}
	entries := uintptr(min(2*depth-1, cqDepth))
	p.pd = own("allocate a protection domain", l.allocPD, l.deallocPD, p.context)
	region := own("register memory", l.regMR, l.deregMR, p.pd, p.address(0), uintptr(len(p.memory)), ibvAccessLocalWrite)
	p.channel = own("create a completion channel", l.createCompChannel, l.destroyCompChannel, p.context)
	p.recvCQ = own("create a completion queue", l.createCQ, l.destroyCQ, p.context, entries, 0, p.channel, 0)
	p.sendCQ = own("create a completion queue", l.createCQ, l.destroyCQ, p.context, entries, 0, 0, 0)
	if err != nil {
		return err
	}
	p.lkey = at[ibvMR](region).lkey
	return p.watch()
}

func (p *Port) registerBulk() {
	var memory []byte
	if memory, p.bulkErr = unix.Mmap(-1, 0, BulkSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS); p.bulkErr != nil {
		return
	}
	p.undo = append(p.undo, func() { _ = unix.Munmap(memory) })
	address := uintptr(unsafe.Pointer(&memory[0]))
	var region uintptr
	if region, p.bulkErr = p.lib.create("register memory", p.lib.regMR, p.pd, address, BulkSize, ibvAccessLocalWrite); p.bulkErr == nil {
		p.undo = append(p.undo, func() { call(p.lib.deregMR, region) })
		p.bulk = ibvSGE{address, BulkSize - HeadSize, at[ibvMR](region).lkey}
	}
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

func (p *Port) address(offset int) uintptr { return uintptr(unsafe.Pointer(&p.memory[offset])) }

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
	var device ibvDeviceAttr
	call(p.lib.queryDevice, p.context, uintptr(unsafe.Pointer(&device)))
	return Info{
		MTU: min(MaxSize, 256<<max(0, attr.activeMTU-ibvMTU256)), GRHRequired: attr.flags&ibvQPFGRHRequired != 0,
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
	for call(p.lib.getAsyncEvent, p.context, uintptr(unsafe.Pointer(&event))) == 0 {
		fatal = fatal || event.eventType == ibvEventDeviceFatal || event.eventType == ibvEventCQErr
		call(p.lib.ackAsyncEvent, uintptr(unsafe.Pointer(&event)))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.broken = p.broken || fatal
	return !p.broken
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
