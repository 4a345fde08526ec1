package probe

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/trace"
	"github.com/railscope/railscope/internal/snapshot"
)

// maxDatagram is the UDP payload of the largest RoCE packet.
const maxDatagram = 4096 + roceHeaders

// roceHeaders is what RoCE adds to a UD message inside its UDP datagram.
const roceHeaders = 24

// A udpRail receives on one port, and sends probes and echoes from one socket for each way.
type udpRail struct {
	hub     *Hub
	rail    snapshot.Rail
	port    uint16
	conn    *net.UDPConn
	stopped chan struct{}
	// sourcePorts holds that of each way.
	sourcePorts [Ways]uint16

	mu      sync.RWMutex // held for writing to close the senders
	senders []*trace.Socket
}

func openUDP(hub *Hub, r snapshot.Rail, port uint16) (*udpRail, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		return errors.Join(raw.Control(func(fd uintptr) { err = listenOptions(int(fd), r) }), err)
	}}
	conn, err := config.ListenPacket(context.Background(), "udp", netip.AddrPortFrom(r.Address, port).String())
	if err != nil {
		return nil, err
	}
	u := &udpRail{hub: hub, rail: r, conn: conn.(*net.UDPConn), stopped: make(chan struct{})}
	u.port = conn.LocalAddr().(*net.UDPAddr).AddrPort().Port()
	for way := range Ways {
		socket, err := trace.Open(r.Netdev, r.Address)
		if err != nil {
			close(u.stopped)
			u.close()
			return nil, err
		}
		u.senders, u.sourcePorts[way] = append(u.senders, socket), socket.Share()
	}
	go u.receive()
	return u, nil
}

// listenOptions leaves the listener unbound from the device, and checks each
// packet's device instead: a bound socket would never see that the wrong NIC
// takes the rail's packets. A VRF allows only the bound kind.
func listenOptions(fd int, r snapshot.Rail) error {
	const room = 1 << 20 // for bursts; the kernel caps it at rmem_max
	level, device, hops, class := unix.IPPROTO_IP, unix.IP_PKTINFO, unix.IP_RECVTTL, unix.IP_RECVTOS
	if r.Address.Is6() {
		level, device, hops, class = unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, unix.IPV6_RECVHOPLIMIT, unix.IPV6_RECVTCLASS
	}
	err := errors.Join(
		unix.SetsockoptInt(fd, level, device, 1), unix.SetsockoptInt(fd, level, hops, 1), unix.SetsockoptInt(fd, level, class, 1),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RXQ_OVFL, 1), unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, room),
	)
	if r.InVRF {
		err = errors.Join(err, trace.BindToDevice(fd, r.Netdev))
	}
	return err
}

// endpoint offers the size of a full RoCE packet, since that is what must pass.
func (u *udpRail) endpoint() snapshot.Endpoint {
	size := min(u.rail.MTU-IPHeaders(u.rail.Address), maxDatagram)
	if u.rail.Transport == snapshot.RoCE {
		size = min(size, u.rail.PathMTU+roceHeaders)
	}
	return snapshot.Endpoint{Port: u.port, SourcePort: u.sourcePorts[0], MTU: max(size, HeaderSize)}
}

// IPHeaders returns how much larger an IP packet is than its UDP payload.
func IPHeaders(a netip.Addr) int {
	if a.Is6() {
		return 48
	}
	return 28
}

// PacketSize returns the size of the IP packet that carries a method's payload.
func PacketSize(method classify.Method, a netip.Addr, payload int) int {
	if method.RDMA() {
		payload += roceHeaders
	}
	return payload + IPHeaders(a)
}

func (*udpRail) tend() bool { return true }

func (*udpRail) obstacle() error { return nil }

func (u *udpRail) close() {
	_ = u.conn.Close()
	<-u.stopped
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, s := range u.senders {
		s.Close()
	}
	u.senders = nil
}

