package check

import (
	"slices"

	"github.com/railscope/railscope/internal/run/rendezvous"
	"github.com/railscope/railscope/internal/snapshot"
)

// addEarlierPaths gives a check the paths that the node's exporter has seen to the other nodes of the check.
// They show what should be there. The exporter's counts are left out, as a check answers for its own time.
func addEarlierPaths(own, exporter *snapshot.Evidence, roster []rendezvous.Member) {
	sameRail := func(a, b snapshot.PortFacts) bool { return a.GUID == b.GUID && a.Gateway == b.Gateway }
	if own.Flows == nil || exporter.Flows == nil || exporter.Node != own.Node || !slices.EqualFunc(own.Rails, exporter.Rails, sameRail) {
		return
	}
	for _, p := range exporter.Flows.Peers {
		if slices.ContainsFunc(roster, func(m rendezvous.Member) bool { return m.Name == p.Name }) {
			p.Series = nil
			own.Flows.Peers = append(own.Flows.Peers, p)
		}
	}
}
