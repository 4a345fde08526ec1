package netdev

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// statistics returns a driver's own counters by name, as ethtool -S does. They have no netlink form.
func statistics(name string) (map[string]uint64, error) {
	const statisticsSet, nameSize, most = 1, 32, 1 << 16
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	info, err := unix.IoctlGetEthtoolDrvinfo(fd, name)
	if err != nil || info.N_stats == 0 || info.N_stats > most {
		return nil, errors.New("the driver has none")
	}
	// The count can grow between the calls, and older kernels then write past what they were told of.
	count, room := int(info.N_stats), 2*int(info.N_stats)+1024
	names, namesErr := ethtoolIoctl(fd, name, room*nameSize, unix.ETHTOOL_GSTRINGS, statisticsSet, info.N_stats)
	values, valuesErr := ethtoolIoctl(fd, name, room*8, unix.ETHTOOL_GSTATS, info.N_stats)
	if err := errors.Join(namesErr, valuesErr); err != nil {
		return nil, err
	}
	all := make(map[string]uint64)
	for i := range count {
		if key := unix.ByteSliceToString(names[i*nameSize:][:nameSize]); wanted(key) {
			all[key] = binary.NativeEndian.Uint64(values[8*i:])
		}
	}
	return all, nil
}

// ethtoolIoctl is a call that x/sys lacks. It takes a command whose header ends with a count, and returns what follows the header.
func ethtoolIoctl(fd int, name string, room int, header ...uint32) ([]byte, error) {
	buffer := make([]byte, 4*len(header)+room)
	size, _ := binary.Encode(buffer, binary.NativeEndian, header)
	request := struct {
		name [unix.IFNAMSIZ]byte
		data *byte
		_    [16]byte
	}{data: &buffer[0]}
	copy(request.name[:unix.IFNAMSIZ-1], name)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request))); errno != 0 {
		return nil, errno
	}
	if count := binary.NativeEndian.Uint32(buffer[size-4:]); count != header[len(header)-1] {
		return nil, fmt.Errorf("their number changed to %d while they were read", count)
	}
	return buffer[size:], nil
}
