package probe

import (
	"cmp"
	"maps"
	"net/netip"
	"time"
)

// A budget keeps our on-link next hops within half of the neighbour table, so that
// other programs' queue pairs can still resolve theirs. Our own probes get half of
// that, as about as many peers probe us.
type budget struct {
	limit    int
	entries  map[neighbour]lease
	outgoing int
}

type neighbour struct {
	rail int
	hop  netip.Addr
}

type lease struct {
	used time.Time
	direction
}

type direction bool

const (
	outgoing direction = true
	incoming direction = false
)

// renew lets go of entries that the kernel is free to collect by now.
func (b *budget) renew(tableSize int) {
	const kernelDefault, idle = 1024, 2 * time.Minute
	b.limit = cmp.Or(tableSize, kernelDefault) / 2
	maps.DeleteFunc(b.entries, func(_ neighbour, l lease) bool {
		expired := time.Since(l.used) > idle
		if expired && l.direction == outgoing {
			b.outgoing--
		}
		return expired
	})
}

func (b *budget) admit(rail int, hop netip.Addr, d direction) bool {
	key := neighbour{rail, hop}
	l, known := b.entries[key]
	if !known {
		if len(b.entries) >= b.limit || d == outgoing && b.outgoing >= b.limit/2 {
			return false
		}
		l.direction = d
		if d == outgoing {
			b.outgoing++
		}
	}
	if b.entries == nil {
		b.entries = map[neighbour]lease{}
	}
	l.used = time.Now()
	b.entries[key] = l
	return true
}
