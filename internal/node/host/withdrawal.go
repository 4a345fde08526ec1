package host

import (
	"net/netip"
	"syscall"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/internal/snapshot"
)

// OnWithdrawal calls notify, which must not block, as soon as an interface loses an address.
func (n *Network) OnWithdrawal(notify func(snapshot.Withdrawal)) (cancel func()) {
	if n == nil {
		return func() {}
	}
	n.withdrawalWatchers.Store(&notify, nil)
	return func() { n.withdrawalWatchers.Delete(&notify) }
}

func (n *Network) announceWithdrawal(m syscall.NetlinkMessage) {
	if w, ok := parseWithdrawal(m); ok {
		for watcher := range n.withdrawalWatchers.Range {
			if notify, ok := watcher.(*func(snapshot.Withdrawal)); ok {
				(*notify)(w)
			}
		}
	}
}

func parseWithdrawal(m syscall.NetlinkMessage) (w snapshot.Withdrawal, ok bool) {
	switch {
	case m.Header.Type == unix.RTM_NEWLINK && len(m.Data) >= unix.SizeofIfInfomsg:
		info := nl.DeserializeIfInfomsg(m.Data)
		return snapshot.Withdrawal{IfIndex: int(info.Index)}, info.Flags&unix.IFF_UP == 0
	case m.Header.Type == unix.RTM_DELADDR:
		attributes, _ := syscall.ParseNetlinkRouteAttr(&m)
		for _, a := range attributes {
			// Where there are both, IFA_ADDRESS is the far end of a point-to-point link.
			if a.Attr.Type == unix.IFA_LOCAL || a.Attr.Type == unix.IFA_ADDRESS && !ok {
				w.Address, ok = netip.AddrFromSlice(a.Value)
			}
		}
	}
	return w, ok
}
