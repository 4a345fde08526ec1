package classify

import (
	"fmt"
	"slices"
)

// largePackets names the router at which traces of full size stop, while small ones go on.
// Where flows are counted, they place such a fault anywhere else.
func (a *analysis) largePackets() []Finding {
	peers := a.peersLosing(func(c Cell) int { return c.LargeLost })
	stop, _ := a.whereItStops(Large, KindLargeLost, func(t Trace) bool { return slices.Contains(peers, t.Peer) })
	if !stop.culprit.address.IsValid() {
		return nil
	}
	f := stop.culprit.blame(NewFinding(KindLargeLost, "").against(peers...))
	f.Summary = fmt.Sprintf("Packets of full path MTU are lost in the %ss, after %s, while small ones pass.%s", f.Tier, stop.last,
		a.LargestPacketSentence())
	return []Finding{f}
}

// LargestPacketSentence gives the size that passes, with a space before it, if that is known.
func (e Evidence) LargestPacketSentence() string {
	if e.LargestPacket == 0 {
		return ""
	}
	return fmt.Sprintf(" The largest IP packet that passes has %d bytes.", e.LargestPacket)
}
