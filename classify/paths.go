package classify

import (
	"cmp"
	"fmt"
	"slices"
)

// A link is one node's matrices against another: ours, or from a peer's view.
type link struct {
	from, to string
	ip       Matrix
	// main is the RDMA matrix, or the IP one where RDMA gives nothing.
	main Matrix
	// near is Pass when the two nodes share their leaves, and Fail when they do not.
	near Result
	own  bool
}

// survey collects all links, and groups the nodes that share leaves.
func (q *inquiry) survey() {
	for _, w := range q.peers {
		q.links = append(q.links, newLink(q.Node.Name, w.Name, w.Matrices, true))
	}
	for _, w := range q.peers {
		for _, l := range w.View.Links {
			if !w.Unmatched && l.Peer != w.Name {
				q.links = append(q.links, newLink(w.Name, l.Peer, l.Matrices, false))
			}
		}
	}
	q.group = map[string]string{}
	for _, l := range q.links {
		if a, b := q.groupOf(l.from), q.groupOf(l.to); l.near == Pass && a != b {
			q.group[max(a, b)] = min(a, b)
		}
	}
	q.swaps = q.findSwaps()
}

func newLink(from, to string, matrices []Matrix, own bool) link {
	l := link{from: from, to: to, ip: matrixOf(matrices, UDP), main: decider(matrices), own: own}
	if !l.main.anyPass() && (l.main.Cells == nil || l.ip.anyPass() || l.main.Shape() != ShapeDead) {
		l.main = l.ip
	}
	// Nodes that share a leaf on most rails are taken to share one on all.
	balance := 0
	for i := range l.ip.rails() {
		if hops := l.ip.At(i, i).Hops; hops > 0 && hops <= oneRouter || len(l.adjacent(i)) > 0 {
			balance++
		} else if hops > 0 {
			balance--
		}
	}
	if balance > 0 {
		l.near = Pass
	} else if balance < 0 {
		l.near = Fail
	}
	return l
}

// oneRouter is Cell.Hops for a path that stays under one leaf.
const oneRouter = 2

func (q *inquiry) groupOf(node string) string {
	for {
		next, ok := q.group[node]
		if !ok {
			return node
		}
		node = next
	}
}

type partKind uint8

const (
	portPart   partKind = iota // a NIC with its cable and leaf port
	leafPart                   // the leaf of one rail, for one group of nodes
	uplinkPart                 // that leaf's links to the spines
	spinePart                  // the spines of the plane with this lowest rail, or all (-1)
)

// A part is something that can fail.
type part struct {
	kind partKind
	node string // the node, or its group
	rail int
}

func (p part) compare(o part) int {
	return cmp.Or(cmp.Compare(p.kind, o.kind), cmp.Compare(p.node, o.node), cmp.Compare(p.rail, o.rail))
}

// A path is one cell of a link, with the parts that it crosses.
type path struct {
	*link
	Pair
	cell, ipCell Cell
	parts        []part
	// ipOnly is set where the design stops RDMA, so that cell is the IP one.
	ipOnly bool
}

// climbs reports whether the path may go by the spines.
func (p path) climbs() bool { return p.parts[len(p.parts)-1].kind == spinePart }

// allPaths returns the cells that say something about the network: those that
// pass, and those that should, and that no host's own fault accounts for.
func (q *inquiry) allPaths() []path {
	if q.paths != nil {
		return q.paths
	}
	q.paths = make([]path, 0, len(q.links)*len(q.Node.Rails)*len(q.Node.Rails))
	for k := range q.links {
		l := &q.links[k]
		blocked := q.blockedOnHost(l.from) || q.blockedOnHost(l.to)
		for pair, c := range l.main.All {
			p := path{link: l, Pair: pair, cell: c, ipCell: l.ip.At(pair.Src, pair.Dst)}
			onHost := !c.Reason.inNetwork() || p.ipCell.Result == Fail && !p.ipCell.Reason.inNetwork() || blocked && pair.Cross()
			suspicious := c.Result == Fail && !onHost && q.shouldPass(pair)
			if p.ipOnly = c.Result == Fail && !suspicious && p.ipCell.Result == Pass; p.ipOnly {
				p.cell = p.ipCell
			}
			if !pair.Cross() && l.near == Pass && p.ipCell.Hops > oneRouter {
				continue // it goes some other way than its siblings
			}
			if (p.cell.Result == Pass || suspicious) && !q.misplaced(l.from, pair.Src) && !q.misplaced(l.to, pair.Dst) {
				p.parts = q.partsOf(l, pair)
				q.paths = append(q.paths, p)
			}
		}
	}
	return q.paths
}

