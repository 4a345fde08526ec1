package measure

import (
	"time"

	"github.com/railscope/railscope/classify"
)

// A hopCount is one more than the routers on a cell's way, or 0.
// It outlasts the cell's last echo, so that a dead port keeps its place on the map.
type hopCount struct {
	count int
	// first and last are when echoes have shown it.
	first, last time.Time
}

func (h *hopCount) see(count int, now time.Time) {
	if count == 0 {
		return
	}
	if count != h.count {
		h.count, h.first = count, now
	}
	h.last = now
}

func (h *hopCount) forgotten() bool { return h.count == 0 && !h.last.IsZero() }

// forgetOldHops is for a port that has been plugged in elsewhere: all that it now reaches is newer than a cell's last echo.
// Where rails do not cross, that cell never passes again, and its count would join the port's old leaf to its new one.
func (m *matrixState) forgetOldHops() {
	ownSince, peerSince := make([]time.Time, m.rows), make([]time.Time, m.columns)
	for k := range m.cells {
		if c := &m.cells[k]; c.result == classify.Pass {
			ownSince[c.Src] = earliest(ownSince[c.Src], c.hops.first)
			peerSince[c.Dst] = earliest(peerSince[c.Dst], c.hops.first)
		}
	}
	for k := range m.cells {
		if c := &m.cells[k]; ownSince[c.Src].After(c.hops.last) || peerSince[c.Dst].After(c.hops.last) {
			c.hops.count = 0
		}
	}
}

// earliest takes the zero time for none.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
