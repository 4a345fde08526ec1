package classify

import (
	"fmt"
	"slices"
)

// silentPeers reports live peers that echo no probe of a method, where either end could be the cause.
func (a *analysis) silentPeers() (findings []Finding) {
	for _, w := range a.peers {
		for _, m := range w.Matrices {
			if !a.whollySilent(w, m) || len(a.unaccounted(w, m)) == 0 {
				continue
			}
			f := NewFinding(KindNothingEchoes, fmt.Sprintf("%s lives, but no %s probe from %s is echoed, not even on the same rail.", w.Name,
				m.Method, a.Node.Name))
			if m.Method.RDMA() {
				f.NextStep = "Check the GID index and any filter on UDP 4791, then try ibv_rc_pingpong on one rail against a third node."
			}
			findings = append(findings, f.against(w.Name).among(a.between(w)...))
		}
	}
	return findings
}

func (a *analysis) whollySilent(w peerResult, m Matrix) bool {
	return !m.anyPass() && m.failsInNetwork() && m.Shape() == ShapeDead && !a.swapped(w.Name)
}

// between lists, coarsely, all that lies between us and a peer.
func (a *analysis) between(w peerResult) []Part {
	return []Part{HostPart(a.Node.Name), HostPart(w.Name), SwitchPart(AnyLeaf), SwitchPart(AnySpine)}
}

// unexplainedCells keeps the promise that no cell fails without a word: whatever
// neither the verdict nor another rule accounts for is reported here.
func (a *analysis) unexplainedCells() (findings []Finding) {
	for k, w := range a.peers {
		var cells []Pair
		var methods []Method
		for _, m := range w.Matrices {
			if left := a.unaccounted(w, m); len(left) > 0 && !a.whollySilent(w, m) {
				cells, methods = append(cells, left...), append(methods, m.Method)
			}
		}
		if len(cells) == 0 {
			continue
		}
		f := NewFinding(KindRagged, fmt.Sprintf("Cells from %s to %s fail over %s, in a pattern that no rule explains. "+
			"The first is from rail %d to rail %d.",
			a.Node.Name, w.Name, list(methods, "and"), cells[0].Src, cells[0].Dst))
		parts := []Part{HostPart(a.Node.Name), HostPart(w.Name)}
		for _, c := range a.commonTo(&a.links[k], cells) {
			parts = append(parts, c.part())
		}
		findings = append(findings, f.against(w.Name).among(parts...))
	}
	return findings
}

// unaccounted returns the failing cells that are neither the design nor explained. Ping is
// left out: the peer's kernel answers it by whichever rail it likes.
func (a *analysis) unaccounted(w peerResult, m Matrix) (cells []Pair) {
	for p, c := range m.All {
		if c.Result != Fail || m.Method == ICMP || a.accounted[peerCell{w.Name, p}] {
			continue
		}
		// A cross-rail cell whose control fails has the same cause as that.
		followsControl := p.Cross() && (m.fails(p.Src, p.Src) || m.fails(p.Dst, p.Dst))
		byDesign := a.design.carries(p) == Fail || w.rdma.carries(p) == Fail
		if !followsControl && !byDesign {
			cells = append(cells, p)
		}
	}
	return cells
}

// commonTo returns the components that all the cells cross.
func (a *analysis) commonTo(l *link, cells []Pair) []component {
	common := a.componentsOf(l, cells[0])
	for _, p := range cells[1:] {
		crossed := a.componentsOf(l, p)
		common = slices.DeleteFunc(common, func(c component) bool { return !slices.Contains(crossed, c) })
	}
	return common
}
