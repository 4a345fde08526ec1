package sim

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

// asInfiniBand makes a NIC one with no IPoIB. Its GID keeps the address that the switches forward by.
func (n *Node) asInfiniBand(s *state, nic *snapshot.NIC, rail int) {
	nic.Transport, nic.LinkLayer, nic.GIDIndex, nic.GIDType, nic.GIDs = snapshot.InfiniBand, "InfiniBand", new(0), "IB", nil
	nic.Netdev, nic.IfIndex, nic.Address, nic.MTU = "", 0, netip.Addr{}, 0
	nic.GUID = fmt.Sprintf("0x%014x%02x", 1+n.index, rail)
	if s.hasOn(NoManager, n.index, rail) {
		nic.State = "INIT"
	}
	if !nic.Active() {
		return
	}
	minutes := uint64(time.Since(n.born) / time.Minute)
	nic.Prefix, nic.LID, nic.SMLID, nic.SymbolErrors = "0xfe80000000000000", uint16(100+n.index*n.fabric.Rails+rail), 1, new(uint64(0))
	nic.PKeys = []snapshot.PKey{{Key: 0x7fff, Full: !s.has(LimitedMember, n.index)}}
	switch {
	case s.has(OtherPartition, n.index):
		nic.PKeys[0].Key = 0x11
	case s.hasOn(OtherSubnet, n.index, rail):
		nic.Prefix = "0xfe80000000000001"
	case s.has(OtherMaster, n.index):
		nic.SMLID = 2
	case s.has(RestlessMaster, n.index):
		nic.SMLID += uint16(minutes % 2)
	case s.hasOn(SymbolErrors, n.index, rail):
		*nic.SymbolErrors = 5 * minutes
	case s.design == RailOnly: // each rail is a subnet, with a master of its own
		nic.SMLID += uint16(rail)
	}
}
