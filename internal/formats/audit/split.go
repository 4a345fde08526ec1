package audit

import (
	"cmp"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
)

// judgeApart judges each fabric among the subnets by itself, and returns the largest first.
func (f *fabric) judgeApart(managers []*node) (fabrics []*snapshot.Fabric, findings []classify.Finding) {
	for _, one := range f.split() {
		described, found := one.judge(managers)
		fabrics = append(fabrics, described)
		earlier := len(findings)
		for _, finding := range found {
			// Each fabric has a rail 0, so two faults of one host may have one key.
			k := slices.IndexFunc(findings[:earlier], func(o classify.Finding) bool { return o.Key() == finding.Key() })
			if k < 0 {
				findings = append(findings, finding)
			} else if findings[k].Summary != finding.Summary {
				findings[k].Summary += " " + finding.Summary
			}
		}
	}
	return fabrics, findings
}

// split returns one fabric for each subnet, but for subnets that are the rails of the same hosts.
func (f *fabric) split() (fabrics []*fabric) {
	var layouts []railLayout
	for subnet, c := range f.captures {
		layout := f.railLayout(subnet)
		k := slices.IndexFunc(layouts, layout.parallelTo)
		if k < 0 {
			k, layouts = len(layouts), append(layouts, layout)
			fabrics = append(fabrics, &fabric{tier: map[*node]int{}})
		}
		fabrics[k].include(c)
	}
	slices.SortStableFunc(fabrics, func(a, b *fabric) int { return cmp.Compare(len(b.adapters), len(a.adapters)) })
	return fabrics
}

// A railLayout describes a subnet in which hosts have one adapter each.
type railLayout struct {
	adapter string
	rate    rate
	// group holds, for each host, the first host on its leaf.
	group map[string]string
}

func (f *fabric) railLayout(subnet int) (layout railLayout) {
	if len(f.captures) == 1 {
		return layout
	}
	h := findHosts(slices.DeleteFunc(slices.Clone(f.adapters), func(a *node) bool { return a.subnet != subnet }), nil)
	if len(h.rails) != 1 {
		return layout
	}
	first, rates := map[*node]string{}, census{}
	layout = railLayout{adapter: h.rails[0], group: map[string]string{}}
	for _, one := range h.compute {
		first[one.leaf(0)] = cmp.Or(first[one.leaf(0)], one.name)
		layout.group[one.name] = first[one.leaf(0)]
		rates[one.rails[0].links[0].rate()]++
	}
	layout.rate, _ = rates.usual()
	return layout
}

// parallelTo reports whether most hosts are in both subnets, at the same rate and with the same neighbours.
func (l railLayout) parallelTo(other railLayout) bool {
	pairs, largest := map[[2]string]int{}, map[string]int{}
	for name, ours := range l.group {
		if theirs, ok := other.group[name]; ok {
			pairs[[2]string{ours, theirs}]++
			largest[ours] = max(largest[ours], pairs[[2]string{ours, theirs}])
		}
	}
	alike, taken := 0, map[string]bool{}
	for pair, hosts := range pairs {
		if hosts == largest[pair[0]] && !taken[pair[1]] {
			alike, taken[pair[1]] = alike+hosts, true
		}
	}
	return l.adapter != other.adapter && l.rate == other.rate && 4*alike >= 3*max(1, len(l.group), len(other.group))
}
