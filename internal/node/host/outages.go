package host

import (
	"sync"
	"syscall"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// outages counts how often each interface has stopped running while it was meant to. A driver that turns its carrier
// off and on for a change of rings, channels or MTU holds the lock that this state needs, so that is never among them.
type outages struct {
	mu      sync.Mutex
	stopped map[int]bool
	counts  map[int]uint64
}

func (o *outages) note(m syscall.NetlinkMessage) {
	if m.Header.Type != unix.RTM_NEWLINK && m.Header.Type != unix.RTM_DELLINK || len(m.Data) < unix.SizeofIfInfomsg {
		return
	}
	info := nl.DeserializeIfInfomsg(m.Data)
	index, stopped := int(info.Index), info.Flags&unix.IFF_RUNNING == 0
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.counts == nil {
		o.stopped, o.counts = map[int]bool{}, map[int]uint64{}
	}
	switch {
	case info.Family != unix.AF_UNSPEC: // a bridge speaks of its ports
		return
	case m.Header.Type == unix.RTM_DELLINK:
		delete(o.stopped, index)
		delete(o.counts, index)
		return
	case stopped && !o.stopped[index] && info.Flags&unix.IFF_UP != 0:
		o.counts[index]++
	}
	o.stopped[index] = stopped
}

func (o *outages) of(index int) uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.counts[index]
}
