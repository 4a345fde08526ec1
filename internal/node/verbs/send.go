package verbs

import (
	"cmp"
	"time"
	"unsafe"
)

// Destination is where a UD message goes. RC takes the zero value.
type Destination struct {
	Handle Handle
	QP     uint32
}

// A chain holds sends of one queue pair that will be posted together. That rings
// the doorbell once, which on Soft-RoCE is a system call.
type chain struct {
	qp     *queuePair
	length int
	began  time.Time
	links  [16]link
	// err is why earlier sends were not posted, until a Flush has said so.
	err error
}

type link struct {
	wr  ibvSendWR
	sge [2]ibvSGE
}

// Send posts head, padded with zeros to size. It never blocks, and its success
// says nothing about delivery.
func (p *Port) Send(qpn uint32, to Destination, head [HeadSize]byte, size int) error {
	return p.locked(func() error { return cmp.Or(p.queue(qpn, to, head, size), p.post()) })
}

// Queue is Send for UD, but the message may wait until Flush.
func (p *Port) Queue(qpn uint32, to Destination, head [HeadSize]byte, size int) error {
	return p.locked(func() error { return p.queue(qpn, to, head, size) })
}

// Flush posts what is queued. It fails if any message that Queue took was not posted.
func (p *Port) Flush() error {
	return p.locked(func() error {
		err := cmp.Or(p.post(), p.chain.err)
		p.chain.err = nil
		return err
	})
}

func (p *Port) locked(do func() error) error {
	if !p.enter() {
		return ErrBroken
	}
	defer p.life.RUnlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	return do()
}

func (p *Port) queue(qpn uint32, to Destination, head [HeadSize]byte, size int) error {
	qp, c := p.qps[qpn], &p.chain
	if qp == nil || p.broken || !qp.Reliable && !p.handles[to.Handle] {
		return ErrBroken
	}
	if c.qp != qp || c.length == len(c.links) {
		c.err = cmp.Or(p.post(), c.err)
	}
	if len(p.sends.free) == 0 {
		c.err = cmp.Or(p.post(), c.err)
	}
	if qp.outstanding >= qp.Sends/2 || len(p.sends.free) == 0 {
		p.reap()
	}
	if qp.outstanding >= qp.Sends {
		return ErrBusy
	}
	slot, ok := p.sends.take(qp)
	if !ok {
		return ErrBusy
	}
	copy(p.memory[p.sends.offset(slot):], head[:])
	if c.length == 0 {
		c.began = time.Now()
	}
	p.sends.taken[slot] = c.began
	l := &c.links[c.length]
	l.wr = ibvSendWR{wrID: p.sends.id(slot), sgList: uintptr(unsafe.Pointer(&l.sge)), opcode: ibvWRSend}
	l.sge, l.wr.numSGE = p.gather(qp, &p.sends, slot, min(max(size, HeadSize), MaxSize), zeros)
	if !qp.Reliable {
		l.wr.ah, l.wr.remoteQPN, l.wr.remoteQKey = uintptr(to.Handle), to.QP, QKey
	}
	if c.length > 0 {
		c.links[c.length-1].wr.next = uintptr(unsafe.Pointer(&l.wr))
	}
	c.qp, c.length, qp.outstanding = qp, c.length+1, qp.outstanding+1
	return nil
}

// post hands the chain to the device.
func (p *Port) post() error {
	c := &p.chain
	links := c.links[:c.length]
	c.length = 0
	if len(links) == 0 {
		return nil
	}
	p.badWR = 0
	err := check("post a send", call(at[ibvContext](p.context).postSend, c.qp.pointer, uintptr(unsafe.Pointer(&links[0].wr)),
		uintptr(unsafe.Pointer(&p.badWR))))
	if err == nil {
		return nil
	}
	// Those before the one that was refused have been posted. If none was, the doorbell failed.
	refused := false
	for i := range links {
		refused = refused || uintptr(unsafe.Pointer(&links[i].wr)) == p.badWR
		if refused {
			slot, _ := p.sends.find(links[i].wr.wrID)
			p.sends.give(slot)
			c.qp.outstanding--
		}
	}
	p.broken = p.broken || !refused
	return err
}

// reap frees the buffers of finished sends.
func (p *Port) reap() {
	for _, c := range p.poll(p.sendCQ) {
		slot, qp := p.sends.find(c.wrID)
		if qp == nil {
			continue
		}
		p.sends.give(slot)
		qp.outstanding, qp.completed = qp.outstanding-1, qp.completed+1
		p.noteStatus(qp, c)
	}
}

// Completed returns how many sends of a queue pair have ended, and whether all succeeded.
func (p *Port) Completed(qpn uint32) (int, bool) {
	if !p.enter() {
		return 0, false
	}
	defer p.life.RUnlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reap()
	if qp := p.qps[qpn]; qp != nil {
		return qp.completed, !qp.failed
	}
	return 0, false
}

// OldestSend returns how long the oldest unfinished UD send has waited, or 0. A UD send
// finishes when it has left the port, whatever becomes of it.
func (p *Port) OldestSend() (waited time.Duration) {
	_ = p.locked(func() error {
		now := time.Now()
		p.reap()
		for slot, qp := range p.sends.owner {
			if qp != nil && !qp.Reliable && !qp.failed {
				waited = max(waited, now.Sub(p.sends.taken[slot]))
			}
		}
		return nil
	})
	return waited
}
