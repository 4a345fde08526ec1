// Package netdev asks the kernel about a network interface's lossless settings and its link. None of
// that needs a privilege. Each call may wait for a NIC's firmware while it holds a lock of the whole
// network stack, so they belong on a timer.
package netdev

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// headerSize is that of both DCB and generic netlink.
const headerSize = 4

// ask sends one request, and returns the attributes of each reply.
func ask(protocol, kind, flags int, header [headerSize]byte, body ...*nl.RtAttr) (replies []attributes, err error) {
	request, payload := nl.NewNetlinkRequest(kind, flags), header[:]
	for _, a := range body {
		payload = append(payload, a.Serialize()...)
	}
	request.AddRawData(payload)
	messages, err := request.Execute(protocol, 0)
	for _, m := range messages {
		replies = append(replies, m[min(len(m), headerSize):])
	}
	return replies, err
}

func askFamily(name string, command uint8, flags int, body ...*nl.RtAttr) ([]attributes, error) {
	family, err := netlink.GenlFamilyGet(name)
	if err != nil {
		return nil, fmt.Errorf("the kernel has no netlink family %s: %w", name, err)
	}
	return ask(unix.NETLINK_GENERIC, int(family.ID), flags, [headerSize]byte{command, 1}, body...)
}

// attributes is a run of them, or the value of one. Its methods give nil or zero for what is absent.
type attributes []byte

func (a attributes) all(kind uint16) (values []attributes) {
	if len(a)%unix.NLA_ALIGNTO != 0 { // the last may lack its padding
		a = slices.Concat(a, make([]byte, unix.NLA_ALIGNTO-len(a)%unix.NLA_ALIGNTO))
	}
	parsed, _ := nl.ParseRouteAttr(a)
	for _, p := range parsed {
		if p.Attr.Type&nl.NLA_TYPE_MASK == kind {
			values = append(values, p.Value)
		}
	}
	return values
}

func (a attributes) get(kind uint16) attributes {
	if values := a.all(kind); len(values) > 0 {
		return values[0]
	}
	return nil
}

// number reads one of 8, 32 or 64 bits, or the first of an array of the last.
func (a attributes) number() (value uint64, ok bool) {
	switch {
	case len(a) >= 8:
		return binary.NativeEndian.Uint64(a), true
	case len(a) == 4:
		return uint64(binary.NativeEndian.Uint32(a)), true
	case len(a) == 1:
		return uint64(a[0]), true
	default:
		return 0, false
	}
}
