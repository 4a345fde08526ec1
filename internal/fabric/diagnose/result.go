package diagnose

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/fabric/locate"
	"github.com/railscope/railscope/internal/fabric/topology"
	"github.com/railscope/railscope/internal/fabric/track"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// This file derives the health, the nodes, the ports and the links from the findings that the tracker shows, so that all agree.

// recentIntervals is the time that a switch's loss is given for, and within which a part must have carried a probe to be covered.
// Each flow has two turns in it.
const recentIntervals = 36

// Fleet returns the result, with the tracker's findings.
func (d *Diagnosis) Fleet(tracked track.Result) *snapshot.Fleet {
	f := &snapshot.Fleet{
		Version: snapshot.Version, Time: d.reading.Time, Verdict: d.design.Verdict, Expect: d.reading.Expect, Classes: d.design.classes,
		Findings: tracked.Shown, Episodes: tracked.Episodes, EpisodesSince: tracked.Since, Pending: tracked.Pending,
		Unmeasured: len(d.unmeasured) > 0, Notes: d.notes(), Mapping: d.mapping, UnmappedUplinks: d.Map.UnmappedUplinks,
	}
	c := d.culpritsOf(f.Findings)
	f.Switches, f.Links = c.switchesAndLinks(f.Findings)
	f.Ports, f.Nodes = c.ports(), d.describeNodes(f.Findings)
	f.Unmeasured = f.Unmeasured || d.missesTheGoal(f)
	if state := d.Map.Subnets(); state != nil {
		f.Captured = state.Captured()
	}
	if d.onlyCaptures() {
		f.Verdict, f.Expect, f.Unmeasured = "", "", d.doubts != nil
	}
	f.Health = f.Condition().Health()
	return f
}

func (d *Diagnosis) notes() []string {
	if d.mapping {
		return []string{"The nodes have only just started, and the fabric is still being mapped. That takes about 15 seconds."}
	}
	notes := slices.Concat(d.Map.Notes(), d.captureNotes(), d.queueNotes())
	if d.misled && !d.Map.Unpinned {
		notes = append(notes, "Traces take other paths than probes here, as when switches hash the time to live or a port is a bond. "+
			"A fault above the leaves is named only where traces themselves stop, and else gets candidates.")
	}
	if d.Goal.Bandwidth && !d.loadsCables() && len(d.Map.Links) > 0 {
		notes = append(notes, "The bandwidth of the cables between switches was NOT measured, as a connection's path cannot be traced here.")
	}
	// A silent node that is listed by its address has a name that only its peers know.
	if unread := d.unreadNodes(); len(unread) > d.silentByAddress() && d.Self == "" && !d.Final {
		notes = append(notes, "The nodes also probe "+natural.HostList(unread)+", which the list lacks or which do not answer.")
	}
	return notes
}

func (d *Diagnosis) silentByAddress() (count int) {
	for _, n := range d.reading.Silent {
		if d.Map.ByNode[n.Name] == nil {
			count++
		}
	}
	return count
}

// unreadNodes returns the peers that are neither among the nodes nor known to be silent.
func (d *Diagnosis) unreadNodes() (unread []string) {
	listed := map[string]bool{}
	for _, n := range d.nodes {
		listed[n.Node] = true
	}
	for _, n := range d.reading.Silent {
		listed[n.Name] = true
	}
	for node, ports := range d.Map.ByNode {
		if !listed[node] && len(ports) > 0 && !ports[0].OnlyCaptured {
			unread = append(unread, node)
		}
	}
	return unread
}

