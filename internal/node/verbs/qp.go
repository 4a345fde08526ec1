package verbs

import (
	"cmp"
	"math/bits"
	"net/netip"
	"unsafe"
)

// QKey is the same on every node. Its top bit is clear, as setting it needs privilege.
const QKey = 0x52534350

// HopLimit is what every packet starts with. mlx5 sends a UD packet with the
// caller's figure, where other providers take the route's.
const HopLimit = 64

// QPConfig describes a queue pair.
type QPConfig struct {
	// Reliable chooses RC over UD.
	Reliable bool
	// Bulk makes an RC queue pair one for a stream of messages of BulkSize.
	Bulk      bool
	PKeyIndex int
	// Sends is the depth of the send queue. Receives are posted at once, and on
	// UD and bulk queue pairs again as they are used.
	Sends, Receives int
}

// Route is an address vector.
type Route struct {
	// GID is the destination. With none, no global header is sent.
	GID       netip.Addr
	GIDIndex  uint8
	LID       uint16
	FlowLabel uint32
	SL        uint8
	TClass    uint8
}

// Handle is an address handle.
type Handle uintptr

type queuePair struct {
	QPConfig
	pointer     uintptr
	number      uint32
	serial      uint32
	outstanding int
	completed   int
	failed      bool
	connected   bool
}

// CreateQP returns the number of a new queue pair. A UD one is ready for use, and
// an RC one for Connect.
func (p *Port) CreateQP(config QPConfig) (uint32, error) {
	if !p.enter() {
		return 0, ErrBroken
	}
	defer p.life.RUnlock()
	if config.Bulk {
		p.bulkOnce.Do(p.registerBulk)
		if p.bulkErr != nil {
			return 0, p.bulkErr
		}
	}
	init := ibvQPInitAttr{
		sendCQ: p.sendCQ, recvCQ: p.recvCQ, qpType: ibvQPTUD, sqSigAll: 1,
		cap: ibvQPCap{
			maxSendWR: uint32(config.Sends), maxRecvWR: uint32(max(1, config.Receives)), maxSendSGE: p.entries, maxRecvSGE: p.entries,
		},
	}
	if config.Reliable {
		init.qpType = ibvQPTRC
	}
	pointer, err := p.lib.create("create a queue pair", p.lib.createQP, p.pd, uintptr(unsafe.Pointer(&init)))
	if err != nil {
		return 0, err
	}
	qp := &queuePair{QPConfig: config, pointer: pointer, number: at[ibvQP](pointer).qpNum}
	p.mu.Lock()
	p.serial++
	qp.serial, p.qps[qp.number] = p.serial, qp
	p.mu.Unlock()
	if err := p.start(qp); err != nil {
		p.destroy(qp.number)
		return 0, err
	}
	return qp.number, nil
}

func (p *Port) start(qp *queuePair) error {
	mask := ibvQPPKeyIndex | ibvQPPort | ibvQPQKey
	if qp.Reliable {
		mask = ibvQPPKeyIndex | ibvQPPort | ibvQPAccessFlags
	}
	if err := p.modify(qp, &ibvQPAttr{qpState: ibvQPSInit, pkeyIndex: uint16(qp.PKeyIndex), portNum: p.number, qkey: QKey},
		mask); err != nil {
		return err
	}
	if err := p.postReceives(qp); err != nil || qp.Reliable {
		return err
	}
	if err := p.modify(qp, &ibvQPAttr{qpState: ibvQPSRTR}, 0); err != nil {
		return err
	}
	return p.modify(qp, &ibvQPAttr{qpState: ibvQPSRTS}, ibvQPSQPSN)
}

// Connect joins an RC queue pair to a remote one. It can block for a second while
// the kernel resolves the next hop. One goroutine at a time may connect or destroy
// a given queue pair.
func (p *Port) Connect(qpn uint32, to Route, remote uint32, mtu int) error {
	if !p.enter() {
		return ErrBroken
	}
	defer p.life.RUnlock()
	p.mu.Lock()
	qp, broken := p.qps[qpn], p.broken
	p.mu.Unlock()
	if qp == nil || broken {
		return ErrBroken
	}
	err := p.connect(qp, to, remote, mtu)
	p.mu.Lock()
	qp.connected, broken = true, p.broken
	p.mu.Unlock()
	if broken { // ReleaseGIDs has passed it over
		p.destroy(qpn)
		return ErrBroken
	}
	return err
}

