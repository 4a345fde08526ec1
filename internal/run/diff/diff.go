// Package diff says what has changed between two runs.
package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

type comparison struct {
	before, after *snapshot.Result
	// ids gives each switch of the earlier run its id in the later one.
	ids   map[string]string
	found []snapshot.Difference
	// These are as in a Diff.
	worse, remaining []classify.Finding
	unmeasured       bool
	// spread is the noise of round trips, once it has been needed.
	spread time.Duration
}

// Compare lists the differences, the worse ones first.
func Compare(before, after *snapshot.Result) *snapshot.Diff {
	c := &comparison{before: before, after: after, ids: matchSwitches(before, after), found: []snapshot.Difference{}}
	c.verdicts()
	c.findings()
	c.nodes()
	c.links()
	c.ports()
	c.settings()
	order := []snapshot.Trend{snapshot.Worse, snapshot.Changed, snapshot.Better}
	slices.SortStableFunc(c.found, func(a, b snapshot.Difference) int { return slices.Index(order, a.Trend) - slices.Index(order, b.Trend) })
	side := func(r *snapshot.Result) snapshot.DiffSide {
		return snapshot.DiffSide{Name: r.Name, Time: r.Time, Health: r.Health}
	}
	return &snapshot.Diff{
		Version: snapshot.Version, Worse: len(c.found) > 0 && c.found[0].Trend == snapshot.Worse,
		Before: side(before), After: side(after), Differences: c.found,
		Findings: c.worse, Remaining: c.remaining,
		Unmeasured: c.unmeasured || len(nodesOf(after)) == 0 && !after.Verdict.Conclusive(),
	}
}

func (c *comparison) add(trend snapshot.Trend, what, where, before, after string) {
	if before != after {
		c.found = append(c.found, snapshot.Difference{Trend: trend, What: what, Where: where, Before: before, After: after})
	}
}

func trendOf(worse, better bool) snapshot.Trend {
	switch {
	case worse:
		return snapshot.Worse
	case better:
		return snapshot.Better
	default:
		return snapshot.Changed
	}
}

// matchSwitches goes by addresses and by the ports under a leaf, as an id follows from
// the lowest address or the first node that a run has seen.
func matchSwitches(before, after *snapshot.Result) map[string]string {
	owners, ids := map[string]string{}, map[string]string{}
	for _, s := range after.Switches {
		for _, address := range s.Addresses {
			if _, shared := owners[address.String()]; shared { // as an anycast gateway is
				owners[address.String()] = ""
			} else {
				owners[address.String()] = s.ID
			}
		}
	}
	leafOf, byPorts := map[portKey]string{}, map[string]map[string]int{}
	for _, p := range after.Ports {
		leafOf[portKey{p.Node, p.Rail}] = p.Leaf
	}
	for _, s := range before.Switches {
		byPorts[s.ID] = map[string]int{s.ID: 0}
	}
	for _, p := range before.Ports {
		if leaf := leafOf[portKey{p.Node, p.Rail}]; leaf != "" && byPorts[p.Leaf] != nil {
			byPorts[p.Leaf][leaf]++
		}
	}
	for _, s := range before.Switches {
		votes := byPorts[s.ID]
		for _, address := range s.Addresses {
			if owner := owners[address.String()]; owner != "" {
				votes[owner]++
			}
		}
		ids[s.ID] = slices.MaxFunc(append([]string{s.ID}, slices.Sorted(maps.Keys(votes))...),
			func(a, b string) int { return votes[a] - votes[b] })
	}
	return ids
}

func (c *comparison) verdicts() {
	was, is := c.before.Verdict, c.after.Verdict
	c.add(trendOf(is.Below(was) || was.Conclusive() && !is.Conclusive(), was.Below(is)), "verdict", "", string(was), string(is))
}

func nodesOf(r *snapshot.Result) (names []string) {
	for _, n := range r.Nodes {
		if n.Verdict.Conclusive() {
			names = append(names, n.Name)
		}
	}
	for _, p := range r.Ports {
		if p.Probes.Sent() > 0 && !p.Stale || p.State == classify.Down {
			names = append(names, p.Node)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (c *comparison) nodes() {
	without := func(these, those []string) string {
		return natural.HostList(slices.DeleteFunc(slices.Clone(these), func(name string) bool {
			_, in := slices.BinarySearch(those, name)
			return in
		}))
	}
	was, is := nodesOf(c.before), nodesOf(c.after)
	if gone := without(was, is); gone != "" {
		c.add(snapshot.Changed, "node", gone, "measured", "")
	}
	if added := without(is, was); added != "" {
		c.add(snapshot.Changed, "node", added, "", "measured")
	}
}

// traced leaves out the links that only should be there.
func traced(links []snapshot.FleetLink) []snapshot.FleetLink {
	return slices.DeleteFunc(slices.Clone(links), func(l snapshot.FleetLink) bool {
		return l.Traces == 0 || len(l.Cables) > 0 && l.Count(snapshot.CableWithdrawn) == len(l.Cables)
	})
}

// links reports one that only one run has, if the other has traced enough of that switch's flows to have seen it.
func (c *comparison) links() {
	was, is := map[[2]string]snapshot.FleetLink{}, map[[2]string]snapshot.FleetLink{}
	for _, l := range traced(c.before.Links) {
		was[[2]string{c.ids[l.Switches[0]], c.ids[l.Switches[1]]}] = l
	}
	for _, l := range traced(c.after.Links) {
		is[l.Switches] = l
	}
	onlyIn := func(these, those map[[2]string]snapshot.FleetLink, found func(where string)) {
		const enough = 8 // traces for each link, which miss one three times in 10,000
		traces, links := map[string]int{}, map[string]int{}
		for ends, l := range those {
			traces[ends[0]], links[ends[0]] = traces[ends[0]]+l.Traces, links[ends[0]]+1
		}
		for _, ends := range slices.SortedFunc(maps.Keys(these),
			func(a, b [2]string) int { return slices.CompareFunc(a[:], b[:], natural.Compare) }) {
			if _, both := those[ends]; !both && traces[ends[0]] >= enough*(links[ends[0]]+1) {
				found(ends[0] + " to " + ends[1])
			}
		}
	}
	onlyIn(was, is, func(where string) { c.add(snapshot.Worse, "link", where, "in use", "") })
	onlyIn(is, was, func(where string) { c.add(snapshot.Better, "link", where, "", "in use") })
	for _, l := range c.after.Links {
		c.loss(l.Switches[0]+" to "+l.Switches[1], was[l.Switches].Probes, l.Probes)
	}
}

func (c *comparison) settings() {
	values := func(r *snapshot.Result) map[string]string {
		all := map[string]string{"version": r.Release}
		for _, s := range r.Settings {
			all["--"+s.Name] = s.Value
		}
		if r.Classes != nil {
			all["class"] = strings.Trim(fmt.Sprint(r.Classes), "[]")
		}
		return all
	}
	was, is := values(c.before), values(c.after)
	for _, name := range slices.Sorted(maps.Keys(is)) {
		if _, saved := was[name]; saved {
			c.add(snapshot.Changed, name, "", was[name], is[name])
		}
	}
}
