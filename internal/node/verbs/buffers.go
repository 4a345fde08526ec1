package verbs

import (
	"fmt"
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

	grhSize = 40
	// The offsets of those two pages in a port's memory.
	zeros, discard = 0, MaxSize
)

// Depth is how many work requests a port can have posted: 511 of each at most. The buffers
// of 448 receives and 256 sends fill 64 KiB, which is one page on some processors.
type Depth struct{ Receives, Sends int }

// layOut places the buffers. A device that takes one scatter/gather entry needs each
// message in one piece, and so gets fewer of them.
func (p *Port) layOut(depth Depth) {
	size := HeadSize
	if p.entries == 1 {
		const fewer = 6
		size, depth = MaxSize, Depth{depth.Receives / fewer, depth.Sends / fewer}
	}
	p.recvs = newSlots(2*MaxSize, grhSize+size, depth.Receives)
	p.sends = newSlots(p.recvs.end(), size, depth.Sends)
}

// register returns new memory that the device may use, until the port is closed.
func (p *Port) register(size int) (memory []byte, lkey uint32, err error) {
	if memory, err = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS); err != nil {
		return nil, 0, fmt.Errorf("map buffers: %w", err)
	}
	p.undo = append(p.undo, func() { _ = unix.Munmap(memory) })
	region, err := p.own("register memory", p.lib.regMR, p.lib.deregMR, p.pd, uintptr(unsafe.Pointer(&memory[0])), uintptr(size),
		ibvAccessLocalWrite)
	if err != nil {
		return nil, 0, err
	}
	return memory, at[ibvMR](region).lkey, nil
}

func (p *Port) registerBulk() {
	memory, lkey, err := p.register(BulkSize)
	if p.bulkErr = err; err == nil {
		p.bulk = ibvSGE{uintptr(unsafe.Pointer(&memory[0])), BulkSize, lkey}
	}
}

// gather returns the entries for a message of a size that starts in a slot. What the
// slot does not hold is at the offset rest.
func (p *Port) gather(qp *queuePair, s *slots, slot, size, rest int) (entries [2]ibvSGE, count int32) {
	entry := func(offset, size int) ibvSGE {
		return ibvSGE{uintptr(unsafe.Pointer(&p.memory[offset])), uint32(size), p.lkey}
	}
	switch {
	case qp.Bulk:
		return [2]ibvSGE{p.bulk}, 1
	case size <= s.size:
		return [2]ibvSGE{entry(s.offset(slot), size)}, 1
	default:
		return [2]ibvSGE{entry(s.offset(slot), s.size), entry(rest, size-s.size)}, 2
	}
}
