package verbs

import (
	"errors"
	"io/fs"
	"syscall"
	"testing"
	"testing/fstest"
)

// A refusingFS fails to open the device file.
type refusingFS struct {
	fstest.MapFS
	errno syscall.Errno
}

func (r refusingFS) Open(name string) (fs.File, error) {
	if name == "dev/infiniband/uverbs3" && r.errno != 0 {
		return nil, &fs.PathError{Op: "open", Path: name, Err: r.errno}
	}
	return r.MapFS.Open(name)
}

func TestWhyADeviceDoesNotOpen(t *testing.T) {
	for name, c := range map[string]struct {
		device, driver, abi, mapped string
		errno                       syscall.Errno
		want                        error
	}{
		"a device filter":           {"d0", "mlx5_core", "1", "", syscall.EPERM, ErrFiltered},
		"the file's rights":         {"d0", "mlx5_core", "1", "", syscall.EACCES, syscall.EACCES},
		"no file in the container":  {"d0", "mlx5_core", "1", "", syscall.ENOENT, ErrNoDeviceFile},
		"ib_uverbs is not loaded":   {"d1", "mlx5_core", "1", "", 0, ErrNoDeviceFile},
		"no provider":               {"d0", "bnxt_en", "1", "/usr/lib/libibverbs.so.1", 0, ErrNotListed},
		"the vendor's driver":       {"d0", "ionic", "4", "/usr/lib/libibverbs.so.1", 0, ErrABI},
		"the vendor's library only": {"d0", "bnxt_en", "1", "/usr/local/lib/libbnxt_re-rdmav34.so", 0, ErrABI},
	} {
		root := refusingFS{fstest.MapFS{
			"sys/class/infiniband_verbs/uverbs3/ibdev":       {Data: []byte("d0\n")},
			"sys/class/infiniband_verbs/uverbs3/abi_version": {Data: []byte(c.abi + "\n")},
			"sys/class/infiniband/d0/device/driver":          {Data: []byte("../drivers/" + c.driver), Mode: fs.ModeSymlink},
			"proc/self/maps":                                 {Data: []byte(c.mapped)},
			"dev/infiniband/uverbs3":                         {},
		}, c.errno}
		if got := diagnose(root, c.device, ErrNotListed); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
