package trace

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// HeaderSize is that of a UD packet's transport headers.
const HeaderSize = 20

// tag follows the header of a trace packet, and its time to live comes next. Most
// routers quote both, so that a late answer still finds its hop.
const tag = 0xfe

// Walk describes one trace.
type Walk struct {
	To netip.AddrPort
	// Hops is how many routers to ask. The destination is never reached if there
	// are at least as many.
	Hops int
	// First is how many of those to leave out, and to return no address for.
	First int
	// Header starts the payload, and FlowLabel is for IPv6. Switches may hash both.
	Header    [HeaderSize]byte
	FlowLabel uint32
	// Size is the UDP payload.
	Size  int
	Class uint8
	// Wait is how long each router has to answer before the next is asked.
	Wait time.Duration
}

// Answers holds the routers of a trace, with the zero address for a silent one, and the interfaces that they have named.
type Answers struct {
	Routers    []netip.Addr
	Interfaces []string
}

// Walk asks each router once.
func (s *Socket) Walk(ctx context.Context, w Walk) (Answers, error) {
	f := s.family
	if err := unix.SetsockoptInt(s.fd, f.level, f.errors, 1); err != nil {
		return Answers{}, fmt.Errorf("ask for ICMP errors: %w", err)
	}
	defer func() { // so that Send reaches its destination, and reports no stale error
		_ = unix.SetsockoptInt(s.fd, f.level, f.errors, 0)
		_ = unix.SetsockoptInt(s.fd, f.level, f.hopLimit, HopLimit)
		_, _ = unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_ERROR)
	}()
	_ = unix.SetsockoptInt(s.fd, f.level, f.extensions, 1) // before Linux 5.9 there are no names
	routers, interfaces := make([]netip.Addr, w.Hops), make([]string, w.Hops)
	payload := make([]byte, max(w.Size, HeaderSize+2))
	copy(payload, w.Header[:])
	for hop := w.First; hop < len(routers); hop++ {
		payload[HeaderSize], payload[HeaderSize+1] = tag, byte(hop)
		if err := unix.SetsockoptInt(s.fd, f.level, f.hopLimit, hop+1); err != nil {
			return Answers{}, fmt.Errorf("set the time to live: %w", err)
		}
		if err := s.send(w.To, payload, w.Class, w.FlowLabel); err != nil {
			return Answers{}, fmt.Errorf("send to %s: %w", w.To, err)
		}
		for deadline := time.Now().Add(w.Wait); !routers[hop].IsValid() && time.Now().Before(deadline); {
			if ctx.Err() != nil {
				return Answers{}, ctx.Err()
			}
			left := max(0, time.Until(deadline)) // it may have passed by now, and a negative time-out never ends
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(s.fd)}}, int(left.Milliseconds())+1)
			s.collect(routers[:hop+1], interfaces)
		}
	}
	return Answers{routers, interfaces}, nil
}

// collect files the queued answers. One that quotes nothing is taken for the last hop asked.
func (s *Socket) collect(routers []netip.Addr, interfaces []string) {
	const longestAnswer = 1280 // IPv6's least MTU
	const extensionsAt = 12    // the field of a sock_extended_err that gives their offset
	for {
		var quoted [longestAnswer]byte
		var control [256]byte
		size, controlSize, _, _, err := unix.Recvmsg(s.fd, quoted[:], control[:], unix.MSG_ERRQUEUE)
		if err != nil {
			return
		}
		hop := len(routers) - 1
		if size >= HeaderSize+2 && quoted[HeaderSize] == tag {
			hop = int(quoted[HeaderSize+1])
		}
		messages, _ := unix.ParseSocketControlMessage(control[:controlSize])
		for _, m := range messages {
			if router, ok := expiredAt(m.Data); ok && int(m.Header.Type) == s.family.errors && hop < len(routers) {
				routers[hop] = router
				if offset := int(binary.NativeEndian.Uint16(m.Data[extensionsAt:])); offset > 0 {
					interfaces[hop] = interfaceIn(skip(quoted[:size], offset))
				}
			}
		}
	}
}

// expiredAt reads a sock_extended_err, and the address that follows it.
func expiredAt(data []byte) (netip.Addr, bool) {
	const origin, kind, offender = 4, 5, 16
	const timeExceeded4, timeExceeded6 = 11, 3
	switch {
	case len(data) >= offender+8 && data[origin] == unix.SO_EE_ORIGIN_ICMP && data[kind] == timeExceeded4:
		return netip.AddrFromSlice(data[offender+4 : offender+8])
	case len(data) >= offender+24 && data[origin] == unix.SO_EE_ORIGIN_ICMP6 && data[kind] == timeExceeded6:
		return netip.AddrFromSlice(data[offender+8 : offender+24])
	default:
		return netip.Addr{}, false
	}
}

// intOption builds a control message that holds one int.
func intOption(level, option int, value int32) []byte {
	header := unix.Cmsghdr{Level: int32(level), Type: int32(option)}
	header.SetLen(unix.CmsgLen(4))
	message := make([]byte, unix.CmsgSpace(4))
	_, _ = binary.Encode(message, binary.NativeEndian, header)
	binary.NativeEndian.PutUint32(message[unix.CmsgLen(0):], uint32(value))
	return message
}
