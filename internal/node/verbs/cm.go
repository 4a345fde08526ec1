package verbs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The events of the kernel's connection manager that we tell apart.
const (
	cmAddressResolved = 0
	cmRouteResolved   = 2
	cmConnectRequest  = 4
	cmRejected        = 8
	cmDeviceRemoval   = 11
)

// ErrRejected means that the far kernel turned a request down before its listener saw it.
var ErrRejected = errors.New("rejected")

// CM is one identifier of the RDMA connection manager, bound to a port. It speaks
// the kernel's interface itself: librdmacm keeps every device that it has touched
// open until the process ends, which holds up the removal of a device.
//
// One goroutine at a time may use it, but any may close it.
type CM struct {
	file *os.File
	id   uint32
	// Port is the RDMA CM port number that it is bound to.
	Port uint16

	// The kernel writes to these through plain addresses, so they live on the heap.
	word    uint32
	class   uint8
	address rdmaUCMQueryAddrResp
	event   rdmaUCMEventResp
}

// OpenCM binds a free port at an address, and checks that the kernel has chosen
// the device and port that were meant. An empty GUID is not checked.
func OpenCM(address netip.Addr, nodeGUID string, port int) (*CM, error) {
	file, err := os.OpenFile("/dev/infiniband/rdma_cm", os.O_RDWR|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	c := &CM{file: file}
	if err := c.bind(address, nodeGUID, port); err != nil {
		c.Close()
		return nil, fmt.Errorf("bind RDMA CM to %s: %w", address, err)
	}
	return c, nil
}

func (c *CM) bind(address netip.Addr, nodeGUID string, port int) error {
	if err := command(c, rdmaUserCMCmdCreateID, 4,
		rdmaUCMCreateID{uid: 1, response: where(&c.word), ps: rdmaPSTCP, qpType: ibvQPTRC}); err != nil {
		return err
	}
	c.id = c.word
	if err := command(c, rdmaUserCMCmdBindIP, 0, rdmaUCMBindIP{addr: sockaddr(netip.AddrPortFrom(address, 0)), id: c.id}); err != nil {
		return err
	}
	query := rdmaUCMQuery{response: where(&c.address), id: c.id, option: rdmaUserCMQueryAddr}
	if err := command(c, rdmaUserCMCmdQuery, unsafe.Sizeof(c.address), query); err != nil {
		return err
	}
	c.Port = binary.BigEndian.Uint16(c.address.srcAddr[2:])
	if guid := fmt.Sprintf("0x%x", c.address.nodeGUID); nodeGUID != "" && guid != nodeGUID || int(c.address.portNum) != port {
		return fmt.Errorf("the kernel chose port %d of device %s", c.address.portNum, guid)
	}
	return nil
}

// Close frees the identifier, and ends Serve.
func (c *CM) Close() { _ = c.file.Close() }

// Listen starts to queue connection requests.
func (c *CM) Listen() error {
	return command(c, rdmaUserCMCmdListen, 0, rdmaUCMListen{id: c.id, backlog: 512})
}

// Serve turns down every request, with what answer makes of its private data. So a
// request and its answer cross the fabric, and no queue pair is ever connected.
func (c *CM) Serve(answer func([HeadSize]byte) [HeadSize]byte) error {
	for {
		if err := c.next(); err != nil {
			return err
		}
		switch id := c.event.id; {
		case c.event.event == cmDeviceRemoval && id == c.id:
			return ErrBroken
		case c.event.event == cmConnectRequest:
			reject, head := rdmaUCMReject{id: id, privateDataLen: HeadSize}, answer([HeadSize]byte(c.event.conn.privateData[:]))
			copy(reject.privateData[:], head[:])
			// Both fail only for a request that the caller has withdrawn.
			_ = command(c, rdmaUserCMCmdReject, 0, reject)
			_ = command(c, rdmaUserCMCmdDestroyID, 4, rdmaUCMDestroyID{response: where(&c.word), id: id})
		}
	}
}

// Resolve has the kernel find the address and route of a listener, as a job's connection does.
func (c *CM) Resolve(to netip.AddrPort, class uint8, timeout time.Duration) error {
	c.class = class
	ms := uint32(timeout.Milliseconds())
	// The kernel's own time-outs should come first, as they say which step failed.
	err := errors.Join(c.file.SetReadDeadline(time.Now().Add(3*timeout)),
		command(c, rdmaUserCMCmdSetOption, 0, rdmaUCMSetOption{
			optval: where(&c.class), id: c.id, level: rdmaOptionID, optname: rdmaOptionIDTOS, optlen: 1,
		}))
	if err == nil {
		err = command(c, rdmaUserCMCmdResolveIP, 0, rdmaUCMResolveIP{
			srcAddr: [28]byte(c.address.srcAddr[:]), dstAddr: sockaddr(to), id: c.id, timeoutMS: ms,
		})
	}
	if err = c.await(err, cmAddressResolved); err != nil {
		return err
	}
	return c.await(command(c, rdmaUserCMCmdResolveRoute, 0, rdmaUCMResolveRoute{id: c.id, timeoutMS: ms}), cmRouteResolved)
}

// Request asks for a connection, and returns the private data of the answer. The
// queue pair must be the caller's own: a listener that sees the number of a job's
// takes that job's connection for stale, and ends it.
func (c *CM) Request(qpn uint32, head [HeadSize]byte, timeout time.Duration) ([HeadSize]byte, error) {
	connect := rdmaUCMConnect{id: c.id, connParam: rdmaUCMConnParam{qpNum: qpn, privateDataLen: HeadSize, valid: 1}}
	copy(connect.connParam.privateData[:], head[:])
	// Left to itself, the kernel retries for over a minute.
	err := errors.Join(c.file.SetReadDeadline(time.Now().Add(timeout)), command(c, rdmaUserCMCmdConnect, 0, connect))
	if err = c.await(err, cmRejected); err != nil {
		return [HeadSize]byte{}, err
	}
	head = [HeadSize]byte(c.event.conn.privateData[:])
	if head == [HeadSize]byte{} {
		return head, ErrRejected
	}
	return head, nil
}

// await waits for the event that follows a command, unless that has failed.
func (c *CM) await(err error, want uint32) error {
	if err == nil {
		err = c.next()
	}
	if err == nil && c.event.event != want {
		return fmt.Errorf("RDMA CM event %d: %w", c.event.event, syscall.Errno(max(c.event.status, -c.event.status)))
	}
	return err
}

func (c *CM) next() error {
	conn, err := c.file.SyscallConn()
	if err != nil {
		return err
	}
	var result error
	err = conn.Read(func(fd uintptr) bool {
		result = write(fd, rdmaUserCMCmdGetEvent, unsafe.Sizeof(c.event), rdmaUCMGetEvent{where(&c.event)})
		return !errors.Is(result, unix.EAGAIN)
	})
	if err != nil {
		return err
	}
	return result
}

func command[T any](c *CM, code uint32, out uintptr, body T) error {
	conn, err := c.file.SyscallConn()
	if err != nil {
		return err
	}
	var result error
	err = conn.Control(func(fd uintptr) { result = write(fd, code, out, body) })
	return errors.Join(err, result)
}

func write[T any](fd uintptr, code uint32, out uintptr, body T) error {
	message := struct {
		header rdmaUCMCmdHdr
		body   T
	}{rdmaUCMCmdHdr{code, uint16(unsafe.Sizeof(body)), uint16(out)}, body}
	_, err := unix.Write(int(fd), unsafe.Slice((*byte)(unsafe.Pointer(&message)), unsafe.Sizeof(message)))
	return err
}

func where[T any](field *T) uint64 { return uint64(uintptr(unsafe.Pointer(field))) }

func sockaddr(a netip.AddrPort) (raw [28]byte) {
	family, offset := uint16(unix.AF_INET6), 8
	if a.Addr().Is4() {
		family, offset = unix.AF_INET, 4
	}
	binary.NativeEndian.PutUint16(raw[:], family)
	binary.BigEndian.PutUint16(raw[2:], a.Port())
	copy(raw[offset:], a.Addr().AsSlice())
	return raw
}
