package fabric

import (
	"slices"
	"time"

	"github.com/railscope/railscope/internal/snapshot"
)

// This file gathers the flows in groups that have a stretch in common. Flows that
// have lost nothing, which are nearly all, are only counted.

type direction int

const (
	upward direction = iota // or a port's sending
	downward
)

// A flow is one that has lost a probe. It holds a copy, as following a pointer for each would take most of the time.
type flow struct {
	snapshot.Flow
	cell *cell
	// between holds the switches between its leaves, as far as they are known.
	between [3]*device
	// known is the loss that the faults found so far give it, and weights follows from that.
	known, weighedWith knownLoss
	weighedIn          *view
	weights            *weights
}

// cleanCounts sums up flows that have lost nothing.
type cleanCounts struct {
	// flows and probes are by view.
	flows, probes [views]int32
	// arrivals counts the flows by the intervals since their last arrival, within the short window.
	arrivals [6]int32
}

func countClean(f *snapshot.Flow, interval time.Duration) (c cleanCounts) {
	for v := range views {
		c.probes[v] = viewIndex(v).of(f)[0]
		c.flows[v] = min(max(1, f.Count), c.probes[v])
	}
	if k := int(f.LastArrival.Duration() / interval); f.LastArrival > 0 && k < len(c.arrivals) {
		c.arrivals[k] = 1
	}
	return c
}

func (c *cleanCounts) add(o *cleanCounts) {
	for i := range views {
		c.flows[i] += o.flows[i]
		c.probes[i] += o.probes[i]
		c.arrivals[i] += o.arrivals[i]
	}
}

type group struct {
	cleanCounts
	lossy   []*flow
	losesIn [views]bool
	// scored holds its scores at each share that has been asked for, under one set of assumptions.
	scored      []sharedScores
	assumptions int
}

func (g *group) addLossy(flows ...*flow) {
	for _, f := range flows {
		for v := range views {
			g.losesIn[v] = g.losesIn[v] || viewIndex(v).of(&f.Flow).Lost() > 0
		}
		g.lossy = append(g.lossy, f)
	}
}

func (g *group) empty() bool { return g.probes[snapshot.Long] == 0 && len(g.lossy) == 0 }

// usualProbes counts the medium window's small probes without the repeats, which would overstate the loss.
func (g *group) usualProbes() snapshot.Losses {
	sum := snapshot.Losses{g.probes[snapshot.Medium], 0}
	for _, f := range g.lossy {
		all := f.Small[snapshot.Medium]
		sum = sum.Add(snapshot.Losses{max(0, all[0]-f.Repeats[0]), max(0, all[1]-f.Repeats[1])})
	}
	return sum
}

// switchFlows holds the groups of a switch, by direction.
type switchFlows struct {
	through group
	// byUplinks holds all that leave or reach a leaf from above.
	byUplinks [2]group
	// byUnknownUplink holds those whose next switch above is not known, and byUnknownUplinkAndACore
	// those of a leaf's that go on to a core.
	byUnknownUplink, byUnknownUplinkAndACore [2]group
}

const threeTiers = 6 // hops

// gather leaves out the cells that the fabric is not built to carry.
func (mo *model) gather(carried func(src, dst int) bool) {
	traces := mo.traces
	var groups []*group
	var lossy []*flow
	for k := range mo.cells {
		c := &mo.cells[k]
		var clean cleanCounts
		lossy = lossy[:0]
		for i := range c.Flows {
			var between [3]*device
			f := &c.Flows[i]
			if c.fits(f.Path) {
				between, traces = fillGaps(c, mo.between(&traces[0])), traces[1:]
			}
			if !carried(c.Src, c.Dst) {
				continue
			}
			groups = mo.appendGroupsAbove(groups[:0], c, between)
			if f.HasLoss() {
				lossy = append(lossy, &flow{Flow: *f, cell: c, between: between})
				for _, g := range groups {
					g.addLossy(lossy[len(lossy)-1])
				}
				continue
			}
			counts := countClean(f, mo.interval)
			for _, g := range groups {
				g.add(&counts)
			}
			clean.add(&counts)
		}
		for _, g := range mo.appendGroupsOfCell(groups[:0], c) {
			g.add(&clean)
			g.addLossy(lossy...)
		}
	}
}

// fillGaps adds each switch of a three-tier path that is the only one on the map between its two neighbours.
func fillGaps(c *cell, s [3]*device) [3]*device {
	only := func(these, those []*device) *device {
		if both := slices.DeleteFunc(slices.Clone(these), func(d *device) bool { return !slices.Contains(those, d) }); len(both) == 1 {
			return both[0]
		}
		return nil
	}
	if s[1] == nil && s[0] != nil && s[2] != nil {
		s[1] = only(s[0].above, s[2].above)
	}
	if s[1] != nil && s[0] == nil {
		s[0] = only(c.src.leaf.above, s[1].below)
	}
	if s[1] != nil && s[2] == nil {
		s[2] = only(c.dst.leaf.above, s[1].below)
	}
	return s
}

// appendGroupsOfCell appends the groups that all flows of a cell are in.
func (mo *model) appendGroupsOfCell(groups []*group, c *cell) []*group {
	from, to := c.src.leaf, c.dst.leaf
	if groups = append(groups, &c.src.flows[upward], &c.dst.flows[downward], &from.through); from == to {
		return groups
	}
	if c.Hops == threeTiers {
		groups = append(groups, &mo.byAnyCore)
	}
	return append(groups, &to.through, &from.byUplinks[upward], &to.byUplinks[downward], &mo.byAnySpine)
}

// appendGroupsAbove appends those that depend on a flow's path.
func (mo *model) appendGroupsAbove(groups []*group, c *cell, between [3]*device) []*group {
	if c.src.leaf == c.dst.leaf {
		return groups
	}
	high := c.Hops == threeTiers
	leaves, spines, core := [2]*device{c.src.leaf, c.dst.leaf}, [2]*device{between[0], between[0]}, between[1]
	if high {
		spines[downward] = between[2]
	}
	if core != nil {
		groups = append(groups, &core.through)
	} else if high {
		groups = append(groups, &mo.byUnknownCore)
	}
	if spines[upward] == nil || spines[downward] == nil {
		groups = append(groups, &mo.byUnknownSpine)
	}
	for way := range downward + 1 {
		leaf, spine := leaves[way], spines[way]
		if groups = append(groups, leaf.uplinkGroup(spine, way)); spine == nil && high {
			groups = append(groups, &leaf.byUnknownUplinkAndACore[way])
		}
		if spine != nil && (way == upward || high) {
			groups = append(groups, &spine.through)
		}
		if spine != nil && high {
			groups = append(groups, spine.uplinkGroup(core, way))
		}
	}
	return groups
}

func (d *device) uplinkGroup(upper *device, way direction) *group {
	if k := slices.Index(d.above, upper); k >= 0 {
		return &d.uplinks[k].flows[way]
	}
	return &d.byUnknownUplink[way]
}