func (u *udpRail) send(way int, to netip.AddrPort, p Packet) error {
	u.mu.RLock()
	defer u.mu.RUnlock()
	if u.senders == nil {
		return net.ErrClosed
	}
	return u.senders[way].Send(to, p.payload(), p.Class.onWire())
}

func (u *udpRail) receive() {
	defer close(u.stopped)
	payload, control := make([]byte, maxDatagram+1), make([]byte, 192)
	var dropped uint32
	for {
		size, controlSize, _, from, err := u.conn.ReadMsgUDPAddrPort(payload, control)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if u.hub.errors.note(classify.UDP, u.rail.Number, "receiving", err) {
			continue
		}
		in := Arrival{Method: classify.UDP, Rail: u.rail.Number, From: from.Addr().Unmap(), At: time.Now()}
		if drops := u.readControl(control[:controlSize], &in); drops != dropped {
			dropped = drops
			u.hub.NoteLocalDrop(classify.UDP, u.rail.Number)
		}
		p, ok := Parse(payload[:size], size)
		if !ok || size > maxDatagram {
			continue
		}
		if reply, ok := u.hub.Handle(in, p); ok {
			err := u.send(p.Flow.Back(), netip.AddrPortFrom(in.From, uint16(p.ReplyTo)), reply.Packet)
			u.hub.errors.note(classify.UDP, u.rail.Number, "sending an echo", err)
			if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ENOBUFS) {
				u.hub.NoteLocalDrop(classify.UDP, u.rail.Number)
			}
		}
	}
}

// readControl fills in the device, hops, class and time, and returns how many packets the
// socket has dropped in all.
func (u *udpRail) readControl(control []byte, in *Arrival) (drops uint32) {
	for len(control) >= unix.SizeofCmsghdr {
		header, data, rest, err := unix.ParseOneSocketControlMessage(control)
		if err != nil || len(data) == 0 {
			break
		}
		control = rest
		value := uint32(data[0]) // IP_TOS is one byte
		if len(data) >= 4 {
			value = binary.NativeEndian.Uint32(data)
		}
		switch [2]int32{header.Level, header.Type} {
		case [2]int32{unix.SOL_SOCKET, unix.SO_RXQ_OVFL}:
			drops = value
		case [2]int32{unix.SOL_SOCKET, unix.SCM_TIMESTAMPNS}:
			// The kernel's stamp leaves out our own wait for a CPU. It is of the wall clock, which may be set meanwhile.
			if len(data) >= 16 {
				waited := in.At.Sub(time.Unix(int64(binary.NativeEndian.Uint64(data)), int64(binary.NativeEndian.Uint64(data[8:]))))
				in.At = in.At.Add(-min(max(0, waited), time.Second))
			}
		case [2]int32{unix.IPPROTO_IP, unix.IP_TTL}, [2]int32{unix.IPPROTO_IPV6, unix.IPV6_HOPLIMIT}:
			in.Hops = max(0, trace.HopLimit-int(value)+1)
		case [2]int32{unix.IPPROTO_IP, unix.IP_TOS}, [2]int32{unix.IPPROTO_IPV6, unix.IPV6_TCLASS}:
			in.Class = ArrivedClass{uint8(value), true}
		case [2]int32{unix.IPPROTO_IP, unix.IP_PKTINFO}:
			u.noteDevice(in, int(value))
		case [2]int32{unix.IPPROTO_IPV6, unix.IPV6_PKTINFO}:
			if len(data) >= unix.SizeofInet6Pktinfo {
				u.noteDevice(in, int(binary.NativeEndian.Uint32(data[net.IPv6len:])))
			}
		}
	}
	return drops
}

func (u *udpRail) noteDevice(in *Arrival, ifindex int) {
	in.WrongDevice = !u.rail.InVRF && ifindex != u.rail.IfIndex
	in.OffTheRails = in.WrongDevice && !u.hub.isRail(ifindex)
}
