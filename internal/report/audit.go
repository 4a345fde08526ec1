package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/railscope/railscope/internal/snapshot"
)

// Audit returns an audit for a terminal.
func (st Style) Audit(a *snapshot.Audit) string {
	var b strings.Builder
	findings, tables := oncePerRepair(a.Findings), auditTables(a)
	b.WriteString(st.health(&snapshot.Status{Health: a.Health, Findings: findings}) + st.findings(findings))
	b.WriteString("\n" + paragraphs(auditSummary(a)...))
	var headings []string
	for _, t := range tables {
		headings = append(headings, strings.ToLower(t.Heading))
		if st.verbose() {
			section(&b, t.Heading+":\n", t.Rows)
		}
	}
	if len(tables) > 0 {
		b.WriteString(st.hint("tables: " + strings.Join(slices.Compact(headings), ", ")))
	}
	return b.String()
}

// AuditHTML returns an audit as one file, with no script and no outside assets.
func AuditHTML(a *snapshot.Audit) string {
	view := struct {
		*snapshot.Audit
		Summary  []string
		Tables   []table
		Cards    cards
		Headline string
		Diagrams []drawing
	}{
		Audit: a, Summary: auditSummary(a), Tables: auditTables(a), Cards: cardsOf(oncePerRepair(a.Findings), "", nil, false),
	}
	drawRepairs(a, view.Cards.Cards)
	if faults := faultsOf(oncePerRepair(a.Findings)); len(faults) > 0 {
		view.Headline = faults[0].Summary
	}
	for _, width := range drawingWidths() {
		if a.Fabric != nil && len(a.Fabric.Switches) > 0 {
			view.Diagrams = append(view.Diagrams, switchDiagram(a, width))
		}
	}
	return render("audit.html", view)
}

func auditSummary(a *snapshot.Audit) (lines []string) {
	counts := map[snapshot.InputKind]int{}
	var kinds []string
	for _, input := range a.Inputs {
		counts[input.Kind]++
		if counts[input.Kind] == 1 {
			kinds = append(kinds, string(input.Kind))
		}
	}
	lines = append(lines, "Read: "+strings.Join(kinds, ", ")+".")
	if len(a.OtherFabrics) > 0 {
		lines = append(lines, fmt.Sprintf("The topologies are of %d fabrics, which are judged apart. They follow, the largest first.",
			len(a.Fabrics())))
	}
	for _, f := range a.Fabrics() {
		lines = append(lines, fabricSummary(f)...)
	}
	for _, f := range a.Features {
		name := map[string]string{
			"adaptive_routing": "Adaptive routing", "shield": "SHIELD", "hash_based_forwarding": "Hash-based forwarding",
		}[f.Name]
		lines = append(lines, fmt.Sprintf("%s is %s (%s).", name, f.State, f.Reason))
	}
	return append(lines, a.Notes...)
}

func fabricSummary(f *snapshot.Fabric) (lines []string) {
	lines = []string{"The capture has no date."}
	if f.Captured != "" {
		lines[0] = "Captured on " + f.Captured + ", by the clock of the host that did it."
	}
	if f.Complete {
		lines = append(lines, map[snapshot.Layout]string{
			snapshot.RailAligned: fmt.Sprintf("The fabric is rail-aligned, with %s.", plural(len(f.Rails), "rail")),
			snapshot.NodeAligned: fmt.Sprintf("The fabric is node-aligned: all %d adapters of a host are on one leaf.", len(f.Rails)),
			snapshot.SingleRail:  "Hosts have one adapter each, so there are no rails to align.",
			snapshot.NoLayout: "The fabric is neither rail-aligned nor node-aligned, as far as the adapters' names show, " +
				"so its cabling is not judged.",
		}[f.Layout],
			fmt.Sprintf("Hosts: %d, and %d with fewer adapters. Leaves: %d. Spines: %d. Tiers: %d. Subnets: %d.", f.Hosts, f.OtherHosts, f.Leaves,
				f.Spines, f.Tiers, f.Subnets),
			fmt.Sprintf("Adapters: %d, of which %d have no host's name. Aggregation nodes: %d. LIDs: %d of %d.", f.Adapters, f.UnnamedAdapters,
				f.AggregationNodes, f.LIDs, f.LIDLimit))
	} else {
		lines = append(lines, fmt.Sprintf("As far as the topology goes, it has %s and %s.", plural(f.Hosts+f.OtherHosts, "host"),
			plural(f.Adapters, "adapter")))
	}
	return lines
}

func auditTables(a *snapshot.Audit) (tables []table) {
	add := func(heading string, rows [][]string, columns ...string) {
		if len(rows) > 0 {
			tables = append(tables, table{heading, append([][]string{columns}, rows...)})
		}
	}
	var leaves, managers, partitions [][]string
	var switches []snapshot.Switch
	for _, f := range a.Fabrics() {
		switches = append(switches, f.Switches...)
	}
	for _, s := range switches {
		if s.Tier == 1 {
			leaves = append(leaves, []string{
				s.Name, optional(s.Group), optional(s.Rail), strconv.Itoa(s.Downlinks), strconv.Itoa(s.Uplinks), ratio(s),
			})
		}
	}
	for _, m := range a.Managers {
		place := ""
		if m.Embedded {
			place = "in a switch"
		}
		managers = append(managers, []string{m.GUID, strconv.Itoa(m.LID), m.State, optional(m.Priority), m.Name, place})
	}
	members := func(names []string) string {
		if len(names) > 2 {
			return fmt.Sprintf("%s and %d more", names[0], len(names)-1)
		}
		return strings.Join(names, ", ")
	}
	for _, p := range a.Partitions {
		partitions = append(partitions, []string{p.Name, p.PKey, members(p.Full), members(p.Limited), p.Talk})
	}
	for _, f := range a.Fabrics() {
		var rails [][]string
		for rail, name := range f.Rails {
			names := []string{name}
			for _, other := range f.OtherRails {
				if !slices.Contains(names, other[rail]) {
					names = append(names, other[rail])
				}
			}
			rails = append(rails, []string{strconv.Itoa(rail), strings.Join(names, ", or on some hosts ")})
		}
		add("Rails", rails, "Rail", "Adapter")
	}
	add("Leaves", leaves, "Leaf", "Group", "Rail", "Adapters", "Uplinks", "Oversubscription")
	add("Subnet managers", managers, "GUID", "LID", "State", "Priority", "Name", "Runs")
	add("Partitions", partitions, "Name", "P_Key", "Full", "Limited", "Who can talk")
	add("Counters", riseRows(a.Counters), "Port", "Counter", "Value", "Rise", "A minute")
	return tables
}

func ratio(s snapshot.Switch) string {
	if s.Oversubscription == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f:1", s.Oversubscription)
}

// riseRows returns those that have risen most. The JSON has all.
func riseRows(counters []snapshot.CounterRise) (rows [][]string) {
	const most = 20
	for _, c := range counters[:min(len(counters), most)] {
		rise, rate := "", ""
		if c.Rise > 0 {
			rise = fmt.Sprint(c.Rise)
		}
		if c.PerMinute > 0 {
			rate = fmt.Sprintf("%.1f", c.PerMinute)
		}
		rows = append(rows, []string{fmt.Sprintf("%s port %d", c.Name, c.Port), string(c.Counter), fmt.Sprint(c.Value), rise, rate})
	}
	if len(counters) > most {
		rows = append(rows, []string{fmt.Sprintf("and %d more", len(counters)-most), "", "", "", ""})
	}
	return rows
}
