package mori

import (
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/node/railmap"
	"github.com/railscope/railscope/internal/snapshot"
)

// ends are the rails of a tester and its target.
type ends struct {
	ours, theirs []snapshot.Rail
	// rows and columns give the true number of each of mori's, where they differ.
	rows, columns []int
}

// renumber undoes mori's numbering of active ports only, by which one NIC that is
// down shifts all after it. It reports whether the two ends' numbers can be trusted.
func (e *ends) renumber() bool {
	switch {
	case len(e.ours) == 0 || len(e.theirs) == 0:
		return true
	case len(e.ours) < len(e.theirs):
		e.ours, e.rows = spread(e.ours, e.theirs)
		return e.rows != nil
	case len(e.ours) > len(e.theirs):
		e.theirs, e.columns = spread(e.theirs, e.ours)
		return e.columns != nil
	}
	// Each end may lack another rail.
	for i := range e.ours {
		if numbers, ok := railmap.Match(e.ours[i:i+1], e.theirs); ok && numbers[0] != i {
			if back, ok := railmap.Match(e.theirs[numbers[0]:numbers[0]+1], e.ours); ok && back[0] == i {
				return false
			}
		}
	}
	return true
}

// spread gives the short end the numbers of the long one, if their addresses say how.
func spread(short, long []snapshot.Rail) ([]snapshot.Rail, []int) {
	numbers, ok := railmap.Match(short, long)
	if !ok {
		return short, nil
	}
	rails := make([]snapshot.Rail, len(long))
	for i := range rails {
		rails[i].Status = classify.Down
		if k := slices.Index(numbers, i); k >= 0 {
			rails[i] = short[k]
		}
		rails[i].Number = i
	}
	return rails, numbers
}

func (e *ends) matrix(method classify.Method, results map[classify.Pair]classify.Result) classify.Matrix {
	m := classify.NewMatrix(method, len(e.ours), len(e.theirs))
	for p := range m.All {
		switch c := &m.Cells[p.Src][p.Dst]; {
		case e.ours[p.Src].Status == classify.Down:
			*c = classify.Cell{Result: classify.Fail, Reason: classify.RailDown}
		case e.theirs[p.Dst].Status == classify.Down:
			*c = classify.Cell{Result: classify.Fail, Reason: classify.PeerRailDown}
		default:
			c.Reason = classify.NotProbed
		}
	}
	for p, result := range results {
		if e.rows != nil {
			p.Src = e.rows[p.Src]
		}
		if e.columns != nil {
			p.Dst = e.columns[p.Dst]
		}
		if result != classify.Unknown {
			m.Cells[p.Src][p.Dst] = classify.Cell{Result: result}
		}
	}
	return m
}
