package snapshot

// LocalDrops is a node's account of the probes and echoes that it may have dropped itself.
// Silence around a change of Count is no evidence about Rails.
type LocalDrops struct {
	Count uint32   `json:"count"`
	Rails RailMask `json:"rails"`
}

// RailMask is a set of rails that fits the one spare byte of an echo. Rails whose numbers
// are eight apart share a bit.
type RailMask uint8

// AllRails holds every rail.
const AllRails RailMask = 1<<MaskBits - 1

// MaskBits is the size of a RailMask.
const MaskBits = 8

// Has reports whether the mask holds a rail.
func (m RailMask) Has(rail int) bool { return m&(1<<(rail%MaskBits)) != 0 }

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
