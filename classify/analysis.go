package classify

import "slices"

// An analysis is one node's evidence, with what has been concluded from it so far.
type analysis struct {
	Evidence
	peers []peerResult
	Judgement
	// design says which rails the fabric is built to join: the reading that the verdict rests on.
	design reading
	// links holds our own, one for each peer, and then those of the peers' views.
	links  []link
	wiring *wiring
	swaps  []swap
	// direct is set if the nodes are cabled to each other with no switch.
	direct bool
	// isolated holds the nodes on which no rail works.
	isolated []string
	// paths is built on first use: a healthy fabric needs none.
	paths []path

	found []Finding
	// accounted holds our failing cells that a finding explains.
	accounted map[peerCell]bool
}

// A peerResult is a peer with the verdict against it.
type peerResult struct {
	Peer
	judgement
	setAside bool
}

type peerCell struct {
	peer string
	Pair
}

// newAnalysis works out what all rules need. Nodes that are combined share their
// wiring, and with it their ids for switches. A node alone passes nil.
func newAnalysis(e Evidence, shared *wiring) *analysis {
	a := &analysis{Evidence: e, wiring: shared, accounted: map[peerCell]bool{}}
	for _, p := range e.Peers {
		a.peers = append(a.peers, peerResult{Peer: p, judgement: judge(p.Matrices)})
	}
	a.found = a.decideVerdict()
	a.links = linksOf(e)
	if shared == nil {
		a.wiring = newWiring(a.links)
	}
	a.direct = a.findDirectCables()
	if !a.direct {
		a.swaps = a.findSwaps()
	}
	a.isolated = a.findIsolated()
	return a
}

func (a *analysis) ownLinks() []link { return a.links[:len(a.peers)] }

// accountFor marks the failing cells against a peer that a finding explains, and returns them.
func (a *analysis) accountFor(w peerResult, explains func(Pair, Cell) bool) (cells []Pair) {
	for _, m := range w.Matrices {
		for p, c := range m.All {
			if c.Result == Fail && explains(p, c) {
				a.accounted[peerCell{w.Name, p}], cells = true, append(cells, p)
			}
		}
	}
	return cells
}

// accountForPort marks the failing cells that begin or end at a port.
func (a *analysis) accountForPort(node string, rail int) {
	for _, w := range a.peers {
		a.accountFor(w, func(p Pair, _ Cell) bool {
			return node == a.Node.Name && p.Src == rail || node == w.Name && p.Dst == rail
		})
	}
}

func everyCell(Pair, Cell) bool { return true }

func failsWith(reason Reason) func(Pair, Cell) bool {
	return func(_ Pair, c Cell) bool { return c.Reason == reason && reason != "" }
}

// shouldPass reports whether the fabric is known to be built to carry the cell.
func (a *analysis) shouldPass(p Pair) bool {
	return a.direct || !p.Cross() || a.design.carries(p) == Pass
}

// designSeverity grades a finding that explains why rails do not cross. Where
// that is the design, it is no fault.
func (a *analysis) designSeverity() Severity {
	switch {
	case a.Verdict.Below(a.Expect):
		return Critical
	case a.Verdict.Below(FullMesh), !a.Verdict.Conclusive() && a.Expect != FullMesh:
		return Info
	default:
		return Warning
	}
}

// cellSeverity grades a setting by the cells that it breaks.
func (a *analysis) cellSeverity(cells []Pair) Severity {
	switch {
	case slices.ContainsFunc(cells, func(p Pair) bool { return !p.Cross() }):
		return Critical // no design cuts a rail off from itself
	case a.Verdict == Planes && slices.ContainsFunc(cells, a.shouldPass):
		return Warning
	default:
		return a.designSeverity()
	}
}

// node returns the facts about ourselves or a peer. Of a peer's peer we know the name alone.
func (a *analysis) node(name string) Node {
	if name == a.Node.Name {
		return a.Node
	}
	return a.peer(name).Node
}

func (a *analysis) peer(name string) peerResult {
	for _, w := range a.peers {
		if w.Name == name {
			return w
		}
	}
	return peerResult{Peer: Peer{Node: Node{Name: name}}}
}

// nodes returns ourselves and every peer whose rails we know.
func (a *analysis) nodes() []Node {
	nodes := []Node{a.Node}
	for _, w := range a.peers {
		if len(w.Rails) > 0 && !w.Unmatched {
			nodes = append(nodes, w.Node)
		}
	}
	return nodes
}

// adopt returns what a peer has found out about its own rail. It has nearer
// neighbours than we do, and so better means to tell its NIC from its leaf.
func (a *analysis) adopt(node string, rail int, kinds ...Kind) (Finding, bool) {
	own := a.peer(node).View.Findings
	k := slices.IndexFunc(own, func(f Finding) bool { return f.rail() == rail && slices.Contains(kinds, f.Kind) })
	if k < 0 {
		return Finding{}, false
	}
	f := own[k].labelsAndWords().against(node)
	if f.Tier != TierLeaf {
		return f.onNode(node, f.Rail), true
	}
	culprit := component{kind: leafComponent, leaf: a.wiring.leafOf(node, rail)}
	if f.Kind == KindRailIsolated {
		culprit.kind = uplinkComponent
	}
	f.Culprit = new(culprit.part())
	return f, true
}
