package host

import (
	"syscall"
	"testing"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

func TestAnOutageIsALinkThatStopsWhileItIsUp(t *testing.T) {
	const index, running = 7, unix.IFF_UP | unix.IFF_RUNNING
	var o outages
	for i, step := range []struct {
		message uint16
		family  int
		flags   uint32
		want    uint64
	}{
		{unix.RTM_NEWLINK, unix.AF_UNSPEC, running, 0},
		{unix.RTM_NEWLINK, unix.AF_UNSPEC, unix.IFF_UP, 1},
		{unix.RTM_NEWLINK, unix.AF_UNSPEC, unix.IFF_UP, 1}, // the same outage
		{unix.RTM_NEWLINK, unix.AF_UNSPEC, running, 1},
		{unix.RTM_NEWLINK, unix.AF_UNSPEC, 0, 1},           // it is shut on purpose
		{unix.RTM_NEWLINK, unix.AF_UNSPEC, unix.IFF_UP, 1}, // and has no carrier yet
		{unix.RTM_NEWLINK, unix.AF_UNSPEC, running, 1},
		{unix.RTM_DELLINK, unix.AF_BRIDGE, unix.IFF_UP, 1},
		{unix.RTM_NEWLINK, unix.AF_UNSPEC, unix.IFF_UP, 2},
		{unix.RTM_DELLINK, unix.AF_UNSPEC, 0, 0},
	} {
		info := nl.NewIfInfomsg(step.family)
		info.Index, info.Flags = index, step.flags
		o.note(syscall.NetlinkMessage{Header: syscall.NlMsghdr{Type: step.message}, Data: info.Serialize()})
		if got := o.of(index); got != step.want {
			t.Errorf("step %d: %d outages", i, got)
		}
	}
}
