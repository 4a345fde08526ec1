package audit

import (
	"fmt"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// A placement learns where adapters belong from where the hosts beside them have theirs.
// No name of a switch or host has a say.
type placement struct {
	hosts
	leaves map[*node]*leafUse
	// nameless counts each leaf's adapters that have no host's name, and may be those that hosts seem to lack.
	nameless map[*node]int
}

// A leafUse is what the hosts on one leaf do.
type leafUse struct {
	hosts int
	// adapters counts those on this leaf, by rail.
	adapters []int
	// elsewhere counts, by rail, the leaves that these hosts have that rail on.
	elsewhere []map[*node]int
}

func newPlacement(h hosts, adapters []*node) *placement {
	c := &placement{hosts: h, leaves: map[*node]*leafUse{}, nameless: map[*node]int{}}
	for _, a := range adapters {
		if _, _, named := a.split(); !named && len(a.links) > 0 {
			c.nameless[a.links[0].to]++
		}
	}
	for _, one := range h.compute {
		var seen []*node
		for rail := range h.rails {
			leaf := one.leaf(rail)
			if leaf == nil {
				continue
			}
			use := c.leaves[leaf]
			if use == nil {
				use = &leafUse{adapters: make([]int, len(h.rails)), elsewhere: make([]map[*node]int, len(h.rails))}
				c.leaves[leaf] = use
			}
			use.adapters[rail]++
			if !slices.Contains(seen, leaf) {
				seen = append(seen, leaf)
				use.add(one)
			}
		}
	}
	return c
}

func (u *leafUse) add(h *host) {
	u.hosts++
	for rail := range u.elsewhere {
		if u.elsewhere[rail] == nil {
			u.elsewhere[rail] = map[*node]int{}
		}
		u.elsewhere[rail][h.leaf(rail)]++
	}
}

// served returns the rails that a leaf is there for.
func (c *placement) served(leaf *node) (rails []int) {
	if use := c.leaves[leaf]; use != nil {
		most := slices.Max(use.adapters)
		for rail, count := range use.adapters {
			if 2*count > most {
				rails = append(rails, rail)
			}
		}
	}
	return rails
}

// firstOfGroup returns the leaf of the lowest rail for most of a leaf's hosts.
func (c *placement) firstOfGroup(leaf *node) *node {
	use := c.leaves[leaf]
	for _, leaves := range use.elsewhere {
		for other, count := range leaves {
			if other != nil && 2*count > use.hosts {
				return other
			}
		}
	}
	return leaf
}

func (c *placement) layout() snapshot.Layout {
	if len(c.rails) == 1 {
		return snapshot.SingleRail
	}
	var all, few, every int
	for leaf, use := range c.leaves {
		adapters, served := 0, len(c.served(leaf))
		for _, count := range use.adapters {
			adapters += count
		}
		// One host alone on its leaves shows nothing.
		all += adapters
		if served == len(c.rails) && 4*adapters > 3*use.hosts*served {
			every += adapters
		} else if 2*served <= len(c.rails) && use.hosts > 1 {
			few += adapters
		}
	}
	switch {
	case 3*few > 2*all:
		return snapshot.RailAligned
	case 3*every > 2*all:
		return snapshot.NodeAligned
	default:
		return snapshot.NoLayout
	}
}

// expected returns where a host's rail belongs, which is nil if the hosts beside it lack
// that rail too. Each of its adapters votes, for what the other hosts on its leaf do.
func (c *placement) expected(h *host, rail int) (leaf *node, sure bool) {
	const leastWitnesses, clearLead = 2, 2.2
	votes, total := map[*node]float64{}, 0.0
	actual := h.leaf(rail)
	for own := range c.rails {
		use := c.leaves[h.leaf(own)]
		if use == nil {
			continue
		}
		// An adapter knows less if it is out of place, or is the one in question.
		weight := 1.0
		if own == rail || 2*use.adapters[own] <= slices.Max(use.adapters) || use.hosts <= leastWitnesses {
			weight = 0.5
		}
		total += weight
		if use.hosts <= leastWitnesses {
			continue
		}
		for other, count := range use.elsewhere[rail] {
			if other == actual {
				count--
			}
			votes[other] += weight * float64(count) / float64(use.hosts-1)
		}
	}
	for other, share := range votes {
		if share > 0.501*total && (other == actual || share > clearLead*votes[actual]) {
			return other, true
		}
	}
	return nil, false
}

func (c *placement) judge(out *snapshot.Fabric) (findings []classify.Finding) {
	// lacking holds, by rail and group, the hosts that have no such rail.
	type gap struct {
		first *node
		hosts []*host
	}
	lacking := make([][]gap, len(c.rails))
	for _, h := range c.compute {
		for rail, adapter := range h.rails {
			belongs, sure := c.expected(h, rail)
			switch {
			case adapter == nil && sure && belongs == nil && out.Layout == snapshot.RailAligned:
				first := c.homeOf(h)
				k := slices.IndexFunc(lacking[rail], func(g gap) bool { return g.first == first })
				if k < 0 {
					k, lacking[rail] = len(lacking[rail]), append(lacking[rail], gap{first: first})
				}
				lacking[rail][k].hosts = append(lacking[rail][k].hosts, h)
			case adapter == nil && c.nameless[belongs] > 0:
				c.nameless[belongs]--
			case adapter == nil:
				findings = append(findings, c.missingAdapter(h, rail, belongs))
			case sure && belongs != nil && belongs != h.leaf(rail):
				_, name, _ := adapter.split()
				m := snapshot.Miscabled{
					Host: h.name, Adapter: name, Rail: rail, Leaf: h.leaf(rail).name, Port: adapter.links[0].toPort, BelongsOn: belongs.name,
				}
				out.Miscabled = append(out.Miscabled, m)
			}
		}
	}
	findings = append(findings, instruct(out.Miscabled)...)
	for rail, gaps := range lacking {
		var groups, names []string
		for _, g := range gaps {
			if c.takeNamelessLeaf(len(g.hosts)) {
				continue
			}
			leaves, words := c.describeGroup(g.hosts)
			groups, out.MissingLeaves = append(groups, words), append(out.MissingLeaves, snapshot.MissingLeaf{Rail: rail, Beside: leaves})
			for _, h := range g.hosts {
				names = append(names, h.name)
			}
		}
		if groups != nil {
			f := classify.NewFinding(classify.KindLeafMissing,
				fmt.Sprintf("The leaf of rail %d (%s) is missing for %s.", rail, c.rails[rail], some(groups)))
			f.Rail, f.Affected = &rail, natural.HostList(names)
			findings = append(findings, f)
		}
	}
	return findings
}

// homeOf returns the leaf that a host's first rail should be on, which names its group.
func (c *placement) homeOf(h *host) *node {
	rail := slices.IndexFunc(h.rails, func(a *node) bool { return a != nil })
	if leaf, sure := c.expected(h, rail); sure && leaf != nil {
		return c.firstOfGroup(leaf)
	}
	return c.firstOfGroup(h.leaf(rail))
}

// describeGroup returns the leaves that some hosts have. The adapters without a name on all of those are of more such hosts.
func (c *placement) describeGroup(hosts []*host) (leaves []string, words string) {
	var nameless []int
	for rail := range c.rails {
		if leaf, _ := c.expected(hosts[0], rail); leaf != nil && !slices.Contains(leaves, leaf.name) {
			leaves, nameless = append(leaves, leaf.name), append(nameless, c.nameless[leaf])
		}
	}
	words = fmt.Sprintf("the group of %d hosts from %s to %s", len(hosts), hosts[0].name, hosts[len(hosts)-1].name)
	if slices.Sort(nameless); len(nameless) > 0 && nameless[len(nameless)/2] > 0 {
		unnamed := nameless[len(nameless)/2]
		words = fmt.Sprintf("the group of %d hosts, %d from %s to %s and %d with no name", len(hosts)+unnamed, len(hosts), hosts[0].name,
			hosts[len(hosts)-1].name, unnamed)
	}
	return leaves, words + ", whose other leaves are " + some(leaves)
}

func (c *placement) missingAdapter(h *host, rail int, belongs *node) classify.Finding {
	f := classify.NewFinding(classify.KindAdapterMissing,
		fmt.Sprintf("No adapter of %s answers for rail %d (%s).", h.name, rail, h.build[rail]))
	f = onHost(f, h.name, &rail)
	if belongs != nil {
		f.Summary += " It belongs on leaf " + belongs.name + "."
	}
	return f
}

// takeNamelessLeaf uses up the smallest leaf that has no named rail, and enough adapters without a name.
func (c *placement) takeNamelessLeaf(adapters int) bool {
	var best *node
	for leaf, count := range c.nameless {
		if count >= adapters && (c.leaves[leaf] == nil || c.leaves[leaf].hosts < count) && (best == nil || count < c.nameless[best]) {
			best = leaf
		}
	}
	delete(c.nameless, best)
	return best != nil
}
