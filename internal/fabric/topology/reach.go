package topology

import (
	"fmt"
	"maps"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// Paths knows which nodes send through which parts of a fleet's map.
type Paths struct {
	fleet *snapshot.Fleet
	tiers map[string]classify.Tier
	// under holds the nodes of each leaf, and lower the switches that hang from each other one.
	under, lower map[string][]string
	// groups and pods name, for each node, those that it reaches with no spine and with no core.
	groups, pods map[string]string
}

// PathsOf reads a result's map.
func PathsOf(f *snapshot.Fleet) *Paths {
	p := &Paths{
		fleet: f, tiers: map[string]classify.Tier{}, under: map[string][]string{}, lower: map[string][]string{},
		groups: map[string]string{}, pods: map[string]string{},
	}
	for _, s := range f.Switches {
		p.tiers[s.ID] = s.Tier
	}
	for _, n := range f.Nodes {
		// A node by itself uses no switch. Only where rails do not cross does a whole group use no spine.
		p.groups[n.Name], p.pods[n.Name] = n.Name, n.Name
		for _, leaf := range n.Leaves {
			p.under[leaf] = append(p.under[leaf], n.Name)
			if leaf != "" && f.Verdict == classify.RailOnly && p.groups[n.Name] == n.Name {
				p.groups[n.Name] = leaf
			}
		}
	}
	firstSpine := map[string]string{}
	for _, l := range f.Links {
		lower, upper := l.Switches[0], l.Switches[1]
		p.lower[upper] = append(p.lower[upper], lower)
		for _, node := range p.under[lower] {
			if firstSpine[node] == "" || upper < firstSpine[node] {
				firstSpine[node] = upper
			}
		}
	}
	maps.Copy(p.pods, firstSpine)
	return p
}

// below returns the nodes under a switch, but for those under the ones that have been visited.
func (p *Paths) below(id string, visited map[string]bool) []string {
	nodes := slices.Clone(p.under[id])
	visited[id] = true
	for _, lower := range p.lower[id] {
		if !visited[lower] {
			nodes = append(nodes, p.below(lower, visited)...)
		}
	}
	return nodes
}

// A Reach holds the nodes whose traffic can meet a part. Each has the name of a set of nodes among
// which it does not, or none if it always does.
type Reach map[string]string

// Of returns the reach of a part.
func (p *Paths) Of(part classify.Part) Reach {
	if part.Node != "" || len(part.Switches) == 0 {
		return Reach{part.Node: ""}
	}
	lower, upper := part.Switches[0], part.Switches[len(part.Switches)-1]
	nodes := p.below(lower, map[string]bool{})
	if p.tiers[lower] == "" { // it stands for a whole tier
		nodes = slices.Collect(maps.Keys(p.groups))
	}
	var spared map[string]string
	switch {
	case p.tiers[upper] == classify.TierCore, upper == "cores":
		spared = p.pods
	case p.tiers[upper] != classify.TierLeaf && upper != "leaves":
		spared = p.groups
	}
	reach := Reach{}
	for _, node := range nodes {
		reach[node] = spared[node]
	}
	return reach
}

// OfFinding returns the reach of all that a finding may be about.
func (p *Paths) OfFinding(f classify.Finding, affected []string) Reach {
	reach := Reach{}
	if len(f.Parts()) == 0 && affected == nil {
		return p.Of(classify.SwitchPart("leaves"))
	}
	for i := 0; i < len(affected) && len(f.Parts()) == 0; i++ {
		reach[affected[i]] = ""
	}
	for _, part := range f.Parts() {
		maps.Copy(reach, p.Of(part))
	}
	return reach
}

// Touches reports whether the traffic among some nodes can meet the part.
func (r Reach) Touches(nodes []string) bool {
	k := slices.IndexFunc(nodes, func(node string) bool { _, within := r[node]; return within })
	return k >= 0 && (r[nodes[k]] == "" || slices.ContainsFunc(nodes, func(other string) bool { return r[other] != r[nodes[k]] }))
}

// Coverage says how much of the ports of some nodes, and of the cables that should be between them, has been measured.
func (p *Paths) Coverage(nodes []string) (c snapshot.Coverage) {
	const mostNamed = 100
	measured := map[string]bool{}
	for _, node := range nodes {
		measured[node] = false
	}
	count := func(share *snapshot.Share, covered bool, probes snapshot.Losses, name func() string) {
		share.All++
		if covered {
			share.Measured, c.LossBound = share.Measured+1, max(c.LossBound, probes.Bound())
		} else if len(c.Missed) < mostNamed {
			c.Missed = append(c.Missed, name())
		}
	}
	for _, port := range p.fleet.Ports {
		if before, asked := measured[port.Node]; asked {
			count(&c.Ports, port.Measured(), port.Probes, classify.PortPart(port.Node, port.Rail).String)
			measured[port.Node] = before || port.Probes.Sent() > 0 && !port.Stale
		}
	}
	for _, l := range p.linksBetween(nodes) {
		for _, cable := range l.Cables {
			count(&c.Links, l.Measured(cable), cable.Probes, func() string { return fmt.Sprintf("%s to %s", cable.Ends[0], cable.Ends[1]) })
		}
	}
	if len(nodes) >= len(p.fleet.Nodes) {
		c.Links.All += p.fleet.UnmappedUplinks
	}
	c.Measured = natural.HostList(slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !measured[node] }))
	c.NotMeasured = natural.HostList(slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return measured[node] }))
	return c
}

func (p *Paths) linksBetween(nodes []string) (links []snapshot.FleetLink) {
	between := map[string]bool{} // all uplinks of a switch have one reach
	for _, l := range p.fleet.Links {
		if _, known := between[l.Switches[0]]; !known {
			between[l.Switches[0]] = p.Of(classify.LinkPart(l.Switches[0], l.Switches[1])).Touches(nodes)
		}
		if between[l.Switches[0]] {
			links = append(links, l)
		}
	}
	return links
}

// KnowsCapacity reports whether the map has links between some nodes, and each of their cables is known to be up or withdrawn.
func (p *Paths) KnowsCapacity(nodes []string) bool {
	links := p.linksBetween(nodes)
	return links != nil && !slices.ContainsFunc(links, func(l snapshot.FleetLink) bool { return l.Count(snapshot.CableUnknown) > 0 })
}
