package main

import (
	"os"
	"runtime"
)

// limitCores keeps to two cores: on a node of hundreds, each that Go may use costs
// memory and wake-ups.
func limitCores() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(min(2, runtime.NumCPU()))
	}
}
