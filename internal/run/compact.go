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
