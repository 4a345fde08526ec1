package main

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// limitCores keeps to two cores: on a node of hundreds, each that Go may use costs
// memory and wake-ups.
func limitCores() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(min(2, runtime.NumCPU()))
	}
}

// relaxTimers lets timers fire a little late. Otherwise Go's monitor thread wakes every
// 20 µs during a round, and hands the core to a new thread at each slow call. A thread
// can only set its own slack, and that one is already running, so the program starts
// again in place. Where that is not possible, it goes on as it is.
func relaxTimers() {
	const kernelDefault, slack = 50 * time.Microsecond, 2 * time.Millisecond
	current := func() time.Duration {
		ns, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
		return time.Duration(ns)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	program, err := os.Executable()
	if err != nil || current() != kernelDefault { // any other value was chosen, by us or by the operator
		return
	}
	if unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0) == nil && current() == slack {
		_ = unix.Exec(program, os.Args, os.Environ())
	}
}