func (d *Diagnosis) describeNodes(findings []classify.Finding) []snapshot.FleetNode {
	own := map[string][]classify.Finding{}
	for _, f := range findings {
		for _, p := range f.Named() {
			own[p.Node] = append(own[p.Node], f)
		}
	}
	all := []snapshot.FleetNode{}
	for _, n := range d.nodes {
		condition := classify.Condition{
			Verdict: cmp.Or(n.Verdict, classify.Inconclusive), Findings: own[n.Node], Incomplete: d.unmeasured[n.Node],
		}
		sees, _ := d.seesQueues(n)
		all = append(all, snapshot.FleetNode{
			Name: n.Node, Verdict: condition.Verdict, Health: condition.Health(), Unmeasured: d.unmeasured[n.Node],
			Leaves: d.Map.LeavesOf(n.Node), SeesQueues: sees && !d.queuedEverywhere,
		})
	}
	for _, s := range d.reading.Silent {
		all = append(all, snapshot.FleetNode{Name: s.Name, Verdict: classify.Inconclusive, Health: classify.HealthUnknown, Error: s.Error})
	}
	all = append(all, d.capturedNodes(all, own)...)
	slices.SortStableFunc(all, func(a, b snapshot.FleetNode) int { return natural.Compare(a.Name, b.Name) })
	return all
}

// culprits marks the ports, switches and links that are known to lose probes, by their indexes.
type culprits struct {
	*Diagnosis
	port, atSwitch, link []bool
	// on holds the warnings and worse that have each part, by its words.
	on map[string][]classify.Finding
}

func (d *Diagnosis) culpritsOf(findings []classify.Finding) *culprits {
	m := d.Map
	c := &culprits{d, make([]bool, len(m.Ports)), make([]bool, len(m.Switches)), make([]bool, len(m.Links)), map[string][]classify.Finding{}}
	named := map[string]bool{}
	for _, f := range findings {
		for i := 0; i < len(f.Parts()) && f.Severity.AtLeast(classify.Warning); i++ {
			c.on[f.Parts()[i].String()] = append(c.on[f.Parts()[i].String()], f)
		}
		for _, p := range f.Named() {
			if f.LossRatio > 0 || f.Severity == classify.Critical || f.Kind.EndsLoss() {
				named[p.String()] = true
			}
		}
	}
	if len(named) == 0 {
		return c
	}
	for i, s := range m.Switches {
		c.atSwitch[i] = named[s.ID]
	}
	for i, l := range m.Links {
		c.link[i] = named[l.Part().String()] ||
			slices.ContainsFunc(l.Cables, func(one *topology.Cable) bool { return named[one.Part().String()] })
	}
	for i, p := range m.Ports {
		c.port[i] = c.atSwitch[p.Leaf.Index] || named[p.Part().String()] || named[classify.HostPart(p.Node).String()]
	}
	return c
}

func (c *culprits) mayCross(w *way) bool {
	switch {
	case c.port[w.src.Index] || c.port[w.dst.Index]:
		return true
	case w.src.Leaf == w.dst.Leaf:
		return false
	case w.high:
		return c.above(w.src.Leaf, w.route[0], w.route[1]) || c.above(w.dst.Leaf, w.route[2], w.route[1])
	default:
		return c.above(w.src.Leaf, w.route[0]) || c.above(w.dst.Leaf, w.route[0])
	}
}

// above follows a way up, on which nil stands for any switch.
func (c *culprits) above(s *topology.Switch, way ...*topology.Switch) bool {
	return len(way) > 0 && slices.ContainsFunc(s.Uplinks, func(l *topology.Link) bool {
		return (way[0] == nil || way[0] == l.Upper) && (c.link[l.Index] || c.atSwitch[l.Upper.Index] || c.above(l.Upper, way[1:]...))
	})
}

