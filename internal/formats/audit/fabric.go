package audit

import (
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/sanitize"
	"github.com/railscope/railscope/internal/text/textfile"
)

// A fabric is the captures of some subnets.
type fabric struct {
	captures []*capture
	byGUID   map[uint64]*node
	// switches are in order of tier and name.
	switches, adapters []*node
	aggregation        int
	tier               map[*node]int
}

// joinCaptures takes each subnet from its last whole capture.
func (a *Auditor) joinCaptures() *fabric {
	f := &fabric{byGUID: map[uint64]*node{}, tier: map[*node]int{}}
	newestFirst := slices.Clone(a.captures)
	slices.Reverse(newestFirst)
	for _, cut := range []bool{false, true} {
		for _, c := range newestFirst {
			switch {
			case c.cut != cut:
			case slices.ContainsFunc(c.nodes, func(n *node) bool { return n.kind == switchNode && f.byGUID[n.guid] != nil }):
				a.note("There are several captures of one subnet. The last whole one is used.")
			default:
				f.add(c)
			}
		}
	}
	f.nameSwitches()
	return f
}

func (f *fabric) add(c *capture) {
	for _, n := range c.nodes {
		n.subnet, n.name = len(f.captures), sanitize.Text(textfile.Squeeze(n.description), longestName)
		if other := f.byGUID[n.guid]; other != nil {
			c.twice = append(c.twice, n)
		}
		f.byGUID[n.guid] = n
	}
	f.include(c)
}

func (f *fabric) include(c *capture) {
	for _, n := range c.nodes {
		switch {
		case n.kind == switchNode:
			f.switches = append(f.switches, n)
		case n.aggregates():
			f.aggregation++
		case n.kind == adapterNode:
			f.adapters = append(f.adapters, n)
		}
	}
	f.captures = append(f.captures, c)
}

// aggregates is true of the SHARP node inside a switch, which is listed as an adapter.
func (n *node) aggregates() bool {
	return n.kind == adapterNode && strings.Contains(n.name, "Aggregation Node")
}

func (n *node) isAdapter() bool { return n.kind == adapterNode && !n.aggregates() }

// longestName is that of a node's description.
const longestName = 64

// shortName makes leaf1 of "MF0;leaf1:MQM9701/U1".
func shortName(description string) string {
	if rest, managed := strings.CutPrefix(description, "MF0;"); managed {
		description, _, _ = strings.Cut(rest, ":")
	}
	return description
}

// nameSwitches shortens the names, and adds the GUID to a name that several have.
func (f *fabric) nameSwitches() {
	uses := map[string]int{}
	for _, s := range f.switches {
		s.name = shortName(s.name)
		uses[s.name]++
	}
	for _, s := range f.switches {
		if uses[s.name] > 1 || s.name == "" {
			s.name = strings.TrimSpace(s.name + " " + guidText(s.guid))
		}
	}
}

// judge describes the fabric. Managers holds the adapters that run a subnet manager.
func (f *fabric) judge(managers []*node) (*snapshot.Fabric, []classify.Finding) {
	out := &snapshot.Fabric{
		Complete: true, Layout: snapshot.NoLayout, Subnets: len(f.captures), Tiers: f.rank(),
		Adapters: len(f.adapters), AggregationNodes: f.aggregation, LIDLimit: unicastLIDs, Switches: []snapshot.Switch{},
	}
	var findings []classify.Finding
	var cut []string
	for _, c := range f.captures {
		used, problems := c.addresses()
		out.LIDs, findings = max(out.LIDs, used), append(findings, problems...)
		if date := c.date.Format(time.DateTime); !c.date.IsZero() && (out.Captured == "" || date < out.Captured) {
			out.Captured = date
		}
		if c.cut {
			cut = append(cut, c.path)
		}
	}
	hosts := findHosts(f.adapters, managers)
	out.Rails, out.Hosts, out.OtherHosts, out.UnnamedAdapters = hosts.rails, len(hosts.compute), hosts.others, hosts.unnamed
	out.OtherRails = hosts.otherRails
	findings = append(findings, f.slowLinks(hosts)...)
	// What a cut capture lacks is not missing from the fabric.
	if cut != nil {
		out.Complete, out.Tiers = false, 0
		return out, append(findings, classify.NewFinding(classify.KindCaptureCut,
			"The topology in "+some(cut)+" is cut short: it does not list every cable from both ends. The counts are too low, "+
				"and cabling and uplinks are not judged."))
	}
	places := newPlacement(hosts, f.adapters)
	out.Layout = places.layout()
	if out.Layout == snapshot.RailAligned || out.Layout == snapshot.NodeAligned {
		findings = append(findings, places.judge(out)...)
	}
	f.describeSwitches(out, places)
	return out, append(findings, f.uplinkFindings(out.Switches, hosts)...)
}

func (f *fabric) describeSwitches(out *snapshot.Fabric, places *placement) {
	index := map[*node]int{}
	for i, s := range f.switches {
		index[s] = i
	}
	groups := map[*node]int{}
	for _, s := range f.switches {
		d := snapshot.Switch{Name: s.name, GUID: guidText(s.guid), Tier: f.tier[s], Above: map[int]int{}}
		var down, up float64
		for _, l := range s.links {
			switch {
			case l.to.kind == switchNode && f.tier[l.to] > d.Tier:
				d.Above[index[l.to]]++
				d.Uplinks, up = d.Uplinks+1, up+l.gbps()
			case l.to.isAdapter(), l.to.kind == switchNode && f.tier[l.to] < d.Tier:
				d.Downlinks, down = d.Downlinks+1, down+l.gbps()
			}
		}
		if d.Tier != 1 {
			out.Spines++
		} else if out.Leaves++; up > 0 {
			d.Oversubscription = down / up
		}
		if served := places.served(s); len(served) == 1 && out.Layout == snapshot.RailAligned && d.Tier == 1 {
			first := places.firstOfGroup(s)
			if _, known := groups[first]; !known {
				groups[first] = len(groups)
			}
			d.Rail, d.Group = new(served[0]), new(groups[first])
		}
		out.Switches = append(out.Switches, d)
	}
}
