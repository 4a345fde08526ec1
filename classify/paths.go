package classify

import "slices"

// A path is one cell of a link, with the components that it crosses.
type path struct {
	*link
	Pair
	cell, ipCell Cell
	parts        []component
	// ipOnly is set where the design stops RDMA, so that cell is the IP one.
	ipOnly bool
}

// allPaths returns the cells that say something about the network: those that
// pass, and those that should, and that no host's own fault accounts for.
func (a *analysis) allPaths() []path {
	if a.paths != nil {
		return a.paths
	}
	a.paths = make([]path, 0, len(a.links)*len(a.Node.Rails)*len(a.Node.Rails))
	for k := range a.links {
		l := &a.links[k]
		if slices.Contains(a.isolated, l.from) || slices.Contains(a.isolated, l.to) {
			continue
		}
		blocked := a.blockedOnHost(l.from) || a.blockedOnHost(l.to)
		for pair := range l.main.All {
			if p, telling := a.pathOf(l, pair, blocked); telling && !a.misplaced(l.from, pair.Src) && !a.misplaced(l.to, pair.Dst) {
				p.parts = a.componentsOf(l, pair)
				a.paths = append(a.paths, p)
			}
		}
	}
	return a.paths
}

func (a *analysis) pathOf(l *link, pair Pair, blocked bool) (p path, telling bool) {
	p = path{link: l, Pair: pair, cell: l.main.At(pair.Src, pair.Dst), ipCell: l.ip.At(pair.Src, pair.Dst)}
	onHost := !p.cell.Reason.inNetwork() || p.ipCell.Result == Fail && !p.ipCell.Reason.inNetwork() || blocked && pair.Cross()
	suspicious := p.cell.Result == Fail && !onHost && a.shouldPass(pair)
	p.ipOnly = p.cell.Result == Fail && !suspicious && p.ipCell.Result == Pass
	if p.ipOnly {
		p.cell = p.ipCell
	}
	unlikeItsSiblings := !pair.Cross() && l.near == Pass && p.ipCell.topTier() > leafTier
	return p, (p.cell.Result == Pass || suspicious) && !unlikeItsSiblings
}

// blockedOnHost reports whether a node's own settings stop its cross-rail traffic.
func (a *analysis) blockedOnHost(node string) bool {
	if w := a.peer(node); w.setAside || w.reportsRoutingFault() {
		return true
	}
	// A node that is rail-only towards one peer while the fabric is not says
	// nothing about any one rail.
	return node != a.Node.Name && RailOnly.Below(a.design.reach) && slices.ContainsFunc(a.links, func(l link) bool {
		return !l.own && l.to == node && l.main.count(Pass) == 0 && l.main.count(Fail) > 2
	})
}

func (a *analysis) componentsOf(l *link, p Pair) []component {
	from, to := a.wiring.leafOf(l.from, p.Src), a.wiring.leafOf(l.to, p.Dst)
	parts := append(make([]component, 0, 8),
		component{kind: portComponent, leaf: leaf{l.from, p.Src}}, component{kind: portComponent, leaf: leaf{l.to, p.Dst}},
		component{kind: leafComponent, leaf: from})
	if from == to {
		return parts
	}
	parts = append(parts, component{kind: leafComponent, leaf: to}, component{kind: uplinkComponent, leaf: from}, component{
		kind: uplinkComponent, leaf: to,
	})
	// With two tiers, all paths that leave a leaf may take the same spines.
	for tier, top := spineTier, l.ip.At(p.Src, p.Dst).topTier(); tier <= top && a.wiring.hasCores(); tier++ {
		for _, block := range slices.Compact([]leaf{a.wiring.blockOf(from, tier), a.wiring.blockOf(to, tier)}) {
			parts = append(parts, component{kind: upperComponent, leaf: block, tier: tier})
			if tier < top {
				parts = append(parts, component{kind: upperComponent, leaf: block, tier: tier, uplinks: true})
			}
		}
	}
	// Short of a full mesh, each plane may have spines of its own.
	if plane := a.design.plane(p.Src); plane >= 0 && len(a.design.groups) > 1 {
		parts = append(parts, component{kind: upperComponent, leaf: leaf{rail: a.design.groups[plane][0]}})
	}
	return append(parts, component{kind: upperComponent, leaf: leaf{rail: everyRail}})
}

// leafAddress returns the address of a leaf as we, or else a node under it, see it. A node
// with swapped cables has another leaf on that rail.
func (a *analysis) leafAddress(l leaf) string {
	for _, n := range a.nodes() {
		if gateway := n.rail(l.rail).Gateway; a.wiring.leafOf(n.Name, l.rail) == l && gateway.IsValid() && !a.misplaced(n.Name, l.rail) {
			return gateway.String()
		}
	}
	return ""
}