// probes counts the small ones of some groups, from a bin on, and reports whether none is recent.
// Flows that lose probes at a culprit count against the culprit alone, and after its repair only from then on.
func (c *culprits) probes(mo *model, groups []*locate.Group, from int, culprit bool) (sum snapshot.Losses, stale bool) {
	latest := -1
	for i := 0; i < len(groups) && !culprit; i++ {
		from = max(from, mo.repairedGroups[groups[i]])
	}
	for _, g := range groups {
		for bin := from; bin < len(g.Clean); bin++ {
			if passed := int(g.Clean[bin].Passed); passed > 0 {
				sum, latest = sum.Add(snapshot.Losses{passed, 0}), max(latest, bin)
			}
		}
		for _, f := range g.Lossy {
			counts := culprit || !c.mayCross(&mo.lossy[f.ID])
			for _, s := range f.Samples {
				if int(s.Bin) >= from && counts && (culprit || int(s.Bin) >= mo.repairedFlows[f]) {
					sum = sum.Add(snapshot.Losses{int(s.Passed + s.Lost), int(s.Lost)})
				}
				latest = max(latest, int(s.Bin))
			}
		}
	}
	return sum, sum.Sent() > 0 && !c.Final && latest < c.clock.ago(recentIntervals)
}

func both(groups *[directions]locate.Group) []*locate.Group {
	return []*locate.Group{&groups[upward], &groups[downward]}
}

// shownSwitches leaves out what may be pieces of switches, unless a finding has them.
func (c *culprits) shownSwitches(findings []classify.Finding) []bool {
	inFindings := map[string]bool{}
	for _, f := range findings {
		for _, p := range f.Parts() {
			for _, id := range p.Switches {
				inFindings[id] = true
			}
		}
	}
	shown := make([]bool, len(c.Map.Switches))
	for i, s := range c.Map.Switches {
		piece := s.Unread || c.mapping && !s.Remembered() && s.Captured == nil
		shown[i] = s.Known() && !s.Removed && (!piece || inFindings[s.ID])
	}
	return shown
}

func (c *culprits) switchesAndLinks(findings []classify.Finding) (switches []snapshot.FleetSwitch, links []snapshot.FleetLink) {
	switches, links = []snapshot.FleetSwitch{}, []snapshot.FleetLink{}
	shown := c.shownSwitches(findings)
	for i, s := range c.Map.Switches {
		if !shown[i] {
			continue
		}
		row := snapshot.FleetSwitch{ID: s.ID, Name: s.Name, Rack: s.Rack, Tier: s.Tier, Addresses: append([]netip.Addr{}, s.Addresses...)}
		row.Bridged = s.Bridged
		mo := c.small
		if s.Tier != classify.TierLeaf && c.udp != nil && mo.switches[i].through.Clean == nil {
			mo = c.udp
		}
		row.Probes = c.ownProbes(mo, s)
		switches = append(switches, row)
		for _, l := range slices.SortedFunc(slices.Values(s.Uplinks), func(a, b *topology.Link) int { return a.Upper.Index - b.Upper.Index }) {
			if shown[l.Upper.Index] && len(l.Expected()) > 0 {
				links = append(links, c.linkRow(l))
			}
		}
	}
	return switches, links
}

// ownProbes leaves out the flows that lose probes to any fault, be it only among candidates, unless the switch is named for one.
func (c *culprits) ownProbes(mo *model, s *topology.Switch) snapshot.Losses {
	through := mo.switches[s.Index].through
	if !c.atSwitch[s.Index] {
		through.Lossy = slices.DeleteFunc(slices.Clone(through.Lossy), (*locate.Flow).Explained)
	}
	probes, _ := c.probes(mo, []*locate.Group{&through}, c.clock.ago(recentIntervals), c.atSwitch[s.Index])
	return probes
}

func (c *culprits) linkRow(l *topology.Link) snapshot.FleetLink {
	row := snapshot.FleetLink{Switches: [2]string{l.Lower.ID, l.Upper.ID}, Traces: l.Traces}
	culprit := c.link[l.Index] || c.atSwitch[l.Lower.Index] || c.atSwitch[l.Upper.Index]
	for _, mo := range []*model{c.small, c.udp} {
		if mo != nil && row.Probes.Sent() == 0 {
			row.Probes, row.Stale = c.probes(mo, both(&mo.links[l.Index]), 0, culprit)
		}
	}
	for _, cable := range l.Expected() {
		row.Cables = append(row.Cables, c.cableRow(cable, row, culprit))
	}
	return row
}
