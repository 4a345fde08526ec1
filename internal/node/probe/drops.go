package probe

import (
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

type dropLog struct {
	count uint32
	last  [snapshot.MaskBits]time.Time
}

func (l *dropLog) note(rail int) {
	l.count++
	l.last[rail%snapshot.MaskBits] = time.Now()
}

// addTo adds the log to an account, with the rails of more than a round's length.
func (l *dropLog) addTo(d snapshot.LocalDrops) snapshot.LocalDrops {
	const lately = 15 * time.Second
	if l == nil {
		return d
	}
	d.Count += l.count
	for bit, at := range l.last {
		if !at.IsZero() && time.Since(at) < lately {
			d.Rails |= 1 << bit
		}
	}
	return d
}
