package audit

import (
	"cmp"
	"fmt"
	"slices"
)

type rate struct {
	width int
	speed string
}

func (r rate) String() string { return fmt.Sprint(r.width, "x", r.speed) }

// gbps is 0 for a speed that we do not know.
func (r rate) gbps() float64 {
	speeds := [...]string{"SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR"}
	if k := slices.Index(speeds[:], r.speed); k >= 0 {
		return float64(r.width) * [...]float64{2, 4, 8, 10, 13.64, 25, 50, 100, 200}[k]
	}
	return 0
}

func (r rate) compare(o rate) int {
	return cmp.Or(cmp.Compare(r.gbps(), o.gbps()), cmp.Compare(o.width, r.width))
}

func faster(a, b rate) rate { return slices.MaxFunc([]rate{a, b}, rate.compare) }

func (l link) rate() rate    { return rate{l.width, l.speed} }
func (l link) gbps() float64 { return l.rate().gbps() }

// A census counts links by rate.
type census map[rate]int

// usual returns the commonest rate, the faster of equals, and how many links there are in all.
func (c census) usual() (usual rate, links int) {
	for r, n := range c {
		links += n
		if cmp.Or(cmp.Compare(n, c[usual]), r.compare(usual)) > 0 {
			usual = r
		}
	}
	return usual, links
}

// A peerGroup is a set of links that should be alike. Fields that are not set do not divide it.
type peerGroup struct {
	subnet int
	far    nodeKind
	leaf   *node
	// family and adapter are from the description, and host is a whole name.
	family, adapter, host string
}

// norms knows the rate that each link should have. One link that is slower than its like is a
// fault. A whole class of hosts or switches that is slower is a design.
type norms struct {
	groups map[peerGroup]census
	// fastest holds each switch's best link.
	fastest map[*node]rate
	// uniformHosts counts the hosts that have several adapters, all at one rate.
	uniformHosts census
}

func groupsOf(s *node, l link) (sort, leaf, like, likeOnLeaf, host peerGroup) {
	sort = peerGroup{subnet: s.subnet, far: l.to.kind}
	leaf, like, host = sort, sort, sort
	name, adapter, named := l.to.split()
	leaf.leaf = s
	if !named {
		name, adapter = guidText(l.to.guid), l.to.name
	} else {
		like.family = family(name)
	}
	like.adapter, host.host = adapter+" ", name
	likeOnLeaf = like
	likeOnLeaf.leaf = s
	return sort, leaf, like, likeOnLeaf, host
}

func (f *fabric) norms() norms {
	n := norms{groups: map[peerGroup]census{}, fastest: map[*node]rate{}, uniformHosts: census{}}
	for s, l := range f.cables {
		sort, leaf, like, likeOnLeaf, host := groupsOf(s, l)
		groups := []peerGroup{sort, leaf, like, likeOnLeaf, host}
		n.fastest[s] = faster(n.fastest[s], l.rate())
		if l.to.kind == switchNode {
			n.fastest[l.to], groups = faster(n.fastest[l.to], l.rate()), groups[:1]
		}
		for _, g := range groups {
			if n.groups[g] == nil {
				n.groups[g] = census{}
			}
			n.groups[g][l.rate()]++
		}
	}
	for g, c := range n.groups {
		if r, links := c.usual(); g.host != "" && len(c) == 1 && links > 1 {
			n.uniformHosts[r]++
		}
	}
	return n
}

func (n norms) expected(s *node, l link) rate {
	const class = 3 // so many alike are no chance
	sort, leaf, like, likeOnLeaf, host := groupsOf(s, l)
	expected, _ := n.groups[sort].usual()
	if l.to.kind == switchNode {
		// A switch with no faster link is of an older model.
		for _, end := range []*node{s, l.to} {
			if len(end.links) >= class && n.fastest[end].compare(expected) < 0 {
				expected = n.fastest[end]
			}
		}
		return expected
	}
	if r, links := n.groups[like].usual(); links > 1 {
		expected = r
	}
	if r, links := n.groups[likeOnLeaf].usual(); links >= class {
		expected = faster(expected, r)
	}
	var best rate
	for r := range n.groups[host] {
		best = faster(best, r)
	}
	_, adapters := n.groups[host].usual()
	onLeaf, neighbours := n.groups[leaf].usual()
	if best.compare(expected) < 0 && (adapters > 1 && n.uniformHosts[best] >= class || neighbours >= class && onLeaf == best) {
		return best
	}
	return expected
}
