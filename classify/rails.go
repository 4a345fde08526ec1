package classify

import (
	"fmt"
	"slices"
)

// obstacles says what keeps this node from probing, once for each cause.
func (q *inquiry) obstacles() (findings []Finding) {
	if len(q.Node.Rails) == 0 {
		severity := Info
		if q.Expect != "" {
			severity = Warning
		}
		return []Finding{{
			Kind: KindNoRails, Severity: severity, Tier: TierHost, Suspect: q.Node.Name,
			Summary:  q.Node.Name + " has no RDMA rails, so there is nothing to probe.",
			NextStep: "If it should have some, load the NIC's RDMA driver, or name the rails with --rail.devices.",
		}}
	}
	var summary, fix []string
	var rails []int
	var seen []Cause
	for _, o := range q.Node.Obstacles {
		rails = append(rails, o.Rail)
		if !slices.Contains(seen, o.Cause) {
			seen = append(seen, o.Cause)
			summary = append(summary, fmt.Sprintf("%s (%s)", o.Method, o.Error))
			fix = append(fix, o.Cause.fix())
		}
	}
	if rails = distinct(rails); len(rails) > 0 {
		findings = append(findings, Finding{
			Kind: KindProbeUnavailable, Severity: Warning, Tier: TierHost, Suspect: q.Node.Name, Rail: onlyRail(rails),
			Summary:  fmt.Sprintf("%s cannot probe on %s with %s.", q.Node.Name, railList(rails), list(summary, "or")),
			NextStep: "To fix it, " + list(fix, "and") + ".",
		})
	}
	return findings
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

// railStates reports rails that carry nothing, here and at our peers.
func (q *inquiry) railStates() (findings []Finding) {
	for _, n := range q.nodes() {
		for number, r := range n.Rails {
			f := Finding{Severity: Critical, Tier: TierNIC, Suspect: n.Name, Rail: new(number)}
			name := railName(n, number)
			switch r.State {
			case Initializing:
				f.Kind, f.Tier, f.Suspect = KindNoManager, TierSubnet, ""
				f.Summary = name + " has its link, and is still Initializing: no subnet manager has configured it."
				f.NextStep = "Run sminfo on a working node. Start a subnet manager, or read the master's log."
			case Down:
				f.Kind, f.Summary = KindRailDown, name+" is down."
				f.NextStep = "Check that the interface is up, then the cable and the leaf port."
				if leaf, ok := q.leafDown(n, number); ok {
					f = leaf
				}
			case Missing:
				f.Kind, f.Summary = KindRailMissing, name+" is missing."
				f.NextStep = "Look for the NIC in lspci and rdma link, and for its driver in the kernel log."
			case NoAddress:
				f.Kind, f.Tier = KindNoGID, TierHost
				f.Summary = name + " is up, but has no usable address: RoCE needs a RoCE v2 GID that is not link-local."
				f.NextStep = "Give the interface an IPv4 or global IPv6 address, and check --rail.gid-index if it is set."
			case Unreadable:
				f.Kind, f.Severity = KindRailUnreadable, Warning
				f.Summary = name + " does not answer reads of its sysfs files."
				f.NextStep = "Look for firmware time-outs in the kernel log."
			default:
				continue
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// leafDown blames the leaf when the same rail lost its link on every node that we
// know to share it.
func (q *inquiry) leafDown(n Node, rail int) (Finding, bool) {
	if f, ok := q.adopt(n.Name, rail, KindLeafDead); ok {
		return f, true
	}
	var members []string
	for _, other := range q.nodes() {
		if q.groupOf(other.Name) != q.groupOf(n.Name) {
			continue
		}
		if other.rail(rail).State != Down {
			return Finding{}, false
		}
		members = append(members, other.Name)
	}
	return Finding{
		Kind: KindLeafDead, Severity: Critical, Tier: TierLeaf, Suspect: addressText(n.rail(rail).Gateway), Rail: new(rail),
		Summary:  fmt.Sprintf("Rail %d has lost its link on %s, which share one leaf.", rail, list(members, "and")),
		NextStep: "Check that the leaf has power and is running.",
	}, len(members) > 1
}

// railOddities reports what is unusual about this node's working rails.
func (q *inquiry) railOddities() (findings []Finding) {
	n := q.Node
	var hidden, ambiguous []int
	for number, r := range n.Rails {
		if r.State != Up {
			continue
		}
		if len(r.BondDown) > 0 {
			findings = append(findings, Finding{
				Kind: KindBondDegraded, Severity: Warning, Tier: TierNIC, Suspect: n.Name, Rail: new(number),
				Summary:  fmt.Sprintf("%s is a bond that runs without %s.", railName(n, number), list(r.BondDown, "and")),
				NextStep: "Check that member's cable and leaf port.",
			})
		}
		if r.CountersHidden {
			hidden = append(hidden, number)
		}
		if r.GIDChoices > 1 {
			ambiguous = append(ambiguous, number)
		}
	}
	if len(hidden) > 0 {
		findings = append(findings, Finding{
			Kind: KindCountersHidden, Severity: Info, Tier: TierHost, Suspect: n.Name, Rail: onlyRail(hidden),
			Summary:  fmt.Sprintf("The counters of %s are not visible in sysfs.", railList(hidden)),
			NextStep: "In a container, use the host network, or mount the host's /sys and set --path.sysfs.",
		})
	}
	if len(ambiguous) > 0 {
		findings = append(findings, Finding{
			Kind: KindGIDAmbiguous, Severity: Info, Tier: TierHost, Suspect: n.Name, Rail: onlyRail(ambiguous),
			Summary:  fmt.Sprintf("There is more than one usable GID on %s, and the lowest index is in use.", railList(ambiguous)),
			NextStep: "If jobs use another, give its index or its network to --rail.gid-index.",
		})
	}
	return findings
}

// railName writes "Rail 3 (mlx5_4) of node2".
func railName(n Node, number int) string {
	if device := n.rail(number).name(); device != "" {
		return fmt.Sprintf("Rail %d (%s) of %s", number, device, n.Name)
	}
	return fmt.Sprintf("Rail %d of %s", number, n.Name)
}

func (r Rail) name() string {
	if r.Device != "" {
		return r.Device
	}
	return r.Netdev
}