func (p *Port) connect(qp *queuePair, to Route, remote uint32, mtu int) error {
	ready := &ibvQPAttr{
		qpState: ibvQPSRTR, ahAttr: p.vector(to), destQPNum: remote, maxDestRdAtomic: 1, minRNRTimer: 12,
		pathMTU: ibvMTU256 + int32(bits.Len(uint(mtu/512))),
	}
	if err := p.modify(qp, ready, ibvQPAV|ibvQPPathMTU|ibvQPDestQPN|ibvQPRQPSN|ibvQPMaxDestRdAtomic|ibvQPMinRNRTimer); err != nil {
		return err
	}
	// Four tries of 268 ms. Each retry raises the NIC's error counters.
	sending := &ibvQPAttr{qpState: ibvQPSRTS, timeout: 16, retryCnt: 3, rnrRetry: 3, maxRdAtomic: 1}
	if qp.Bulk {
		sending.retryCnt, sending.rnrRetry = 7, 7 // the most, and for ever
	}
	return p.modify(qp, sending, ibvQPTimeout|ibvQPRetryCnt|ibvQPRNRRetry|ibvQPSQPSN|ibvQPMaxQPRdAtomic)
}

func (p *Port) modify(qp *queuePair, attr *ibvQPAttr, mask int) error {
	return check("modify a queue pair", call(p.lib.modifyQP, qp.pointer, uintptr(unsafe.Pointer(attr)), uintptr(mask|ibvQPState)))
}

// DestroyQP frees a queue pair, and reports whether all its sends had succeeded.
func (p *Port) DestroyQP(qpn uint32) (clean bool) {
	if !p.enter() {
		return true
	}
	defer p.life.RUnlock()
	return p.destroy(qpn)
}

func (p *Port) destroy(qpn uint32) (clean bool) {
	p.mu.Lock()
	qp := p.qps[qpn]
	if qp == nil {
		p.mu.Unlock()
		return true
	}
	p.reap()
	delete(p.qps, qpn)
	clean = qp.outstanding == 0 && !qp.failed
	p.mu.Unlock()

	p.destroying.RLock()
	call(p.lib.destroyQP, qp.pointer)
	p.destroying.RUnlock()

	p.mu.Lock()
	defer p.mu.Unlock()
	p.sends.reclaim(qp)
	p.recvs.reclaim(qp)
	return clean
}

// CreateHandle makes an address handle for UD. Like Connect, it can block.
func (p *Port) CreateHandle(to Route) (Handle, error) {
	if !p.enter() {
		return 0, ErrBroken
	}
	defer p.life.RUnlock()
	p.mu.Lock()
	broken := p.broken
	p.mu.Unlock()
	if broken {
		return 0, ErrBroken
	}
	attr := p.vector(to)
	pointer, err := p.lib.create("create an address handle", p.lib.createAH, p.pd, uintptr(unsafe.Pointer(&attr)))
	if err != nil {
		return 0, err
	}
	p.mu.Lock()
	broken = p.broken
	if !broken {
		p.handles[Handle(pointer)] = true
	}
	p.mu.Unlock()
	if broken { // ReleaseGIDs has run meanwhile
		call(p.lib.destroyAH, pointer)
		return 0, ErrBroken
	}
	return Handle(pointer), nil
}

// DestroyHandle frees an address handle that no send in flight uses.
func (p *Port) DestroyHandle(handle Handle) {
	if !p.enter() {
		return
	}
	defer p.life.RUnlock()
	p.mu.Lock()
	p.chain.err = cmp.Or(p.post(), p.chain.err) // after a stall, a queued send may still name it
	known := p.handles[handle]
	delete(p.handles, handle)
	p.mu.Unlock()
	if known {
		call(p.lib.destroyAH, uintptr(handle))
	}
}

func (p *Port) vector(to Route) ibvAHAttr {
	attr := ibvAHAttr{dlid: to.LID, sl: to.SL, portNum: p.number}
	if to.GID.IsValid() {
		attr.isGlobal, attr.dgid, attr.sgidIndex = 1, to.GID.As16(), to.GIDIndex
		attr.flowLabel, attr.hopLimit, attr.trafficClass = to.FlowLabel, HopLimit, to.TClass
	}
	return attr
}