// blockedOnHost reports whether a node's own settings stop its cross-rail traffic.
func (q *inquiry) blockedOnHost(node string) bool {
	for _, w := range q.peers {
		if w.Name == node && (w.setAside || slices.ContainsFunc(w.View.Findings, func(f Finding) bool { return f.Kind.blocksOnHost() })) {
			return true
		}
	}
	// A node that is rail-only towards one peer while the fabric is not says
	// nothing about any one rail.
	return node != q.Node.Name && q.Verdict.reach() > RailOnly.reach() && slices.ContainsFunc(q.links, func(l link) bool {
		return !l.own && l.to == node && l.main.count(Pass) == 0 && l.main.count(Fail) > 2
	})
}

// shouldPass reports whether the fabric's design, as the verdict has it, carries the cell.
func (q *inquiry) shouldPass(p Pair) bool {
	switch {
	case !p.Cross() || q.Verdict == FullMesh:
		return true
	case q.Verdict == Planes:
		return q.agreed.plane(p.Src) >= 0 && q.agreed.plane(p.Src) == q.agreed.plane(p.Dst)
	default:
		return false
	}
}

func (q *inquiry) partsOf(l *link, p Pair) []part {
	from, to := q.groupOf(l.from), q.groupOf(l.to)
	parts := append(make([]part, 0, 8), part{portPart, l.from, p.Src}, part{portPart, l.to, p.Dst}, part{leafPart, from, p.Src})
	if from == to && !p.Cross() {
		return parts
	}
	parts = append(parts, part{leafPart, to, p.Dst}, part{uplinkPart, from, p.Src}, part{uplinkPart, to, p.Dst})
	// Short of a full mesh, each plane may have spines of its own.
	if plane := q.agreed.plane(p.Src); plane >= 0 && len(q.agreed.groups) > 1 {
		parts = append(parts, part{kind: spinePart, rail: q.agreed.groups[plane][0]})
	}
	return append(parts, part{kind: spinePart, rail: -1})
}

// ownCell reports whether any cell that we measured ourselves satisfies the test.
func (q *inquiry) ownCell(test func(Pair, Cell) bool) bool {
	for _, l := range q.links[:len(q.peers)] {
		for _, m := range []Matrix{l.main, l.ip} {
			for p, c := range m.All {
				if test(p, c) {
					return true
				}
			}
		}
	}
	return false
}

// leafAddress returns the address of a group's leaf as we, or else a member, see it. A node
// with swapped cables has another leaf on that rail.
func (q *inquiry) leafAddress(p part) string {
	for _, n := range q.nodes() {
		if gateway := n.rail(p.rail).Gateway; q.groupOf(n.Name) == p.node && gateway.IsValid() && !q.misplaced(n.Name, p.rail) {
			return gateway.String()
		}
	}
	return ""
}

func (q *inquiry) describe(p part) string {
	switch {
	case p.kind == portPart:
		return fmt.Sprintf("the rail %d NIC of %s", p.rail, p.node)
	case p.kind == leafPart:
		return fmt.Sprintf("the rail %d leaf of %s", p.rail, p.node)
	case p.kind == uplinkPart:
		return fmt.Sprintf("the uplinks of the rail %d leaf of %s", p.rail, p.node)
	case p.rail >= 0:
		return fmt.Sprintf("the spines above rail %d", p.rail)
	default:
		return "the spines"
	}
}

// adopt returns what a peer has found out about its own rail. It has nearer
// neighbours than we do, and so better means to tell its NIC from its leaf.
func (q *inquiry) adopt(node string, rail int, kinds ...Kind) (Finding, bool) {
	for _, w := range q.peers {
		for _, f := range w.View.Findings {
			if w.Name == node && f.rail() == rail && slices.Contains(kinds, f.Kind) {
				return f, true
			}
		}
	}
	return Finding{}, false
}
