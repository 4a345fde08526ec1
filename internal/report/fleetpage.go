package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/railscope/railscope/classify"
	"github.com/railscope/railscope/internal/snapshot"
	"github.com/railscope/railscope/internal/text/natural"
)

// fleetView is the fleet's page, and the body of a run's report.
type fleetView struct {
	*snapshot.Fleet
	Site
	Top         top
	Size, Scope string
	Search      snapshot.Search
	Cards       cards
	Drawings    []drawing
	Groups      []groupView
	// SwitchRows holds at most mostSwitches.
	SwitchRows      [][]string
	SwitchesLeftOut int
	Timeline        *timeline
	Fresh           *freshness
	// Run is set in a saved report, and Others lead to the other pages of its folder.
	Run    *snapshot.Result
	Others []link
}

// WriteFleet renders a fleet, or what a search has kept of it.
func (p Page) WriteFleet(w io.Writer, whole *snapshot.Fleet, search snapshot.Search, site Site) error {
	shown, pages := cmp.Or(search.Result, whole), map[string]string{}
	site.Find = search.Text
	for _, n := range shown.Nodes {
		pages[n.Name] = site.keepingSearch(n.Page)
	}
	v := newFleetView(shown, search, pages)
	v.Site, v.Size = site, fleetSize(whole)
	v.Timeline, v.Fresh = timelineOf(shown.Episodes, shown.EpisodesSince, shown.Time), freshnessOf(whole.Time, whole.Due)
	v.Cards.linkToSearch()
	if search.Result != nil {
		// The rest of the fleet must not be forgotten behind a search.
		v.Scope = fmt.Sprintf("Only %s and the paths between them are shown. The whole fleet's health is %s, with %s.",
			natural.Brief(v.For.Nodes, longestList), whole.Health, plural(len(faultsOf(whole.Findings)), "fault"))
	}
	return p.template.ExecuteTemplate(w, "fleet.html", v)
}

// newFleetView takes the nodes' pages by name, which are nil in a saved report.
func newFleetView(f *snapshot.Fleet, search snapshot.Search, pages map[string]string) *fleetView {
	fine, live := fmt.Sprintf("All %d nodes are fine.", len(f.Nodes)), pages != nil
	if f.For != nil && len(f.Nodes) > 1 {
		fine = "No fault touches " + natural.Brief(f.For.Nodes, longestList) + ", or the paths between them."
	} else if f.For != nil {
		fine = "No fault touches " + f.For.Nodes + "."
	}
	groups := groupsOf(f)
	v := &fleetView{
		Fleet: f, Search: search, Size: fleetSize(f), Cards: cardsOf(f.Findings, f.Verdict, pages, live), Top: topOf(statusOf(f), fine),
		Drawings: fleetDiagrams(f, groups, search.Switches), Groups: gridOf(f, groups, pages, live),
	}
	if f.Time.IsZero() {
		v.Top.Headline = "The nodes have not been read lately, so nothing is known."
	}
	v.listSwitches()
	return v
}

func (v *fleetView) listSwitches() {
	const mostSwitches = 100
	below, uplinks := map[string][]string{}, map[string]int{}
	for _, n := range v.Nodes {
		for _, leaf := range n.Leaves {
			below[leaf] = append(below[leaf], n.Name)
		}
	}
	for _, l := range v.Links {
		uplinks[l.Switches[0]] += len(l.Cables) - l.Count(snapshot.CableWithdrawn)
	}
	switches := slices.DeleteFunc(slices.Clone(v.Switches), func(s snapshot.FleetSwitch) bool {
		return s.Tier == classify.TierLeaf && below[s.ID] == nil || v.Search.Switches != nil && !slices.Contains(v.Search.Switches, s.ID)
	})
	if len(switches) > mostSwitches {
		loss := func(s snapshot.FleetSwitch) float64 {
			return float64(s.Probes.Lost()) / float64(max(1, s.Probes.Sent()))
		}
		slices.SortStableFunc(switches, func(a, b snapshot.FleetSwitch) int { return cmp.Compare(loss(b), loss(a)) })
		switches, v.SwitchesLeftOut = switches[:mostSwitches], len(switches)-mostSwitches
	}
	for _, s := range switches {
		if v.SwitchRows == nil {
			v.SwitchRows = [][]string{{"Switch", "Tier", "Nodes", "Uplinks", "Probes that it lost", "Addresses"}}
		}
		var addresses []string
		for _, a := range s.Addresses {
			addresses = append(addresses, a.String())
		}
		v.SwitchRows = append(v.SwitchRows, []string{
			strings.TrimSpace(s.Name + " " + s.ID), string(s.Tier), natural.HostList(below[s.ID]), positive(uplinks[s.ID]),
			fmt.Sprintf("%d of %d", s.Probes.Lost(), s.Probes.Sent()), firstFew(addresses),
		})
	}
}

// HasUnmeasuredLinks reports whether the drawing needs their key.
func (v *fleetView) HasUnmeasuredLinks() bool { return slices.ContainsFunc(v.Links, unmeasured) }
