// Package trace sends UDP from one rail, and traces a flow's way through the
// routers, without privilege.
package trace

import (
	"encoding/binary"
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
	domain, level                                  int
	hopLimit, class, errors, discovery, extensions int
}

func familyOf(a netip.Addr) family {
	if a.Is4() {
		return family{unix.AF_INET, unix.IPPROTO_IP, unix.IP_TTL, unix.IP_TOS, unix.IP_RECVERR, unix.IP_MTU_DISCOVER, unix.IP_RECVERR_RFC4884}
	}
	return family{
		unix.AF_INET6, unix.IPPROTO_IPV6, unix.IPV6_UNICAST_HOPS, unix.IPV6_TCLASS, unix.IPV6_RECVERR, unix.IPV6_MTU_DISCOVER,
		unix.IPV6_RECVERR_RFC4884,
	}
}

// Open binds a socket to both the interface and the address. With either alone,
// a packet can leave by another rail.
func Open(netdev string, src netip.Addr) (*Socket, error) {
	return open(netdev, netip.AddrPortFrom(src, 0), unix.IPPROTO_UDP)
}

// OpenShared binds a socket to a given port, which must be free or be shared. As the newer
// socket there, it gets the routers' answers.
func OpenShared(netdev string, src netip.AddrPort) (*Socket, error) {
	return open(netdev, src, unix.IPPROTO_UDP)
}

// Share lets OpenShared bind to the socket's port, and returns that port.
func (s *Socket) Share() uint16 {
	_ = unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) // or else OpenShared says so
	switch own, _ := unix.Getsockname(s.fd); own := own.(type) {
	case *unix.SockaddrInet4:
		return uint16(own.Port)
	case *unix.SockaddrInet6:
		return uint16(own.Port)
	default:
		return 0
	}
}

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

func open(netdev string, src netip.AddrPort, protocol int) (*Socket, error) {
	f := familyOf(src.Addr())
	fd, err := unix.Socket(f.domain, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return nil, fmt.Errorf("open a socket: %w", err)
	}
	err = errors.Join(
		BindToDevice(fd, netdev),
		unix.SetsockoptInt(fd, f.level, f.hopLimit, HopLimit),
		// Never fragment, and ignore a cached path MTU: RoCE does neither.
		unix.SetsockoptInt(fd, f.level, f.discovery, unix.IP_PMTUDISC_PROBE),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, min(int(src.Port()), 1)),
		unix.Bind(fd, sockaddr(src)),
	)
	if err != nil {
		_ = unix.Close(fd)
		return nil, fmt.Errorf("bind to %s on %s: %w", src.Addr(), netdev, err)
	}
	return &Socket{fd: fd, family: f}, nil
}

// OpenPing returns an unprivileged ICMP socket that is bound as Open's are.
func OpenPing(netdev string, src netip.Addr) (*os.File, error) {
	protocol := unix.IPPROTO_ICMP
	if src.Is6() {
		protocol = unix.IPPROTO_ICMPV6
	}
	s, err := open(netdev, netip.AddrPortFrom(src, 0), protocol)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(s.fd), "ping"), nil
}

// Send sends one datagram in a traffic class, and never blocks.
func (s *Socket) Send(to netip.AddrPort, payload []byte, class uint8) error {
	return s.send(to, payload, class, 0)
}

func (s *Socket) send(to netip.AddrPort, payload []byte, class uint8, label uint32) error {
	const ipv6FlowInfo = 11
	var control []byte
	if class != 0 {
		control = intOption(s.family.level, s.family.class, int32(class))
	}
	if label != 0 && to.Addr().Is6() {
		bigEndian := binary.NativeEndian.Uint32(binary.BigEndian.AppendUint32(nil, label))
		control = append(control, intOption(unix.IPPROTO_IPV6, ipv6FlowInfo, int32(bigEndian))...)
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
