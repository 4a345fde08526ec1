package probe

import "time"

// LocalDrops is a node's account of the probes and echoes that it may have dropped itself.
// Silence around a change of Count is no evidence about Rails.
type LocalDrops struct {
	Count uint32
	Rails RailMask
}

// RailMask is a set of rails that fits the one spare byte of an echo. Rails whose numbers
// are eight apart share a bit.
type RailMask uint8

// AllRails holds every rail.
const AllRails RailMask = 1<<maskBits - 1

const maskBits = 8

// Has reports whether the mask holds a rail.
func (m RailMask) Has(rail int) bool { return m&(1<<(rail%maskBits)) != 0 }

// Since returns the rails that may have dropped packets since the count was as given.
func (d LocalDrops) Since(count uint32) RailMask {
	switch {
	case d.Count == count:
		return 0
	case d.Rails == 0: // it is long ago, or the node does not say
		return AllRails
	default:
		return d.Rails
	}
}

// Merge returns the later of two accounts of one node, with the rails of both.
func (d LocalDrops) Merge(other LocalDrops) LocalDrops {
	return LocalDrops{max(d.Count, other.Count), d.Rails | other.Rails}
}

type dropLog struct {
	count uint32
	last  [maskBits]time.Time
}

func (l *dropLog) note(rail int) {
	l.count++
	l.last[rail%maskBits] = time.Now()
}

// addTo adds the log to an account, with the rails of more than a round's length.
func (l *dropLog) addTo(d LocalDrops) LocalDrops {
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
