// Package verbs sends and receives small RDMA messages through the host's own
// libibverbs, which it loads at run time: a provider must match the host's driver,
// and the program must start where there is none. It is the only package that uses
// unsafe. It keeps to the oldest verbs, which every provider has.
package verbs

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// Errors that callers tell apart.
var (
	ErrNoLibrary = errors.New("libibverbs.so.1 does not load")
	// ErrBusy means that a queue is full, and ErrBroken that the port must be reopened.
	ErrBusy   = errors.New("queue full")
	ErrBroken = errors.New("device or queue has failed")
)

// Library is a loaded libibverbs.
type Library struct {
	errnoLocation                                      uintptr
	getDeviceList, freeDeviceList                      uintptr
	openDevice, closeDevice, queryDevice, queryPort    uintptr
	getAsyncEvent, ackAsyncEvent                       uintptr
	allocPD, deallocPD, regMR, deregMR                 uintptr
	createCompChannel, destroyCompChannel              uintptr
	createCQ, destroyCQ, getCQEvent, ackCQEvents       uintptr
	createQP, modifyQP, destroyQP, createAH, destroyAH uintptr
}

// Load opens libibverbs.
func Load() (*Library, error) {
	// Old kernels fail every destroy on a removed device. Unless the library takes that for
	// success, it keeps the completion channels open, and they keep the driver from unloading.
	if err := os.Setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1"); err != nil {
		return nil, err
	}
	l := &Library{}
	err := bind("libibverbs.so.1", map[string]*uintptr{
		"__errno_location":    &l.errnoLocation,
		"ibv_get_device_list": &l.getDeviceList, "ibv_free_device_list": &l.freeDeviceList,
		"ibv_open_device": &l.openDevice, "ibv_close_device": &l.closeDevice, "ibv_query_port": &l.queryPort,
		"ibv_query_device":    &l.queryDevice,
		"ibv_get_async_event": &l.getAsyncEvent, "ibv_ack_async_event": &l.ackAsyncEvent,
		"ibv_alloc_pd": &l.allocPD, "ibv_dealloc_pd": &l.deallocPD, "ibv_reg_mr": &l.regMR, "ibv_dereg_mr": &l.deregMR,
		"ibv_create_comp_channel": &l.createCompChannel, "ibv_destroy_comp_channel": &l.destroyCompChannel,
		"ibv_create_cq": &l.createCQ, "ibv_destroy_cq": &l.destroyCQ,
		"ibv_get_cq_event": &l.getCQEvent, "ibv_ack_cq_events": &l.ackCQEvents,
		"ibv_create_qp": &l.createQP, "ibv_modify_qp": &l.modifyQP, "ibv_destroy_qp": &l.destroyQP,
		"ibv_create_ah": &l.createAH, "ibv_destroy_ah": &l.destroyAH,
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoLibrary, err)
	}
	return l, nil
}

func bind(library string, symbols map[string]*uintptr) error {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW)
	if err != nil {
		return err
	}
	for name, address := range symbols {
		if *address, err = purego.Dlsym(handle, name); err != nil {
			return err
		}
	}
	return nil
}

// call runs a C function that returns an int, or nothing.
//
//go:uintptrescapes
func call(function uintptr, args ...uintptr) int32 {
	result, _, _ := purego.SyscallN(function, args...)
	return int32(result)
}

// check turns the result of a function that returns an errno into an error.
func check(what string, result int32) error {
	if result == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", what, syscall.Errno(max(result, -result)))
}

// create runs a C function that returns an object, or NULL with errno set.
//
//go:uintptrescapes
func (l *Library) create(what string, function uintptr, args ...uintptr) (uintptr, error) {
	runtime.LockOSThread() // errno belongs to the thread
	defer runtime.UnlockOSThread()
	location, _, _ := purego.SyscallN(l.errnoLocation)
	errno := at[int32](location)
	*errno = 0
	if object, _, _ := purego.SyscallN(function, args...); object != 0 {
		return object, nil
	}
	if *errno == 0 {
		return 0, fmt.Errorf("%s failed", what)
	}
	return 0, check(what, *errno)
}

// at views memory that C owns.
func at[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// open returns a context for the named device, and the sysfs folder that goes
// away when the kernel wants the device back.
func (l *Library) open(name string) (context uintptr, devPath string, err error) {
	var count int32
	list, err := l.create("list devices", l.getDeviceList, uintptr(unsafe.Pointer(&count)))
	if err != nil {
		return 0, "", fmt.Errorf("%w: %w", ErrNotListed, err)
	}
	defer call(l.freeDeviceList, list)
	for _, address := range unsafe.Slice(at[uintptr](list), count) {
		if device := at[ibvDevice](address); unix.ByteSliceToString(device.name[:]) == name {
			context, err = l.create("open "+name, l.openDevice, address)
			return context, unix.ByteSliceToString(device.devPath[:]), err
		}
	}
	return 0, "", fmt.Errorf("%w %s", ErrNotListed, name)
}
