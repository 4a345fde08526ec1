package classify

import (
	"fmt"
	"slices"
)

// obstacles says what keeps this node from probing, once for each cause.
func (a *analysis) obstacles() []Finding {
	if len(a.Node.Rails) == 0 {
		f := NewFinding(KindNoRails, a.Node.Name+" has no RDMA rails, so there is nothing to probe.").onNode(a.Node.Name, nil)
		if a.Expect != "" {
			f.Severity = Warning
		}
		return []Finding{f}
	}
	var summary, fix []string
	var rails []int
	var seen []Cause
	for _, o := range a.Node.Obstacles {
		rails = append(rails, o.Rail)
		if !slices.Contains(seen, o.Cause) {
			seen = append(seen, o.Cause)
			summary = append(summary, fmt.Sprintf("%s (%s)", o.Method, o.Error))
			fix = append(fix, o.Cause.fix())
		}
	}
	rails = distinct(rails)
	if len(rails) == 0 {
		return nil
	}
	f := NewFinding(KindProbeUnavailable, fmt.Sprintf("%s cannot probe on %s with %s.", a.Node.Name, railList(rails), list(summary, "or")))
	f.NextStep = "To fix it, " + list(fix, "and") + "."
	if a.lacksUDByDesign() {
		f.Severity, f.NextStep = Info, "Nothing is needed: rc probes in the place of ud."
	}
	return []Finding{f.onNode(a.Node.Name, onlyRail(rails))}
}

// lacksUDByDesign reports whether the only obstacle is that no rail has UD at all.
func (a *analysis) lacksUDByDesign() bool {
	up := slices.DeleteFunc(slices.Clone(a.Node.Rails), func(r Rail) bool { return r.State != Up })
	return len(a.Node.Obstacles) == len(up) && !slices.ContainsFunc(a.Node.Obstacles, func(o Obstacle) bool {
		return o.Method != UD || o.Cause != Unsupported
	})
}

func (c Cause) fix() string {
	switch c {
	case NoLibrary:
		return "install libibverbs and the NIC's provider (libibverbs1 and ibverbs-providers, or rdma-core)"
	case NoProvider:
		return "install the NIC's libibverbs provider (ibverbs-providers, or the library that came with the vendor's driver)"
	case WrongProvider:
		return "use the libibverbs provider that came with the kernel's driver: the vendor's library with the vendor's driver, " +
			"or the distribution's with its own"
	case NoDeviceFile:
		return "load ib_uverbs and, in a container, make /dev/infiniband visible"
	case DeviceFiltered:
		return "let the device filter pass the RDMA devices: under systemd, " +
			"keep the unit's DeviceAllow lines and restart it once ib_uverbs is loaded, and in a container, add the devices"
	case NoBindToDevice:
		return "run Linux 5.7 or later, or grant CAP_NET_RAW, which older kernels demand for SO_BINDTODEVICE"
	case NoSocket:
		return "check the interface and its address, and any policy that restricts this user's sockets"
	case NoResources:
		return "raise the memlock limit (ulimit -l, or LimitMEMLOCK in systemd), " +
			"or see with rdma resource whether the device has run out of queue pairs"
	case Unsupported:
		return "compare the device's firmware and limits with those of the other rails, in ibv_devinfo -v"
	case NoAccess:
		return "give this user read and write access to /dev/infiniband"
	case NoLockedMemory:
		return "raise the memlock limit to at least 8 MiB (ulimit -l, or LimitMEMLOCK in systemd)"
	case PortInUse:
		return "stop whatever holds the port, or choose another with --probe.port"
	default:
		return "check the device with ibv_devinfo and the kernel log"
	}
}
