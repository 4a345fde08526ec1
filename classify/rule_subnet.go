package classify

import (
	"fmt"
	"slices"
)

// subnetManagement reports what InfiniBand's management gets wrong.
func (a *analysis) subnetManagement() (findings []Finding) {
	const restless = 3 // a failover and the way back are two
	for number, r := range a.Node.Rails {
		if r.State == Up && r.Subnet.ManagerChanges >= restless {
			findings = append(findings, NewFinding(KindMasterChanging,
				fmt.Sprintf("%s has seen the master subnet manager change %d times within an hour.", railName(a.Node, number),
					r.Subnet.ManagerChanges)))
		}
		if r.State == Up && r.Subnet.SymbolErrors > 0 {
			summary := fmt.Sprintf("%s keeps counting symbol errors: %d within a quarter of an hour.", railName(a.Node, number),
				r.Subnet.SymbolErrors)
			findings = append(findings, NewFinding(KindSymbolErrors, summary).onNode(a.Node.Name, &number))
		}
	}
	for _, w := range a.peers {
		findings = slices.Concat(findings, a.mastersDiffer(w),
			a.partitionFault(w, NoSharedPKey, KindNoSharedPKey, "the two ports are in no common partition"),
			a.partitionFault(w, LimitedMembers, KindLimitedMembers, "both ports are limited members of every partition that they share"))
	}
	return findings
}

// mastersDiffer needs a passing cell, which shows that two ports with one prefix are in one
// subnet. Rails that are separate subnets have separate masters by design.
func (a *analysis) mastersDiffer(w peerResult) []Finding {
	for p, c := range w.rdma.m.All {
		ours, theirs := a.Node.rail(p.Src).Subnet.ManagerLID, w.rail(p.Dst).Subnet.ManagerLID
		routed := a.Node.rail(p.Src).Subnet.Prefix != w.rail(p.Dst).Subnet.Prefix
		if c.Result == Pass && ours != 0 && theirs != 0 && ours != theirs && !routed && w.APIError == "" {
			summary := fmt.Sprintf("Rail %d of %s reaches rail %d of %s, yet they name different masters, at LIDs %d and %d.", p.Src, a.Node.Name,
				p.Dst, w.Name, ours, theirs)
			return []Finding{NewFinding(KindMastersDiffer, summary).against(w.Name)}
		}
	}
	return nil
}

func (a *analysis) partitionFault(w peerResult, reason Reason, kind Kind, why string) []Finding {
	cells := a.accountFor(w, failsWith(reason))
	if len(cells) == 0 {
		return nil
	}
	f := NewFinding(kind, fmt.Sprintf("On %d cells from %s to %s, %s.", len(cells), a.Node.Name, w.Name, why)).against(w.Name)
	f.Severity = a.cellSeverity(cells)
	return []Finding{f}
}
