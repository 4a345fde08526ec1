package classify

import "fmt"

// neighbourTable warns before the table fills: from then on, other programs'
// queue pairs fail to connect.
func (a *analysis) neighbourTable() []Finding {
	n := a.Node
	if n.NeighbourLimit == 0 || n.Neighbours*10 < n.NeighbourLimit*8 {
		return nil
	}
	f := NewFinding(KindNeighbourTable, fmt.Sprintf("The neighbour table of %s holds %d of at most %d entries.", n.Name, n.Neighbours,
		n.NeighbourLimit))
	f.NextStep = fmt.Sprintf("Raise %s, and gc_thresh1 and gc_thresh2 with it.", n.NeighbourSetting)
	return []Finding{f.onNode(n.Name, nil)}
}
