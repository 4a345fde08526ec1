package topology

import (
	"slices"

	"github.com/railscope/railscope/internal/fabric/disjoint"
	"github.com/railscope/railscope/internal/fabric/flows"
)

// This file is for cables that have just been moved. For a round, some nodes have seen the new place and
// others only the old one, and together they would make one leaf of two.

// markOutdated takes the sets that all ties make. In those that mix rails, it marks the cells that have
// fallen silent while both of their ports are heard elsewhere. It reports whether there are any.
func (m *Map) markOutdated(joined disjoint.Sets) (some bool) {
	mixed := m.mixedSets(joined)
	if len(mixed) == 0 {
		return false
	}
	var passing []bool // in the order of the cells
	for _, s := range m.Sessions {
		passing = append(passing, s.passingCells()...)
	}
	heard := make([]bool, len(m.Ports))
	for i, c := range m.cells {
		if passing[i] {
			heard[c.src.Index], heard[c.dst.Index] = true, true
		}
	}
	for i := range m.cells {
		c := &m.cells[i]
		inDoubt := mixed[joined.Find(c.src.Index)] || mixed[joined.Find(c.dst.Index)]
		c.outdated = inDoubt && c.hops > 0 && !passing[i] && heard[c.src.Index] && heard[c.dst.Index]
		some = some || c.outdated
	}
	return some
}

// mixedSets returns those that hold two ports of a node, though their rails are not known to share leaves.
func (m *Map) mixedSets(joined disjoint.Sets) map[int]bool {
	mixed, sharing := map[int]bool{}, m.railsThatShareLeaves()
	for _, p := range m.Ports {
		root := joined.Find(p.Index)
		for _, sibling := range m.ByNode[p.Node][:p.Rail] {
			if joined.Find(sibling.Index) == root && !sharing[[2]int{sibling.Rail, p.Rail}] {
				mixed[root] = true
			}
		}
	}
	return mixed
}

// railsThatShareLeaves returns the pairs, the lower rail first, of which one port is near to both ports of another node.
func (m *Map) railsThatShareLeaves() map[[2]int]bool {
	sharing := map[[2]int]bool{}
	for _, s := range m.Sessions {
		for row := range slices.Chunk(s.Hops, max(1, s.Columns)) {
			var near []int
			for rail, hops := range row {
				if hops == 0 || hops > oneRouter {
					continue
				}
				for _, lower := range near {
					sharing[[2]int{lower, rail}] = true
				}
				near = append(near, rail)
			}
		}
	}
	return sharing
}

// passingCells says of each cell whether a probe has arrived in the last rounds.
func (s *Session) passingCells() []bool {
	const rounds = 2 // one may be under way, and moving a cable takes longer
	since, passing := s.From.Flows.Until.Add(-rounds*s.From.Interval), make([]bool, len(s.Hops))
	for cell, hops := range s.Hops { // the first probes give hop counts before they are counted
		passing[cell] = hops > 0 && s.Began >= since
	}
	for _, b := range s.Series[flows.Small] {
		for i := 0; i < len(b.Runs) && b.To >= since; i++ {
			r := b.Runs[i]
			for flow := int(r.First); r.Lost < r.Sent && flow < r.End(); flow++ {
				passing[s.Cell(flow)] = true
			}
		}
	}
	return passing
}
