package verbs

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// Why a device does not open.
var (
	ErrNoDeviceFile = errors.New("the device has no file in /dev/infiniband")
	ErrNotListed    = errors.New("libibverbs does not list the device")
	ErrABI          = errors.New("libibverbs has no provider that accepts the driver's ABI")
	// ErrFiltered is the refusal of a cgroup's device filter, where a file's own rights give EACCES.
	ErrFiltered = errors.New("a device filter forbids it")
)

// diagnose replaces the error of a device that did not open with its cause, as far as the
// file system at root shows it. libibverbs loses errno, and silently leaves such devices out.
func diagnose(root fs.FS, device string, err error) error {
	text := func(name string) string {
		content, _ := fs.ReadFile(root, name)
		return strings.TrimSpace(string(content))
	}
	folders, _ := fs.Glob(root, "sys/class/infiniband_verbs/uverbs*")
	for _, folder := range folders {
		if text(folder+"/ibdev") != device {
			continue
		}
		file, openErr := root.Open("dev/infiniband/" + path.Base(folder))
		switch {
		case errors.Is(openErr, syscall.EPERM):
			return fmt.Errorf("%w: %w", openErr, ErrFiltered)
		case errors.Is(openErr, fs.ErrNotExist):
			return fmt.Errorf("%s: %w", device, ErrNoDeviceFile)
		case openErr != nil:
			return openErr
		}
		_ = file.Close()
		driver, _ := fs.ReadLink(root, "sys/class/infiniband/"+device+"/device/driver")
		if abi := text(folder + "/abi_version"); errors.Is(err, ErrNotListed) && refusesABI(path.Base(driver), abi, text("proc/self/maps")) {
			return fmt.Errorf("%s, version %s: %w", device, abi, ErrABI)
		}
		return err
	}
	if errors.Is(err, ErrNotListed) {
		return fmt.Errorf("%s: %w", device, ErrNoDeviceFile)
	}
	return err
}

// refusesABI reports whether the driver's provider is loaded and has passed the device over, or
// would be: those of rdma-core for bnxt_re and ionic take version 1 only, unlike the vendors' own.
func refusesABI(driver, abi, mapped string) bool {
	vendor, _, _ := strings.Cut(driver, "_")
	return vendor != "." && strings.Contains(mapped, "/lib"+vendor) || (vendor == "bnxt" || vendor == "ionic") && abi != "1"
}
