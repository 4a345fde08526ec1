package classify

import (
	"fmt"
	"slices"
)

// Subnet holds what an active InfiniBand port knows. Zero means unknown.
type Subnet struct {
	// ManagerLID is the master subnet manager's address, and ManagerChanges how often
	// that has changed in the last hour.
	ManagerLID     int `json:"sm_lid,omitempty"`
	ManagerChanges int `json:"sm_changes,omitempty"`
	// SymbolErrors is the count of the last quarter of an hour, if it rose more than once.
	SymbolErrors uint64 `json:"symbol_errors,omitempty"`
}

// subnetFaults reports what InfiniBand's management gets wrong.
func (q *inquiry) subnetFaults() (findings []Finding) {
	const restless = 3 // a failover and the way back are two
	for number, r := range q.Node.Rails {
		if r.State != Up {
			continue
		}
		if r.Subnet.ManagerChanges >= restless {
			findings = append(findings, Finding{
				Kind: KindMasterChanging, Severity: Warning, Tier: TierSubnet,
				Summary:  fmt.Sprintf("%s has seen the master subnet manager change %d times within an hour.", railName(q.Node, number), r.Subnet.ManagerChanges),
				NextStep: "Run saquery SMIR | railscope audit -, and keep one master and one standby with different priorities.",
			})
		}
		if r.Subnet.SymbolErrors > 0 {
			findings = append(findings, Finding{
				Kind: KindSymbolErrors, Severity: Warning, Tier: TierNIC, Suspect: q.Node.Name, Rail: new(number),
				Summary:  fmt.Sprintf("%s keeps counting symbol errors: %d within a quarter of an hour.", railName(q.Node, number), r.Subnet.SymbolErrors),
				NextStep: "Clean or replace the cable or its optics.",
			})
		}
	}
	for _, w := range q.peers {
		findings = slices.Concat(findings, q.mastersDiffer(w), q.partitionFault(w, NoSharedPKey), q.partitionFault(w, LimitedMembers))
	}
	return findings
}

// mastersDiffer needs a passing cell, which shows that two ports are in one subnet. Rails
// that are separate subnets have separate masters by design.
func (q *inquiry) mastersDiffer(w witness) []Finding {
	for p, c := range w.rdma.m.All {
		ours, theirs := q.Node.rail(p.Src).Subnet.ManagerLID, w.rail(p.Dst).Subnet.ManagerLID
		if c.Result == Pass && ours != 0 && theirs != 0 && ours != theirs && w.APIError == "" {
			return []Finding{{
				Kind: KindMastersDiffer, Severity: Critical, Tier: TierSubnet,
				Summary: fmt.Sprintf("Rail %d of %s reaches rail %d of %s, yet they name different masters, at LIDs %d and %d.",
					p.Src, q.Node.Name, p.Dst, w.Name, ours, theirs),
				NextStep: "Run sminfo on both nodes, and turn one of the two subnet managers off. Check that they have the same sm_key.",
			}}
		}
	}
	return nil
}

func (q *inquiry) partitionFault(w witness, reason Reason) []Finding {
	cells := failing([]Matrix{w.rdma.m}, reason)
	if len(cells) == 0 {
		return nil
	}
	f := Finding{
		Kind: KindNoSharedPKey, Severity: q.routingSeverity(hostRule{}, cells), Tier: TierSubnet,
		Summary:  fmt.Sprintf("On %d cells from %s to %s, the two ports are in no common partition.", len(cells), q.Node.Name, w.Name),
		NextStep: "Run railscope audit on partitions.conf. If the nodes belong to different tenants, give each tenant its own list of peers.",
	}
	if reason == LimitedMembers {
		f.Kind = KindLimitedMembers
		f.Summary = fmt.Sprintf("On %d cells from %s to %s, both ports are limited members of every partition that they share.", len(cells), q.Node.Name, w.Name)
	}
	return []Finding{f}
}
