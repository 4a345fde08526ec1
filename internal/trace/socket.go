// Package trace sends UDP from one rail, and traces a flow's way through the
// routers, without privilege.
package trace

import (
	"errors"
	"fmt"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// HopLimit is the time to live of every packet that is meant to arrive.
const HopLimit = 64

// Socket is one flow: a source port on one rail. It only sends.
type Socket struct {
	fd     int
	family family
}

// family holds the socket options that IPv4 and IPv6 name differently.
type family struct {
	domain, level                      int
	hopLimit, class, errors, discovery int
}

func familyOf(a netip.Addr) family {
	if a.Is4() {
		return family{unix.AF_INET, unix.IPPROTO_IP, unix.IP_TTL, unix.IP_TOS, unix.IP_RECVERR, unix.IP_MTU_DISCOVER}
	}
	return family{unix.AF_INET6, unix.IPPROTO_IPV6, unix.IPV6_UNICAST_HOPS, unix.IPV6_TCLASS, unix.IPV6_RECVERR, unix.IPV6_MTU_DISCOVER}
}

// Open binds a socket to both the interface and the address. With either alone,
// a packet can leave by another rail.
func Open(netdev string, src netip.Addr) (*Socket, error) { return open(netdev, src, unix.IPPROTO_UDP) }

// ErrBindToDevice is the refusal of kernels before 5.7 to bind a socket for an ordinary user.
var ErrBindToDevice = errors.New("SO_BINDTODEVICE is not permitted")

// BindToDevice keeps a socket to one interface.
func BindToDevice(fd int, netdev string) error {
	err := unix.BindToDevice(fd, netdev)
	if errors.Is(err, unix.EPERM) {
		return ErrBindToDevice
	}
	return err
}

func open(netdev string, src netip.Addr, protocol int) (*Socket, error) {
	f := familyOf(src)
	fd, err := unix.Socket(f.domain, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return nil, fmt.Errorf("open a socket: %w", err)
	}
	err = errors.Join(
		BindToDevice(fd, netdev),
		unix.SetsockoptInt(fd, f.level, f.hopLimit, HopLimit),
		// Never fragment, and ignore a cached path MTU: RoCE does neither.
		unix.SetsockoptInt(fd, f.level, f.discovery, unix.IP_PMTUDISC_PROBE),
		unix.Bind(fd, sockaddr(netip.AddrPortFrom(src, 0))),
	)
	if err != nil {
		_ = unix.Close(fd)
		return nil, fmt.Errorf("bind to %s on %s: %w", src, netdev, err)
	}
	return &Socket{fd: fd, family: f}, nil
}

// OpenPing returns an unprivileged ICMP socket that is bound as Open's are.
func OpenPing(netdev string, src netip.Addr) (*os.File, error) {
	protocol := unix.IPPROTO_ICMP
	if src.Is6() {
		protocol = unix.IPPROTO_ICMPV6
	}
	s, err := open(netdev, src, protocol)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(s.fd), "ping"), nil
}

// Send sends one datagram in a traffic class, and never blocks.
func (s *Socket) Send(to netip.AddrPort, payload []byte, class uint8) error {
	var control []byte
	if class != 0 {
		control = intOption(s.family.level, s.family.class, int32(class))
	}
	return unix.Sendmsg(s.fd, payload, control, sockaddr(to), 0)
}

// Close closes the socket. No Send may be in progress.
func (s *Socket) Close() { _ = unix.Close(s.fd) }

func sockaddr(a netip.AddrPort) unix.Sockaddr {
	if a.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return &unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())}
}
