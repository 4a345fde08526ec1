package classify

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
)

// SharedAddresses returns a finding for each address that ports of several nodes have. Rails that
// are kept apart may use the same addresses by design, so there only the ports of one rail count.
func SharedAddresses(nodes []Node, verdict Verdict) (findings []Finding) {
	type key struct {
		address netip.Addr
		rail    int
	}
	holders := map[key][]Part{}
	for _, n := range nodes {
		for number, r := range n.Rails {
			k := key{address: r.Address}
			if verdict.Below(FullMesh) {
				k.rail = number
			}
			again := slices.ContainsFunc(holders[k], func(p Part) bool { return p.Node == n.Name })
			if r.Address.IsGlobalUnicast() && r.State == Up && !again {
				holders[k] = append(holders[k], PortPart(n.Name, number))
			}
		}
	}
	maps.DeleteFunc(holders, func(_ key, ports []Part) bool { return len(ports) < 2 })
	inOrder := func(a, b key) int { return cmp.Or(a.address.Compare(b.address), a.rail-b.rail) }
	for _, k := range slices.SortedFunc(maps.Keys(holders), inOrder) {
		ports := slices.SortedFunc(slices.Values(holders[k]), func(a, b Part) int { return cmp.Compare(a.Node, b.Node) })
		var names []string
		var rails []int
		for _, p := range ports {
			names, rails = append(names, fmt.Sprintf("rail %d of %s", *p.Rail, p.Node)), append(rails, *p.Rail)
		}
		f := NewFinding(KindAddressShared, fmt.Sprintf("The address %s is on %s. Others reach only one of them.", k.address, firstFew(names)))
		f.Suspect, f.Rail, f.Culprits = k.address.String(), onlyRail(distinct(rails)), ports
		findings = append(findings, f)
	}
	return findings
}

// sharedAddresses reports those among this node and its peers.
func (a *analysis) sharedAddresses() []Finding {
	findings := SharedAddresses(a.nodes(), a.Verdict)
	for _, f := range findings {
		for _, p := range f.Culprits {
			a.accountForPort(p.Node, *p.Rail)
		}
	}
	return findings
}

// sharesAddress reports whether a finding says so of a port.
func (a *analysis) sharesAddress(node string, rail int) bool {
	return slices.ContainsFunc(a.found, func(f Finding) bool {
		return f.Kind == KindAddressShared && PortPart(node, rail).Within(f.Culprits)
	})
}
