package report

import (
	"cmp"
	"maps"
	"net/url"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// A group is nodes that hang from the same leaves.
type group struct {
	nodes  []snapshot.FleetNode
	hosts  string
	leaves []groupLeaf
}

type groupLeaf struct {
	id   string
	rail int
}

func commonest[T cmp.Ordered](all []T) (best T) {
	counts := map[T]int{}
	for _, one := range all {
		counts[one]++
	}
	for _, one := range slices.Sorted(maps.Keys(counts)) {
		if counts[one] > counts[best] {
			best = one
		}
	}
	return best
}

// groupsOf puts each leaf with the group that has most of its ports. Nodes with no leaves come in sets of a screen's size.
func groupsOf(f *snapshot.Fleet) (groups []*group) {
	const withNoLeaves = 32
	found, unplaced := topology.Groups(f)
	for nodes := range slices.Chunk(unplaced, withNoLeaves) {
		found = append(found, topology.Group{Nodes: nodes})
	}
	slices.SortFunc(found, func(a, b topology.Group) int { return natural.Compare(a.Nodes[0], b.Nodes[0]) })
	byName, owners, rails := map[string]snapshot.FleetNode{}, map[string][]int{}, map[string][]int{}
	for _, n := range f.Nodes {
		byName[n.Name] = n
	}
	for i, one := range found {
		g := &group{hosts: natural.HostList(one.Nodes)}
		for _, name := range one.Nodes {
			g.nodes = append(g.nodes, byName[name])
			for rail, leaf := range byName[name].Leaves {
				owners[leaf], rails[leaf] = append(owners[leaf], i), append(rails[leaf], rail)
			}
		}
		groups = append(groups, g)
	}
	delete(owners, "")
	for leaf, all := range owners {
		g := groups[commonest(all)]
		g.leaves = append(g.leaves, groupLeaf{leaf, commonest(rails[leaf])})
	}
	for _, g := range groups {
		slices.SortFunc(g.leaves, func(a, b groupLeaf) int { return cmp.Or(a.rail-b.rail, natural.Compare(a.id, b.id)) })
	}
	return groups
}

// A groupView has no rows if it is folded into a link.
type groupView struct {
	portLook
	Hosts string
	Link  link
	Open  bool
	Rails []int
	Rows  []gridRow
}

type gridRow struct {
	Link  link
	Cells []portLook
}

type portLook struct {
	Class, Symbol string
	gravity       int
}

func lookOf(result snapshot.PortResult) portLook {
	switch result {
	case snapshot.PortPasses:
		return portLook{"pass", "✓", 0}
	case snapshot.PortWarns:
		return portLook{"lossy", "!", 3}
	case snapshot.PortFails:
		return portLook{"fail", "✕", 4}
	default:
		return portLook{"unknown", "?", 1}
	}
}

// portLooks shows a port that passes as affected, if its traffic can meet a fault elsewhere.
func portLooks(f *snapshot.Fleet) (cells map[string]map[int]portLook, rails int) {
	cells = map[string]map[int]portLook{}
	behind, unknown := leavesBehindFaults(f), map[string]bool{}
	for _, n := range f.Nodes {
		unknown[n.Name] = n.Health == classify.HealthUnknown
	}
	for _, p := range f.Ports {
		look := lookOf(p.Result)
		switch {
		case p.Result != snapshot.PortPasses:
		case behind[p.Leaf], f.Verdict.Below(cmp.Or(f.Expect, classify.FullMesh)):
			look = portLook{"affected", "~", 2}
		case unknown[p.Node]:
			look = lookOf(snapshot.PortNotMeasured)
		}
		if cells[p.Node] == nil {
			cells[p.Node] = map[int]portLook{}
		}
		cells[p.Node][p.Rail], rails = look, max(rails, p.Rail+1)
	}
	return cells, rails
}

func leavesBehindFaults(f *snapshot.Fleet) map[string]bool {
	paths, behind := topology.PathsOf(f), map[string]bool{}
	for _, fault := range faultsOf(f.Findings) {
		for _, p := range fault.Parts() {
			if p.Node == "" && len(p.Switches) > 0 {
				paths.Below(p.Switches[0], behind)
			}
		}
	}
	return behind
}

// gridOf gives rows to every group of a small fleet. In a large one, only the worst groups have them, and come first.
func gridOf(f *snapshot.Fleet, groups []*group, pages map[string]string, live bool) (views []groupView) {
	const allOpen, mostRows = 64, 256
	cells, rails := portLooks(f)
	for _, g := range groups {
		v := groupView{portLook: lookOf(snapshot.PortPasses), Hosts: g.hosts, Link: link{Text: g.hosts}}
		for rail := range max(1, rails) {
			v.Rails = append(v.Rails, rail)
		}
		for _, n := range g.nodes {
			row := gridRow{Link: link{n.Name, pages[n.Name]}}
			for rail := 0; rail < rails && cells[n.Name] != nil; rail++ {
				row.Cells = append(row.Cells, cmp.Or(cells[n.Name][rail], lookOf(snapshot.PortNotMeasured)))
			}
			v.Rows = append(v.Rows, row)
			if row.Cells == nil {
				row.Cells = []portLook{lookOf(snapshot.PortNotMeasured)}
			}
			v.portLook = slices.MaxFunc(append([]portLook{v.portLook}, row.Cells...), func(a, b portLook) int { return a.gravity - b.gravity })
		}
		v.Open = v.gravity > 0 || len(f.Nodes) <= allOpen
		if live {
			v.Link.URL = "?find=" + url.QueryEscape(g.hosts)
		}
		views = append(views, v)
	}
	if len(f.Nodes) > allOpen {
		slices.SortStableFunc(views, func(a, b groupView) int { return b.gravity - a.gravity })
	}
	for i, rows := 0, 0; i < len(views) && len(f.Nodes) > mostRows && len(views) > 1; i++ {
		rows += len(views[i].Rows)
		if !views[i].Open || i > 0 && rows > mostRows {
			views[i].Rows = nil
		}
	}
	return views
}
