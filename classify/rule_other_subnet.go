package classify

import (
	"fmt"
	"slices"
)

// otherSubnets reports InfiniBand ports that are in another subnet than those that they
// should reach. A subnet for each rail is a design, and the verdict says so.
func (a *analysis) otherSubnets() (findings []Finding) {
	for _, w := range a.peers {
		cells := a.accountFor(w, func(p Pair, c Cell) bool { return c.Reason == OtherSubnet && a.design.carries(p) != Fail })
		var strays []int
		for _, p := range cells {
			if !p.Cross() && !slices.Contains(strays, p.Src) {
				strays, findings = append(strays, p.Src), append(findings, a.strayPort(w, p.Src))
			}
		}
		if k := slices.IndexFunc(cells, func(p Pair) bool {
			return a.shouldPass(p) && !slices.Contains(strays, p.Src) && !slices.Contains(strays, p.Dst)
		}); k >= 0 {
			f := NewFinding(KindOtherSubnet, fmt.Sprintf("Rail %d of %s and rail %d of %s are in different subnets, "+
				"although the other rails reach each other.",
				cells[k].Src, a.Node.Name, cells[k].Dst, w.Name)).against(w.Name)
			f.Severity = Warning
			findings = append(findings, f)
		}
	}
	return findings
}

// strayPort blames the end whose subnet no third node shares on that rail, if the other end's is shared.
func (a *analysis) strayPort(w peerResult, rail int) Finding {
	shared := func(node string) bool {
		return slices.ContainsFunc(a.links, func(l link) bool { return (l.from == node || l.to == node) && l.main.passes(rail, rail) })
	}
	stray, other := w.Node, a.Node
	if shared(w.Name) {
		stray, other = other, stray
	}
	prefix := func(n Node) string {
		return known(n.rail(rail).Subnet.Prefix != "", " ("+n.rail(rail).Subnet.Prefix+")")
	}
	f := NewFinding(KindOtherSubnet, fmt.Sprintf("%s is in another InfiniBand subnet%s than the same rail of %s%s.",
		railName(stray, rail), prefix(stray), other.Name, prefix(other))).against(w.Name)
	f.Rail = &rail
	if shared(stray.Name) || !shared(other.Name) {
		return f.among(PortPart(a.Node.Name, rail), PortPart(w.Name, rail))
	}
	f.Tier = TierNIC
	return f.onNode(stray.Name, &rail)
}
