package netdev

import (
	"errors"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/internal/snapshot"
)

// These are of linux/ethtool_netlink.h.
const (
	ethtoolHeader                                 = 1
	linkDownCount                                 = 7
	pauseReceives, pauseSends                     = 3, 4
	fecActive, fecStats                           = 4, 5
	fecCorrected, fecUncorrected, fecCorrectedBit = 2, 3, 4
)

func askEthtool(name string, command uint8, flags uint32) (attributes, error) {
	header := nl.NewRtAttr(ethtoolHeader|unix.NLA_F_NESTED, nil)
	header.AddRtAttr(unix.ETHTOOL_A_HEADER_DEV_NAME, nl.ZeroTerminated(name))
	header.AddRtAttr(unix.ETHTOOL_A_HEADER_FLAGS, nl.Uint32Attr(flags|unix.ETHTOOL_FLAG_COMPACT_BITSETS))
	replies, err := askFamily("ethtool", command, 0, header)
	if errors.Is(err, unix.EOPNOTSUPP) || err == nil && len(replies) == 0 {
		return nil, errors.New("the driver does not report it")
	} else if err != nil {
		return nil, err
	}
	return replies[0], nil
}

// GlobalPause reports whether an interface sends or obeys pause frames for all priorities at once.
func GlobalPause(name string) (bool, error) {
	reply, err := askEthtool(name, unix.ETHTOOL_MSG_PAUSE_GET, 0)
	receives, _ := reply.get(pauseReceives).number()
	sends, _ := reply.get(pauseSends).number()
	return receives|sends != 0, err
}

// FEC returns the active mode, and the counts that the driver gives.
func FEC(name string) (mode string, counts map[snapshot.LinkCount]uint64, err error) {
	reply, err := askEthtool(name, unix.ETHTOOL_MSG_FEC_GET, unix.ETHTOOL_FLAG_STATS)
	active, _ := reply.get(fecActive).number()
	counts = map[snapshot.LinkCount]uint64{}
	for kind, count := range map[uint16]snapshot.LinkCount{fecCorrected: snapshot.CorrectedBlocks, fecUncorrected: snapshot.Uncorrected,
		fecCorrectedBit: snapshot.CorrectedBits} {
		if total, ok := reply.get(fecStats).get(kind).number(); ok {
			counts[count] = total
		}
	}
	return map[uint64]string{
		unix.ETHTOOL_LINK_MODE_FEC_NONE_BIT: "none", unix.ETHTOOL_LINK_MODE_FEC_RS_BIT: "rs",
		unix.ETHTOOL_LINK_MODE_FEC_BASER_BIT: "baser", unix.ETHTOOL_LINK_MODE_FEC_LLRS_BIT: "llrs",
	}[active], counts, err
}

// State is what a driver says of its link.
type State struct {
	// DownReason is its word on why the link is down, if it has one.
	DownReason string
	// Drops is the PHY's count, or nil.
	Drops *uint64
}

// LinkState returns as much of that as the driver gives.
func LinkState(name string) (s State) {
	reasons := []string{
		"failed autonegotiation", "failed link training", "a logical mismatch", "a bad signal", "no cable", "a cable fault",
		"an EEPROM fault", "failed calibration", "too much power drawn", "overheating", "a module fault",
	}
	reply, _ := askEthtool(name, unix.ETHTOOL_MSG_LINKSTATE_GET, 0)
	if state, ok := reply.get(unix.ETHTOOL_A_LINKSTATE_EXT_STATE).number(); ok && state < uint64(len(reasons)) {
		s.DownReason = reasons[state]
	}
	if count, ok := reply.get(linkDownCount).number(); ok {
		s.Drops = &count
	}
	return s
}
