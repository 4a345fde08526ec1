package classify

// A link is one node's matrices against another: ours, or from a peer's view.
type link struct {
	from, to string
	ip       Matrix
	// main is the RDMA matrix, or the IP one where RDMA gives nothing.
	main Matrix
	// near is Pass when the two nodes share their leaves, and Fail when they do not.
	near Result
	own  bool
	// outdated is set for a view from before our own cells began to fail.
	outdated bool
}

func linksOf(e Evidence) (links []link) {
	for _, p := range e.Peers {
		l := newLink(e.Node.Name, p.Name, p.Matrices)
		l.own = true
		links = append(links, l)
	}
	for _, p := range e.Peers {
		for _, seen := range p.View.Links {
			if !p.Unmatched && seen.Peer != p.Name {
				l := newLink(p.Name, seen.Peer, seen.Matrices)
				l.outdated = p.ViewOutdated
				links = append(links, l)
			}
		}
	}
	return links
}

func newLink(from, to string, matrices []Matrix) link {
	l := link{from: from, to: to, ip: matrixOf(matrices, UDP), main: decider(matrices)}
	if !l.main.anyPass() && (l.main.Cells == nil || l.ip.anyPass() || l.main.Shape() != ShapeDead) {
		l.main = l.ip
	}
	// Nodes that share a leaf on most rails are taken to share one on all.
	balance := 0
	for i := range l.ip.rails() {
		if tier := l.ip.At(i, i).topTier(); tier == leafTier || len(l.adjacent(i)) > 0 {
			balance++
		} else if tier > leafTier {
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

// adjacent returns the far end's rails that a rail reaches without leaving its leaf.
func (l link) adjacent(rail int) (rails []int) {
	for j := range l.ip.rails() {
		if c := l.ip.At(rail, j); c.Result == Pass && c.topTier() == leafTier {
			rails = append(rails, j)
		}
	}
	return rails
}

// ownCell reports whether any cell that we measured ourselves satisfies the test.
func (a *analysis) ownCell(test func(Pair, Cell) bool) bool {
	for _, l := range a.ownLinks() {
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
