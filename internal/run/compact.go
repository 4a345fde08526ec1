package run

import (
	"fmt"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/flows"
	"github.com/railscope/railscope/internal/snapshot"
)

// hostStateBudget is how many bytes of addresses, routes, rules and neighbours a run keeps, over all its nodes.
const hostStateBudget = 64 << 20

// Compact leaves out of a fresh run what would make that of a large cluster too big to open.
func Compact(run *snapshot.Run) {
	present := map[string]bool{}
	for _, n := range run.Nodes {
		present[n.Evidence.Node.Name] = true
	}
	thinRoundTrips(run.Nodes)
	for i := range run.Nodes {
		n := &run.Nodes[i]
		for k, p := range n.Evidence.Peers {
			if present[p.Name] { // its own evidence says the same
				n.Evidence.Peers[k].View = classify.View{}
			}
		}
		if len(run.Nodes) > 1 { // the others' own flows show what these stand in for
			n.Neighbours = nil
			for k := 0; n.Flows != nil && n.Flows.Flows != nil && k < len(n.Flows.Flows.Peers); k++ {
				delete(n.Flows.Flows.Peers[k].Series, flows.Echoes)
			}
		}
		cutHostState(&n.Before, hostStateBudget/len(run.Nodes)/2)
		cutHostState(&n.After, hostStateBudget/len(run.Nodes)/2)
	}
}

// thinRoundTrips keeps the udp round trips of some nodes only, where a wide fault has made many log them.
// They are a quarter of such a run, and a few sessions show whether a fault spares plain UDP.
func thinRoundTrips(nodes []snapshot.NodeRun) {
	const enoughSessions = 192
	var sessions []*flows.Peer
	for _, n := range nodes {
		for k := 0; n.Flows != nil && n.Flows.Flows != nil && k < len(n.Flows.Flows.Peers); k++ {
			if p := &n.Flows.Flows.Peers[k]; len(p.Series[flows.IP]) > 0 {
				sessions = append(sessions, p)
			}
		}
	}
	for i, p := range sessions {
		if i%(1+len(sessions)/enoughSessions) != 0 {
			delete(p.Series, flows.IP)
		}
	}
}

// cutHostState keeps the lists that explain the most, and says what it has cut.
func cutHostState(s *snapshot.HostState, budget int) {
	for _, list := range []struct {
		name  string
		lines *[]string
	}{{"addresses", &s.Addresses}, {"rules", &s.Rules}, {"routes", &s.Routes}, {"neighbours", &s.Neighbours}} {
		for kept, line := range *list.lines {
			budget -= len(line)
			if budget < 0 {
				s.Errors = append(s.Errors, fmt.Sprintf("%s: only %d of %d are kept in a run of this size", list.name, kept, len(*list.lines)))
				*list.lines = (*list.lines)[:kept]
				break
			}
		}
	}
}
