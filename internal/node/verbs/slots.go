package verbs

import "time"

// slots hands out the buffers of posted work requests.
type slots struct {
	// base is the offset of the first in the port's memory, and size that of each.
	base, size int
	free       []int
	owner      []*queuePair
	// taken holds when the chain of each send was begun.
	taken []time.Time
}

func newSlots(base, size, count int) slots {
	s := slots{base: base, size: size, owner: make([]*queuePair, count), taken: make([]time.Time, count)}
	for slot := range count {
		s.free = append(s.free, slot)
	}
	return s
}

func (s *slots) take(qp *queuePair) (slot int, ok bool) {
	if len(s.free) == 0 {
		return 0, false
	}
	slot, s.free = s.free[len(s.free)-1], s.free[:len(s.free)-1]
	s.owner[slot] = qp
	return slot, true
}

func (s *slots) give(slot int) { s.owner[slot], s.free = nil, append(s.free, slot) }

func (s *slots) reclaim(qp *queuePair) {
	for slot, owner := range s.owner {
		if owner == qp {
			s.give(slot)
		}
	}
}

func (s *slots) offset(slot int) int { return s.base + slot*s.size }

func (s *slots) end() int { return s.offset(len(s.owner)) }

// id names a work request so that a completion which outlives its queue pair is
// not taken for one of the slot's next owner.
func (s *slots) id(slot int) uint64 { return uint64(s.owner[slot].serial)<<32 | uint64(slot) }

func (s *slots) find(id uint64) (slot int, qp *queuePair) {
	slot = int(uint32(id))
	if slot >= len(s.owner) || s.owner[slot] == nil || s.id(slot) != id {
		return 0, nil
	}
	return slot, s.owner[slot]
}
