package netdev

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/classify"
)

// These are of linux/dcbnl.h.
const (
	dcbIEEEGet                       = 21
	dcbInterfaceName, dcbIEEE        = 1, 13
	ieeeETS, ieeePFC, ieeeAppTable   = 1, 2, 3
	ieeeApp, appSelectsDSCP          = 1, 5
	pfcEnabledAt                     = 1
	etsSharesAt, etsClassesAt, eight = 3, 27, 8
)

// DCB returns an interface's PFC, ETS, trust and DSCP map.
func DCB(name, driver string) (classify.QoS, error) {
	replies, err := ask(unix.NETLINK_ROUTE, unix.RTM_GETDCB, 0, [headerSize]byte{unix.AF_UNSPEC, dcbIEEEGet},
		nl.NewRtAttr(dcbInterfaceName, nl.ZeroTerminated(name)))
	if errors.Is(err, unix.EOPNOTSUPP) || err == nil && len(replies) == 0 {
		return classify.QoS{}, errors.New("the driver has no DCB")
	} else if err != nil {
		return classify.QoS{}, err
	}
	return parseDCB(replies[0], driver)
}

func parseDCB(reply attributes, driver string) (q classify.QoS, err error) {
	ieee := reply.get(dcbIEEE)
	if pfc := ieee.get(ieeePFC); len(pfc) > pfcEnabledAt {
		q.PFC = new(classify.Priorities(pfc[pfcEnabledAt]))
	}
	if ets := ieee.get(ieeeETS); len(ets) >= etsClassesAt+eight {
		for _, class := range ets[etsClassesAt:][:eight] {
			q.ETS = append(q.ETS, int(ets[etsSharesAt+class%eight]))
		}
	}
	q.DSCPPriorities = dscpPriorities(ieee.get(ieeeAppTable))
	if q.DSCPPriorities != nil {
		q.Trust = classify.TrustDSCP
	} else if driver == "mlx5_core" { // it trusts DSCP exactly when the table has one
		q.Trust = classify.TrustPCP
	}
	switch {
	case q.PFC == nil:
		return q, errors.New("the driver does not report PFC")
	case driver == "bnxt_en" && *q.PFC == 0 && !slices.ContainsFunc(q.ETS, func(share int) bool { return share > 0 }):
		return classify.QoS{}, errors.New("bnxt_en reports zeros until PFC is set through DCB, whatever its firmware does")
	default:
		return q, nil
	}
}

// dscpPriorities returns nil if the table has no DSCP. One that is not listed keeps the default.
func dscpPriorities(table attributes) (priorities []int) {
	const count = 64
	for _, app := range table.all(ieeeApp) {
		if len(app) < 4 || app[0] != appSelectsDSCP {
			continue
		}
		for dscp := len(priorities); dscp < count; dscp++ {
			priorities = append(priorities, dscp/eight)
		}
		priorities[binary.NativeEndian.Uint16(app[2:])%count] = int(app[1] % eight)
	}
	return priorities
}
