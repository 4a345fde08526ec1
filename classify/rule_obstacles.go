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
	if rails = distinct(rails); len(rails) == 0 {
		return nil
	}
	f := NewFinding(KindProbeUnavailable, fmt.Sprintf("%s cannot probe on %s with %s.", a.Node.Name, railList(rails), list(summary, "or")))
	f.NextStep = "To fix it, " + list(fix, "and") + "."
	return []Finding{f.onNode(a.Node.Name, onlyRail(rails))}
}

func (c Cause) fix() string {
	switch c {
	case NoLibrary:
		return "install libibverbs and the NIC's provider (libibverbs1 and ibverbs-providers, or rdma-core)"
	case NoProvider:
		return "install the NIC's libibverbs provider (ibverbs-providers), load ib_uverbs, and make /dev/infiniband visible"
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
