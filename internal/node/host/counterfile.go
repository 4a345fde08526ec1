package host

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"golang.org/x/sys/unix"
)

// A counterFile is kept open: a read is then one system call, where a path
// look-up in sysfs costs several times the read itself.
type counterFile struct {
	path string
	fd   int // -1 while closed
	// refused is set for good once the driver has said no. On some functions each
	// try writes a line to the kernel log.
	refused bool
}

func (f *counterFile) read() (uint64, bool) {
	if f.refused {
		return 0, false
	}
	var buffer [32]byte
	var size int
	var err error
	if f.fd < 0 {
		f.fd, err = unix.Open(f.path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	if err == nil {
		size, err = unix.Pread(f.fd, buffer[:], 0)
	}
	if err != nil {
		f.close()
		f.refused = errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EACCES) ||
			errors.Is(err, unix.EPERM) || errors.Is(err, unix.EISDIR)
		return 0, false
	}
	// "N/A (no PMA)" is no number, and ionic's unreadable value is all ones.
	value, err := strconv.ParseUint(string(bytes.TrimSpace(buffer[:size])), 10, 64)
	return value, err == nil && value != math.MaxUint64
}

func (f *counterFile) close() {
	if f.fd >= 0 {
		_ = unix.Close(f.fd)
	}
	f.fd = -1
}
