package verbs

import (
	"unsafe"
)

// Message is the head of a received message.
type Message struct {
	QP   uint32
	Head [HeadSize]byte
	// Size is that of the whole payload.
	Size int
	// GRH is the network header of a UD message, if HasGRH. An IPv4 header is in
	// its last 20 bytes.
	GRH    [grhSize]byte
	HasGRH bool
	SLID   uint16
}

// noteStatus records a failure. One on UD stops a queue that the port cannot do without.
func (p *Port) noteStatus(qp *queuePair, c ibvWC) (ok bool) {
	if c.status != ibvWCSuccess {
		qp.failed, p.broken = true, p.broken || !qp.Reliable
	}
	return c.status == ibvWCSuccess
}

func (p *Port) poll(cq uintptr) []ibvWC {
	n := call(at[ibvContext](p.context).pollCQ, cq, uintptr(len(p.completions)), uintptr(unsafe.Pointer(&p.completions[0])))
	p.broken = p.broken || n < 0
	return p.completions[:max(n, 0)]
}

func (p *Port) postReceives(qp *queuePair) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for range qp.Receives {
		slot, ok := p.recvs.take(qp)
		if !ok {
			return ErrBusy
		}
		if err := p.postReceive(qp, slot); err != nil {
			return err
		}
	}
	return nil
}

func (p *Port) postReceive(qp *queuePair, slot int) error {
	p.recvWR = ibvRecvWR{wrID: p.recvs.id(slot), sgList: uintptr(unsafe.Pointer(&p.sge))}
	p.sge, p.recvWR.numSGE = p.gather(qp, &p.recvs, slot, grhSize+MaxSize, discard)
	post := at[ibvContext](p.context).postRecv
	return check("post a receive", call(post, qp.pointer, uintptr(unsafe.Pointer(&p.recvWR)), uintptr(unsafe.Pointer(&p.badWR))))
}

// Receive hands messages on as they come, until the port is closed. overrun is set
// when a receive queue may have run empty, and so dropped some.
func (p *Port) Receive(handle func(_ []Message, overrun bool)) {
	conn, err := p.events.SyscallConn()
	if err != nil {
		return
	}
	var messages []Message
	// It is all one Read, as each new one would have to ask the kernel for a missed event.
	_ = conn.Read(func(uintptr) (done bool) {
		// The second poll is usually empty, which shows that the queue has caught up.
		for _, woken := range []bool{true, false} {
			if !p.enter() {
				return true
			}
			p.mu.Lock()
			if woken {
				p.rearm()
			}
			var overrun bool
			messages, overrun = p.collect(messages[:0])
			p.mu.Unlock()
			p.life.RUnlock()
			if len(messages) == 0 {
				break
			}
			handle(messages, overrun)
		}
		return false
	})
}

// rearm takes the one event that an armed queue can raise, and asks for the next.
func (p *Port) rearm() {
	if call(p.lib.getCQEvent, p.channel, uintptr(unsafe.Pointer(&p.event[0])), uintptr(unsafe.Pointer(&p.event[1]))) == 0 {
		call(p.lib.ackCQEvents, p.event[0], 1) // or destroying the queue waits for ever
		p.armed = false
	}
	if !p.armed {
		p.armed = call(at[ibvContext](p.context).reqNotifyCQ, p.recvCQ, 0) == 0
		p.broken = p.broken || !p.armed
	}
}

func (p *Port) collect(messages []Message) (_ []Message, overrun bool) {
	completions := p.poll(p.recvCQ)
	for _, c := range completions {
		slot, qp := p.recvs.find(c.wrID)
		if qp == nil || !p.noteStatus(qp, c) {
			continue
		}
		m := Message{QP: qp.number, Size: int(c.byteLen), SLID: c.slid}
		buffer := p.memory[p.recvs.offset(slot):]
		if !qp.Reliable {
			m.GRH, m.HasGRH = [grhSize]byte(buffer), c.wcFlags&ibvWCGRH != 0
			m.Size, buffer = m.Size-grhSize, buffer[grhSize:]
			// The queue was empty only if this poll and the last took all of it.
			overrun = overrun || len(completions)+p.lastPoll >= qp.Receives
		}
		m.Head = [HeadSize]byte(buffer)
		messages = append(messages, m)
		if (!qp.Reliable || qp.Bulk) && p.postReceive(qp, slot) != nil {
			p.broken = true
		}
	}
	p.lastPoll = len(completions)
	return messages, overrun
}
