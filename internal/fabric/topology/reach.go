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
		// Only where rails do not cross does a whole group use no spine.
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

// Below adds the id of a switch, and those of all under it, to a set. An id that is not on the map stands for a whole tier.
func (p *Paths) Below(id string, set map[string]bool) {
	if p.tiers[id] == "" {
		for other := range p.tiers {
			set[other] = true
		}
		return
	}
	set[id] = true
	for _, lower := range p.lower[id] {
		if !set[lower] {
			p.Below(lower, set)
		}
	}
}

// nodesBelow returns those under a switch, or all for a whole tier.
func (p *Paths) nodesBelow(id string) (nodes []string) {
	if p.tiers[id] == "" {
		return slices.Collect(maps.Keys(p.groups))
	}
	switches := map[string]bool{}
	p.Below(id, switches)
	for one := range switches {
		nodes = append(nodes, p.under[one]...)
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
	var spared map[string]string
	switch {
	case p.tiers[upper] == classify.TierCore, upper == "cores":
		spared = p.pods
	case p.tiers[upper] != classify.TierLeaf && upper != "leaves":
		spared = p.groups
	}
	reach := Reach{}
	for _, node := range p.nodesBelow(lower) {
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

// Touches reports whether the traffic among some nodes can meet the part. One node by itself stands for its traffic to any other.
func (r Reach) Touches(nodes []string) bool {
	k := r.first(nodes)
	return k >= 0 && (len(nodes) == 1 || r[nodes[k]] == "" ||
		slices.ContainsFunc(nodes, func(other string) bool { return r[other] != r[nodes[k]] }))
}

// Affects reports whether it has one of the nodes, if only for its traffic to others.
func (r Reach) Affects(nodes []string) bool { return r.first(nodes) >= 0 }

func (r Reach) first(nodes []string) int {
	return slices.IndexFunc(nodes, func(node string) bool { _, within := r[node]; return within })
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

// Judged returns the ways in which the network between some nodes is known to fail them, or not to.
func (p *Paths) Judged(nodes []string) (judged []snapshot.Aspect) {
	if p.fleet.Verdict != "" {
		judged = append(judged, snapshot.Loss)
	}
	links := p.linksBetween(nodes)
	if links != nil && !slices.ContainsFunc(links, func(l snapshot.FleetLink) bool { return l.Count(snapshot.CableUnknown) > 0 }) {
		judged = append(judged, snapshot.Capacity)
	}
	seeQueues := map[string]bool{}
	for _, n := range p.fleet.Nodes {
		seeQueues[n.Name] = n.SeesQueues
	}
	if !slices.ContainsFunc(nodes, func(node string) bool { return !seeQueues[node] }) {
		judged = append(judged, snapshot.Congestion)
	}
	return judged
}
